//! The host's frames in a report of NVIDIA's compute-sanitizer, or of cuda-memcheck before it.
//!
//! ```text
//! =========     Host Frame:./app (launch + 0x2b) [0x3a2b]
//! =========     Host Frame:launch [0x3a2b]
//! =========                in /srv/app
//! =========         Host Frame: launch [0x3a2a] in app
//! ```

use bstr::ByteSlice;

use crate::log::parse::cursor::{Cursor, Words};
use crate::log::parse::{
    Addendum, Event, FrameFormat, FrameMatch, Heading, Inlines, LogFormat, appended, symbolized,
};
use crate::model::frame::{Frame, FrameState, ModuleRef, Offset, PcKind};
use crate::model::headline::{Headline, Reporter};

const NAME: &str = "compute-sanitizer";
/// The answer follows the module, which may be on a line of its own.
static FRAME: FrameFormat = FrameFormat::appending(NAME).inlines(Inlines::SameLine);

const MARGIN: &str = "========= ";
const HOST_FRAME: &str = "Host Frame:";
/// How a report starts, and the kind of its error.
const ERRORS: [(&str, &str); 5] = [
    ("========= Invalid __", "invalid-device-access"),
    ("========= Uninitialized __", "uninitialized-device-memory"),
    ("========= Host API memory access error", "host-api-memory-error"),
    ("========= Program hit ", "cuda-api-error"),
    ("========= Leaked ", "memory-leak"),
];

#[derive(Clone, Default)]
pub struct ComputeSanitizer {
    /// The frame of the line before, whose module is on this one.
    unfinished: Option<Frame>,
    /// A frame's line was torn, so the next frame is not the first.
    has_lost_frame: bool,
}

impl LogFormat for ComputeSanitizer {
    fn literals(&self) -> Vec<&'static str> {
        [&ERRORS.map(|(lead, _)| lead)[..], &[HOST_FRAME]].concat()
    }

    fn expects_more(&self) -> bool {
        self.unfinished.is_some()
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let was_unfinished = self.unfinished.is_some();
        self.read_line(line, events);
        if events.is_empty() && (was_unfinished || line.has(HOST_FRAME)) {
            self.has_lost_frame = true;
            events.push(Event::Note { start: None });
        }
    }
}

impl ComputeSanitizer {
    fn read_line(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let unfinished = self.unfinished.take();
        let Some(mut cursor) = Cursor::after(line, MARGIN) else { return };
        let start = cursor.at - MARGIN.len();
        if let Some((_, kind)) = ERRORS.iter().find(|(lead, _)| line[start..].starts_with_str(lead))
        {
            self.has_lost_frame = false;
            let crash = Headline::new(kind, Reporter::Checker).saying(cursor.rest());
            return events.push(Heading::crash(NAME, crash, start).into());
        }
        cursor.blanks();
        let frame = if cursor.eat(HOST_FRAME) {
            host_frame(&mut cursor)
        } else if cursor.sees("in") {
            unfinished
        } else {
            None
        };
        let Some(mut frame) = frame else { return };
        if frame.module.is_none() {
            if cursor.is_at_end() {
                self.unfinished = Some(frame);
                return events.push(Addendum::Nothing.into());
            }
            cursor.blanks();
            if cursor.eat("in ") {
                frame.module = Some(ModuleRef::new(cursor.until_answer()));
            } else if cursor.eat("in") {
                // It is code that a virtual machine has generated.
                frame.offset = None;
                frame.state = FrameState::NoCode;
            }
        }
        if let Some(found) = appended(frame, &FRAME, start, cursor) {
            let is_known_caller = std::mem::take(&mut self.has_lost_frame);
            events.push(FrameMatch { is_known_caller, ..found }.into());
        }
    }
}

/// Reads up to the end of the offset. Releases differ in whether they take one off it.
fn host_frame(cursor: &mut Cursor<'_>) -> Option<Frame> {
    let text = cursor.until(" [0x")?.trim_ascii();
    let offset = cursor.hex()?;
    cursor.expect("]")?;
    let frame =
        Frame { offset: Some(Offset::FromBase(offset)), ..Frame::new(PcKind::ReturnOrAdjusted) };
    if let Some((name, place)) = text.around_last(" in ") {
        return Some(frame.symbolized_as(symbolized::frame(name, symbolized::location(place))));
    }
    // Some releases write `FILE:LINE:FUNCTION`.
    let after_line = Cursor::at_each(text, ":")
        .find_map(|mut it| (it.eat(":") && it.decimal().is_some() && it.eat(":")).then_some(it.at));
    if let Some(at) = after_line {
        let location = symbolized::location(&text[..at - 1]);
        return Some(frame.symbolized_as(symbolized::frame(&text[at..], location)));
    }
    let first_word = Cursor::new(text, 0).word();
    if first_word.contains(&b'/') && !first_word.has("operator") {
        let path = text.around(" (").map_or(text, |(path, _)| path);
        return Some(Frame { module: Some(ModuleRef::new(path)), ..frame });
    }
    Some(frame.symbolized_as(symbolized::frame(text, None)))
}
