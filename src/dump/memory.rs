//! The dead process's memory: what was mapped, and the part of that which the dump holds.

use std::ops::Range;

use super::file::DumpFile;
use crate::util::fields::c_string;
use crate::util::limits;

pub const PAGE_BYTES: usize = 0x1000;

/// Memory that the dump has a copy of.
pub struct Saved {
    pub addresses: Range<u64>,
    pub offset: u64,
}

/// Memory that was mapped, whether or not it was saved.
#[derive(Clone)]
pub struct Region {
    pub addresses: Range<u64>,
    pub is_executable: bool,
}

pub struct DumpMemory {
    pub file: DumpFile,
    saved: Vec<Saved>,
    /// Empty if the dump does not say what was mapped.
    pub regions: Vec<Region>,
}

impl DumpMemory {
    pub fn new(file: DumpFile, mut saved: Vec<Saved>, mut regions: Vec<Region>) -> Self {
        // A minidump may hold a piece of a stack a second time.
        saved.sort_by_key(|it| it.addresses.start);
        let mut end = 0;
        saved.retain(|it| {
            let is_new = it.addresses.end > end && !it.addresses.is_empty();
            end = end.max(it.addresses.end);
            is_new
        });
        regions.sort_by_key(|it| it.addresses.start);
        Self { file, saved, regions }
    }

    /// How long the file would be if it were whole.
    pub fn claimed_length(&self) -> u64 {
        let end = |it: &Saved| it.offset.saturating_add(it.addresses.end - it.addresses.start);
        self.saved.iter().map(end).max().unwrap_or(0)
    }

    pub fn region(&self, address: u64) -> Option<&Region> {
        holding(&self.regions, address, |it| &it.addresses)
    }

    fn saved_at(&self, address: u64) -> Option<&Saved> {
        holding(&self.saved, address, |it| &it.addresses)
    }

    fn fill(&self, mut address: u64, mut room: &mut [u8]) -> Option<()> {
        while !room.is_empty() {
            let saved = self.saved_at(address)?;
            let count = (saved.addresses.end - address).min(room.len() as u64);
            let (part, rest) = room.split_at_mut(count as usize);
            self.file.fill(saved.offset.checked_add(address - saved.addresses.start)?, part)?;
            address += count;
            room = rest;
        }
        Some(())
    }

    pub fn bytes(&self, address: u64, size: usize) -> Option<Vec<u8>> {
        // Nothing is allocated for an address that the dump lacks.
        self.saved_at(address)?;
        let mut bytes = vec![0; size];
        self.fill(address, &mut bytes)?;
        Some(bytes)
    }

    /// As many of the `most` bytes at `address` as were saved in one piece.
    pub fn up_to(&self, address: u64, most: usize) -> Option<Vec<u8>> {
        let saved = self.saved_at(address)?;
        self.bytes(address, (saved.addresses.end - address).min(most as u64) as usize)
    }

    pub fn word(&self, address: u64) -> Option<u64> {
        let mut bytes = [0; 8];
        self.fill(address, &mut bytes)?;
        Some(u64::from_le_bytes(bytes))
    }

    pub fn path(&self, address: u64) -> Option<Vec<u8>> {
        Some(c_string(&self.up_to(address, limits::PATH_BYTES)?).to_vec())
    }
}

/// The one of `items` that holds `address`. They are sorted by their starts.
pub fn holding<T>(items: &[T], address: u64, range: impl Fn(&T) -> &Range<u64>) -> Option<&T> {
    let after = items.partition_point(|it| range(it).start <= address);
    items[..after].last().filter(|it| address < range(it).end)
}
