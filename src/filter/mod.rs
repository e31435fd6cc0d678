//! The stream loop: copies a log, holding only the lines of traces that are still open.

mod cues;
mod held;
mod input;
mod piece;
mod reader;
mod scanner;
mod stream;
mod tracker;
mod writer;

use std::io::{self, Write};

use self::held::Held;
pub use self::input::Input;
use self::input::{Arrival, Patience};
use self::scanner::{Batch, Scanner};
use self::writer::Writer;
use crate::config::Style;
use crate::dialect::Dialect;
use crate::parallel;
use crate::resolve::Symbolizer;
use crate::trace::Finding;

/// With this many traces in a batch, it pays to scan the next one on another thread meanwhile.
const TRACES_WORTH_A_THREAD: usize = 64;

pub enum Failure {
    Reading(io::Error),
    Writing(io::Error),
}

pub struct Totals {
    pub frames: u64,
    /// Whether the output differs from the input, its encoding aside.
    pub is_changed: bool,
    /// Lines that were copied unread, being past the limit on length.
    pub overlong_lines: u64,
}

/// Is told what the filter finds. An error counts as one of writing.
pub type Observer<'a> = dyn FnMut(Finding<'_>) -> io::Result<()> + 'a;

/// Filters one log.
pub struct Filter<'a> {
    scanner: Scanner<'a>,
    writer: Writer<'a>,
}

impl<'a> Filter<'a> {
    pub fn new(
        symbolizer: &'a Symbolizer,
        dialects: Vec<Box<dyn Dialect + 'a>>,
        style: &'a Style,
    ) -> Self {
        Self { scanner: Scanner::new(dialects), writer: Writer::new(symbolizer, style) }
    }

    pub fn run(
        self,
        mut input: Input,
        output: &mut dyn Write,
        observer: &mut Observer<'_>,
    ) -> Result<Totals, Failure> {
        let Self { mut scanner, mut writer } = self;
        let mut held = Held::default();
        let (mut deferred, mut spent): (Option<Batch>, Option<Batch>) = (None, None);
        loop {
            let patience = match &deferred {
                Some(_) => Patience::None,
                None if writer.written < held.end() => Patience::UntilPause,
                None => Patience::Endless,
            };
            let outcome = input.read_into(&mut held, patience);
            // What was read before an error still goes out.
            let arrival = outcome.as_ref().map_or(Arrival::End, |&arrival| arrival);
            let mut write = |batch: &mut Batch| writer.write(batch, &held, output, observer);
            let (mut batch, written) = match deferred.take() {
                None => (scanner.scan(&held, arrival), Ok(())),
                Some(mut earlier) => {
                    // Memory is freed fastest on the side that allocated it.
                    let garbage = spent.take();
                    let scan = || (drop(garbage), scanner.scan(&held, arrival)).1;
                    let results = parallel::join(scan, || write(&mut earlier));
                    spent = Some(earlier);
                    results
                }
            };
            written.map_err(Failure::Writing)?;
            if arrival == Arrival::Bytes && batch.ready.len() >= TRACES_WORTH_A_THREAD {
                deferred = Some(batch);
            } else {
                write(&mut batch).map_err(Failure::Writing)?;
            }
            held.forget_until(writer.settled);
            if input.is_live() {
                output.flush().map_err(Failure::Writing)?;
            }
            if outcome.map_err(Failure::Reading)? == Arrival::End {
                let (frames, overlong_lines) = (scanner.frames, scanner.overlong_lines);
                return Ok(Totals { frames, is_changed: writer.is_changed, overlong_lines });
            }
        }
    }
}
