//! Something that has gone wrong in a run of tests, and that no crash explains.

use std::fmt;

use crate::model::test_mark::TestOutcome;
use crate::util::text::counted;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Setback {
    Test {
        name: String,
        outcome: TestOutcome,
    },
    /// The runner has counted so many failed tests more than the log names.
    Unnamed {
        runner: String,
        count: u64,
    },
    Unfinished {
        runner: String,
        test: Option<String>,
    },
    NoTests {
        runner: String,
    },
}

impl fmt::Display for Setback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Test { name, outcome } => match outcome {
                TestOutcome::TimedOut => write!(f, "test {name} timed out"),
                TestOutcome::NotRun => write!(f, "test {name} could not be run"),
                _ => write!(f, "test {name} failed, and no crash explains that"),
            },
            Self::Unnamed { runner, count } => {
                let tests = counted(*count, "test");
                write!(f, "{tests} failed under {runner}, and no crash explains that")
            }
            Self::Unfinished { runner, test: None } => write!(f, "{runner} did not finish its run"),
            Self::Unfinished { runner, test: Some(test) } => {
                write!(f, "{runner} did not finish its run; the last test was {test}")
            }
            Self::NoTests { runner } => write!(f, "{runner} found no tests"),
        }
    }
}
