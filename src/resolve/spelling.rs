//! Names and paths as the user sees them.

use std::sync::Arc;

use crate::model::source::{Location, SourceFile, SourceFrame};
use crate::names::demangle::{demangle, without_clone_marks};
use crate::util::parallel::Memo;
use crate::util::text::is_windows_path;

pub struct Spelling {
    path_map: Vec<(String, String)>,
    demangled: Memo<String, Option<Arc<str>>>,
}

impl Spelling {
    pub fn new(path_map: Vec<(String, String)>) -> Self {
        let demangled = Memo::default();
        Self { path_map, demangled }
    }

    /// `None` if `symbol` is not mangled, or cannot be demangled.
    pub fn demangled(&self, symbol: &str) -> Option<Arc<str>> {
        let symbol = without_clone_marks(symbol);
        if !symbol.starts_with(['_', '?']) {
            return None;
        }
        self.demangled.get_or_compute(symbol, || demangle(symbol).map(Arc::from))
    }

    /// A frame that has only the function that the linker calls `symbol`.
    pub fn function(&self, symbol: &Arc<str>) -> SourceFrame {
        let demangled = self.demangled(symbol);
        SourceFrame {
            mangled: demangled.is_some().then(|| Arc::clone(symbol)),
            function: demangled.or_else(|| Some(without_clone_marks(symbol).into())),
            ..SourceFrame::default()
        }
    }

    /// Applies the last `--path-map` whose prefix is a whole number of the path's components.
    pub fn location(&self, mut location: Location) -> Location {
        let path = &location.file.path;
        let mapped = self.path_map.iter().rev().find_map(|(from, to)| {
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
