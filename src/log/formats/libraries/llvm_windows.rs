//! LLVM's crash handler on Windows, when it finds no symbolizer.

use crate::log::parse::cursor::Cursor;
use crate::log::parse::{Event, FrameFormat, FrameMatch, LogFormat, PcRule, symbolized};
use crate::model::frame::{Frame, ModuleRef, Offset, PcKind};

/// `0x00007FF6A3C51036, C:\ci\app.exe(0x00007FF6A3C50000) + 0x1036 byte(s) in fail C:\src\a.cpp:27`
static FRAME: FrameFormat = FrameFormat::appending("llvm");

#[derive(Clone)]
pub struct LlvmWindows;

impl LogFormat for LlvmWindows {
    fn literals(&self) -> Vec<&'static str> {
        vec![") + 0x… byte(s)"]
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        events.extend(Cursor::at_each(line, "0x").find_map(frame).map(Event::from));
    }
}

fn frame(mut cursor: Cursor<'_>) -> Option<FrameMatch> {
    let start = cursor.at;
    let address = cursor.padded_address()?;
    cursor.expect(", ")?;
    let module = ModuleRef::new(cursor.until("(0x")?);
    cursor.hex()?;
    cursor.expect(") + ")?;
    let offset = Offset::FromBase(cursor.address()?);
    cursor.expect(" byte(s)")?;
    let mut frame = Frame {
        module: Some(module),
        address: Some(address),
        offset: Some(offset),
        ..Frame::new(PcKind::Return)
    };
    // LLVM itself adds the function after a comma, if Windows knows it.
    if cursor.until(" in ").is_some() {
        frame = symbolized::answered(frame, cursor.rest());
    }
    let end = cursor.rest_span().end;
    Some(FrameMatch { pcs: PcRule::EXACT_FIRST, ..FrameMatch::new(frame, &FRAME, start, end..end) })
}
