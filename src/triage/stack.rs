//! As much of a trace as a signature and a report need.

use std::sync::Arc;

use super::blame::Blame;
use crate::model::answer::{Answer, Reason};
use crate::model::frame::{Frame, FrameState, Link, Offset, PcKind};
use crate::model::report::{Trace, TraceRole, gives_way};
use crate::model::source::{Location, SourceFrame};

use crate::symbols::names::runtime;

use crate::util::limits;
use crate::util::text::{base_name, printable};

/// A signal handler's frames and the way to `abort` lie within this many of a stack's top.
const HANDLER_FRAMES: usize = 32;

/// The same for the frames of the program's own handler.
const PRINTER_FRAMES: usize = 8;

/// One function of a stack.
#[derive(Clone)]
pub struct StackFrame {
    /// Where it has no name, its module and offset.
    pub label: String,
    pub short_label: String,
    pub location: Option<Location>,
    pub module: Option<String>,
    pub(super) normalized_name: String,
    pub(super) is_named: bool,
    /// Only this program adds such frames, so they are no part of a signature.
    pub(super) is_restored: bool,
    pub is_in_app: bool,
    /// Only the log names its place, and no debug information does.
    pub is_logged: bool,
    /// It is the innermost function at the address where a signal struck.
    is_interrupted: bool,
    /// Its module is at hand, and the engine would not name it from that file.
    pub(super) is_refused: bool,
    /// A line that is no frame lies just above it.
    follows_gap: bool,
    /// A frame is missing just above it, or it is what is left of one.
    follows_hole: bool,
}

#[derive(Clone)]
pub struct Stack {
    pub role: TraceRole,
    pub frames: Vec<StackFrame>,
    /// How many frames the log printed.
    pub(super) depth: usize,
    /// It is an interpreter's own frames or a dump of registers, and gives way to a native stack.
    pub(super) is_of_script: bool,
    pub(super) is_guessed: bool,
    starts_in_printer: bool,
    /// Its first frame is where the program was stopped, so no handler's frames lie above that.
    starts_exact: bool,
    /// A signal's handler may have printed it.
    pub(super) is_of_signal: bool,
    /// A signal's handler has announced it.
    pub(super) is_from_handler: bool,
}

impl Stack {
    pub(super) fn new(trace: &Trace, role: TraceRole, blame: &Blame) -> Self {
        let starts_exact = trace.answers.first().is_some_and(|first| first.pc == PcKind::Exact);
        let mut stack = Self {
            role,
            frames: Vec::new(),
            depth: 0,
            is_of_script: gives_way(trace.format),
            is_guessed: trace.is_guessed,
            // Nothing else is known of a guessed format, and a return address is no fault's.
            starts_in_printer: trace.starts_in_printer || (trace.is_guessed && !starts_exact),
            starts_exact,
            is_of_signal: false,
            is_from_handler: false,
        };
        stack.extend(trace, blame);
        stack
    }

    pub(super) fn extend(&mut self, trace: &Trace, blame: &Blame) {
        self.depth += trace.frames.len();
        let frames = trace.frames.iter().zip(&trace.answers);
        let room = limits::REPORTED_FRAMES.saturating_sub(self.frames.len());
        let functions = frames.flat_map(|(frame, answer)| {
            let logged = answer.symbols.is_empty().then(|| logged_symbols(frame, blame));
            let symbols = answer.symbols.iter().cloned().chain(logged.into_iter().flatten());
            let is_interrupted =
                answer.pc == PcKind::Exact && (frame.pc != PcKind::Exact || trace.is_guessed);
            symbols.zip(0..).map(move |(symbol, depth)| StackFrame {
                is_interrupted: depth == 0 && is_interrupted,
                follows_gap: depth == 0 && frame.link == Link::Gap,
                follows_hole: depth == 0 && (frame.link == Link::Hole || is_misread(frame, answer)),
                ..StackFrame::new(symbol, frame, answer, blame)
            })
        });
        self.frames.extend(functions.take(room));
    }

    /// The in-app frames, from the one that is to blame down to `main`. None if that one may be missing.
    pub fn in_app_frames(&self) -> Vec<&StackFrame> {
        if self.lacks_culprit() { Vec::new() } else { self.printed_in_app_frames() }
    }

