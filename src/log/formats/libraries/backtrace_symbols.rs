//! glibc's `backtrace_symbols` and `backtrace_symbols_fd`: return addresses.

use bstr::{ByteSlice, ByteVec};

use crate::log::parse::cursor::{Cursor, Words, path_start, split_number};
use crate::log::parse::frame_format::push_plus_hex;
use crate::log::parse::{Event, FrameFormat, FrameMatch, LogFormat, Numbering, symbolized};
use crate::model::frame::{Frame, ModuleRef, Offset, PcKind, SymbolOffset};

/// No program has code below this, whereas an array's index usually lies there.
const LOWEST_CODE: u64 = 0x1_0000;

/// `lib.so(run+0x9) [0x7f…] in run /src/a.c:4:3`
pub static FRAME: FrameFormat = FrameFormat::new("backtrace_symbols", |rewrite, out| {
    let names_next_function =
        rewrite.frame.symbol.as_ref().is_some_and(|symbol| symbol.offset == 0)
            && rewrite.answer.pc != PcKind::Exact;
    if names_next_function && let Some(close) = rewrite.kept.rfind_byte(b')') {
        let answer = rewrite.answer;
        out.push(b'(');
        out.push_str(answer.enclosing.as_ref().map_or("", |enclosing| &enclosing.name));
        push_plus_hex(answer.offset_in_symbol().or(answer.offset).unwrap_or(0), out);
        out.push_str(&rewrite.kept[close..]);
    } else {
        out.push_str(rewrite.kept);
    }
    rewrite.in_function_at(out);
})
.numbering(Numbering::Repeated)
.first_number(1)
.starting_in_printer();

#[derive(Clone)]
pub struct BacktraceSymbols;

impl LogFormat for BacktraceSymbols {
    fn literals(&self) -> Vec<&'static str> {
        vec!["[0x"]
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        events.extend(frame(line).map(Event::from));
    }
}

pub fn frame(line: &[u8]) -> Option<FrameMatch> {
    let SymbolsLine { mut frame, head, anchor_start, end, is_absolute } = entry(line, 0)?;
    let (start, path) = module_in(head);
    name_module(&mut frame, path);
    if is_absolute {
        frame.offset = None;
    }
    Some(FrameMatch::new(frame, &FRAME, start, anchor_start..end))
}

/// Where the module starts in `head`, and its path. glibc prints `argv[0]` for a program, and servers
/// overwrite that with a title such as `postgres: checkpointer` or `./redis-server *:6379`.
fn module_in(head: &[u8]) -> (usize, &[u8]) {
    let start = path_start(head);
    let titled = ["postgres: ", "nginx: "]
        .iter()
        .find_map(|lead| Some((head.last_position_of(lead)?, lead)));
    if let Some((title, lead)) = titled
        && head.get(title + lead.len()) != Some(&b'/')
        && !head[start..].has(".so")
    {
        return (title, &head[title..title + lead.len() - ": ".len()]);
    }
    let text =
        head.strip_suffix(b" [cluster]").or(head.strip_suffix(b" [sentinel]")).unwrap_or(head);
    let is_socket = |word: &[u8]| split_number(word, ":", 10).is_some() && !word.contains(&b'/');
    match text.around_last(" ").filter(|(_, last)| is_socket(last)) {
        Some((program, _)) => (path_start(program), &program[path_start(program)..]),
        None => (start, &head[start..]),
    }
}

/// `HEAD(anchor) [0xADDRESS]`, where the head ends in the module's path.
pub struct SymbolsLine<'a> {
    pub frame: Frame,
    pub head: &'a [u8],
    anchor_start: usize,
    end: usize,
    /// Its address is no offset, although it has no anchor that can be used.
    is_absolute: bool,
}

pub fn entry(line: &[u8], from: usize) -> Option<SymbolsLine<'_>> {
    Cursor::at_each(line, "[0x").filter(|cursor| cursor.at >= from).find_map(|mut cursor| {
        let before = &cursor.before()[from..];
        cursor.expect("[")?;
        let address = cursor.address().filter(|&address| address >= LOWEST_CODE)?;
        cursor.expect("]")?;
        let end = cursor.at;
        let mut frame = Frame { address: Some(address), pc: PcKind::Return, ..Frame::default() };
        if !cursor.is_at_end() {
            cursor.expect(" in ")?;
            frame = symbolized::answered(frame, cursor.rest());
        }
        let anchored = before.strip_suffix(b") ").or(before.strip_suffix(b")"));
        let parts = anchored.and_then(split_anchor);
        // Ruby repeats the address where it knows no symbol.
        let is_absolute =
            parts.is_some_and(|(_, anchor)| Cursor::new(anchor, 0).address() == Some(address));
        let head = match parts {
            Some((head, _)) if is_absolute => head,
            // Ceph leaves the module out where it knows the function, and PostgreSQL's title may end in a blank.
            Some((head, anchor))
                if !head.ends_with(b" ") || split_number(anchor, "+0x", 16).is_some() =>
            {
                read_anchor(&mut frame, anchor)?;
                head
            }
            _ => before,
        };
        Some(SymbolsLine { frame, head, anchor_start: from + head.len(), end, is_absolute })
    })
}

/// Splits `HEAD(anchor` at its last open parenthesis. A demangled name has pairs of its own.
fn split_anchor(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut depth = 1;
    let opening = text.iter().rposition(|&byte| {
        depth += i32::from(byte == b')') - i32::from(byte == b'(');
        depth == 0
    })?;
    Some((&text[..opening], &text[opening + 1..]))
}

/// `+0x1142`, `run+0x9`, `run+0`, `-0x10`, or nothing.
pub fn read_anchor(frame: &mut Frame, anchor: &[u8]) -> Option<()> {
    if anchor.is_empty() {
        return Some(());
    }
    let (name, distance) = match split_number(anchor, "-0x", 16) {
        Some((name, distance)) => (name, distance.wrapping_neg()),
        None => split_number(anchor, "+0x", 16).or_else(|| split_number(anchor, "+", 16))?,
    };
    if name.is_empty() {
        frame.offset = Some(Offset::Address(distance));
    } else {
        frame.symbol = Some(SymbolOffset::new(name, distance).into());
    }
    Some(())
}

pub fn name_module(frame: &mut Frame, path: &[u8]) {
    let is_anchored = frame.offset.is_some() || frame.symbol.is_some();
    frame.doubtful = !is_anchored && !path.contains(&b'/');
    if !path.is_empty() {
        frame.module = Some(ModuleRef::new(path));
        // glibc leaves the anchor out only for a module that lies at its own addresses.
        if !is_anchored {
            frame.offset = frame.address.map(Offset::Address);
        }
    }
}
