//! The stream loop: copies a log, holding only the lines of traces that are still open.

mod buffer;
mod chunk;
pub mod color;
mod cues;
mod input;
mod reader;
pub mod rewrite;
mod scanner;
pub mod source_context;
mod stream;
mod tracker;
mod wakers;
mod writer;

use std::io::{self, Write};

use self::buffer::LineBuffer;
use self::input::Arrival;
pub use self::input::Input;
use self::scanner::Scanner;
use self::writer::Writer;
use crate::model::config::Style;
use crate::parse::LogFormat;

use crate::model::trace::Finding;
use crate::resolve::Modules;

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
        symbolizer: &'a Modules,
        formats: Vec<Box<dyn LogFormat + 'a>>,
        style: &'a Style,
    ) -> Self {
        Self { scanner: Scanner::new(formats), writer: Writer::new(symbolizer, style) }
    }

    pub fn run(
        self,
        mut input: Input,
        output: &mut dyn Write,
        observer: &mut Observer<'_>,
    ) -> Result<Totals, Failure> {
        let Self { mut scanner, mut writer } = self;
        let mut buffer = LineBuffer::default();
        loop {
            let is_holding = writer.written < buffer.end();
            let outcome = input.read_into(&mut buffer, is_holding);
            // What was read before an error still goes out.
            let batch =
                scanner.scan(&buffer, outcome.as_ref().map_or(Arrival::End, |&arrival| arrival));
            let settled = batch.settled;
            writer.write(batch, &buffer, output, observer).map_err(Failure::Writing)?;
            buffer.forget_until(settled);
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