    /// Whether a frame is missing that could be the one to blame, or could show which is.
    pub(super) fn lacks_culprit(&self) -> bool {
        if !self.frames.iter().any(|frame| frame.follows_hole) {
            return false;
        }
        let handler = self.handler_frames();
        let in_app = self.printed_in_app_frames();
        let culprit = in_app.iter().find(|frame| frame.location.is_some()).or(in_app.first());
        let mut needed = match culprit.and_then(|frame| self.frames.element_offset(frame)) {
            Some(index) => index + 1,
            None => self.frames.len(),
        };
        // The missing frame may be the trampoline, and all above it the handler's.
        if self.is_of_signal && !self.starts_exact && handler == 0 {
            needed = needed.max(PRINTER_FRAMES + 1);
        }
        self.frames.iter().take(needed).skip(handler).any(|frame| frame.follows_hole)
    }

    /// Whether any of its frames is on the line of `place`.
    pub(super) fn has_line(&self, place: &Location) -> bool {
        let name = base_name(place.file.path.as_bytes());
        let mut places = self.frames.iter().flat_map(|frame| &frame.location);
        places.any(|own| own.line == place.line && base_name(own.file.path.as_bytes()) == name)
    }

    /// Its first frame is not the one that its producer printed first.
    pub(super) fn lose_top(&mut self) {
        if let Some(first) = self.frames.first_mut() {
            first.follows_hole = true;
        }
    }

    /// Whether both show the same functions at the same lines.
    pub(super) fn has_frames_of(&self, other: &Self) -> bool {
        let is_same = |(one, other): (&StackFrame, &StackFrame)| {
            one.normalized_name == other.normalized_name && one.location == other.location
        };
        self.frames.len() == other.frames.len()
            && self.frames.iter().zip(&other.frames).all(is_same)
    }

    /// Whether it ends in the program's own code, short of `main`.
    pub(super) fn is_cut_short(&self) -> bool {
        self.frames.last().is_some_and(|last| last.is_in_app && last.is_named)
            && !self.frames.iter().any(StackFrame::is_main)
    }

    fn printed_in_app_frames(&self) -> Vec<&StackFrame> {
        let below_handler = &self.frames[self.handler_frames()..];
        let mut in_app: Vec<_> = below_handler.iter().filter(|frame| frame.is_in_app).collect();

        if let Some(main) = in_app.iter().position(|frame| frame.is_main()) {
            in_app.truncate(main + 1);
        }
        let helpers =
            in_app.iter().take_while(|frame| runtime::is_failure_helper(&frame.normalized_name));
        in_app.split_off(helpers.count().min(in_app.len().saturating_sub(1)))
    }

    /// The same frames with the runtime's that lie between them.
    pub fn around_in_app_frames(&self) -> &[StackFrame] {
        let in_app = self.in_app_frames();
        let index = |frame: Option<&&StackFrame>| self.frames.element_offset(frame?);
        match (index(in_app.first()), index(in_app.last())) {
            (Some(first), Some(last)) => &self.frames[first..=last],
            _ => &[],
        }
    }

    /// How many frames at the top ran only after the crash.
    fn handler_frames(&self) -> usize {
        let last_in_app = self.frames.iter().rposition(|frame| frame.is_in_app && frame.is_named);
        let top = &self.frames[..last_in_app.map_or(0, |last| last + 1).min(HANDLER_FRAMES)];
        let named = top.iter().rposition(|frame| runtime::is_gate(&frame.normalized_name));
        // The trampoline may have no name, or no line that was read. Then a signal must be known of.
        let could_be_blamed =
            |frame: &StackFrame| frame.is_in_app && (frame.is_named || frame.is_refused);
        let may_be_handler = |above: &[StackFrame]| {
            above.iter().any(could_be_blamed) && !above.iter().any(StackFrame::is_main)
        };
        let is_below_handler = |&at: &usize| {
            top[at + 1].is_interrupted
                && (!top[at].is_in_app || (self.is_of_signal && may_be_handler(&top[..=at])))
        };
        let seen = (0..top.len().saturating_sub(1)).rfind(is_below_handler);
        let gate = named.max(seen).or_else(|| self.likely_trampoline(top));
        gate.map_or(0, |gate| gate + 1).min(top.len().saturating_sub(1))
    }

    /// The place of the last frame before the interrupted one, if a handler has printed its own frames in `top`.
    fn likely_trampoline(&self, top: &[StackFrame]) -> Option<usize> {
        if !self.is_of_signal || !self.starts_in_printer {
            return None;
        }
        // Without the C library's symbols, its first frame under a handler is the trampoline.
        let is_own = |frame: &StackFrame| {
            frame.is_in_app && (frame.is_named || frame.is_refused || !self.is_guessed)
        };
        if let Some(last_own) = top.windows(2).position(|it| is_own(&it[0]) && !is_own(&it[1])) {
            return Some(last_own);
        }
        if !self.is_from_handler || self.starts_exact {
            return None;
        }
        // Without that frame, it is the one line among the first that was not read.
        let mut gaps = (1..top.len().min(PRINTER_FRAMES)).filter(|&at| top[at].follows_gap);
        match (gaps.next(), gaps.next()) {
            (Some(gap), None) => Some(gap - 1),
            _ => None,
        }
    }
}

