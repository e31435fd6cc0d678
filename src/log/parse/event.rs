//! What a format can see in a line. Positions are in the text that it was given.

use std::ops::Range;

use super::frame_format::FrameFormat;
use crate::model::crash::Crash;
use crate::model::frame::{BuildId, CodeBytes, Frame, PcKind};
use crate::model::process::Mapping;
use crate::model::source::Location;
use crate::model::test_mark::TestMark;
use crate::model::trace::TraceRole;

/// Each `start` is where the producer's own text begins. What comes before is the prefix,
/// which tells processes apart.
pub enum Event {
    Frame(FrameMatch),
    Heading(Heading),
    Mapping {
        start: usize,
        mapping: Mapping,
    },
    /// An entry of the list that `Frame::module_index` counts in.
    ListedModule {
        start: usize,
        index: usize,
        mapping: Mapping,
    },
    /// The source place of the frame on the line before, which is then symbolized.
    Location {
        start: usize,
        location: Location,
    },
    /// The build id and the load address of the module of the frame on the line before.
    Module {
        start: usize,
        build_id: Option<BuildId>,
        base: u64,
    },
    /// The instructions around the frame on the line before.
    Code {
        start: usize,
        code: CodeBytes,
    },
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
    Test(TestMark),
    /// The line's other events are those of the process with this prefix, whatever the line starts with.
    Prefix(Vec<u8>),
    /// What the user has to do for frames that have no addresses.
    Advice(&'static str),
    /// Text that is rewritten without any lookup.
    Replace {
        span: Range<usize>,
        text: Vec<u8>,
    },
}

impl Event {
    /// Whether the line is ordinary text all the same, to other formats and to a trace.
    pub fn is_remark(&self) -> bool {
        matches!(self, Self::Test(_) | Self::Advice(_))
    }
}

/// A frame, and where it is in its line.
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
    pub frame_role: FrameRole,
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
            frame_role: FrameRole::InTrace,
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

    pub fn frame_role(mut self, frame_role: FrameRole) -> Self {
        self.frame_role = frame_role;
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
        Self::Frame(found)
    }
}

#[derive(Clone)]
pub struct Number {
    pub value: u32,
    /// Its digits.
    pub span: Range<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FrameRole {
    InTrace,
    /// A trace of one frame.
    Alone,
    /// An address that the user asks about, which is no evidence of anything.
    Query,
    /// A remark on a trace, such as a `SUMMARY` line. It follows the verdict on that trace.
    Aside,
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

/// The line that starts the report of a crash.
pub struct Headline {
    pub crash: Crash,
    pub start: usize,
    /// It is no part of any format's report, and may have been printed in the middle of one.
    pub is_notice: bool,
}

/// A line that introduces the next trace with its prefix, or a whole report.
#[derive(Default)]
pub struct Heading {
    /// The only format whose traces it can introduce.
    pub format: Option<&'static str>,
    pub headline: Option<Headline>,
    /// Without one, a crash's first trace is its fault.
    pub role: Option<TraceRole>,
    pub pcs: PcRule,
}

impl Heading {
    pub fn crash(format: &'static str, crash: Crash, start: usize) -> Self {
        let headline =
            Headline { crash: Crash { producer: format, ..crash }, start, is_notice: false };
        Self { format: Some(format), headline: Some(headline), ..Self::default() }
    }

    /// Whether it says nothing but what the next trace is to its report, whatever its format.
    pub fn is_only_title(&self) -> bool {
        self.format.is_none()
            && self.headline.is_none()
            && self.role.is_some()
            && self.pcs == PcRule::default()
    }

    pub fn title(role: TraceRole) -> Self {
        Self { role: Some(role), ..Self::default() }
    }
}

impl From<Heading> for Event {
    fn from(heading: Heading) -> Self {
        Self::Heading(heading)
    }
}
