//! What a module's lookups return, and it remembers.

use std::sync::Arc;

use crate::model::answer::EnclosingSymbol;
use crate::model::source::SourceFrame;
use crate::symbols::image::Symbol;

/// What is at one address.
#[derive(Default)]
pub struct Lookup {
    /// Innermost first. Empty if nothing names the address.
    pub frames: Arc<[SourceFrame]>,
    /// By its exported name, if it has one. `None` in a part that was split off its function, such as `f.cold`.
    pub enclosing: Option<EnclosingSymbol>,
    /// Where the outermost function is entered.
    pub entry: Option<u64>,
    /// The symbols of all the functions that share this code, if there are several.
    pub folded: Vec<Arc<str>>,
}

pub fn enclosing(symbol: &Symbol<'_>) -> EnclosingSymbol {
    EnclosingSymbol {
        name: symbol.printable_name().into(),
        address: symbol.address,
        size: symbol.size,
        is_global: symbol.is_global,
    }
}

/// Where a function's code lies.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Extent {
    pub address: u64,
    /// 0 if unknown.
    pub size: u64,
}
