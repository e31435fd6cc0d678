//! Copies a log, rewrites its frames, and buffers only the lines of traces that are still open.
//!
//! Take these lines, in which two processes of one test run crash at the same time:
//!
//! ```text
//! 1  [rank 0] io.c:8: NOT_FOUND; no file; stack:
//! 2  [rank 0]   0x00007fa3e87c6204 libwork.so <???>
//! 3  [rank 1]   0x00007f11c02b1267 libwork.so <???>
//! 4  [rank 0]   0x00007fa3e87c6228 libwork.so <???>
//! 5  [rank 0] exiting
//! ```
//!
//! 1. `scanner` cuts the bytes into lines. `prefilter` tells it which lines, and which formats,
//!    are worth a look; that saves time and changes nothing.
//!    A line in JSON, XML or the like is first taken out of its `envelope`.
//! 2. `reader` shows each line to the formats. IREE's makes a heading of line 1, and a frame of
//!    lines 2, 3 and 4. Each frame says where the producer's own text starts.
//! 3. `tracker` takes what comes before that for the process's prefix, and keeps a `stream` for
//!    each. So lines 2 and 4 form one trace, and line 3 starts another.
//! 4. A stream keeps its trace open, and the lines stay in the `buffer`, because the engine needs
//!    the whole trace. A line such as 5 counts as noise, and enough noise ends the trace. The
//!    stream then hands over a `chunk`. A pause or a limit cuts a chunk off earlier.
//!    Lines that no format reads are held in `unknown`, in case a `guess` at their format fits.
//! 5. `writer` asks the engine, and `rewrite` turns each answer into edits. An edit replaces a
//!    span of bytes, and every other byte is copied as it came.

mod buffer;
mod chunk;
pub mod color;
mod counting;
mod input;
mod long_keys;
mod prefilter;
mod reader;
pub mod rewrite;
mod scanner;
mod searcher;
mod source_context;
mod stream;
mod tracker;
mod trailing;
mod unknown;
mod writer;

use std::fmt;
use std::io::{Read, Write};

use self::buffer::LineBuffer;
pub use self::input::Pace;
use self::input::{Arrival, Input};
use self::rewrite::Style;
use self::scanner::Scanner;
use self::source_context::SourceContext;
use self::unknown::Gatherer;
use self::writer::{Observer, Writer};
use crate::engine::query;
use crate::log::formats::{self, Pattern};
use crate::log::guess::Guesser;
use crate::log::parse::line::TerminalCodes;
use crate::log::parse::prefix::PrefixKeys;
use crate::model::answer::Answer;
use crate::model::error::Error;
use crate::model::frame::Frame;
use crate::model::trace::Finding;
use crate::symbols::resolve::CurrentModules;

pub struct Totals {
    pub frames: u64,
    /// Whether the output differs from the input, its encoding aside.
    pub is_changed: bool,
    /// The log is structured data, such as an `.ips` report, and had frames.
    pub is_data: bool,
    /// Lines that were copied unread, being past the limit on length.
    pub overlong_lines: u64,
}

/// Copies logs from a reader to a writer, with their frames symbolized.
///
/// It recognizes every format that the `symbolize` program does. A frame that cannot be trusted
/// stays as it was, and so does every byte that is no part of a frame. The one exception is a
/// log in UTF-16, which comes out as UTF-8. A filter can be used for any number of logs, also
/// from several threads at once.
///
/// ```
/// # use trace_symbolizer::Symbolizer;
/// let symbolizer = Symbolizer::builder().search_dir("testdata/matrix/gcc-O2-pie").build()?;
/// let log = std::fs::File::open("testdata/matrix/gcc-O2-pie/iree-2026.log")?;
/// let mut output = Vec::new();
/// symbolizer.filter().run(log, &mut output)?;
/// assert!(String::from_utf8(output)?.contains("<fail+0x14> (/src/matrix/work.c:16)"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[non_exhaustive]
pub struct Filter<'a> {
    modules: &'a CurrentModules,
    patterns: Vec<Pattern>,
    pub(crate) style: Style,
    /// Only tests turn it off, to show that it changes nothing.
    pub(crate) uses_prefilter: bool,
    /// Only tests turn it off, to see what guessing alone achieves.
    pub(crate) knows_formats: bool,
    guesses: bool,
    keys: PrefixKeys,
    codes: TerminalCodes,
}

impl<'a> Filter<'a> {
    pub(crate) fn new(modules: &'a CurrentModules) -> Self {
        Self {
            modules,
            patterns: Vec::new(),
            style: Style::default(),
            uses_prefilter: true,
            guesses: true,
            knows_formats: true,
            keys: PrefixKeys::default(),
            codes: TerminalCodes::default(),
        }
    }

    /// Adds a frame format of your own, as a regular expression with named groups such as
    /// `address` and `module`. The manual's page on patterns lists the groups.
    ///
    /// # Errors
    ///
    /// [`Error::Pattern`] if the expression is invalid, or no group says where a frame is.
    pub fn pattern(mut self, pattern: &str) -> Result<Self, Error> {
        self.patterns.push(Pattern::new(pattern)?);
        Ok(self)
    }

