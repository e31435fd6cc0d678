//! ctest's line with the result of a test.

use bstr::ByteSlice;

use crate::log::parse::Event;
use crate::log::parse::cursor::{Cursor, Words, split_number};
use crate::model::headline::{Class, Headline, Reporter, Signal};
use crate::model::test_mark::TestOutcome;

/// A test that is left out on purpose has not failed.
const RESULTS: [(&str, TestOutcome); 7] = [
    ("***Exception", TestOutcome::Died),
    ("***Failed", TestOutcome::Failed),
    ("***Timeout", TestOutcome::TimedOut),
    ("***Not Run (Disabled)", TestOutcome::Passed),
    ("***Not Run", TestOutcome::NotRun),
    ("***Skipped", TestOutcome::Passed),
    ("   Passed ", TestOutcome::Passed),
];

/// What ctest calls each signal.
const SIGNALS: [(&str, Signal); 6] = [
    ("SegFault", Signal::Segv),
    ("aborted", Signal::Abrt),
    ("Bus error", Signal::Bus),
    ("Illegal", Signal::Ill),
    ("Numerical", Signal::Fpe),
    ("SIGTRAP", Signal::Trap),
];

pub fn literals() -> Vec<&'static str> {
    RESULTS.map(|(text, _)| text).into()
}

pub struct TestResult<'a> {
    pub prefix: &'a [u8],
    /// With `-V`, the test's own lines start with its number.
    pub own_prefix: Vec<u8>,
    pub name: &'a [u8],
    pub outcome: TestOutcome,
    /// How many tests the run has, if the line says.
    pub total: Option<u64>,
    start: usize,
    /// All that follows the name.
    words: &'a [u8],
}

impl<'a> TestResult<'a> {
    /// `1/3 Test #1: load .....***Exception: SegFault  0.01 sec`
    pub fn read(line: &'a [u8]) -> Option<Self> {
        let (start, number, mut cursor) =
            Cursor::at_each(line, "Test ").find_map(|mut cursor| {
                let start = cursor.at;
                cursor.expect("Test")?;
                cursor.blanks();
                cursor.expect("#")?;
                let number = cursor.decimal()?;
                cursor.expect(": ")?;
                Some((start, number, cursor))
            })?;
        let name = cursor.until(" ..").unwrap_or_default();
        let words = cursor.rest();
        let &(_, outcome) = RESULTS.iter().find(|(text, _)| words.has(text))?;
        // A regular expression that was not found ends with a line feed, before the time.
        if !words.ends_with(b" sec") && !words.has(" Regex=[") {
            return None;
        }
        // A test that is run again has no `1/3` before it.
        let counted = line[..start].trim_ascii_end().trim_end_with(|it| it.is_ascii_digit());
        let prefix = match counted.strip_suffix(b"/") {
            Some(head) => head.trim_end_with(|it| it.is_ascii_digit()),
            None => &line[..start],
        };
        let total = split_number(line[..start].trim_ascii_end(), "/", 10).map(|(_, total)| total);
        let own_prefix = [prefix, format!("{number}: ").as_bytes()].concat();
        Some(Self { prefix, own_prefix, name, outcome, total, start, words })
    }

    pub(super) fn notice(self) -> Event {
        let signal = SIGNALS.iter().find(|(text, _)| self.words.has(text));
        let crash = match (self.outcome, signal) {
            (TestOutcome::Died, Some(&(_, signal))) => {
                Headline::signal(signal, Reporter::TestResult)
            }
            (TestOutcome::Died, None) => Headline {
                signal: self.words.has("killed").then_some(Signal::Kill),
                ..Headline::new("exception", Reporter::TestResult)
            },
            _ => Headline { class: Class::NoCrash, ..Headline::new("", Reporter::TestResult) },
        };
        let headline = Headline { column: self.start, ..crash.about(self.name) };
        Event::Notice { start: self.prefix.len(), headline, about: Some(self.own_prefix) }
    }
}
