//! A crash of which more may still be said, and how a later report stands to it.

use super::crash::Crash;
use super::running::Within;
use super::stack::Stack;
use super::verdicts::Weight;
use crate::model::distance;
use crate::model::headline::{Headline, Introduces, Reporter, Sequel, Signal};
use crate::model::prefix::{Moment, Prefix};
use crate::model::report::{Report, Trace, TraceKind};

/// What the first headline of a case says about the reports that can follow it.
#[derive(Clone, Copy)]
pub struct Opening {
    pub signal: Option<Signal>,
    pub producer: &'static str,
    pub sequel: Sequel,
    pub may_repeat: bool,
    pub is_long: bool,
    pub stack_distance: Option<u64>,
    pub is_from_system: bool,
    promises_stack: bool,
    pid: Option<u64>,
}

/// A crash, with what is needed to match later reports to it.
#[derive(Clone)]
pub struct Case {
    /// Later cases have higher ones.
    pub id: u64,
    pub crash: Crash,
    pub first: Opening,
    /// All who have reported it, in order.
    pub reporters: Vec<Reporter>,
    /// The signals that they have named.
    pub signals: Vec<Option<Signal>>,
    /// The test of an outer runner in whose output it is.
    pub within: Within,
    /// These two are its first report's.
    pub origin: Prefix,
    pub lead: Prefix,
    /// The last line that told of it.
    pub end: Moment,
    /// The start of its latest report, by which a later part of that is known.
    pub latest_report: u64,
    /// The trace without a headline of its own that it would take.
    pub introduces: Introduces,
    /// Its stacks came under a shorter prefix than its own, and give way to any under that.
    pub has_borrowed: bool,
    /// It is a test's result, and that test's output may follow.
    pub awaits_output: bool,
    /// Its test's result has come before it, so a later one is another test's.
    pub follows_result: bool,
    /// It does not count: that output had a crash, which counts in its place, or the test merely failed.
    pub is_superseded: bool,
    /// It does not count, since ctest has only printed it a second time.
    pub is_echo: bool,
    /// Several cases are in a contest if the next stack could be that of any of them. This is the id
    /// of the contest's first case.
    pub contest: Option<u64>,
    /// The stacks that have come for any case of the contest, which its first case keeps.
    pub contested_stacks: Vec<Stack>,
}

impl Case {
    pub fn new(id: u64, crash: Crash, headline: &Headline, report: &Report) -> Self {
        Self {
            id,
            crash,
            first: Opening {
                signal: headline.signal,
                producer: headline.producer,
                sequel: headline.sequel,
                may_repeat: headline.may_repeat,
                is_long: headline.is_long,
                stack_distance: headline.stack_distance,
                is_from_system: headline.is_from_system,
                promises_stack: headline.promises_stack,
                pid: headline.pid,
            },
            reporters: vec![headline.reporter],
            signals: vec![headline.signal],
            within: None,
            origin: report.origin.clone(),
            lead: report.lead.clone(),
            end: report.end.clone(),
            latest_report: report.start.line,
            introduces: Introduces::Nothing,
            has_borrowed: false,
            awaits_output: false,
            follows_result: false,
            is_superseded: false,
            is_echo: false,
            contest: None,
            contested_stacks: Vec::new(),
        }
    }

    /// Adds what a `later` headline says of the same crash.
    pub fn join(&mut self, later: Crash, headline: &Headline, report: &Report) {
        // Several programs under a launcher can give up at once, and then report under prefixes of their own.
        if self.origin != report.origin && headline.introduces != Introduces::Nothing {
            self.lead = report.lead.clone();
        }
        if !self.reporters.contains(&headline.reporter) {
            self.reporters.push(headline.reporter);
        }
        if !self.signals.contains(&headline.signal) {
            self.signals.push(headline.signal);
        }
        // A runner inside the program names the test more closely than one that started it.
        if headline.test.is_some()
            || (self.crash.test.is_none() && headline.reporter != Reporter::TestResult)
        {
            self.crash.test = later.test;
        }
        self.crash.death.add(headline);
        if self.crash.program.is_none() {
            self.crash.program = later.program;
        }
        if report.end.line > self.end.line {
            self.end = report.end.clone();
        }
    }

