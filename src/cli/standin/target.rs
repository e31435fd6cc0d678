//! The file that a request is about.

use bstr::BString;

use crate::model::frame::BuildId;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum RequestTarget {
    /// It may end in `:ARCH`.
    Path(BString),
    BuildId(BuildId),
}

impl RequestTarget {
    /// As replies and messages give it.
    pub fn name(&self) -> String {
        match self {
            Self::Path(path) => path.to_string(),
            Self::BuildId(id) => id.to_string().to_uppercase(),
        }
    }
}
