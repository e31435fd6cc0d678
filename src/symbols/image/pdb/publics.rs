//! The linker's public names, which a PDB lists in the order of their addresses.

use std::ops::Range;

use bstr::BString;
use pdb::PdbInternalSectionOffset;

use super::msf::Stream;
use super::streams::Streams;
use crate::util::fields::{c_string, u16_at, u32_at};
use crate::util::search::partition_point;

const S_PUB32: u16 = 0x110e;
/// The stream that describes the modules, and where it names those of the public names and of their records.
const DEBUG_INFORMATION: u16 = 3;
const LIST_STREAM_AT: usize = 16;
const RECORD_STREAM_AT: usize = 20;
/// The list follows this header and a hash table. The header starts with the sizes of both.
const HEADER_BYTES: usize = 28;
/// A record has its flags, its offset and its section before its name.
const NAME_AT: usize = 10;

pub struct Public {
    pub address: u64,
    pub name: BString,
}

pub struct Publics<'a> {
    streams: &'a Streams,
    list: Stream<'a>,
    records: Stream<'a>,
    list_at: usize,
    count: usize,
}

impl<'a> Publics<'a> {
    pub fn new(streams: &'a Streams) -> Self {
        let header =
            streams.msf.stream(DEBUG_INFORMATION).read(0, RECORD_STREAM_AT + 2).unwrap_or_default();
        let [list, records] =
            [LIST_STREAM_AT, RECORD_STREAM_AT].map(|at| streams.msf.stream(u16_at(&header, at)));
        let [hash_size, list_size] = [0, 4].map(|at| list.u32_at(at).unwrap_or(0) as usize);
        let list_at = hash_size.saturating_add(HEADER_BYTES);
        let count = list_size.min(list.size.saturating_sub(list_at)) / 4;
        Self { streams, list, records, list_at, count }
    }

    /// By address.
    pub fn all(&self) -> Vec<Public> {
        let mut all = self.read(0..self.count);
        all.sort_by_key(|public| public.address);
        all
    }

    /// Those in the `size` bytes from `start` on.
    pub fn within(&self, start: PdbInternalSectionOffset, size: u32) -> Vec<Public> {
        let first_from = |offset: u32| {
            let is_before =
                |own: PdbInternalSectionOffset| (own.section, own.offset) < (start.section, offset);
            partition_point(self.count, |place| {
                self.entry(place, NAME_AT).is_some_and(|(own, _)| is_before(own))
            })
        };
        self.read(first_from(start.offset)..first_from(start.offset.saturating_add(size)))
    }

    fn read(&self, places: Range<usize>) -> Vec<Public> {
        let mut publics = Vec::new();
        // Each has a record of its own, so together they are no longer than the stream.
        let mut budget = self.records.size;
        for (offset, name) in places.filter_map(|place| self.entry(place, usize::MAX)) {
            let Some(left) = budget.checked_sub(name.len()) else { break };
            budget = left;
            publics.extend(self.streams.address(offset).map(|address| Public { address, name }));
        }
        publics
    }

    /// Reads no more than `most` bytes of the record.
    fn entry(&self, place: usize, most: usize) -> Option<(PdbInternalSectionOffset, BString)> {
        let at = self.list.u32_at(self.list_at + 4 * place)?;
        let record = self.records.record(at as usize, most).filter(|it| it.kind == S_PUB32)?;
        let offset =
            PdbInternalSectionOffset::new(u16_at(&record.body, 8), u32_at(&record.body, 4));
        Some((offset, c_string(record.body.get(NAME_AT..)?).into()))
    }
}
