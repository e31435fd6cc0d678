//! The C stack that Python's `faulthandler` prints since 3.14: return addresses.

use crate::log::formats::libraries::backtrace_symbols::read_anchor;
use crate::log::parse::cursor::Cursor;
use crate::log::parse::{Event, FrameFormat, FrameMatch, LogFormat, appended};
use crate::model::frame::{Frame, ModuleRef, PcKind};

const LEAD: &str = "Binary file \"";

/// `Binary file "/srv/ext.so", at +0x1120 [0x7efc1c0db120] in run /src/a.c:4:3`
static FRAME: FrameFormat = FrameFormat::appending("python").starting_in_printer();

#[derive(Clone)]
pub struct Python;

impl LogFormat for Python {
    fn literals(&self) -> Vec<&'static str> {
        vec![LEAD]
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        events.extend(frame(line).map(Event::from));
    }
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
