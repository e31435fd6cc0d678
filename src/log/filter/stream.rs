//! The lines of one process, known by their prefix: its modules, its crash and its open trace.

use std::rc::Rc;
use std::sync::Arc;

use super::chunk::{Cut, LinePosition, Ready, TraceChunk};
use crate::log::parse::{FrameMatch, FrameRole, Heading, PcRule};
use crate::model::crash::{Crash, Reporter};
use crate::model::frame::{BuildId, CodeBytes, FrameState, Offset};
use crate::model::process::{Mapping, Process};
use crate::model::source::Location;
use crate::model::trace::TraceRole;
use crate::util::limits;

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
    chunk: TraceChunk,
    /// Remarks between its frames. They go out after it, so that its verdict holds for them.
    asides: Vec<TraceChunk>,
    format: &'static str,
    last_number: Option<u32>,
    last_line: u64,
    noise: u32,
    is_titled: bool,
    pcs: PcRule,
    /// Notices that came between its frames. They are reported after it.
    notices: Vec<Arc<Crash>>,
}

#[derive(Default)]
pub struct Stream {
    pub key: Vec<u8>,
    /// The last line that was its own.
    pub last_line: u64,
    process: Arc<Process>,
    trace: Option<OpenTrace>,
    /// Chunks that wait for a module map, and those behind them.
    waiting: Vec<TraceChunk>,
    /// A trace of one frame, which waits a few lines for a stack that has its address too.
    lone: Option<(TraceChunk, u32)>,
    has_fresh_map: bool,
    /// The format whose frames lay in `process`. Another one's trace is another process's.
    map_user: Option<&'static str>,
    /// The crash that traces belong to, with the format that they must have.
    crash: Option<(Arc<Crash>, Option<&'static str>)>,
    has_fault: bool,
}

impl Stream {
    pub fn new(key: Vec<u8>) -> Self {
        Self { key, ..Self::default() }
    }

    /// Whether it has an open trace, or buffers any line.
    pub fn is_active(&self) -> bool {
        self.trace.is_some() || !self.waiting.is_empty() || self.lone.is_some()
    }

    /// The first line that it still holds.
    pub fn first_held(&self) -> Option<&LinePosition> {
        let open = self.trace.iter().flat_map(|trace| [trace.asides.first(), Some(&trace.chunk)]);
        // A remark may have changed places with the trace that follows it.
        let chunks = self
            .waiting
            .iter()
            .take(2)
            .chain(open.flatten())
            .chain(self.lone.iter().map(|(lone, _)| lone));
        chunks.filter_map(TraceChunk::first_line).min_by_key(|line| line.number)
    }

    /// Whether `found` is the next frame of the open trace.
    pub fn continues_with(&self, found: &FrameMatch) -> bool {
        let Some(trace) =
            self.trace.as_ref().filter(|trace| trace.format == found.frame_format.format)
        else {
            return false;
        };
        let number = found.number.as_ref().map(|number| number.value);
        found.frame_role == FrameRole::InTrace
            && match (trace.last_number, number) {
                (Some(last), Some(next))
                    if trace.noise > NOISE_LINES || !trace.notices.is_empty() =>
                {
                    last.checked_add(1) == Some(next)
                }
                // Some producers give inlined frames the number of the one that holds them.
                (Some(last), Some(next)) => next > last || (next == last && !found.frame.is_raw()),
                (last, next) => last.is_none() && next.is_none(),
            }
    }

    pub fn continue_trace(
        &mut self,
        mut found: FrameMatch,
        line: LinePosition,
        shares_line: bool,
        ready: &mut Vec<Ready>,
    ) {
        let Some(trace) = &mut self.trace else { return };
        let is_first = trace.chunk.frames.is_empty();
        found.frame.pc = trace.pcs.or(found.pcs).kind_of(is_first).unwrap_or(found.frame.pc);
        let number = found.number.as_ref().map(|number| number.value);
        found.frame.follows_gap |=
            trace.last_number.zip(number).is_some_and(|(last, next)| next.wrapping_sub(last) > 1);
        trace.last_number = number;
        (trace.last_line, trace.noise) = (line.number, 0);
        trace.chunk.push(found, line, shares_line);
        if trace.chunk.matches.len() >= limits::HELD_FRAMES {
            self.release_all(Some(Cut::Limit), ready);
        }
    }

