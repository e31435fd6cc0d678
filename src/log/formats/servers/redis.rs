//! The titles in Redis's report, which say what each of its glibc stacks is.

use crate::log::parse::cursor::{Cursor, Words};
use crate::log::parse::{Event, Heading, LogFormat, PcRule};
use crate::model::report::TraceRole;

const OPENING: &str = "------ STACK TRACE ------";

#[derive(Clone, Default)]
pub struct Redis {
    /// In a stack trace: where the opening line's own text starts, and so that of the titles.
    start: Option<usize>,
}

impl LogFormat for Redis {
    fn literals(&self) -> Vec<&'static str> {
        vec![OPENING]
    }

    fn expects_more(&self) -> bool {
        self.start.is_some()
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        if let Some(start) = line.position_of(OPENING) {
            self.start = Some(start);
            events.push(Event::note_at(start));
        } else if line.has("------ ") {
            self.start = None;
        } else if let Some(start) = self.start {
            events.extend(line.get(start..).and_then(title).map(|it| it.at(start).into()));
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
    cursor.decimal()?;
    cursor.expect(" ")?;
    if cursor.word().is_empty() {
        return None;
    }
    match cursor.rest() {
        b" *" => Some(Heading::title(TraceRole::Fault)),
        b"" => Some(exact(TraceRole::Thread)),
        _ => None,
    }
}
