//! The Rust standard library's backtraces: return addresses.

use bstr::ByteVec;

use crate::log::parse::cursor::{Cursor, Words};
use crate::log::parse::two_lines::TwoLines;
use crate::log::parse::{Event, FrameFormat, FrameMatch, LogFormat, Number, Numbering, symbolized};
use crate::model::frame::{Frame, FrameState, PcKind};

const NAME: &str = "rust";
const NUMBER_WIDTH: usize = 4;

/// `  15:     0x55 - app::main`, and under the name `at src/main.rs:7:9`.
static FRAME: FrameFormat = FrameFormat::new(NAME, |rewrite, out| {
    out.push_str(rewrite.function());
    let indent = " ".repeat(rewrite.kept.len() + "             ".len());
    rewrite.place(&format!("\n{indent}at "), out);
})
.numbering(Numbering::RightAligned)
.dropping_offset();

#[derive(Clone, Default)]
pub struct Rust {
    frames: TwoLines,
    /// A short backtrace has no addresses, so only its numbers tell it from other text.
    next_short: Option<u32>,
}

impl LogFormat for Rust {
    fn literals(&self) -> Vec<&'static str> {
        vec![": …0x… - ", "stack backtrace:"]
    }

    fn expects_more(&self) -> bool {
        self.frames.expects_more() || self.next_short.is_some()
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        if let Some(prefix) = line.strip_suffix(b"stack backtrace:") {
            self.next_short = Some(0);
            events.push(Event::note_at(prefix.len()));
        }
        let is_empty = self.next_short == Some(0) && line.has("note: Some details are omitted");
        if is_empty || (self.next_short.is_some() && line.ends_with(b": <unknown>")) {
            events.push(Event::Advice(
                "a Rust backtrace has no addresses; run again with RUST_BACKTRACE=full",
            ));
        }
        let frame = Cursor::at_each(line, ": ").find_map(|cursor| self.frame(cursor));
        if let Some(event) = frame.or_else(|| self.frames.place(line)) {
            events.push(event);
        } else if matches!(self.next_short, Some(1..)) {
            events.extend(symbolized::location_line(line));
        }
    }
}

impl Rust {
    fn frame(&mut self, colon: Cursor<'_>) -> Option<Event> {
        let mut cursor = colon.back_over(|byte| byte.is_ascii_digit());
        let start = colon.at.checked_sub(NUMBER_WIDTH)?.min(cursor.at);
        let number = cursor.number().filter(|number| is_padded(colon, start, number))?;
        cursor.expect(": ")?;
        let mut column = cursor;
        column.blanks();
        let address = column.address();
        let kept = cursor.at..column.at;
        let frame = if let Some(address) = address
            && matches!(kept.len(), 10 | 18)
            && column.eat(" - ")
        {
            cursor = column;
            self.next_short = None;
            match address {
                0 => Frame { state: FrameState::Marker, ..Frame::default() },
                _ => self.frames.frame(address, PcKind::Return, cursor.rest()),
            }
        } else if self.next_short == Some(number.value) {
            self.next_short = number.value.checked_add(1);
            Frame { state: FrameState::Symbolized, ..Frame::default() }
                .symbolized_as(symbolized::frame(cursor.rest(), None))
        } else {
            return None;
        };
        let found = FrameMatch::new(frame, &FRAME, start, cursor.rest_span());
        Some(found.keeping(kept).numbered(number).into())
    }
}

fn is_padded(colon: Cursor<'_>, start: usize, number: &Number) -> bool {
    colon.before()[start..number.span.start].iter().all(|&byte| byte == b' ')
}
