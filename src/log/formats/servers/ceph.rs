//! Ceph's stack: glibc's frames, numbered, and some of them cut down to a name.

use crate::log::formats::libraries::backtrace_symbols;
use crate::log::parse::cursor::{Cursor, Words};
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
        self.latest = None;
        if let Some(found) = found {
            self.latest = found.number.as_ref().map(|number| number.value);
            events.push(found.into());
        } else if let Some(start) = line.position_of(HEADING) {
            self.latest = Some(0);
            events.push(Event::note_at(start));
        }
    }
}

fn frame(line: &[u8], colon: Cursor<'_>, latest: u32) -> Option<FrameMatch> {
    let mut cursor = colon.back_over(|byte| byte.is_ascii_digit());
    let start = cursor.before().strip_suffix(b" ")?.len();
    let number = cursor.number()?;
    // The lines that an earlier pass has added repeat their frame's number.
    if !matches!(number.value.checked_sub(latest), Some(0 | 1)) {
        return None;
    }
    cursor.expect(": ")?;
    let named = || {
        let logged = symbolized::frame(cursor.rest().strip_suffix(b"()")?, None);
        let frame = Frame { state: FrameState::Symbolized, ..Frame::new(PcKind::Return) }
            .symbolized_as(logged);
        Some(FrameMatch::new(frame, &backtrace_symbols::FRAME, start, line.len()..line.len()))
    };
    Some(FrameMatch { start, ..backtrace_symbols::frame(line).or_else(named)? }.numbered(number))
}
