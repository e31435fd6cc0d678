//! cpptrace, which has taken one off each return address.

use bstr::ByteVec;

use crate::log::parse::cursor::{Cursor, Words};
use crate::log::parse::{Event, FrameFormat, FrameMatch, LogFormat, Number, Numbering, symbolized};
use crate::model::frame::{Frame, ModuleRef, PcKind};

const HEADING: &str = "Stack trace (most recent call first):";

/// `#1 0x000055c0f89af2f8 in run at /src/a.c:4:3`, or the module where there is no source file.
static FRAME: FrameFormat = FrameFormat::new("cpptrace", |rewrite, out| {
    out.push_str("in ");
    rewrite.function_at(out);
    if let (None, Some(module)) = (rewrite.location(), &rewrite.frame.module) {
        out.push_str(" at ");
        out.push_str(&module.path);
    }
})
.numbering(Numbering::LeftAligned)
.dropping_offset();

#[derive(Clone, Default)]
pub struct Cpptrace {
    /// Without the heading, a frame with a name looks like a sanitizer's.
    next_number: Option<u32>,
}

impl LogFormat for Cpptrace {
    fn literals(&self) -> Vec<&'static str> {
        vec!["#… 0x… at ", HEADING]
    }

    fn expects_more(&self) -> bool {
        self.next_number.is_some()
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let expected = self.next_number;
        if let Some(found) = Cursor::at_each_number(line).find_map(|it| frame(it, expected)) {
            self.next_number = found.number.as_ref().and_then(|it| it.value.checked_add(1));
            events.push(found.into());
        } else if let Some(prefix) = line.strip_suffix(HEADING.as_bytes()) {
            self.next_number = Some(0);
            events.push(Event::note_at(prefix.len()));
        } else if expected == Some(0) || line.is_empty() {
            self.next_number = None;
        }
    }
}

fn frame(
    (start, number, mut cursor): (usize, Number, Cursor<'_>),
    expected: Option<u32>,
) -> Option<FrameMatch> {
    let is_expected = expected == Some(number.value);
    cursor.blanks();
    let is_inlined = is_expected && cursor.eat("(inlined)");
    let address = if is_inlined { None } else { Some(cursor.padded_address()?) };
    cursor.blanks();
    let span = cursor.rest_span();
    let text = symbolized::without_module(cursor.rest());
    let (name, place) = match text.strip_prefix(b"at ") {
        Some(place) => (&b""[..], place),
        None if is_expected => text.strip_prefix(b"in ")?.around_last(" at ")?,
        None => return None,
    };
    let location = symbolized::location(place).filter(|location| location.line > 0 || is_inlined);
    let module = location.is_none().then(|| ModuleRef::new(place));
    let frame = Frame { address, module, ..Frame::new(PcKind::Adjusted) }
        .symbolized_as(symbolized::frame(name, location));
    Some(FrameMatch::new(frame, &FRAME, start, span).numbered(number))
}
