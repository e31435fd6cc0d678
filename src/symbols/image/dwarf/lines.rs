//! A unit's line table.

use std::ops::Range;

use super::basics::{RawLocation, UnitRef};
use super::live::LiveCode;
use crate::util::range_map::RangeMap;

struct LineRow {
    address: u64,
    place: RawLocation,
}

#[derive(Default)]
pub struct LineTable {
    rows: Vec<LineRow>,
    /// The rows of each run of contiguous code.
    sequences: RangeMap<Range<usize>>,
}

/// The lines of one run of contiguous code. It is never empty.
#[derive(Clone, Copy)]
pub struct Sequence<'a>(&'a [LineRow]);

impl Sequence<'_> {
    pub fn start(self) -> u64 {
        self.0[0].address
    }

    pub fn at(self, address: u64) -> RawLocation {
        let after = self.0.partition_point(|row| row.address <= address);
        self.0[after.saturating_sub(1)].place
    }

    pub fn rows_in(self, range: Range<u64>) -> impl Iterator<Item = (u64, RawLocation)> {
        let rows = &self.0[self.0.partition_point(|row| row.address < range.start)..];
        rows.iter().map(|row| (row.address, row.place)).take_while(move |row| row.0 < range.end)
    }

    pub fn places(self) -> impl Iterator<Item = RawLocation> {
        self.0.iter().map(|row| row.place)
    }
}

impl LineTable {
    pub fn parse(unit: UnitRef<'_>, live: &LiveCode) -> gimli::Result<Self> {
        let Some(program) = unit.line_program.clone() else {
            return Ok(Self::default());
        };
        let (mut rows, mut sequences) = (Vec::<LineRow>::new(), Vec::new());
        let mut first = 0;
        let mut program = program.rows();
        while let Some((_, row)) = program.next_row()? {
            let address = row.address();
            if row.end_sequence() {
                match rows.get(first).map(|row| row.address..address) {
                    Some(range) if live.holds(&range) => sequences.push((range, first..rows.len())),
                    _ => rows.truncate(first),
                }
                first = rows.len();
                continue;
            }
            let place = place_of(row);
            // Of several rows for one address, the last describes the instruction.
            match rows[first..].last_mut() {
                Some(last) if last.address == address => last.place = place,
                _ => rows.push(LineRow { address, place }),
            }
        }
        rows.shrink_to_fit();
        let sequences = sequences.into_iter().collect();
        Ok(Self { rows, sequences })
    }

    pub fn ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.sequences.iter().map(|(range, _)| range.clone())
    }

    /// More than one only where the linker folded functions.
    pub fn sequences_at(&self, address: u64) -> impl Iterator<Item = Sequence<'_>> {
        let covering = self.sequences.covering(address);
        covering.map(|(_, rows)| Sequence(&self.rows[rows.clone()]))
    }
}

/// The first row that holds `address`, found without keeping any or reading further.
pub fn first_place_at(unit: UnitRef<'_>, address: u64, live: &LiveCode) -> Option<RawLocation> {
    let mut program = unit.line_program.clone()?.rows();
    // Where the current sequence starts, and its latest row that is not past the address.
    let (mut start, mut latest) = (None, None);
    while let Some((_, row)) = program.next_row().ok()? {
        let first = *start.get_or_insert(row.address());
        if row.address() <= address {
            latest = Some(*row);
        } else if let Some(latest) = latest.take().filter(|_| live.contains(first)) {
            return Some(place_of(&latest));
        }
        if row.end_sequence() {
            (start, latest) = (None, None);
        }
    }
    None
}

fn place_of(row: &gimli::LineRow) -> RawLocation {
    RawLocation {
        file: row.file_index().try_into().unwrap_or(RawLocation::UNKNOWN.file),
        line: RawLocation::number(row.line().map(Into::into)),
        column: match row.column() {
            gimli::ColumnType::LeftEdge => 0,
            gimli::ColumnType::Column(column) => RawLocation::number(Some(column.get())),
        },
        discriminator: RawLocation::number(Some(row.discriminator())),
    }
}
