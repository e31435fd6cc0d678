//! Demangles each name once, however often it is asked for.

use std::sync::Arc;

use super::demangle::{spelling, without_clone_marks};
use crate::model::source::SourceFrame;
use crate::util::parallel::Memo;

#[derive(Clone)]
struct Demangled {
    name: Arc<str>,
    /// Only where `name` leaves something out: all that is known, be it misprinted or mangled.
    unchecked: Option<Arc<str>>,
}

#[derive(Default)]
pub struct Demangler {
    demangled: Memo<String, Option<Demangled>>,
}

impl Demangler {
    fn look_up(&self, symbol: &str) -> Option<Demangled> {
        let symbol = without_clone_marks(symbol);
        if !symbol.starts_with(['_', '?']) {
            return None;
        }
        self.demangled.get_or_compute(symbol, || {
            let spelling = spelling(symbol)?;
            let unchecked = (!spelling.is_whole)
                .then(|| spelling.unchecked.as_deref().unwrap_or(symbol).into());
            Some(Demangled { name: spelling.name.into(), unchecked })
        })
    }

    /// `None` if `symbol` is not mangled, or cannot be demangled.
    pub fn demangled(&self, symbol: &str) -> Option<Arc<str>> {
        self.look_up(symbol).map(|demangled| demangled.name)
    }

    /// A frame that has only the function that the linker calls `symbol`.
    pub fn function(&self, symbol: &Arc<str>) -> SourceFrame {
        match self.look_up(symbol) {
            Some(Demangled { name, unchecked }) => SourceFrame {
                function: Some(name),
                mangled: Some(Arc::clone(symbol)),
                compared_as: unchecked,
                ..SourceFrame::default()
            },
            None => SourceFrame::named(without_clone_marks(symbol).into()),
        }
    }
}
