//! One crash in one log, however many lines tell of it.

use std::fmt;
use std::sync::Arc;

use super::blame::Blame;
use super::signature::{Facts, Signature, file_name};
use super::stack::{Stack, StackFrame, clipped};
use crate::model::headline::{Class, Headline, Reporter, Signal};
use crate::model::report::{Report, TraceRole};
use crate::model::source::{Location, SourceFrame};
use crate::symbols::names::normalize::normalized_name;
use crate::util::limits;

/// How many stacks a crash keeps: the fault's, and those that explain it.
const STACKS: usize = 4;

/// One crash in a log, however many lines tell of it. [`Filter::crashes`](crate::Filter::crashes) finds them.
///
/// Control characters in its texts are spelled out, so they are safe to print.
#[derive(Clone)]
#[non_exhaustive]
pub struct Crash {
    pub(crate) kind: String,
    /// The expression that failed, the exception's type or the test's name, if there is one.
    pub(crate) subject: String,
    /// What the program had to say of it.
    pub(crate) message: String,
    pub(crate) headline: String,
    /// The headline's place among all lines, and its line in the log.
    pub(crate) position: u64,
    pub(crate) log_line: u64,
    /// How many lines the rewriting has added before it.
    pub(crate) lines_added: u64,
    pub(crate) stacks: Vec<Arc<Stack>>,
    /// The place that the headline names.
    place: Option<Location>,
    is_users_place: bool,
    /// The function that the headline names.
    function: Option<String>,
    pub(crate) program: Option<String>,
    pub(crate) test: Option<String>,
    /// These two are the first headline's.
    pub(super) class: Class,
    pub(super) reporter: Reporter,
    pub(super) death: DeathFacts,
}

/// The line that is to blame for a crash and the frame that it is in, as far as each is known.
#[derive(Clone, Copy)]
pub(super) struct Culprit<'a> {
    pub place: Option<&'a Location>,
    pub frame: Option<&'a StackFrame>,
}

/// What can show that a crash in a log and a dump are of one process.
#[derive(Clone, Default)]
pub struct DeathFacts {
    pub is_dumped: bool,
    pub pid: Option<u64>,
    /// All that its reporters have named.
    pub signals: Vec<Signal>,
}

impl DeathFacts {
    pub fn add(&mut self, headline: &Headline) {
        self.pid = self.pid.or(headline.pid).or(headline.reaped);
        // The C library names the program in a failed assertion, and then aborts it.
        let is_assertion = headline.reporter == Reporter::Runtime && headline.program.is_some();
        let abort = is_assertion.then_some(Signal::Abrt);
        if let Some(signal) = headline.signal.or(abort)
            && !self.signals.contains(&signal)
        {
            self.signals.push(signal);
        }
    }
}

impl Crash {
    /// What went wrong, such as `heap-use-after-free`, `assertion` or `SIGSEGV`.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The first line that tells of it.
    pub fn headline(&self) -> &str {
        &self.headline
    }

    /// The number of that line in the log as it was read, from 1.
    pub fn line(&self) -> u64 {
        self.log_line
    }

    /// The test that was running, if the log shows which.
    pub fn test(&self) -> Option<&str> {
        self.test.as_deref()
    }

    /// What stays the same when the same bug strikes again.
    pub fn signature(&self) -> Signature {
        Signature::of(&Facts {
            kind: &self.kind,
            class: self.class,
            subject: &self.subject,
            stacks: [self.fault(), self.rival()],
            place: self.decisive_place(),
        })
    }

    /// The function and the line of the program's own code that are to blame, as far as they are known.
    pub fn blamed_frame(&self) -> Option<SourceFrame> {
        let Culprit { place, frame } = self.culprit();
        let function = match frame {
            Some(frame) if frame.is_named => Some(frame.label.as_str()),
            _ if place.is_some() => self.function.as_deref(),
            _ => return None,
        };
        let function = function.map(Arc::from);
        Some(SourceFrame { function, location: place.cloned(), ..SourceFrame::default() })
    }

