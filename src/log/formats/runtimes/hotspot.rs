//! HotSpot's `hs_err` files, and what the JVM prints as it dies.
//!
//! Offsets count from the module's base. The first native frame is exact, the rest are return
//! addresses.

use bstr::{ByteSlice, ByteVec};

use crate::log::parse::cursor::{Cursor, Words, split_number};
use crate::log::parse::frame_format::push_plus_hex;
use crate::log::parse::{Event, FrameFormat, FrameMatch, Heading, LogFormat, symbolized};
use crate::model::distance;
use crate::model::frame::{
    Bytecode, Frame, FrameState, ModuleRef, Offset, PcKind, Subject, SymbolOffset,
};
use crate::model::headline::Headline;
use crate::model::report::TraceKind;
use crate::util::text::printable;

const NAME: &str = "hotspot";
/// Modules are loaded at multiples of this.
const PAGE: u64 = 0x1000;
const NATIVE_METHOD: &str = " (Native Method)";
/// One of these is in the headline of a signal or exception, and the other in that of an error.
const HEADLINES: [&str; 2] = [") at pc=", " Error ("];
/// The module map has gone by, or none will come.
const ENDS: [&str; 3] = ["VM Arguments:", "END.", "# An error report file with more information"];

/// `C  [lib.so+0x11bc]  run+0x1c  (/src/a.c:4)`, as JDK 20 and later print it.
static NATIVE: FrameFormat = FrameFormat::new(NAME, |rewrite, out| {
    let offset = rewrite.offset_in_function();
    let printed = rewrite.frame.symbol.as_ref().map(|symbol| symbol.offset);
    if rewrite.location().is_none() && printed.is_some() && printed == offset {
        return out.push_str(rewrite.kept);
    }
    out.push_str("  ");
    out.push_str(rewrite.function());
    if let Some(offset) = offset {
        push_plus_hex(offset, out);
    }
    if rewrite.location().is_some() {
        rewrite.place_without_column("  (", out);
        out.push(b')');
    }
});

/// `j  pkg.Cls.run(I)V+19 at Cls.java:7`
static JAVA: FrameFormat = FrameFormat::new(NAME, |rewrite, out| {
    rewrite.place(" at ", out);
    if rewrite.location().is_none() && rewrite.frame.subject != Subject::Code {
        out.push_str(NATIVE_METHOD);
    }
});

#[derive(Clone, Default)]
pub struct Hotspot {
    is_in_report: bool,
    /// The report has shown no faulting address, so its stack starts at a call.
    lacks_context: bool,
    /// The address in the headline.
    pc: Option<u64>,
    faulted_in_java: bool,
    follows_java: bool,
    /// Where the last frame lies, if it is exact. Its inlined functions repeat that.
    exact: Option<Offset>,
    is_at_top: bool,
}

impl LogFormat for Hotspot {
    fn literals(&self) -> Vec<&'static str> {
        let frames = ["C  […+0x", "V  […+0x", "j  …(…)…+", " bytes) @ 0x"];
        [&frames[..], &[" frames: (J="], &HEADLINES].concat()
    }

    fn expects_more(&self) -> bool {
        self.is_in_report
    }

    fn patience(&self) -> u64 {
        distance::LONG_REPORT
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let mut readers = [native, interpreted, compiled, stub].into_iter();
        if let Some(found) = readers.find_map(|read| read(line)) {
            // Without a module, only its report tells a frame from a line of a table.
            if self.is_in_report || !found.frame.doubtful {
                events.push(self.in_context(line, found).into());
            }
        } else if let Some((start, kind)) = headline(line) {
            let lacks_context = !line.has(" at pc=");
            let pc = Cursor::after(line, HEADLINES[0]).and_then(|mut cursor| cursor.address());
            *self = Self { is_in_report: true, lacks_context, pc, ..Self::default() };
            events.push(Event::Reset { start });
            let crash = Headline { promises_end: true, ..Headline::checked_or_signal(kind) };
            events.push(Heading::crash(NAME, crash, start + "#  ".len()).into());
        } else if let Some(title) = Cursor::at_each(line, " frames: (J=").next() {
            let is_java = title.before().ends_with(b"Java");
            self.is_at_top = if is_java { self.faulted_in_java } else { !self.lacks_context };
            self.is_in_report = true;
            self.follows_java = false;
            self.exact = None;
            let start = title.back_over(|byte| byte.is_ascii_alphabetic()).at;
            events.push(Heading::of(NAME, start).into());
        } else if self.is_in_report
            && let Some(start) = end_of_report(line)
        {
            *self = Self::default();
            events.extend([Event::Reset { start }, Event::EndOfReport { start }]);
        }
    }
}

impl Hotspot {
    fn in_context(&mut self, line: &[u8], mut found: FrameMatch) -> FrameMatch {
        let is_java = matches!(line[found.start], b'j' | b'J');
        let is_problematic = line[..found.start].ends_with(b"# ");
        let frame = &mut found.frame;
        let repeats_exact = !frame.is_raw() && self.exact.is_some() && self.exact == frame.offset;
        let is_exact = match frame.subject {
            // The VM may be entered from any instruction, a method only from a call.
            Subject::Bytecode(_) => !self.follows_java,
            _ => self.is_at_top || repeats_exact,
        };
        // After a call through a bad pointer, the JVM goes by the return address without saying so.
        let is_elsewhere = match (self.pc, frame.offset, frame.address) {
            (Some(pc), Some(Offset::FromBase(at)), _) | (Some(pc), None, Some(at)) => {
                pc % PAGE != at % PAGE
            }
            _ => false,
        };
        let is_exact = (is_exact || is_problematic) && !is_elsewhere;
        frame.pc = if is_exact { PcKind::Exact } else { PcKind::Return };
        self.exact = if is_exact { frame.offset } else { None };
        self.is_at_top = false;
        self.follows_java = is_java && !is_problematic;
        found.awaits_map = self.is_in_report;
        if is_problematic {
            self.lacks_context = false;
            self.faulted_in_java = is_java;
            found.start -= "# ".len();
            found.kind = TraceKind::Aside;
        }
        found
    }
}

