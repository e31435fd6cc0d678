//! glibc's `backtrace_symbols` and `backtrace_symbols_fd`: return addresses.

use bstr::{ByteSlice, ByteVec};

use crate::model::frame::{Frame, FrameState, ModuleRef, Offset, PcKind, SymbolOffset};
use crate::parse::cursor::{Cursor, path_start, split_number};
use crate::parse::frame_format::push_plus_hex;
use crate::parse::{Event, FrameFormat, FrameMatch, LogFormat, symbolized};

/// No program has code below this, whereas an array's index usually lies there.
const LOWEST_CODE: u64 = 0x1_0000;

/// `lib.so(run+0x9) [0x7f…] in run /src/a.c:4:3`
static FRAME: FrameFormat = FrameFormat::new("backtrace_symbols", |rewrite, out| {
    let names_next_function =
        rewrite.frame.symbol.as_ref().is_some_and(|symbol| symbol.offset == 0)
            && rewrite.answer.pc != PcKind::Exact;
    match rewrite.kept.rfind_byte(b')').filter(|_| names_next_function) {
        Some(close) => {
            let answer = rewrite.answer;
            out.push(b'(');
            out.push_str(answer.enclosing.as_ref().map_or("", |enclosing| &enclosing.name));
            push_plus_hex(answer.offset_in_symbol().or(answer.offset).unwrap_or(0), out);
            out.push_str(&rewrite.kept[close..]);
        }
        None => out.push_str(rewrite.kept),
    }
    rewrite.in_function_at(out);
})
.starting_in_printer();

pub struct BacktraceSymbols;

impl LogFormat for BacktraceSymbols {
    fn literals(&self) -> Vec<&'static str> {
        vec!["[0x"]
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        if let Some(Entry { mut frame, head, anchor_start, end }) = entry(line, 0) {
            let start = path_start(head);
            name_module(&mut frame, &head[start..]);
            events.push(FrameMatch::new(frame, &FRAME, start, anchor_start..end).into());
        }
    }
}

/// `HEAD(anchor) [0xADDRESS]`, where the head ends in the module's path.
pub struct Entry<'a> {
    pub frame: Frame,
    pub head: &'a [u8],
    anchor_start: usize,
    end: usize,
}

pub fn entry(line: &[u8], from: usize) -> Option<Entry<'_>> {
    Cursor::at_each(line, "[0x").filter(|cursor| cursor.at >= from).find_map(|mut cursor| {
        let before = &cursor.before()[from..];
        cursor.expect("[")?;
        let address = cursor.address().filter(|&address| address >= LOWEST_CODE)?;
        cursor.expect("]")?;
        let end = cursor.at;
        let mut frame = Frame { address: Some(address), pc: PcKind::Return, ..Frame::default() };
        if !cursor.is_at_end() {
            cursor.expect(" in ")?;
            frame = frame.symbolized_as(symbolized::function_and_location(cursor.rest()));
            frame.state = FrameState::Symbolized;
        }
        let anchored = before.strip_suffix(b") ").or(before.strip_suffix(b")"));
        let head = match anchored.and_then(|text| text.rsplit_once_str("(")) {
            Some((head, anchor)) if !head.ends_with(b" ") => {
                read_anchor(&mut frame, anchor).map(|()| head)?
            }
            _ => before,
        };
        Some(Entry { frame, head, anchor_start: from + head.len(), end })
    })
}

/// `+0x1142`, `run+0x9`, `run+0`, `-0x10`, or nothing.
fn read_anchor(frame: &mut Frame, anchor: &[u8]) -> Option<()> {
    if let Some((name, distance)) = split_number(anchor, "-0x", 16) {
        frame.offset = name.is_empty().then_some(Offset::Address(distance.wrapping_neg()));
        frame.symbol = (!name.is_empty()).then(|| SymbolOffset::new(name, distance.wrapping_neg()));
    } else if !anchor.is_empty() {
        let (name, distance) =
            split_number(anchor, "+0x", 16).or_else(|| split_number(anchor, "+", 16))?;
        frame.offset = name.is_empty().then_some(Offset::Address(distance));
        frame.symbol = (!name.is_empty()).then(|| SymbolOffset::new(name, distance));
    }
    Some(())
}

pub fn name_module(frame: &mut Frame, path: &[u8]) {
    let is_anchored = frame.offset.is_some() || frame.symbol.is_some();
    frame.doubtful = !is_anchored && !path.contains(&b'/');
    if !path.is_empty() {
        frame.module = Some(ModuleRef::new(path));
        // glibc leaves the anchor out only for a module that lies at its own addresses.
        frame.offset = frame.offset.or(frame.address.filter(|_| !is_anchored).map(Offset::Address));
    }
}
