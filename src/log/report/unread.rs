//! Holds the lines that no format has read, for as long as they may be a trace in an unknown one.

use crate::log::guess::{Column, Listing, RowRun, first_unprefixed, has_0x};
use crate::log::text::LinePosition;
use crate::model::prefix::Moment;
use crate::util::limits;

/// Lines that may be a trace in an unknown format.
#[derive(Clone)]
pub struct UnreadLines {
    pub run: RowRun,
    pub columns: Vec<Column>,
    /// For each of the run's rows.
    pub positions: Vec<LinePosition>,
    /// That of the first row.
    pub start: Moment,
}

impl UnreadLines {
    /// `None` if no column of `run` could be a stack.
    pub fn new(
        run: &mut RowRun,
        positions: &mut Vec<LinePosition>,
        start: &Moment,
    ) -> Option<Box<Self>> {
        let columns = run.columns();
        if columns.is_empty() {
            return None;
        }
        let (run, positions) = (std::mem::take(run), std::mem::take(positions));
        Some(Box::new(Self { run, columns, positions, start: start.clone() }))
    }

    pub fn moment_of(&self, row: usize) -> Moment {
        let own_lines = self.run.rows[row].line - self.run.rows[0].line;
        self.start.advanced(self.positions[row].number, own_lines.into())
    }
}

#[derive(Clone, Default)]
pub struct Gatherer {
    listing: Listing,
    run: RowRun,
    positions: Vec<LinePosition>,
    start: Moment,
    /// A row has an address without `0x`, so any word of hex digits in the next lines may be one too.
    has_unprefixed: bool,
}

impl Gatherer {
    /// Whether it holds rows, and a line without a likely address can only bring their end nearer.
    pub fn only_counts_lines(&self) -> bool {
        !self.positions.is_empty() && !self.has_unprefixed
    }
    pub fn first_held(&self) -> Option<&LinePosition> {
        self.positions.first()
    }

    /// After so many more lines without a number, its rows have ended.
    pub fn lines_left(&self) -> u64 {
        self.run.lines_left()
    }

    /// Takes a line, or an empty one for a line that a format has read. `has_number` says whether a
    /// trace could start in it. Returns the lines that it held, if this one has ended them.
    pub fn line(
        &mut self,
        (text, has_number): (&[u8], bool),
        position: &LinePosition,
        now: &Moment,
    ) -> Option<Box<UnreadLines>> {
        // Without binaries such an address starts no trace, but it may go on with one.
        let has_number =
            has_number || (self.only_counts_lines() && first_unprefixed(text).is_some());
        self.has_unprefixed |= has_number && !has_0x(text);
        if !has_number && !self.has_unprefixed {
            self.run.pass(text);
        } else if self.listing.continues_with(text) {
            // The lines that are held are its start.
            self.clear();
            return None;
        } else if self.run.push(text) {
            if self.positions.is_empty() {
                self.start.clone_from(now);
            }
            self.positions.push(position.clone());
        }
        let is_too_long = |first: &LinePosition| {
            position.bytes.end.saturating_sub(first.bytes.start) > limits::HELD_BYTES
        };
        if self.run.is_over() || self.first_held().is_some_and(is_too_long) {
            self.release()
        } else {
            None
        }
    }

    pub fn release(&mut self) -> Option<Box<UnreadLines>> {
        let lines = UnreadLines::new(&mut self.run, &mut self.positions, &self.start);
        self.clear();
        lines
    }

    fn clear(&mut self) {
        self.run.clear();
        self.positions.clear();
        self.has_unprefixed = false;
    }
}
