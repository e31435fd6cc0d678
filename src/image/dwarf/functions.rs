//! Which functions of a unit have code, and where.

use std::sync::OnceLock;

use super::attributes::CodeAttributes;
use super::basics::UnitRef;
use super::body::Body;
use super::live::LiveCode;
use crate::util::range_map::RangeMap;

pub struct Subprogram {
    pub offset: usize,
    /// `None` if the linker discarded its code, or folded it into another function's.
    pub entry: Option<u64>,
    /// Parsed by its unit, on first use.
    pub body: OnceLock<Option<Box<Body>>>,
}

#[derive(Default)]
pub struct Functions {
    /// By offset.
    pub all: Vec<Subprogram>,
    by_address: RangeMap<usize>,
    /// Its lines alone would credit inlined code to the wrong function.
    pub is_damaged: bool,
}

impl Functions {
    pub fn parse(unit: UnitRef<'_>, live: &LiveCode) -> gimli::Result<Self> {
        let (mut all, mut ranges) = (Vec::new(), Vec::new());
        let mut entries = unit.entries_raw(None)?;
        while !entries.is_empty() {
            let offset = entries.next_offset().0;
            let Some(abbreviation) = entries.read_abbreviation()? else {
                continue;
            };
            let names_code = |attribute: &gimli::AttributeSpecification| {
                matches!(attribute.name(), gimli::DW_AT_low_pc | gimli::DW_AT_ranges)
            };
            if abbreviation.tag() != gimli::DW_TAG_subprogram
                || !abbreviation.attributes().iter().any(names_code)
            {
                entries.skip_attributes(abbreviation.attributes())?;
                continue;
            }
            let mut entry = None;
            CodeAttributes::read(unit, &mut entries, abbreviation)?.each_range(unit, |range| {
                if live.holds_function(&range) {
                    entry.get_or_insert(range.start);
                    ranges.push((range, all.len()));
                }
            })?;
            all.push(Subprogram { offset, entry, body: OnceLock::new() });
        }
        Ok(Self { all, by_address: ranges.into_iter().collect(), is_damaged: false })
    }

    pub fn damaged() -> Self {
        Self { is_damaged: true, ..Self::default() }
    }

    pub fn at(&self, address: u64) -> Option<&Subprogram> {
        let (_, &index) = self.by_address.covering(address).next()?;
        Some(&self.all[index])
    }

    pub fn with_offset(&self, offset: usize) -> Option<&Subprogram> {
        let index = self.all.binary_search_by_key(&offset, |function| function.offset);
        index.ok().map(|index| &self.all[index])
    }
}
