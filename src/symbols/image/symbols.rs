//! An image's symbols, by address and by name.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use bytes::Bytes;

use crate::util::limits;
use crate::util::range_map::RangeMap;
use crate::util::text::printable;

#[derive(Clone, Copy, Debug)]
pub struct Symbol<'a> {
    pub address: u64,
    /// 0 if the file does not say.
    pub size: u64,
    pub is_global: bool,
    /// It only chooses the function that callers of this name will run.
    pub is_resolver: bool,
    pub name: &'a [u8],
}

impl<'a> Symbol<'a> {
    pub fn printable_name(&self) -> Cow<'a, str> {
        printable(self.name)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SymbolBinding {
    Local,
    Global,
    Resolver,
}

/// A symbol whose name is yet to be read: a trace needs few of them.
#[derive(Clone, Copy)]
pub struct SymbolEntry {
    pub kind: SymbolBinding,
    /// Which string table, and where in it the NUL-ended name starts.
    pub strings: u8,
    pub name_at: u32,
}

#[derive(Default)]
pub struct SymbolTable {
    strings: Vec<Bytes>,
    /// What ends a name besides NUL: ELF appends `@VERSION`.
    name_end: u8,
    functions: RangeMap<SymbolEntry>,
    /// Few traces ask for a variable, so these are sorted only then.
    unsorted_data: Vec<(Range<u64>, SymbolEntry)>,
    data: OnceLock<RangeMap<SymbolEntry>>,
}

/// The entries of a table under construction.
#[derive(Default)]
pub struct Entries {
    pub strings: Vec<Bytes>,
    pub functions: Vec<(Range<u64>, SymbolEntry)>,
    pub data: Vec<(Range<u64>, SymbolEntry)>,
    /// The names that were added by value, which become the first string table.
    names: Vec<u8>,
}

/// For a format whose names are not all in string tables, as they are to be printed.
impl Entries {
    pub fn add_function(&mut self, name: &[u8], address: u64, size: u64, is_global: bool) {
        let entry = self.entry(name, is_global);
        self.functions.extend(entry.map(|entry| (address..address.saturating_add(size), entry)));
    }

    pub fn add_data(&mut self, name: &[u8], address: u64, size: u64, is_global: bool) {
        let entry = self.entry(name, is_global);
        self.data.extend(entry.map(|entry| (address..address.saturating_add(size), entry)));
    }

    fn entry(&mut self, name: &[u8], is_global: bool) -> Option<SymbolEntry> {
        let name_at = i32::try_from(self.names.len()).ok()?.cast_unsigned();
        self.names.extend(name.iter().take(limits::NAME_BYTES).chain(&[0]));
        Some(SymbolEntry {
            kind: if is_global { SymbolBinding::Global } else { SymbolBinding::Local },
            strings: 0,
            name_at,
        })
    }
}

/// A function's name, address and size.
type NamedExtent<'a> = (&'a [u8], u64, u64);

/// As many of `functions` as may have their names copied.
pub fn within_limit<'a>(
    functions: impl Iterator<Item = NamedExtent<'a>>,
) -> impl Iterator<Item = NamedExtent<'a>> {
    functions.scan(limits::COPIED_NAME_BYTES, |room, function| {
        *room = room.checked_sub(function.0.len() as u64)?;
        Some(function)
    })
}

/// Where things start, for a format whose symbols have no sizes.
pub struct Starts(Vec<u64>);

impl FromIterator<u64> for Starts {
    fn from_iter<I: IntoIterator<Item = u64>>(starts: I) -> Self {
        let mut starts: Vec<u64> = starts.into_iter().collect();
        starts.sort_unstable();
        Self(starts)
    }
}

impl Starts {
    /// How far it is from `address` to the next start, or to `end`.
    pub fn size_at(&self, address: u64, end: u64) -> u64 {
        let next = self.0.get(self.0.partition_point(|&start| start <= address));
        next.map_or(end, |&next| next.min(end)).saturating_sub(address)
    }
}

impl SymbolTable {
    pub fn new(mut entries: Entries, name_end: u8) -> Self {
        entries.strings.push(entries.names.into());
        Self {
            strings: entries.strings,
            name_end,
            functions: entries.functions.into_iter().collect(),
            unsorted_data: entries.data,
            data: OnceLock::new(),
        }
    }

    /// All of `functions` count as global.
    pub fn of_functions<'a>(functions: impl Iterator<Item = NamedExtent<'a>>) -> Self {
        let mut entries = Entries::default();
        for (name, address, size) in within_limit(functions) {
            entries.add_function(name, address, size, true);
        }
        Self::new(entries, 0)
    }

    fn data(&self) -> &RangeMap<SymbolEntry> {
        self.data.get_or_init(|| self.unsorted_data.iter().cloned().collect())
    }

    fn symbol(&self, (range, entry): (&Range<u64>, &SymbolEntry)) -> Symbol<'_> {
        let strings = self.strings.get(usize::from(entry.strings));
        let rest = strings.and_then(|s| s.get(entry.name_at as usize..));
        let rest = rest.unwrap_or_default();
        Symbol {
            address: range.start,
            size: range.end - range.start,
            is_global: entry.kind != SymbolBinding::Local,
            is_resolver: entry.kind == SymbolBinding::Resolver,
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

    /// Whether a function starts after `range`'s start and before its end.
    pub fn has_function_inside(&self, range: &Range<u64>) -> bool {
        self.functions
            .before(range.end.saturating_sub(1))
            .next()
            .is_some_and(|(last, _)| last.start > range.start)
    }

    /// The function that `address` lies in without being its first byte.
    pub fn function_around(&self, address: u64) -> Option<Range<u64>> {
        let (innermost, _) = self.functions.covering(address).next()?;
        (innermost.start < address).then(|| innermost.clone())
    }

    pub fn data_named(&self, name: &[u8]) -> Option<Symbol<'_>> {
        self.data().iter().map(|entry| self.symbol(entry)).find(|symbol| symbol.name == name)
    }

    pub fn data_at(&self, address: u64) -> Option<Symbol<'_>> {
        self.aliases(self.data().covering(address)).first().copied()
    }

    fn aliases<'a>(
        &'a self,
        nearest_first: impl Iterator<Item = (&'a Range<u64>, &'a SymbolEntry)>,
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
