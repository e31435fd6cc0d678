//! Tells the code that is in an image from what its linker discarded.
//!
//! A linker leaves the DWARF of discarded code behind: at address 0, or with gold, at its offset in
//! the discarded section. Where the image has code at those addresses, only symbols can tell.
//! They cannot if the file has none, or if a live function has exactly the same address and size.

use std::ops::Range;

use crate::symbols::image::SymbolTable;
use crate::util::range_map::RangeMap;

pub struct LiveCode {
    sections: RangeMap<()>,
    /// Only where discarded code may lie on top of live code.
    symbols: Option<SymbolTable>,
    /// Neither discarded nor folded functions share an address with another, so a search for the
    /// function or the lines at one can stop at the first that it finds.
    pub has_one_owner: bool,
}

impl LiveCode {
    pub fn new(
        sections: impl IntoIterator<Item = Range<u64>>,
        symbols: Option<SymbolTable>,
        may_fold: bool,
    ) -> Self {
        Self {
            has_one_owner: symbols.is_none() && !may_fold,
            sections: sections.into_iter().map(|range| (range, ())).collect(),
            symbols,
        }
    }

    pub fn contains(&self, address: u64) -> bool {
        self.sections.covering(address).next().is_some()
    }

    /// Whether `range` can be that of one or more whole functions.
    pub fn holds(&self, range: &Range<u64>) -> bool {
        let fits = |symbols: &SymbolTable| {
            let starts_well = match range.start {
                0 => !symbols.functions_starting_at(0).is_empty(),
                start => symbols.function_around(start).is_none(),
            };
            // On some processors a symbol's size also counts a few words of data after the code.
            const DATA_BYTES: u64 = 32;
            let slack = if range.start == 0 { 0 } else { DATA_BYTES };
            starts_well
                && symbols
                    .function_around(range.end)
                    .is_none_or(|last| last.end - range.end <= slack)
        };
        !range.is_empty() && self.contains(range.start) && self.symbols.as_ref().is_none_or(fits)
    }

    /// Whether a search for `wanted` can stop at `range`. One from address 0 may be that of discarded code.
    pub fn ends_search(range: &Range<u64>, wanted: Option<u64>) -> bool {
        range.start != 0 && wanted.is_some_and(|wanted| range.contains(&wanted))
    }

    /// Whether `range` can be that of one function.
    pub fn holds_function(&self, range: &Range<u64>) -> bool {
        let is_one = |symbols: &SymbolTable| {
            symbols
                .functions_at(range.start)
                .first()
                .is_none_or(|own| range.end <= own.address + own.size)
        };
        self.holds(range) && self.symbols.as_ref().is_none_or(is_one)
    }
}
