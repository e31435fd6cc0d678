//! A trace, or as much of one as is resolved at once.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use crate::filter::rewrite::Change;
use crate::model::crash::Crash;
use crate::model::frame::Frame;
use crate::model::process::Process;
use crate::model::trace::TraceRole;
use crate::parse::{FrameMatch, FrameRole};

/// Frames of earlier chunks that still count as evidence.
const EARLIER_FRAMES: usize = 32;
const USUAL_FRAMES: usize = 8;

/// Where a line is in its log.
#[derive(Clone)]
pub struct LinePosition {
    /// From 1.
    pub number: u64,
    /// Without its ending.
    pub bytes: Range<u64>,
    /// What lines that are added after it end in.
    pub ending: &'static [u8],
}

impl LinePosition {
    pub fn edit(&self, (range, text): Change) -> Edit {
        let start = self.bytes.start;
        Edit { range: start + range.start as u64..start + range.end as u64, text }
    }
}

/// A change to a part of the log.
pub struct Edit {
    pub range: Range<u64>,
    pub text: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cut {
    Pause,
    Limit,
}

pub struct TraceChunk {
    /// The last frames of earlier chunks, then this one's. Few traces go on after a chunk, so
    /// they are copied only then.
    pub frames: Rc<Vec<Frame>>,
    /// Each of this chunk's frames in its line, and whether other frames share that.
    pub matches: Vec<(FrameMatch, LinePosition, bool)>,
    /// How deep in the stack the first of `frames` lies.
    pub depth: usize,
    pub frame_role: FrameRole,
    pub crash: Option<Arc<Crash>>,
    pub role: TraceRole,
    pub process: Arc<Process>,
    pub awaits_map: bool,
    /// It was handed over before its trace or its report had ended.
    pub cut: Option<Cut>,
    /// How many numbers the lines added to this trace have taken so far.
    pub numbers_added: Rc<Cell<u32>>,
}

impl TraceChunk {
    pub fn new(
        frame_role: FrameRole,
        crash: Option<Arc<Crash>>,
        role: TraceRole,
        process: Arc<Process>,
    ) -> Self {
        Self {
            frames: Rc::default(),
            matches: Vec::new(),
            depth: 0,
            frame_role,
            crash,
            role,
            process,
            awaits_map: false,
            cut: None,
            numbers_added: Rc::default(),
        }
    }

    pub fn push(&mut self, mut found: FrameMatch, line: LinePosition, shares_line: bool) {
        if self.matches.is_empty() {
            let forgotten = self.frames.len().saturating_sub(EARLIER_FRAMES);
            let room = if self.frame_role == FrameRole::InTrace { USUAL_FRAMES } else { 1 };
            let mut frames = Vec::with_capacity(room);
            frames.extend_from_slice(&self.frames[forgotten..]);
            (self.frames, self.depth) = (Rc::new(frames), self.depth + forgotten);
            self.matches.reserve_exact(room);
        }
        Rc::make_mut(&mut self.frames).push(std::mem::take(&mut found.frame));
        self.awaits_map |= found.awaits_map;
        self.matches.push((found, line, shares_line));
    }

    /// How many of `frames` belong to earlier chunks.
    pub fn earlier(&self) -> usize {
        self.frames.len() - self.matches.len()
    }

    pub fn first_line(&self) -> Option<&LinePosition> {
        self.matches.first().map(|(_, line, _)| line)
    }

    /// Whether this is a lone frame that the trace `next` shows again.
    pub fn previews(&self, next: &Self) -> bool {
        let address = self.frames.first().and_then(|frame| frame.address);
        self.frame_role == FrameRole::Alone
            && address.is_some()
            && next.frame_role == FrameRole::InTrace
            && next.frames.iter().any(|frame| frame.address == address)
    }

    /// Whether this is the only frame of a trace that a program printed. A crash handler may print
    /// the faulting address that way, and only its stack can then show that it is no return address.
    pub fn is_lone(&self) -> bool {
        matches!((&self.frames[..], &self.matches[..]), ([frame], [(found, ..)]) if frame.is_raw() && found.frame_format.starts_in_printer)
    }

    /// Whether the trace `next` has this one's first address among its callers.
    pub fn recurs_in(&self, next: &Self) -> bool {
        let address = self.frames.first().and_then(|frame| frame.address);
        address.is_some() && next.frames.iter().skip(1).any(|frame| frame.address == address)
    }

    /// The empty chunk that the rest of this trace would go into.
    pub fn continuation(&self) -> Self {
        Self {
            frames: Rc::clone(&self.frames),
            depth: self.depth,
            numbers_added: Rc::clone(&self.numbers_added),
            ..Self::new(self.frame_role, self.crash.clone(), self.role, Arc::clone(&self.process))
        }
    }
}

/// What is ready to be resolved and reported, in the order in which it became so.
pub enum Ready {
    Crash(Arc<Crash>),
    Chunk(TraceChunk),
}

impl Ready {
    pub fn chunk(&self) -> Option<&TraceChunk> {
        match self {
            Self::Chunk(chunk) => Some(chunk),
            Self::Crash(_) => None,
        }
    }
}
