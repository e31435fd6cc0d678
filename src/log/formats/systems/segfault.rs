//! The kernel's one line about a program that faulted. Its `ip` is exact.

use crate::log::parse::cursor::{Cursor, Words};
use crate::log::parse::{
    Detail, Event, FrameFormat, FrameMatch, Heading, Inlines, LogFormat, symbolized,
};
use crate::model::frame::{CodeBytes, Frame, ModuleRef, Offset};
use crate::model::headline::{Headline, Reporter, Signal};
use crate::model::report::TraceKind;

const NAME: &str = "dmesg";

/// A second line would count as a second crash.
static FRAME: FrameFormat = FrameFormat::appending(NAME).inlines(Inlines::SameLine);

/// What follows the process, and the signal that it got.
const FAULTS: [(&str, Signal); 5] = [
    ("]: segfault at ", Signal::Segv),
    ("] general protection ", Signal::Segv),
    ("] trap divide error ", Signal::Fpe),
    ("] trap invalid opcode ", Signal::Ill),
    ("] trap int3 ", Signal::Trap),
];

#[derive(Clone, Default)]
pub struct Segfault {
    /// The last line was a fault, so this one may be its `Code:`.
    follows_fault: bool,
}

impl LogFormat for Segfault {
    fn literals(&self) -> Vec<&'static str> {
        FAULTS.map(|(text, _)| text).into()
    }

    fn expects_more(&self) -> bool {
        self.follows_fault
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        if std::mem::take(&mut self.follows_fault) {
            events.extend(code(line));
        }
        let found =
            FAULTS.iter().find_map(|&(text, signal)| Some((line.position_of(text)?, signal)));
        let Some((at, signal)) = found else { return };
        let mut cursor = Cursor::new(line, at);
        let start = cursor.back_over(|byte| !byte.is_ascii_whitespace()).at;
        let program = line[start..at].split(|&byte| byte == b'[').next().unwrap_or_default();
        let Some(ip) = instruction_pointer(&mut cursor) else { return };
        let crash = Headline::signal(signal, Reporter::Handler).in_program(program);
        let crash = Headline { is_from_system: true, ..crash };
        events.push(Heading::crash(NAME, crash, start).into());
        if let Some(frame) = frame(ip, cursor) {
            let found = FrameMatch::new(frame, &FRAME, start, line.len()..line.len());
            self.follows_fault = true;
            events.push(FrameMatch { awaits_code: true, ..found.of_kind(TraceKind::Alone) }.into());
        }
    }
}

/// ` ip 55d0c3a4b139`, or with a colon in a line about a trap.
fn instruction_pointer(cursor: &mut Cursor<'_>) -> Option<u64> {
    cursor.until(" ip")?;
    if cursor.eat(" ") || cursor.eat(":") { cursor.hex() } else { None }
}

/// ` in libw.so[OFFSET,START+SIZE]`, where start and size are those of one mapping.
fn frame(ip: u64, mut cursor: Cursor<'_>) -> Option<Frame> {
    cursor.until(" in ")?;
    let module = ModuleRef::new(cursor.until("[")?);
    let first = cursor.hex()?;
    let offset = if cursor.eat(",") {
        Offset::InFile(first)
    } else {
        // Older kernels leave the offset out.
        cursor.expect("+")?;
        let (distance, size) = (ip.checked_sub(first)?, cursor.hex()?);
        Offset::InCodeMapping { distance: distance.try_into().ok()?, size: size.try_into().ok()? }
    };
    cursor.until("]")?;
    let mut frame =
        Frame { module: Some(module), address: Some(ip), offset: Some(offset), ..Frame::default() };
    if cursor.until(" in ").is_some() {
        frame = symbolized::answered(frame, cursor.rest());
    }
    Some(frame)
}

/// `Code: 48 83 c4 08 <c7> 07 01`, where the brackets mark the faulting instruction.
fn code(line: &[u8]) -> Option<Event> {
    let mut cursor = Cursor::at_each(line, "Code: ").next()?;
    let start = cursor.at;
    let mut bytes = Vec::new();
    let mut before = None;
    cursor.expect("Code:")?;
    while cursor.eat(" ") {
        if cursor.eat("<") {
            before.get_or_insert(bytes.len());
        }
        let Some(byte) = cursor.hex().and_then(|byte| byte.try_into().ok()) else { break };
        bytes.push(byte);
        cursor.eat(">");
    }
    Some(Event::Detail { start, detail: Detail::Code(CodeBytes { bytes, before: before? }) })
}
