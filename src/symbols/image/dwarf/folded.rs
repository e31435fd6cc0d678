//! The DWARF of a function that the linker folded into an identical one.
//!
//! gold leaves every folded function's entry and lines at the shared address. lld moves the entries of
//! all but one to address 0, and leaves only their lines.

use std::sync::Arc;

use super::Dwarf;
use super::functions::Subprogram;
use super::lines::{LineTable, Sequence};
use super::unit::Unit;
use crate::model::source::Function;
use crate::symbols::image::Scope;

/// Of the sequences at `address`, the one that starts soonest after `function` is declared.
pub fn own_sequence<'a>(
    unit: &Unit,
    lines: LineTable<'a>,
    address: u64,
    function: &Function,
) -> Option<Sequence<'a>> {
    let declared = function.declared_at.as_ref()?;
    let distance = |sequence: &Sequence<'_>| {
        let locations = sequence.places().filter_map(|place| unit.location(place));
        let in_file = locations.filter(|location| location.file.path == declared.file.path);
        in_file.filter_map(|location| location.line.checked_sub(declared.line)).min()
    };
    let measured = lines.sequences_at(address).filter_map(|s| Some((distance(&s)?, s)));
    measured.min_by_key(|(distance, _)| *distance).map(|(_, sequence)| sequence)
}

impl Dwarf {
    pub(super) fn find_folded(&self, address: u64, symbol: &str) -> Option<Vec<Scope>> {
        // lld takes a folded function out of its unit's ranges too, so any unit may be the one.
        let file = &self.index.file;
        let others = file.unit_starts().filter_map(|start| file.unit_at(start));
        let mut units = self.index.units_at(address).chain(others);
        units.find_map(|unit| {
            unit.lines(&self.index.live).sequences_at(address).next()?;
            self.folded_in(&self.split_files.completed(unit), address, symbol)
        })
    }

    fn folded_in(&self, unit: &Arc<Unit>, address: u64, symbol: &str) -> Option<Vec<Scope>> {
        let (lines, functions) = (unit.lines(&self.index.live), unit.functions(&self.index.live));
        let start = lines.sequences_at(address).next()?.start();
        let folded = functions.all.iter().find(|subprogram| {
            let function = || self.entry(unit, subprogram).function();
            subprogram.entry.is_none_or(|entry| entry == start)
                && function().symbol_name().is_some_and(|name| **name == *symbol)
        })?;
        let entry = self.entry(unit, folded);
        let function = entry.function();
        let place = own_sequence(unit, lines, address, &function).map(|s| s.at(address));
        if let (Some(place), Some(_)) = (place, folded.entry) {
            return Self::scopes_in(&entry, folded, address, place);
        }
        let place = place.filter(|_| self.is_own_code(unit, folded, address));
        Some(vec![Scope {
            function: Some(function),
            entry: Some(start),
            location: place.and_then(|place| unit.location(place)),
        }])
    }

    /// Whether the row at `address` is a line of `folded` itself, not of code inlined into it.
    /// Its own inlined copies have lost their addresses, so the survivor's stand in for them.
    fn is_own_code(&self, unit: &Unit, folded: &Subprogram, address: u64) -> bool {
        let Some(inlined) = unit.body(folded).map(|body| body.inlined.len()) else {
            return false;
        };
        let alike = self.in_function(address, |entry, survivor| {
            let body = entry.unit.body(survivor)?;
            Some(body.inlined.len() == inlined && body.inlined_at(address)?.is_empty())
        });
        inlined == 0 || alike == Some(true)
    }
}
