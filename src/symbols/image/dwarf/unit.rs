//! One compilation unit, and its tables, each parsed on first use.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use bytes::Bytes;
use gimli::SectionId;

use super::basics::{RawLocation, Slice, UnitRef};
use super::body::SubprogramBody;
use super::files::{FileTable, join};
use super::functions::{Depth, Subprogram, Subprograms};
use super::lines::{LineIndex, LineTable};
use super::live::LiveCode;
use super::nesting::Nesting;
use super::root;
use super::rows::LineProgram;
use super::sections::Sections;
use crate::model::source::{Function, Location};
use crate::util::parallel::{Memo, lock};

/// A `.dwo` or `.dwp` file.
#[derive(Clone)]
pub struct Split {
    pub sections: Arc<Sections>,
    pub info: Bytes,
}

#[derive(Clone)]
struct Backing {
    sections: Arc<Sections>,
    /// This unit's part of `.debug_info` alone.
    info: Bytes,
    split: Option<Split>,
}

struct Parsed<'a> {
    dwarf: gimli::Dwarf<Slice<'a>>,
    unit: gimli::Unit<Slice<'a>, usize>,
    /// The unit that has the entries, when `unit` is only its skeleton.
    split: Option<Box<Parsed<'a>>>,
}

self_cell::self_cell!(
    struct ParsedCell {
        owner: Backing,
        #[covariant]
        dependent: Parsed,
    }
);

pub struct Unit {
    cell: ParsedCell,
    files: OnceLock<FileTable>,
    lines: OnceLock<LineIndex>,
    /// What `prepare` has read, which may be only a part.
    first_lines: OnceLock<LineIndex>,
    functions: OnceLock<Subprograms>,
    first_functions: OnceLock<Subprograms>,
    nesting: Mutex<Nesting>,
    completed: OnceLock<Option<Arc<Unit>>>,
    /// By the offset of the entry that was asked for.
    pub described: Memo<usize, Arc<Function>>,
    pub qualified: Memo<usize, Option<Arc<str>>>,
}

impl Unit {
    pub fn new(sections: Arc<Sections>, info: Bytes) -> gimli::Result<Self> {
        Self::parse(Backing { sections, info, split: None })
    }

    fn parse(backing: Backing) -> gimli::Result<Self> {
        let cell = ParsedCell::try_new(backing, |backing| {
            let dwarf = backing.sections.dwarf(&backing.info);
            let unit = dwarf.unit(dwarf.unit_header(gimli::DebugInfoOffset(0))?)?;
            let mut parsed = Parsed { dwarf, unit, split: None };
            if let Some(split) = &backing.split {
                parsed.split = Some(Box::new(parse_split(split, &parsed)?));
            }
            gimli::Result::Ok(parsed)
        })?;
        Ok(Self {
            cell,
            files: OnceLock::new(),
            lines: OnceLock::new(),
            first_lines: OnceLock::new(),
            functions: OnceLock::new(),
            first_functions: OnceLock::new(),
            nesting: Mutex::default(),
            completed: OnceLock::new(),
            described: Memo::default(),
            qualified: Memo::default(),
        })
    }

    /// This skeleton with its entries from `split`, if that holds them.
    pub fn completed_by(&self, split: Split) -> Option<Self> {
        let mut backing = self.cell.borrow_owner().clone();
        backing.split = Some(split);
        Self::parse(backing).ok()
    }

    /// This unit, or if it is a skeleton, the full one that `find` gives the first time.
    pub fn completed(self: Arc<Self>, find: impl FnOnce(&Self) -> Option<Self>) -> Arc<Self> {
        if self.own().dwo_id.is_none() {
            return self;
        }
        self.completed.get_or_init(|| find(&self).map(Arc::new)).clone().unwrap_or(self)
    }

    pub fn dwo_path(&self) -> Option<Vec<u8>> {
        let own = self.own();
        let name = own.attr_string(own.dwo_name().ok()??).ok()?;
        Some(join(own.comp_dir.map_or(&[], |folder| folder.slice()), &name))
    }

    pub fn sections(&self) -> &Sections {
        &self.cell.borrow_owner().sections
    }

