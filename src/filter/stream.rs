//! The lines of one process, known by their prefix: its modules, its crash and its open trace.

use std::rc::Rc;
use std::sync::Arc;

use super::piece::{LinePosition, Piece, Ready};
use crate::dialect::{Heading, Sighting, Standing};
use crate::frame::PcKind;
use crate::limits;
use crate::process::{Mapping, Process};
use crate::source::Location;
use crate::trace::{Crash, Role};

/// Lines of its own process that may lie between two frames of a numbered or titled trace.
const NOISE_LINES: u32 = 8;
/// Lines of other processes after which a trace's frames are no longer held.
const QUIET_LINES: u64 = 1000;

/// A heading that no trace has taken up yet.
pub struct Introduction {
    pub heading: Heading,
    pub crash: Option<Arc<Crash>>,
}

struct OpenTrace {
    piece: Piece,
    /// Remarks between its frames. They go out after it, so that its verdict holds for them.
    asides: Vec<Piece>,
    dialect: &'static str,
    last_number: Option<u32>,
    last_line: u64,
    noise: u32,
    is_titled: bool,
    other_pcs: Option<PcKind>,
}

#[derive(Default)]
pub struct Stream {
    pub key: Vec<u8>,
    /// The last line that was its own.
    pub last_line: u64,
    process: Arc<Process>,
    trace: Option<OpenTrace>,
    /// Pieces that wait for a module map, and those behind them.
    waiting: Vec<Piece>,
    has_fresh_map: bool,
    /// The dialect whose frames lay in `process`. Another one's trace is another process's.
    map_user: Option<&'static str>,
    /// The crash that traces belong to, with the dialect that they must have.
    crash: Option<(Arc<Crash>, Option<&'static str>)>,
    has_fault: bool,
}

impl Stream {
    pub fn new(key: Vec<u8>) -> Self {
        Self { key, ..Self::default() }
    }

    pub fn has_open_trace(&self) -> bool {
        self.trace.is_some()
    }

    /// The first line that it still holds.
    pub fn first_held(&self) -> Option<&LinePosition> {
        let open = self.trace.iter().flat_map(|trace| [trace.asides.first(), Some(&trace.piece)]);
        // A remark may have changed places with the trace that follows it.
        let pieces = self.waiting.iter().take(2).chain(open.flatten());
        pieces.filter_map(Piece::first_line).min_by_key(|line| line.number)
    }

    /// Whether `sighting` is the next frame of the open trace.
    pub fn continues_with(&self, sighting: &Sighting) -> bool {
        let Some(trace) =
            self.trace.as_ref().filter(|trace| trace.dialect == sighting.form.dialect)
        else {
            return false;
        };
        let number = sighting.number.as_ref().map(|number| number.value);
        sighting.standing == Standing::InTrace
            && match (trace.last_number, number) {
                (Some(last), Some(next)) if trace.noise > NOISE_LINES => {
                    last.checked_add(1) == Some(next)
                }
                // Some producers give inlined frames the number of the one that holds them.
                (Some(last), Some(next)) => {
                    next > last || (next == last && sighting.frame.complete)
                }
                (last, next) => last.is_none() && next.is_none(),
            }
    }

    pub fn continue_trace(
        &mut self,
        mut sighting: Sighting,
        line: LinePosition,
        shares_line: bool,
        ready: &mut Vec<Ready>,
    ) {
        let Some(trace) = &mut self.trace else { return };
        let is_first = trace.piece.frames.is_empty();
        sighting.frame.pc = trace.other_pcs.filter(|_| !is_first).unwrap_or(sighting.frame.pc);
        trace.last_number = sighting.number.as_ref().map(|number| number.value);
        (trace.last_line, trace.noise) = (line.number, 0);
        trace.piece.push(sighting, line, shares_line);
        if trace.piece.sightings.len() >= limits::HELD_FRAMES {
            self.release_all(ready);
        }
    }

