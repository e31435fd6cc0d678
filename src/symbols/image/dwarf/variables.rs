//! Where the variables that have a fixed address are declared.

use std::sync::OnceLock;

use foldhash::HashMap;
use gimli::{Expression, Operation};

use super::basics::{Slice, UnitRef};
use super::describe::Die;
use super::file::DwarfFile;
use super::split::SplitFiles;
use crate::model::source::Location;
use crate::util::parallel;

/// By address: where the variable's unit starts, and its entry's offset in it.
#[derive(Default)]
pub struct Variables(OnceLock<HashMap<u64, (usize, usize)>>);

impl Variables {
    /// No table lists the units by their data, so the first call reads them all.
    pub fn declaration(
        &self,
        file: &DwarfFile,
        split_files: &SplitFiles,
        address: u64,
    ) -> Option<Location> {
        let unit_at = |start| Some(split_files.completed(file.unit_at(start)?));
        let variables = self.0.get_or_init(|| {
            let starts: Vec<usize> =
                file.unit_starts().filter(|&start| file.unit_at(start).is_some()).collect();
            let by_unit = parallel::map(&starts, 1, |&start| {
                let found = unit_at(start).and_then(|unit| variables_in(unit.entries()).ok());
                found.into_iter().flatten().map(move |(address, offset)| (address, (start, offset)))
            });
            // The linker keeps the first of several copies.
            by_unit.into_iter().rev().flatten().collect()
        });
        let &(start, offset) = variables.get(&address)?;
        Die { file, unit: unit_at(start)?, offset }.function().declared_at.clone()
    }
}

fn variables_in(unit: UnitRef<'_>) -> gimli::Result<Vec<(u64, usize)>> {
    let mut found = Vec::new();
    let mut entries = unit.entries_raw(None)?;
    while !entries.is_empty() {
        let offset = entries.next_offset().0;
        match entries.read_abbreviation()? {
            Some(variable) if variable.tag() == gimli::DW_TAG_variable => {
                for specification in variable.attributes() {
                    let attribute = entries.read_attribute(*specification)?;
                    if attribute.name() == gimli::DW_AT_location {
                        let address = attribute.exprloc_value().and_then(|e| address_in(unit, e));
                        found.extend(address.map(|address| (address, offset)));
                    }
                }
            }
            Some(other) => entries.skip_attributes(other.attributes())?,
            None => {}
        }
    }
    Ok(found)
}

/// The value of an expression that is an address, with or without a constant added.
fn address_in(unit: UnitRef<'_>, expression: Expression<Slice<'_>>) -> Option<u64> {
    let mut operations = expression.operations(unit.encoding());
    let address = match operations.next().ok()?? {
        Operation::Address { address } => address,
        Operation::AddressIndex { index } => unit.address(index).ok()?,
        _ => return None,
    };
    match (operations.next().ok()?, operations.next().ok()?) {
        (None, _) => Some(address),
        (Some(Operation::PlusConstant { value }), None) => address.checked_add(value),
        _ => None,
    }
}
