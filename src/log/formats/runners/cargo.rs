//! Rust's own test harness, and cargo-nextest around it.

use bstr::ByteSlice;

use super::marks::{count_of, inner, outer};
use crate::log::formats::fatal::is_only_prefix;
use crate::log::parse::Event;
use crate::log::parse::cursor::{Cursor, Words};
use crate::model::test_mark::{Plan, Step, TestOutcome};

const NAME: &[u8] = b"cargo test";
const NEXTEST: &[u8] = b"nextest";
const OVERFLOW: &str = " has overflowed its stack";
const UNBUILT: &str = "error: could not compile `";

#[rustfmt::skip]
pub const LITERALS: &[&str] = &[
    "running … test", "test … ...", "---- … stdout ----", "failures:", "test result: ", " panicked at ",
    OVERFLOW, UNBUILT, "Nextest run ID ", " Summary [", " PASS [", " FAIL [", "TIMEOUT [", "SIGSEGV [", "SIGABRT [",
];

const NEXTEST_RESULTS: [(&str, TestOutcome); 5] = [
    (" PASS [", TestOutcome::Passed),
    (" FAIL [", TestOutcome::Failed),
    ("TIMEOUT [", TestOutcome::TimedOut),
    ("SIGSEGV [", TestOutcome::Died),
    ("SIGABRT [", TestOutcome::Died),
];

#[derive(Clone, Default)]
pub struct Cargo {
    /// While the names of the failed tests are listed: what comes before the title of that list.
    list_prefix: Option<Vec<u8>>,
}

impl Cargo {
    pub fn is_listing_failures(&self) -> bool {
        self.list_prefix.is_some()
    }

    pub fn read(&mut self, line: &[u8]) -> Option<Vec<Event>> {
        // This list has every name, whichever flags have shaped the lines above it.
        if let Some(prefix) = line.strip_suffix(b"failures:").filter(|it| is_only_prefix(it)) {
            self.list_prefix = Some(prefix.into());
            return Some(vec![Event::note_at(prefix.len())]);
        }
        if let Some(failed) = self.listed_failure(line) {
            return Some(vec![failed]);
        }
        run(line).or_else(|| nextest(line)).or_else(|| Some(vec![test(line)?]))
    }

    /// A name in the list of failed tests. Any other line ends that list.
    fn listed_failure(&mut self, line: &[u8]) -> Option<Event> {
        let prefix = self.list_prefix.take()?;
        let (indent, name) = line.around_last("    ")?;
        // Other programs have such a title too, as a key in YAML.
        let is_yaml = name.has(": ") || name.ends_with(b":") || name.starts_with(b"-");
        if is_yaml || !is_only_prefix(indent) {
            return None;
        }
        let failed = inner(Step::Result(TestOutcome::Failed), name, &prefix);
        self.list_prefix = Some(prefix);
        Some(failed)
    }
}

fn run(line: &[u8]) -> Option<Vec<Event>> {
    if let Some((prefix, counts)) = line.around("test result: ") {
        let tally = Step::Tally(count_of(&["failed"], counts));
        return Some([Step::AllEnd, tally, Step::RunEnds].map(|it| inner(it, NAME, prefix)).into());
    }
    if let Some((prefix, _)) = line.around(UNBUILT)
        && is_only_prefix(prefix)
    {
        return Some(vec![inner(Step::RunStops, NAME, prefix)]);
    }
    let (prefix, rest) = line.around("running ")?;
    let is_start = count_of(&["test", "tests"], rest) > 0 && is_only_prefix(prefix);
    is_start.then(|| vec![inner(Step::RunBegins(Plan::default()), NAME, prefix)])
}

fn test(line: &[u8]) -> Option<Event> {
    let title = line.strip_suffix(b" stdout ----").and_then(|it| it.around("---- "));
    if let Some((prefix, name)) = title {
        return Some(inner(Step::Speaks, name, prefix));
    }
    if let Some(end) = line.position_of(" panicked at ").or_else(|| line.position_of(OVERFLOW)) {
        // A test's thread has the test's name. One without a module could be any thread's.
        let (prefix, rest) = line[..end].around("thread '")?;
        let (name, _) = rest.around("'")?;
        return name.has("::").then(|| inner(Step::Crashes, name, prefix));
    }
    let mut cursor = Cursor::at_each(line, "test ").find(Cursor::starts_word)?;
    let prefix = cursor.before();
    cursor.expect("test ")?;
    let name = cursor.word();
    cursor.eat(" - should panic");
    cursor.expect(" ...")?;
    let has_ended = [" ok", " FAILED", " ignored"].iter().any(|it| cursor.sees(it));
    Some(inner(if has_ended { Step::AllEnd } else { Step::Speaks }, name, prefix))
}

/// `FAIL [   0.031s] (1/4) shop pays`, which the test's output follows.
fn nextest(line: &[u8]) -> Option<Vec<Event>> {
    if let Some((prefix, _)) = line.around("Nextest run ID ") {
        return Some(vec![outer(Step::RunBegins(Plan::default()), NEXTEST, prefix)]);
    }
    let (head, rest) = line.around("s] ")?;
    let head = head.trim_end_with(|it| it.is_ascii_digit() || " .>".contains(it));
    if let Some(prefix) = head.strip_suffix(b" Summary [") {
        let (tests, counts) = rest.around(" run: ")?;
        let failed = count_of(&["failed", "timed out", "exec failed"], counts);
        let mut steps = vec![Step::AllEnd, Step::Tally(failed)];
        // After its first failure it starts no more tests, and says `3/40 tests run`.
        if tests.contains(&b'/') {
            steps.push(Step::RunStops);
        }
        steps.push(Step::RunEnds);
        return Some(steps.into_iter().map(|step| outer(step, NEXTEST, prefix)).collect());
    }
    let (prefix, outcome) = NEXTEST_RESULTS
        .iter()
        .find_map(|&(word, outcome)| Some((head.strip_suffix(word.as_bytes())?, outcome)))?;
    let prefix = prefix.around("TRY ").map_or(prefix, |(prefix, _)| prefix);
    let name = rest.rsplit_str(" ").next()?;
    let next = if outcome == TestOutcome::Passed { Step::AllEnd } else { Step::Speaks };
    Some([Step::Result(outcome), next].map(|step| outer(step, name, prefix)).into())
}
