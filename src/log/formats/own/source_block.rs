//! The source lines that an earlier pass added after a trace. They are no frames or headlines.

use crate::log::parse::cursor::Words;
use crate::log::parse::{Event, LogFormat, SOURCE_MARK};

#[derive(Clone)]
pub struct SourceBlock;

impl LogFormat for SourceBlock {
    fn literals(&self) -> Vec<&'static str> {
        vec![SOURCE_MARK]
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        events.extend(line.position_of(SOURCE_MARK).map(|start| Event::EndOfTrace { start }));
    }
}
