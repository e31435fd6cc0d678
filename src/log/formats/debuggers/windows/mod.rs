//! The stacks of Windows debuggers, and `module!function+0x1c` wherever else it ends a line.

mod wine;

use bstr::{ByteSlice, ByteVec};

use crate::log::parse::cursor::{Cursor, Words, split_number};
use crate::log::parse::frame_format::push_plus_hex;
use crate::log::parse::{
    Event, FrameFormat, FrameMatch, Inlines, LogFormat, Number, Numbering, PcRule, Rewrite,
    symbolized,
};
use crate::model::frame::{Frame, FrameState, Link, ModuleRef, Offset, PcKind, SymbolOffset};
use crate::model::source::Location;
use crate::util::number::parse;

const NAME: &str = "windows";
/// No image has code in its first page.
const LOWEST_CODE: u64 = 0x1000;
/// A caller's stack pointer lies no further above its callee's.
const LARGEST_FRAME: u64 = 1 << 20;
/// The two addresses, and the arguments that `kb` and `kv` add.
const MOST_COLUMNS: usize = 8;
const DUMPED_BYTES: usize = 16;

/// `01 0014fdc8 00c71081 app!fail+0x14 [C:\src\app.cpp @ 27]`
static FRAME: FrameFormat =
    FrameFormat::new(NAME, write).numbering(Numbering::HexZeros).dropping_offset();

static LISTED: FrameFormat = FrameFormat::new(NAME, write).dropping_offset();

/// For a row whose inlined functions the debugger has listed already.
static OUTERMOST: FrameFormat = FrameFormat::new(NAME, |rewrite, out| {
    let mut symbols = rewrite.answer.symbols.iter();
    let symbol = symbols.find(|symbol| !symbol.inlined).unwrap_or(rewrite.symbol);
    write(&Rewrite { symbol, ..*rewrite }, out);
})
.numbering(Numbering::HexZeros)
.inlines(Inlines::InnermostOnly)
.dropping_offset();

/// `kept` is the columns and the module.
fn write(rewrite: &Rewrite<'_>, out: &mut Vec<u8>) {
    let (columns, module) =
        rewrite.kept.split_at(rewrite.kept.rfind_byte(b' ').map_or(0, |at| at + 1));
    if columns.is_empty() || !(rewrite.symbol.inlined || rewrite.symbol.tail_call) {
        out.push_str(columns);
    } else {
        let (first, rest) = columns.split_at(columns.find_byte(b' ').unwrap_or(0));
        out.push_str(match (rewrite.symbol.inlined, first.len()) {
            (true, 8) => &b"(Inline)"[..],
            (true, _) => b"(Inline Function)",
            (false, width) => &b"--------`--------"[..width.min(17)],
        });
        out.extend(rest.iter().map(|byte| if byte.is_ascii_hexdigit() { b'-' } else { *byte }));
    }
    out.push_str(module);
    out.push(b'!');
    out.push_str(rewrite.function());
    if let Some(offset) = rewrite.offset_in_function().filter(|&offset| offset > 0) {
        push_plus_hex(offset, out);
    }
    match rewrite.location() {
        Some(Location { file, line: 0, .. }) => out.push_str(format!(" [{}]", file.path)),
        Some(Location { file, line, .. }) => out.push_str(format!(" [{} @ {line}]", file.path)),
        None => {}
    }
}

#[derive(Clone, Default)]
pub struct Windows {
    /// The row above, which tells where it returns to.
    previous: Option<StackRow>,
    follows_inlined: bool,
    /// The stack has begun, and all its rows so far were inlined functions.
    is_at_top: bool,
    is_in_stack: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct StackRow {
    stack_pointer: u64,
    returns_to: u64,
}

impl LogFormat for Windows {
    fn literals(&self) -> Vec<&'static str> {
        let wine = ["Unhandled exception: ", " 0x…in … ("];
        [&["+0x", "!", "Child-SP ", "ChildEBP "][..], &wine].concat()
    }

    fn expects_more(&self) -> bool {
        self.is_in_stack
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let previous = self.previous;
        if let Some(start) = line.position_of("Child-SP ").or_else(|| line.position_of("ChildEBP "))
        {
            *self = Self { is_at_top: true, ..Self::default() };
            let before = line[..start].trim_ascii_end();
            events.push(Event::EndOfTrace {
                start: before.strip_suffix(b"#").map_or(start, <[u8]>::len),
            });
        } else {
            let frame = || self.row(line).or_else(|| alone(line)).map(Event::from);
            events.extend(wine::read(line).or_else(frame));
        }
        if events.is_empty() && self.previous != previous {
            events.push(Event::Note { start: None });
        }
        self.is_in_stack |= !events.is_empty() && (self.is_at_top || self.previous.is_some());
    }
}

