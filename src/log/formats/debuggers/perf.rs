//! The call chains of `perf script`, whose numbers are positions in a module's file up to Linux 6.3,
//! and run-time addresses since. Those have the position after the path, if `+dsoff` asks for it.

use crate::log::parse::cursor::{Cursor, Words, split_number};
use crate::log::parse::{Event, FrameFormat, FrameMatch, LogFormat, PcRule, appended, symbolized};
use crate::model::frame::{Frame, FrameState, ModuleRef, Offset, PcKind, SymbolOffset};

const WIDTH: usize = 16;
/// No code lies further into a file, and 32-bit systems load what can be moved above it.
const LARGEST_POSITION: u64 = 1 << 30;

/// `            13c9 [unknown] (/srv/app) in run /src/a.c:4:3`
static FRAME: FrameFormat = FrameFormat::appending("perf");

#[derive(Clone)]
pub struct Perf;

impl LogFormat for Perf {
    fn literals(&self) -> Vec<&'static str> {
        vec![" [unknown] (", "+0x… (…)"]
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        events.extend(Cursor::at_each(line, "\t").find_map(frame));
    }
}

fn frame(mut cursor: Cursor<'_>) -> Option<Event> {
    let start = cursor.at;
    cursor.expect("\t")?;
    cursor.take_while(|byte| byte == b' ');
    let number = cursor.hex()?;
    if cursor.at != start + 1 + WIDTH {
        return None;
    }
    cursor.expect(" ")?;
    let (own, other_text) = cursor.until_answer().around_last(")")?;
    let (symbol, path) = own.around_last(" (")?;
    let symbol = if symbol == b"[unknown]" { None } else { Some(split_number(symbol, "+0x", 16)?) };
    let (path, position) =
        split_number(path, "+0x", 16).map_or((path, None), |(path, at)| (path, Some(at)));
    // The program's own stack starts after the kernel's, where it was interrupted.
    if path.starts_with(b"[kernel.") || path.ends_with(b".ko") {
        return Some(Event::EndOfTrace { start });
    }
    // With DWARF unwinding, perf takes one off.
    let mut frame = Frame::new(PcKind::ReturnOrAdjusted);
    if path.starts_with(b"/") {
        frame.module = Some(ModuleRef::new(path));
        match position {
            Some(position) => {
                frame.offset = Some(Offset::InFile(position));
                frame.address = (number != position).then_some(number);
            }
            None if number < LARGEST_POSITION => frame.offset = Some(Offset::InFile(number)),
            None => {
                frame.address = Some(number);
                // perf names the symbol that holds an address, which shows where its module was loaded.
                frame.nearest = symbol.map(|(name, at)| SymbolOffset::new(name, at).into());
            }
        }
        frame.offset_may_be_address = position.is_none();
    } else {
        frame.state = FrameState::NoCode;
    }
    let frame = frame.symbolized_as(symbolized::frame(symbol.unwrap_or_default().0, None));
    let found = appended(frame, &FRAME, start, cursor)?;
    let has_foreign_text = !other_text.is_empty();
    Some(FrameMatch { pcs: PcRule::EXACT_FIRST, has_foreign_text, ..found }.into())
}
