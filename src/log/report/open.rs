//! A report that its process may still add to.

use super::draft::{Draft, HeldTrace};
use super::registers;
use crate::log::text::LinePosition;
use crate::model::distance;

use crate::model::prefix::Moment;
use crate::model::report::{Report, TraceKind};
use crate::util::limits;

/// The line that an event is in.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    /// Without colour codes.
    pub text: &'a [u8],
    pub position: &'a LinePosition,
    pub moment: &'a Moment,
}

#[derive(Clone)]
pub struct OpenReport {
    pub draft: Draft,
    /// The format of all its traces.
    pub format: &'static str,
    pub has_headline: bool,
    pub has_stack: bool,
    pub has_title: bool,
    pub promises_stack: bool,
    pub promises_end: bool,
    pub pid: Option<u64>,
    /// Another process had not finished its own report, and may go on with it among this one's lines.
    pub overlaps: bool,
    /// Any of its traces may be that process's.
    pub is_disowned: bool,
    /// The process has died, so nothing more belongs to this but the rest of the open trace.
    pub ends_with_trace: bool,
    /// The lines of the process since the last one that belonged to it.
    pub quiet: u64,
}

impl OpenReport {
    pub fn new(format: &'static str, source: Source<'_>) -> Self {
        let (start, log_line) = (source.moment.clone(), source.position.log_line);
        let report = Report { end: start.clone(), start, log_line, ..Report::default() };
        Self {
            draft: Draft { report, first_line: source.position.number, ..Draft::default() },
            format,
            has_headline: false,
            has_stack: false,
            has_title: false,
            promises_stack: false,
            promises_end: false,
            pid: None,
            overlaps: false,
            is_disowned: false,
            ends_with_trace: false,
            quiet: 0,
        }
    }

    pub fn owes_stack(&self) -> bool {
        self.promises_stack && !self.has_stack
    }

    pub fn ends_in_lone_frame(&self) -> bool {
        self.draft.traces.last().is_some_and(HeldTrace::is_lone)
    }

    fn ends_in_register(&self) -> bool {
        self.draft.traces.last().is_some_and(registers::is_register)
    }

    /// Whether it is sure to go on, whatever else the process prints meanwhile.
    pub fn is_unfinished(&self) -> bool {
        self.promises_end || self.owes_stack()
    }

    /// Whether a trace in its own format that starts now is a part of it.
    pub fn takes(&self, kind: TraceKind, is_titled: bool) -> bool {
        if kind == TraceKind::Query {
            // A column of addresses may prove to be a stack, so it is judged together.
            return self.draft.traces.len() < limits::GUESSED_FRAMES;
        }
        self.has_headline
            || is_titled
            || kind == TraceKind::Aside
            || self.draft.awaits_map()
            || self.ends_in_lone_frame()
            || self.ends_in_register()
    }

    /// For how many lines it waits for more.
    pub fn patience(&self, is_in_numbered_trace: bool) -> u64 {
        if self.ends_with_trace {
            distance::CLOSE
        } else if self.draft.awaits_map() {
            u64::MAX
        } else if self.has_headline && !self.has_stack {
            distance::INTRODUCTION
        } else if self.has_headline || self.has_title || is_in_numbered_trace {
            distance::REPORT
        } else if self.ends_in_register() {
            registers::DUMP_LINES
        } else {
            distance::CLOSE
        }
    }

    pub fn add(&mut self, mut held: HeldTrace) {
        if held.places.is_empty() {
            return;
        }
        held.trace.is_disowned |= self.is_disowned;
        held.awaits_map |= self.draft.awaits_map();
        // A debugger shows where it stopped before the stack, which alone can judge the file.
        if let Some(last) = self.draft.traces.last_mut()
            && (last.trace.kind, held.trace.kind) == (TraceKind::Alone, TraceKind::Stack)
            && last.awaits_map
            && last.trace.frames.first().is_some_and(|stop| held.has_address_of(stop))
        {
            last.trace.kind = TraceKind::Aside;
        }
        let is_fault = |last: &mut HeldTrace| {
            last.places.iter().all(|place| place.found.awaits_stack) && last.is_lone()
        };
        if held.trace.kind == TraceKind::Stack
            && held.earlier() == 0
            && let Some(fault) = self
                .draft
                .traces
                .pop_if(|last| is_fault(last) && !held.has_address_of(&last.trace.frames[0]))
        {
            held.start_with(fault);
        }
        // Most reports have one trace, and a list of addresses makes thousands of them at once.
        self.draft.traces.reserve_exact(usize::from(self.draft.traces.is_empty()));
        self.draft.traces.push(held);
    }

    pub fn disown(&mut self) {
        self.is_disowned = true;
    }
}
