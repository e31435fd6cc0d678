//! Reads the functions, places and modules that symbolized lines already show.

use bstr::ByteSlice;

use super::cursor::{Cursor, Words, path_start, split_number};
use super::event::{Detail, Event};
use super::frame_format::{FOLDED_MARK, INLINED_IN, TAIL_CALL_IN};
use crate::model::frame::{Arch, BuildId, Frame, FrameState, ModuleRef};
use crate::model::source::{Location, SourceFrame};
use crate::util::limits;
use crate::util::number::digit;
use crate::util::text::{is_absolute, printable};

/// What producers print for a name or a file that they do not know.
const UNKNOWN: [&str; 9] = [
    "",
    "??",
    "???",
    "n/a",
    "(unknown)",
    "<null>",
    "<unknown>",
    "<unknown func>",
    "<unknown file>",
];

fn is_unknown(text: &[u8]) -> bool {
    UNKNOWN.iter().any(|unknown| unknown.as_bytes() == text)
}

pub fn frame(function: &[u8], location: Option<Location>) -> SourceFrame {
    SourceFrame {
        function: (!is_unknown(function)).then(|| printable(function).into()),
        location,
        ..SourceFrame::default()
    }
}

/// `FILE`, `FILE:LINE` or `FILE:LINE:COLUMN`
pub fn location(text: &[u8]) -> Option<Location> {
    let (file, line, column) = split_line_and_column(text);
    let number = |number: u64| number.try_into().unwrap_or(0);
    (!is_unknown(file)).then(|| Location::new(printable(file), number(line), number(column)))
}

fn split_line_and_column(text: &[u8]) -> (&[u8], u64, u64) {
    let Some((head, last)) = split_number(text, ":", 10) else {
        return (text, 0, 0);
    };
    split_number(head, ":", 10).map_or((head, last, 0), |(file, line)| (file, line, last))
}

/// `FUNCTION`, or `FUNCTION FILE:LINE:COLUMN`. Both parts may hold blanks.
pub fn function_and_location(text: &[u8]) -> SourceFrame {
    // On macOS, TSan follows an unknown file with a number that means nothing.
    let text = split_number(text, ":", 10)
        .map(|(head, _)| head)
        .filter(|it| it.ends_with(b" <null>"))
        .unwrap_or(text);
    for unknown_file in [" <null>", " <unknown file>:0"] {
        if let Some(function) = text.strip_suffix(unknown_file.as_bytes()) {
            return frame(function, None);
        }
    }
    let (head, ..) = split_line_and_column(text);
    let start = path_start(head);
    let path = &head[start..];
    let is_file = head.len() < text.len()
        || is_absolute(path)
        || (path.find_byteset("./").is_some() && path.find_byteset("()<>[]").is_none());
    if is_file && start > 0 {
        frame(text[..start].trim_ascii_end(), location(&text[start..]))
    } else {
        frame(text, None)
    }
}

/// `frame` with the answer that an earlier pass has written after ` in `.
pub fn answered(frame: Frame, text: &[u8]) -> Frame {
    with_chain(Frame { state: FrameState::Symbolized, ..frame }, text, function_and_location)
}

/// `frame` with a function, which `read_first` reads, and those that follow it in brackets.
pub fn with_chain(frame: Frame, text: &[u8], read_first: fn(&[u8]) -> SourceFrame) -> Frame {
    let opening_at = |at: usize| {
        let mut openings = [INLINED_IN, TAIL_CALL_IN].into_iter();
        Some((at, openings.find(|opening| text[at..].starts_with(opening.as_bytes()))?))
    };
    let mut openings = text.find_iter(" [").filter_map(opening_at).peekable();
    let first = &text[..openings.peek().map_or(text.len(), |(at, _)| *at)];
    let unmarked = first.strip_suffix(FOLDED_MARK.as_bytes());
    let folded = unmarked.is_some();
    let mut first = SourceFrame { folded, ..read_first(unmarked.unwrap_or(first)) };
    let mut outer = Vec::new();
    while outer.len() < limits::REPORTED_FRAMES
        && let Some((at, opening)) = openings.next()
    {
        let rest = &text[at..openings.peek().map_or(text.len(), |(next, _)| *next)];
        // The blank that ends one opening may also start the next.
        let rest = rest.get(opening.len()..).unwrap_or_default();
        let inside = rest.around_last("]").map_or(rest, |(inside, _)| inside);
        let tail_call = opening == TAIL_CALL_IN;
        outer.last_mut().unwrap_or(&mut first).inlined = !tail_call;
        outer.push(SourceFrame { tail_call, ..function_and_location(inside) });
    }
    Frame { symbolized_outer: outer.into(), ..frame }.symbolized_as(first)
}