    /// Whether `sighting` is a remark in the middle of the open trace, which goes on after it.
    pub fn is_interrupted_by(&self, sighting: &Sighting) -> bool {
        sighting.standing == Standing::Aside
            && self.trace.as_ref().is_some_and(|trace| trace.dialect == sighting.form.dialect)
    }

    pub fn set_aside(
        &mut self,
        sighting: Sighting,
        line: LinePosition,
        shares_line: bool,
        ready: &mut Vec<Ready>,
    ) {
        let Some(trace) = &mut self.trace else { return };
        let (crash, process) = (trace.piece.crash.clone(), Arc::clone(&self.process));
        let mut aside = Piece::new(Standing::Aside, crash, Role::Other, process);
        aside.push(sighting, line, shares_line);
        trace.asides.push(aside);
        if trace.asides.len() >= limits::HELD_FRAMES {
            self.release_all(ready);
        }
    }

    pub fn place_last_frame(&mut self, location: Location) {
        let trace = self.trace.as_mut().filter(|trace| trace.noise == 0);
        if let Some(frame) =
            trace.and_then(|trace| Rc::make_mut(&mut trace.piece.frames).last_mut())
        {
            frame.shown.get_or_insert_default().location.get_or_insert(location);
            frame.complete = true;
        }
    }

    /// Starts a trace with `sighting`, under the headings that were seen since the last one.
    pub fn begin_trace(
        &mut self,
        mut sighting: Sighting,
        (line, shares_line): (LinePosition, bool),
        introductions: impl Iterator<Item = Introduction>,
        ready: &mut Vec<Ready>,
    ) {
        let (dialect, standing) = (sighting.form.dialect, sighting.standing);
        self.end_trace(ready);
        if std::mem::take(&mut self.has_fresh_map) {
            self.release_waiting(ready);
        }
        if self.map_user.take_if(|user| *user != dialect).is_some() {
            self.process = Arc::default();
        }
        let (mut role, mut other_pcs, mut is_titled) = (None, None, false);
        let mut first_pc = None;
        for Introduction { heading, crash } in introductions {
            if let Some(crash) = crash {
                (self.crash, self.has_fault) = (Some((crash, heading.dialect)), false);
                (role, first_pc, other_pcs) = (None, None, None);
            }
            if heading.dialect.is_none_or(|only| only == dialect) {
                (role, is_titled) = (heading.role.or(role), true);
                (first_pc, other_pcs) =
                    (heading.first_pc.or(first_pc), heading.other_pcs.or(other_pcs));
            }
        }
        let first_pc = first_pc.or(sighting.is_exact_if_first.then_some(PcKind::Exact));
        sighting.frame.pc = first_pc.unwrap_or(sighting.frame.pc);
        // A headline that is tied to no dialect has only the first trace after it.
        self.crash
            .take_if(|(_, only)| only.map_or(self.has_fault && !is_titled, |only| only != dialect));
        let crash = self.crash.as_ref().map(|(crash, _)| Arc::clone(crash));
        let is_fault = crash.is_some() && !self.has_fault && standing != Standing::Aside;
        let role = role.unwrap_or(if is_fault { Role::Fault } else { Role::Other });
        // A lone frame in a headline leaves the fault to the stack that follows it, too.
        self.has_fault |= role == Role::Fault && standing == Standing::InTrace;
        self.trace = Some(OpenTrace {
            piece: Piece::new(standing, crash, role, Arc::clone(&self.process)),
            asides: Vec::new(),
            dialect,
            last_number: None,
            last_line: line.number,
            noise: 0,
            is_titled,
            other_pcs,
        });
        self.continue_trace(sighting, line, shares_line, ready);
        if standing != Standing::InTrace {
            self.end_trace(ready);
        }
    }

    /// A line of this process that is no frame.
    pub fn other_line(&mut self, is_blank: bool, ready: &mut Vec<Ready>) {
        let Some(trace) = &mut self.trace else { return };
        trace.noise = trace.noise.saturating_add(1);
        let is_numbered = trace.last_number.is_some();
        let tolerates_noise = is_numbered || (trace.is_titled && trace.noise <= NOISE_LINES);
        if !tolerates_noise || (is_blank && !is_numbered) {
            self.end_trace(ready);
        } else if is_blank || trace.noise > NOISE_LINES {
            // It has most likely ended, but the next number would still continue it.
            trace.noise = trace.noise.max(NOISE_LINES + 1);
            self.cut_trace(ready);
        }
    }

