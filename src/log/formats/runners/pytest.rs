//! pytest, also with the workers of pytest-xdist.

use bstr::ByteSlice;

use super::marks::{count_of, inner};
use crate::log::formats::fatal::is_only_prefix;
use crate::log::parse::Event;
use crate::log::parse::cursor::{Cursor, Words};
use crate::model::test_mark::{Plan, Step, TestOutcome};

const NAME: &[u8] = b"pytest";
const BEGINS: &str = "= test session starts =";
const SUMMARY: &str = "= short test summary info =";
const RESULTS: [&str; 6] = ["PASSED", "FAILED", "SKIPPED", "ERROR", "XFAIL", "XPASS"];
const STOPS: [&str; 4] =
    ["! KeyboardInterrupt", "! Interrupted: ", "! stopping after ", "! _pytest.outcomes.Exit"];

#[rustfmt::skip]
pub const LITERALS: &[&str] = &[
    ".py::", " workers [", "(most recent call first):", "\", line … in test", BEGINS, SUMMARY, "_______ ",
    STOPS[0], STOPS[1], STOPS[2], STOPS[3],
    // The last line of a run ends with one of these and its duration.
    "passed in ", "failed in ", "skipped in ", "deselected in ", "1 warning in ", " warnings in ",
    "1 error in ", " errors in ", " rerun in ", " tests ran in ", " collected in ", "deselected) in ",
];

#[derive(Clone, Default)]
pub struct Pytest {
    /// It is running tests in several workers.
    has_workers: bool,
    /// Python is listing the frames of the thread that crashed.
    is_in_crashed_thread: bool,
}

impl Pytest {
    pub fn read(&mut self, line: &[u8]) -> Option<Vec<Event>> {
        let before = (self.has_workers, self.is_in_crashed_thread);
        self.has_workers |= line.has(" workers [");
        if line.has("(most recent call first):") {
            self.is_in_crashed_thread = line.has("Current thread ");
        }
        let found = run(line).or_else(|| verdict(line)).or_else(|| self.test(line));
        let mut events = found.unwrap_or_default();
        if before != (self.has_workers, self.is_in_crashed_thread) {
            // A worker's name is no prefix, since pytest itself prints it.
            events.push(Event::Note { start: line.position_of("[gw") });
        }
        (!events.is_empty()).then_some(events)
    }

    fn test(&mut self, line: &[u8]) -> Option<Vec<Event>> {
        // Without `-v`, only Python's own stack has the test.
        if let Some((head, rest)) = line.around("\", line ") {
            let (_, function) = rest.around(" in ")?;
            if !self.is_in_crashed_thread || !function.starts_with(b"test") {
                return None;
            }
            let file = head.rsplit(|byte| b"/\\\"".contains(byte)).next()?;
            return Some(vec![inner(Step::Crashed, &[file, b"::", function].concat(), head)]);
        }
        let mut cursor =
            Cursor::new(line, line.position_of(".py::")?).back_over(|byte| byte != b' ');
        let head = cursor.before();
        let name = cursor.word();
        self.has_workers |= head.has("[gw");
        let (step, prefix, result) = match (result_in(head), result_in(cursor.rest())) {
            // A worker's result, or a line of the summary.
            (Some(result), _) => (
                Step::Ends,
                &head[..head.position_of("[gw").or_else(|| head.find(result))?],
                result,
            ),
            (_, Some(result)) => (Step::AllEnd, head, result),
            _ if self.has_workers => (Step::Starts, head, ""),
            _ => (Step::Speaks, head, ""),
        };
        let mut marks = Vec::new();
        if matches!(result, "FAILED" | "ERROR") {
            marks.push(inner(Step::Result(TestOutcome::Failed), name, prefix));
        }
        marks.push(inner(step, name, prefix));
        Some(marks)
    }
}

fn result_in(text: &[u8]) -> Option<&'static str> {
    text.split_str(" ").find_map(|word| RESULTS.into_iter().find(|it| word == it.as_bytes()))
}

/// The lines that pytest centres among signs.
fn run(line: &[u8]) -> Option<Vec<Event>> {
    let before = |text: &'static str| {
        let sign = text.chars().next();
        line.around(text).map(|(head, _)| head.trim_end_with(|it| Some(it) == sign))
    };
    if let Some(prefix) = before(BEGINS) {
        let plan = Plan { tests: None, is_unmistakable: true };
        return Some(vec![inner(Step::RunBegins(plan), NAME, prefix)]);
    } else if let Some(prefix) = before(SUMMARY) {
        return Some(vec![inner(Step::AllEnd, b"", prefix)]);
    } else if let Some(prefix) = STOPS.into_iter().find_map(before) {
        return line.ends_with(b"!").then(|| vec![inner(Step::RunStops, NAME, prefix)]);
    }
    // `____ TestCart.test_pay ____` stands above what a failed test has printed.
    let (head, title) = line.strip_suffix(b"_")?.around("_______ ")?;
    let name = title.trim_end_with(|it| it == '_').strip_suffix(b" ")?.rsplit_str(" ").next()?;
    let is_test = name.starts_with(b"test") || name.has(".test");
    is_test.then(|| vec![inner(Step::Speaks, name, head.trim_end_with(|it| it == '_'))])
}

/// `=== 1 failed, 4 passed in 0.11s ===`, which has no signs with `-q`.
fn verdict(line: &[u8]) -> Option<Vec<Event>> {
    let (head, time) = line.around_last(" in ")?;
    let mut time = Cursor::new(time, 0);
    time.decimal()?;
    time.expect(".")?;
    time.decimal()?;
    time.expect("s")?;
    let framed = if line.ends_with(b"=") { head.around_last("= ") } else { None };
    let (prefix, counts) = match framed {
        Some((head, counts)) => (head.trim_end_with(|it| it == '='), counts),
        None => head.split_at(first_count(head)?),
    };
    let failed = count_of(&["failed", "error", "errors"], counts);
    let is_all_deselected = counts.has(" deselected")
        && !["passed", "failed", "error", "skipped", "collected"].iter().any(|it| counts.has(it));
    let is_empty = counts == b"no tests ran" || is_all_deselected;
    let mut steps = vec![Step::AllEnd, if is_empty { Step::NoTests } else { Step::Tally(failed) }];
    if framed.is_some() {
        steps.push(Step::RunEnds);
    }
    Some(steps.into_iter().map(|step| inner(step, NAME, prefix)).collect())
}

/// Where `1 failed` or the like starts, if only a prefix comes before it.
fn first_count(text: &[u8]) -> Option<usize> {
    let words = [" failed", " passed", " skipped", " deselected", " error"];
    let number = words.iter().filter_map(|word| text.position_of(word)).min().and_then(|end| {
        let start = Cursor::new(text, end).back_over(|byte| byte.is_ascii_digit()).at;
        (start < end).then_some(start)
    });
    number
        .or_else(|| text.position_of("no tests ran"))
        .filter(|&start| is_only_prefix(&text[..start]))
}
