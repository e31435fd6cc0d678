//! The "Application Error" entry of Windows' event log, which has one exact offset in a module.

use crate::log::parse::cursor::{Cursor, Words};
use crate::log::parse::{Event, FrameFormat, FrameMatch, Heading, Inlines, LogFormat, appended};
use crate::model::distance;
use crate::model::frame::{Frame, ModuleRef, Offset, PcKind};
use crate::model::headline::{Headline, Reporter};
use crate::model::report::TraceKind;

const NAME: &str = "windows_event";
const MODULE: &str = "Faulting module name: ";
const CODE: &str = "Exception code: ";
const OFFSET: &str = "Fault offset: ";

/// `Fault offset: 0x0000000000001036 in poke C:\src\a.c:4:3`
static FRAME: FrameFormat = FrameFormat::appending(NAME).inlines(Inlines::SameLine);

#[derive(Clone, Default)]
pub struct WindowsEvent {
    /// The frame, until its offset comes.
    faulting: Option<Frame>,
}

impl LogFormat for WindowsEvent {
    fn literals(&self) -> Vec<&'static str> {
        vec![MODULE]
    }

    fn expects_more(&self) -> bool {
        self.faulting.is_some()
    }

    fn patience(&self) -> u64 {
        distance::CLOSE
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        if let Some(cursor) = Cursor::after(line, MODULE) {
            self.faulting = module(cursor);
            events.push(Event::note_at(cursor.at - MODULE.len()));
        } else if self.faulting.is_some()
            && let Some(mut cursor) = Cursor::after(line, CODE)
        {
            let start = cursor.at - CODE.len();
            let kind = [b"exception-", cursor.word()].concat().to_ascii_lowercase();
            let crash =
                Headline { is_from_system: true, ..Headline::new(kind, Reporter::Launcher) };
            events.push(Heading::crash(NAME, crash, start).into());
        } else if let Some(cursor) = Cursor::after(line, OFFSET)
            && let Some(frame) = self.faulting.take()
            && frame.module.is_some()
        {
            events.extend(fault(frame, cursor).map(Event::from));
        }
    }
}

/// `app.exe, version: 1.0.0.0, time stamp: 0x5f3c81a2`
fn module(mut cursor: Cursor<'_>) -> Option<Frame> {
    let name = cursor.until(", version: ")?;
    cursor.until(", time stamp: ")?;
    let link_time = cursor.address().and_then(|time| time.try_into().ok());
    let module = (!name.has("unknown")).then(|| ModuleRef::new(name));
    Some(Frame { module, link_time, ..Frame::new(PcKind::Exact) })
}

fn fault(mut frame: Frame, mut cursor: Cursor<'_>) -> Option<FrameMatch> {
    let start = cursor.at - OFFSET.len();

    frame.offset = Some(Offset::FromBase(cursor.address()?));
    Some(appended(frame, &FRAME, start, cursor)?.of_kind(TraceKind::Alone))
}