    pub(super) fn new(headline: &Headline, report: &Report, blame: &Blame) -> Self {
        let place = headline.location.clone().map(|place| blame.path_map.apply(place));
        let mut death = DeathFacts { is_dumped: headline.is_of_dump, ..DeathFacts::default() };
        death.add(headline);
        Self {
            death,
            kind: clipped(&headline.kind).to_owned(),
            subject: clipped(&headline.subject).to_owned(),
            message: clipped(&headline.message).to_owned(),
            headline: clipped(&headline.text).to_owned(),
            position: report.start.line,
            log_line: report.log_line,
            lines_added: report.lines_added,
            stacks: Vec::new(),
            is_users_place: place.as_ref().is_some_and(|place| blame.is_users_place(place)),
            function: headline.function.as_deref().map(|name| normalized_name(clipped(name))),
            program: headline.program.as_deref().map(|name| clipped(name).into()),
            test: headline.test.as_deref().map(|name| clipped(name).into()),
            place: place.filter(|place| place.file.path.len() <= limits::REPORTED_BYTES),
            class: headline.class,
            reporter: headline.reporter,
        }
    }

    pub(super) fn add_stack(&mut self, mut stack: Stack) {
        stack.is_of_signal = !matches!(self.reporter, Reporter::Checker | Reporter::Runtime);
        stack.is_from_handler = self.reporter == Reporter::Handler;
        let is_fault = |stack: &Stack| stack.role == TraceRole::Fault;
        let earlier_fault =
            if is_fault(&stack) { self.stacks.iter().position(|it| is_fault(it)) } else { None };
        match earlier_fault {
            // An interpreter's own frames give way to the native ones, and are shown after them.
            Some(fault) if self.stacks[fault].is_of_script && !stack.is_of_script => {
                let mut script = std::mem::replace(&mut self.stacks[fault], stack.into());
                Arc::make_mut(&mut script).role = TraceRole::Other;
                self.stacks.push(script);
            }
            Some(_) if stack.is_of_script => {}
            // A headline's lone frame gives way to the whole stack.
            Some(fault) if self.stacks[fault].depth == 1 && !stack.lacks_culprit() => {
                self.stacks[fault] = stack.into();
            }
            None if self.stacks.len() < STACKS => self.stacks.push(stack.into()),
            _ => {}
        }
        // Its frames say more than the name of the test that ran into it.
        if self.reporter == Reporter::TestResult {
            self.subject.clear();
        }
    }

    pub(super) fn lacks_native_stack(&self) -> bool {
        self.fault().is_none() || self.is_of_script()
    }

    /// Makes one crash of this one, which has no native stack, and the `dump` of its process.
    pub(super) fn take_stacks_of(&mut self, dump: Self) {
        // A runtime or a checker has said more of the cause than a signal does.
        if !matches!(self.reporter, Reporter::Runtime | Reporter::Checker) {
            self.kind = dump.kind;
            self.subject = dump.subject;
            self.class = dump.class;
            self.reporter = dump.reporter;
        }
        self.program = dump.program;
        for stack in dump.stacks {
            self.add_stack(Arc::unwrap_or_clone(stack));
        }
    }

    pub(crate) fn fault(&self) -> Option<&Stack> {
        self.stacks.iter().map(Arc::as_ref).find(|stack| stack.role == TraceRole::Fault)
    }

    /// Whether an interpreter's own frames are all that it has of its fault.
    pub(crate) fn is_of_script(&self) -> bool {
        self.fault().is_some_and(|fault| fault.is_of_script)
    }

    pub(super) fn is_subject_a_test(&self) -> bool {
        self.reporter == Reporter::TestResult
    }

    pub(super) fn headline_column(&self) -> Option<u32> {
        self.place.as_ref().map(|place| place.column).filter(|&column| column > 0)
    }

    /// The function that the headline names, if that is the user's own.
    pub(crate) fn headline_function(&self) -> Option<&str> {
        if self.is_users_place { self.function.as_deref() } else { None }
    }

    /// Whether a frame of its fault is in the file called `name`.
    pub(super) fn has_module(&self, name: &str) -> bool {
        let mut frames = self.fault().into_iter().flat_map(|fault| &fault.frames);
        frames.any(|frame| frame.module.as_deref() == Some(name))
    }

