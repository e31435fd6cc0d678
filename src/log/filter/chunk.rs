//! A trace, or as much of one as is resolved at once.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use super::buffer::LineBuffer;
use crate::log::envelope::{Piece, Splice};
use crate::log::filter::rewrite::Change;
use crate::log::guess::{Column, Run};
use crate::log::parse::{FrameMatch, FrameRole};
use crate::model::crash::Crash;
use crate::model::frame::Frame;
use crate::model::process::Process;
use crate::model::test_mark::TestMark;
use crate::model::trace::TraceRole;
use bstr::ByteSlice;

/// Frames of earlier chunks that still count as evidence.
const EARLIER_FRAMES: usize = 32;
const USUAL_FRAMES: usize = 8;

/// Where a line is in its log.
#[derive(Clone)]
pub struct LinePosition {
    /// Counts the pieces of an envelope too, and so gives the order and the distances of lines.
    pub number: u64,
    /// The log's own line, from 1.
    pub log_line: u64,
    /// What the formats have read, if the log's own line is an envelope.
    pub piece: Option<Rc<Piece>>,
    /// Without its ending.
    pub bytes: Range<u64>,
    /// What lines that are added after it end in.
    pub ending: &'static [u8],
}

impl LinePosition {
    /// What the formats have read, with its colour codes.
    pub fn text<'a>(&'a self, buffer: &'a LineBuffer) -> &'a [u8] {
        self.piece.as_ref().map_or_else(|| buffer.get(self.bytes.clone()), |piece| &piece.text)
    }

    /// Where the byte `at` of that text is in the log.
    pub fn source(&self, at: usize) -> u64 {
        self.bytes.start + self.piece.as_ref().map_or(at, |piece| piece.source(at)) as u64
    }

    /// Adds the edits that make a change to that text. A line feed in it stands for a line's ending.
    pub fn edit(&self, (range, text): Change, edits: &mut Vec<Edit>) {
        let start = self.bytes.start;
        let mut add = |Splice { range, text, is_last }| {
            let text = if self.ending == b"\n" { text } else { text.replace("\n", self.ending) };
            edits.push(Edit {
                range: start + range.start as u64..start + range.end as u64,
                text,
                is_last,
            });
        };
        let splice = Splice { range, text, is_last: false };
        match &self.piece {
            Some(piece) => piece.wrap(splice, &mut add),
            None => add(splice),
        }
    }
}

/// A change to a part of the log.
pub struct Edit {
    pub range: Range<u64>,
    pub text: Vec<u8>,
    /// It goes after any other edit that starts at the same place.
    pub is_last: bool,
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
    pub is_guessed: bool,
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
            is_guessed: false,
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
        let ends = self.matches.first().into_iter().chain(self.matches.last());
        ends.map(|(_, line, _)| line).min_by_key(|line| line.number)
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
        matches!((&self.frames[..], &self.matches[..]), ([frame], [(found, ..)]) if frame.is_raw() && (found.frame_format.starts_in_printer || found.awaits_stack))
    }

    /// Whether the trace `next` has this one's first address among its callers.
    pub fn recurs_in(&self, next: &Self) -> bool {
        let address = self.frames.first().and_then(|frame| frame.address);
        let skipped = usize::from(self.frame_role != FrameRole::Aside);
        address.is_some() && next.frames.iter().skip(skipped).any(|frame| frame.address == address)
    }

    /// Puts the frames innermost first, as the engine takes them, if the producer printed them the other way.
    pub fn put_in_order(&mut self) {
        let is_reversed =
            self.matches.first().is_some_and(|(found, ..)| found.frame_format.is_outermost_first);
        if is_reversed {
            let earlier = self.earlier();
            let frames = Rc::make_mut(&mut self.frames);
            frames.drain(..earlier);
            frames.reverse();
            self.matches.reverse();
        }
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
    Test(TestMark),
    Advice(&'static str),
    Unknown(Box<UnknownLines>),
}

/// Lines that may be a trace in an unknown format.
pub struct UnknownLines {
    pub run: Run,
    pub columns: Vec<Column>,
    /// For each of the run's rows.
    pub positions: Vec<LinePosition>,
}

impl Ready {
    pub fn chunk(&self) -> Option<&TraceChunk> {
        match self {
            Self::Chunk(chunk) => Some(chunk),
            _ => None,
        }
    }
}
