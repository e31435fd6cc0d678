//! Scans a long stored log on a thread of its own.
//!
//! Meanwhile the calling thread reads and searches the next block, and judges and writes the last
//! one. The scanner sees the same bytes in the same order as it would otherwise, so this is only for
//! speed. Cutting the log into parts would use more cores, but what a report says of a file bears
//! on the reports after it.

use std::io;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use super::input::{Arrival, Input};
use super::prefilter::Prefilter;
use super::scanner::{ScanSettings, Scanned, Scanner, whole_lines};
use super::searcher::Hit;
use crate::log::process::Formats;
use crate::log::text::LineBuffer;
use crate::model::error::Error;

/// Blocks that the scanner has been given and not handed back. With fewer, one thread often waits.
const BLOCKS_AHEAD: usize = 3;

/// A frame takes a hundred times the memory of its line until it is written. So where hits are dense,
/// blocks are shortened to have about this many, and what they cause stays in the processor's cache.
const HITS_PER_BLOCK: usize = 2048;
const SHORTEST_READ: usize = 8 << 10;

struct SearchedBlock {
    /// Only its first `length` bytes count. The rest is an unfinished line, which starts the next block.
    room: LineBuffer,
    length: usize,
    hits: Vec<Hit>,
    arrival: Arrival,
}

impl SearchedBlock {
    fn new(room: LineBuffer, arrival: Arrival, prefilter: &Prefilter) -> Self {
        let length = match whole_lines(room.bytes()) {
            lines if lines > 0 && arrival == Arrival::Bytes => lines,
            _ => room.bytes().len(),
        };
        let mut hits = Vec::new();
        prefilter.search(&room.bytes()[..length], &mut hits);
        Self { room, length, hits, arrival }
    }

    fn size_of_next(&self) -> usize {
        (self.length.saturating_mul(HITS_PER_BLOCK) / self.hits.len().max(1)).max(SHORTEST_READ)
    }

    fn bytes(&self) -> &[u8] {
        &self.room.bytes()[..self.length]
    }
}

/// Scans `start` and then the rest of `input`. `take` is given all that is found, in order, with the
/// text that it lies in. Formats cannot be shared between threads, so each calls `formats`.
pub fn scan_on_thread<'a>(
    (start, mut input): (LineBuffer, Input<'_>),
    formats: &(impl Fn() -> Formats<'a> + Sync),
    settings: ScanSettings<'a>,
    mut take: impl FnMut(Scanned, &mut LineBuffer) -> io::Result<()>,
) -> Result<(), Error> {
    let prefilter = Prefilter::new(&formats().all, start.bytes());
    thread::scope(|scope| {
        let (to_scanner, blocks) = mpsc::channel();
        let (to_caller, scanned_blocks) = mpsc::channel();
        // A hit names its key by its place in the prefilter, so both threads have to have the same one.
        let copy = prefilter.clone();
        scope.spawn(move || {
            let formats = formats();
            let mut scanner = Scanner::new(&formats, settings);
            scanner.prefilter = Some(copy);
            scan_blocks(scanner, blocks, &to_caller);
        });

        let (mut buffer, mut spare) = (LineBuffer::default(), LineBuffer::default());
        let mut take_next = || {
            // If the scanner has panicked, the end of the scope passes that on.
            let Ok((mut block, scanned)) = scanned_blocks.recv() else {
                return Ok(LineBuffer::default());
            };
            buffer.append(block.bytes());
            take(scanned, &mut buffer).map_err(Error::Write)?;
            block.room.forget_until(block.room.end());
            Ok(block.room)
        };
        let (mut room, mut outcome, mut ahead) = (start, Ok(Arrival::Bytes), 0);
        loop {
            // What was read before an error still goes out.
            let arrival = *outcome.as_ref().unwrap_or(&Arrival::End);
            let block = SearchedBlock::new(room, arrival, &prefilter);
            let size_of_next = block.size_of_next();
            spare.append(&block.room.bytes()[block.length..]);
            room = std::mem::take(&mut spare);
            ahead += 1;
            if to_scanner.send(block).is_err() || arrival == Arrival::End {
                break;
            }
            if ahead == BLOCKS_AHEAD {
                spare = take_next()?;
                ahead -= 1;
            }
            outcome = input.read_at_most(size_of_next, &mut room);
        }
        for _ in 0..ahead {
            take_next()?;
        }
        outcome.map(drop).map_err(Error::Read)
    })
}

fn scan_blocks(
    mut scanner: Scanner<'_>,
    blocks: Receiver<SearchedBlock>,
    done: &Sender<(SearchedBlock, Scanned)>,
) {
    let mut buffer = LineBuffer::default();
    for mut block in blocks {
        let start = buffer.end();
        buffer.append(block.bytes());
        scanner.searched = Some((start..buffer.end(), std::mem::take(&mut block.hits)));
        let scanned = scanner.scan(&buffer, block.arrival);
        buffer.forget_until(scanned.needed);
        if done.send((block, scanned)).is_err() {
            return;
        }
    }
}
