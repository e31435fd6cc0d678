//! Catch2's report of a fatal signal, which names its test a few lines earlier.

use crate::log::parse::cursor::Cursor;
use crate::log::parse::search::Search;
use crate::log::parse::{Countdown, Event, Heading, LogFormat};
use crate::model::crash::{Crash, Reporter, Signal};
use crate::util::text::printable;

const RULE: &str =
    "-------------------------------------------------------------------------------";
const CAUSE: &str = "due to a fatal error condition:";

#[derive(Clone, Default)]
pub struct Catch2 {
    /// Where the rule on the line before starts.
    rule: Option<usize>,
    /// The line after the latest rule. It is a test's name if another rule follows.
    title: Option<String>,
    test: Option<String>,
    follows_cause: bool,
    countdown: Countdown,
}

impl LogFormat for Catch2 {
    fn literals(&self) -> Vec<&'static str> {
        vec![RULE, CAUSE]
    }

    fn expects_more(&self) -> bool {
        self.countdown.is_running()
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        if !self.countdown.tick() {
            *self = Self::default();
        }
        let follows_rule = self.rule.take();
        let follows_cause = std::mem::replace(&mut self.follows_cause, line.holds(CAUSE));
        if let Some(prefix) = line.strip_suffix(RULE.as_bytes()).filter(|it| !it.ends_with(b"-")) {
            self.test = self.title.take();
            self.rule = self.test.is_none().then_some(prefix.len());
        } else if let Some(start) = follows_rule {
            self.title = line.get(start..).map(|title| printable(title).into_owned());
        } else if follows_cause {
            events.extend(Cursor::at_each(line, "SIG").find_map(|cursor| {
                let crash = Crash::signal(Signal::starting(cursor.rest())?, Reporter::Handler);
                Some(
                    Heading::crash("catch2", Crash { test: self.test.take(), ..crash }, cursor.at)
                        .into(),
                )
            }));
        }
        if self.rule.is_some() || self.follows_cause {
            self.countdown.start();
        }
    }
}
