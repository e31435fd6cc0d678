//! Apple's crash reports as text, and `backtrace_symbols` on macOS. Their frames look alike.

use bstr::{ByteSlice, ByteVec};

use crate::log::parse::cursor::{Cursor, Words, split_number};
use crate::log::parse::{
    Event, FrameFormat, FrameMatch, Heading, LogFormat, Number, Numbering, PcRule, Rewrite,
    symbolized,
};
use crate::model::frame::{
    Arch, BuildId, Frame, FrameState, ModuleRef, Offset, PcKind, SymbolOffset,
};
use crate::model::headline::{Headline, Reporter, Signal};
use crate::model::module_map::{Anchor, Mapping};
use crate::model::report::TraceRole;
use crate::model::source::SourceFrame;
use crate::util::number::hex;

const REPORT: &str = "apple_crash";
const INLINED: &str = " [inlined]";
/// A frame number is padded to this width.
const NUMBER_WIDTH: usize = 4;
/// `backtrace_symbols` pads the number and the image to this width, a report to a tab stop.
const BACKTRACE_HEAD_WIDTH: usize = 40;
const LONGEST_HEAD: usize = 300;

/// `1   app   0x104201f40 run + 40 (/src/a.c:7)`
static REPORT_FRAME: FrameFormat = FrameFormat::new(REPORT, |rewrite, out| {
    push_symbol(rewrite, out);
    if rewrite.location().is_some() {
        rewrite.place_without_column(" (", out);
        out.push(b')');
    }
    if rewrite.symbol.inlined {
        out.push_str(INLINED);
    }
})
.numbering(Numbering::LeftAligned)
.dropping_offset();

/// `1   app   0x0000000104201f40 run + 40 at /src/a.c:7:3`
static BACKTRACE_FRAME: FrameFormat = FrameFormat::new("apple_backtrace", |rewrite, out| {
    push_symbol(rewrite, out);
    rewrite.place(" at ", out);
})
.numbering(Numbering::LeftAligned)
.dropping_offset();

/// `(0x180a1c2f0 0x104201f40 in run /src/a.c:7:3 0x104201f88 …)`
static LISTED: FrameFormat = FrameFormat::appending(REPORT);

fn push_symbol(rewrite: &Rewrite<'_>, out: &mut Vec<u8>) {
    out.push_str(rewrite.function());
    if let Some(offset) = rewrite.offset_in_function() {
        out.push_str(format!(" + {offset}"));
    }
}

#[derive(Clone, Default)]
pub struct Apple {
    /// A report has begun, and its list of images is still to come.
    is_in_report: bool,
    /// The title of an exception's stack has come, and iOS lists that on one line.
    awaits_list: bool,
}

impl LogFormat for Apple {
    fn literals(&self) -> Vec<&'static str> {
        let frames = ["0x… + ", "0x…???", "0x… (", "0x… at ", "0x… [inlined]"];
        let others = ["(0x", "0x…-…<", "Exception Type:", "Thread …:", " Backtrace…:"];
        [&frames[..], &others].concat()
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        if let Some(found) = Cursor::at_each(line, "0x").find_map(|cursor| self.frame(cursor)) {
            self.awaits_list = false;
            events.push(found.into());
        } else if self.awaits_list
            && let Some(open) = Cursor::at_each(line, "(0x").next()
        {
            self.awaits_list = false;
            events.extend(listed(line, open.at).map(Event::from));
            events.push(Event::EndOfTrace { start: open.at });
        } else if let Some((start, mappings)) = Cursor::at_each(line, "0x").find_map(image) {
            self.is_in_report = false;
            events.extend(mappings.into_iter().map(|mapping| Event::Mapping { start, mapping }));
        } else if let Some((start, kind)) = exception(line) {
            self.is_in_report = true;
            let crash = Headline::new(kind, Reporter::Handler);
            let crash = Headline { signal: Signal::named(kind), promises_end: true, ..crash };
            events.extend([Event::Reset { start }, Heading::crash(REPORT, crash, start).into()]);
        } else if let Some(title) = self.title(line) {
            events.push(title.into());
        }
    }
}

