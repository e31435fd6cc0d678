//! PyTorch's two stacks: that of a `c10::Error`, and that of `TORCH_SHOW_CPP_STACKTRACES`.

use bstr::ByteSlice;

use crate::log::parse::cursor::{Cursor, split_number};
use crate::log::parse::search::Search;
use crate::log::parse::{
    Countdown, Event, FrameFormat, FrameMatch, LogFormat, Number, Numbering, appended, symbolized,
};
use crate::model::frame::{Frame, ModuleRef, Offset, PcKind, SymbolOffset};

const HEADING: &str = "C++ CapturedTraceback:";

static FRAME: FrameFormat = FrameFormat::appending("pytorch").numbering(Numbering::Repeated);

#[derive(Clone, Default)]
pub struct Pytorch {
    /// It runs under `HEADING`, since those frames have no hex number to know them by.
    countdown: Countdown,
}

impl LogFormat for Pytorch {
    fn literals(&self) -> Vec<&'static str> {
        vec!["frame #…: … + 0x… in ", HEADING]
    }

    fn expects_more(&self) -> bool {
        self.countdown.is_running()
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let is_expected = self.countdown.tick();
        let captured =
            Cursor::at_each_number(line).filter(|_| is_expected).find_map(captured_frame);
        if captured.is_some() || line.ends_with(HEADING.as_bytes()) {
            self.countdown.start();
        }
        events.extend(captured.or_else(|| error_frame(line)).map(Event::from));
    }
}

/// `frame #3: my_op + 0x9 (0x7f1a2b607159 in /srv/libop.so)`
fn error_frame(line: &[u8]) -> Option<FrameMatch> {
    let mut cursor = Cursor::after(line, "frame #")?;
    let start = cursor.at - "frame #".len();
    let number = cursor.number().filter(|_| cursor.eat(": "))?;
    let (name, distance) = split_number(cursor.until(" (0x")?, " + 0x", 16)?;
    let mut frame =
        Frame::new(PcKind::Return).with_address(cursor.hex().filter(|_| cursor.eat(" in "))?);
    frame.module = Some(ModuleRef::new(cursor.until_answer().strip_suffix(b")")?));
    match name {
        b"<unknown function>" => frame.offset = Some(Offset::Address(distance)),
        _ => frame.symbol = Some(SymbolOffset::new(name, distance)),
    }
    Some(appended(frame, &FRAME, start, cursor)?.numbered(number))
}

/// `#8 ?? from /srv/libop.so:4419`, whose number is the decimal offset of a call's last byte.
fn captured_frame((start, number, mut cursor): (usize, Number, Cursor<'_>)) -> Option<FrameMatch> {
    let name = cursor.until(" from ")?;
    let (path, offset) = split_number(cursor.until_answer(), ":", 10)?;
    // With addr2line at hand, the same line has a source file and its line.
    let file = path.rsplit_str("/").next().unwrap_or_default();
    let is_module = file.holds(".so") || !file.contains(&b'.') || file.starts_with(b"python");
    let mut frame = Frame::new(PcKind::Adjusted);
    if is_module && file != b"??" {
        (frame.module, frame.offset) = (Some(ModuleRef::new(path)), Some(Offset::Address(offset)));
    }
    let location = symbolized::location(&[path, format!(":{offset}").as_bytes()].concat())
        .filter(|_| !is_module);
    let frame = frame.symbolized_as(symbolized::frame(name, location));
    Some(appended(frame, &FRAME, start, cursor)?.numbered(number))
}
