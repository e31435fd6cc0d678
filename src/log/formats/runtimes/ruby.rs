//! The C stack in Ruby's bug report: glibc's form, of which only the memory map below names some modules.

use crate::log::formats::libraries::backtrace_symbols;
use crate::log::parse::cursor::{Cursor, Words};
use crate::log::parse::{Event, FrameMatch, LogFormat, symbolized};
use crate::model::frame::{FrameState, ModuleRef};
use crate::model::source::Location;

const HEADING: &str = "-- C level backtrace information --";
const COMPLAINT: &str = "unknown address_size:";

#[derive(Clone, Default)]
pub struct Ruby {
    is_in_stack: bool,
}

impl LogFormat for Ruby {
    fn literals(&self) -> Vec<&'static str> {
        vec![HEADING]
    }

    fn expects_more(&self) -> bool {
        self.is_in_stack
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        if let Some(start) = line.position_of(HEADING) {
            self.is_in_stack = true;
            events.push(Event::note_at(start));
        } else if self.is_in_stack {
            let found = frame(line);
            self.is_in_stack = found.is_some();
            events.extend(found.map(Event::from));
        }
    }
}

/// With debug information of its own, Ruby ends the line with a place such as `vm.c:2374`.
fn split_place(line: &[u8]) -> (&[u8], Option<Location>) {
    if let Some((head, place)) = line.around("] ")
        && !place.contains(&b' ')
        && let Some(location) = symbolized::location(place)
        && location.line > 0
    {
        return (&line[..=head.len()], Some(location));
    }
    (line, None)
}

fn frame(line: &[u8]) -> Option<FrameMatch> {
    let (text, location) = split_place(line);
    let mut found = backtrace_symbols::frame(text)?;
    // Its reader of DWARF may complain first, without ending the line.
    if let Some(mut cursor) = Cursor::after(line, COMPLAINT) {
        found.start = cursor.at - COMPLAINT.len();
        cursor.decimal();
        found.frame.module = line.get(cursor.at..found.span.start).map(ModuleRef::new);
    }
    if location.is_some() {
        let name = found.frame.symbol.as_ref().map_or(&b""[..], |symbol| &symbol.name);
        found.frame.symbolized = Some(symbolized::frame(name, location).into());
        found.frame.state = FrameState::Symbolized;
    }
    found.frame.doubtful = false;
    found.awaits_map = found.frame.is_raw();
    Some(found)
}
