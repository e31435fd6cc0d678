//! The library's handle on all that reads and rewrites a log.

use std::fmt;
use std::io::{Read, Write};
use std::time::{Duration, Instant, SystemTime};

use super::edit::rewrite::Style;
use super::edit::{Editor, SourceContext};
use super::judge::Judge;
use super::pipeline::{Observer, Pipeline, Totals};
use super::process::Formats;
use super::scan::{Arrival, Input, Pace, ScanSettings, Scanner, is_long, scan_on_thread};
use super::text::LineBuffer;
use crate::engine::query;
use crate::log::formats::{self, Pattern};
use crate::log::guess::Numbers;
use crate::log::parse::line::TerminalCodes;
use crate::log::parse::prefix::PrefixKeys;
use crate::model::answer::Answer;
use crate::model::error::Error;
use crate::model::frame::Frame;
use crate::model::report::{Finding, TraceKind};
use crate::symbols::resolve::CurrentModules;
use crate::util::parallel;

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
    pub(crate) modules: &'a CurrentModules,
    patterns: Vec<Pattern>,
    pub(crate) style: Style,
    pub(crate) ignored_frames: Vec<String>,
    /// The prefilter and the second thread. Only tests turn them off, to show that they change nothing.
    pub(crate) takes_shortcuts: bool,
    /// Only tests turn it off, to see what guessing alone achieves.
    pub(crate) knows_formats: bool,
    guesses: bool,
    codes: TerminalCodes,
}

impl<'a> Filter<'a> {
    pub(crate) fn new(modules: &'a CurrentModules) -> Self {
        Self {
            modules,
            patterns: Vec::new(),
            style: Style::default(),
            ignored_frames: Vec::new(),
            takes_shortcuts: true,
            guesses: true,
            knows_formats: true,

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
        let mut observer = |finding: &Finding| {
            let Finding::Report(report) = finding else { return };
            for trace in report.traces.iter().filter(|trace| trace.kind != TraceKind::Aside) {
                on_trace(&trace.frames, &trace.answers);
            }
        };
        self.observe(log, Pace::Stored, None, &mut output, &mut observer)?;
        output.flush().map_err(Error::Write)
    }

    /// Filters a log that is still being written, and flushes `output` after each read.
    ///
    /// A report is buffered until it ends. To get it sooner, give `log` a read timeout, as a socket
    /// can have. When a read times out, all that is buffered is written. A frame whose answer the
    /// rest of its report could still change is then written as it was. `log` must wait for its
    /// timeout, or this keeps a core busy.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    pub fn run_live(&self, log: impl Read, mut output: impl Write) -> Result<(), Error> {
        self.observe(log, Pace::Live, None, &mut output, &mut |_: &Finding| {}).map(drop)
    }