    /// Whether `found` is a remark in the middle of the open trace, which goes on after it.
    pub fn is_interrupted_by(&self, found: &FrameMatch) -> bool {
        found.frame_role == FrameRole::Aside
            && self.trace.as_ref().is_some_and(|trace| trace.format == found.frame_format.format)
    }

    pub fn set_aside(
        &mut self,
        found: FrameMatch,
        line: LinePosition,
        shares_line: bool,
        ready: &mut Vec<Ready>,
    ) {
        let Some(trace) = &mut self.trace else { return };
        let (crash, process) = (trace.chunk.crash.clone(), Arc::clone(&self.process));
        let mut aside = TraceChunk::new(FrameRole::Aside, crash, TraceRole::Other, process);
        aside.push(found, line, shares_line);
        trace.asides.push(aside);
        if trace.asides.len() >= limits::HELD_FRAMES {
            self.release_all(Some(Cut::Limit), ready);
        }
    }

    pub fn place_last_frame(&mut self, location: Location) {
        let trace = self.trace.as_mut().filter(|trace| trace.noise == 0);
        if let Some(frame) =
            trace.and_then(|trace| Rc::make_mut(&mut trace.chunk.frames).last_mut())
        {
            frame.symbolized.get_or_insert_default().location.get_or_insert(location);
            frame.state = FrameState::Symbolized;
        }
    }

    pub fn identify_last_frame(&mut self, build_id: Option<BuildId>, base: u64) {
        let trace = self.trace.as_mut().filter(|trace| trace.noise == 0);
        if let Some(frame) =
            trace.and_then(|trace| Rc::make_mut(&mut trace.chunk.frames).last_mut())
        {
            frame.module.get_or_insert_default().build_id = build_id;
            frame.offset = frame.address.and_then(|it| it.checked_sub(base)).map(Offset::FromBase);
        }
    }

    /// Gives up its trace if that has no heading and one frame, on however many lines.
    pub fn take_only_frame(&mut self) -> Option<Vec<(FrameMatch, LinePosition, bool)>> {
        let is_single = |trace: &mut OpenTrace| {
            let frames = &trace.chunk.frames;
            let is_plain = !trace.is_titled
                && trace.chunk.crash.is_none()
                && trace.asides.is_empty()
                && trace.notices.is_empty();
            is_plain
                && trace.chunk.earlier() == 0
                && frames.iter().all(|it| it.address == frames[0].address)
        };
        let TraceChunk { frames, matches, .. } = self.trace.take_if(is_single)?.chunk;
        let whole = |((found, line, shares_line), frame)| {
            (FrameMatch { frame, ..found }, line, shares_line)
        };
        Some(matches.into_iter().zip(Rc::unwrap_or_clone(frames)).map(whole).collect())
    }

    pub fn add_code(&mut self, code: CodeBytes, ready: &mut Vec<Ready>) {
        let trace = self
            .trace
            .as_mut()
            .filter(|trace| trace.noise == 0 && trace.chunk.frame_role == FrameRole::Alone);
        if let Some(frame) =
            trace.and_then(|trace| Rc::make_mut(&mut trace.chunk.frames).last_mut())
        {
            frame.code = Some(Box::new(code));
            self.end_trace(ready);
        }
    }