impl Apple {
    /// `Thread 0 Crashed:`, `Thread 3:: Dispatch queue: io`, or an exception's own stack.
    fn title(&mut self, line: &[u8]) -> Option<Heading> {
        let thrown = ["Last Exception Backtrace", "Application Specific Backtrace"];
        if line.ends_with(b":")
            && let Some(start) = thrown.iter().find_map(|title| line.position_of(title))
        {
            self.is_in_report = true;
            self.awaits_list = true;
            let pcs = PcRule { first: Some(PcKind::Return), rest: None };
            return Some(Heading { pcs, ..Heading::of(REPORT, start).with_role(TraceRole::Other) });
        }
        let mut cursor = Cursor::after(line, "Thread ")?;
        let start = cursor.at - "Thread ".len();
        cursor.decimal()?;
        let has_crashed = cursor.eat(" Crashed");
        cursor.expect(":")?;
        self.is_in_report |= has_crashed;
        let role = if has_crashed { TraceRole::Fault } else { TraceRole::Thread };
        self.is_in_report.then(|| Heading::of(REPORT, start).with_role(role))
    }

    /// `cursor` is at the address.
    fn frame(&self, mut cursor: Cursor<'_>) -> Option<FrameMatch> {
        let head = cursor.before();
        if !matches!(head, [.., b' ' | b'\t']) {
            return None;
        }
        let address = cursor.address()?;
        cursor.expect(" ")?;
        let number = frame_number(head)?;
        let start = number.span.start;
        let name = head[number.span.end..].trim_ascii();
        let anchor = split_number(cursor.rest(), " + ", 10);
        let is_from_base = anchor.is_some_and(|(base, _)| {
            base.starts_with(b"0x") && hex(base).is_some_and(|base| base != 0)
        });
        let is_report =
            self.is_in_report || is_from_base || head[number.span.end..].contains(&b'\t');
        if name.is_empty() || (!is_report && head.len() - start < BACKTRACE_HEAD_WIDTH) {
            return None;
        }
        let is_innermost = is_report && number.value == 0;
        let mut frame = Frame {
            // A name that was cut short is left to the list of images.
            module: (name != b"???" && !name.has("...")).then(|| ModuleRef::new(name)),
            address: Some(address),
            pc: if is_innermost { PcKind::Exact } else { PcKind::Return },
            doubtful: name == b"???",
            ..Frame::default()
        };
        match anchor {
            Some((b"0x0" | b"<redacted>", _)) => {}
            Some((base, offset)) if is_from_base || names_base(base, name) => {
                frame.offset = frame.module.is_some().then_some(Offset::FromBase(offset));
            }
            Some((function, offset)) => {
                frame.symbol = Some(SymbolOffset::new(function, offset).into());
                frame.symbolized = Some(symbolized::frame(function, None).into());
            }
            None if name == b"???" => {}
            None => {
                frame = frame.symbolized_as(symbolized(cursor.rest())?);
                frame.state = FrameState::Symbolized;
            }
        }
        let frame_format = if is_report { &REPORT_FRAME } else { &BACKTRACE_FRAME };
        let mut found =
            FrameMatch::new(frame, frame_format, start, cursor.rest_span()).numbered(number);
        found.awaits_map = is_report;
        Some(found)
    }
}

/// The frames of a list of return addresses, whose bracket is at `open`.
fn listed(line: &[u8], open: usize) -> impl Iterator<Item = FrameMatch> {
    let starts = line[open..].find_iter("0x").map(move |at| Cursor::new(line, open + at));
    starts.filter(|cursor| matches!(cursor.before(), [.., b' ' | b'('])).filter_map(
        move |mut cursor| {
            let mut frame = Frame::new(PcKind::Return).with_address(cursor.address()?);
            frame.state = FrameState::symbolized_if(cursor.sees(" in "));
            Some(FrameMatch::new(frame, &LISTED, open, cursor.at..cursor.at).awaiting_map())
        },
    )
}

