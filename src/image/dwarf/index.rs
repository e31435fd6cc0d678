//! Which units hold an address, found without reading the others.

use std::sync::{Arc, Mutex, OnceLock, mpsc};

use bstr::ByteSlice;
use foldhash::HashSet;
use gimli::SectionId;

use super::file::DwarfFile;
use super::live::LiveCode;
use super::unit::Unit;
use crate::image::section::Section;
use crate::util::parallel::{self, lock};
use crate::util::range_map::RangeMap;

/// Units are named by where they start in `.debug_info`.
pub struct UnitIndex {
    pub file: DwarfFile,
    pub live: LiveCode,
    aranges: Section,
    /// The symbols' names, and the compilers'.
    names: [Section; 2],
    listed: OnceLock<Listed>,
    /// The ranges of the units that `.debug_aranges` leaves out.
    unlisted: OnceLock<RangeMap<usize>>,
}

#[derive(Default)]
struct Listed {
    ranges: RangeMap<usize>,
    units: HashSet<usize>,
}

impl UnitIndex {
    pub fn new(file: DwarfFile, aranges: Section, names: [Section; 2], live: LiveCode) -> Self {
        Self { file, live, aranges, names, listed: OnceLock::new(), unlisted: OnceLock::new() }
    }

    /// In link order, since the linker keeps the first copy of an inline function.
    pub fn units_at(&self, address: u64) -> impl Iterator<Item = Arc<Unit>> {
        let mut starts = starts_at(&self.listed().ranges, address);
        if starts.is_empty() && self.live.contains(address) {
            starts = starts_at(self.unlisted(), address);
        }
        starts.into_iter().filter_map(|start| self.file.unit_at(start))
    }

    /// Loads the units that hold `addresses` and hands each to `parse`, on several threads.
    pub fn prepare(&self, addresses: &[u64], parse: impl Fn(Arc<Unit>) + Sync) {
        let (mut wanted, missed) = first_starts(&self.listed().ranges, addresses);
        let listed = &self.listed().units;
        // Whoever wants this many will want the rest, and going back for them would cost more.
        if self.file.is_sequential() && wanted.len() * 3 > listed.len() {
            wanted = listed.iter().copied().collect();
            wanted.sort_unstable();
        }
        wanted.retain(|&start| !self.file.is_loaded(start));
        let needs_unlisted = missed.iter().any(|&address| self.live.contains(address));
        if self.file.is_sequential() && needs_unlisted && self.unlisted.get().is_none() {
            // One pass over the stream serves both kinds.
            let is_wanted = |start: &usize| wanted.binary_search(start).is_ok();
            let starts = self.file.unit_starts().filter(|s| is_wanted(s) || !self.is_listed(*s));
            self.load(starts, |start, unit| {
                if is_wanted(&start) {
                    parse(unit);
                }
            });
        } else if !wanted.is_empty() {
            self.load(wanted.into_iter(), |_, unit| parse(unit));
        }
        if needs_unlisted {
            let (starts, _) = first_starts(self.unlisted(), &missed);
            parallel::map(&starts, 1, |&start| self.file.unit_at(start).map(&parse));
        }
    }

    /// One thread inflates units, in order, while this one inflates the other sections. Each
    /// then parses what has arrived.
    fn load(
        &self,
        starts: impl Iterator<Item = usize> + Send,
        parse: impl Fn(usize, Arc<Unit>) + Sync,
    ) {
        if !self.file.is_sequential() {
            self.file.unpack();
            let starts: Vec<usize> = starts.collect();
            parallel::map(&starts, 1, |&start| {
                self.file.unit_at(start).map(|unit| parse(start, unit))
            });
            return;
        }
        let (sender, receiver) = mpsc::channel();
        let receiver = Mutex::new(receiver);
        let parse_arrivals = || {
            self.file.sections.dwarf(&[]);
            let next = || lock(&receiver).recv().ok();
            for (start, bytes) in std::iter::from_fn(next) {
                if let Some(unit) = self.file.unit_from(start, || bytes) {
                    parse(start, unit);
                }
            }
        };
        let inflate = || {
            for start in starts {
                let _receiver_outlives_this = sender.send((start, self.file.unit_bytes(start)));
            }
            drop(sender);
            parse_arrivals();
        };
        parallel::join(parse_arrivals, inflate);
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

    fn listed(&self) -> &Listed {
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
            Listed { ranges, units }
        })
    }

    fn unlisted(&self) -> &RangeMap<usize> {
        self.unlisted.get_or_init(|| {
            let ranges = Mutex::new(Vec::new());
            let is_incomplete = self.has_block_sections();
            let starts =
                self.file.unit_starts().filter(|&start| is_incomplete || !self.is_listed(start));
            self.load(starts, |start, unit| {
                let own = unit.ranges(&self.live).into_iter();
                lock(&ranges).extend(own.filter(|r| self.live.holds(r)).map(|r| (r, start)));
            });
            lock(&ranges).drain(..).collect()
        })
    }
}

fn starts_at(ranges: &RangeMap<usize>, address: u64) -> Vec<usize> {
    let mut starts: Vec<usize> = ranges.covering(address).map(|(_, &start)| start).collect();
    starts.sort_unstable();
    starts
}

/// The first unit of each address, in order, and the addresses that have none.
fn first_starts(ranges: &RangeMap<usize>, addresses: &[u64]) -> (Vec<usize>, Vec<u64>) {
    let (mut starts, mut missed) = (Vec::new(), Vec::new());
    for &address in addresses {
        match ranges.covering(address).map(|(_, &start)| start).min() {
            Some(start) => starts.push(start),
            None => missed.push(address),
        }
    }
    starts.sort_unstable();
    starts.dedup();
    (starts, missed)
}
