//! Scans a long stored log on a thread of its own.
//!
//! Meanwhile the calling thread reads the next block, and judges and writes the last one. The search
//! for literals is left to whichever has less to do. The scanner sees the same bytes in the same order
//! as it would otherwise, so this is only for speed. Cutting the log into parts would use more cores,
//! but what a report says of a process or a file bears on the reports after it.

use std::collections::VecDeque;
use std::io;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use super::input::{Arrival, Input};
use super::prefilter::{Prefilter, Survey};
use super::scanner::{ScanSettings, Scanned, Scanner, whole_lines};

use crate::log::process::Formats;
use crate::log::text::LineBuffer;
use crate::model::error::Error;

/// Blocks that the scanner has been given and whose findings have not been taken. With fewer, one
/// thread often waits.
const BLOCKS_AHEAD: usize = 4;
/// While the scanner has this many blocks to do, the calling thread searches the next one for it.
const BACKLOG: usize = 2;
/// A frame takes a hundred times the memory of its line until it is written. So where hits are dense,
/// blocks are shortened to have about this many, and what they cause stays in the processor's cache.
const HITS_PER_BLOCK: usize = 2048;
const SHORTEST_READ: usize = 8 << 10;

/// Whole lines, unless one is longer than a read or ends the log.
struct LogBlock<T> {
    text: LineBuffer,
    arrival: Arrival,
    /// `None` until it has been searched.
    survey: Option<Survey>,
    /// What an earlier block has left for the scanner's thread to drop.
    spent: Option<T>,
}

impl<T> LogBlock<T> {
    /// The start of an unfinished line goes from `text` to `next`.
    fn new(mut text: LineBuffer, arrival: Arrival, next: &mut LineBuffer) -> Self {
        let length = match whole_lines(text.bytes()) {
            lines if lines > 0 && arrival == Arrival::Bytes => lines,
            _ => text.bytes().len(),
        };
        text.split_into(length, next);
        Self { text, arrival, survey: None, spent: None }
    }
}

struct ScannedBlock {
    text: LineBuffer,
    scanned: Scanned,
    /// How long a block of such text should be.
    fitting_size: usize,
}

/// Scans `start` and then the rest of `input`. `take` is given all that is found, in order, with the
/// text that it lies in, and what it returns is dropped on the scanner's thread. Formats cannot be
/// shared between threads, so each calls `formats`.
pub fn scan_on_thread<'a, T: Send>(
    (start, mut input): (LineBuffer, Input<'_>),
    formats: &(impl Fn() -> Formats<'a> + Sync),
    settings: ScanSettings<'a>,
    mut take: impl FnMut(Scanned, &mut LineBuffer) -> io::Result<T>,
) -> Result<(), Error> {
    let mut prefilter = Prefilter::new(&formats().all, start.bytes());
    thread::scope(|scope| {
        let (to_scanner, blocks) = mpsc::channel();
        let (to_caller, from_scanner) = mpsc::channel();
        // A hit names its key by its place in the prefilter, so both threads have to have the same one.
        let copy = prefilter.clone();
        scope.spawn(move || {
            scan_blocks(Scanner::new(&formats(), settings), &copy, blocks, &to_caller);
        });
        let (mut buffer, mut next) = (LineBuffer::default(), LineBuffer::default());
        let mut take_block = |mut block: ScannedBlock| {
            let taken = buffer.continue_with(&mut block.text, |buffer| take(block.scanned, buffer));
            taken.map(|spent| (block.text, block.fitting_size, Some(spent))).map_err(Error::Write)
        };
        let (mut text, mut outcome, mut size) = (start, Ok(Arrival::Bytes), SHORTEST_READ);
        let (mut ahead, mut done, mut spent) = (0, VecDeque::new(), None);
        loop {
            // What was read before an error still goes out.
            let arrival = *outcome.as_ref().unwrap_or(&Arrival::End);
            let mut block = LogBlock::new(text, arrival, &mut next);
            (text, block.spent) = (std::mem::take(&mut next), spent.take());
            done.extend(from_scanner.try_iter());
            if ahead - done.len() >= BACKLOG {
                block.survey = Some(prefilter.survey(block.text.bytes()));
            }
            ahead += 1;
            if to_scanner.send(block).is_err() || arrival == Arrival::End {
                break;
            }
            if ahead == BLOCKS_AHEAD {
                // If the scanner has panicked, the end of the scope passes that on.
                let Some(block) = done.pop_front().or_else(|| from_scanner.recv().ok()) else {
                    break;
                };
                (next, size, spent) = take_block(block)?;
                ahead -= 1;
            }
            outcome = input.read_at_most(size, &mut text);
        }
        drop(to_scanner);
        done.into_iter().chain(from_scanner).try_for_each(|block| take_block(block).map(drop))?;
        outcome.map(drop).map_err(Error::Read)
    })
}

fn scan_blocks<T>(
    mut scanner: Scanner<'_>,
    prefilter: &Prefilter,
    blocks: Receiver<LogBlock<T>>,
    done: &Sender<ScannedBlock>,
) {
    scanner.prefilter = Some(prefilter.clone());
    let mut buffer = LineBuffer::default();
    for mut block in blocks {
        drop(block.spent.take());
        let survey = block.survey.unwrap_or_else(|| prefilter.search(block.text.bytes()));
        let length = block.text.bytes().len();
        let fitting_size =
            (length.saturating_mul(HITS_PER_BLOCK) / survey.hits.len().max(1)).max(SHORTEST_READ);
        scanner.searched = Some((buffer.end()..buffer.end() + length as u64, survey));
        let scanned = buffer.continue_with(&mut block.text, |buffer| {
            let scanned = scanner.scan(buffer, block.arrival);
            buffer.forget_until(scanned.needed);
            scanned
        });
        if done.send(ScannedBlock { text: block.text, scanned, fitting_size }).is_err() {
            return;
        }
    }
}
