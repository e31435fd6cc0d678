//! The addresses that a unit's first entry claims.
//!
//! Without `.debug_aranges`, every unit has to be asked. Opening one in the usual way parses its
//! whole table of abbreviations and its list of files, and the first entry needs neither.

use std::ops::Range;
use std::sync::Arc;

use gimli::Reader;

use super::basics::{Slice, UnitRef};

/// `None` for a compilation unit that claims nothing, whose line table has to tell.
pub fn claims(unit: UnitRef<'_>) -> Option<Vec<Range<u64>>> {
    let (root, mut ranges) = (unit.entry(unit.header.root_offset()).ok()?, Vec::new());
    if let Ok(mut claimed) = unit.die_ranges(&root) {
        while let Ok(Some(range)) = claimed.next() {
            ranges.push(range.begin..range.end);
        }
    }
    (!ranges.is_empty() || root.tag() != gimli::DW_TAG_compile_unit).then_some(ranges)
}

pub fn is_by_gcc(unit: UnitRef<'_>) -> bool {
    let producer = || {
        unit.attr_string(
            unit.entry(unit.header.root_offset()).ok()?.attr_value(gimli::DW_AT_producer)?,
        )
        .ok()
    };
    producer().is_some_and(|name| name.starts_with(b"GNU "))
}

/// `claims` for the unit that is all of `dwarf`'s `.debug_info`, without opening it.
pub fn quick_claims(
    dwarf: &gimli::Dwarf<Slice<'_>>,
    abbreviations: Slice<'_>,
) -> Option<Vec<Range<u64>>> {
    let header = dwarf.unit_header(gimli::DebugInfoOffset(0)).ok()?;
    let code = header.range_from(header.root_offset()..).ok()?.read_uleb128().ok()?;
    let mut table = abbreviations;
    table.skip(header.debug_abbrev_offset().0).ok()?;
    let alone = abbreviation_alone(table, code).ok()?;
    let alone =
        gimli::DebugAbbrev::new(&alone, table.endian()).abbreviations(gimli::DebugAbbrevOffset(0));
    let unit = gimli::Unit::new_with_abbreviations(dwarf, header, Arc::new(alone.ok()?)).ok()?;
    claims(unit.unit_ref(dwarf))
}

/// A table that has only the abbreviation `code`, or nothing if `table` lacks it.
fn abbreviation_alone(mut table: Slice<'_>, code: u64) -> gimli::Result<Vec<u8>> {
    loop {
        let start = table;
        let own = table.read_uleb128()?;
        if own == 0 {
            return Ok(vec![0]);
        }
        let (_tag, _has_children) = (table.read_uleb128()?, table.read_u8()?);
        let mut line_attribute = None;
        loop {
            let at = table.offset_from(start);
            match (table.read_uleb128_u16()?, gimli::DwForm(table.read_uleb128_u16()?)) {
                (0, _) => break,
                (_, gimli::DW_FORM_implicit_const) => table.skip_leb128()?,
                (name, _) if name == gimli::DW_AT_stmt_list.0 => line_attribute = Some(at),
                _ => {}
            }
        }
        if own == code {
            let mut alone = [&start[..table.offset_from(start)], &[0]].concat();
            // Under a name that means nothing, gimli does not follow it to the list of files.
            if let Some(at) = line_attribute {
                alone[at] = gimli::DW_AT_ordering.0 as u8;
            }
            return Ok(alone);
        }
    }
}