impl Windows {
    /// `01 0014fdc8 00c71081 SITE`
    fn row(&mut self, line: &[u8]) -> Option<FrameMatch> {
        const LONGEST_PREFIX: usize = 256;
        let blanks = memchr::memchr2_iter(b' ', b'\t', &line[..line.len().min(LONGEST_PREFIX)]);
        let mut starts = [0].into_iter().chain(blanks.map(|blank| blank + 1));
        let (first, row, cursor) = starts.find_map(|first| {
            let mut cursor = Cursor::new(line, first);
            Some((first, columns(&mut cursor)?, cursor))
        })?;
        // A hex dump has such columns too, then two blanks and the same bytes as text.
        let is_dump =
            matches!(cursor.before(), [.., b' ', _, _, _, _, _, _, _, b'0'..=b'f', b' ', b' '])
                && cursor.rest().len() <= DUMPED_BYTES
                && !cursor.rest().has("+0x");
        // What `kv` knows of the frame's layout stays as it is.
        let text = cursor.rest().around(" (FPO: ").map_or(cursor.rest(), |(text, _)| text);
        let site = if is_dump { None } else { site(text).or_else(|| self.raw_address(text)) };
        let Some((mut frame, module_end)) = site else {
            // Other text has spoilt this row's site, but the next row is still its caller.
            if row.is_some() && text.has("+0x") {
                self.previous = row;
                self.follows_inlined = false;
                self.is_at_top = false;
            }
            return None;
        };
        let number = row_number(&line[..first]);
        if number.as_ref().is_some_and(|number| number.value == 0) {
            *self = Self { is_at_top: true, ..Self::default() };
        } else if number.is_some() && !self.follows_inlined {
            self.is_at_top = false;
        }
        let frame_format = if self.follows_inlined { &OUTERMOST } else { &FRAME };
        frame.pc = if self.is_at_top { PcKind::Exact } else { PcKind::Return };
        self.follows_inlined = row.is_none();
        match row {
            Some(row) => {
                let is_caller_of = |callee: &StackRow| {
                    let growth = row.stack_pointer.wrapping_sub(callee.stack_pointer);
                    growth <= LARGEST_FRAME && callee.returns_to != 0
                };
                frame.address =
                    self.previous.replace(row).filter(is_caller_of).map(|it| it.returns_to);
                self.is_at_top = false;
            }
            None => {
                frame.state = FrameState::Symbolized;
                frame.symbol = None;
                frame.offset = None;
            }
        }
        let start = number.as_ref().map_or(first, |number| number.span.start);
        let mut found = FrameMatch::new(frame, frame_format, start, first..cursor.at + text.len());
        // A row that the one above returns to is a caller, whatever came between them.
        if number.is_none() && found.frame.address.is_none() {
            found.pcs = PcRule::EXACT_FIRST;
            // One digit before it may be what is left of its number.
            if matches!(line[..first], [digit, b' '] if digit.is_ascii_hexdigit()) {
                found.frame.link = Link::Gap;
            }
        }
        found.number = number;
        Some(found.keeping(first..cursor.at + module_end))
    }

    /// A row in no module, as after a call through a null pointer. Only a stack has such rows.
    fn raw_address(&self, text: &[u8]) -> Option<(Frame, usize)> {
        let digits = text.strip_prefix(b"0x")?;
        if !self.is_in_stack || !digits.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'`')
        {
            return None;
        }
        Some((Frame { state: FrameState::NoCode, doubtful: true, ..Frame::default() }, 0))
    }
}

/// The two addresses that start a row, or `Some(None)` for the row of an inlined function.
fn columns(cursor: &mut Cursor<'_>) -> Option<Option<StackRow>> {
    let is_filler = |word: &[u8]| word == b":" || word.starts_with(b"--------");
    let row =
        if cursor.eat("(Inline Function)") || cursor.eat("(Inline)") || cursor.sees("--------") {
            None
        } else {
            let stack_pointer = column(cursor.word())?;
            cursor.blanks();
            Some(StackRow { stack_pointer, returns_to: column(cursor.word())? })
        };
    for _ in 0..MOST_COLUMNS {
        cursor.blanks();
        let mut next = *cursor;
        let word = next.word();
        if !is_filler(word) && column(word).is_none() {
            return Some(row);
        }
        *cursor = next;
    }
    cursor.blanks();
    Some(row)
}

