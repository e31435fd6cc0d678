//! The DWARF sections of one file, and the units in its `.debug_info`.

use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use bytes::Bytes;
use foldhash::HashMap;
use gimli::{Reader, RunTimeEndian, SectionId};
use object::Object;

use super::unit::Unit;
use super::{Slice, companion};
use crate::image::Companions;
use crate::image::section::Section;
use crate::parallel::{self, lock};

/// The sections that units refer to. `.debug_info` is read unit by unit instead.
const SHARED: [SectionId; 9] = [
    SectionId::DebugAbbrev,
    SectionId::DebugLine,
    SectionId::DebugStr,
    SectionId::DebugLineStr,
    SectionId::DebugStrOffsets,
    SectionId::DebugAddr,
    SectionId::DebugRngLists,
    SectionId::DebugRanges,
    SectionId::DebugCuIndex,
];

pub struct Sections {
    pub path: PathBuf,
    pub bytes: Bytes,
    pub endian: RunTimeEndian,
    pub companions: Arc<dyn Companions>,
    shared: [Section; SHARED.len()],
    /// dwz's file of what several binaries have in common.
    supplement: OnceLock<Option<DwarfFile>>,
}

impl Sections {
    /// A split file's sections end in `.dwo`, and it has no supplement; nor has a supplement.
    pub fn new(
        path: &Path,
        bytes: &Bytes,
        file: &object::File<'_>,
        companions: Arc<dyn Companions>,
        role: Role,
    ) -> Self {
        let name = |id: SectionId| match role {
            Role::Split => id.dwo_name().unwrap_or(id.name()),
            Role::Main | Role::Supplement => id.name(),
        };
        Self {
            path: path.to_owned(),
            bytes: bytes.clone(),
            endian: if file.is_little_endian() {
                RunTimeEndian::Little
            } else {
                RunTimeEndian::Big
            },
            companions,
            shared: SHARED.map(|id| Section::find(file, bytes, name(id))),
            supplement: match role {
                Role::Main => OnceLock::new(),
                Role::Split | Role::Supplement => None.into(),
            },
        }
    }

    pub fn slice<'a>(&self, bytes: &'a [u8]) -> Slice<'a> {
        Slice::new(bytes, self.endian)
    }

    /// A section that cannot be read is reported, and empty.
    pub fn shared(&self, id: SectionId) -> Slice<'_> {
        let index = SHARED.iter().position(|&shared| shared == id);
        let whole = index.and_then(|index| self.or_report(id, self.shared[index].whole()));
        self.slice(whole.map_or(&[], |bytes| bytes))
    }

    /// gimli's view of the sections, with `info` as all of `.debug_info`.
    pub fn dwarf<'a>(&'a self, info: &'a [u8]) -> gimli::Dwarf<Slice<'a>> {
        let Ok(mut dwarf) = gimli::Dwarf::load(|id| -> Result<_, std::convert::Infallible> {
            Ok(match id {
                SectionId::DebugInfo => self.slice(info),
                _ => self.shared(id),
            })
        });
        dwarf.sup = self.supplement().map(|s| Arc::new(s.sections.dwarf(&[])));
        dwarf
    }

    pub fn supplement(&self) -> Option<&DwarfFile> {
        let supplement = self.supplement.get_or_init(|| companion::supplement(self));
        supplement.as_ref()
    }

    pub fn or_report<T>(&self, id: SectionId, result: Result<T, impl Display>) -> Option<T> {
        let report = |problem| {
            let (path, section) = (self.path.display(), id.name());
            let loss = "some frames lack their lines; use an intact copy";
            self.companions.warn(format!("{path}: cannot read {section}: {problem}; {loss}"));
        };
        result.map_err(report).ok()
    }
}

#[derive(Clone, Copy)]
pub enum Role {
    Main,
    Supplement,
    Split,
}

type UnitSlot = Arc<OnceLock<Option<Arc<Unit>>>>;

pub struct DwarfFile {
    pub sections: Arc<Sections>,
    info: Section,
    /// Where each unit starts, as far as they have been walked, and where the last one ends.
    boundaries: Mutex<Vec<usize>>,
    units: Mutex<HashMap<usize, UnitSlot>>,
}

impl DwarfFile {
    pub fn new(sections: Sections, file: &object::File<'_>) -> Self {
        let info = Section::find(file, &sections.bytes, SectionId::DebugInfo.name());
        if info.size() == 0 {
            sections.or_report(SectionId::DebugInfo, info.whole());
        }
        Self {
            sections: Arc::new(sections),
            info: info.read_in_parts(),
            boundaries: Mutex::new(vec![0]),
            units: Mutex::default(),
        }
    }

    pub fn is_sequential(&self) -> bool {
        self.info.is_sequential()
    }

    /// Inflates `.debug_info` and the other sections side by side, if it is to be kept whole.
    pub fn unpack(&self) {
        if self.info.is_packed() {
            parallel::join(|| drop(self.sections.dwarf(&[])), || self.info.whole().is_ok());
        }
    }

    pub fn is_loaded(&self, start: usize) -> bool {
        lock(&self.units).contains_key(&start)
    }

    pub fn unit_at(&self, start: usize) -> Option<Arc<Unit>> {
        self.unit_from(start, || self.unit_bytes(start))
    }

    /// The unit at `start`, parsed from `bytes` unless it is known already.
    pub fn unit_from(
        &self,
        start: usize,
        bytes: impl FnOnce() -> Option<Bytes>,
    ) -> Option<Arc<Unit>> {
        let slot = Arc::clone(lock(&self.units).entry(start).or_default());
        let parse = || {
            let unit = Unit::new(Arc::clone(&self.sections), bytes()?);
            self.sections.or_report(SectionId::DebugInfo, unit).map(Arc::new)
        };
        slot.get_or_init(parse).clone()
    }

    pub fn unit_bytes(&self, start: usize) -> Option<Bytes> {
        // What streams past on the way is noted, so that no later walk has to inflate it again.
        let range = if self.is_sequential() {
            self.range_holding(start)?
        } else {
            start..self.end_of_unit(start)?
        };
        self.sections.or_report(SectionId::DebugInfo, self.info.part(range))
    }

    /// The unit that holds `offset`.
    pub fn range_holding(&self, offset: usize) -> Option<Range<usize>> {
        let mut boundaries = lock(&self.boundaries);
        while let Some(&walked) = boundaries.last().filter(|&&walked| walked <= offset) {
            boundaries.push(self.end_of_unit(walked)?);
        }
        let next = boundaries.partition_point(|&start| start <= offset);
        Some(boundaries[next - 1]..boundaries[next])
    }

    /// Where each unit starts, in order.
    pub fn unit_starts(&self) -> impl Iterator<Item = usize> {
        let first = self.range_holding(0);
        std::iter::successors(first, |unit| self.range_holding(unit.end)).map(|unit| unit.start)
    }

    fn end_of_unit(&self, start: usize) -> Option<usize> {
        const LONGEST_LENGTH_FIELD: usize = 12;
        const SHORTEST_HEADER: usize = 7;
        let head_end = self.info.size().min(start.saturating_add(LONGEST_LENGTH_FIELD));
        let head = self.info.part(Some(start..head_end).filter(|head| !head.is_empty())?);
        let head = self.sections.or_report(SectionId::DebugInfo, head)?;
        let (length, format) = self.sections.slice(&head).read_initial_length().ok()?;
        let field = usize::from(format.initial_length_size());
        (start + field).checked_add(length).filter(|_| length >= SHORTEST_HEADER)
    }
}
