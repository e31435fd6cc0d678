//! Whether a headline opens a case, or only tells again of one that is open.

use super::Cases;
use crate::model::distance;
use crate::model::headline::{Class, Headline, Introduces, Reporter, Sequel};
use crate::model::report::{Report, TraceRole};
use crate::triage::case::{Case, first_trace};
use crate::triage::crash::Crash;
use crate::triage::duplicate::is_duplicate;
use crate::triage::echo::follows_result;
use crate::triage::stack::Stack;
use crate::triage::verdicts::Weight;

impl Cases<'_> {
    /// Returns the index of the case that `headline` opens or adds to.
    pub(super) fn see_headline(&mut self, headline: &Headline, report: &Report) -> Option<usize> {
        let is_crash = headline.class != Class::NoCrash;
        let mut crash = Crash::new(headline, report, self.blame);
        if is_crash {
            let running = self.tests.note_crash(report.lead.key(), report.start.line);
            crash.test = crash.test.take().or(running);
        }
        let orphan = self.orphans.take_for(headline, report);
        if headline.reporter == Reporter::TestResult {
            self.expect_echo(report);
        }
        let index = if let Some(index) = self.duplicated(headline, report) {
            self.open[index].join(crash, headline, report);
            index
        } else if is_crash {
            if let Some(stack) = orphan {
                crash.add_stack(stack);
            }
            self.open_case(crash, headline, report)
        } else {
            // It counts for nothing, but a crash in its output is no later test's.
            let index = self.open_case(crash, headline, report);
            self.open[index].is_superseded = true;
            self.end_introductions(report, None);
            return None;
        };
        if is_crash {
            self.explain_failures(index, report);
        }
        self.end_introductions(report, self.open[index].contest);
        let case = &mut self.open[index];
        if first_trace(report).is_some() || report.is_closed {
            case.introduces = Introduces::Nothing;
        } else {
            case.introduces = headline.introduces;
        }
        case.latest_report = report.start.line;
        Some(index)
    }

    /// The case of a line that has named a signal just above the stack in `report`.
    pub(super) fn suspected(&mut self, report: &Report) -> Option<usize> {
        let (headline, its_report) = self.suspects.take_for(report)?;
        // A report goes on with other threads' stacks, and may name its signal again.
        let is_going_on = |case: &Case| {
            let reach = if case.first.is_long { distance::LONG_REPORT } else { distance::CLOSE };
            headline.signal.is_some()
                && case.first.signal == headline.signal
                && !case.is_dead()
                && case.origin.is_related_to(&report.origin)
                && case.distance_to(&its_report) <= reach
        };
        if self.open.iter().any(is_going_on) {
            return None;
        }
        let index = self.see_headline(&headline, &its_report)?;
        self.open[index].introduces = Introduces::Nothing;
        Some(index)
    }

    /// After a test's `result`, ctest may print that test's crashes again.
    fn expect_echo(&mut self, result: &Report) {
        let within = self.tests.around(result.lead.key());
        let own = self.open.iter().filter(|case| {
            case.within == within && case.origin.starts_with(&result.origin) && !case.is_superseded
        });
        self.echo.expect(&result.lead, own.map(|case| &*case.crash.headline));
    }

    /// Tells the verdicts which tests the case at `index` accounts for.
    fn explain_failures(&mut self, index: usize, report: &Report) {
        let case = &self.open[index];
        let within = self.tests.around(report.lead.key());
        self.verdicts.see_crash(&report.lead, &within, case.weight());
        if let Some(weight) = case.weight() {
            self.verdicts.explain(case.crash.test.as_deref(), &report.lead, &within, weight);
        }
    }

    /// A headline takes the next trace from those before it, except from its rivals in `contest`.
    fn end_introductions(&mut self, report: &Report, contest: Option<u64>) {
        for case in self.open.iter_mut().filter(|case| case.introduces != Introduces::Nothing) {
            let is_rival = contest.is_some() && case.contest == contest;
            if case.has_writer_of(report) && !is_rival {
                case.introduces = Introduces::Nothing;
            }
        }
    }

    /// The case that `headline` only reports again.
    fn duplicated(&self, headline: &Headline, report: &Report) -> Option<usize> {
        if matches!(headline.reporter, Reporter::Runtime | Reporter::Checker) {
            return None;
        }
        // An earlier test's crash lies behind its result.
        let is_result = headline.reporter == Reporter::TestResult;
        let reach = if is_result { 1 } else { usize::MAX };
        let cases = self.open.iter().enumerate().rev();
        let mut cases = cases
            .filter(|(_, case)| !(case.is_superseded || (is_result && case.is_echo)))
            .filter(|(_, case)| case.may_share_process(headline, report))
            .take(reach)
            .peekable();
        // Only what a checker has foreseen is judged by its line.
        let (_, latest) = cases.peek()?;
        let stack = if latest.reporters[0] == Reporter::Checker {
            first_trace(report).map(|trace| Stack::new(trace, TraceRole::Fault, self.blame))
        } else {
            None
        };
        let (index, _) = cases.find(|(_, case)| {
            is_duplicate(case, headline, stack.as_ref(), case.distance_to(report))
        })?;
        Some(index)
    }

    fn open_case(&mut self, crash: Crash, headline: &Headline, report: &Report) -> usize {
        self.last_id += 1;
        let mut case = Case::new(self.last_id, crash, headline, report);
        case.within = self.tests.around(report.lead.key());
        if headline.reporter == Reporter::TestResult {
            case.awaits_output = true;
        } else {
            case.is_echo = self.echo.take(&report.lead, &case.crash.headline);
            self.supersede_result(&mut case);
        }
        for rival in self.open.iter_mut().filter(|rival| rival.competes_with(headline, report)) {
            let contest = rival.contest.or(case.contest).unwrap_or(rival.id);
            rival.contest = Some(contest);
            case.contest = Some(contest);
        }
        self.open.push_back(case);
        self.open.len() - 1
    }

    /// The output of a failed test follows its result, and a `case` in it says more than that does.
    fn supersede_result(&mut self, case: &mut Case) {
        let mut results = self.open.iter_mut().filter(|result| result.awaits_output);
        let Some(result) = results.rfind(|result| follows_result(&result.lead, &case.lead)) else {
            return;
        };
        case.follows_result = true;
        // A finding that the program has outlived does not account for its death.
        let is_cause = case.weight() == Some(Weight::Fatal)
            || result.first.signal.map(Sequel::Signal) == Some(case.first.sequel);
        if is_cause && !case.is_echo {
            result.is_superseded = true;
        }
    }
}