    /// Whether traces in unknown formats are symbolized too, where the binaries prove a reading. They
    /// are, unless this turns it off.
    #[must_use]
    pub fn guess(mut self, yes: bool) -> Self {
        self.guesses = yes;
        self
    }

    /// Ends each rewritten frame with `(module+0xoffset)`, where its format would drop those.
    #[must_use]
    pub fn keep_addresses(mut self, yes: bool) -> Self {
        self.style.keep_addresses = yes;
        self
    }

    /// Marks functions and files with ANSI colour codes.
    #[must_use]
    pub fn color(mut self, yes: bool) -> Self {
        self.style.color = yes;
        self
    }

    /// Follows each trace with this many lines of source around each of its first frames.
    ///
    /// A file that only the log names is quoted only if it lies in the working folder, a search
    /// folder or the target of a source path map.
    #[must_use]
    pub fn source_context(mut self, lines: u32) -> Self {
        let modules = self.modules.get();
        let (path_map, folders) =
            (modules.context.path_map.clone(), &modules.settings.search.folders);
        self.style.source_context = Some(SourceContext::new(lines, path_map, folders));
        self
    }

    /// Filters one whole log. The output comes in many small writes, so buffer a file.
    ///
    /// # Errors
    ///
    /// [`Error::Read`] or [`Error::Write`]. Nothing that a log holds is an error.
    pub fn run(&self, log: impl Read, output: impl Write) -> Result<(), Error> {
        self.run_with(log, output, |_, _| {})
    }

    /// Like [`run`](Self::run), and calls `on_trace` with each trace's frames and their answers.
    /// That is how to learn why a frame stayed as it was. A very long trace comes in parts.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    pub fn run_with(
        &self,
        log: impl Read,
        mut output: impl Write,
        mut on_trace: impl FnMut(&[Frame], &[Answer]),
    ) -> Result<(), Error> {
        let mut observer = |finding: Finding<'_>| {
            match finding {
                Finding::Trace(trace) if !trace.is_aside => on_trace(trace.frames, trace.answers),
                _ => {}
            }
            Ok(())
        };
        self.observe(log, Pace::Stored, &mut output, &mut observer)?;
        output.flush().map_err(Error::Write)
    }

    /// Filters a log that is still being written, and flushes `output` after each read.
    ///
    /// A trace is buffered until it ends. To get it sooner, give `log` a read timeout, as a socket
    /// can have. When a read times out, all that is buffered is written, and later frames continue
    /// the same trace. `log` must wait for its timeout, or this keeps a core busy.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    pub fn run_live(&self, log: impl Read, mut output: impl Write) -> Result<(), Error> {
        self.observe(log, Pace::Live, &mut output, &mut |_| Ok(())).map(drop)
    }

    /// `observer` is told what is found. It has no way to change the output.
    pub(crate) fn observe(
        &self,
        log: impl Read,
        pace: Pace,
        output: &mut dyn Write,
        observer: &mut Observer<'_>,
    ) -> Result<Totals, Error> {
        let mut input = Input::new(log, pace).map_err(Error::Read)?;
        // A line that is only an address is judged by the files as they were at the log's start.
        let at_start = self.modules.get();
        let query = |address| query::frame_for_line(&at_start, address);
        let mut formats = formats::all(&self.patterns, &self.keys, query);
        formats.retain(|_| self.knows_formats);
        let mut scanner = Scanner::new(formats, &self.keys, &self.codes, self.uses_prefilter, pace);
        let search = &at_start.settings.search;
        scanner.unknown = self
            .guesses
            .then(|| Gatherer::new(!search.files.is_empty() || !search.folders.is_empty()));
        let guesser = self.guesses.then(|| Guesser::new(self.modules.get(), &self.keys));
        let mut writer = Writer::new(self.modules, &self.style, &self.codes, guesser);
        let mut buffer = LineBuffer::default();
        loop {
            let outcome = input.read_into(&mut buffer);
            // What was read before an error still goes out.
            let batch = scanner.scan(&buffer, *outcome.as_ref().unwrap_or(&Arrival::End));
            let settled = batch.settled;
            writer.write(batch, &buffer, output, observer).map_err(Error::Write)?;
            buffer.forget_until(settled);
            if pace == Pace::Live {
                output.flush().map_err(Error::Write)?;
            }
            if outcome.map_err(Error::Read)? == Arrival::End {
                let (frames, overlong_lines) =
                    (scanner.frames + writer.guessed_frames(), scanner.overlong_lines);
                return Ok(Totals {
                    frames,
                    is_changed: writer.is_changed(),
                    is_data: scanner.is_data,
                    overlong_lines,
                });
            }
        }
    }
}

impl fmt::Debug for Filter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Filter").finish_non_exhaustive()
    }
}
