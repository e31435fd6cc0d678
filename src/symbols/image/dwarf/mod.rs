//! DWARF 2 to 5, read with gimli one compilation unit at a time.
//!
//! Suppose that `main` calls `parse`, the compiler has inlined `scan` into `parse`, and we are asked
//! about the address 0x1266 in `scan`'s code.
//!
//! 1. `index` finds the unit whose address ranges hold 0x1266. No other unit is read.
//! 2. `functions` finds that unit's function with code at the address, which is `parse`.
//! 3. `body` lists the copies of other functions inside `parse`. The copy of `scan` holds the
//!    address, and its entry says that it was called from line 51.
//! 4. `lines` gives the line table's row for the address, which is line 34.
//! 5. `describe` follows each entry's references until it has the function's names.
//!
//! The row belongs to the innermost function, and each inlined copy's call line to the function
//! around it. So the answer is `scan` at line 34, then `parse` at line 51.
//!
//! Every table is parsed when it is first needed and then kept. Steps 2 and 4 take a pass over
//! the unit, which `skim` and `rows` make. `split` and `sections` bring in the other files that DWARF can
//! be spread over, and `folded` handles functions that share their code.

mod attributes;
mod bare_lines;
mod basics;
mod body;
mod describe;
mod file;
mod files;
mod folded;
mod functions;
mod index;
mod lines;
mod live;
mod nesting;
mod qualify;
mod root;
mod rows;
mod sections;
mod skim;
mod split;
mod unit;
mod variables;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use self::attributes::Reference;
pub use self::bare_lines::BareLines;
use self::basics::RawLocation;
use self::describe::Die;
use self::file::DwarfFile;
use self::functions::Subprogram;
use self::index::UnitIndex;
pub use self::live::LiveCode;
use self::sections::{FileRole, Sections};
use self::split::SplitFiles;
use self::unit::Unit;
use self::variables::Variables;
use super::section::Section;
use super::{CallSite, Callee, Companions, DebugInfo, Listed, Pages, Scope};
use crate::model::source::Location;

pub struct Dwarf {
    index: UnitIndex,
    split_files: SplitFiles,
    variables: Variables,
}

impl Dwarf {
    pub fn new(
        path: &Path,
        (bytes, pages): (&Bytes, &Pages),
        live: LiveCode,
        companions: Arc<dyn Companions>,
    ) -> Option<Self> {
        let file = object::File::parse(&**bytes).ok()?;
        let sections = Sections::new(path, bytes, &file, companions, FileRole::Main);
        let aranges = Section::find(&file, bytes, ".debug_aranges");
        let names = [".strtab", ".comment"].map(|name| Section::find(&file, bytes, name));
        Some(Self {
            index: UnitIndex::new(
                DwarfFile::new(Arc::new(sections), &file),
                pages.clone(),
                aranges,
                names,
                live,
            ),
            split_files: SplitFiles::default(),
            variables: Variables::default(),
        })
    }

    fn units_at(&self, address: u64) -> impl Iterator<Item = Arc<Unit>> {
        self.index.units_at(address).map(|unit| self.split_files.completed(unit))
    }

    /// Runs `work` on the function whose code holds `address`.
    fn in_function<T>(
        &self,
        address: u64,
        work: impl Fn(&Die<'_>, &Subprogram) -> Option<T>,
    ) -> Option<T> {
        self.units_at(address).find_map(|unit| {
            let subprogram = unit.function_at(address, &self.index.live)?;
            Some(work(&self.entry(&unit, subprogram), subprogram))
        })?
    }

    fn entry(&self, unit: &Arc<Unit>, subprogram: &Subprogram) -> Die<'_> {
        Die { file: &self.index.file, unit: Arc::clone(unit), offset: subprogram.offset }
    }

    /// The scopes of `subprogram` at `address`, given the line table's row there.
    fn scopes_in(
        entry: &Die<'_>,
        subprogram: &Subprogram,
        address: u64,
        mut place: RawLocation,
    ) -> Option<Vec<Scope>> {
        let unit = &entry.unit;
        let Some(chain) = unit.body(subprogram)?.inlined_at(address) else {
            let problem: Result<_, &str> = Err("code is inlined past the limit on inline depth");
            return unit.sections().or_report(gimli::SectionId::DebugInfo, problem);
        };
        let mut scopes = Vec::with_capacity(chain.len() + 1);
        for inlined in chain.into_iter().rev() {
            let inlined = inlined.attributes(unit.entries())?;
            let origin = inlined.origin.and_then(|origin| entry.follow(origin));
            scopes.push(Scope {
                function: origin.map(|origin| origin.function()),
                entry: inlined.low_pc,
                location: unit.location(place),
            });
            place = inlined.called_from;
        }
        scopes.push(Scope {
            function: Some(entry.function()),
            entry: subprogram.entry,
            location: unit.location(place),
        });
        Some(scopes)
    }

