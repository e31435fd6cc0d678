//! ctest, on its standard output and in its `LastTest.log`.

use bstr::{BString, ByteSlice};

use super::marks::{count_of, inner, outer};
use crate::log::formats::fatal::ctest::TestResult;
use crate::log::parse::Event;
use crate::log::parse::cursor::{Cursor, Words};
use crate::model::test_mark::{Plan, Step, TestOutcome};
use crate::util::text::is_absolute;

const NAME: &[u8] = b"ctest";
const NO_TESTS: &str = "No tests were found!!!";
/// In a JUnit file, it stands for the end of a long output.
const CUT: &str = "output was removed since it exceeds the threshold";

#[rustfmt::skip]
pub const LITERALS: &[&str] = &[
    "  Start …: ", "Test …#… ......", "Test …#…   Passed ", "Test project ",
    "***Exception", "***Failed", "***Timeout", "***Not Run", "***Skipped",
    "% tests passed", "Total Tests: ", NO_TESTS, CUT,
    "Start testing: ", "End testing: ", " Testing: ", "Test Passed.", "Test Failed.",
];

#[derive(Clone, Default)]
pub struct Ctest {
    /// The test whose part of `LastTest.log` this is.
    logged: Option<BString>,
}

impl Ctest {
    pub fn read(&mut self, line: &[u8]) -> Option<Vec<Event>> {
        start(line).or_else(|| result(line)).or_else(|| run(line)).or_else(|| self.last_test(line))
    }

    fn last_test(&mut self, line: &[u8]) -> Option<Vec<Event>> {
        if let Some((head, name)) = line.around(" Testing: ") {
            let prefix = head.trim_end_with(|it| it.is_ascii_digit()).strip_suffix(b"/")?;
            let prefix = prefix.trim_end_with(|it| it.is_ascii_digit());
            self.logged = Some(name.into());
            return Some(vec![
                outer(Step::Attempt, name, prefix),
                outer(Step::Speaks, name, prefix),
                Event::Note { start: None },
            ]);
        }
        let (prefix, outcome) = match line.strip_suffix(b"Test Passed.") {
            Some(prefix) => (prefix, TestOutcome::Passed),
            None => (line.strip_suffix(b"Test Failed.")?, TestOutcome::Failed),
        };
        let name = self.logged.take()?;
        Some(vec![outer(Step::Result(outcome), &name, prefix), outer(Step::AllEnd, b"", prefix)])
    }
}

/// `    Start 12: load`. With `-V`, the test's lines then start with its number.
fn start(line: &[u8]) -> Option<Vec<Event>> {
    let (prefix, rest) = line.around("  Start ")?;
    let mut cursor = Cursor::new(rest, 0);
    cursor.blanks();
    let number = cursor.decimal()?;
    cursor.expect(": ")?;
    let own = [prefix, format!("{number}: ").as_bytes()].concat();
    Some(vec![
        outer(Step::AllEnd, b"", prefix),
        outer(Step::Attempt, cursor.rest(), prefix),
        outer(Step::Speaks, cursor.rest(), &own),
    ])
}

/// With `--output-on-failure`, a test's lines follow its result.
fn result(line: &[u8]) -> Option<Vec<Event>> {
    let TestResult { prefix, own_prefix, name, outcome, total, .. } = TestResult::read(line)?;
    let mut marks = Vec::from_iter(total.map(|total| outer(Step::Total(total), NAME, prefix)));
    marks.extend([
        outer(Step::AllEnd, b"", &own_prefix),
        outer(Step::AllEnd, b"", prefix),
        outer(Step::Result(outcome), name, prefix),
        outer(Step::Speaks, name, prefix),
    ]);
    Some(marks)
}

fn run(line: &[u8]) -> Option<Vec<Event>> {
    let before = |text| line.around(text).map(|(prefix, _)| prefix);
    let project = line.around("Test project ").filter(|(_, folder)| is_absolute(folder));
    if let Some(prefix) = project.map(|(prefix, _)| prefix).or_else(|| before("Start testing: ")) {
        return Some(vec![outer(Step::RunBegins(Plan::default()), NAME, prefix)]);
    }
    if line.has(CUT) {
        return Some(vec![inner(Step::RunEnds, b"", b"")]);
    }
    let (prefix, step) = if let Some((head, counts)) = line.around("% tests passed") {
        let counts = counts.around(" out of ")?.0;
        let prefix = head.trim_end_with(|it| it.is_ascii_digit());
        (prefix, Step::Tally(count_of(&["tests failed", "test failed"], counts)))
    } else if let Some(prefix) = before(NO_TESTS) {
        (prefix, Step::NoTests)
    } else {
        (before("End testing: ").or_else(|| before("Total Tests: "))?, Step::Tally(0))
    };
    Some([Step::AllEnd, step, Step::RunEnds].map(|step| outer(step, NAME, prefix)).into())
}
