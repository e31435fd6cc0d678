//! What a test runner's lines say about which test is running.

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
}
