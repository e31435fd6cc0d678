//! Rewrites the start of source paths, for a build that was made elsewhere.

use std::sync::Arc;

use crate::model::source::{Location, SourceFile};
use crate::util::text::is_windows_path;

/// Each prefix with what replaces it.
#[derive(Clone, Default)]
pub struct PathMap(pub Vec<(String, String)>);

impl PathMap {
    /// Applies the last entry whose prefix is a whole number of the path's components.
    pub fn apply(&self, mut location: Location) -> Location {
        let path = &location.file.path;
        let mapped = self.0.iter().rev().find_map(|(from, to)| {
            let from = from.trim_end_matches(['/', '\\']);
            let (head, rest) = path.split_at_checked(from.len())?;
            let is_windows = is_windows_path(path.as_bytes());
            let folded = |text: &str| text.replace('\\', "/").to_lowercase();
            let matches = head == from || (is_windows && folded(head) == folded(from));
            (matches && (rest.is_empty() || rest.starts_with(['/', '\\']))).then(|| {
                let keeps_backslashes = !is_windows || is_windows_path(to.as_bytes());
                let rest = if keeps_backslashes { rest.into() } else { rest.replace('\\', "/") };
                match to.as_str() {
                    "" => rest.trim_start_matches(['/', '\\']).to_owned(),
                    to => to.trim_end_matches(['/', '\\']).to_owned() + &rest,
                }
            })
        });
        if let Some(path) = mapped {
            location.file = Arc::new(SourceFile { path, relative_from: 0, md5: location.file.md5 });
        }
        location
    }
}
