//! The backtraces of Xorg, and of the compositors and libraries that have copied its handler.

use bstr::ByteSlice;

use crate::log::formats::libraries::backtrace_symbols::FRAME;
use crate::log::parse::cursor::{Cursor, split_number};
use crate::log::parse::{Event, FrameMatch, LogFormat, Number, appended};
use crate::model::frame::{Frame, FrameState, ModuleRef, Offset, PcKind, SymbolOffset};
use crate::util::number::hex;

const HANDLER: &str = ": <signal handler called>";

#[derive(Clone, Default)]
pub struct Xorg {
    follows_handler: bool,
}

impl LogFormat for Xorg {
    fn literals(&self) -> Vec<&'static str> {
        vec![") [0x", HANDLER]
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let Some(mut found) = Cursor::at_each(line, ": ").find_map(frame) else { return };
        if std::mem::replace(&mut self.follows_handler, found.frame.state == FrameState::Marker) {
            found.frame.pc = PcKind::Exact;
        }
        events.push(found.into());
    }
}

/// `3: /usr/lib/Xorg (OsCleanup+0x507) [0x55…]`, with `cursor` at the colon.
fn frame(mut cursor: Cursor<'_>) -> Option<FrameMatch> {
    let (head, value) = split_number(cursor.before(), "", 10)?;
    if head.last().is_some_and(|byte| !byte.is_ascii_whitespace()) {
        return None;
    }
    let start = head.len();
    let number = Number { value: value.try_into().ok()?, span: start..cursor.at };
    if cursor.eat(HANDLER) {
        let marker = Frame { state: FrameState::Marker, ..Frame::default() };
        return Some(FrameMatch::new(marker, &FRAME, start, cursor.rest_span()).numbered(number));
    }
    cursor.expect(": ")?;
    let path = cursor.word();
    if path.is_empty() {
        return None;
    }
    cursor.expect(" (")?;
    let (name, distance) = split_number(cursor.until(") [")?, "+0x", 16)?;
    let mut frame = Frame::new(PcKind::Return).with_address(cursor.address()?);
    cursor.expect("]")?;
    frame.module = (path != b"?").then(|| ModuleRef::new(path));
    if name.starts_with(b"0x") && hex(name).is_some() {
        frame.offset = Some(Offset::FromBase(distance));
    } else if name != b"?" && !name.ends_with_str("...") {
        frame.nearest = Some(SymbolOffset::new(name, distance).into());
    }
    Some(appended(frame, &FRAME, start, cursor)?.numbered(number))
}
