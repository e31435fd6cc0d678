//! Which functions of a unit have code, and where.

use std::ops::Range;
use std::sync::OnceLock;

use gimli::{Abbreviation, UnitOffset};

use super::attributes::CodeAttributes;
use super::basics::UnitRef;
use super::body::SubprogramBody;
use super::live::LiveCode;
use super::skim::Skimmer;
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
    /// Stops at the first function that holds `wanted`, if that is given.
    pub fn parse(
        unit: UnitRef<'_>,
        live: &LiveCode,
        depth: Depth,
        wanted: Option<u64>,
    ) -> gimli::Result<Self> {
        let (mut all, mut ranges, mut is_complete) = (Vec::new(), Vec::new(), true);
        let mut entries = Skimmer::new(unit)?;
        while let Some(skimmed) = entries.next_entry()? {
            let (offset, abbreviation) = (skimmed.offset, skimmed.abbreviation);
            if has_code(abbreviation) {
                let first = ranges.len();
                let entry =
                    read_function(unit, offset, live, |range| ranges.push((range, all.len())))?;
                all.push(Subprogram { offset, entry, body: OnceLock::new() });
                if ranges[first..].iter().any(|(range, _)| LiveCode::ends_search(range, wanted)) {
                    is_complete = false;
                    break;
                }
            }
            let holds_functions =
                matches!(abbreviation.tag(), gimli::DW_TAG_namespace | gimli::DW_TAG_module);
            if depth == Depth::Outer && !holds_functions && entries.jump_over_children(&skimmed)? {
                is_complete = false;
            }
        }
        all.shrink_to_fit();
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
    read_function(unit, offset, live, drop).ok()?
}

fn has_code(abbreviation: &Abbreviation) -> bool {
    let mut names = abbreviation.attributes().iter().map(|it| it.name());
    abbreviation.tag() == gimli::DW_TAG_subprogram
        && names.any(|name| matches!(name, gimli::DW_AT_low_pc | gimli::DW_AT_ranges))
}

/// Visits the function's live ranges, and returns where the first starts.
fn read_function(
    unit: UnitRef<'_>,
    offset: usize,
    live: &LiveCode,
    mut visit: impl FnMut(Range<u64>),
) -> gimli::Result<Option<u64>> {
    let mut entries = unit.entries_raw(Some(UnitOffset(offset)))?;
    let Some(abbreviation) = entries.read_abbreviation()?.filter(|it| has_code(it)) else {
        return Ok(None);
    };
    let mut entry = None;
    CodeAttributes::read(unit, &mut entries, abbreviation)?.each_range(unit, |range| {
        if live.holds_function(&range) {
            entry.get_or_insert(range.start);
            visit(range);
        }
    })?;
    Ok(entry)
}
