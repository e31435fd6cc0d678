//! A unit's line table.
//!
//! Its program is run once, and every so many rows are kept. A lookup runs it again from the nearest of those.

use std::ops::{ControlFlow, Range, RangeInclusive};

use super::basics::RawLocation;
use super::live::LiveCode;
use super::rows::{LineProgram, LineRow};
use crate::util::range_map::RangeMap;

const ROWS_PER_CHECKPOINT: usize = 32;

#[derive(Default)]
pub struct LineIndex {
    checkpoints: Vec<LineRow>,
    /// The checkpoints of each run of contiguous code. The first is its first row.
    sequences: RangeMap<Range<usize>>,
}

impl LineIndex {
    /// Stops at the first row after `wanted`, if that is given.
    pub fn parse(
        program: LineProgram<'_>,
        live: &LiveCode,
        wanted: Option<u64>,
    ) -> Result<Self, &'static str> {
        let (mut checkpoints, mut sequences) = (Vec::<LineRow>::new(), Vec::new());
        let (mut first, mut count) = (0, 0);
        let note = |row: &LineRow| {
            let is_past_wanted = wanted.is_some_and(|wanted| row.address > wanted);
            if (row.ends_sequence || is_past_wanted)
                && let Some(start) = checkpoints.get(first)
            {
                let range = start.address..row.address;
                let is_enough = LiveCode::ends_search(&range, wanted);
                if (row.ends_sequence || is_enough) && live.holds(&range) {
                    sequences.push((range, first..checkpoints.len()));
                    first = checkpoints.len();
                    if is_enough {
                        return ControlFlow::Break(());
                    }
                }
            }
            if row.ends_sequence {
                // The checkpoints of discarded code are not kept.
                checkpoints.truncate(first);
                count = 0;
            } else {
                if count % ROWS_PER_CHECKPOINT == 0 {
                    checkpoints.push(*row);
                }
                count += 1;
            }
            ControlFlow::Continue(())
        };
        program.run(LineRow::START, note).ok_or("a line program is cut off")?;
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
    checkpoints: &'a [LineRow],
    program: LineProgram<'a>,
}

impl Sequence<'_> {
    pub fn start(self) -> u64 {
        self.checkpoints[0].address
    }

    pub fn at(self, address: u64) -> RawLocation {
        let mut place = RawLocation::UNKNOWN;
        // Of several rows for one address, the last describes the instruction.
        self.visit_rows(address..=address, |row| place = row.place);
        place
    }

    pub fn rows_in(self, range: Range<u64>) -> impl Iterator<Item = (u64, RawLocation)> {
        let mut rows = Vec::new();
        self.visit_rows(range.start..=range.end, |row| {
            rows.pop_if(|(address, _)| *address == row.address);
            if range.contains(&row.address) {
                rows.push((row.address, row.place));
            }
        });
        rows.into_iter()
    }

    pub fn places(self) -> impl Iterator<Item = RawLocation> {
        self.rows_in(0..u64::MAX).map(|(_, place)| place)
    }

    /// Visits the rows in `range`, and before them some that lead up to it.
    fn visit_rows(self, range: RangeInclusive<u64>, mut visit: impl FnMut(&LineRow)) {
        let after = self.checkpoints.partition_point(|row| row.address <= *range.start());
        let first = self.checkpoints[after.saturating_sub(1)];
        visit(&first);
        self.program.run(first, |row| {
            if row.ends_sequence || row.address > *range.end() {
                return ControlFlow::Break(());
            }
            visit(row);
            ControlFlow::Continue(())
        });
    }
}
