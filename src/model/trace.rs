//! Whole stacks, and the crashes that they belong to.

use std::sync::Arc;

use crate::model::answer::Answer;
use crate::model::crash::Crash;
use crate::model::frame::Frame;
use crate::model::test_mark::TestMark;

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

/// A stack with its answers, one for each frame.
pub struct Trace<'a> {
    pub format: &'static str,
    /// No format is known for its lines, and the binaries have proved one reading of them.
    pub is_guessed: bool,
    /// The first frame's place among all lines, those inside an envelope included.
    pub line: u64,
    /// The last frame's place, counted in the same way.
    pub last_line: u64,
    /// The first frame's line in the log, from 1.
    pub log_line: u64,
    pub crash: Option<&'a Arc<Crash>>,
    pub role: TraceRole,
    /// How many frames of the same stack were reported before these, after a pause or a limit.
    pub continues_after: usize,
    /// A single address that is no part of a stack, as in a `SUMMARY` line.
    pub is_aside: bool,
    /// The program printed its own stack, so the function that did so is its first frame.
    pub starts_in_printer: bool,
    pub frames: &'a [Frame],
    pub answers: &'a [Answer],
}

/// What the filter found in a log. A crash comes before its traces.
pub enum Finding<'a> {
    Crash(&'a Arc<Crash>),
    Trace(Trace<'a>),
    Test(&'a TestMark),
    /// What the user has to do for frames that have no addresses.
    Advice(&'static str),
    /// Lines from this one on look like frames, and no reading of them could be proved.
    Suspect {
        log_line: u64,
    },
    /// The trace that starts at `line` takes `added` more lines in the output than in the log.
    Growth {
        line: u64,
        added: u64,
    },
}
