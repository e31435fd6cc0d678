//! Decides which readings of a run to believe.
//!
//! The effort of readings that fail is bounded by the size of the log. After much text that is full
//! of numbers, a real trace of short offsets may therefore be passed over.

use std::cmp::Reverse;

use bstr::ByteSlice;

use super::pattern;
use super::readings::{self, Interpretation};
use super::run::{Cell, Column, FRAMES, RowRun, shows_place};
use super::stacks::{self, Series};
use crate::engine::{Engine, Trial};
use crate::log::parse::cursor::Words;
use crate::log::parse::prefix::PrefixKeys;
use crate::model::answer::Answer;
use crate::model::frame::{BuildId, Frame};

/// The most readings that luck alone may be expected to fit as well, among all that were tried.
const NEGLIGIBLE: f64 = 1e-4;
/// How much likelier luck must be to explain a reading with other answers.
const MARGIN: f64 = 100.0;
/// The effort that may be spent in vain: so much at first, and one more for so many bytes of log.
/// Its unit is the time that it takes to check one address for a call.
const ALLOWANCE: u64 = 2 << 20;
const BYTES_FOR_ONE_MORE: u64 = 16;
/// The effort of cutting a column into stacks, or of making frames of it, for each of its numbers.
const EFFORT_OF_A_CELL: u64 = 48;
const FRAME_WORDS: [&str; 4] = ["trace", "frame", "stack", "caller"];

/// A reading that is believed.
pub struct Guess {
    /// Innermost first, as are `frames` and `answers`: each frame's row, and where its number ends there.
    pub places: Vec<(usize, usize)>,
    pub is_list: bool,
    pub frames: Vec<Frame>,
    pub answers: Vec<Answer>,
}

#[derive(Default)]
pub struct Guesses {
    pub guesses: Vec<Guess>,
    /// The first row of lines that plainly are frames, and that no reading fits.
    pub suspect: Option<usize>,
}

struct Match {
    reading: Interpretation,
    cells: Vec<Cell>,
    frames: Vec<Frame>,
    trial: Trial,
}

/// What the readings that did not fit have cost in one log.
#[derive(Clone, Copy, Default)]
pub struct Effort {
    /// For ordinary text, and for lines that look like frames.
    spent: [u64; 2],
}

pub struct Guesser<'a> {
    pub keys: &'a PrefixKeys,
    pub engine: &'a Engine,
    /// One that the lines above these give.
    pub build_id: Option<&'a BuildId>,
    /// A line just above these, or one of them, announces a stack.
    pub is_announced: bool,
    /// The readings that were tried on this process's lines and did not fit.
    pub failures: &'a mut u64,
    pub effort: &'a mut Effort,
    /// Where the lines lie in their log.
    pub position: u64,
}

