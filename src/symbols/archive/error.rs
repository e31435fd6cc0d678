//! Why an archive, or a member of one, cannot be read.

use std::io::{self, ErrorKind};
use std::sync::Arc;

/// One failure of an archive stands for all of its members, so it can be copied.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ArchiveError {
    #[error("it is cut short")]
    CutShort,
    #[error("it is damaged ({0})")]
    Damaged(Arc<io::Error>),
    /// A member that was listed earlier is no longer there.
    #[error("its archive has changed")]
    Changed,
    /// The file cannot be opened, is packed in an unknown way, or is past a limit.
    #[error(transparent)]
    Unreadable(Arc<io::Error>),
}

impl From<io::Error> for ArchiveError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::UnexpectedEof => Self::CutShort,
            ErrorKind::InvalidData | ErrorKind::InvalidInput => Self::Damaged(error.into()),
            _ => Self::Unreadable(error.into()),
        }
    }
}
