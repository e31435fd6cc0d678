//! Which test a crash belongs to. Where that is in doubt, it belongs to none.

use crate::model::test_mark::{Runner, Step, TestMark};
use crate::util::limits;

#[derive(Clone)]
struct Test {
    runner: Runner,
    name: String,
    prefix: Vec<u8>,
    /// Its program may be dead, so that its end never shows.
    has_seen_crash: bool,
    /// The only line that it holds for.
    only_line: Option<u64>,
}

#[derive(Clone, Default)]
pub struct RunningTests(Vec<Test>);

impl RunningTests {
    pub fn note(&mut self, mark: &TestMark) {
        let is_sibling = |test: &Test| test.prefix == mark.prefix && test.runner >= mark.runner;
        self.0.retain(|test| match mark.step {
            _ if test.only_line.is_some() => false,
            _ if !is_sibling(test) => true,
            Step::Starts => !test.has_seen_crash,
            Step::Ends => test.name != mark.name,
            Step::Speaks | Step::AllEnd => false,
            Step::Crashes | Step::Crashed => true,
        });
        if matches!(mark.step, Step::Starts | Step::Speaks | Step::Crashes) {
            if self.0.len() >= limits::PROCESSES {
                self.0.remove(0);
            }
            self.0.push(Test {
                runner: mark.runner,
                name: mark.name.clone(),
                prefix: mark.prefix.clone(),
                has_seen_crash: false,
                only_line: (mark.step == Step::Crashes).then_some(mark.at.line),
            });
        }
    }

    /// The test of a crash whose headline is at `line`, and starts with `prefix`.
    pub fn crash(&mut self, prefix: &[u8], line: u64) -> Option<String> {
        let is_possible = |test: &Test| {
            prefix.starts_with(&test.prefix) && test.only_line.is_none_or(|only| only == line)
        };
        let closeness = |test: &Test| (test.only_line.is_some(), test.prefix.len(), test.runner);
        let closest = self.0.iter().filter(|test| is_possible(test)).map(closeness).max()?;
        let mut names = Vec::new();
        for test in self.0.iter_mut().filter(|test| is_possible(test) && closeness(test) == closest)
        {
            test.has_seen_crash = true;
            names.push(&test.name);
        }
        (names.len() == 1).then(|| names[0].clone())
    }
}
