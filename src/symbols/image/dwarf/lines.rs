//! A unit's line table.
//!
//! Its program is run once, and every so many rows are kept. A lookup runs it again from the nearest of those.

use std::ops::Range;

use super::basics::RawLocation;
use super::live::LiveCode;
use super::rows::{LineProgram, Row};
use crate::util::range_map::RangeMap;

const ROWS_PER_CHECKPOINT: usize = 64;

#[derive(Default)]
pub struct LineIndex {
    checkpoints: Vec<Row>,
    /// The checkpoints of each run of contiguous code. The first is its first row.
    sequences: RangeMap<Range<usize>>,
}

impl LineIndex {
    pub fn parse(program: LineProgram<'_>, live: &LiveCode) -> gimli::Result<Self> {
        let (mut checkpoints, mut sequences) = (Vec::<Row>::new(), Vec::new());
        let (mut rows, mut first, mut count) = (program.rows()?, 0, 0);
        while let Some(row) = rows.next_row()? {
            if row.ends_sequence {
                match checkpoints.get(first).map(|start| start.address..row.address) {
                    Some(range) if live.holds(&range) => {
                        sequences.push((range, first..checkpoints.len()))
                    }
                    _ => checkpoints.truncate(first),
                }
                (first, count) = (checkpoints.len(), 0);
                continue;
            }
            if count % ROWS_PER_CHECKPOINT == 0 {
                checkpoints.push(row);
            }
            count += 1;
        }
        checkpoints.shrink_to_fit();
        Ok(Self { checkpoints, sequences: sequences.into_iter().collect() })
    }
}

#[derive(Clone, Copy)]
pub struct LineTable<'a> {
    pub index: &'a LineIndex,
    /// `None` if the unit has no lines.
    pub program: Option<LineProgram<'a>>,
}

impl<'a> LineTable<'a> {
    pub fn ranges(self) -> impl Iterator<Item = Range<u64>> {
        self.index.sequences.iter().map(|(range, _)| range.clone())
    }

    /// More than one only where the linker folded functions.
    pub fn sequences_at(self, address: u64) -> impl Iterator<Item = Sequence<'a>> {
        self.index.sequences.covering(address).filter_map(move |(_, own)| {
            Some(Sequence {
                checkpoints: &self.index.checkpoints[own.clone()],
                program: self.program?,
            })
        })
    }
}

/// The lines of one run of contiguous code. It is never empty.
#[derive(Clone, Copy)]
pub struct Sequence<'a> {
    checkpoints: &'a [Row],
    program: LineProgram<'a>,
}

impl Sequence<'_> {
    pub fn start(self) -> u64 {
        self.checkpoints[0].address
    }

    pub fn at(self, address: u64) -> RawLocation {
        let before = self.rows_around(address).take_while(|row| row.address <= address);
        before.last().map_or(RawLocation::UNKNOWN, |row| row.place)
    }

    pub fn rows_in(self, range: Range<u64>) -> impl Iterator<Item = (u64, RawLocation)> {
        let mut rows = self.rows_around(range.start).peekable();
        // Of several rows for one address, the last describes the instruction.
        let distinct = std::iter::from_fn(move || {
            let mut row = rows.next()?;
            while let Some(next) = rows.next_if(|next| next.address == row.address) {
                row = next;
            }
            Some((row.address, row.place))
        });
        distinct.skip_while(move |row| row.0 < range.start).take_while(move |row| row.0 < range.end)
    }

    pub fn places(self) -> impl Iterator<Item = RawLocation> {
        self.rows_in(0..u64::MAX).map(|(_, place)| place)
    }

    /// The rows from the last checkpoint that is not past `address` to the end.
    fn rows_around(self, address: u64) -> impl Iterator<Item = Row> {
        let after = self.checkpoints.partition_point(|row| row.address <= address);
        let first = self.checkpoints[after.saturating_sub(1)];
        let mut rows = self.program.rows_after(first);
        let others = std::iter::from_fn(move || rows.next_row().ok()?);
        std::iter::once(first).chain(others).take_while(|row| !row.ends_sequence)
    }
}
