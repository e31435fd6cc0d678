//! The units in one file's `.debug_info`.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use bytes::Bytes;
use foldhash::HashMap;
use gimli::{Reader, SectionId};

use super::live::LiveCode;
use super::root;
use super::sections::Sections;
use super::unit::Unit;
use crate::symbols::image::section::Section;
use crate::util::parallel::{self, lock};

type UnitSlot = Arc<OnceLock<Option<Arc<Unit>>>>;

pub struct DwarfFile {
    pub sections: Arc<Sections>,
    info: Section,
    /// Where each unit starts, as far as they have been walked, and where the last one ends.
    boundaries: Mutex<Vec<usize>>,
    units: Mutex<HashMap<usize, UnitSlot>>,
    supplement: OnceLock<Option<Box<DwarfFile>>>,
}

impl DwarfFile {
    pub fn new(sections: Arc<Sections>, file: &object::File<'_>) -> Self {
        let info = Section::find(file, &sections.bytes, SectionId::DebugInfo.name());
        if info.size() == 0 {
            sections.or_report(SectionId::DebugInfo, info.whole());
        }
        Self {
            sections,
            supplement: OnceLock::new(),
            info: info.read_in_parts(),
            boundaries: Mutex::new(vec![0]),
            units: Mutex::default(),
        }
    }

    /// The units of dwz's supplement, to which entries of this file may refer.
    pub fn supplement(&self) -> Option<&Self> {
        let open = || {
            let sections = self.sections.supplement()?;
            let file = object::File::parse(&*sections.bytes).ok()?;
            Some(Box::new(Self::new(Arc::clone(sections), &file)))
        };
        self.supplement.get_or_init(open).as_deref()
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

    /// The addresses that the unit at `start` claims, or failing that those that it has lines for.
    pub fn ranges_of(&self, start: usize, live: &LiveCode) -> Vec<Range<u64>> {
        let Some(bytes) = self.unit_bytes(start) else { return Vec::new() };
        let abbreviations = self.sections.shared(SectionId::DebugAbbrev);
        let opened = || Some(self.unit_from(start, || Some(bytes.clone()))?.ranges(live));
        root::quick_claims(&self.sections.dwarf(&bytes), abbreviations)
            .or_else(opened)
            .unwrap_or_default()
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