    /// `written_at` is when the log was last written to, if it is a file.
    pub(crate) fn observe(
        &self,
        log: impl Read,
        pace: Pace,
        written_at: Option<SystemTime>,
        output: &mut dyn Write,
        observer: &mut dyn Observer,
    ) -> Result<Totals, Error> {
        let mut input = Input::new(log, pace).map_err(Error::Read)?;
        // A line that is only an address is judged by the files as they were at the log's start.
        let at_start = self.modules.get();
        let query = |address| query::frame_for_line(&at_start, address);
        let formats = || {
            let mut formats = formats::all(&self.patterns, query);
            formats.retain(|_| self.knows_formats);
            Formats::new(formats)
        };
        let search = &at_start.settings.search;
        let numbers = if !self.guesses {
            Numbers::None
        } else if search.files.is_empty() && search.folders.is_empty() {
            Numbers::With0x
        } else {
            Numbers::All
        };
        let (keys, codes, takes_shortcuts) =
            (&PrefixKeys::default(), &self.codes, self.takes_shortcuts);
        let settings = ScanSettings { keys, codes, numbers, pace, takes_shortcuts };
        let judge = Judge::new(self.modules, (keys, codes), self.guesses, written_at);
        let mut pipeline = Pipeline::new(judge, Editor::new(&self.style, codes), pace);

        let mut buffer = LineBuffer::default();
        let mut outcome = input.read_start(&mut buffer);
        let goes_on = matches!(outcome, Ok(Arrival::Bytes));
        if pace == Pace::Stored
            && takes_shortcuts
            && goes_on
            && is_long(&buffer)
            && parallel::threads() > 1
        {
            let take =
                |scanned, buffer: &mut _| pipeline.advance(scanned, buffer, output, observer);
            scan_on_thread((buffer, input), &formats, settings, take)?;
            return Ok(pipeline.totals());
        }
        let (formats, mut waited) = (formats(), Duration::ZERO);
        let mut scanner = Scanner::new(&formats, settings);
        loop {
            // What was read before an error still goes out.
            let arrival = *outcome.as_ref().unwrap_or(&Arrival::End);
            let written = match pace {
                Pace::Stored => pipeline
                    .advance(scanner.scan(&buffer, arrival), &mut buffer, output, observer)
                    .map(drop),
                Pace::Live => pipeline.advance_live(
                    &mut scanner,
                    &mut buffer,
                    (arrival, waited),
                    output,
                    observer,
                ),
            };
            written.map_err(Error::Write)?;
            if outcome.map_err(Error::Read)? == Arrival::End {
                return Ok(pipeline.totals());
            }
            let start = (pace == Pace::Live).then(Instant::now);
            outcome = input.read_into(&mut buffer);
            waited = start.map(|start| start.elapsed()).unwrap_or_default();
        }
    }
}

impl fmt::Debug for Filter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Filter").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::path::Path;

    use crate::api::Symbolizer;

    /// The innermost line of each address that got one.
    fn lines(
        symbolizer: &Symbolizer,
        log: &[u8],
        knows_formats: bool,
    ) -> BTreeMap<u64, Option<u32>> {
        let (mut filter, mut lines) = (symbolizer.filter().guess(!knows_formats), BTreeMap::new());
        filter.knows_formats = knows_formats;
        let note = |_: &[_], answers: &[crate::Answer]| {
            lines.extend(
                answers.iter().filter_map(|it| Some((it.offset?, it.symbols.first()?.line()))),
            );
        };
        filter.run_with(log, std::io::sink(), note).unwrap();
        lines.retain(|_, line| line.is_some());
        lines
    }

    #[test]
    fn without_their_formats_real_logs_get_the_same_lines_or_none() {
        let testdata = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata");
        let (mut logs, mut read, mut frames, mut same) = (0, 0, 0, 0);
        let folders = ["matrix", "sanitizers", "languages", "producers/logs", "servers/logs"];
        for entry in folders.iter().flat_map(|it| walkdir::WalkDir::new(testdata.join(it))) {
            let path = entry.unwrap().into_path();
            if path.extension().is_none_or(|it| it != "log") {
                continue;
            }
            let folder = path
                .parent()
                .map(|it| if it.ends_with("logs") { it.parent().unwrap() } else { it });
            let symbolizer = Symbolizer::builder().search_dir(folder.unwrap()).build().unwrap();
            // This machine's libraries are left out.
            let log =
                bstr::ByteSlice::replace(&std::fs::read(&path).unwrap()[..], "libc.so", "libx.so");
            let known = lines(&symbolizer, &log, true);
            let guessed = lines(&symbolizer, &log, false);
            for (offset, line) in guessed.iter().filter(|_| !known.is_empty()) {
                // A producer's offset may be the return address, and its other column that less one.
                let is_known =
                    [offset - 1, *offset, offset + 1].iter().any(|it| known.get(it) == Some(line));
                assert!(
                    is_known || known.range(offset - 1..=offset + 1).next().is_none(),
                    "{}: {offset:#x}",
                    path.display()
                );
                same += usize::from(is_known);
            }
            (logs, read) = (
                logs + usize::from(!known.is_empty()),
                read + usize::from(!known.is_empty() && !guessed.is_empty()),
            );
            frames += known.len();
        }
        println!("{read} of {logs} logs, {same} of {frames} addresses");
        // docs/patterns.md quotes this share.
        assert!(100 * same >= 80 * frames);
    }
}