    /// The unit in the main file, which has the lines and the ranges.
    fn own(&self) -> UnitRef<'_> {
        let parsed = self.cell.borrow_dependent();
        parsed.unit.unit_ref(&parsed.dwarf)
    }

    /// The unit that has the entries.
    pub fn entries(&self) -> UnitRef<'_> {
        let parsed = self.cell.borrow_dependent();
        let parsed = parsed.split.as_deref().unwrap_or(parsed);
        parsed.unit.unit_ref(&parsed.dwarf)
    }

    /// The addresses that the unit claims, or failing that those that it has lines for.
    pub fn ranges(&self, live: &LiveCode) -> Vec<Range<u64>> {
        root::claims(self.own()).unwrap_or_else(|| self.lines(live).ranges().collect())
    }

    pub fn lines(&self, live: &LiveCode) -> LineTable<'_> {
        let program = self.line_program();
        let parse = |program| {
            self.sections().or_report(SectionId::DebugLine, LineIndex::parse(program, live, None))
        };
        let index = self.lines.get_or_init(|| program.and_then(parse).unwrap_or_default());
        LineTable { index, program }
    }

    fn line_program(&self) -> Option<LineProgram<'_>> {
        self.own().unit.line_program.as_ref().map(|it| LineProgram::new(it.header()))
    }

    /// Reads what lookups will need. A trace seldom has two addresses in one unit, and for the `only`
    /// one the reading stops where that is found.
    pub fn prepare(&self, only: Option<u64>, live: &LiveCode) {
        if only.is_none() {
            lock(&self.nesting).expect_many();
        }
        let depth = if live.has_one_owner { Depth::Outer } else { Depth::All };
        self.first_functions.get_or_init(|| {
            Subprograms::parse(self.entries(), live, depth, only).unwrap_or_default()
        });
        match self.line_program() {
            Some(program) if only.is_some() && live.has_one_owner && self.lines.get().is_none() => {
                self.first_lines
                    .get_or_init(|| LineIndex::parse(program, live, only).unwrap_or_default());
            }
            _ => {
                self.lines(live);
            }
        }
    }

    /// A table that has all sequences at `address`, and perhaps no others.
    pub fn lines_at(&self, address: u64, live: &LiveCode) -> LineTable<'_> {
        let first =
            self.first_lines.get().map(|index| LineTable { index, program: self.line_program() });
        first
            .filter(|it| it.sequences_at(address).next().is_some())
            .unwrap_or_else(|| self.lines(live))
    }

    /// The function whose code holds `address`.
    pub fn function_at(&self, address: u64, live: &LiveCode) -> Option<&Subprogram> {
        let first = self.first_functions.get().and_then(|first| first.at(address));
        first.or_else(|| self.functions(live).at(address))
    }

    pub fn functions(&self, live: &LiveCode) -> &Subprograms {
        if let Some(all) = self.first_functions.get().filter(|first| first.is_complete) {
            return all;
        }
        self.functions.get_or_init(|| {
            let functions = Subprograms::parse(self.entries(), live, Depth::All, None);
            let functions = self.sections().or_report(SectionId::DebugInfo, functions);
            functions.unwrap_or_else(Subprograms::damaged)
        })
    }

    /// The namespace, class or function that the entry at `offset` is declared in. `None` if the unit is damaged.
    pub fn parent_of(&self, offset: usize) -> Option<Option<usize>> {
        lock(&self.nesting).parent_of(self.entries(), offset)
    }

    pub fn body<'a>(&self, subprogram: &'a Subprogram) -> Option<&'a SubprogramBody> {
        let parse = || {
            let body = SubprogramBody::parse(self.entries(), subprogram.offset).map(Box::new);
            self.sections().or_report(SectionId::DebugInfo, body)
        };
        subprogram.body.get_or_init(parse).as_deref()
    }

    pub fn location(&self, place: RawLocation) -> Option<Location> {
        let own = self.own();
        let file = self.files.get_or_init(|| FileTable::new(own)).get(own, place.file)?;
        Some(Location {
            file,
            line: place.line,
            column: if place.line == 0 { 0 } else { place.column },
            discriminator: place.discriminator,
        })
    }
}

fn parse_split<'a>(split: &'a Split, skeleton: &Parsed<'a>) -> gimli::Result<Parsed<'a>> {
    let missing = gimli::Error::MissingSplitUnit;
    let id = skeleton.unit.dwo_id.ok_or(missing)?;
    let dwarf = split_dwarf(split, id, &skeleton.dwarf)?.ok_or(missing)?;
    let mut headers = dwarf.units();
    while let Some(header) = headers.next()? {
        if matches!(header.type_(), gimli::UnitType::SplitType { .. }) {
            continue;
        }
        let mut unit = dwarf.unit(header)?;
        if unit.dwo_id == Some(id) {
            unit.copy_relocated_attributes(&skeleton.unit);
            return Ok(Parsed { dwarf, unit, split: None });
        }
    }
    Err(missing)
}

/// gimli's view of the split unit `id`, if `split` holds it.
fn split_dwarf<'a>(
    split: &'a Split,
    id: gimli::DwoId,
    parent: &gimli::Dwarf<Slice<'a>>,
) -> gimli::Result<Option<gimli::Dwarf<Slice<'a>>>> {
    let sections = &split.sections;
    if sections.shared(SectionId::DebugCuIndex).is_empty() {
        let mut dwarf = sections.dwarf(&split.info);
        dwarf.make_dwo(parent);
        return Ok(Some(dwarf));
    }
    // The index also slices sections that nothing here reads; any bytes can stand in for those.
    let section = |id| {
        gimli::Result::Ok(match id {
            SectionId::DebugInfo => sections.slice(&split.info),
            SectionId::DebugLoc
            | SectionId::DebugLocLists
            | SectionId::DebugMacro
            | SectionId::DebugMacinfo => sections.slice(&sections.bytes),
            _ => sections.shared(id),
        })
    };
    gimli::DwarfPackage::load(section, sections.slice(&[]))?.find_cu(id, parent)
}