    /// For code that has lines but is in no function.
    fn lines_alone(&self, address: u64) -> Option<Scope> {
        let live = &self.index.live;
        self.units_at(address).find_map(|unit| {
            let functions = unit.functions(live);
            if functions.is_damaged || functions.at(address).is_some() {
                return None;
            }
            let sequence = unit.lines(live).sequences_at(address).next()?;
            Some(Scope {
                function: None,
                entry: Some(sequence.start()),
                location: unit.location(sequence.at(address)),
            })
        })
    }

    fn callee_of(&self, caller: &Die<'_>, origin: Option<Reference>) -> Option<Callee> {
        let origin = caller.follow(origin?)?;
        let is_local = Arc::ptr_eq(&origin.unit, &caller.unit);
        let entry =
            || functions::entry_point(origin.unit.entries(), origin.offset, &self.index.live);
        Some(Callee { function: origin.function(), entry: is_local.then(entry).flatten() })
    }
}

impl DebugInfo for Dwarf {
    fn scopes(&self, address: u64) -> Vec<Scope> {
        self.in_function(address, |entry, subprogram| {
            let lines = entry.unit.lines_at(address, &self.index.live);
            let mut sequences = lines.sequences_at(address);
            let sequence = match (sequences.next(), sequences.next()) {
                (only, None) => only,
                _ => folded::own_sequence(&entry.unit, lines, address, &entry.function()),
            };
            let place = sequence.map_or(RawLocation::UNKNOWN, |sequence| sequence.at(address));
            Self::scopes_in(entry, subprogram, address, place)
        })
        .unwrap_or_else(|| self.lines_alone(address).into_iter().collect())
    }

    fn qualified_name(&self, address: u64, depth: usize) -> Option<Arc<str>> {
        self.in_function(address, |entry, subprogram| {
            let chain = entry.unit.body(subprogram)?.inlined_at(address)?;
            let function = match chain.iter().rev().nth(depth) {
                Some(inlined) => entry.follow(inlined.attributes(entry.unit.entries())?.origin?)?,
                None => entry.clone(),
            };
            function.unit.qualified.get_or_compute(&function.offset, || {
                qualify::qualified_name(&function).map(Arc::from)
            })
        })
    }

    fn prepare(&self, addresses: &[u64]) {
        self.index.prepare(addresses, |unit, only| {
            self.split_files.completed(unit).prepare(only, &self.index.live)
        });
    }

    fn variable_declaration(&self, address: u64) -> Option<Location> {
        self.variables.declaration(&self.index.file, &self.split_files, address)
    }

    fn folded_scopes(&self, address: u64, symbol: &str) -> Option<Vec<Scope>> {
        self.find_folded(address, symbol)
    }

    fn callee(&self, return_address: u64) -> Option<Callee> {
        self.in_function(return_address.checked_sub(1)?, |entry, subprogram| {
            let site = entry.unit.body(subprogram)?.site_returning_to(return_address)?;
            self.callee_of(entry, site.origin)
        })
    }

    fn lists_call(&self, return_address: u64) -> Listed {
        let listed = self.in_function(return_address.wrapping_sub(1), |entry, subprogram| {
            let body = entry.unit.body(subprogram)?;
            Some(match body.site_returning_to(return_address) {
                Some(_) => Listed::Yes,
                None if !body.lists_all_calls => Listed::Unknown,
                None if root::is_by_gcc(entry.unit.entries()) => Listed::No,
                // clang leaves out calls to its runtime, and some through pointers.
                None => Listed::Unlikely,
            })
        });
        listed.unwrap_or(Listed::Unknown)
    }

    fn places_in(&self, function: Range<u64>) -> Vec<(u64, Location)> {
        let places = self.in_function(function.start, |entry, _| {
            let sequence =
                entry.unit.lines(&self.index.live).sequences_at(function.start).next()?;
            let rows = sequence.rows_in(function.clone());
            Some(
                rows.filter_map(|(address, row)| Some((address, entry.unit.location(row)?)))
                    .collect(),
            )
        });
        places.unwrap_or_default()
    }

    fn tail_calls(&self, function: u64) -> Option<Vec<CallSite>> {
        self.in_function(function, |entry, subprogram| {
            let body = entry.unit.body(subprogram).filter(|body| body.lists_all_tail_calls)?;
            let tail_calls = body.sites.iter().filter(|site| site.is_tail_call);
            let describe = |site: &body::SiteEntry| CallSite {
                pc: site.pc,
                callee: self.callee_of(entry, site.origin),
            };
            Some(tail_calls.map(describe).collect())
        })
    }
}
