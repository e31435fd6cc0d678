//! Python's `faulthandler`: its own frames, and since 3.14 the C stack, which has return addresses.

use crate::log::formats::libraries::backtrace_symbols::read_anchor;
use crate::log::parse::cursor::{Cursor, Words};
use crate::log::parse::{Event, FrameFormat, FrameMatch, LogFormat, appended, symbolized};
use crate::model::distance;
use crate::model::frame::{Frame, FrameState, ModuleRef, PcKind};
use crate::model::report::SCRIPT_FORMAT;
use crate::model::source::Location;
use crate::util::text::printable;

const LEAD: &str = "Binary file \"";

/// `Binary file "/srv/ext.so", at +0x1120 [0x7efc1c0db120] in run /src/a.c:4:3`
static FRAME: FrameFormat = FrameFormat::appending("python").starting_in_printer();

/// `File "/srv/shop.py", line 9 in price`, which is read only to find the frame to blame.
static SCRIPT: FrameFormat = FrameFormat::appending(SCRIPT_FORMAT);

const TITLE: &str = " (most recent call first):";

#[derive(Clone, Default)]
pub struct Python {
    /// The frames of the thread that crashed are being listed.
    is_in_stack: bool,
}

impl LogFormat for Python {
    fn literals(&self) -> Vec<&'static str> {
        vec![LEAD, TITLE]
    }

    fn expects_more(&self) -> bool {
        self.is_in_stack
    }

    fn patience(&self) -> u64 {
        distance::ADJACENT
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        if let Some(head) = line.strip_suffix(TITLE.as_bytes()) {
            let only_thread = head.strip_suffix(b"Stack").map(<[u8]>::len);
            let start = head.last_position_of("Current thread 0x").or(only_thread);
            self.is_in_stack = start.is_some();
            events.extend(start.map(Event::note_at));
        } else if let Some(found) = frame(line) {
            events.push(found.into());
        } else if self.is_in_stack {
            events.extend(script_frame(line).map(Event::from));
        }
    }
}

fn script_frame(line: &[u8]) -> Option<FrameMatch> {
    let mut cursor = Cursor::after(line, "  File \"")?;
    let start = cursor.at - "File \"".len();
    let file = printable(cursor.until("\", line ")?);
    let number = cursor.decimal().and_then(|it| it.try_into().ok()).unwrap_or(0);
    cursor.until(" in ")?;
    let logged = symbolized::frame(cursor.rest(), Some(Location::new(file, number, 0)));
    let frame = Frame { state: FrameState::Symbolized, ..Frame::default() }.symbolized_as(logged);
    Some(FrameMatch::new(frame, &SCRIPT, start, line.len()..line.len()))
}

fn frame(line: &[u8]) -> Option<FrameMatch> {
    let mut cursor = Cursor::after(line, LEAD)?;
    let start = cursor.at - LEAD.len();
    let mut frame =
        Frame { module: Some(ModuleRef::new(cursor.until("\"")?)), ..Frame::new(PcKind::Return) };
    if cursor.eat(", at ") {
        read_anchor(&mut frame, cursor.word())?;
    }
    cursor.expect(" [")?;
    frame.address = Some(cursor.address()?);
    cursor.expect("]")?;
    appended(frame, &FRAME, start, cursor)
}
