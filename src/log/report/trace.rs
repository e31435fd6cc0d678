//! The trace that a process is printing, and the one answer to whether it has ended.

use super::draft::{FramePlace, HeldTrace};
use super::torn::Interlude;
use crate::log::parse::{Detail, FrameMatch, PcRule};
use crate::model::distance;
use crate::model::frame::{FrameState, Link, Offset, PcKind};
use crate::model::report::TraceKind;

const USUAL_LINE_BYTES: usize = 256;

/// What a frame is to the trace before it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Succession {
    /// Its next frame, with this link to the one before.
    Next(Link),
    /// A remark in the middle of it.
    Remark,
    /// The trace has ended, and this frame starts another.
    Other,
    /// The same, though only the lines between them say so. Another thread may have printed those.
    PerhapsOther,
    /// It is neither the next frame nor a first one, so two writers' frames are mixed.
    Stray,
}

#[derive(Clone)]
pub struct OpenTrace {
    pub held: HeldTrace,
    pub pcs: PcRule,
    /// A headline or a title has announced it, so it is not the next of many in a row.
    pub is_announced: bool,
    /// Its frames may be those of several stacks.
    pub is_mixed: bool,
    last_number: Option<u32>,
    /// The line of its latest frame, and where that frame starts.
    last_line: (Vec<u8>, usize),
    /// Other text follows its latest frame, so that frame's own line ending is still to come.
    owes_ending: bool,
}

impl OpenTrace {
    pub fn new(held: HeldTrace, pcs: PcRule, is_announced: bool) -> Self {
        let (last_number, last_line) = (None, (Vec::with_capacity(USUAL_LINE_BYTES), 0));
        Self {
            held,
            pcs,
            is_announced,
            is_mixed: false,
            last_number,
            last_line,
            owes_ending: false,
        }
    }

    pub fn is_numbered(&self) -> bool {
        self.last_number.is_some()
    }

    /// Whether `found` has the very next number.
    pub fn expects(&self, found: &FrameMatch) -> bool {
        let next = self.last_number.and_then(|last| last.checked_add(1));
        self.held.trace.format == found.frame_format.format
            && next.is_some()
            && next == found.number.as_ref().map(|number| number.value)
    }

    /// Whether the latest of `interlude` begins as its frames do, so that the next line is the rest of that.
    pub fn is_torn_in(&self, interlude: &Interlude) -> bool {
        interlude.count == 1 && interlude.ends_in_start_of(&self.last_line.0, self.last_line.1)
    }

    /// `found` is in the line `text`, which has come after `interlude`.
    pub fn succession(&self, found: &FrameMatch, text: &[u8], interlude: &Interlude) -> Succession {
        if self.held.trace.format != found.frame_format.format {
            return Succession::Other;
        }
        match (self.held.trace.kind, found.kind) {
            (_, TraceKind::Aside) => Succession::Remark,
            (TraceKind::Stack, TraceKind::Stack) => match (self.last_number, &found.number) {
                (Some(last), Some(next)) => self.by_number(found, (last, next.value), interlude),
                (None, None) => self.by_interlude(found, text, interlude),
                // It may have lost its number to the line above.
                (Some(_), None) if interlude.count == 1 => Succession::PerhapsOther,
                _ => Succession::Other,
            },
            _ => Succession::Other,
        }
    }

    fn by_number(
        &self,
        found: &FrameMatch,
        (last, next): (u32, u32),
        interlude: &Interlude,
    ) -> Succession {
        let is_close = interlude.count <= distance::CLOSE && !interlude.has_blank;
        // Some producers give inlined frames the number of the one that holds them.
        if next.checked_sub(1) == Some(last) || (is_close && next == last && !found.frame.is_raw())
        {
            return Succession::Next(Link::Adjacent);
        } else if is_close && next > last {
            return Succession::Next(Link::Hole);
        }
        // A debugger that is asked for one frame prints it again.
        let is_repeated = found.frame.address.is_none() || self.held.has_address_of(&found.frame);
        if interlude.count == 0 && next > found.frame_format.first_number && !is_repeated {
            Succession::Stray
        } else {
            Succession::Other
        }
    }