impl Guesser<'_> {
    pub fn judge(&mut self, run: &RowRun, columns: &[Column]) -> Guesses {
        let (mut fits, mut suspect, before) = (Vec::new(), None, (*self.failures, *self.effort));
        for column in columns {
            let has_list =
                |fit: &Match| fit.cells[0].row == column.cells[0].row && !fit.reading.is_list;
            if !(column.is_list && fits.iter().any(has_list)) {
                fits.extend(self.fits_in(run, column, &mut suspect));
            }
        }
        let is_kept = |(index, fit): &(usize, &Match)| {
            fits.iter().enumerate().all(|(other, rival)| !rival.outranks(fit, other < *index))
        };
        let kept: Vec<&Match> =
            fits.iter().enumerate().filter(is_kept).map(|(_, fit)| fit).collect();
        if !kept.is_empty() {
            (*self.failures, *self.effort) = before;
        }
        let is_answered = |row: usize| {
            kept.iter().any(|fit| fit.cells.iter().any(|cell| cell.row.abs_diff(row) <= 1))
        };
        let mut guesses: Vec<Guess> = kept.iter().map(|fit| self.answer(run, fit)).collect();
        guesses.sort_by_key(|guess| guess.places.iter().min().copied());
        Guesses { guesses, suspect: suspect.filter(|&row| !is_answered(row)) }
    }

    fn fits_in(
        &mut self,
        run: &RowRun,
        column: &Column,
        suspect: &mut Option<usize>,
    ) -> Vec<Match> {
        // A few of its lines show whether a column has a chance of the allowance for frames.
        let sample = || column.cells.iter().step_by(column.cells.len().div_ceil(4));
        let may_be_plain = sample().any(|&cell| is_pointer(run, cell))
            || sample().filter(|&&cell| run.module_of(cell, column.is_list).is_some()).count() > 1;
        let purse = usize::from(may_be_plain && self.effort.spent[0] > self.allowance());
        if self.effort.spent[purse] > self.allowance() {
            return Vec::new();
        }
        self.effort.spent[purse] += column.cells.len() as u64 * EFFORT_OF_A_CELL;
        let shares = if column.is_list {
            vec![vec![column.cells.clone()]]
        } else {
            stacks::by_thread(run, &column.cells, self.keys)
        };
        let all =
            shares.iter().map(|share| self.fits_in_share(run, share, column.is_list, suspect));
        all.min_by_key(|fits| Reverse(fits.iter().flat_map(Match::placed).count()))
            .unwrap_or_default()
    }

    /// `share` has the cells of each thread.
    fn fits_in_share(
        &mut self,
        run: &RowRun,
        share: &[Vec<Cell>],
        is_list: bool,
        suspect: &mut Option<usize>,
    ) -> Vec<Match> {
        let mut fits: Vec<Match> = Vec::new();
        for stack in share.iter().flat_map(|cells| stacks::stacks(run, cells, is_list)) {
            let is_plain = is_plainly_frames(run, &stack, is_list);
            for stack in [&stack].into_iter().chain(&stack.alternatives()) {
                let cells: Vec<Cell> = stack.entries.iter().map(|entry| entry.cell).collect();
                let is_taken =
                    fits.iter().any(|fit| fit.cells.iter().any(|cell| cells.contains(cell)));
                if !is_taken && run.may_be_stack(&cells) {
                    let fit = self.best_fit(run, stack, (is_list, is_plain));
                    let first = stack
                        .entries
                        .iter()
                        .find(|entry| entry.is_typical)
                        .map(|entry| entry.cell.row);
                    let is_suspect = is_plain || (self.is_announced && !has_places(run, stack));
                    if suspect.is_none() && is_suspect && fit.is_none() {
                        *suspect = first;
                    }
                    fits.extend(fit);
                }
            }
        }
        fits
    }

    fn allowance(&self) -> u64 {
        ALLOWANCE + self.position / BYTES_FOR_ONE_MORE
    }

    fn best_fit(
        &mut self,
        run: &RowRun,
        stack: &Series,
        (is_list, is_plain): (bool, bool),
    ) -> Option<Match> {
        let cells = || stack.entries.iter().map(|entry| entry.cell);
        let may_fit = || {
            cells().any(|cell| run.module_of(cell, is_list).is_some())
                || self.engine.may_share_file(cells().map(|cell| run.number(cell).value))
        };
        if self.effort.spent[usize::from(is_plain)] > self.allowance() || !may_fit() {
            return None;
        }
        let mut fits: Vec<Match> = Vec::new();
        for kind in readings::kinds(run, stack, is_list) {
            // A call that goes to the frame above it has shown the kind, and without recursion the order too.
            let is_linked = |fit: &Match| fit.trial.links > 0 && fit.trial.is_whole;
            if fits.iter().any(is_linked) {
                break;
            }
            for is_outermost_first in [false, true] {
                if fits.iter().any(|fit| is_linked(fit) && !fit.trial.is_recursive) {
                    break;
                }
                let reading =
                    Interpretation { kind, is_list, is_outermost_first, starts_exact: false };
                let plain = self.try_reading(run, stack, reading, is_plain);
                let innermost =
                    if is_outermost_first { stack.entries.last() } else { stack.entries.first() };
                // An exact address is checked by nothing but its caller, so a headline's number will not do.
                let may_be_exact = innermost.is_some_and(|it| it.is_typical)
                    && plain.as_ref().is_none_or(|fit| fit.trial.starts_astray);
                let exact = may_be_exact.then(|| {
                    self.try_reading(
                        run,
                        stack,
                        Interpretation { starts_exact: true, ..reading },
                        is_plain,
                    )
                });
                fits.extend(exact.flatten().or(plain));
            }
        }
        // In the right order, every direct call goes to the frame above it.
        fits.sort_by(|Match { trial: one, .. }, Match { trial: other, .. }| {
            other.links.cmp(&one.links).then(one.luck.total_cmp(&other.luck))
        });
        let mut fits = fits.into_iter();
        let best = fits.next()?;
        let has_rival =
            fits.any(|fit| fit.trial.luck <= best.trial.luck * MARGIN && fit.contradicts(&best));
        (!has_rival).then_some(best)
    }

    fn try_reading(
        &mut self,
        run: &RowRun,
        stack: &Series,
        reading: Interpretation,
        is_plain: bool,
    ) -> Option<Match> {
        let frames = reading.frames(run, stack);
        if !frames.iter().any(Frame::is_raw) {
            return None;
        }
        // What looks like a stack is worth a search that uses up the allowance for long.
        let is_likely = is_plain
            || 2 * stack.entries.iter().filter(|it| is_pointer(run, it.cell)).count()
                > frames.len();
        let left = self.allowance().saturating_sub(self.effort.spent[usize::from(is_plain)]);
        let trial = self.engine.try_reading(&frames, self.build_id, (!is_likely).then_some(left));
        let mut cells: Vec<Cell> = stack.entries.iter().map(|entry| entry.cell).collect();
        // A table of call sites fits too, but it is sorted, has many in one function, and its calls do not lead to each other.
        let values = || cells.iter().map(|&cell| run.number(cell).value);
        let is_sorted = values().is_sorted() || values().rev().is_sorted();
        let is_table = ((is_sorted || !is_plain) && trial.links == 0 && trial.functions < FRAMES)
            || (is_sorted && trial.returns > trial.functions + 1);
        if is_table || trial.luck * (*self.failures + 1) as f64 > NEGLIGIBLE {
            *self.failures += 1;
            self.effort.spent[usize::from(is_plain)] +=
                trial.effort + cells.len() as u64 * EFFORT_OF_A_CELL;
            return None;
        }
        if reading.is_outermost_first {
            cells.reverse();
        }
        Some(Match { reading, cells, frames, trial })
    }

    fn answer(&self, run: &RowRun, fit: &Match) -> Guess {
        let answers = self.engine.answer_trial(&fit.frames, &fit.trial);
        self.engine.settings().diagnostics.explain(|| {
            format!("read as with {}", pattern::flags(run, &fit.cells, fit.reading, &answers))
        });
        let places = fit.cells.iter().map(|&cell| (cell.row, run.number(cell).span.end)).collect();
        Guess { places, is_list: fit.reading.is_list, frames: fit.frames.clone(), answers }
    }
}

