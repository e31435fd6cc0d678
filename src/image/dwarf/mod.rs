//! DWARF 2 to 5, read with gimli one unit at a time.

mod attributes;
mod body;
mod companion;
mod describe;
mod file;
mod files;
mod functions;
mod index;
mod lines;
mod twin;
mod unit;
mod variables;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use self::attributes::Reference;
use self::companion::SplitFiles;
use self::describe::Entry;
use self::file::{DwarfFile, Role, Sections};
use self::functions::Subprogram;
use self::index::UnitIndex;
use self::unit::{Place, Unit};
use self::variables::Variables;
use super::section::Section;
use super::{CallSite, Callee, Companions, DebugInfo, Scope};
use crate::range_map::RangeMap;
use crate::source::Location;

type Slice<'a> = gimli::EndianSlice<'a, gimli::RunTimeEndian>;
type UnitRef<'a> = gimli::UnitRef<'a, Slice<'a>>;

/// The code that is really in the image. A linker leaves the DWARF of discarded code at
/// address 0, from where it can reach over live code.
struct LiveCode(RangeMap<()>);

impl LiveCode {
    fn contains(&self, address: u64) -> bool {
        self.0.covering(address).next().is_some()
    }

    fn holds(&self, range: &Range<u64>) -> bool {
        !range.is_empty() && self.contains(range.start)
    }
}

pub struct Dwarf {
    index: UnitIndex,
    split_files: SplitFiles,
    variables: Variables,
}

impl Dwarf {
    pub fn new(
        path: &Path,
        bytes: &Bytes,
        code: Vec<Range<u64>>,
        companions: Arc<dyn Companions>,
    ) -> Option<Self> {
        let file = object::File::parse(&**bytes).ok()?;
        let sections = Sections::new(path, bytes, &file, companions, Role::Main);
        let aranges = Section::find(&file, bytes, ".debug_aranges");
        let live = LiveCode(code.into_iter().map(|range| (range, ())).collect());
        Some(Self {
            index: UnitIndex::new(DwarfFile::new(sections, &file), aranges, live),
            split_files: SplitFiles::default(),
            variables: Variables::default(),
        })
    }

    fn units_at(&self, address: u64) -> impl Iterator<Item = Arc<Unit>> {
        self.index.units_at(address).map(|unit| unit.completed(&self.split_files))
    }

    /// Runs `work` on the function whose code holds `address`.
    fn in_function<T>(
        &self,
        address: u64,
        work: impl Fn(&Entry<'_>, &Subprogram) -> Option<T>,
    ) -> Option<T> {
        self.units_at(address).find_map(|unit| {
            let subprogram = unit.functions(&self.index.live).at(address)?;
            Some(work(&self.entry(&unit, subprogram), subprogram))
        })?
    }

    fn entry(&self, unit: &Arc<Unit>, subprogram: &Subprogram) -> Entry<'_> {
        Entry { file: &self.index.file, unit: Arc::clone(unit), offset: subprogram.offset }
    }

    /// The scopes of `subprogram` at `address`, given the line table's row there.
    fn scopes_in(
        entry: &Entry<'_>,
        subprogram: &Subprogram,
        address: u64,
        mut place: Place,
    ) -> Option<Vec<Scope>> {
        let unit = &entry.unit;
        let Some(chain) = subprogram.body(unit)?.inlined_at(address) else {
            let problem: Result<_, &str> = Err("code is inlined past the limit on inline depth");
            return unit.sections().or_report(gimli::SectionId::DebugInfo, problem);
        };
        let mut scopes = Vec::with_capacity(chain.len() + 1);
        for inlined in chain.into_iter().rev() {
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
            let is_intact = !functions.is_damaged && functions.at(address).is_none();
            let sequence = unit.lines(live).sequences_at(address).next().filter(|_| is_intact)?;
            Some(Scope {
                function: None,
                entry: Some(sequence.start()),
                location: unit.location(sequence.at(address)),
            })
        })
    }

    fn callee_of(&self, caller: &Entry<'_>, origin: Option<Reference>) -> Option<Callee> {
        let origin = caller.follow(origin?)?;
        let is_local = Arc::ptr_eq(&origin.unit, &caller.unit);
        let functions = is_local.then(|| caller.unit.functions(&self.index.live));
        Some(Callee {
            function: origin.function(),
            entry: functions.and_then(|functions| functions.with_offset(origin.offset)?.entry),
        })
    }
}

impl DebugInfo for Dwarf {
    fn scopes(&self, address: u64) -> Vec<Scope> {
        self.in_function(address, |entry, subprogram| {
            let lines = entry.unit.lines(&self.index.live);
            let mut sequences = lines.sequences_at(address);
            let sequence = match (sequences.next(), sequences.next()) {
                (only, None) => only,
                _ => twin::own_sequence(&entry.unit, lines, address, &entry.function()),
            };
            let place = sequence.map_or(Place::UNKNOWN, |sequence| sequence.at(address));
            Self::scopes_in(entry, subprogram, address, place)
        })
        .unwrap_or_else(|| self.lines_alone(address).into_iter().collect())
    }

    fn prepare(&self, addresses: &[u64]) {
        self.index.prepare(addresses, |unit| {
            let unit = unit.completed(&self.split_files);
            unit.functions(&self.index.live);
            unit.lines(&self.index.live);
        });
    }

    fn variable_declaration(&self, address: u64) -> Option<Location> {
        self.find_variable(address)
    }

    fn twin_scopes(&self, address: u64, symbol: &str) -> Option<Vec<Scope>> {
        self.find_twin(address, symbol)
    }

    fn callee(&self, return_address: u64) -> Option<Callee> {
        self.in_function(return_address.checked_sub(1)?, |entry, subprogram| {
            let sites = &subprogram.body(&entry.unit)?.sites;
            let site =
                sites.iter().find(|s| s.return_pc == Some(return_address) && !s.is_tail_call)?;
            self.callee_of(entry, site.origin)
        })
    }

    fn tail_calls(&self, function: u64) -> Option<Vec<CallSite>> {
        self.in_function(function, |entry, subprogram| {
            let body = subprogram.body(&entry.unit).filter(|body| body.lists_all_tail_calls)?;
            let tail_calls = body.sites.iter().filter(|site| site.is_tail_call);
            let describe = |site: &body::Site| CallSite {
                pc: site.pc,
                callee: self.callee_of(entry, site.origin),
            };
            Some(tail_calls.map(describe).collect())
        })
    }
}
