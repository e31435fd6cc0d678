//! What is inside one function: inlined copies of others, and call sites.

use std::num::NonZeroU64;
use std::ops::Range;

use gimli::UnitOffset;

use super::attributes::{CodeAttributes, Reference};
use super::basics::UnitRef;
use crate::util::limits;

/// A large program has millions, so only what finds one by an address is kept.
pub struct InlinedSubroutine {
    /// That of its entry.
    offset: usize,
    /// Its part of `SubprogramBody::ranges`.
    ranges: Range<u32>,
    /// The first entry of `SubprogramBody::inlined` that is not inside this one.
    next_sibling: usize,
}

impl InlinedSubroutine {
    pub fn attributes<'a>(&self, unit: UnitRef<'a>) -> Option<CodeAttributes<'a>> {
        let mut entries = unit.entries_raw(Some(UnitOffset(self.offset))).ok()?;
        let abbreviation = entries.read_abbreviation().ok()??;
        CodeAttributes::read(unit, &mut entries, abbreviation).ok()
    }
}

pub struct SiteEntry {
    /// An address inside the instruction.
    pub pc: u64,
    /// No call returns to address 0.
    return_pc: Option<NonZeroU64>,
    pub is_tail_call: bool,
    pub origin: Option<Reference>,
}

#[derive(Default)]
pub struct SubprogramBody {
    /// Each before those inside it.
    pub inlined: Vec<InlinedSubroutine>,
    ranges: Vec<Range<u64>>,
    pub sites: Vec<SiteEntry>,
    pub lists_all_calls: bool,
    pub lists_all_tail_calls: bool,
}

impl SubprogramBody {
    pub fn parse(unit: UnitRef<'_>, offset: usize) -> gimli::Result<Self> {
        let mut body = Self::default();
        let mut entries = unit.entries_raw(Some(UnitOffset(offset)))?;
        if let Some(function) = entries.read_abbreviation()? {
            let attributes = CodeAttributes::read(unit, &mut entries, function)?;
            body.lists_all_calls = attributes.lists_all_calls;
            body.lists_all_tail_calls =
                attributes.lists_all_calls || attributes.lists_all_tail_calls;
        }
        let mut open: Vec<(isize, usize)> = Vec::new();
        // The depth of a nested function, whose contents are its own.
        let mut nested_at = isize::MAX;
        loop {
            let depth = if entries.is_empty() { 0 } else { entries.next_depth() };
            while let Some((_, index)) = open.pop_if(|(opened_at, _)| *opened_at >= depth) {
                body.inlined[index].next_sibling = body.inlined.len();
            }
            if depth <= 0 {
                body.inlined.shrink_to_fit();
                body.ranges.shrink_to_fit();
                body.sites.shrink_to_fit();
                return Ok(body);
            } else if depth <= nested_at {
                nested_at = isize::MAX;
            }
            let offset = entries.next_offset().0;
            let Some(abbreviation) = entries.read_abbreviation()? else {
                continue;
            };
            match abbreviation.tag() {
                gimli::DW_TAG_inlined_subroutine if depth < nested_at => {
                    open.push((depth, body.inlined.len()));
                    body.add_inlined(
                        unit,
                        offset,
                        &CodeAttributes::read(unit, &mut entries, abbreviation)?,
                    )?;
                }
                gimli::DW_TAG_call_site | gimli::DW_TAG_GNU_call_site if depth < nested_at => {
                    body.add_site(&CodeAttributes::read(unit, &mut entries, abbreviation)?);
                }
                tag => {
                    if tag == gimli::DW_TAG_subprogram {
                        nested_at = nested_at.min(depth);
                    }
                    entries.skip_attributes(abbreviation.attributes())?;
                }
            }
        }
    }

    fn add_inlined<'a>(
        &mut self,
        unit: UnitRef<'a>,
        offset: usize,
        entry: &CodeAttributes<'a>,
    ) -> gimli::Result<()> {
        let first = self.ranges.len();
        entry.each_range(unit, |range| self.ranges.push(range))?;
        let end = u32::try_from(self.ranges.len()).map_err(|_| gimli::Error::UnsupportedOffset)?;
        self.inlined.push(InlinedSubroutine { offset, ranges: first as u32..end, next_sibling: 0 });
        Ok(())
    }

    fn add_site(&mut self, entry: &CodeAttributes<'_>) {
        // Before DWARF 5, the address after the call is the site's `low_pc`.
        let return_pc = entry.return_pc.or(entry.low_pc);
        if let Some(pc) = entry.call_pc.or(return_pc.and_then(|after| after.checked_sub(1))) {
            self.sites.push(SiteEntry {
                pc,
                return_pc: return_pc.and_then(NonZeroU64::new),
                is_tail_call: entry.is_tail_call,
                origin: entry.origin,
            });
        }
    }

    pub fn site_returning_to(&self, address: u64) -> Option<&SiteEntry> {
        self.sites
            .iter()
            .find(|site| site.return_pc.map(u64::from) == Some(address) && !site.is_tail_call)
    }

    /// The inlined copies that hold `address`, outermost first. `None` past the limit on depth.
    pub fn inlined_at(&self, address: u64) -> Option<Vec<&InlinedSubroutine>> {
        let mut chain = Vec::new();
        let mut siblings = 0..self.inlined.len();
        while !siblings.is_empty() {
            let inlined = &self.inlined[siblings.start];
            let ranges = &self.ranges[inlined.ranges.start as usize..inlined.ranges.end as usize];
            if ranges.iter().any(|range| range.contains(&address)) {
                chain.push(inlined);
                siblings = siblings.start + 1..inlined.next_sibling;
            } else {
                siblings.start = inlined.next_sibling;
            }
        }
        (chain.len() <= limits::INLINE_DEPTH).then_some(chain)
    }
}