/// `0014fdc8` or ``00000000`0014fdc8``
fn column(word: &[u8]) -> Option<u64> {
    match word.len() {
        8 | 16 => parse(word, 16),
        17 if word[8] == b'`' => Some(parse(&word[..8], 16)? << 32 | parse(&word[9..], 16)?),
        _ => None,
    }
}

/// The frame number that ends `head`: two hex digits, or three.
fn row_number(head: &[u8]) -> Option<Number> {
    let head = head.strip_suffix(b" ")?;
    let start = head.rfind_byteset(" \t").map_or(0, |blank| blank + 1);
    if !matches!(head.len() - start, 2 | 3) {
        return None;
    }
    let value = parse(&head[start..], 16)?;
    Some(Number { value: value.try_into().ok()?, span: start..head.len() })
}

/// A frame without columns, as event logs and crash handlers print them.
fn alone(line: &[u8]) -> Option<FrameMatch> {
    let module_end = line.find_byte(b'!').or_else(|| line.last_position_of("+0x"))?;
    let start = line[..module_end].rfind_byteset(" \t").map_or(0, |blank| blank + 1);
    let (mut frame, module_end) = site(&line[start..])?;
    // The last of a list of frames is no first frame, and is left for the guesser with the others.
    if line[..start].has("+0x") {
        return None;
    }
    // Nor is a row that has lost the start of its first column.
    if let Some((torn, whole)) = line[..start].trim_ascii().around(" ")
        && column(whole).is_some()
        && torn.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'`')
    {
        return None;
    }
    let has_offset = frame.offset.is_some() || frame.symbol.as_ref().is_some_and(|s| s.offset > 0);
    if !has_offset && frame.is_raw() {
        return None;
    }
    let module = line[start..start + module_end].to_ascii_lowercase();
    frame.doubtful =
        frame.offset.is_some() && !module.ends_with(b".exe") && !module.ends_with(b".dll");
    frame.pc = PcKind::Return;
    let mut found = FrameMatch::new(frame, &FRAME, start, start..line.len());
    // `std::stacktrace` numbers its entries as in `0> `, and all of them are callers.
    match line[..start].strip_suffix(b"> ").and_then(|head| split_number(head, "", 10)) {
        Some((head, value)) => {
            found.number = Some(Number {
                value: value.try_into().ok()?,
                span: head.len()..start - "> ".len(),
            });
            found.start = head.len();
            found.frame_format = &LISTED;
        }
        None => found.pcs = PcRule::EXACT_FIRST,
    }
    Some(found.keeping(start..start + module_end))
}

/// `app+0x1036` or `app!run+0x9`, perhaps with ` [FILE @ LINE]`, and where its module ends.
fn site(text: &[u8]) -> Option<(Frame, usize)> {
    let (text, location) = match text.strip_suffix(b"]").and_then(|it| it.around_last(" [")) {
        Some((head, place)) => (head, Some(location(place)?)),
        None => (text, None),
    };
    let (head, offset) = split_number(text, "+0x", 16).unwrap_or((text, 0));
    let (module, function) = head.around("!").map_or((head, None), |(m, f)| (m, Some(f)));
    let is_module =
        |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte) || !byte.is_ascii();
    if module.is_empty()
        || module.starts_with(b".")
        || module.has(".so")
        || !module.iter().all(is_module)
        || module.starts_with(b"0x")
    {
        return None;
    }
    let mut frame = Frame { module: Some(ModuleRef::new(module)), ..Frame::default() };
    match function {
        None if offset >= LOWEST_CODE => frame.offset = Some(Offset::FromBase(offset)),
        Some(name @ [first, ..]) if !b" =!".contains(first) => {
            frame.symbol = Some(SymbolOffset::new(name, offset).into());
            frame = frame.symbolized_as(symbolized::frame(name, location));
        }
        _ => return None,
    }
    Some((frame, module.len()))
}

fn location(text: &[u8]) -> Option<Location> {
    match split_number(text, " @ ", 10) {
        Some((file, line)) => {
            Some(Location { line: line.try_into().ok()?, ..symbolized::location(file)? })
        }
        None if text.contains(&b'.') => symbolized::location(text),
        None => None,
    }
}
