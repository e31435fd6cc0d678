//! The program counter and the link register in a dump of registers, whoever prints it.

use crate::log::parse::cursor::Cursor;
use crate::log::parse::{Event, FrameFormat, FrameMatch, LogFormat};
use crate::model::frame::{Frame, FrameState, PcKind};
use crate::model::report::TraceKind;

/// `r14/lr:  0x08000141 in middle /src/a.c:7:3`
static FRAME: FrameFormat = FrameFormat::appending("registers").of_registers();

/// Arm's and RISC-V's names.
const REGISTERS: [(&str, PcKind); 8] = [
    ("pc", PcKind::Exact),
    ("epc", PcKind::Exact),
    ("mepc", PcKind::Exact),
    ("sepc", PcKind::Exact),
    ("elr", PcKind::Exact),
    ("elr_elx", PcKind::Exact),
    ("lr", PcKind::Return),
    ("ra", PcKind::Return),
];

#[derive(Clone)]
pub struct Registers;

impl LogFormat for Registers {
    fn literals(&self) -> Vec<&'static str> {
        vec!["pc…0x", "PC…0x", "lr…0x", "LR…0x", "ra…0x", "RA…0x"]
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        events.extend(Cursor::at_each(line, "0x").filter_map(register).map(Event::from));
    }
}

/// `cursor` is at a value, as in `PC = 0x…`, `mepc: 0x…` or `(r15/pc): 0x…`.
fn register(mut cursor: Cursor<'_>) -> Option<FrameMatch> {
    let name_end = cursor.back_over(|byte| b" \t:=)]".contains(&byte));
    let name_start = name_end.back_over(|byte| byte.is_ascii_alphanumeric() || byte == b'_').at;
    let name = &name_end.before()[name_start..];
    let (_, pc) = REGISTERS.iter().find(|(own, _)| name.eq_ignore_ascii_case(own.as_bytes()))?;
    let mut frame = Frame { doubtful: true, ..Frame::new(*pc).with_address(cursor.address()?) };
    frame.state = FrameState::symbolized_if(cursor.sees(" in "));
    let found = FrameMatch::new(frame, &FRAME, name_start, cursor.at..cursor.at);
    Some(FrameMatch { is_amid_text: true, ..found }.of_kind(TraceKind::Aside))
}