/// What stands in for a symbol when the offset counts from the image's first byte.
fn names_base(text: &[u8], image: &[u8]) -> bool {
    let is_uuid = text.len() == 36 && BuildId::from_hex(text).is_some();
    let is_cut_name = image.len() > 30 && text.starts_with(image);
    text == image
        || is_cut_name
        || is_uuid
        || text.trim_start_with(|it| it == '_') == b"mh_execute_header"
}

/// The last word of `head` that is a number in a field of its own.
fn frame_number(head: &[u8]) -> Option<Number> {
    (head.len().saturating_sub(LONGEST_HEAD)..head.len()).rev().find_map(|start| {
        let mut cursor = Cursor::new(head, start);
        if !matches!(cursor.before(), [] | [.., b' ' | b'\t' | b':' | b']' | b'|']) {
            return None;
        }
        let number = cursor.number()?;
        let fills_field =
            cursor.blanks() > 0 && cursor.at - start == NUMBER_WIDTH.max(number.span.len() + 1);
        (fills_field && !cursor.is_at_end()).then_some(number)
    })
}

/// `run + 40 (a.c:7)`, `run + 40 at a.c:7:3` or `leaf (a.c:3) [inlined]`
fn symbolized(text: &[u8]) -> Option<SourceFrame> {
    let inlined = text.strip_suffix(INLINED.as_bytes());
    let text = inlined.unwrap_or(text);
    let in_brackets = text.strip_suffix(b")").and_then(|text| text.around_last(" ("));
    let (head, place) = match in_brackets.or(text.around_last(" at ")) {
        Some(parts) => parts,
        None => (inlined?, &b""[..]),
    };
    let function = split_number(head, " + ", 10).map_or(head, |(function, _)| function);
    Some(SourceFrame {
        inlined: inlined.is_some(),
        ..symbolized::frame(function, symbolized::location(place))
    })
}

/// `Exception Type:  EXC_BAD_ACCESS (SIGSEGV)`
fn exception(line: &[u8]) -> Option<(usize, &[u8])> {
    const LEAD: &str = "Exception Type:";
    let mut cursor = Cursor::after(line, LEAD)?;
    let start = cursor.at - LEAD.len();
    cursor.blanks();
    (cursor.sees("EXC_") || cursor.sees("SIG")).then(|| (start, cursor.word()))
}

/// `0x104200000 - 0x104207fff +App arm64  <96e5e3…> /path/App`, or `(VERSION)` for `arm64`
fn image(mut cursor: Cursor<'_>) -> Option<(usize, Vec<Mapping>)> {
    let start = cursor.at;
    let base = cursor.address()?;
    cursor.blanks();
    cursor.expect("-")?;
    cursor.blanks();
    let last = cursor.address()?;
    let label = cursor.until(" <")?.trim_ascii();
    let build_id = BuildId::from_hex(cursor.until("> ")?).filter(|id| id.0.len() == 16)?;
    let versioned = label.strip_suffix(b")").and_then(|label| label.around_last(" ("));
    let (name, detail) = versioned.or(label.around_last(" ")).unwrap_or((label, b""));
    let name = name.strip_prefix(b"+").unwrap_or(name).trim_ascii();
    let mapping = |path| Mapping {
        module: ModuleRef {
            build_id: Some(build_id.clone()),
            arch: Arch::from_name(detail),
            ..ModuleRef::new(path)
        },
        range: Some(base..last.saturating_add(1)),
        anchor: Some(Anchor::base(base)),
        ..Mapping::default()
    };
    // The null image holds every address.
    if base == 0 {
        return Some((start, Vec::new()));
    }
    let by_path = mapping(cursor.rest().trim_ascii());
    // Frames may call an image by its bundle's identifier.
    if name == by_path.module.name() {
        Some((start, vec![by_path]))
    } else {
        Some((start, vec![mapping(name), by_path]))
    }
}
