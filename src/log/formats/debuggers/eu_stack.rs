//! elfutils' `eu-stack`: frame 0 is exact, and with `-b` the next line has the module's build id.

use crate::log::parse::cursor::{Cursor, Words, split_number};
use crate::log::parse::{
    Detail, Event, FrameFormat, FrameMatch, LogFormat, Numbering, appended, symbolized,
};
use crate::model::frame::{BuildId, Frame, ModuleRef, PcKind};

/// `#1  0x000055b248b9138e - /srv/app in run /src/a.c:4:3`
static FRAME: FrameFormat = FrameFormat::appending("eu-stack").numbering(Numbering::Repeated);

#[derive(Clone, Default)]
pub struct EuStack {
    /// From a `TID 7:` line on, while frames follow.
    is_in_stack: bool,
}

impl LogFormat for EuStack {
    fn literals(&self) -> Vec<&'static str> {
        vec!["TID …:"]
    }

    fn expects_more(&self) -> bool {
        self.is_in_stack
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        if self.is_in_stack {
            events.extend(
                frame(line).map(Event::from).or_else(|| module(line)).or_else(|| place(line)),
            );
        }
        let title = line.strip_suffix(b":").and_then(|text| split_number(text, "TID ", 10));
        events.extend(title.map(|(prefix, _)| Event::note_at(prefix.len())));
        self.is_in_stack = !events.is_empty();
    }
}

fn frame(line: &[u8]) -> Option<FrameMatch> {
    let (start, number, mut cursor) = Cursor::at_each_number(line).last()?;
    cursor.blanks();
    let pc = if number.value == 0 { PcKind::Exact } else { PcKind::Return };
    let mut frame = Frame::new(pc).with_address(cursor.padded_address()?);
    let text = cursor.until_answer();
    // `-a` marks each return address.
    let text = text.strip_prefix(b" - 1").unwrap_or(text);
    let mut name = text;
    if let Some((head, path)) = text.around_last(" - ") {
        name = head;
        frame.module = Some(ModuleRef::new(path));
    }
    let frame = frame.symbolized_as(symbolized::frame(name.trim_ascii(), None));
    Some(appended(frame, &FRAME, start, cursor)?.numbered(number))
}

/// `    [dc299ff2…]@0x55b248b90000+0x138d`
fn module(line: &[u8]) -> Option<Event> {
    let mut cursor = Cursor::after(line, "    [")?;
    let start = cursor.at - "[".len();
    let build_id = BuildId::from_hex(cursor.until("]@")?);
    Some(Event::Detail { start, detail: Detail::Module { build_id, base: cursor.address()? } })
}

/// `    /src/a.c:4:3`, with `-s`.
fn place(line: &[u8]) -> Option<Event> {
    let cursor = Cursor::after(line, "    ")?;
    let location = symbolized::location(cursor.rest()).filter(|location| location.line > 0)?;
    Some(Event::Detail { start: cursor.at, detail: Detail::Location(location) })
}
