//! Boost.Stacktrace: return addresses, of which it shows only those that it has no name for.

use crate::log::parse::cursor::Cursor;
use crate::log::parse::{Event, FrameFormat, FrameMatch, LogFormat, Numbering, appended};
use crate::model::frame::{Frame, ModuleRef, PcKind};

/// ` 2# 0x00005573ECA441CC in ./app in run /src/a.c:4:3`
static FRAME: FrameFormat =
    FrameFormat::appending("boost").numbering(Numbering::Repeated).starting_in_printer();

#[derive(Clone)]
pub struct Boost;

impl LogFormat for Boost {
    fn literals(&self) -> Vec<&'static str> {
        vec!["# 0x… in "]
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        events.extend(Cursor::at_each(line, "# 0x").find_map(frame).map(Event::from));
    }
}

fn frame(sign: Cursor<'_>) -> Option<FrameMatch> {
    let mut cursor = sign.back_over(|byte| byte.is_ascii_digit());
    if !cursor.starts_word() {
        return None;
    }
    let start = cursor.at;
    let number = cursor.number()?;
    cursor.expect("# ")?;
    let address = cursor.padded_address()?;
    cursor.expect(" in ")?;
    let module = Some(ModuleRef::new(cursor.until_answer()));
    let frame = Frame { module, ..Frame::new(PcKind::Return).with_address(address) };
    Some(appended(frame, &FRAME, start, cursor)?.numbered(number))
}