/// `#  SIGSEGV (0xb) at pc=0x…, pid=7, tid=8` or `#  Internal Error (a.cpp:3), pid=7, tid=8`
fn headline(line: &[u8]) -> Option<(usize, &[u8])> {
    let start = line.position_of("#  ")?;
    if !HEADLINES.iter().any(|text| line.has(text)) {
        return None;
    }
    let mut cursor = Cursor::new(line, start + "#  ".len());
    let kind = cursor.until(" (")?;
    cursor.until(", pid=")?;
    cursor.decimal()?;
    cursor.sees(", tid=").then_some((start, kind))
}

fn end_of_report(line: &[u8]) -> Option<usize> {
    let whole_line = |end: &&str| line.strip_suffix(end.as_bytes()).map(<[u8]>::len);
    ENDS[..2].iter().find_map(whole_line).or_else(|| line.find(ENDS[2]))
}

/// Where the word that is the frame's letter starts, and a cursor after `tag`.
fn tagged<'a>(line: &'a [u8], tag: &'static str) -> Option<(usize, Cursor<'a>)> {
    let start = Cursor::at_each(line, tag).find(Cursor::starts_word)?.at;
    Some((start, Cursor::new(line, start + tag.len())))
}

/// `C  [lib.so+0x1144]  run+0x1a`, or `C  0x7f…` outside any module.
fn native(line: &[u8]) -> Option<FrameMatch> {
    let mut frame = Frame::default();
    let (start, cursor) = match tagged(line, "C  [").or_else(|| tagged(line, "V  [")) {
        Some((start, mut cursor)) => {
            let name = cursor.until("+0x")?;
            frame.module = Some(ModuleRef::new(name));
            frame.offset = Some(Offset::FromBase(cursor.hex()?));
            cursor.expect("]")?;
            (start, cursor)
        }
        None => {
            let (start, mut cursor) = tagged(line, "C  ")?;
            frame.address = Some(cursor.address()?);
            frame.doubtful = true;
            (start, cursor)
        }
    };
    if !cursor.is_at_end() {
        let text = cursor.rest().strip_prefix(b"  ")?;
        let placed = text.strip_suffix(b")").and_then(|text| text.around_last("  ("));
        let function = placed.map_or(text, |(function, _)| function);
        let location = placed.and_then(|(_, place)| symbolized::location(place));
        let symbol = split_number(function, "+0x", 16);
        if placed.is_none() {
            frame.symbol = symbol.map(|(name, offset)| SymbolOffset::new(name, offset).into());
        }
        let name = symbol.map_or(function, |(name, _)| name);
        frame = frame.symbolized_as(symbolized::frame(name, location));
    }
    Some(FrameMatch::new(frame, &NATIVE, start, cursor.rest_span()))
}

/// `j  pkg.Cls.run(I)V+19`, perhaps with a Java module after it.
fn interpreted(line: &[u8]) -> Option<FrameMatch> {
    let (start, mut cursor) = tagged(line, "j  ")?;
    let qualified = cursor.take_while(|byte| byte != b'(');
    let (class, method) = qualified.around_last(".").filter(|(c, _)| !c.contains(&b' '))?;
    let (descriptor, index) = split_number(cursor.word(), "+", 10)?;
    descriptor.find_byte(b')')?;
    let [class, method, descriptor] = [class, method, descriptor].map(|t| printable(t).into());
    let bytecode = Bytecode { class, method, descriptor, index: index.try_into().ok()? };
    let frame = Frame { subject: Subject::Bytecode(bytecode.into()), ..Frame::default() };
    Some(java(frame, qualified, start, cursor))
}

/// `J 12 c1 pkg.Cls.run(I)V (8 bytes) @ 0x7f… [0x7f…+0x1c]`
fn compiled(line: &[u8]) -> Option<FrameMatch> {
    let (start, mut cursor) = tagged(line, "J ")?;
    let head = cursor.until(" bytes) @ ")?;
    let qualified = head.split_str("(").next()?.rsplit_str(" ").next()?;
    let address = Some(cursor.address()?);
    cursor.until("+")?;
    // The name keeps the address out of native binaries, and refutes another run's map.
    let symbol = Some(SymbolOffset::new(qualified, cursor.address()?).into());
    Some(java(Frame { address, symbol, ..Frame::default() }, qualified, start, cursor))
}

/// `v  ~StubRoutines::call_stub`
fn stub(line: &[u8]) -> Option<FrameMatch> {
    let (start, mut cursor) = tagged(line, "v  ~")?;
    let frame = Frame { state: FrameState::NoCode, doubtful: true, ..Frame::default() };
    Some(java(frame, cursor.word(), start, cursor))
}

/// `cursor` is past the producer's own text, or most of it.
fn java(frame: Frame, name: &[u8], start: usize, cursor: Cursor<'_>) -> FrameMatch {
    let location = cursor.rest().around(" at ").and_then(|(_, at)| symbolized::location(at));
    let mut frame = frame.symbolized_as(symbolized::frame(name, location));
    frame.settle(FrameState::symbolized_if(cursor.rest().ends_with(NATIVE_METHOD.as_bytes())));
    let end = cursor.rest_span().end;
    FrameMatch::new(frame, &JAVA, start, end..end)
}
