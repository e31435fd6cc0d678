//! What a test runner's lines say about which test is running, and how tests and runs have ended.

use crate::model::prefix::Moment;

/// A later one names a test more closely than an earlier one, which may have started it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Runner {
    /// Runs whole programs.
    Outer,
    /// Runs inside the program.
    Inner,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestOutcome {
    Passed,
    Failed,
    /// A signal has killed its program.
    Died,
    TimedOut,
    /// It should have run, and could not be started.
    NotRun,
}

/// What the first line of a run says of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    /// How many tests it has, if each will be seen to start.
    pub tests: Option<u64>,
    /// No other program prints such a line, so the runner has died if its last line never comes.
    pub is_unmistakable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// The test starts, and others with the same prefix may still be running.
    Starts,
    /// What follows is this test's output alone, up to the runner's next line.
    Speaks,
    /// The next crash, if it is on this line, is this test's.
    Crashes,
    /// The latest crash was this test's.
    Crashed,
    Ends,
    /// No test with this prefix is running any more.
    AllEnd,
    /// The test is started, and any earlier attempt at it no longer counts.
    Attempt,
    Result(TestOutcome),
    /// In this step and those below, the name is the runner's own.
    RunBegins(Plan),
    /// The run has so many tests, each of which will get a result.
    Total(u64),
    /// So many of the run's tests have failed.
    Tally(u64),
    RunEnds,
    /// The runner gives up, and leaves tests unrun.
    RunStops,
    NoTests,
}

#[derive(Clone)]
pub struct TestMark {
    pub runner: Runner,
    pub step: Step,
    /// Safe to print.
    pub name: String,
    /// What the test's own lines start with. The filter reduces it to what tells processes apart.
    pub prefix: Vec<u8>,
    /// Where the mark is, which the filter fills in.
    pub at: Moment,
    /// The same as a line of the log, from 1.
    pub log_line: u64,
}
