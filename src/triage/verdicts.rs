//! What a log shows of tests that have failed and runs that have not ended, and whether crashes explain that.
//!
//! A baseline lets a job ignore its test runner's exit status. So this must find all else that the
//! status would have told of, and in doubt it finds a failure.

use foldhash::HashMap;

use super::running::{OuterTest, Within};
use super::setback::Setback;
use crate::model::prefix::Prefix;
use crate::model::test_mark::{Plan, Runner, Step, TestMark, TestOutcome};
use crate::util::limits;

/// How much of a test's failure a crash accounts for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    /// It can set the program's exit status, but fails no check and stops nothing.
    ExitStatus,
    Fatal,
}

/// A run whose last line has not come.
#[derive(Clone)]
pub struct OpenRun {
    /// Its first line, or the start of its latest test.
    pub latest: TestMark,
    pub runner: String,
    pub test: Option<String>,
    pub within: Within,
    level: Runner,
    prefix: Prefix,
    plan: Plan,
    /// How many of its tests have started.
    started: u64,
    /// A crash has come since its latest test started.
    has_crash: bool,
    /// That crash was a fatal one.
    has_died: bool,
    /// It had no first line, so any count of its tests ends it.
    is_implied: bool,
}

#[derive(Clone)]
struct FailedTest {
    within: Within,
    level: Runner,
    prefix: Prefix,
    name: String,
    outcome: TestOutcome,
    /// It is among those that its runner's count at the end of a run has been compared with.
    is_tallied: bool,
}

/// Follows the runs of tests in one log.
#[derive(Clone, Default)]
pub struct Verdicts {
    runs: Vec<OpenRun>,
    failed: Vec<FailedTest>,
    /// The tests that had crashes, with the prefix of each. An outer runner's test is within itself.
    crashed: HashMap<(Within, String), Vec<(Prefix, Weight)>>,
    setbacks: Vec<(Within, Setback)>,
    /// Runs that have ended with neither their last line nor a crash, for the caller to take.
    pub vanished: Vec<OpenRun>,
}

impl Verdicts {
    /// `within` is the outer runner's test in whose output `mark` is.
    pub fn note(&mut self, mark: &TestMark, within: Within) {
        let prefix = Prefix::new(&mark.prefix);
        let is_inner = mark.runner == Runner::Inner;
        let within = if is_inner { within } else { None };
        if !is_inner {
            self.count_outer_tests(mark.step, &prefix);
        }
        match mark.step {
            Step::RunBegins(plan) => self.begin(mark, plan, within),
            Step::Attempt => self.attempt(mark, &prefix),
            Step::Starts | Step::Speaks if is_inner => {
                if let Some(run) = self.runs.iter_mut().rfind(|run| run.has(&prefix, &within)) {
                    run.start_test(mark);
                }
            }
            Step::Result(TestOutcome::Passed) => self.drop_attempt(mark),
            Step::Result(outcome) => self.fail(mark, outcome, within),
            Step::Crashed => self.imply_run(mark, &prefix, within),
            Step::Tally(count) => self.tally(mark, count, &prefix, within),
            Step::RunEnds => self.end(mark, &prefix, &within),
            Step::RunStops => {
                self.add(within, Setback::Unfinished { runner: mark.name.clone(), test: None });
            }
            Step::NoTests => self.add(within, Setback::NoTests { runner: mark.name.clone() }),
            _ => {}
        }
    }

    fn count_outer_tests(&mut self, step: Step, prefix: &Prefix) {
        let is_own = |run: &&mut OpenRun| run.level == Runner::Outer && run.prefix == *prefix;
        let Some(run) = self.runs.iter_mut().rfind(is_own) else { return };
        match step {
            Step::Total(tests) => run.plan.tests = Some(tests),
            Step::Result(_) => run.started += 1,
            _ => {}
        }
    }

    fn attempt(&mut self, mark: &TestMark, prefix: &Prefix) {
        self.drop_attempt(mark);
        // The start of the log may have been cut off.
        let is_own =
            |run: &OpenRun| run.level == Runner::Outer && !run.prefix.is_sibling_of(prefix);
        if !self.runs.iter().any(is_own) {
            let begins = TestMark { name: "ctest".into(), ..mark.clone() };
            self.begin(&begins, Plan::default(), None);
        }
    }

    /// `pytest -q` has no first line, and only the stack of a crash shows that it was running.
    fn imply_run(&mut self, crashed: &TestMark, prefix: &Prefix, within: Within) {
        if self.runs.len() >= limits::PROCESSES
            || self.runs.iter().any(|run| run.has(prefix, &within))
        {
            return;
        }
        let begins = TestMark { name: "pytest".into(), ..crashed.clone() };
        self.runs.push(OpenRun {
            test: Some(crashed.name.clone()),
            has_crash: true,
            is_implied: true,
            ..OpenRun::new(&begins, Plan::default(), within)
        });
    }

