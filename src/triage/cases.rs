//! The one answer to whose crash a report is.
//!
//! Where nothing tells two processes apart, a headline gets no stack rather than another's.

use std::collections::VecDeque;
use std::sync::Arc;

use super::blame::Blame;
use super::case::Case;
use super::crash::Crash;
use super::duplicate::is_duplicate;
use super::echo::{Echo, follows_result};
use super::running::RunningTests;
use super::stack::{Stack, clipped};
use super::suspects::Suspects;
use super::verdicts::{Setback, Verdicts, Weight};
use crate::model::clue::{Clue, Hint};
use crate::model::distance;
use crate::model::frame::Link;
use crate::model::headline::{Class, Headline, Introduces, Reporter, Sequel};
use crate::model::prefix::{Moment, Prefix};
use crate::model::report::{Finding, Report, Trace, TraceKind, TraceRole, gives_way};
use crate::model::test_mark::{Runner, Step, TestMark};
use crate::util::limits;

/// The crash that a trace belongs to, by the id of its case, and what the trace is to it.
pub type Membership = Option<(u64, TraceRole)>;

/// The latest trace of a process that no headline introduced.
#[derive(Clone)]
struct Orphan {
    origin: Prefix,
    stack: Stack,
    end: Moment,
}

/// Follows the crashes of one log until nothing more can be said of them.
#[derive(Clone)]
pub struct Cases<'a> {
    blame: &'a Blame,
    /// In the order of their first headlines.
    open: VecDeque<Case>,
    last_id: u64,
    orphans: VecDeque<Orphan>,
    suspects: Suspects,
    tests: RunningTests,
    echo: Echo,
    verdicts: Verdicts,
}

impl<'a> Cases<'a> {
    pub fn new(blame: &'a Blame) -> Self {
        let (open, orphans, suspects, tests, echo, verdicts) = Default::default();
        Self { blame, open, last_id: 0, orphans, suspects, tests, echo, verdicts }
    }

