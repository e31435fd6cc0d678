//! An image's symbols, by address and by name.

use std::borrow::Cow;
use std::ops::Range;

use bytes::Bytes;

use crate::range_map::RangeMap;
use crate::text::printable;

#[derive(Clone, Copy, Debug)]
pub struct Symbol<'a> {
    pub address: u64,
    /// 0 if the file does not say.
    pub size: u64,
    pub is_global: bool,
    pub name: &'a [u8],
}

impl<'a> Symbol<'a> {
    pub fn printable_name(&self) -> Cow<'a, str> {
        printable(self.name)
    }
}

/// A symbol whose name is yet to be read: a trace needs few of them.
pub struct Entry {
    pub is_global: bool,
    /// Which string table, and where in it the NUL-ended name starts.
    pub strings: u8,
    pub name_at: u32,
}

#[derive(Default)]
pub struct SymbolTable {
    strings: Vec<Bytes>,
    /// What ends a name besides NUL: ELF appends `@VERSION`.
    name_end: u8,
    functions: RangeMap<Entry>,
    data: RangeMap<Entry>,
}

/// The entries of a table under construction.
#[derive(Default)]
pub struct Entries {
    pub strings: Vec<Bytes>,
    pub functions: Vec<(Range<u64>, Entry)>,
    pub data: Vec<(Range<u64>, Entry)>,
}

impl SymbolTable {
    pub fn new(entries: Entries, name_end: u8) -> Self {
        Self {
            strings: entries.strings,
            name_end,
            functions: entries.functions.into_iter().collect(),
            data: entries.data.into_iter().collect(),
        }
    }

    fn symbol(&self, (range, entry): (&Range<u64>, &Entry)) -> Symbol<'_> {
        let strings = self.strings.get(usize::from(entry.strings));
        let rest = strings.and_then(|s| s.get(entry.name_at as usize..));
        let rest = rest.unwrap_or_default();
        Symbol {
            address: range.start,
            size: range.end - range.start,
            is_global: entry.is_global,
            name: &rest[..memchr::memchr2(0, self.name_end, rest).unwrap_or(rest.len())],
        }
    }

    pub fn function_count(&self) -> usize {
        self.functions.iter().len()
    }

    pub fn functions(&self) -> impl Iterator<Item = Symbol<'_>> {
        self.functions.iter().map(|entry| self.symbol(entry))
    }

    pub fn functions_starting_at(&self, address: u64) -> Vec<Symbol<'_>> {
        let before = self.functions.before(address);
        self.aliases(before.take_while(|(range, _)| range.start == address))
    }

    /// Every name of the innermost function whose size covers `address`, the best one first.
    pub fn functions_at(&self, address: u64) -> Vec<Symbol<'_>> {
        self.aliases(self.functions.covering(address))
    }

    /// The nearest function at or before `address`, if it states no size.
    pub fn sizeless_before(&self, address: u64) -> Option<Symbol<'_>> {
        let nearest = self.aliases(self.functions.before(address));
        nearest.iter().all(|s| s.size == 0).then(|| nearest.first().copied())?
    }

    pub fn data_at(&self, address: u64) -> Option<Symbol<'_>> {
        self.aliases(self.data.covering(address)).first().copied()
    }

    fn aliases<'a>(
        &'a self,
        nearest_first: impl Iterator<Item = (&'a Range<u64>, &'a Entry)>,
    ) -> Vec<Symbol<'a>> {
        let mut start = None;
        let mut aliases: Vec<Symbol<'_>> = nearest_first
            .take_while(|(range, _)| range.start == *start.get_or_insert(range.start))
            .map(|entry| self.symbol(entry))
            .filter(|symbol| !symbol.name.is_empty())
            .collect();
        aliases.sort_by_key(|symbol| {
            let underscores = symbol.name.iter().take_while(|&&byte| byte == b'_');
            (!symbol.is_global, underscores.count())
        });
        aliases
    }
}
