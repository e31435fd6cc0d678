//! The stack that `strace -k` prints after each system call and signal.

use crate::log::parse::cursor::{Cursor, Words};
use crate::log::parse::{Event, FrameFormat, FrameMatch, LogFormat, PcRule, appended};
use crate::model::frame::{Frame, ModuleRef, Offset, PcKind};

/// ` > /srv/app() [0x13b0] in run /src/a.c:4:3`
static FRAME: FrameFormat = FrameFormat::appending("strace");

#[derive(Clone)]
pub struct Strace;

impl LogFormat for Strace {
    fn literals(&self) -> Vec<&'static str> {
        vec![" > /…) [0x"]
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        events.extend(frame(line).map(Event::from));
    }
}

fn frame(line: &[u8]) -> Option<FrameMatch> {
    let mut cursor = Cursor::at_each(line, " > /").next()?;
    let start = cursor.at;
    cursor.expect(" > ")?;
    // The name in parentheses is that of the nearest export, however far away, so it is no clue.
    let (path, anchor) = cursor.until(") [")?.around("(")?;
    // The line looks like glibc's, but has a position in the file, and never a bare `(+0x…)`.
    let position = cursor.address()?;
    if position > u32::MAX.into() || anchor.starts_with(b"+") {
        return None;
    }
    cursor.expect("]")?;
    let frame = Frame {
        module: Some(ModuleRef::new(path)),
        offset: Some(Offset::InFile(position)),
        pc: PcKind::Return,
        ..Frame::default()
    };
    Some(FrameMatch { pcs: PcRule::EXACT_FIRST, ..appended(frame, &FRAME, start, cursor)? })
}
