//! An image's executable sections.

use std::ops::Range;

use bytes::Bytes;

#[derive(Clone, Default)]
pub struct Code {
    /// By address. The bytes are empty in a debug file.
    sections: Vec<(Range<u64>, Bytes)>,
}

impl Code {
    pub fn new(mut sections: Vec<(Range<u64>, Bytes)>) -> Self {
        sections.retain(|(range, _)| !range.is_empty());
        sections.sort_by_key(|(range, _)| range.start);
        for (range, bytes) in &mut sections {
            if bytes.len() as u64 != range.end - range.start {
                bytes.clear();
            }
        }
        Self { sections }
    }

    pub fn has_bytes(&self) -> bool {
        self.sections.iter().any(|(_, bytes)| !bytes.is_empty())
    }

    pub fn has_same_bytes(&self, other: &Self) -> bool {
        self.has_bytes() && self.sections == other.sections
    }

    pub fn ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.sections.iter().map(|(range, _)| range.clone())
    }

    /// The ranges whose bytes are here, so that their size is no mere claim.
    pub fn readable_ranges(&self) -> impl Iterator<Item = Range<u64>> {
        let readable = self.sections.iter().filter(|(_, bytes)| !bytes.is_empty());
        readable.map(|(range, _)| range.clone())
    }

    pub fn contains(&self, address: u64) -> bool {
        self.section_at(address).is_some()
    }

    /// Where the section that holds `address` ends.
    pub fn section_end(&self, address: u64) -> Option<u64> {
        self.section_at(address).map(|(range, _)| range.end)
    }

    /// The bytes of its section that come before `end`.
    pub fn before(&self, end: u64) -> Option<&[u8]> {
        let (range, bytes) = self.section_at(end.checked_sub(1)?)?;
        bytes.get(..usize::try_from(end - range.start).ok()?)
    }

    /// The bytes of its section from `start` on.
    pub fn from(&self, start: u64) -> Option<&[u8]> {
        let (range, bytes) = self.section_at(start)?;
        bytes.get(usize::try_from(start - range.start).ok()?..)
    }

    fn section_at(&self, address: u64) -> Option<&(Range<u64>, Bytes)> {
        let after = self.sections.partition_point(|(r, _)| r.start <= address);
        self.sections[..after].last().filter(|(r, _)| address < r.end)
    }
}
