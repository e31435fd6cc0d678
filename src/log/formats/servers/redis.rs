//! The titles in Redis's report, which say what each of its glibc stacks is.

use crate::log::parse::cursor::Cursor;
use crate::log::parse::search::Search;
use crate::log::parse::{Countdown, Event, Heading, LogFormat, PcRule};
use crate::model::trace::TraceRole;

const OPENING: &str = "------ STACK TRACE ------";

#[derive(Clone, Default)]
pub struct Redis {
    /// Where the opening line's own text starts, and so that of the titles.
    start: usize,
    countdown: Countdown,
}

impl LogFormat for Redis {
    fn literals(&self) -> Vec<&'static str> {
        vec![OPENING]
    }

    fn expects_more(&self) -> bool {
        self.countdown.is_running()
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        if let Some(start) = line.position_of(OPENING) {
            self.start = start;
            self.countdown.start();
        } else if line.holds("------ ") || !self.countdown.tick() {
            self.countdown = Countdown::default();
        } else if let Some(heading) = line.get(self.start..).and_then(title) {
            self.countdown.start();
            events.push(heading.into());
        }
    }
}

/// `EIP:` before the faulting address, `712 redis-server *` before the faulting thread's stack, and
/// `713 bio_aof` before that of another thread, which Redis stops with a signal and prints from there.
fn title(text: &[u8]) -> Option<Heading> {
    let exact = |role| Heading { pcs: PcRule::EXACT_FIRST, ..Heading::title(role) };
    if text == b"EIP:" {
        return Some(exact(TraceRole::Fault));
    }
    let mut cursor = Cursor::new(text, 0);
    cursor.decimal().filter(|_| cursor.eat(" ") && !cursor.word().is_empty())?;
    match cursor.rest() {
        b" *" => Some(Heading::title(TraceRole::Fault)),
        rest => rest.is_empty().then(|| exact(TraceRole::Thread)),
    }
}
