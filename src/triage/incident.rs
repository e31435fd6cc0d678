//! One crash in one log, however many lines tell of it.

use super::blame::Blame;
use super::signature::{Facts, Signature};
use super::stack::{Stack, StackFrame, clipped};
use crate::model::crash::{Class, Crash, Reporter, Sequel, Signal};
use crate::model::source::Location;
use crate::model::trace::{Trace, TraceRole};
use crate::symbols::names::normalize::normalized_name;
use crate::util::limits;

/// The fault's, and those that explain it.
const STACKS: usize = 4;

pub struct Incident {
    pub kind: String,
    /// The expression that failed, the exception's type or the test's name, if there is one.
    pub subject: String,
    pub headline: String,
    /// The headline's place among all lines, and its line in the log.
    pub line: u64,
    pub log_line: u64,
    /// How many lines the rewriting has added before it.
    pub lines_added: u64,
    pub stacks: Vec<Stack>,
    /// The place that the headline names.
    place: Option<Location>,
    is_users_place: bool,
    /// The function that the headline names.
    function: Option<String>,
    pub program: Option<String>,
    pub test: Option<String>,
    pub(super) may_repeat: bool,
    pub(super) is_long: bool,
    /// These four are the first headline's.
    pub(super) class: Class,
    pub(super) signal: Option<Signal>,
    pub(super) producer: &'static str,
    pub(super) sequel: Sequel,
    /// All who have reported it, in order.
    pub(super) reporters: Vec<Reporter>,
    pub(super) last_line: u64,
    /// Once it has been printed, it stays.
    pub(super) signature: Option<Signature>,
}

impl Incident {
    pub(super) fn new(crash: &Crash, lines_added: u64, blame: &Blame) -> Self {
        let place = crash.location.clone().map(|place| blame.path_map.apply(place));
        Self {
            kind: clipped(&crash.kind).to_owned(),
            subject: clipped(&crash.subject).to_owned(),
            headline: clipped(&crash.headline).to_owned(),
            line: crash.line,
            log_line: crash.log_line,
            lines_added,
            stacks: Vec::new(),
            is_users_place: place.as_ref().is_some_and(|place| blame.is_users_place(place)),
            function: crash.function.as_deref().map(|name| normalized_name(clipped(name))),
            program: crash.program.as_deref().map(|name| clipped(name).into()),
            test: crash.test.as_deref().map(|name| clipped(name).into()),
            may_repeat: crash.may_repeat,
            is_long: crash.is_long,
            place: place.filter(|place| place.file.path.len() <= limits::REPORTED_BYTES),
            reporters: vec![crash.reporter],
            class: crash.class,
            signal: crash.signal,
            producer: crash.producer,
            sequel: crash.sequel,
            last_line: crash.line,
            signature: None,
        }
    }

    pub(super) fn reporter(&self) -> Reporter {
        self.reporters[0]
    }

    pub(super) fn add(&mut self, trace: &Trace<'_>, blame: &Blame) {
        self.last_line = self.last_line.max(trace.last_line + 1);
        if trace.continues_after > 0 {
            let is_its_start = |stack: &&mut Stack| stack.depth == trace.continues_after;
            if let Some(stack) = self.stacks.last_mut().filter(is_its_start) {
                stack.extend(trace, blame);
            }
        } else if !trace.is_aside {
            self.add_stack(Stack::new(trace, blame));
        }
    }

    pub(super) fn add_stack(&mut self, mut stack: Stack) {
        let is_signal =
            self.reporter() != Reporter::Checker && self.reporter() != Reporter::Runtime;
        stack.has_handler = is_signal && stack.starts_in_printer;
        let fault = self.stacks.iter().position(|stack| stack.role == TraceRole::Fault);
        match fault.filter(|_| stack.role == TraceRole::Fault) {
            // A headline's lone frame gives way to the whole stack.
            Some(fault) if self.stacks[fault].depth == 1 => self.stacks[fault] = stack,
            None if self.stacks.len() < STACKS => self.stacks.push(stack),
            _ => {}
        }
        // Its frames say more than the name of the test that ran into it.
        if self.reporter() == Reporter::TestResult {
            self.subject.clear();
        }
    }

    pub fn fault(&self) -> Option<&Stack> {
        self.stacks.iter().find(|stack| stack.role == TraceRole::Fault)
    }

    fn is_race(&self) -> bool {
        self.class == Class::DataRace
    }

    /// The other side of a data race.
    fn rival(&self) -> Option<&Stack> {
        self.stacks.get(1).filter(|stack| self.is_race() && stack.role == TraceRole::Thread)
    }

    /// The frame that would be guilty if the other side of a data race had come last.
    pub(super) fn rival_culprit(&self) -> Option<&StackFrame> {
        self.rival()?.in_app_frames().into_iter().find(|frame| frame.location.is_some())
    }

    /// Whether a trace that is still to come may change its signature.
    pub(super) fn awaits_stack(&self) -> bool {
        self.signature.is_none()
            && self.stacks.len() < 2
            && (self.is_race() || self.fault().is_none_or(|fault| fault.depth == 1))
    }

    /// The headline's place, if no named frame of the user's says more.
    pub(super) fn decisive_place(&self) -> Option<&Location> {
        let has_name = self.in_app_frames().iter().any(|frame| frame.is_named);
        self.place.as_ref().filter(|_| !has_name)
    }

    pub fn signature(&self) -> Signature {
        self.signature.unwrap_or_else(|| {
            Signature::of(&Facts {
                kind: &self.kind,
                class: self.class,
                subject: &self.subject,
                stacks: [self.fault(), self.rival()],
                place: self.decisive_place(),
            })
        })
    }

    pub fn in_app_frames(&self) -> Vec<&StackFrame> {
        self.fault().map(Stack::in_app_frames).unwrap_or_default()
    }

    /// The guilty function, spelled as it is in a signature.
    pub fn guilty_function(&self) -> Option<&str> {
        let (place, frame) = self.culprit();
        let named = frame.filter(|frame| frame.is_named || place.is_none());
        named
            .map(|frame| &*frame.normalized_name)
            .or(self.function.as_deref().filter(|_| place.is_some()))
    }

    /// Whether nothing but its kind, and perhaps its subject, tells it from other crashes.
    pub fn is_bare(&self) -> bool {
        self.place.is_none() && self.fault().is_none_or(|it| it.frames.is_empty())
    }

    /// The guilty line, and the frame that it is in.
    pub fn culprit(&self) -> (Option<&Location>, Option<&StackFrame>) {
        let frames = self.in_app_frames();
        let place = self.place.as_ref().filter(|_| self.is_users_place);
        let first = frames.first().copied();
        let located = frames.iter().copied().find(|frame| frame.location.is_some());
        let has_line = |frame: &StackFrame| frame.location.as_ref().is_some_and(|at| at.line > 0);
        match located {
            Some(frame) if place.is_none() || first.is_some_and(has_line) => {
                (frame.location.as_ref(), Some(frame))
            }
            _ => (place, first.filter(|frame| frame.is_named || place.is_none())),
        }
    }
}
