//! What a format can see in a line. Positions are in the text that it was given.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use super::frame_format::FrameFormat;
use crate::model::clue::Hint;
use crate::model::frame::{BuildId, CodeBytes, Frame, PcKind, Reliability};
use crate::model::headline::{Headline, Introduces};
use crate::model::module_map::Mapping;
use crate::model::report::{TraceKind, TraceRole};
use crate::model::source::Location;
use crate::model::test_mark::TestMark;

/// Each `start` is where the producer's own text begins. What comes before is the prefix,
/// which tells processes apart.
pub enum Event {
    Frame(Box<FrameMatch>),
    Heading(Heading),
    /// A line that tells of a crash and is no part of any format's report.
    Notice {
        /// The prefix ends here or earlier, since any text may come before such words.
        start: usize,
        headline: Headline,
        /// The prefix of the process that it is about, if that is not its own.
        about: Option<Vec<u8>>,
    },
    Mapping {
        start: usize,
        mapping: Mapping,
    },
    /// More about the frame on the line before.
    Detail {
        start: usize,
        detail: Detail,
    },
    /// More about the frames above, in a line that does not show where its prefix ends.
    Addendum(Addendum),
    /// The process's modules are to be forgotten.
    Reset {
        start: usize,
    },
    EndOfTrace {
        start: usize,
    },
    /// Nothing that follows belongs to this crash, or says where its modules were.
    EndOfReport {
        start: usize,
    },
    /// The format has something to remember from this line, which is ordinary text otherwise.
    Note {
        start: Option<usize>,
    },
    /// Several writers share the line's prefix, and its other events are those of the one called `name`.
    Writer {
        start: Option<usize>,
        name: Rc<[u8]>,
        /// Writers who may have been given each other's frames.
        confused: Vec<Rc<[u8]>>,
    },
    Test(TestMark),
    /// What the user has to do for frames that have no addresses.
    Advice(&'static str),
    /// What the line adds to a crash. It is ordinary text otherwise.
    Clue(Hint),
    /// Text that is rewritten without any lookup.
    Replace {
        span: Range<usize>,
        text: Vec<u8>,
    },
}

pub enum Detail {
    /// Its source place, so it is symbolized.
    Location(Location),
    /// The build id and the load address of its module.
    Module { build_id: Option<BuildId>, base: u64 },
    /// The instructions around it.
    Code(CodeBytes),
}

pub enum Addendum {
    /// What an earlier pass has written for the frame with this one's address.
    Answer(Box<Frame>),
    /// The hash of the file that all frames of the report are in.
    FileHash(Arc<str>),
    /// What the way in which the latest frame was found makes of it.
    Found(Reliability),
    /// It makes a crash of the latest report, if that is in its producer's format.
    Headline(Box<Headline>),
    EndOfStack,
    EndOfDump,
    /// The line belongs to the report, and is no gap in its stack.
    Nothing,
}

impl From<Addendum> for Event {
    fn from(addendum: Addendum) -> Self {
        Self::Addendum(addendum)
    }
}

impl Event {
    pub fn note_at(start: usize) -> Self {
        Self::Note { start: Some(start) }
    }

    /// Whether the line is ordinary text all the same, to other formats and to a trace.
    pub fn is_remark(&self) -> bool {
        matches!(self, Self::Test(_) | Self::Advice(_) | Self::Clue(_) | Self::Note { .. })
    }

    /// Whether ordinary text, or a trace in an unknown format, can look like this.
    pub fn is_doubtful(&self) -> bool {
        matches!(self, Self::Frame(found) if found.frame.doubtful)
    }

