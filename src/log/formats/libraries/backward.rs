//! backward-cpp, which lists the outermost frame first, and has taken one off each return address.

use bstr::ByteVec;

use crate::log::parse::cursor::{Cursor, Words};
use crate::log::parse::{Event, FrameFormat, FrameMatch, LogFormat, symbolized};
use crate::model::frame::{Frame, FrameState, ModuleRef, PcKind};

/// `#1    Object "./app", at 0x559c7e035604, in run at /src/a.c:4:3`
static FRAME: FrameFormat = FrameFormat::new("backward", |rewrite, out| {
    out.push_str("in ");
    rewrite.function_at(out);
})
.outermost_first();

#[derive(Clone)]
pub struct Backward;

impl LogFormat for Backward {
    fn literals(&self) -> Vec<&'static str> {
        vec!["#…Object \"…, at 0x"]
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let found = Cursor::at_each_number(line)
            .find_map(|(start, number, cursor)| Some((frame(start, cursor)?, number)));
        let Some((found, number)) = found else { return };
        let start = found.start;
        events.push(found.into());
        if number.value == 0 {
            events.push(Event::EndOfTrace { start });
        }
    }
}

fn frame(start: usize, mut cursor: Cursor<'_>) -> Option<FrameMatch> {
    cursor.blanks();
    cursor.expect("Object \"")?;
    let path = cursor.until("\", at ")?;
    let address = cursor.address()?;
    cursor.expect(", ")?;
    let text = cursor.rest().strip_prefix(b"in")?.trim_ascii();
    let frame = match address {
        u64::MAX => Frame { state: FrameState::Marker, ..Frame::default() },
        _ => Frame {
            module: (!path.is_empty()).then(|| ModuleRef::new(path)),
            state: FrameState::symbolized_if(text.has(" in ")),
            ..Frame::new(PcKind::Adjusted).with_address(address)
        },
    };
    let frame = symbolized::with_chain(frame, text, |first| {
        let (name, location) = symbolized::split_place(first);
        symbolized::frame(name, location)
    });
    Some(FrameMatch::new(frame, &FRAME, start, cursor.rest_span()))
}