/// Whether another writer's text may have become a part of the frame's module or name.
fn is_misread(frame: &Frame, answer: &Answer) -> bool {
    let has_place = frame.symbolized.as_ref().is_some_and(|logged| logged.location.is_some());
    frame.may_be_torn && answer.symbols.is_empty() && !has_place && !answer.in_system
}

/// What the log itself says of a frame.
fn logged_symbols(frame: &Frame, blame: &Blame) -> impl Iterator<Item = SourceFrame> {
    let mut logged = frame.symbolized.as_deref().cloned().unwrap_or_default();
    let symbol = || Some(Arc::from(printable(&frame.symbol.as_ref()?.name)));
    let signal = || (frame.state == FrameState::Marker).then(|| runtime::SIGNAL_FRAME.into());
    logged.function = logged.function.or_else(symbol).or_else(signal);
    [logged].into_iter().chain(frame.symbolized_outer.iter().cloned()).map(|logged| SourceFrame {
        location: logged.location.map(|location| blame.path_map.apply(location)),
        ..logged
    })
}

impl StackFrame {
    /// A library without symbols passes the blame to its caller. A frame that only could not be
    /// trusted does not, since the bug may well be in it.
    pub(super) fn keeps_blame(&self) -> bool {
        self.is_refused && !self.is_named
    }

    pub(super) fn has_line(&self) -> bool {
        self.location.as_ref().is_some_and(|place| place.line > 0)
    }

    fn is_main(&self) -> bool {
        self.normalized_name.rsplit("::").next() == Some("main")
    }

    fn new(symbol: SourceFrame, frame: &Frame, answer: &Answer, blame: &Blame) -> Self {
        let logged = frame.module.as_ref().map(|module| &module.path[..]);
        let module = logged.or(answer.module.as_deref().map(str::as_bytes));
        let module = module.map(|path| clipped(&printable(base_name(path))).to_owned());
        let position =
            || format!("{}+{:#x}", module.as_deref().unwrap_or("??"), offset(frame, answer));
        let label =
            |name: Option<&str>| name.map_or_else(position, |name| clipped(name).to_owned());
        let traits = blame.traits(&symbol);
        let (label, short_label) = (label(symbol.function()), label(traits.short_name.as_deref()));
        // A stub is no function of its own, so a signature has its position.
        let is_stub = !answer.symbols.is_empty() && label.ends_with(SourceFrame::STUB_MARK);
        let symbol = if is_stub { SourceFrame::default() } else { symbol };
        let normalized_name =
            traits.normalized_name.clone().filter(|_| !is_stub).unwrap_or_else(position);
        Self {
            is_in_app: blame.is_in_app(&symbol, frame, answer),
            is_named: symbol.function.is_some(),
            short_label,
            is_restored: symbol.tail_call,
            follows_hole: false,
            follows_gap: false,
            is_interrupted: false,
            is_logged: answer.symbols.is_empty(),
            is_refused: matches!(answer.reason(), Some(Reason::Ambiguous | Reason::WrongBuild)),
            location: symbol.location.filter(|at| at.file.path.len() <= limits::REPORTED_BYTES),
            normalized_name: clipped(&normalized_name).to_owned(),
            label,
            module,
        }
    }
}

/// A number that is the same wherever the module was loaded.
fn offset(frame: &Frame, answer: &Answer) -> u64 {
    const WITHIN_PAGE: u64 = 0xfff;
    match frame.offset {
        Some(
            Offset::Address(offset)
            | Offset::FromBase(offset)
            | Offset::AddressOrFromBase(offset)
            | Offset::InFile(offset)
            | Offset::FromCodePage(offset)
            | Offset::FromText(offset),
        ) => offset,
        Some(Offset::InCodeMapping { distance, .. }) => distance.into(),
        None => answer.offset.unwrap_or(frame.address.unwrap_or(0) & WITHIN_PAGE),
    }
}

pub(super) fn clipped(text: &str) -> &str {
    &text[..text.floor_char_boundary(limits::REPORTED_BYTES)]
}
