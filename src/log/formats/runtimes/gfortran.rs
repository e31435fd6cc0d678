//! gfortran's runtime. It has adjusted each address but an interrupted frame's.

use bstr::ByteVec;

use crate::log::parse::cursor::Cursor;
use crate::log::parse::two_lines::TwoLines;
use crate::log::parse::{Event, FrameFormat, FrameMatch, Heading, LogFormat};
use crate::model::frame::{Frame, FrameState, PcKind};
use crate::model::headline::{Headline, Reporter, Signal};

const NAME: &str = "gfortran";
const RUNTIME_FRAMES: u32 = 3;

/// `#1  0x401185 in boom`, and on the next line a tab and `at geo.f90:6`.
static FRAME: FrameFormat = FrameFormat::new(NAME, |rewrite, out| {
    out.push_str(rewrite.function());
    rewrite.place_without_column("\n\tat ", out);
})
.dropping_offset();

#[derive(Clone, Default)]
pub struct Gfortran {
    frames: TwoLines,
}

impl LogFormat for Gfortran {
    fn literals(&self) -> Vec<&'static str> {
        vec!["#…  0x… in ", "Program received signal "]
    }

    fn expects_more(&self) -> bool {
        self.frames.expects_more()
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let frame = Cursor::at_each_number(line).find_map(|(start, number, mut cursor)| {
            cursor.expect(" ")?;
            let address = cursor.address()?;
            cursor.expect(" in ")?;
            let frame = match address {
                u64::MAX => Frame { state: FrameState::Marker, ..Frame::default() },
                _ => self.frames.frame(address, PcKind::Adjusted, cursor.rest()),
            };
            // The runtime's own frames come first, and nobody has their file at hand.
            let frame = Frame { doubtful: number.value < RUNTIME_FRAMES, ..frame };
            Some(FrameMatch::new(frame, &FRAME, start, cursor.rest_span()).numbered(number).into())
        });
        events.extend(frame.or_else(|| headline(line)).or_else(|| self.frames.place(line)));
    }
}

fn headline(line: &[u8]) -> Option<Event> {
    let mut cursor = Cursor::at_each(line, "Program received signal ").next()?;
    let start = cursor.at;
    cursor.until("signal ")?;
    let signal = Signal::starting(cursor.word().strip_suffix(b":")?)?;
    Some(Heading::crash(NAME, Headline::signal(signal, Reporter::Handler), start).into())
}
