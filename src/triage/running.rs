//! Which test a crash belongs to. Where that is in doubt, it belongs to none.

use crate::model::test_mark::{Runner, Step, TestMark};
use crate::util::limits;

#[derive(Clone)]
struct Test {
    runner: Runner,
    name: String,
    prefix: Vec<u8>,
    /// As in `OuterTest`.
    run: Vec<u8>,
    /// Its program may be dead, so that its end never shows.
    has_seen_crash: bool,
    /// The only line that it holds for.
    only_line: Option<u64>,
}

/// A test of a runner that starts whole programs.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct OuterTest {
    /// The prefix of the runner's own lines, since a log may have several runs of the same tests at once.
    pub run: Vec<u8>,
    pub name: String,
}

/// The test that an outer runner was running, if there was one.
pub type Within = Option<OuterTest>;

impl OuterTest {
    /// The one whose start or result `mark` is.
    pub fn of(mark: &TestMark) -> Self {
        Self { run: mark.prefix.clone(), name: mark.name.clone() }
    }
}

/// The tests that have started and not ended.
#[derive(Clone, Default)]
pub struct RunningTests {
    tests: Vec<Test>,
    /// The prefix of an outer runner's latest line.
    run: Vec<u8>,
}

impl RunningTests {
    pub fn note(&mut self, mark: &TestMark) {
        if mark.runner == Runner::Outer && matches!(mark.step, Step::Attempt | Step::Result(_)) {
            self.run.clone_from(&mark.prefix);
        }
        if !matches!(
            mark.step,
            Step::Starts | Step::Speaks | Step::Crashes | Step::Crashed | Step::Ends | Step::AllEnd
        ) {
            return;
        }
        let is_sibling = |test: &Test| test.prefix == mark.prefix && test.runner >= mark.runner;
        let has_ended = |test: &Test| match mark.step {
            Step::Starts => test.has_seen_crash,
            Step::Ends => test.name == mark.name,
            Step::Speaks | Step::AllEnd => true,
            _ => false,
        };
        self.tests
            .retain(|test| test.only_line.is_none() && !(is_sibling(test) && has_ended(test)));
        if matches!(mark.step, Step::Starts | Step::Speaks | Step::Crashes) {
            if self.tests.len() >= limits::PROCESSES {
                self.tests.remove(0);
            }
            self.tests.push(Test {
                runner: mark.runner,
                name: mark.name.clone(),
                prefix: mark.prefix.clone(),
                run: self.run.clone(),
                has_seen_crash: false,
                only_line: (mark.step == Step::Crashes).then_some(mark.at.line),
            });
        }
    }

    /// The test of an outer runner in whose output a line that starts with `prefix` is.
    pub fn around(&self, prefix: &[u8]) -> Within {
        let is_around =
            |test: &&Test| test.runner == Runner::Outer && prefix.starts_with(&test.prefix);
        let closest = self.tests.iter().filter(is_around).max_by_key(|test| test.prefix.len());
        closest.map(|test| OuterTest { run: test.run.clone(), name: test.name.clone() })
    }

    /// Notes a crash whose headline is at `line` and starts with `prefix`, and returns its test.
    pub fn note_crash(&mut self, prefix: &[u8], line: u64) -> Option<String> {
        let is_possible = |test: &Test| {
            prefix.starts_with(&test.prefix) && test.only_line.is_none_or(|only| only == line)
        };
        let closeness = |test: &Test| (test.only_line.is_some(), test.prefix.len(), test.runner);
        let closest = self.tests.iter().filter(|test| is_possible(test)).map(closeness).max()?;
        let mut names = Vec::new();
        for test in
            self.tests.iter_mut().filter(|test| is_possible(test) && closeness(test) == closest)
        {
            test.has_seen_crash = true;
            names.push(&test.name);
        }
        let [name] = names[..] else { return None };
        Some(name.clone())
    }
}
