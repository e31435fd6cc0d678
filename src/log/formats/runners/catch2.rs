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
            if let (Some(test), Some(start)) = (&self.test, line.position_of("SIG")) {
                events.push(inner(
                    Step::Result(TestOutcome::Failed),
                    test.as_bytes(),
                    &line[..start],
                ));
            }
            events.extend(Cursor::at_each(line, "SIG").find_map(|cursor| {
                let crash = Headline::signal(Signal::starting(cursor.rest())?, Reporter::Handler);
                Some(
                    Heading::crash(
                        "catch2",
                        Headline { test: self.test.take(), ..crash },
                        cursor.at,
                    )
                    .into(),
                )
            }));
        }
        if self.rule.is_some() || self.follows_cause {
            self.is_in_report = true;
            events.push(Event::Note { start: self.rule });
        }
    }
}
