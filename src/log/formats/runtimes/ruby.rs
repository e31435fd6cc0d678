//! The C stack in Ruby's bug report: glibc's form, of which only the memory map below names some modules.

use bstr::ByteSlice;

use crate::log::formats::libraries::backtrace_symbols;
use crate::log::parse::cursor::Cursor;
use crate::log::parse::{Event, LogFormat, symbolized};
use crate::model::frame::{FrameState, ModuleRef};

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
        if let Some(start) = line.find(HEADING) {
            self.is_in_stack = true;
            return events.push(Event::note_at(start));
        } else if !std::mem::take(&mut self.is_in_stack) {
            return;
        }
        // With debug information of its own, Ruby ends the line with `vm.c:2374`.
        let place = line.split_once_str("] ").and_then(|(_, place)| {
            symbolized::location(place).filter(|_| !place.contains(&b' ')).zip(Some(place.len()))
        });
        let (location, length) = place.filter(|(location, _)| location.line > 0).unzip();
        let Some(mut found) =
            backtrace_symbols::frame(&line[..line.len() - length.map_or(0, |it| it + 1)])
        else {
            return;
        };
        // Its reader of DWARF may complain first, without ending the line.
        if let Some(mut cursor) = Cursor::after(line, COMPLAINT) {
            found.start = cursor.at - COMPLAINT.len();
            cursor.decimal();
            found.frame.module = line.get(cursor.at..found.span.start).map(ModuleRef::new);
        }
        if location.is_some() {
            let name = found.frame.symbol.as_ref().map_or(&b""[..], |symbol| &symbol.name);
            (found.frame.symbolized, found.frame.state) =
                (Some(symbolized::frame(name, location)), FrameState::Symbolized);
        }
        (found.frame.doubtful, found.awaits_map) = (false, found.frame.is_raw());
        self.is_in_stack = true;
        events.push(found.into());
    }
}