    /// Whether someone has reported it who only speaks after the program's death.
    pub fn is_dead(&self) -> bool {
        self.reporters.iter().any(|reporter| reporter.speaks_afterwards())
    }

    /// How much of its test's failure it accounts for. `None` if its program has gone on unharmed.
    pub fn weight(&self) -> Option<Weight> {
        let has_died = self.signals.iter().any(Option::is_some);
        match (self.reporters[0], self.first.sequel) {
            (Reporter::Checker, _) if has_died => Some(Weight::Fatal),
            (Reporter::Checker, Sequel::GoesOn | Sequel::Risk(_)) => None,
            (Reporter::Checker, Sequel::Unknown | Sequel::Signal(_)) => Some(Weight::ExitStatus),
            _ => Some(Weight::Fatal),
        }
    }

    pub fn distance_to(&self, report: &Report) -> u64 {
        report.start.since(&self.end)
    }

    /// Whether `report`, which starts with `headline`, may be about the same process.
    pub fn may_share_process(&self, headline: &Headline, report: &Report) -> bool {
        // The system writes under prefixes of its own, so only a launcher's tags tell its reports apart.
        if self.first.is_from_system || headline.is_from_system {
            return self.origin.is_related_to(&report.origin);
        }
        let has_other_pid =
            self.first.pid.zip(headline.pid).is_some_and(|(one, other)| one != other);
        self.origin.is_related_to(&report.origin)
            && !has_other_pid
            && (headline.reporter.speaks_afterwards() || !self.lead.is_sibling_of(&report.lead))
    }

    /// Whether nothing in their prefixes tells the writer of `report` from its own.
    pub fn has_writer_of(&self, report: &Report) -> bool {
        self.origin == report.origin && !self.lead.is_sibling_of(&report.lead)
    }

    /// Notes its program's death if `stack`, in a `report` without a headline, is where a checker has
    /// just foreseen that. valgrind prints the stack of a fatal access a second time.
    pub fn see_repeated(&mut self, stack: &Stack, report: &Report) {
        if let Sequel::Signal(signal) = self.first.sequel
            && self.reporters == [Reporter::Checker]
            && self.distance_to(report) <= distance::CLOSE
            && self.crash.fault().is_some_and(|fault| fault.has_frames_of(stack))
        {
            self.reporters.push(Reporter::Handler);
            self.signals.push(Some(signal));
            self.end = report.end.clone();
        }
    }

    /// Whether it would take the first trace of `report`, which has no headline.
    pub fn would_introduce(&self, report: &Report) -> bool {
        let Some(trace) = first_trace(report) else { return false };
        let patience = match self.introduces {
            Introduces::Nothing => return false,
            // A guess may have found any list of calls, so only the very next lines count.
            _ if trace.is_guessed => 2 * distance::CLOSE,
            Introduces::Format(format) if format != trace.format => return false,
            _ if self.first.is_long => distance::LONG_REPORT,
            _ => distance::INTRODUCTION,
        };
        let has_prefix = self.lead.starts_with(&report.lead)
            || (trace.is_guessed && report.lead.starts_with(&self.origin));
        has_prefix && self.distance_to(report) <= patience
    }

    /// Whether a stack after `headline`, which tells of another crash, could as well be its own.
    pub fn competes_with(&self, headline: &Headline, report: &Report) -> bool {
        let mut stacks = report.traces.iter().filter(|trace| trace.kind == TraceKind::Stack);
        let has_two_faults = stacks.nth(1).is_some_and(|second| !second.is_titled);
        // Some checkers print no stack unless they are asked to, and then the next one is not theirs.
        let is_as_likely = self.first.promises_stack || !headline.promises_stack || has_two_faults;
        self.introduces != Introduces::Nothing
            && self.introduces == headline.introduces
            && is_as_likely
            && !self.crash.is_of_script()
            && (self.first.pid.is_none() || self.first.pid != headline.pid)
            && self.has_writer_of(report)
            && self.distance_to(report) <= distance::CLOSE
    }
}

/// The first trace of `report` that is more than a remark on another.
pub fn first_trace(report: &Report) -> Option<&Trace> {
    report.traces.iter().find(|trace| trace.kind != TraceKind::Aside)
}