/// Splits ` at FILE:LINE:COLUMN` off the end of `text`.
pub fn split_place(text: &[u8]) -> (&[u8], Option<Location>) {
    // Where the compiler kept no line, the file stands alone.
    let is_place = |place: &[u8]| {
        split_number(place, ":", 10).is_some()
            || (place.contains(&b'.') && place.find_byteset("()").is_none())
    };
    match text.around_last(" at ").filter(|(_, place)| is_place(place)) {
        Some((head, place)) => (head, location(place)),
        None => (text, None),
    }
}

/// The name in a debugger's `NAME(argument=value, …`, where `opening` starts the arguments.
pub fn before_arguments<'a>(text: &'a [u8], opening: &'static str) -> Option<&'a [u8]> {
    let names_argument = |&at: &usize| {
        let mut cursor = Cursor::new(text, at + opening.len());
        cursor.take_while(|byte| byte.is_ascii_alphanumeric() || b"_#@.$".contains(&byte));
        cursor.sees("=")
    };
    text.find_iter(opening).find(names_argument).map(|at| &text[..at])
}

/// `text` without the ` (MODULE+0xNUMBER)` that `--keep-addresses` ends it with.
pub fn without_module(text: &[u8]) -> &[u8] {
    module_tail(text).map_or(text, |tail| text[..tail.start].trim_ascii_end())
}

/// A line that only says where the frame before it is: `    at FILE:LINE:COLUMN`.
pub fn location_line(line: &[u8]) -> Option<Event> {
    let is_indented =
        |cursor: &Cursor<'_>| matches!(cursor.before(), [.., b'\t'] | [.., b' ', b' ']);
    let cursor = Cursor::at_each(line, "at ").find(is_indented)?;
    let place = without_module(&cursor.rest()["at ".len()..]);
    let is_place = split_number(place, ":", 10).is_some() || is_absolute(place);
    if !is_place {
        return None;
    }
    Some(Event::Detail { start: cursor.at, detail: Detail::Location(location(place)?) })
}

/// `(MODULE+0xNUMBER)` at the end of a text, perhaps with ` (BuildId: …)` after it.
pub struct ModuleTail {
    /// Where its opening parenthesis is.
    pub start: usize,
    pub module: ModuleRef,
    pub number: u64,
}

pub fn module_tail(text: &[u8]) -> Option<ModuleTail> {
    let mut inner = text.strip_suffix(b")")?;
    let digits = inner.iter().rev().take_while(|&&byte| digit(byte) < 16).count();
    let (head, digits) = inner.split_at(inner.len() - digits);
    let mut build_id = None;
    if let Some(head) = head.strip_suffix(b") (BuildId: ") {
        (inner, build_id) = (head, BuildId::from_hex(digits));
    }
    let (head, number) = split_number(inner, "+0x", 16)?;
    let start = opening_parenthesis(head)?;
    let path = &head[start + 1..];
    // Darwin names the slice after a colon.
    let sliced = memchr::memrchr(b':', path)
        .and_then(|colon| Some((colon, Arch::from_name(&path[colon + 1..])?)));
    // There the id is a UUID, with whatever followed it in memory.
    const UUID_BYTES: usize = 16;
    if sliced.is_some()
        && let Some(id) = &mut build_id
    {
        id.0.truncate(UUID_BYTES);
    }
    let module = ModuleRef {
        build_id,
        arch: sliced.map(|(_, arch)| arch),
        ..ModuleRef::new(&path[..sliced.map_or(path.len(), |(colon, _)| colon)])
    };
    (!module.path.is_empty()).then_some(ModuleTail { start, module, number })
}

/// The parenthesis that opens the path at the end of `text`. The path may hold others.
fn opening_parenthesis(text: &[u8]) -> Option<usize> {
    let starts_word = |&at: &usize| at == 0 || text[at - 1] == b' ';
    let openings = || memchr::memrchr_iter(b'(', text).filter(starts_word).take(16);
    let is_rooted = |&at: &usize| is_absolute(&text[at + 1..]) || text[at + 1..].starts_with(b"./");
    let is_open = |&at: &usize| {
        let count = |byte| memchr::memchr_iter(byte, &text[at..]).count();
        count(b'(') > count(b')')
    };
    openings().find(is_rooted).or_else(|| openings().find(is_open))
}
