//! Node's native stack: return addresses, with the nearest export's name.

use crate::log::parse::cursor::{Cursor, Words};
use crate::log::parse::{
    Event, FrameFormat, FrameMatch, LogFormat, Numbering, appended, symbolized,
};
use crate::model::frame::{Frame, ModuleRef, PcKind};

/// ` 3: 0x7fdd0e26a657  [/srv/addon.node] in run /src/a.c:4:3`
static FRAME: FrameFormat = FrameFormat::appending("node")
    .numbering(Numbering::Repeated)
    .first_number(1)
    .starting_in_printer();

#[derive(Clone)]
pub struct Node;

impl LogFormat for Node {
    fn literals(&self) -> Vec<&'static str> {
        vec![": 0x… […]"]
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        events.extend(Cursor::at_each(line, ": 0x").find_map(frame).map(Event::from));
    }
}

fn frame(colon: Cursor<'_>) -> Option<FrameMatch> {
    let mut cursor = colon.back_over(|byte| byte.is_ascii_digit());
    let start = cursor.at;
    let is_padded = matches!(cursor.before(), [.., b' ' | b'\t']) || (start == 0 && colon.at > 1);
    let number = cursor.number()?;
    cursor.expect(": ")?;
    let address = cursor.address()?;
    if !is_padded || number.span.len() > 3 || address <= u16::MAX.into() || !cursor.sees(" ") {
        return None;
    }
    let (name, path) = cursor.until_answer().strip_suffix(b"]")?.around_last(" [")?;
    if !path.contains(&b'/') && path != b"node" {
        return None;
    }
    let frame = Frame {
        module: Some(ModuleRef::new(path)),
        ..Frame::new(PcKind::Return).with_address(address)
    };
    let frame = frame.symbolized_as(symbolized::frame(name.trim_ascii(), None));
    Some(appended(frame, &FRAME, start, cursor)?.numbered(number))
}
