//! The one answer to whose crash a report is.
//!
//! Where nothing tells two processes apart, a headline gets no stack rather than another's.

mod headlines;
mod marks;
mod traces;

use std::collections::VecDeque;

use super::blame::Blame;
use super::case::Case;
use super::crash::Crash;
use super::echo::Echo;
use super::orphans::Orphans;
use super::running::RunningTests;
use super::setback::Setback;
use super::stack::clipped;
use super::suspects::Suspects;
use super::verdicts::Verdicts;
use crate::model::clue::{Clue, Hint};
use crate::model::distance;
use crate::model::report::{Finding, Report, TraceRole};
use crate::util::limits;

/// The crash that a trace belongs to, by the id of its case, and what the trace is to it.
pub type Membership = Option<(u64, TraceRole)>;

/// Follows the crashes of one log until nothing more can be said of them.
#[derive(Clone)]
pub struct Cases<'a> {
    blame: &'a Blame,
    /// In the order of their first headlines.
    open: VecDeque<Case>,
    last_id: u64,
    orphans: Orphans,
    suspects: Suspects,
    tests: RunningTests,
    echo: Echo,
    verdicts: Verdicts,
}

impl<'a> Cases<'a> {
    pub fn new(blame: &'a Blame) -> Self {
        Self {
            blame,
            open: VecDeque::new(),
            last_id: 0,
            orphans: Orphans::default(),
            suspects: Suspects::default(),
            tests: RunningTests::default(),
            echo: Echo::default(),
            verdicts: Verdicts::default(),
        }
    }

    /// Takes the next finding. For a report, it says for each trace which crash it belongs to.
    pub fn see(&mut self, finding: &Finding) -> Vec<Membership> {
        match finding {
            Finding::Report(report) => return self.see_report(report),
            Finding::Test(mark) => self.see_mark(mark),
            Finding::Clue(clue) => self.see_clue(clue),
            Finding::Advice(_) | Finding::Suspect { .. } => {}
        }
        Vec::new()
    }

    /// The log has ended. Returns what has gone wrong in its runs that no crash explains.
    pub fn finish(&mut self) -> Vec<Setback> {
        self.verdicts.end_runs();
        self.count_vanished_runs();
        self.verdicts.take_setbacks()
    }

    fn see_report(&mut self, report: &Report) -> Vec<Membership> {
        let index = match &report.headline {
            Some(headline) => self.see_headline(headline, report),
            None if report.is_continued => self.open.iter().rposition(|it| {
                it.latest_report == report.start.line && it.origin.is_related_to(&report.origin)
            }),
            None => self
                .introducer(report)
                .or_else(|| self.announcer(report))
                .or_else(|| self.suspected(report)),
        };
        let Some(index) = index else {
            self.add_orphan(report);
            return vec![None; report.traces.len()];
        };
        self.add_traces(index, report)
    }

    fn see_clue(&mut self, clue: &Clue) {
        let Hint::Reason { subject, message } = &clue.hint else {
            self.suspects.add(clue);
            return;
        };
        if self.suspects.complete(clue, subject, message) {
            return;
        }
        // A panic that another has set off is a part of that one, and its message says nothing new.
        if let Some(case) = self.open.iter_mut().rfind(|it| it.origin.is_related_to(&clue.origin))
            && case.reporters.len() == 1
            && clue.at.since(&case.end) <= distance::ADJACENT
        {
            case.crash.subject = clipped(subject).into();
            case.crash.message = clipped(message).into();
        }
    }

    pub fn crash(&self, id: u64) -> Option<&Crash> {
        self.case(id).map(|case| &case.crash)
    }

    /// Whether the signature of the crash `id` is final, now that the log has come to `latest`.
    pub fn is_settled(&self, id: u64, latest: &Report) -> bool {
        let Some(case) = self.case(id) else { return true };
        let is_over = case.origin.is_related_to(&latest.origin)
            && case.distance_to(latest) > distance::REPORT;
        !case.crash.awaits_stack() || case.is_dead() || is_over
    }

    /// The id of the oldest case, if there are more than a later report could concern.
    pub fn overdue(&self) -> Option<u64> {
        let oldest = self.open.front()?;
        (self.open.len() > limits::PROCESSES).then_some(oldest.id)
    }

    /// Closes the cases up to the one with the id `last`, and gives up their crashes.
    pub fn close_until(&mut self, last: u64) -> impl Iterator<Item = Crash> {
        let closed = self.open.drain(..self.open.partition_point(|case| case.id <= last));
        closed.filter(|case| !case.is_superseded && !case.is_echo).map(|case| case.crash)
    }

    fn case(&self, id: u64) -> Option<&Case> {
        let index = self.open.binary_search_by_key(&id, |case| case.id).ok()?;
        Some(&self.open[index])
    }
}