    /// Takes the next finding. For a report, it says for each trace which crash it belongs to.
    pub fn see(&mut self, finding: &Finding) -> Vec<Membership> {
        match finding {
            Finding::Report(report) => return self.report(report),
            Finding::Test(mark) => self.test(mark),
            Finding::Clue(clue) => self.clue(clue),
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

    fn report(&mut self, report: &Report) -> Vec<Membership> {
        let place = match &report.headline {
            Some(headline) => self.headline(headline, report),
            None if report.is_continued => self.open.iter().rposition(|it| {
                it.latest_report == report.start.line && it.origin.is_related_to(&report.origin)
            }),
            None => self
                .introducer(report)
                .or_else(|| self.announcer(report))
                .or_else(|| self.suspected(report)),
        };
        let memberships = match place {
            Some(place) => self.add_traces(place, report),
            None => vec![None; report.traces.len()],
        };
        if place.is_none() {
            self.orphan(report);
        }
        memberships
    }

    fn test(&mut self, mark: &TestMark) {
        let (prefix, within) = (Prefix::new(&mark.prefix), self.tests.around(&mark.prefix));
        self.verdicts.note(mark, within.clone());
        self.count_vanished_runs();
        self.tests.note(mark);
        if mark.step == Step::Crashed {
            // A worker's headline may follow another's unfinished line, and so seem to have its prefix.
            let has_frame =
                |case: &Case| case.crash.is_of_script() && mark.at.line <= case.end.line;
            let is_own = |case: &&mut Case| {
                prefix.starts_with(&case.origin) || (case.has_borrowed && has_frame(case))
            };
            let latest = self.open.iter_mut().rfind(is_own);
            if let Some(case) = latest.filter(|case| mark.at.since(&case.end) <= distance::REPORT) {
                case.crash.test.get_or_insert_with(|| mark.name.clone());
                self.verdicts.explain(Some(&mark.name), (&case.lead, &case.within), Weight::Fatal);
            }
        } else if (mark.runner, mark.step) == (Runner::Outer, Step::AllEnd) {
            // What follows is another test's output.
            let results =
                self.open.iter_mut().filter(|case| case.awaits_output && case.lead == prefix);
            results.for_each(|case| case.awaits_output = false);
            if self.echo.end(&prefix) {
                self.orphans.retain(|orphan| orphan.origin != prefix);
            }
            // A checker that lets a program go on may have been told to stop it, if its report came last.
            let is_last = |case: &&Case| mark.at.since(&case.end) <= distance::CLOSE;
            let own = self.open.iter().rfind(|case| case.within == within && !case.is_superseded);
            if within.is_some() && own.filter(is_last).is_some() {
                self.verdicts.explain(None, (&prefix, &within), Weight::ExitStatus);
            }
        }
    }

    fn clue(&mut self, clue: &Clue) {
        let Hint::Reason { subject, message } = &clue.hint else {
            return self.suspects.add(clue);
        };
        if self.suspects.complete(clue, subject, message) {
            return;
        }
        let latest = self.open.iter_mut().rfind(|case| case.origin.is_related_to(&clue.origin));
        // A panic that another has set off is a part of that one, and its message says nothing new.
        let is_own = |case: &&mut Case| {
            case.reporters.len() == 1 && clue.at.since(&case.end) <= distance::ADJACENT
        };
        if let Some(case) = latest.filter(is_own) {
            (case.crash.subject, case.crash.message) =
                (clipped(subject).into(), clipped(message).into());
        }
    }

    /// A runner that has ended without a word has died, whatever has become of the report.
    fn count_vanished_runs(&mut self) {
        for run in std::mem::take(&mut self.verdicts.vanished) {
            let text = format!("{} ended without a verdict", run.runner);
            let headline = Headline {
                text,
                test: run.test,
                ..Headline::new("no-verdict", Reporter::Launcher)
            };
            let (origin, mark) = (Prefix::new(&run.latest.prefix), run.latest);
            let report = Report::at(origin, mark.at, mark.log_line);
            let crash = Crash::new(&headline, &report, self.blame);
            self.verdicts.explain(None, (&report.lead, &run.within), Weight::Fatal);
            self.last_id += 1;
            let mut case = Case::new(self.last_id, crash, &headline, &report);
            // Nothing more can be said of it.
            case.reporters.extend([Reporter::Shell, Reporter::TestResult]);
            self.open.push_back(case);
        }
    }

    /// The case of a line that has named a signal just above the stack in `report`.
    fn suspected(&mut self, report: &Report) -> Option<usize> {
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
        let place = self.headline(&headline, &its_report)?;
        self.open[place].introduces = Introduces::Nothing;
        Some(place)
    }

    pub fn crash(&self, id: u64) -> Option<&Crash> {
        self.case(id).map(|case| &case.crash)
    }

    /// Whether the signature of the crash `id` is final, now that the log has come to `latest`.
    pub fn is_settled(&self, id: u64, latest: &Report) -> bool {
        self.case(id).is_none_or(|case| {
            let is_over = case.origin.is_related_to(&latest.origin)
                && case.distance_to(latest) > distance::REPORT;
            !case.crash.awaits_stack() || case.is_dead() || is_over
        })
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
        self.open.binary_search_by_key(&id, |case| case.id).ok().map(|place| &self.open[place])
    }

    /// Returns the place of the case that `headline` opens or adds to.
    fn headline(&mut self, headline: &Headline, report: &Report) -> Option<usize> {
        let mut crash = Crash::new(headline, report, self.blame);
        if headline.class != Class::NoCrash {
            crash.test =
                crash.test.take().or(self.tests.crash(report.lead.key(), report.start.line));
        }
        let orphan = self.take_orphan(headline, report);
        let within = self.tests.around(report.lead.key());
        if headline.reporter == Reporter::TestResult {
            let is_own =
                |case: &&Case| case.within == within && case.origin.starts_with(&report.origin);
            let told = self.open.iter().filter(is_own).filter(|case| !case.is_superseded);
            self.echo.expect(&report.lead, told.map(|case| &*case.crash.headline));
        }
        let place = match self.duplicated(headline, report) {
            Some(place) => {
                self.join(place, crash, headline, report);
                Some(place)
            }
            None if headline.class == Class::NoCrash => {
                // It counts for nothing, but a crash in its output is no later test's.
                let place = self.open_case(crash, headline, report);
                self.open[place].is_superseded = true;
                None
            }
            None => {
                orphan.into_iter().for_each(|stack| crash.add_stack(stack));
                Some(self.open_case(crash, headline, report))
            }
        };
        if let Some(case) =
            place.filter(|_| headline.class != Class::NoCrash).map(|at| &self.open[at])
        {
            self.verdicts.see_crash(&report.lead, &within, case.weight());
            if let Some(weight) = case.weight() {
                self.verdicts.explain(case.crash.test.as_deref(), (&report.lead, &within), weight);
            }
        }
        // A headline takes the next trace from those before it, unless that may be either's.
        let contest = place.and_then(|place| self.open[place].contest);
        for case in self.open.iter_mut().filter(|case| case.introduces != Introduces::Nothing) {
            if case.has_writer_of(report) && (contest.is_none() || case.contest != contest) {
                case.introduces = Introduces::Nothing;
            }
        }
        let case = &mut self.open[place?];
        let has_trace = report.traces.iter().any(|trace| trace.kind != TraceKind::Aside);
        case.introduces =
            if has_trace || report.is_closed { Introduces::Nothing } else { headline.introduces };
        case.latest_report = report.start.line;
        place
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
        let follows_checker = cases.peek()?.1.reporters[0] == Reporter::Checker;
        let trace = report.traces.iter().find(|it| follows_checker && it.kind != TraceKind::Aside);
        let stack = trace.map(|trace| Stack::new(trace, TraceRole::Fault, self.blame));
        let found = cases.find(|(_, case)| {
            is_duplicate(case, headline, stack.as_ref(), case.distance_to(report))
        });
        found.map(|(place, _)| place)
    }

    fn join(&mut self, place: usize, later: Crash, headline: &Headline, report: &Report) {
        // Several programs under a launcher can give up at once, and then report under prefixes of their own.
        if self.open[place].origin != report.origin && headline.introduces != Introduces::Nothing {
            self.open[place].lead = report.lead.clone();
        }
        let case = &mut self.open[place];
        if !case.reporters.contains(&headline.reporter) {
            case.reporters.push(headline.reporter);
        }
        if !case.signals.contains(&headline.signal) {
            case.signals.push(headline.signal);
        }
        // A runner inside the program names the test more closely than one that started it.
        if headline.test.is_some()
            || (case.crash.test.is_none() && headline.reporter != Reporter::TestResult)
        {
            case.crash.test = later.test;
        }
        case.crash.death.add(headline);
        case.crash.program = case.crash.program.take().or(later.program);
        if report.end.line > case.end.line {
            case.end = report.end.clone();
        }
    }

    fn open_case(&mut self, crash: Crash, headline: &Headline, report: &Report) -> usize {
        self.last_id += 1;
        let mut case = Case::new(self.last_id, crash, headline, report);
        case.awaits_output = headline.reporter == Reporter::TestResult;
        case.within = self.tests.around(report.lead.key());
        case.is_echo = !case.awaits_output && self.echo.take(&report.lead, &case.crash.headline);
        // The output of a failed test follows its result, and says more than that does.
        let is_result =
            |result: &Case| result.awaits_output && follows_result(&result.lead, &report.lead);
        if !case.awaits_output
            && let Some(result) = self.open.iter_mut().rfind(|it| is_result(it))
        {
            case.follows_result = true;
            // A finding that the program has outlived does not account for its death.
            let is_cause = case.weight() == Some(Weight::Fatal)
                || result.first.signal.map(Sequel::Signal) == Some(case.first.sequel);
            result.is_superseded |= is_cause && !case.is_echo;
        }
        for rival in self.open.iter_mut().filter(|rival| rival.competes_with(headline, report)) {
            case.contest = Some(*rival.contest.get_or_insert(case.contest.unwrap_or(rival.id)));
        }
        self.open.push_back(case);
        self.open.len() - 1
    }

    /// The case whose headline has announced `report`, which has none.
    fn introducer(&mut self, report: &Report) -> Option<usize> {
        let places = (0..self.open.len()).filter(|&place| self.open[place].would_introduce(report));
        let (own, others): (Vec<usize>, Vec<usize>) = places.partition(|&place| {
            let case = &self.open[place];
            !case.origin.starts_with(&report.origin) || case.origin == report.origin
        });
        if let Some(&place) = own.last() {
            let case = &mut self.open[place];
            if std::mem::take(&mut case.has_borrowed) {
                case.crash.stacks.clear();
            }
            // The native stack may follow an interpreter's own.
            if report.traces.iter().any(|trace| !gives_way(trace.format)) {
                case.introduces = Introduces::Nothing;
            }
            return Some(place);
        }
        // A logger, or a library such as UCX, puts a prefix before the headline and none before the frames.
        let others: Vec<usize> =
            others.into_iter().filter(|&place| !self.open[place].has_borrowed).collect();
        let (&first, &last) = others.first().zip(others.last())?;
        if first != last {
            let contest = self.open[first].contest.or(Some(self.open[first].id));
            others.iter().for_each(|&place| self.open[place].contest = contest);
        }
        self.open[last].has_borrowed = true;
        Some(last)
    }

    /// The case that a shell or a test runner seems to have reported just before the trace in `report`.
    fn announcer(&mut self, report: &Report) -> Option<usize> {
        let first = report.traces.iter().find(|trace| trace.kind != TraceKind::Aside)?;
        let is_related = |case: &Case| match case.awaits_output {
            true => follows_result(&case.lead, &report.lead),
            false => {
                case.origin.is_related_to(&report.origin) && !case.lead.is_sibling_of(&report.lead)
            }
        };
        let place = self.open.iter().rposition(is_related)?;
        let case = &mut self.open[place];
        let patience = if first.is_guessed { 2 * distance::CLOSE } else { distance::ADJACENT };
        let is_handler =
            case.reporters == [Reporter::Shell] && case.distance_to(report) <= patience;
        if !case.crash.stacks.is_empty()
            || case.is_superseded
            || !(case.awaits_output || is_handler)
        {
            return None;
        }
        // It was a handler that spoke in the shell's words.
        if is_handler {
            case.reporters = vec![Reporter::Handler];
        }
        Some(place)
    }

    fn add_traces(&mut self, place: usize, report: &Report) -> Vec<Membership> {
        let case = &mut self.open[place];
        let is_late = case.crash.stacks.is_empty()
            && case.first.stack_distance.is_some_and(|usual| case.distance_to(report) > usual);
        (case.latest_report, case.end) = (report.start.line, report.end.clone());
        let (mut has_fault, mut is_first) = (report.is_continued, true);
        let mut membership = |trace: &Trace| {
            if trace.kind == TraceKind::Aside {
                return None;
            }
            let role =
                trace.role.unwrap_or(if has_fault { TraceRole::Other } else { TraceRole::Fault });
            has_fault |= role == TraceRole::Fault && trace.kind == TraceKind::Stack;
            // A notice has announced one trace, and only titles make others a part of the same report.
            let is_announced = std::mem::take(&mut is_first) || trace.is_titled;
            if trace.is_disowned
                || !(report.headline.is_some() || report.is_continued || is_announced)
            {
                return None;
            }
            self.add_trace(place, trace, role)
        };
        let memberships = report.traces.iter().map(&mut membership).collect();
        if let Some(stack) = self.open[place].crash.stacks.first_mut().filter(|_| is_late) {
            Arc::make_mut(stack).lose_top();
        }
        memberships
    }

    fn add_trace(&mut self, place: usize, trace: &Trace, role: TraceRole) -> Membership {
        let case = &mut self.open[place];
        if let Some(contest) = case.contest {
            if trace.role.is_none() && trace.continues_after == 0 {
                self.add_contested(contest, Stack::new(trace, TraceRole::Fault, self.blame));
            }
            return None;
        }
        if trace.continues_after == 0 {
            case.crash.add_stack(Stack::new(trace, role, self.blame));
            return Some((case.id, role));
        }
        let start =
            case.crash.stacks.last_mut().filter(|stack| stack.depth == trace.continues_after);
        let role = start.map_or(role, |start| {
            Arc::make_mut(start).extend(trace, self.blame);
            start.role
        });
        Some((case.id, role))
    }

    /// It makes no difference whose a stack is if there is one for each, and all are the same.
    fn add_contested(&mut self, contest: u64, stack: Stack) {
        let mut rivals: Vec<&mut Case> =
            self.open.iter_mut().filter(|case| case.contest == Some(contest)).collect();
        let count = rivals.len();
        let Some(first) = rivals.first_mut().filter(|first| first.contested_stacks.len() < count)
        else {
            return;
        };
        first.contested_stacks.push(stack);
        let stacks = &first.contested_stacks;
        if count > 1
            && stacks.len() == count
            && stacks.iter().all(|stack| stack.has_frames_of(&stacks[0]))
        {
            let stacks = std::mem::take(&mut first.contested_stacks);
            for (case, stack) in rivals.into_iter().zip(stacks) {
                case.crash.add_stack(stack);
                (case.contest, case.introduces) = (None, Introduces::Nothing);
            }
        }
    }

    fn orphan(&mut self, report: &Report) {
        let Some(trace) = report
            .traces
            .iter()
            .rfind(|trace| matches!(trace.kind, TraceKind::Stack | TraceKind::Alone))
        else {
            return;
        };
        let earlier = self.orphans.iter().position(|orphan| orphan.origin == report.origin);
        let earlier = earlier.and_then(|place| self.orphans.remove(place));
        // Another thread's line can cut a trace in two, and the second half would blame a caller.
        let may_go_on = trace.frames.first().is_some_and(|first| first.link == Link::Gap);
        let stack = match earlier {
            _ if trace.is_disowned => return,
            Some(Orphan { mut stack, .. })
                if trace.continues_after > 0 || (may_go_on && stack.is_cut_short()) =>
            {
                stack.extend(trace, self.blame);
                stack
            }
            _ if trace.continues_after > 0 => return,
            _ => Stack::new(trace, TraceRole::Fault, self.blame),
        };
        if let Some(case) = self.open.iter_mut().rfind(|case| case.origin == report.origin) {
            case.see_repeated(&stack, report);
        }
        if self.orphans.len() >= limits::PROCESSES {
            self.orphans.pop_front();
        }
        self.orphans.push_back(Orphan {
            origin: report.origin.clone(),
            stack,
            end: report.end.clone(),
        });
    }

    /// The trace that a program printed just before `headline` told of its death.
    fn take_orphan(&mut self, headline: &Headline, report: &Report) -> Option<Stack> {
        let is_close = |orphan: &Orphan| {
            orphan.origin.is_related_to(&report.origin)
                && report.start.since(&orphan.end) <= distance::CLOSE + 1
        };
        let close: Vec<usize> =
            (0..self.orphans.len()).filter(|&place| is_close(&self.orphans[place])).collect();
        let own = close.iter().find(|&&place| self.orphans[place].origin == report.origin);
        let place = match (own, &close[..]) {
            (Some(&place), _) | (None, &[place]) => place,
            _ => return None,
        };
        let is_afterwards = headline.follows_stack || headline.reporter.speaks_afterwards();
        if own.is_none() && !is_afterwards {
            return None;
        }
        let orphan = self.orphans.remove(place)?;
        is_afterwards.then_some(orphan.stack)
    }
}