    /// Compares a runner's `count` of failed tests with those that the log has named.
    fn tally(&mut self, mark: &TestMark, count: u64, prefix: &Prefix, within: Within) {
        self.runs.retain(|run| !(run.is_implied && run.has(prefix, &within)));
        let mut named = 0;
        for test in &mut self.failed {
            if test.level == mark.runner && test.prefix == *prefix && !test.is_tallied {
                test.is_tallied = true;
                named += 1;
            }
        }
        if count > named {
            self.add(within, Setback::Unnamed { runner: mark.name.clone(), count: count - named });
        }
    }

    /// A crash has come in a line that starts with `lead`, whether or not its test is known.
    pub fn see_crash(&mut self, lead: &Prefix, within: &Within, weight: Option<Weight>) {
        if let Some(run) = self.runs.iter_mut().rfind(|run| run.has(lead, within)) {
            run.has_crash = true;
            run.has_died |= weight == Some(Weight::Fatal);
        }
    }

    /// A crash of this `weight` has struck `test`, and the outer runner's test around it.
    pub fn explain(&mut self, test: Option<&str>, lead: &Prefix, within: &Within, weight: Weight) {
        let mut names = Vec::from_iter(test);
        // Go fails a test along with its subtest.
        if let Some(test) = test
            && test.starts_with("Test")
            && !test.contains('.')
        {
            names.extend(test.match_indices('/').map(|(slash, _)| &test[..slash]));
        }
        names.extend(within.as_ref().map(|outer| &*outer.name));
        for name in names {
            if self.crashed.len() < limits::REMEMBERED {
                let known = self.crashed.entry((within.clone(), name.into())).or_default();
                let crash = (lead.clone(), weight);
                if known.len() < limits::PROCESSES && !known.contains(&crash) {
                    known.push(crash);
                }
            }
        }
    }

    /// The log has ended, and so have its runs.
    pub fn end_runs(&mut self) {
        self.abandon_runs(0, |_| true);
    }

    /// All that no crash has explained.
    pub fn take_setbacks(&mut self) -> Vec<Setback> {
        self.settle();
        self.setbacks.drain(..).map(|(_, setback)| setback).collect()
    }

    fn begin(&mut self, mark: &TestMark, plan: Plan, within: Within) {
        let prefix = Prefix::new(&mark.prefix);
        if self.runs.is_empty() && self.vanished.is_empty() && within.is_none() {
            // A crash in one run explains nothing in the next.
            self.settle();
        } else if within.is_some()
            && self.runs.iter().any(|it| it.within == within && it.prefix != prefix)
        {
            // ctest prints the output of a failed test a second time.
            return;
        } else if self.runs.len() >= limits::PROCESSES {
            let oldest = self.runs.iter().position(|run| run.level == Runner::Inner).unwrap_or(0);
            let oldest = self.runs.remove(oldest);
            self.abandon(oldest);
        }
        self.runs.push(OpenRun::new(mark, plan, within));
    }

    fn end(&mut self, mark: &TestMark, prefix: &Prefix, within: &Within) {
        let is_possible = |run: &OpenRun| {
            run.level == mark.runner
                && run.within == *within
                && (mark.name.is_empty() || run.runner == mark.name)
        };
        // A logger's prefix may have a counter or the like, and so differ from line to line.
        let own = self.runs.iter().rposition(|run| is_possible(run) && run.prefix == *prefix);
        let Some(index) = own.or_else(|| self.runs.iter().rposition(is_possible)) else { return };
        let ended = self.runs.remove(index);
        if ended.level == Runner::Outer {
            // With `--stop-on-failure`, ctest's last lines do not tell of the tests that it has left.
            if ended.plan.tests > Some(ended.started) {
                self.add(None, Setback::Unfinished { runner: ended.runner, test: None });
            }
            self.abandon_runs(index, |run| run.within.is_some() && run.prefix.starts_with(prefix));
        }
    }

    /// Abandons those of the runs from the index `first` on that are `chosen`.
    fn abandon_runs(&mut self, first: usize, chosen: impl FnMut(&mut OpenRun) -> bool) {
        let runs: Vec<OpenRun> = self.runs.extract_if(first.., chosen).collect();
        for run in runs {
            self.abandon(run);
        }
    }

    /// Judges a `run` whose last line will never come.
    fn abandon(&mut self, run: OpenRun) {
        let is_around = |it: &&FailedTest| it.level == Runner::Outer && it.within == run.within;
        let outcome = self.failed.iter().find(is_around).map(|it| it.outcome);
        let is_killed = matches!(outcome, Some(TestOutcome::Died | TestOutcome::TimedOut));
        let has_vanished = run.plan.is_unmistakable && !run.has_crash && !is_killed;
        // An outer runner has its own verdict on the program, and goes on with the others.
        let is_judged =
            run.within.is_some() && (outcome.is_some() || run.has_crash || has_vanished);
        let has_run_all = run.has_died && run.plan.tests == Some(run.started);
        if !is_judged && !has_run_all {
            self.add(
                None,
                Setback::Unfinished { runner: run.runner.clone(), test: run.test.clone() },
            );
        }
        if has_vanished {
            self.vanished.push(run);
        }
    }

