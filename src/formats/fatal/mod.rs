//! Lines that tell of a crash and belong to no format: assertions, panics and fatal signals.

mod cause;
mod signal;

pub use self::signal::fatal_signal;
use crate::model::source::Location;
use crate::parse::{Event, Heading, LogFormat};
use crate::util::text::printable;

/// A headline for this format, which has no frames, introduces no trace.
const NAME: &str = "fatal";

/// Who speaks of a crash. One crash may be told by each of them in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reporter {
    /// The program, about to abort.
    Cause,
    /// A sanitizer or the like, which may let the program go on.
    Report,
    /// A signal handler or a debugger.
    Handler,
    Shell,
    /// Whatever else started the program.
    Launcher,
    /// ctest, with a test's result.
    Verdict,
    /// ctest, starting another test.
    NextTest,
}

/// What such a line says.
pub struct Notice<'a> {
    pub reporter: Reporter,
    /// Empty for the lines of ctest that only keep one test from the next.
    pub kind: &'a str,
    /// What tells it from others of its kind: an expression, an exception's type, a test's name.
    pub subject: &'a [u8],
    start: usize,
    location: Option<Location>,
}

impl<'a> Notice<'a> {
    fn new(reporter: Reporter, kind: &'a str, start: usize) -> Self {
        Self { reporter, kind, subject: b"", start, location: None }
    }

    /// Reads a line, or the headline that was cut from one.
    pub fn read(line: &'a [u8]) -> Option<Self> {
        signal::ctest(line).or_else(|| cause::read(line)).or_else(|| signal::read(line))
    }
}

#[derive(Default)]
pub struct Fatal;

const CUES: [&str; 25] = [
    "ssertion ",
    "Check failed: ",
    " panicked at ",
    "terminate called ",
    "abi: terminating",
    "Fortran runtime error: ",
    " detected",
    "free(): ",
    "alloc(): ",
    "chunk(): ",
    "double free or ",
    "corrupted ",
    "ignal ",
    "ignal: ",
    "Segmentation fault",
    "Abort",
    "Bus error",
    "Illegal instruction",
    "Floating point exc",
    "breakpoint trap",
    "***Exception",
    "***Failed",
    "***Timeout",
    "   Passed ",
    "  Start ",
];

impl LogFormat for Fatal {
    fn cues(&self) -> &'static [&'static str] {
        &CUES
    }

    fn wakers(&self) -> &'static [&'static str] {
        &CUES
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        events.extend(Notice::read(line).map(|notice| {
            let is_still_running = matches!(notice.reporter, Reporter::Cause | Reporter::Handler);
            Event::Heading(Heading {
                format: (!is_still_running).then_some(NAME),
                crash: Some((printable(notice.kind.as_bytes()).into_owned(), notice.start)),
                location: notice.location,
                ..Heading::default()
            })
        }));
    }
}
