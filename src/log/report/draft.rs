//! A report whose frames have no answers yet.

use std::sync::Arc;

use super::preamble::Preamble;
use super::unread::UnreadLines;
use crate::log::parse::FrameMatch;
use crate::log::text::LinePosition;
use crate::model::frame::{Frame, Link};
use crate::model::module_map::ModuleMap;
use crate::model::prefix::ProcessId;
use crate::model::report::{Report, Trace, TraceKind};

/// Frames of a trace's earlier part that still count as evidence.
const EARLIER_FRAMES: usize = 32;
const USUAL_FRAMES: usize = 8;

#[derive(Clone, Default)]
pub struct Draft {
    /// All but its traces.
    pub report: Report,
    pub process: ProcessId,
    /// The place among all lines at which it starts, or its latest part does.
    pub first_line: u64,
    pub traces: Vec<HeldTrace>,
    /// Lines that may be traces in an unknown format.
    pub unread: Option<Box<UnreadLines>>,
    /// What the lines above those say.
    pub preamble: Preamble,
    /// Those lie in a report of a known format, which has much besides its stacks.
    pub is_inside_report: bool,
    /// A limit has cut it off before its end.
    pub is_cut: bool,
    /// More traces, or a verdict on these, have been announced or are usual.
    pub awaits_more: bool,
    /// Its producer will mark its end, and has not done so yet.
    pub awaits_end: bool,
}

impl Draft {
    /// Where the first line that it needs starts in the log.
    pub fn first_held(&self) -> Option<u64> {
        self.traces.iter().filter_map(HeldTrace::first_held).min()
    }

    pub fn is_unanswered(&self) -> bool {
        self.traces.first().is_some_and(|held| held.trace.answers.is_empty())
    }

    /// Whether both hold the very same frames of the log.
    pub fn has_frames_of(&self, other: &Self) -> bool {
        let extent = |held: &HeldTrace| (held.id, held.trace.continues_after, held.places.len());
        self.traces.iter().map(extent).eq(other.traces.iter().map(extent))
    }

    pub fn awaits_map(&self) -> bool {
        self.traces.last().is_some_and(|trace| trace.awaits_map)
    }
}

/// A frame in its line.
#[derive(Clone)]
pub struct FramePlace {
    /// Its `frame` has been moved to the trace.
    pub found: FrameMatch,
    pub line: LinePosition,
    /// Other frames are on the same line.
    pub is_shared: bool,
}

/// A trace, or as much of one as a limit lets be held.
#[derive(Clone, Default)]
pub struct HeldTrace {
    /// Its frames are the last ones of its earlier part, and then this part's.
    pub trace: Trace,
    /// One for each frame of this part.
    pub places: Vec<FramePlace>,
    /// How deep in the stack the first of its frames lies.
    pub depth: usize,
    pub map: Arc<ModuleMap>,
    pub preamble: Preamble,
    /// It, or a trace before it, is in modules that may be described further down.
    pub awaits_map: bool,
    /// Nothing showed that it had ended when it was handed over.
    pub is_open: bool,
    /// A format has read its lines in vain, and it is the guesser's reading of them.
    pub is_reread: bool,
    /// Where its first part starts in the log, which tells it from other traces.
    pub id: u64,
}

impl HeldTrace {
    /// The empty trace that the frame at `place` is to start.
    pub fn starting_at(place: &FramePlace, map: &Arc<ModuleMap>) -> Self {
        let found = &place.found;
        let room = if found.kind == TraceKind::Stack { USUAL_FRAMES } else { 1 };
        let trace = Trace {
            format: found.frame_format.format,
            kind: found.kind,
            starts_in_printer: found.frame_format.starts_in_printer,
            frames: Vec::with_capacity(room),
            ..Trace::default()
        };
        let (places, id) = (Vec::with_capacity(room), place.line.source(found.span.start));
        Self { trace, places, id, map: Arc::clone(map), ..Self::default() }
    }
    pub fn push(&mut self, mut place: FramePlace) {
        if self.places.is_empty() {
            (self.trace.line, self.trace.log_line) = (place.line.number, place.line.log_line);
        }
        self.awaits_map |= place.found.awaits_map;
        self.trace.frames.push(std::mem::take(&mut place.found.frame));
        self.places.push(place);
    }

    /// How many of its frames belong to its earlier part.
    pub fn earlier(&self) -> usize {
        self.trace.frames.len() - self.places.len()
    }

    pub fn first_held(&self) -> Option<u64> {
        let ends = self.places.first().into_iter().chain(self.places.last());
        ends.map(|place| place.line.bytes.start).min()
    }

    /// Whether this is one frame that the next trace may show again, and alone can judge. A crash
    /// handler prints the faulting address that way, and a debugger the place where it stopped.
    pub fn is_lone(&self) -> bool {
        let ([frame], [FramePlace { found, .. }]) = (&self.trace.frames[..], &self.places[..])
        else {
            return false;
        };
        let is_stop = self.trace.kind == TraceKind::Alone && found.awaits_map;
        frame.is_raw() && (found.frame_format.starts_in_printer || found.awaits_stack || is_stop)
    }

    pub fn has_address_of(&self, other: &Frame) -> bool {
        other.address.is_some() && self.trace.frames.iter().any(|it| it.address == other.address)
    }

    /// Puts the `fault` that was printed apart in front of a stack that lacks it. The frame that
    /// follows the signal trampoline is then a caller.
    pub fn start_with(&mut self, fault: Self) {
        for frame in self.trace.frames.iter_mut().filter(|frame| frame.link == Link::Adjacent) {
            frame.link = Link::Caller;
        }
        self.trace.frames[0].link = Link::Gap;
        self.trace.frames.splice(0..0, fault.trace.frames);
        self.places.splice(0..0, fault.places);
        (self.trace.line, self.trace.log_line) = (fault.trace.line, fault.trace.log_line);
    }

    /// Puts the frames innermost first, as the engine takes them, if the producer printed them the other way.
    pub fn put_in_order(&mut self, has_last_frame: bool) {
        if !self.places.first().is_some_and(|place| place.found.frame_format.is_outermost_first) {
            return;
        }
        let earlier = self.earlier();
        let frames = &mut self.trace.frames;
        frames.drain(..earlier);
        frames.reverse();
        self.places.reverse();
        // A link is to the frame above, and that is now the one that was printed next.
        let mut link = if has_last_frame { Link::Adjacent } else { Link::Hole };
        for frame in frames {
            link = std::mem::replace(&mut frame.link, link);
        }
    }

    /// Takes the frames that are held, and stays as the empty part that the next ones go into.
    pub fn take_part(&mut self) -> Self {
        let forgotten = self.trace.frames.len().saturating_sub(EARLIER_FRAMES);
        let (frames, places) =
            (std::mem::take(&mut self.trace.frames), std::mem::take(&mut self.places));
        let mut part = Self { is_open: true, ..self.clone() };
        self.trace.frames = frames[forgotten..].to_vec();
        self.trace.continues_after += places.len();
        (self.depth, self.awaits_map) = (self.depth + forgotten, false);
        (part.trace.frames, part.places) = (frames, places);
        part
    }
}
