//! Which units hold an address, found without reading the others.

use std::sync::{Arc, Mutex, OnceLock, mpsc};

use bstr::ByteSlice;
use bytes::Bytes;
use foldhash::HashSet;
use gimli::SectionId;

use super::file::DwarfFile;
use super::live::LiveCode;
use super::unit::Unit;
use crate::symbols::image::Pages;
use crate::symbols::image::section::Section;
use crate::util::parallel::{self, lock};
use crate::util::range_map::RangeMap;

/// After this much of `.debug_info` has gone by, the pages of the file are given back.
const RESIDENT_BYTES: usize = 16 << 20;
const FEW_UNITS: usize = 16;

/// A unit, and the address that is wanted of it if there is only one.
type WantedUnit = (usize, Option<u64>);

/// Units are named by where they start in `.debug_info`.
pub struct UnitIndex {
    pub file: DwarfFile,
    pub live: LiveCode,
    pages: Pages,
    aranges: Section,
    /// The symbols' names, and the compilers'.
    names: [Section; 2],
    listed: OnceLock<ListedUnits>,
    /// The ranges of the units that `.debug_aranges` leaves out.
    unlisted: OnceLock<RangeMap<usize>>,
}

#[derive(Default)]
struct ListedUnits {
    ranges: RangeMap<usize>,
    units: HashSet<usize>,
}

impl UnitIndex {
    pub fn new(
        file: DwarfFile,
        pages: Pages,
        aranges: Section,
        names: [Section; 2],
        live: LiveCode,
    ) -> Self {
        Self {
            file,
            live,
            pages,
            aranges,
            names,
            listed: OnceLock::new(),
            unlisted: OnceLock::new(),
        }
    }

    /// In link order, since the linker keeps the first copy of an inline function.
    pub fn units_at(&self, address: u64) -> impl Iterator<Item = Arc<Unit>> {
        let mut starts = starts_at(&self.listed().ranges, address);
        if starts.is_empty() && self.live.contains(address) {
            starts = starts_at(self.unlisted(), address);
        }
        starts.into_iter().filter_map(|start| self.file.unit_at(start))
    }

    /// Loads the units that hold `addresses` and hands each to `parse`, on several threads, with its
    /// address if it has only one.
    pub fn prepare(&self, addresses: &[u64], parse: impl Fn(Arc<Unit>, Option<u64>) + Sync) {
        let (mut wanted, missed) = first_starts(&self.listed().ranges, addresses);
        let listed = &self.listed().units;
        // Whoever wants this many will want the rest, and going back for them would cost more.
        if self.file.is_sequential() && wanted.len() * 3 > listed.len() {
            wanted = listed.iter().map(|&start| (start, None)).collect();
            wanted.sort_unstable();
        }
        self.load(wanted, &parse);
        if missed.iter().any(|&address| self.live.contains(address)) {
            self.load(first_starts(self.unlisted(), &missed).0, &parse);
        }
    }

    /// From a stream, one thread inflates units, in order, while another inflates the other
    /// sections. Each then parses what has arrived.
    fn load(&self, mut wanted: Vec<WantedUnit>, parse: impl Fn(Arc<Unit>, Option<u64>) + Sync) {
        wanted.retain(|&(start, _)| !self.file.is_loaded(start));
        if wanted.is_empty() {
            return;
        } else if !self.file.is_sequential() {
            self.file.unpack();
            parallel::map(&wanted, 1, |&(start, only)| {
                self.file.unit_at(start).map(|unit| parse(unit, only))
            });
            return;
        }
        let (sender, receiver) = mpsc::channel::<(WantedUnit, Option<Bytes>)>();
        let receiver = Mutex::new(receiver);
        let parse_arrivals = || {
            self.file.sections.dwarf(&[]);
            let next = || lock(&receiver).recv().ok();
            for ((start, only), bytes) in std::iter::from_fn(next) {
                // With a copy, this thread takes the page faults, and the other inflates into memory that it has used before.
                let copy = || Some(Bytes::copy_from_slice(&bytes?));
                if let Some(unit) = self.file.unit_from(start, copy) {
                    parse(unit, only);
                }
            }
        };
        let inflate = || {
            let mut release = self.releaser();
            for (start, only) in wanted {
                let _receiver_outlives_this =
                    sender.send(((start, only), self.file.unit_bytes(start)));
                release(start);
            }
            drop(sender);
            parse_arrivals();
        };
        parallel::join(parse_arrivals, inflate);
    }

    /// To be told how far a pass over the file has come, so that what it leaves behind does not pile up.
    fn releaser(&self) -> impl FnMut(usize) {
        let mut released = 0;
        move |position| {
            if position > released + RESIDENT_BYTES {
                self.pages.release();
                released = position;
            }
        }
    }

    fn is_listed(&self, start: usize) -> bool {
        self.listed().units.contains(&start)
    }

    /// clang lists a unit without the functions that it split into several sections.
    fn has_block_sections(&self) -> bool {
        let [symbols, compilers] =
            self.names.each_ref().map(|it| it.whole().map_or(&[][..], |it| it));
        compilers.contains_str("clang")
            && [".__part.", ".cold\0"].iter().any(|it| symbols.contains_str(it))
    }

    fn listed(&self) -> &ListedUnits {
        self.listed.get_or_init(|| {
            let sections = &self.file.sections;
            let bytes = sections.or_report(SectionId::DebugAranges, self.aranges.whole());
            let aranges = gimli::DebugAranges::from(sections.slice(bytes.map_or(&[], |b| b)));
            let (mut ranges, mut units) = (Vec::new(), HashSet::default());
            let mut headers = aranges.headers();
            while let Ok(Some(header)) = headers.next() {
                let start = header.debug_info_offset().0;
                units.insert(start);
                let entries = header.entries().flatten().map(|entry| entry.range());
                let entries = entries.map(|range| (range.begin..range.end, start));
                ranges.extend(entries.filter(|(range, _)| self.live.holds(range)));
            }
            let ranges = ranges.into_iter().collect();
            ListedUnits { ranges, units }
        })
    }

    fn unlisted(&self) -> &RangeMap<usize> {
        self.unlisted.get_or_init(|| {
            let (mut ranges, mut release) = (Vec::new(), self.releaser());
            // Opening a few units again is quicker than finding out whether that is needed.
            let is_incomplete = self.listed().units.len() <= FEW_UNITS || self.has_block_sections();
            self.file.unpack();
            for start in self.file.unit_starts() {
                if is_incomplete || !self.is_listed(start) {
                    let own = self.file.ranges_of(start, &self.live).into_iter();
                    ranges.extend(own.filter(|it| self.live.holds(it)).map(|it| (it, start)));
                }
                release(start);
            }
            ranges.into_iter().collect()
        })
    }
}

fn starts_at(ranges: &RangeMap<usize>, address: u64) -> Vec<usize> {
    let mut starts: Vec<usize> = ranges.covering(address).map(|(_, &start)| start).collect();
    starts.sort_unstable();
    starts
}

/// The first unit of each address, in order, and the addresses that have none.
fn first_starts(ranges: &RangeMap<usize>, addresses: &[u64]) -> (Vec<WantedUnit>, Vec<u64>) {
    let (mut starts, mut missed) = (Vec::new(), Vec::new());
    for &address in addresses {
        match ranges.covering(address).map(|(_, &start)| start).min() {
            Some(start) => starts.push((start, Some(address))),
            None => missed.push(address),
        }
    }
    starts.sort_unstable();
    starts.dedup_by(|next, kept| {
        let is_same = next.0 == kept.0;
        if is_same {
            kept.1 = None;
        }
        is_same
    });
    (starts, missed)
}