    /// Starts a trace with `found`, under the headings that were seen since the last one.
    pub fn begin_trace(
        &mut self,
        found: FrameMatch,
        (line, shares_line): (LinePosition, bool),
        introductions: impl Iterator<Item = Introduction>,
        ready: &mut Vec<Ready>,
    ) {
        let (format, frame_role) = (found.frame_format.format, found.frame_role);
        self.end_trace(ready);
        if std::mem::take(&mut self.has_fresh_map) {
            self.release_waiting(ready);
        }
        if self.map_user.take_if(|user| *user != format).is_some() {
            self.process = Arc::default();
        }
        let (mut role, mut pcs, mut is_titled) = (None, PcRule::default(), false);
        for Introduction { heading, crash } in introductions {
            if let Some(crash) = crash {
                (self.crash, self.has_fault) = (Some((crash, heading.format)), false);
                (role, pcs) = (None, PcRule::default());
            }
            if heading.format.is_none_or(|only| only == format) {
                (role, pcs, is_titled) = (heading.role.or(role), heading.pcs.or(pcs), true);
            }
        }

        // A headline that is tied to no format has only the first trace after it.
        self.crash
            .take_if(|(_, only)| only.map_or(self.has_fault && !is_titled, |only| only != format));
        let crash = self.crash.as_ref().map(|(crash, _)| Arc::clone(crash));
        let is_fault = crash.is_some() && !self.has_fault && frame_role != FrameRole::Aside;
        let role = role.unwrap_or(if is_fault { TraceRole::Fault } else { TraceRole::Other });
        // A lone frame in a headline leaves the fault to the stack that follows it, too.
        self.has_fault |= role == TraceRole::Fault && frame_role == FrameRole::InTrace;
        self.trace = Some(OpenTrace {
            chunk: TraceChunk::new(frame_role, crash, role, Arc::clone(&self.process)),
            asides: Vec::new(),
            format,
            last_number: None,
            last_line: line.number,
            noise: 0,
            is_titled,
            pcs,
            notices: Vec::new(),
        });
        let awaits_code = found.awaits_code;
        self.continue_trace(found, line, shares_line, ready);
        if frame_role != FrameRole::InTrace && !awaits_code {
            self.end_trace(ready);
        }
    }

    /// Whether the open trace may go on after `notice`, which another thread or process may have
    /// printed. Frame numbers will show if it does, and a test's start ends no other test's trace.
    pub fn outlasts(&self, notice: &Crash) -> bool {
        self.trace.as_ref().is_some_and(|trace| {
            let may_go_on = trace.last_number.is_some() || notice.reporter == Reporter::TestStart;
            may_go_on && trace.notices.len() < NOISE_LINES as usize
        })
    }

    /// Takes `notice` as noise in the open trace, and reports it once that has been handed over.
    pub fn postpone(&mut self, notice: Arc<Crash>, ready: &mut Vec<Ready>) {
        let Some(trace) = &mut self.trace else { return };
        trace.notices.push(notice);
        if trace.chunk.matches.is_empty() {
            self.cut_trace(ready);
        }
        self.other_line(false, ready);
    }

    fn report_notices(&mut self, notices: Vec<Arc<Crash>>, ready: &mut Vec<Ready>) {
        if !notices.is_empty() {
            self.release_waiting(ready);
            self.crash = None;
            ready.extend(notices.into_iter().map(Ready::Crash));
        }
    }

