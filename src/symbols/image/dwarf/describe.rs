//! A function's names and declaration, gathered from the entries that refer to one another.

use std::sync::Arc;

use gimli::UnitOffset;

use super::attributes::Reference;
use super::basics::RawLocation;
use super::file::DwarfFile;
use super::unit::Unit;
use crate::model::source::Function;
use crate::util::limits;
use crate::util::text::printable;

#[derive(Clone)]
pub struct Die<'a> {
    pub file: &'a DwarfFile,
    pub unit: Arc<Unit>,
    pub offset: usize,
}

impl<'a> Die<'a> {
    pub fn follow(&self, reference: Reference) -> Option<Self> {
        let in_file = |file: &'a DwarfFile, offset| {
            let start = file.range_holding(offset)?.start;
            Some((file, file.unit_at(start)?, offset - start))
        };
        let (file, unit, offset) = match reference {
            Reference::Unit(offset) => (self.file, Arc::clone(&self.unit), offset),
            Reference::File(offset) => in_file(self.file, offset)?,
            Reference::Supplement(offset) => in_file(self.file.supplement()?, offset)?,
        };
        Some(Self { file, unit, offset })
    }

    pub fn function(&self) -> Arc<Function> {
        self.unit.described.get_or_compute(&self.offset, || {
            let mut found = FoundAttributes::default();
            let mut next = Some(self.clone());
            for _ in 0..limits::REFERENCE_HOPS {
                let Some(entry) = next else { break };
                next = found.add(&entry).and_then(|reference| entry.follow(reference));
            }
            if let Some(declared_at) = &mut found.function.declared_at {
                declared_at.line = found.line.unwrap_or(0);
            }
            Arc::new(found.function)
        })
    }
}

/// The nearest entry that has an attribute decides it.
#[derive(Default)]
struct FoundAttributes {
    function: Function,
    line: Option<u32>,
}

impl FoundAttributes {
    /// Takes what `entry` adds, and returns the entry that it is a copy or the definition of.
    fn add(&mut self, entry: &Die<'_>) -> Option<Reference> {
        let unit = entry.unit.entries();
        let mut entries = unit.entries_raw(Some(UnitOffset(entry.offset))).ok()?;
        let mut next = None;
        for specification in entries.read_abbreviation().ok()??.attributes() {
            let attribute = entries.read_attribute(*specification).ok()?;
            let text = || {
                let text = unit.attr_string(attribute.raw_value()).ok()?;
                (!text.is_empty()).then(|| printable(&text).into())
            };
            let function = &mut self.function;
            match attribute.name() {
                gimli::DW_AT_linkage_name | gimli::DW_AT_MIPS_linkage_name => {
                    function.linkage_name = function.linkage_name.take().or_else(text);
                }
                gimli::DW_AT_name => function.name = function.name.take().or_else(text),
                gimli::DW_AT_decl_file if function.declared_at.is_none() => {
                    function.declared_at = entry.unit.location(RawLocation {
                        file: RawLocation::number(attribute.udata_value()),
                        ..RawLocation::UNKNOWN
                    });
                }
                gimli::DW_AT_decl_line => {
                    self.line.get_or_insert(RawLocation::number(attribute.udata_value()));
                }
                gimli::DW_AT_abstract_origin | gimli::DW_AT_specification => {
                    next = Reference::from_value(attribute.raw_value());
                }
                _ => {}
            }
        }
        next
    }
}