    /// Whether `stack` was stopped on its line, or in a function of a runtime that was called from
    /// there. `None` unless both have lines.
    pub(super) fn shares_line_with(&self, stack: &Stack) -> Option<bool> {
        let line = |place: &Location| (place.line > 0).then(|| (file_name(place), place.line));
        let own: Vec<_> = self.place.iter().chain(self.culprit().place).filter_map(line).collect();
        let guilty = *stack.in_app_frames().first()?;
        if own.is_empty() || !guilty.has_line() {
            return None;
        }
        let top = &stack.frames[..=stack.frames.element_offset(guilty)?];
        Some(top.iter().filter_map(|it| line(it.location.as_ref()?)).any(|it| own.contains(&it)))
    }

    pub(super) fn is_race(&self) -> bool {
        self.class == Class::DataRace
    }

    /// The other side of a data race.
    fn rival(&self) -> Option<&Stack> {
        let second = self.stacks.get(1)?;
        (self.is_race() && second.role == TraceRole::Thread).then_some(second)
    }

    /// The frame that would be guilty if the other side of a data race had come last.
    pub(super) fn rival_culprit(&self) -> Option<&StackFrame> {
        self.rival()?.in_app_frames().into_iter().find(|frame| frame.location.is_some())
    }

    /// Whether a trace that is still to come may change its signature.
    pub(super) fn awaits_stack(&self) -> bool {
        self.stacks.len() < 2
            && (self.is_race() || self.fault().is_none_or(|it| it.depth == 1 || it.is_of_script))
    }

    /// The headline's place, if no named frame of the user's says more.
    pub(super) fn decisive_place(&self) -> Option<&Location> {
        let has_name = self.in_app_frames().iter().any(|frame| frame.is_named);
        if has_name { None } else { self.place.as_ref() }
    }

    pub(crate) fn in_app_frames(&self) -> Vec<&StackFrame> {
        self.fault().map(Stack::in_app_frames).unwrap_or_default()
    }

    /// The guilty function, spelled as it is in a signature.
    pub(crate) fn guilty_function(&self) -> Option<&str> {
        let Culprit { place, frame } = self.culprit();
        match frame {
            Some(frame) if frame.is_named || place.is_none() => Some(&frame.normalized_name),
            _ if place.is_some() => self.function.as_deref(),
            _ => None,
        }
    }

    /// Whether nothing but its kind, and perhaps its subject, tells it from other crashes.
    pub(crate) fn is_bare(&self) -> bool {
        self.place.is_none() && self.fault().is_none_or(|it| it.frames.is_empty())
    }

    /// The first frame with a source file, if the blame stays on a frame above it that has none.
    pub(super) fn spared_caller(&self) -> Option<&StackFrame> {
        let frames = self.in_app_frames();
        if !frames.first()?.keeps_blame() || self.is_users_place {
            return None;
        }
        frames.into_iter().find(|frame| frame.location.is_some())
    }

    pub(super) fn culprit(&self) -> Culprit<'_> {
        let place = if self.is_users_place { self.place.as_ref() } else { None };
        // A guess may have missed the first frame, and the headline knows its own line.
        if let (Some(fault), Some(own)) = (self.fault(), place)
            && fault.is_guessed
            && !fault.has_line(own)
        {
            return Culprit { place, frame: None };
        }
        let frames = self.in_app_frames();
        let Some(&first) = frames.first() else { return Culprit { place, frame: None } };
        if !first.keeps_blame()
            && (place.is_none() || first.has_line())
            && let Some(&located) = frames.iter().find(|frame| frame.location.is_some())
        {
            return Culprit { place: located.location.as_ref(), frame: Some(located) };
        }
        Culprit { place, frame: (first.is_named || place.is_none()).then_some(first) }
    }
}

impl fmt::Debug for Crash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Crash");
        fields.field("kind", &self.kind).field("line", &self.log_line).field("test", &self.test);
        fields.field("signature", &self.signature()).finish_non_exhaustive()
    }
}