    /// A line of this process that is no frame.
    pub fn other_line(&mut self, is_blank: bool, ready: &mut Vec<Ready>) {
        let Some(trace) = &mut self.trace else {
            self.lone.iter_mut().for_each(|(_, noise)| *noise += 1);
            if let Some((lone, _)) = self.lone.take_if(|(_, noise)| *noise > NOISE_LINES) {
                self.pass_on(lone, ready);
            }
            return;
        };
        trace.noise = trace.noise.saturating_add(1);
        let is_numbered = trace.last_number.is_some();
        let is_stack = trace.chunk.frame_role == FrameRole::InTrace;
        let tolerates_noise =
            is_numbered || (is_stack && trace.is_titled && trace.noise <= NOISE_LINES);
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

    /// A headline ends the report before it. A remark just above it may still be about its stack.
    pub fn begin_report(&mut self, ready: &mut Vec<Ready>) {
        let remark = self.lone.take_if(|(lone, _)| lone.frame_role == FrameRole::Aside);
        self.end_report(ready);
        self.lone = remark;
    }

    pub fn end_report(&mut self, ready: &mut Vec<Ready>) {
        self.end_trace(ready);
        self.release_waiting(ready);
        self.crash = None;
    }

    pub fn end_trace(&mut self, ready: &mut Vec<Ready>) {
        if let Some(trace) = self.trace.take() {
            for chunk in [trace.chunk].into_iter().chain(trace.asides) {
                self.hand_over(chunk, ready);
            }
            self.report_notices(trace.notices, ready);
        }
    }

    /// Lets go of what has been held for too long.
    pub fn expire(&mut self, now: &LinePosition, ready: &mut Vec<Ready>) {
        let is_overdue = |first: &LinePosition| {
            now.number - first.number > limits::HELD_LINES
                || now.bytes.end - first.bytes.start > limits::HELD_BYTES
        };
        let is_forgotten = |(lone, _): &mut (TraceChunk, u32)| {
            lone.first_line().is_some_and(|line| now.number - line.number > QUIET_LINES)
        };
        if let Some((lone, _)) = self.lone.take_if(is_forgotten) {
            self.pass_on(lone, ready);
        }
        if self.first_held().is_some_and(is_overdue) {
            self.release_all(Some(Cut::Limit), ready);
        } else if self
            .trace
            .as_ref()
            .is_some_and(|trace| now.number - trace.last_line > QUIET_LINES)
        {
            self.cut_trace(ready);
        }
    }

    /// Lets go of everything. The trace stays open, with its evidence and its numbering.
    pub fn release_all(&mut self, cut: Option<Cut>, ready: &mut Vec<Ready>) {
        let open = self.trace.iter_mut().map(|trace| &mut trace.chunk);
        open.chain(&mut self.waiting)
            .filter(|chunk| !chunk.matches.is_empty())
            .for_each(|chunk| chunk.cut = cut);
        self.cut_trace(ready);
        self.release_waiting(ready);
    }

    fn cut_trace(&mut self, ready: &mut Vec<Ready>) {
        let Some(trace) = &mut self.trace else { return };
        let (mut chunks, notices) =
            (std::mem::take(&mut trace.asides), std::mem::take(&mut trace.notices));
        if !trace.chunk.matches.is_empty() {
            let continuation = trace.chunk.continuation();
            chunks.insert(0, std::mem::replace(&mut trace.chunk, continuation));
        }
        for chunk in chunks {
            self.hand_over(chunk, ready);
        }
        self.report_notices(notices, ready);
    }

    fn hand_over(&mut self, mut chunk: TraceChunk, ready: &mut Vec<Ready>) {
        if chunk.matches.is_empty() {
            return;
        }
        chunk.put_in_order();
        let mut lone = self.lone.take().map(|(lone, _)| lone);
        if let Some(unrelated) = lone.take_if(|lone| !lone.recurs_in(&chunk)) {
            self.pass_on(unrelated, ready);
        }
        if chunk.is_lone() {
            self.lone = Some((chunk, 0));
        } else {
            [chunk].into_iter().chain(lone).for_each(|chunk| self.pass_on(chunk, ready));
        }
    }

    fn pass_on(&mut self, chunk: TraceChunk, ready: &mut Vec<Ready>) {
        if chunk.awaits_map || !self.waiting.is_empty() {
            // A debugger shows where it stopped before the stack, which alone can judge the file.
            let mut preview = self.waiting.pop_if(|last| last.previews(&chunk));
            preview.iter_mut().for_each(|preview| preview.frame_role = FrameRole::Aside);
            self.waiting.extend([chunk].into_iter().chain(preview));
        } else {
            self.release(chunk, ready);
        }
    }

    fn release(&mut self, chunk: TraceChunk, ready: &mut Vec<Ready>) {
        if self.map_user.is_none()
            && chunk.frames.iter().any(|frame| self.process.mapping_of(frame).is_some())
        {
            self.map_user = chunk.matches.first().map(|(found, ..)| found.frame_format.format);
        }
        ready.push(Ready::Chunk(chunk));
    }

    fn release_waiting(&mut self, ready: &mut Vec<Ready>) {
        if let Some((lone, _)) = self.lone.take() {
            self.pass_on(lone, ready);
        }
        self.has_fresh_map = false;
        // A remark that is printed above its trace still follows the verdict on it.
        self.waiting.sort_by_key(|chunk| chunk.awaits_map && chunk.frame_role == FrameRole::Aside);
        for mut chunk in std::mem::take(&mut self.waiting) {
            chunk.process = Arc::clone(&self.process);
            self.release(chunk, ready);
        }
    }
}
