//! PyTorch's two stacks: that of a `c10::Error`, and that of `TORCH_SHOW_CPP_STACKTRACES`.

use bstr::ByteSlice;

use crate::log::formats::fatal::place::file_and_line;
use crate::log::parse::cursor::{Cursor, Words, split_number};
use crate::log::parse::{
    Event, FrameFormat, FrameMatch, LogFormat, Number, Numbering, appended, symbolized,
};
use crate::model::frame::{Frame, ModuleRef, Offset, PcKind, SymbolOffset};

const HEADING: &str = "C++ CapturedTraceback:";

/// PyTorch leaves out its own first frames, and their numbers.
static FRAME: FrameFormat =
    FrameFormat::appending("pytorch").numbering(Numbering::Repeated).first_number(u32::MAX);

#[derive(Clone, Default)]
pub struct Pytorch {
    /// Those frames have no hex number to know them by.
    is_under_heading: bool,
}

impl LogFormat for Pytorch {
    fn literals(&self) -> Vec<&'static str> {
        vec!["frame #…: … + 0x… in ", HEADING]
    }

    fn expects_more(&self) -> bool {
        self.is_under_heading
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let captured = if self.is_under_heading {
            Cursor::at_each_number(line).find_map(captured_frame)
        } else {
            None
        };
        if let Some(prefix) = line.strip_suffix(HEADING.as_bytes()) {
            self.is_under_heading = true;
            events.push(Event::note_at(prefix.len()));
        }
        events.extend(captured.or_else(|| error_frame(line)).map(Event::from));
    }
}

/// `frame #3: my_op + 0x9 (0x7f1a2b607159 in /srv/libop.so)`
fn error_frame(line: &[u8]) -> Option<FrameMatch> {
    let mut cursor = Cursor::after(line, "frame #")?;
    let start = cursor.at - "frame #".len();
    let number = cursor.number()?;
    cursor.expect(": ")?;
    let (name, distance) = split_number(cursor.until(" (0x")?, " + 0x", 16)?;
    let mut frame = Frame::new(PcKind::Return).with_address(cursor.hex()?);
    cursor.expect(" in ")?;
    frame.module = Some(ModuleRef::new(cursor.until_answer().strip_suffix(b")")?));
    match name {
        b"<unknown function>" => frame.offset = Some(Offset::Address(distance)),
        _ => frame.symbol = Some(SymbolOffset::new(name, distance).into()),
    }
    Some(appended(frame, &FRAME, start, cursor)?.numbered(number))
}

/// `#8 ?? from /srv/libop.so:4419`, whose number is the decimal offset of a call's last byte.
fn captured_frame((start, number, mut cursor): (usize, Number, Cursor<'_>)) -> Option<FrameMatch> {
    let name = cursor.until(" from ")?;
    let (path, offset) = split_number(cursor.until_answer(), ":", 10)?;
    // With addr2line at hand, the same line has a source file and its line.
    let file = path.rsplit_str("/").next().unwrap_or_default();
    let is_module = file.has(".so") || !file.contains(&b'.') || file.starts_with(b"python");
    let mut frame = Frame::new(PcKind::Adjusted);
    if is_module && file != b"??" {
        frame.module = Some(ModuleRef::new(path));
        frame.offset = Some(Offset::Address(offset));
    }
    let location = if is_module { None } else { file_and_line(path, offset) };
    let frame = frame.symbolized_as(symbolized::frame(name, location));
    Some(appended(frame, &FRAME, start, cursor)?.numbered(number))
}
