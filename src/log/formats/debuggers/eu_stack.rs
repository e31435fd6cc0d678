//! elfutils' `eu-stack`: frame 0 is exact, and with `-b` the next line has the module's build id.

use bstr::ByteSlice;

use crate::log::parse::cursor::{Cursor, split_number};
use crate::log::parse::{
    Countdown, Event, FrameFormat, FrameMatch, LogFormat, Numbering, appended, symbolized,
};
use crate::model::frame::{BuildId, Frame, ModuleRef, PcKind};

/// `#1  0x000055b248b9138e - /srv/app in run /src/a.c:4:3`
static FRAME: FrameFormat = FrameFormat::appending("eu-stack").numbering(Numbering::Repeated);

#[derive(Clone, Default)]
pub struct EuStack {
    /// It runs from a `TID 7:` line on, while frames follow.
    countdown: Countdown,
}

impl LogFormat for EuStack {
    fn literals(&self) -> Vec<&'static str> {
        vec!["TID …:"]
    }

    fn expects_more(&self) -> bool {
        self.countdown.is_running()
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        if std::mem::take(&mut self.countdown).is_running() {
            events.extend(
                frame(line).map(Event::from).or_else(|| module(line)).or_else(|| place(line)),
            );
        }
        let is_title =
            line.strip_suffix(b":").and_then(|text| split_number(text, "TID ", 10)).is_some();
        if is_title || !events.is_empty() {
            self.countdown.start();
        }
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
    let (name, path) =
        text.rsplit_once_str(" - ").map_or((text, None), |(name, path)| (name, Some(path)));
    frame.module = path.map(ModuleRef::new);
    let frame = frame.symbolized_as(symbolized::frame(name.trim_ascii(), None));
    Some(appended(frame, &FRAME, start, cursor)?.numbered(number))
}

/// `    [dc299ff2…]@0x55b248b90000+0x138d`
fn module(line: &[u8]) -> Option<Event> {
    let mut cursor = Cursor::after(line, "    [")?;
    let start = cursor.at - "[".len();
    let build_id = BuildId::from_hex(cursor.until("]@")?);
    Some(Event::Module { start, build_id, base: cursor.address()? })
}

/// `    /src/a.c:4:3`, with `-s`.
fn place(line: &[u8]) -> Option<Event> {
    let cursor = Cursor::after(line, "    ")?;
    let location = symbolized::location(cursor.rest()).filter(|location| location.line > 0)?;
    Some(Event::Location { start: cursor.at, location })
}