    pub fn announce(&mut self, mapping: Mapping, ready: &mut Vec<Ready>) {
        self.end_trace(ready);
        (self.has_fresh_map, self.map_user) = (true, None);
        if !self.process.just_announced(&mapping) {
            Arc::make_mut(&mut self.process).announce(mapping);
        }
    }

    pub fn list_module(&mut self, index: usize, mapping: Mapping) {
        Arc::make_mut(&mut self.process).list(index, mapping);
    }

    pub fn reset(&mut self, ready: &mut Vec<Ready>) {
        self.end_trace(ready);
        self.release_waiting(ready);
        self.process = Arc::default();
    }

    pub fn end_report(&mut self, ready: &mut Vec<Ready>) {
        self.end_trace(ready);
        self.release_waiting(ready);
        self.crash = None;
    }

    pub fn end_trace(&mut self, ready: &mut Vec<Ready>) {
        if let Some(trace) = self.trace.take() {
            for piece in [trace.piece].into_iter().chain(trace.asides) {
                self.hand_over(piece, ready);
            }
        }
    }

    /// Lets go of what has been held for too long.
    pub fn expire(&mut self, now: &LinePosition, ready: &mut Vec<Ready>) {
        let is_overdue = |first: &LinePosition| {
            now.number - first.number > limits::HELD_LINES
                || now.bytes.end - first.bytes.start > limits::HELD_BYTES
        };
        if self.first_held().is_some_and(is_overdue) {
            self.release_all(ready);
        } else if self
            .trace
            .as_ref()
            .is_some_and(|trace| now.number - trace.last_line > QUIET_LINES)
        {
            self.cut_trace(ready);
        }
    }

    /// Lets go of everything. The trace stays open, with its evidence and its numbering.
    pub fn release_all(&mut self, ready: &mut Vec<Ready>) {
        self.cut_trace(ready);
        self.release_waiting(ready);
    }

    fn cut_trace(&mut self, ready: &mut Vec<Ready>) {
        let Some(trace) = &mut self.trace else { return };
        let mut pieces = std::mem::take(&mut trace.asides);
        if !trace.piece.sightings.is_empty() {
            let continuation = trace.piece.continuation();
            pieces.insert(0, std::mem::replace(&mut trace.piece, continuation));
        }
        for piece in pieces {
            self.hand_over(piece, ready);
        }
    }

    fn hand_over(&mut self, piece: Piece, ready: &mut Vec<Ready>) {
        if piece.sightings.is_empty() {
        } else if piece.awaits_map || !self.waiting.is_empty() {
            // A debugger shows where it stopped before the stack, which alone can judge the file.
            let mut preview = self.waiting.pop_if(|last| last.previews(&piece));
            preview.iter_mut().for_each(|preview| preview.standing = Standing::Aside);
            self.waiting.extend([piece].into_iter().chain(preview));
        } else {
            self.release(piece, ready);
        }
    }

    fn release(&mut self, piece: Piece, ready: &mut Vec<Ready>) {
        if self.map_user.is_none()
            && piece.frames.iter().any(|frame| self.process.mapping_of(frame).is_some())
        {
            self.map_user = piece.sightings.first().map(|(sighting, ..)| sighting.form.dialect);
        }
        ready.push(Ready::Piece(piece));
    }

    fn release_waiting(&mut self, ready: &mut Vec<Ready>) {
        self.has_fresh_map = false;
        // A remark that is printed above its trace still follows the verdict on it.
        self.waiting.sort_by_key(|piece| piece.awaits_map && piece.standing == Standing::Aside);
        for mut piece in std::mem::take(&mut self.waiting) {
            piece.process = Arc::clone(&self.process);
            self.release(piece, ready);
        }
    }
}
