//! Catch2's count of failed tests, and its report of a fatal signal, which names its test a few
//! lines earlier.

use super::marks::{count_of, inner};
use crate::log::parse::cursor::{Cursor, Words};
use crate::log::parse::{Event, Heading, LogFormat};
use crate::model::headline::{Headline, Reporter, Signal};
use crate::model::test_mark::{Step, TestOutcome};
use crate::util::text::printable;

const RULE: &str =
    "-------------------------------------------------------------------------------";
const CAUSE: &str = "due to a fatal error condition:";
const TALLY: &str = "test cases: ";

#[derive(Clone, Default)]
pub struct Catch2 {
    /// Where the rule on the line before starts.
    rule: Option<usize>,
    /// The line after the latest rule. It is a test's name if another rule follows.
    title: Option<String>,
    test: Option<String>,
    follows_cause: bool,
    is_in_report: bool,
}

impl LogFormat for Catch2 {
    fn literals(&self) -> Vec<&'static str> {
        vec![RULE, CAUSE, TALLY]
    }

    fn expects_more(&self) -> bool {
        self.is_in_report
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let follows_rule = self.rule.take();
        let follows_cause = std::mem::replace(&mut self.follows_cause, line.has(CAUSE));
        if let Some(prefix) = line.strip_suffix(RULE.as_bytes()).filter(|it| !it.ends_with(b"-")) {
            self.test = self.title.take();
            self.rule = self.test.is_none().then_some(prefix.len());
        } else if let Some(start) = follows_rule {
            self.title = line.get(start..).map(|title| printable(title).into_owned());
        } else if let Some((prefix, counts)) = line.around(TALLY) {
            events.push(inner(Step::Tally(count_of(&["failed"], counts)), b"Catch2", prefix));
        } else if follows_cause {
            self.cause(line, events);
        }
        if self.rule.is_some() || self.follows_cause {
            self.is_in_report = true;
            events.push(Event::Note { start: self.rule });
        }
    }
}

impl Catch2 {
    /// `SIGSEGV - Segmentation violation signal`
    fn cause(&mut self, line: &[u8], events: &mut Vec<Event>) {
        if let (Some(test), Some(start)) = (&self.test, line.position_of("SIG")) {
            events.push(inner(Step::Result(TestOutcome::Failed), test.as_bytes(), &line[..start]));
        }
        let named =
            Cursor::at_each(line, "SIG").find_map(|it| Some((it.at, Signal::starting(it.rest())?)));
        if let Some((start, signal)) = named {
            let crash = Headline::signal(signal, Reporter::Handler);
            let crash = Headline { test: self.test.take(), ..crash };
            events.push(Heading::crash("catch2", crash, start).into());
        }
    }
}
