//! The lines by which GoogleTest, ctest, pytest and cargo test show which test is running.

use bstr::ByteSlice;

use crate::log::parse::cursor::Cursor;
use crate::log::parse::{Event, LogFormat};
use crate::model::prefix::Moment;
use crate::model::test_mark::{Runner, Step, TestMark};
use crate::util::limits;
use crate::util::text::printable;

const GOOGLE_TEST: [(&str, Step); 4] = [
    ("[ RUN      ] ", Step::Starts),
    ("[       OK ] ", Step::Ends),
    ("[  FAILED  ] ", Step::Ends),
    ("[  SKIPPED ] ", Step::Ends),
];
const PYTEST_RESULTS: [&str; 6] = ["PASSED", "FAILED", "SKIPPED", "ERROR", "XFAIL", "XPASS"];

#[derive(Clone, Default)]
pub struct TestRunners {
    /// pytest is running tests in several workers.
    has_workers: bool,
    /// Python is listing the frames of the thread that crashed.
    is_in_crashed_thread: bool,
}

impl LogFormat for TestRunners {
    fn literals(&self) -> Vec<&'static str> {
        let ctest = ["  Start …: ", "Test …#… ......", "Test …#…***", "Test …#…   Passed "];
        let pytest = [".py::", " workers [", "(most recent call first):", "\", line … in test"];
        let cargo = ["test … ...", "---- … stdout ----", "test result: ", " panicked at "];
        [&GOOGLE_TEST.map(|(lead, _)| lead)[..], &ctest, &pytest, &cargo].concat()
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let before = (self.has_workers, self.is_in_crashed_thread);
        let marks = google_test(line).or_else(|| cargo(line)).or_else(|| self.pytest(line));
        events.extend(marks.into_iter().chain(ctest(line).into_iter().flatten()).map(Event::Test));
        if before != (self.has_workers, self.is_in_crashed_thread) {
            // A worker's name is no prefix, since pytest itself prints it.
            events.push(Event::Note { start: line.find("[gw") });
        }
    }
}

fn mark(runner: Runner, step: Step, name: &[u8], prefix: &[u8]) -> TestMark {
    let name = printable(&name[..name.len().min(limits::REPORTED_BYTES)]).into_owned();
    TestMark { runner, step, name, prefix: prefix.into(), at: Moment::default() }
}

fn google_test(line: &[u8]) -> Option<TestMark> {
    let ((prefix, rest), step) =
        GOOGLE_TEST.iter().find_map(|&(lead, step)| Some((line.split_once_str(lead)?, step)))?;
    let name = Cursor::new(rest, 0).word();
    Some(mark(Runner::Inner, step, name.strip_suffix(b",").unwrap_or(name), prefix))
}

/// With `-V`, a test's lines start with its number. Otherwise they follow its result.
fn ctest(line: &[u8]) -> Option<Vec<TestMark>> {
    let number = |cursor: &mut Cursor<'_>| {
        cursor.blanks();
        cursor.eat("#");
        cursor.decimal().filter(|_| cursor.eat(": "))
    };
    let numbered = |prefix: &[u8], number: u64| [prefix, format!("{number}: ").as_bytes()].concat();
    if let Some((prefix, rest)) = line.split_once_str("  Start ") {
        let mut cursor = Cursor::new(rest, 0);
        let own = numbered(prefix, number(&mut cursor)?);
        return Some(vec![
            mark(Runner::Outer, Step::AllEnd, b"", prefix),
            mark(Runner::Outer, Step::Speaks, cursor.rest(), &own),
        ]);
    }
    let has_result = [" ......", "***", "   Passed "].iter().any(|it| line.contains_str(it));
    let (head, rest) = line
        .split_once_str(" Test ")
        .filter(|_| has_result && line.contains_str("#") && line.ends_with(b" sec"))?;
    let prefix = head.trim_end_with(|it| it.is_ascii_digit() || it == '/');
    let mut cursor = Cursor::new(rest, 0);
    let own = numbered(prefix, number(&mut cursor)?);
    Some(vec![
        mark(Runner::Outer, Step::AllEnd, b"", &own),
        mark(Runner::Outer, Step::AllEnd, b"", prefix),
        mark(Runner::Outer, Step::Speaks, cursor.until(" .")?, prefix),
    ])
}

fn cargo(line: &[u8]) -> Option<TestMark> {
    let inner = |step, name, prefix| Some(mark(Runner::Inner, step, name, prefix));
    if let Some((prefix, _)) = line.split_once_str("test result: ") {
        return inner(Step::AllEnd, b"", prefix);
    } else if let Some((prefix, name)) =
        line.strip_suffix(b" stdout ----").and_then(|it| it.split_once_str("---- "))
    {
        return inner(Step::Speaks, name, prefix);
    } else if let Some((head, _)) = line.split_once_str(" panicked at ") {
        // A test's thread has the test's name. One without a module could be any thread's.
        let (prefix, rest) = head.split_once_str("thread '")?;
        let name = rest
            .split_once_str("'")
            .map(|(name, _)| name)
            .filter(|name| name.contains_str("::"))?;
        return inner(Step::Crashes, name, prefix);
    }
    let mut cursor = Cursor::at_each(line, "test ").find(Cursor::starts_word)?;
    let prefix = cursor.before();
    cursor.expect("test ")?;
    let name = cursor.word();
    cursor.eat(" - should panic");
    cursor.expect(" ...")?;
    let has_ended = [" ok", " FAILED", " ignored"].iter().any(|it| cursor.sees(it));
    inner(if has_ended { Step::AllEnd } else { Step::Speaks }, name, prefix)
}

impl TestRunners {
    fn pytest(&mut self, line: &[u8]) -> Option<TestMark> {
        self.has_workers |= line.contains_str(" workers [");
        if line.contains_str("(most recent call first):") {
            self.is_in_crashed_thread = line.contains_str("Current thread ");
        }
        // Without `-v`, only Python's own stack has the test.
        if let Some((head, function)) = line
            .split_once_str("\", line ")
            .and_then(|(head, rest)| Some((head, rest.split_once_str(" in ")?.1)))
        {
            let is_test = self.is_in_crashed_thread && function.starts_with(b"test");
            let file = head.rsplit(|byte| b"/\\\"".contains(byte)).next().filter(|_| is_test)?;
            return Some(mark(
                Runner::Inner,
                Step::Crashed,
                &[file, b"::", function].concat(),
                head,
            ));
        }
        let mut cursor = Cursor::new(line, line.find(".py::")?).back_over(|byte| byte != b' ');
        let (prefix, name) = (cursor.before(), cursor.word());
        let has_result = |text: &[u8]| {
            text.split(|&byte| byte == b' ')
                .any(|word| PYTEST_RESULTS.iter().any(|it| word == it.as_bytes()))
        };
        self.has_workers |= prefix.contains_str("[gw");
        let (step, prefix) = match (has_result(prefix), has_result(cursor.rest())) {
            (true, _) => (Step::Ends, prefix.split_once_str("[gw")?.0),
            (_, true) => (Step::AllEnd, prefix),
            _ if self.has_workers => (Step::Starts, prefix),
            _ => (Step::Speaks, prefix),
        };
        Some(mark(Runner::Inner, step, name, prefix))
    }
}