    /// Where the line's prefix ends, if this shows it.
    pub fn start(&self) -> Option<usize> {
        match self {
            Self::Frame(found) => {
                let may_be_text = found.frame.doubtful && found.number.is_none();
                (!may_be_text && !found.is_amid_text).then_some(found.start)
            }
            Self::Heading(Heading { start, .. })
            | Self::Note { start }
            | Self::Writer { start, .. } => *start,
            Self::Mapping { start, .. }
            | Self::Detail { start, .. }
            | Self::Reset { start }
            | Self::EndOfTrace { start }
            | Self::EndOfReport { start } => Some(*start),
            Self::Notice { .. } | Self::Test(_) | Self::Advice(_) | Self::Replace { .. } => None,
            Self::Clue(_) | Self::Addendum(_) => None,
        }
    }
}

/// A frame, and where it is in its line.
#[derive(Clone)]
pub struct FrameMatch {
    pub frame: Frame,
    pub frame_format: &'static FrameFormat,
    pub start: usize,
    /// What `frame_format` replaces. It is empty at the line's end if the format only appends.
    pub span: Range<usize>,
    /// A part of the line that the format prints again.
    pub kept: Range<usize>,
    /// Before `span`.
    pub number: Option<Number>,
    pub kind: TraceKind,
    /// Any text may come before it, so `start` is not where the prefix ends.
    pub is_amid_text: bool,
    /// Its line shows that it is not the first frame of its stack.
    pub is_known_caller: bool,
    /// Its module is described only further down, so it is held until the report ends.
    pub awaits_map: bool,
    /// The stack that follows has its address too, and is needed to place it.
    pub awaits_stack: bool,
    /// The next line may show its instructions.
    pub awaits_code: bool,
    /// Text that the format does not understand is in `span` or after it, so the answer is appended.
    pub has_foreign_text: bool,
    /// For a frame of which only its place in the trace tells what kind its address is.
    pub pcs: PcRule,
}

impl FrameMatch {
    pub fn new(
        frame: Frame,
        frame_format: &'static FrameFormat,
        start: usize,
        span: Range<usize>,
    ) -> Self {
        Self {
            frame,
            frame_format,
            start,
            kept: span.clone(),
            span,
            number: None,
            kind: TraceKind::Stack,
            is_amid_text: false,
            is_known_caller: false,
            awaits_map: false,
            awaits_stack: false,
            awaits_code: false,
            has_foreign_text: false,
            pcs: PcRule::default(),
        }
    }

    pub fn numbered(mut self, number: Number) -> Self {
        self.number = Some(number);
        self
    }

    pub fn of_kind(mut self, kind: TraceKind) -> Self {
        self.kind = kind;
        self
    }

    pub fn keeping(mut self, kept: Range<usize>) -> Self {
        self.kept = kept;
        self
    }

    pub fn awaiting_map(mut self) -> Self {
        self.awaits_map = true;
        self
    }
}

impl From<FrameMatch> for Event {
    fn from(found: FrameMatch) -> Self {
        Self::Frame(found.into())
    }
}

#[derive(Clone)]
pub struct Number {
    pub value: u32,
    /// Its digits.
    pub span: Range<usize>,
}

/// What kind the addresses in a trace are, in place of what each frame's own line suggests.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct PcRule {
    pub first: Option<PcKind>,
    pub rest: Option<PcKind>,
}

impl PcRule {
    /// As in the stack of a signal.
    pub const EXACT_FIRST: Self = Self { first: Some(PcKind::Exact), rest: None };

    /// This rule, and `other` where this one says nothing.
    pub fn or(self, other: Self) -> Self {
        Self { first: self.first.or(other.first), rest: self.rest.or(other.rest) }
    }

    pub fn kind_of(self, is_first: bool) -> Option<PcKind> {
        if is_first { self.first } else { self.rest }
    }
}

/// A line that introduces the next trace of its process, or a whole report.
#[derive(Clone, Default)]
pub struct Heading {
    pub start: Option<usize>,
    /// The only format whose traces it can introduce.
    pub format: Option<&'static str>,
    pub headline: Option<Box<Headline>>,
    /// Without one, a crash's first trace is its fault.
    pub role: Option<TraceRole>,
    pub pcs: PcRule,
}

impl Heading {
    pub fn crash(format: &'static str, headline: Headline, start: usize) -> Self {
        let introduces = Introduces::Format(format);
        let headline = Headline { producer: format, introduces, column: start, ..headline };
        Self { headline: Some(headline.into()), ..Self::of(format, start) }
    }

    /// It announces a trace in `format`, and says no more.
    pub fn of(format: &'static str, start: usize) -> Self {
        Self { start: Some(start), format: Some(format), ..Self::default() }
    }

    /// Words that say what the next trace is to its report, and that are a title only inside one.
    pub fn title(role: TraceRole) -> Self {
        Self { role: Some(role), ..Self::default() }
    }

    pub fn is_only_title(&self) -> bool {
        self.start.is_none() && self.format.is_none() && self.role.is_some()
    }

    pub fn with_role(self, role: TraceRole) -> Self {
        Self { role: Some(role), ..self }
    }

    pub fn at(self, start: usize) -> Self {
        Self { start: Some(start), ..self }
    }
}

impl From<Heading> for Event {
    fn from(heading: Heading) -> Self {
        Self::Heading(heading)
    }
}
