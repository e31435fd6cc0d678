//! Harmony DRLVM's thread dumps and exception traces: return addresses.
//!
//! Harmony no longer builds, so its test logs were written after its source code.

use bstr::{ByteSlice, ByteVec};

use crate::log::parse::cursor::{Cursor, Words};
use crate::log::parse::{Event, FrameFormat, FrameMatch, Heading, Inlines, LogFormat, symbolized};
use crate::model::frame::{Frame, FrameState, PcKind};
use crate::model::report::TraceRole;

const NAME: &str = "harmony";

/// `[0x8a41c0] 0x7f…(n): in run /src/a.c:4:3`
static NATIVE: FrameFormat = FrameFormat::appending(NAME);
/// No line is added here, since the methods that this one is inlined into may follow.
static MANAGED: FrameFormat = FrameFormat::appending(NAME).inlines(Inlines::SameLine);
/// `at pkg/Cls.run(I)V (Cls.java:7)`
static AT: FrameFormat = FrameFormat::new(NAME, |rewrite, out| {
    // Code that holds an inlined method has another name, which must not get lost.
    let logged = rewrite.frame.symbolized.as_ref().and_then(|logged| logged.function.as_deref());
    let method = logged.and_then(|logged| logged.split('(').next()?.rsplit('.').next());
    let is_method = |word: &str| Some(word) == method;
    let is_same = rewrite.function().split([' ', '.', ':', ';', '(']).any(is_method);
    if is_same && rewrite.location().is_some_and(|location| location.line > 0) {
        rewrite.place_without_column("(", out);
        out.push(b')');
    } else {
        out.push_str(rewrite.kept);
        rewrite.in_function_at(out);
    }
})
.inlines(Inlines::InnermostOnly)
.dropping_offset();

#[derive(Clone, Default)]
pub struct Harmony {
    continuation: Continuation,
}

/// Which lines without an address would belong to the frame that was read last.
#[derive(Clone, Copy, Default)]
enum Continuation {
    #[default]
    None,
    /// Bare methods that start no further right than this.
    Bare(usize),
    At,
}

impl LogFormat for Harmony {
    fn literals(&self) -> Vec<&'static str> {
        vec!["(m):", "(n):", "(ip=", " java thread:"]
    }

    fn expects_more(&self) -> bool {
        !matches!(self.continuation, Continuation::None)
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        if let Some((found, is_managed)) = in_thread(line) {
            self.continuation =
                if is_managed { Continuation::Bare(found.start) } else { Continuation::None };
            events.push(found.into());
        } else if let Some(found) = at(line, matches!(self.continuation, Continuation::At)) {
            self.continuation = Continuation::At;
            events.push(found.into());
        } else if line.ends_with(b" java thread:")
            && let Some(start) = line.position_of("The stack trace of the ")
        {
            self.continuation = Continuation::None;
            events.push(Heading::of(NAME, start).with_role(TraceRole::Thread).into());
        } else if let Continuation::Bare(column) = self.continuation {
            events.extend(bare(line).filter(|found| found.start <= column).map(Event::from));
        }
    }
}

/// `pkg/Cls.run(I)V`
fn is_method(word: &[u8]) -> bool {
    let parts = word.around("(").zip(word.around_last(")"));
    parts.is_some_and(|((name, _), (_, result))| {
        name.contains(&b'.')
            && matches!(
                result.trim_start_with(|c| c == '['),
                [b'L', .., b';'] | [b'V' | b'Z' | b'B' | b'C' | b'S' | b'I' | b'J' | b'F' | b'D']
            )
    })
}

/// `[0xTHREAD] 0xIP(m): pkg/Cls.run(I)V`, where a native frame has `n` and may have no method.
fn in_thread(line: &[u8]) -> Option<(FrameMatch, bool)> {
    let kind = line.position_of("(m):").or_else(|| line.position_of("(n):"))?;
    let start = line[..kind].rfind_byte(b'[')?;
    let mut cursor = Cursor::new(line, start);
    cursor.expect("[")?;
    let _thread = pointer(&mut cursor)?;
    cursor.expect("] ")?;
    let address = pointer(&mut cursor)?;
    let is_managed = cursor.eat("(m):");
    if !is_managed {
        cursor.expect("(n):")?;
    }
    let (method, added) = cursor.rest().around(" in ").unwrap_or((cursor.rest(), b""));
    let frame = frame(Some(address), method.trim_ascii(), added);
    let frame_format = if is_managed { &MANAGED } else { &NATIVE };
    Some((FrameMatch::new(frame, frame_format, start, line.len()..line.len()), is_managed))
}

/// C runtimes differ in whether they print one with `0x`.
fn pointer(cursor: &mut Cursor<'_>) -> Option<u64> {
    cursor.eat("0x");
    cursor.hex()
}

/// `at pkg/Cls.run(I)V (ip=0x…)`, or with a place or `Native Method` in the parentheses.
fn at(line: &[u8], is_in_trace: bool) -> Option<FrameMatch> {
    Cursor::at_each(line, "at ").filter(Cursor::starts_word).find_map(|mut cursor| {
        let start = cursor.at;
        cursor.expect("at ")?;
        let method = cursor.word();
        if !is_method(method) {
            return None;
        }
        cursor.expect(" ")?;
        let span = cursor.rest_span();
        let frame = if cursor.eat("(ip=") {
            let address = pointer(&mut cursor)?;
            cursor.expect(")")?;
            if !cursor.is_at_end() {
                cursor.expect(" in ")?;
            }
            frame(Some(address), method, cursor.rest())
        } else if is_in_trace && cursor.eat("(") {
            let place = cursor.until(")")?;
            let location =
                if place == b"Native Method" { None } else { symbolized::location(place) };
            frame(None, method, b"").symbolized_as(symbolized::frame(method, location))
        } else {
            return None;
        };
        Some(FrameMatch::new(frame, &AT, start, span))
    })
}

/// A method that the one on the line above is inlined into.
fn bare(line: &[u8]) -> Option<FrameMatch> {
    let start = line.rfind_byteset(" \t").map_or(0, |blank| blank + 1);
    let method = &line[start..];
    if !is_method(method) {
        return None;
    }
    Some(FrameMatch::new(frame(None, method, b""), &MANAGED, start, line.len()..line.len()))
}

/// `added` is what an earlier pass wrote after ` in `.
fn frame(address: Option<u64>, method: &[u8], added: &[u8]) -> Frame {
    let state = FrameState::symbolized_if(address.is_none());
    let frame = Frame { address, pc: PcKind::Return, state, ..Frame::default() };
    match added {
        [] => frame.symbolized_as(symbolized::frame(method, None)),
        added => symbolized::answered(frame, added),
    }
}
