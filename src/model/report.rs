//! Reports: a headline and the traces that were printed with it, each frame with its answer.

use crate::model::answer::Answer;
use crate::model::clue::Clue;
use crate::model::frame::Frame;
use crate::model::headline::Headline;
use crate::model::prefix::{Moment, Prefix};
use crate::model::test_mark::TestMark;

/// The format of the stack that an interpreter prints of its own frames.
pub const SCRIPT_FORMAT: &str = "python-script";

/// Whether a trace of this format stands for a crash's stack only until a native one comes. The other
/// such format is a dump of registers, which gives two frames at most.
pub fn gives_way(format: &str) -> bool {
    matches!(format, SCRIPT_FORMAT | "registers")
}

/// What a trace is to its report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TraceRole {
    Fault,
    Allocated,
    Freed,
    /// Another thread, or where a thread was created.
    Thread,
    Other,
}

impl TraceRole {
    pub fn name(self) -> &'static str {
        match self {
            Self::Fault => "fault",
            Self::Allocated => "allocated",
            Self::Freed => "freed",
            Self::Thread => "thread",
            Self::Other => "other",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TraceKind {
    #[default]
    Stack,
    /// One frame that stands for a stack, as where a debugger stopped.
    Alone,
    /// An address that the user asks about, which is no evidence of anything.
    Query,
    /// A remark on a stack, such as a `SUMMARY` line. It follows the verdict on that stack.
    Aside,
}

/// A stack with its answers, one for each frame.
#[derive(Clone, Default)]
pub struct Trace {
    pub format: &'static str,
    /// No format is known for its lines, and the binaries have proved one reading of them.
    pub is_guessed: bool,
    pub kind: TraceKind,
    /// The first frame's place among all lines, those inside an envelope included.
    pub line: u64,
    /// The first frame's line in the log, from 1.
    pub log_line: u64,
    /// A line above it has announced it.
    pub is_titled: bool,
    /// What that line calls it. A crash's first stack without a role is its fault.
    pub role: Option<TraceRole>,
    /// It may be another process's, wholly or in part, and so is no crash's.
    pub is_disowned: bool,
    /// How many frames of the same stack were reported before these, because of a limit.
    pub continues_after: usize,
    /// The program printed its own stack, so the function that did so is its first frame.
    pub starts_in_printer: bool,
    pub frames: Vec<Frame>,
    pub answers: Vec<Answer>,
    /// The frames that a pause in the log let out as they were, before their answers were sure.
    pub withheld: Vec<usize>,
    /// A pause let out answers that the rest of the report has since cast doubt on.
    pub is_retracted: bool,
}

/// What one process printed in one go. It has a headline, traces or both.
#[derive(Clone, Default)]
pub struct Report {
    /// Its writer, as far as that is sure.
    pub origin: Prefix,
    /// All that comes before its first line's own words. That starts with the prefix of its
    /// writer, and may go on with other text.
    pub lead: Prefix,
    pub headline: Option<Box<Headline>>,
    pub traces: Vec<Trace>,
    pub start: Moment,
    /// That of its last frame or its headline.
    pub end: Moment,
    /// Its first line in the log, from 1.
    pub log_line: u64,
    /// How many lines the rewriting has added before that.
    pub lines_added: u64,
    /// Its producer has marked its end.
    pub is_closed: bool,
    /// A limit cut it off from a report with the same `start`, which had the headline.
    pub is_continued: bool,
    /// The log has paused, and more of this report is sure or likely to follow.
    pub is_unfinished: bool,
}

impl Report {
    /// One that is only the line at `moment`.
    pub fn at(origin: Prefix, moment: Moment, log_line: u64) -> Self {
        let (lead, end) = (origin.clone(), moment.clone());
        Self { origin, lead, start: moment, end, log_line, ..Self::default() }
    }
}

/// What the filter finds in a log, in the order of the lines on which each starts.
#[derive(Clone)]
pub enum Finding {
    Report(Report),
    Test(TestMark),
    Clue(Clue),
    /// What the user has to do for frames that have no addresses.
    Advice(&'static str),
    /// Lines from this one on look like frames, and no reading of them could be proved.
    Suspect {
        log_line: u64,
    },
}