    fn by_interlude(&self, found: &FrameMatch, text: &[u8], interlude: &Interlude) -> Succession {
        let (last_line, last_start) = &self.last_line;
        let is_letter = |byte: &&u8| byte.is_ascii_alphabetic();
        let [before, last_before] =
            [&text[..found.start], &last_line[..*last_start]].map(|it| it.iter().filter(is_letter));
        // What may be ordinary text is a stack only among lines that begin with the same words.
        if found.frame.doubtful && !last_line.is_empty() && before.ne(last_before) {
            Succession::Other
        } else if interlude.count == 0 {
            Succession::Next(Link::Adjacent)
        } else if interlude.count > distance::CLOSE {
            Succession::Other
        } else if interlude.has_fragment_of(last_line, *last_start)
            || interlude.has_fragment_of(text, found.start)
        {
            Succession::Next(Link::Hole)
        } else if self.owes_ending && interlude.count == 1 && interlude.has_blank {
            Succession::Next(Link::Adjacent)
        } else if interlude.has_blank {
            Succession::Other
        } else if self.is_announced || found.is_known_caller {
            Succession::Next(Link::Gap)
        } else {
            Succession::PerhapsOther
        }
    }

    /// Whether it looks finished after `interlude`, though a later frame could still continue it.
    pub fn seems_over(&self, interlude: &Interlude) -> bool {
        interlude.has_blank || (interlude.count > 0 && self.held.trace.frames.len() > 1)
    }

    pub fn push(&mut self, mut place: FramePlace, text: &[u8], link: Link) {
        let found = &mut place.found;
        let is_first = self.held.trace.frames.is_empty() && link != Link::Hole;
        found.frame.pc = self.pcs.or(found.pcs).kind_of(is_first).unwrap_or(found.frame.pc);
        if link != Link::Adjacent {
            found.frame.link = link;
        }
        if self.is_mixed {
            found.frame.link = Link::Hole;
        }
        // A format that counts its lines takes the frame after a torn one for the first.
        let is_first_by_count = found.number.is_none() && self.held.trace.frames.is_empty();
        if is_first_by_count && link == Link::Hole && found.frame.pc == PcKind::Exact {
            found.frame.pc = PcKind::Return;
        }
        self.last_number = found.number.as_ref().map(|number| number.value);
        self.owes_ending = found.has_foreign_text;
        found.frame.may_be_torn |= found.has_foreign_text;
        if !place.is_shared && found.kind == TraceKind::Stack {
            self.last_line.0.clear();
            self.last_line.0.extend_from_slice(text);
            self.last_line.1 = found.start;
        }
        self.held.push(place);
    }

    /// The line after its latest frame may be the rest of that frame.
    pub fn doubt_latest(&mut self) {
        if let Some(last) = self.held.trace.frames.last_mut() {
            last.may_be_torn = true;
        }
    }

    /// None of its frames is known to have called the one above it.
    pub fn mix(&mut self) {
        (self.is_mixed, self.held.trace.is_disowned) = (true, true);
        self.held.trace.frames.iter_mut().skip(1).for_each(|frame| frame.link = Link::Hole);
    }

    /// Adds `detail` to its latest frame.
    pub fn describe(&mut self, detail: Detail) {
        let kind = self.held.trace.kind;
        let Some(frame) = self.held.trace.frames.last_mut() else { return };
        match detail {
            Detail::Location(location) => {
                frame.symbolized.get_or_insert_default().location.get_or_insert(location);
                frame.state = FrameState::Symbolized;
            }
            Detail::Module { build_id, base } => {
                frame.module.get_or_insert_default().build_id = build_id;
                frame.offset =
                    frame.address.and_then(|it| it.checked_sub(base)).map(Offset::FromBase);
            }
            Detail::Code(code) if kind == TraceKind::Alone => frame.code = Some(code.into()),
            Detail::Code(_) => {}
        }
    }
}
