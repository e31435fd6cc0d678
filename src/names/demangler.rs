//! Demangles each name once, however often it is asked for.

use std::sync::Arc;

use super::demangle::{demangle, without_clone_marks};
use crate::model::source::SourceFrame;
use crate::util::parallel::Memo;

#[derive(Default)]
pub struct Demangler {
    demangled: Memo<String, Option<Arc<str>>>,
}

impl Demangler {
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
}
