//! Ceph's stack: glibc's frames, numbered, and some of them cut down to a name.

use bstr::ByteSlice;

use crate::log::formats::libraries::backtrace_symbols;
use crate::log::parse::cursor::Cursor;
use crate::log::parse::{Event, FrameMatch, LogFormat, symbolized};
use crate::model::frame::{Frame, FrameState, PcKind};

const HEADING: &str = " ceph version ";

#[derive(Clone, Default)]
pub struct Ceph {
    /// The number of the frame on the line before.
    latest: Option<u32>,
}

impl LogFormat for Ceph {
    fn literals(&self) -> Vec<&'static str> {
        vec![HEADING]
    }

    fn expects_more(&self) -> bool {
        self.latest.is_some()
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let found = self.latest.and_then(|latest| {
            Cursor::at_each(line, ": ").find_map(|colon| frame(line, colon, latest))
        });
        let number = found.as_ref().and_then(|found| Some(found.number.as_ref()?.value));
        let heading = line.find(HEADING);
        self.latest = number.or(heading.and(Some(0)));
        events.extend(found.map(Event::from).or(heading.map(Event::note_at)));
    }
}

fn frame(line: &[u8], colon: Cursor<'_>, latest: u32) -> Option<FrameMatch> {
    let mut cursor = colon.back_over(|byte| byte.is_ascii_digit());
    let start = cursor.before().strip_suffix(b" ")?.len();
    let number =
        cursor.number().filter(|it| it.value.checked_sub(latest).is_some_and(|step| step <= 1))?;
    cursor.expect(": ")?;
    let named = || {
        let logged = symbolized::frame(cursor.rest().strip_suffix(b"()")?, None);
        let frame = Frame { state: FrameState::Symbolized, ..Frame::new(PcKind::Return) }
            .symbolized_as(logged);
        Some(FrameMatch::new(frame, &backtrace_symbols::FRAME, start, line.len()..line.len()))
    };
    Some(FrameMatch { start, ..backtrace_symbols::frame(line).or_else(named)? }.numbered(number))
}
