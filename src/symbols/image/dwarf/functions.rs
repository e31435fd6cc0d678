//! Which functions of a unit have code, and where.

use std::ops::Range;
use std::sync::OnceLock;

use gimli::{Abbreviation, AttributeValue, EntriesRaw, UnitOffset};

use super::attributes::CodeAttributes;
use super::basics::{Slice, UnitRef};
use super::body::SubprogramBody;
use super::live::LiveCode;
use crate::util::range_map::RangeMap;

pub struct Subprogram {
    pub offset: usize,
    /// `None` if the linker discarded its code, or folded it into another function's.
    pub entry: Option<u64>,
    /// Parsed by its unit, on first use.
    pub body: OnceLock<Option<Box<SubprogramBody>>>,
}

/// How far into a unit's tree of entries to look.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Jumps over the insides of types and functions wherever the compiler says how long they are.
    /// They are most of a unit, and hold few functions with code: lambdas, for example.
    Outer,
    All,
}

#[derive(Default)]
pub struct Subprograms {
    /// By offset.
    pub all: Vec<Subprogram>,
    by_address: RangeMap<usize>,
    /// No entry was jumped over.
    pub is_complete: bool,
    /// Its lines alone would credit inlined code to the wrong function.
    pub is_damaged: bool,
}

impl Subprograms {
    pub fn parse(unit: UnitRef<'_>, live: &LiveCode, depth: Depth) -> gimli::Result<Self> {
        let (mut all, mut ranges, mut is_complete) = (Vec::new(), Vec::new(), true);
        let mut entries = unit.entries_raw(None)?;
        while !entries.is_empty() {
            let offset = entries.next_offset().0;
            let Some(abbreviation) = entries.read_abbreviation()? else {
                continue;
            };
            let may_jump = depth == Depth::Outer && abbreviation.has_children();
            let sibling = may_jump.then(|| sibling(entries.clone(), abbreviation)).flatten();
            if has_code(abbreviation) {
                let add = |range| ranges.push((range, all.len()));
                let entry = read_function(unit, &mut entries, abbreviation, live, add)?;
                all.push(Subprogram { offset, entry, body: OnceLock::new() });
            } else if sibling.is_none() {
                entries.skip_attributes(abbreviation.attributes())?;
            }
            if let Some(sibling) = sibling {
                (entries, is_complete) = (unit.entries_raw(Some(sibling))?, false);
            }
        }
        Ok(Self { all, by_address: ranges.into_iter().collect(), is_complete, is_damaged: false })
    }

    pub fn damaged() -> Self {
        Self { is_damaged: true, ..Self::default() }
    }

    pub fn at(&self, address: u64) -> Option<&Subprogram> {
        let (_, &index) = self.by_address.covering(address).next()?;
        Some(&self.all[index])
    }
}

/// Where the code starts of the function whose entry is at `offset`, if it has any.
pub fn entry_point(unit: UnitRef<'_>, offset: usize, live: &LiveCode) -> Option<u64> {
    let mut entries = unit.entries_raw(Some(UnitOffset(offset))).ok()?;
    let abbreviation = entries.read_abbreviation().ok()?.filter(|it| has_code(it))?;
    read_function(unit, &mut entries, abbreviation, live, drop).ok()?
}

fn has_code(abbreviation: &Abbreviation) -> bool {
    let mut names = abbreviation.attributes().iter().map(|it| it.name());
    abbreviation.tag() == gimli::DW_TAG_subprogram
        && names.any(|name| matches!(name, gimli::DW_AT_low_pc | gimli::DW_AT_ranges))
}

/// Visits the function's live ranges, and returns where the first starts.
fn read_function<'a>(
    unit: UnitRef<'a>,
    entries: &mut EntriesRaw<'_, Slice<'a>>,
    abbreviation: &Abbreviation,
    live: &LiveCode,
    mut visit: impl FnMut(Range<u64>),
) -> gimli::Result<Option<u64>> {
    let mut entry = None;
    CodeAttributes::read(unit, entries, abbreviation)?.each_range(unit, |range| {
        if live.holds_function(&range) {
            entry.get_or_insert(range.start);
            visit(range);
        }
    })?;
    Ok(entry)
}

/// The entry that follows this one's children, unless those are likely to be functions.
fn sibling(
    mut entries: EntriesRaw<'_, Slice<'_>>,
    abbreviation: &Abbreviation,
) -> Option<UnitOffset> {
    let (last, others) = abbreviation.attributes().split_last()?;
    let is_scope = matches!(abbreviation.tag(), gimli::DW_TAG_namespace | gimli::DW_TAG_module);
    (last.name() == gimli::DW_AT_sibling && !is_scope).then_some(())?;
    entries.skip_attributes(others).ok()?;
    match entries.read_attribute_inline(*last).ok()?.raw_value() {
        AttributeValue::UnitRef(sibling) if sibling >= entries.next_offset() => Some(sibling),
        _ => None,
    }
}
