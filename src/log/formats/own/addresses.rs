//! Lines that are only an address, answered as address operands are.

use bstr::ByteVec;

use crate::log::parse::cursor::Cursor;
use crate::log::parse::{Event, FrameFormat, FrameMatch, LogFormat};
use crate::model::frame::Frame;
use crate::model::report::TraceKind;

/// `0x11a4: open_file at /src/io.c:12:9 (inlined)`
pub static ONE_SHOT: FrameFormat = FrameFormat::new("address", |rewrite, out| {
    out.push_str(": ");
    out.push_str(rewrite.function());
    rewrite.place(" at ", out);
    if rewrite.symbol.inlined {
        out.push_str(" (inlined)");
    }
})
.dropping_offset();

/// Holds what gives the frame for an address, if that lies in the one binary given.
#[derive(Clone)]
pub struct Addresses<F>(pub F);

impl<F: Fn(u64) -> Option<Frame> + Clone> LogFormat for Addresses<F> {
    fn literals(&self) -> Vec<&'static str> {
        vec!["0x"]
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let mut cursor = Cursor::new(line, 0);
        cursor.blanks();
        if let Some(address) = cursor.address()
            && cursor.is_at_end()
            && let Some(frame) = self.0(address)
        {
            let found = FrameMatch::new(frame, &ONE_SHOT, 0, cursor.rest_span());
            events.push(found.of_kind(TraceKind::Query).into());
        }
    }
}