    fn fail(&mut self, mark: &TestMark, outcome: TestOutcome, within: Within) {
        let within = if mark.runner == Runner::Outer { Some(OuterTest::of(mark)) } else { within };
        let (level, prefix, name) = (mark.runner, Prefix::new(&mark.prefix), mark.name.clone());
        // Runners name a failed test again in their summaries.
        let is_same = |it: &FailedTest| {
            (it.level, &it.name, &it.within) == (level, &name, &within) && it.may_have(&prefix)
        };
        self.failed.retain(|it| !is_same(it));
        if self.failed.len() >= limits::DISTINCT_CRASHES {
            self.settle();
        }
        self.failed.push(FailedTest { within, level, prefix, name, outcome, is_tallied: false });
    }

    /// The outer runner's test at `mark` has passed or starts anew, so its earlier failures do not count.
    fn drop_attempt(&mut self, mark: &TestMark) {
        let within = Some(OuterTest::of(mark));
        if self.failed.iter().any(|it| it.within == within) {
            self.abandon_runs(0, |run| run.within == within);
            self.failed.retain(|it| it.within != within);
            self.crashed.retain(|(other, _), _| *other != within);
        }
        self.setbacks.retain(|(other, _)| *other != within);
    }

    fn add(&mut self, within: Within, setback: Setback) {
        let entry = (within, setback);
        if self.setbacks.len() < limits::DISTINCT_CRASHES && !self.setbacks.contains(&entry) {
            self.setbacks.push(entry);
        }
    }

    /// Judges the tests that have failed so far.
    fn settle(&mut self) {
        let failed = std::mem::take(&mut self.failed);
        for test in &failed {
            // The tests inside a program say why it has failed, and are judged by themselves.
            let has_failed_parts = test.level == Runner::Outer
                && test.outcome == TestOutcome::Failed
                && failed.iter().any(|it| it.level == Runner::Inner && it.within == test.within);
            if !has_failed_parts && !self.is_explained(test) {
                self.add(None, Setback::Test { name: test.name.clone(), outcome: test.outcome });
            }
        }
        self.crashed.clear();
    }

    fn is_explained(&self, test: &FailedTest) -> bool {
        let needed = match (test.level, test.outcome) {
            (_, TestOutcome::NotRun) => return false,
            (Runner::Outer, TestOutcome::Failed) => Weight::ExitStatus,
            _ => Weight::Fatal,
        };
        let names = spellings(&test.name).into_iter();
        let mut crashes =
            names.filter_map(|name| self.crashed.get(&(test.within.clone(), name))).flatten();
        crashes.any(|(lead, weight)| *weight >= needed && test.may_have(lead))
    }
}

impl FailedTest {
    /// Whether a line with `prefix` can be about this test, and not another process's of the same name.
    fn may_have(&self, prefix: &Prefix) -> bool {
        self.within.is_some() || !self.prefix.is_sibling_of(prefix)
    }
}

impl OpenRun {
    fn new(first: &TestMark, plan: Plan, within: Within) -> Self {
        Self {
            latest: first.clone(),
            runner: first.name.clone(),
            test: None,
            within,
            level: first.runner,
            prefix: Prefix::new(&first.prefix),
            plan,
            started: 0,
            has_crash: false,
            has_died: false,
            is_implied: false,
        }
    }

    fn start_test(&mut self, mark: &TestMark) {
        self.latest = mark.clone();
        self.test = Some(mark.name.clone());
        self.started += 1;
        self.has_crash = false;
        self.has_died = false;
    }

    /// Whether a line with `prefix` in the output of `within` may be from the program that it runs in.
    fn has(&self, prefix: &Prefix, within: &Within) -> bool {
        self.level == Runner::Inner && self.within == *within && self.prefix.is_related_to(prefix)
    }
}

/// pytest's `t/test_a.py::Cart::test_b[1]` is `Cart.test_b[1]` in a title, and `test_a.py::test_b` in a stack.
fn spellings(name: &str) -> Vec<String> {
    let Some((path, rest)) = name.split_once(".py::") else { return vec![name.into()] };
    let file = path.rsplit('/').next().unwrap_or(path);
    let function = rest.split('[').next().and_then(|it| it.rsplit("::").next()).unwrap_or(rest);
    vec![name.into(), rest.replace("::", "."), format!("{file}.py::{function}")]
}
