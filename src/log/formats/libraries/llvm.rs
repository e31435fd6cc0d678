//! LLVM's crash handler, as in clang: return addresses, with or without a symbolizer at hand.

use bstr::ByteVec;

use crate::log::parse::cursor::{Cursor, Words, split_number};
use crate::log::parse::{
    Event, FrameFormat, FrameMatch, Heading, LogFormat, Numbering, symbolized,
};
use crate::model::frame::{Frame, ModuleRef, Offset, PcKind, SymbolOffset};
use crate::model::headline::{Headline, Reporter};
use crate::util::text::is_windows_path;

const NAME: &str = "llvm";

/// ` #4 0x55 poke /src/chain.c:11:12`, or ` #4 0x55 poke (./app+0x7d0)`
static FRAME: FrameFormat = FrameFormat::new(NAME, |rewrite, out| {
    out.push_str(rewrite.function());
    rewrite.place(" ", out);
    if rewrite.location().is_none() {
        out.push(b' ');
        out.push_str(rewrite.kept);
    }
})
.numbering(Numbering::RightAligned)
.dropping_offset();

/// `4  app 0x55 poke + 6 at /src/chain.c:11:12`
static PLAIN: FrameFormat = FrameFormat::new(NAME, |rewrite, out| {
    out.push(b' ');
    out.push_str(rewrite.function());
    if let Some(offset) = rewrite.offset_in_function() {
        out.push_str(format!(" + {offset}"));
    }
    rewrite.place(" at ", out);
})
.numbering(Numbering::LeftAligned)
.dropping_offset();

#[derive(Clone, Default)]
pub struct Llvm {
    /// A headline has come, and its first frame has not.
    is_announced: bool,
    /// Wine heads raw words with `Stack dump:`, after its registers.
    follows_registers: bool,
    /// The next frame without a symbolizer, which macOS's `backtrace_symbols` resembles.
    next_plain: Option<u32>,
}

impl LogFormat for Llvm {
    fn literals(&self) -> Vec<&'static str> {
        vec!["#… 0x", "Stack dump", "Register dump:"]
    }

    fn expects_more(&self) -> bool {
        self.next_plain.is_some()
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        if let Some(found) = frame(line).or_else(|| self.plain_frame(line)) {
            // A program that registers no more than the handler prints no headline.
            let is_first = found.number.as_ref().is_some_and(|number| number.value == 0);
            if !std::mem::take(&mut self.is_announced) && is_first {
                events.push(crash_at(found.start));
            }
            events.push(found.into());
        } else if let Some(prefix) = line.strip_suffix(b"Register dump:") {
            self.follows_registers = true;
            events.push(Event::note_at(prefix.len()));
        } else if let Some(start) = line.position_of("Stack dump") {
            if std::mem::take(&mut self.follows_registers) {
                return;
            }
            let is_plain = line[start..].starts_with(b"Stack dump without symbol names");
            self.next_plain = is_plain.then_some(0);
            events.push(Event::note_at(start));
            if (is_plain && !self.is_announced) || line[start..] == *b"Stack dump:" {
                self.is_announced = true;
                events.push(crash_at(start));
            }
        }
    }
}

/// LLVM does not say which signal it has caught.
fn crash_at(start: usize) -> Event {
    Heading::crash(NAME, Headline::new("crash", Reporter::Handler), start).into()
}

/// The sanitizers print fewer digits, and ` in ` or two blanks after them.
fn frame(line: &[u8]) -> Option<FrameMatch> {
    Cursor::at_each_number(line).find_map(|(start, number, mut cursor)| {
        let address = cursor.padded_address()?;
        if cursor.blanks() != 1 || cursor.sees("in ") {
            return None;
        }
        let text = cursor.rest();
        let tail = symbolized::module_tail(text);
        let tail_start = tail.as_ref().map_or(text.len(), |tail| tail.start);
        let logged = symbolized::function_and_location(text[..tail_start].trim_ascii_end());
        if tail.is_none() && logged.location.is_none() {
            return None;
        }
        // On Windows the stack starts at the fault, and releases differ in what the number counts from.
        let is_windows = tail.as_ref().is_some_and(|tail| is_windows_path(&tail.module.path));
        let offset = if is_windows { Offset::AddressOrFromBase } else { Offset::Address };
        let frame = Frame {
            address: Some(address),
            offset: tail.as_ref().map(|tail| offset(tail.number)),
            module: tail.map(|tail| tail.module),
            pc: if is_windows && number.value == 0 { PcKind::Exact } else { PcKind::Return },
            ..Frame::default()
        };
        let found = FrameMatch::new(frame.symbolized_as(logged), &FRAME, start, cursor.rest_span());
        Some(found.keeping(cursor.at + tail_start..line.len()).numbered(number))
    })
}

impl Llvm {
    /// `12 libc.so.6       0x00007fd9c7c46305 __libc_start_main + 133`
    fn plain_frame(&mut self, line: &[u8]) -> Option<FrameMatch> {
        let expected = self.next_plain?;
        let found = Cursor::at_each(line, " 0x").find_map(|mut cursor| {
            let module_end = cursor.back_over(|byte| byte == b' ');
            let module = module_end.back_over(|byte| byte != b' ');
            let mut digits =
                module.back_over(|byte| byte == b' ').back_over(|byte| byte.is_ascii_digit());
            let start = digits.at;
            let number = digits.number()?;
            cursor.expect(" ")?;
            let address = cursor.padded_address()?;
            let span = cursor.rest_span();
            cursor.blanks();
            let (symbol, location) =
                symbolized::split_place(symbolized::without_module(cursor.rest()));
            let anchor = split_number(symbol, " + ", 10);
            let frame = Frame {
                module: Some(ModuleRef::new(&line[module.at..module_end.at])),
                address: Some(address),
                symbol: anchor.map(|(name, offset)| SymbolOffset::new(name, offset).into()),
                pc: PcKind::Return,
                ..Frame::default()
            };
            let logged = symbolized::frame(anchor.map_or(symbol, |(name, _)| name), location);
            Some(FrameMatch::new(frame.symbolized_as(logged), &PLAIN, start, span).numbered(number))
        })?;
        if found.number.as_ref()?.value != expected {
            self.next_plain = None;
            return None;
        }
        self.next_plain = expected.checked_add(1);
        Some(found)
    }
}