impl Match {
    /// What each frame is known by, with where it was placed.
    fn placed(&self) -> impl Iterator<Item = ((usize, Option<Cell>), impl PartialEq)> {
        let key = |cell: &Cell| (cell.row, self.reading.is_list.then_some(*cell));
        self.cells
            .iter()
            .enumerate()
            .filter_map(move |(index, cell)| Some((key(cell), self.trial.place(index)?)))
    }

    fn contradicts(&self, other: &Self) -> bool {
        self.placed().any(|(key, place)| {
            other.placed().any(|(own, elsewhere)| own == key && elsewhere != place)
        })
    }

    /// Of two that share a line, neither stays if their answers differ, and else the one with more.
    fn outranks(&self, other: &Self, is_earlier: bool) -> bool {
        let shares_line = !std::ptr::eq(self, other)
            && self.cells.iter().any(|cell| other.cells.iter().any(|it| it.row == cell.row));
        shares_line
            && (self.contradicts(other)
                || (self.placed().count(), is_earlier) > (other.placed().count(), false))
    }
}

/// Whether the number lies where 64-bit systems load programs.
fn is_pointer(run: &RowRun, cell: Cell) -> bool {
    (1 << 40..1 << 48).contains(&run.number(cell).value)
}

/// Whether some of its frames have their source lines already. A logger's own may come before each.
fn has_places(run: &RowRun, stack: &Series) -> bool {
    let has_place = |cell: Cell| {
        let (text, start) = (run.text(cell.row), run.number(cell).span.start);
        let own = text[..start].rfind_byte(b']').map_or(text, |bracket| &text[bracket..]);
        run.rows[cell.row].has_place_below || shows_place(own)
    };
    stack.entries.iter().any(|it| has_place(it.cell))
}

/// Whether a reader would take these lines for frames without knowing any binary.
fn is_plainly_frames(run: &RowRun, stack: &Series, is_list: bool) -> bool {
    let most = |is: &dyn Fn(Cell) -> bool| {
        3 * stack.entries.iter().filter(|it| is(it.cell)).count() > 2 * stack.entries.len()
    };
    let is_pointer = most(&|cell| is_pointer(run, cell));
    let is_named = most(&|cell| run.module_of(cell, is_list).is_some());
    let says_so = || {
        most(&|cell| {
            let text = run.text(cell.row);
            let head = text[..text.len().min(80)].to_ascii_lowercase();
            head.split(|byte| !byte.is_ascii_alphabetic())
                .any(|word| FRAME_WORDS.iter().any(|it| word.ends_with_str(it)))
        })
    };
    // In `strace -i`, each line has an address and often a path, but it shows a call and its result.
    let has_result = || stack.entries.iter().any(|it| run.text(it.cell.row).has(") = "));
    // It takes two of the three signs.
    let has_signs =
        if is_pointer == is_named { is_pointer } else { stack.is_numbered || says_so() };
    has_signs && !has_places(run, stack) && !has_result()
}
