//! The attributes of an entry that symbolizing needs, read in one pass.

use std::ops::Range;

use gimli::{Abbreviation, AttributeValue, EntriesRaw};

use super::basics::{RawLocation, Slice, UnitRef};

/// Another entry, by its offset in this unit, this file or the supplement.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reference {
    Unit(usize),
    File(usize),
    Supplement(usize),
}

impl Reference {
    pub fn from_value(value: AttributeValue<Slice<'_>>) -> Option<Self> {
        match value {
            AttributeValue::UnitRef(offset) => Some(Self::Unit(offset.0)),
            AttributeValue::DebugInfoRef(offset) => Some(Self::File(offset.0)),
            AttributeValue::DebugInfoRefSup(offset) => Some(Self::Supplement(offset.0)),
            _ => None,
        }
    }
}

/// Of a function, an inlined copy of one, or a call site.
pub struct CodeAttributes<'a> {
    pub low_pc: Option<u64>,
    high_pc: Option<AttributeValue<Slice<'a>>>,
    ranges: Option<AttributeValue<Slice<'a>>>,
    pub origin: Option<Reference>,
    pub called_from: RawLocation,
    pub return_pc: Option<u64>,
    pub call_pc: Option<u64>,
    pub is_tail_call: bool,
    pub lists_all_calls: bool,
    pub lists_all_tail_calls: bool,
}

impl<'a> CodeAttributes<'a> {
    pub fn read(
        unit: UnitRef<'a>,
        entries: &mut EntriesRaw<'_, Slice<'a>>,
        abbreviation: &Abbreviation,
    ) -> gimli::Result<Self> {
        let mut this = Self {
            low_pc: None,
            high_pc: None,
            ranges: None,
            origin: None,
            called_from: RawLocation::UNKNOWN,
            return_pc: None,
            call_pc: None,
            is_tail_call: false,
            lists_all_calls: false,
            lists_all_tail_calls: false,
        };
        for specification in abbreviation.attributes() {
            let attribute = entries.read_attribute_inline(*specification)?;
            let number = || RawLocation::number(attribute.udata_value());
            let address = || unit.attr_address(attribute.raw_value());
            let is_set = || attribute.raw_value() == AttributeValue::Flag(true);
            match attribute.name() {
                gimli::DW_AT_low_pc => this.low_pc = address()?,
                gimli::DW_AT_high_pc => this.high_pc = Some(attribute.value()),
                gimli::DW_AT_ranges => this.ranges = Some(attribute.value()),
                gimli::DW_AT_abstract_origin | gimli::DW_AT_call_origin => {
                    this.origin = Reference::from_value(attribute.raw_value());
                }
                gimli::DW_AT_call_file => this.called_from.file = number(),
                gimli::DW_AT_call_line => this.called_from.line = number(),
                gimli::DW_AT_call_column => this.called_from.column = number(),
                gimli::DW_AT_GNU_discriminator => this.called_from.discriminator = number(),
                gimli::DW_AT_call_return_pc => this.return_pc = address()?,
                gimli::DW_AT_call_pc => this.call_pc = address()?,
                gimli::DW_AT_call_tail_call | gimli::DW_AT_GNU_tail_call => {
                    this.is_tail_call = is_set();
                }
                gimli::DW_AT_call_all_calls | gimli::DW_AT_GNU_all_call_sites => {
                    this.lists_all_calls = is_set()
                }
                gimli::DW_AT_call_all_tail_calls | gimli::DW_AT_GNU_all_tail_call_sites => {
                    this.lists_all_tail_calls = is_set()
                }
                _ => {}
            }
        }
        Ok(this)
    }

    /// Visits the entry's address ranges; the first holds its entry point.
    pub fn each_range(
        &self,
        unit: UnitRef<'a>,
        mut visit: impl FnMut(Range<u64>),
    ) -> gimli::Result<()> {
        if let Some(value) = self.ranges {
            if let Some(mut ranges) = unit.attr_ranges(value)? {
                while let Some(range) = ranges.next()? {
                    visit(range.begin..range.end);
                }
            }
        } else if let (Some(low), Some(high)) = (self.low_pc, self.high_pc) {
            visit(match high {
                AttributeValue::Udata(size) => low..low.saturating_add(size),
                address => low..unit.attr_address(address)?.unwrap_or(low),
            });
        }
        Ok(())
    }
}
