//! A line that gives the program's build id, which the next trace is then held to.

use crate::log::parse::{Event, LogFormat, build_id};

#[derive(Clone)]
pub struct BuildIdLine;

impl LogFormat for BuildIdLine {
    fn literals(&self) -> Vec<&'static str> {
        build_id::WORDS.into()
    }

    /// A headline may hold the id too, so it is the assembler that takes it from any line.
    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        events.extend(build_id::named_in(line).map(|_| Event::Note { start: None }));
    }
}
