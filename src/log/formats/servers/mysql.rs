//! MySQL's report, which has the server's build id and has taken one off each return address.

use crate::log::parse::cursor::{Cursor, Words};
use crate::log::parse::{Event, FrameFormat, FrameMatch, LogFormat, Numbering, symbolized};
use crate::model::frame::{BuildId, Frame, FrameState, ModuleRef, PcKind};

const BUILD_ID: &str = "BuildID[sha1]=";
const HEADING: &str = " thread_stack 0x";
/// The first frame is the server's own handler, and no library is loaded this close to it.
const SERVER_BYTES: u64 = 1 << 30;

/// ` #4 0x5617d66fe6c5 run at /src/a.cc:4`
static FRAME: FrameFormat = FrameFormat::new("mysql", |rewrite, out| {
    out.extend(rewrite.function().as_bytes());
    rewrite.place_without_column(" at ", out);
})
.numbering(Numbering::RightAligned)
.starting_in_printer()
.dropping_offset();

#[derive(Clone, Default)]
pub struct Mysql {
    build_id: Option<BuildId>,
    is_in_stack: bool,
    handler: Option<u64>,
}

impl LogFormat for Mysql {
    fn literals(&self) -> Vec<&'static str> {
        vec![BUILD_ID, HEADING]
    }

    fn expects_more(&self) -> bool {
        self.is_in_stack || self.build_id.is_some()
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        if let Some(cursor) = Cursor::after(line, BUILD_ID) {
            self.build_id = BuildId::from_hex(cursor.rest());
            events.push(Event::note_at(cursor.at - BUILD_ID.len()));
        } else if Cursor::after(line, HEADING).is_some() {
            self.is_in_stack = true;
            self.handler = None;
            events.push(Event::Note { start: line.position_of("stack_bottom") });
        } else if self.is_in_stack
            && let Some(found) = self.frame(line)
        {
            events.push(found.into());
        } else {
            self.is_in_stack &= self.handler.is_none();
        }
    }
}

impl Mysql {
    fn frame(&mut self, line: &[u8]) -> Option<FrameMatch> {
        let (start, number, mut cursor) =
            Cursor::at_each_number(line).find(|(.., cursor)| cursor.sees("0x"))?;
        let address = cursor.address()?;
        cursor.expect(" ")?;
        let is_in_server = self.handler.get_or_insert(address).abs_diff(address) < SERVER_BYTES;
        let (name, location) = symbolized::split_place(symbolized::without_module(cursor.rest()));
        let frame = Frame {
            module: is_in_server.then(|| ModuleRef {
                build_id: self.build_id.clone(),
                ..ModuleRef::new(b"mysqld")
            }),
            state: if address == u64::MAX { FrameState::Marker } else { FrameState::Raw },
            ..Frame::new(PcKind::Adjusted).with_address(address)
        };
        let frame = frame.symbolized_as(symbolized::frame(name, location));
        Some(FrameMatch::new(frame, &FRAME, start, cursor.rest_span()).numbered(number))
    }
}
