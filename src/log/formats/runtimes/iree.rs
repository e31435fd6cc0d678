//! The stacks in IREE's status messages.

use bstr::{ByteSlice, ByteVec};

use crate::log::parse::cursor::{Cursor, Words, path_start, split_number};
use crate::log::parse::frame_format::push_plus_hex;
use crate::log::parse::{Event, FrameFormat, FrameMatch, Heading, LogFormat, symbolized};
use crate::model::frame::{Frame, FrameState, ModuleRef, PcKind, SymbolOffset};
use crate::model::headline::{Headline, Reporter, Sequel, Signal};
use crate::model::source::Location;
use crate::util::text::base_name;

const NAME: &str = "iree";
const ADDRESS_LENGTH: usize = "0x".len() + 16;

/// `tool <load+0x5c> (/src/io.c:94)`
static FRAME: FrameFormat = FrameFormat::new(NAME, |rewrite, out| {
    match (rewrite.kept, &rewrite.answer.module) {
        (b"???", Some(found)) => out.push_str(base_name(found.as_bytes())),
        (module, _) => out.push_str(module),
    }
    out.push_str(" <");
    out.push_str(rewrite.function());
    if let Some(offset) = rewrite.offset_in_function().filter(|&offset| offset > 0) {
        push_plus_hex(offset, out);
    }
    out.push(b'>');
    if rewrite.location().is_some() {
        rewrite.place_without_column(" (", out);
        out.push(b')');
    }
})
.dropping_offset();

#[derive(Clone)]
pub struct Iree;

impl LogFormat for Iree {
    fn literals(&self) -> Vec<&'static str> {
        vec!["0x… <", "0x… ???", "; stack:"]
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        match line.strip_suffix(b"; stack:") {
            Some(status) => events.push(headline(status).into()),
            None => events.extend(Cursor::at_each(line, "0x").find_map(frame)),
        }
    }
}

/// `io.c:88: NOT_FOUND; no file`. A message of several lines leaves its code behind.
fn headline(status: &[u8]) -> Heading {
    let mut ends = status.find_iter(";").chain([status.len()]).take(8);
    let code = ends.find_map(|end| {
        let start =
            status[..end].rfind_not_byteset("ABCDEFGHIJKLMNOPQRSTUVWXYZ_").map_or(0, |at| at + 1);
        (end - start >= "ABORTED".len() && Cursor::new(status, start).starts_word())
            .then_some(start..end)
    });
    // A program that prints a status often aborts next.
    let crash = |kind| Headline {
        sequel: Sequel::Signal(Signal::Abrt),
        promises_stack: true,
        ..Headline::new(kind, Reporter::Checker)
    };
    let Some(code) = code else {
        return Heading { start: None, ..Heading::crash(NAME, crash(&b"status"[..]), 0) };
    };
    let place = status[..code.start].strip_suffix(b": ").unwrap_or_default();
    let start = path_start(place);
    let location = symbolized::location(&place[start..]).filter(|location| location.line > 0);
    let start = if location.is_some() { start } else { code.start };
    Heading::crash(NAME, Headline { location, ..crash(&status[code]) }, start)
}

fn frame(mut cursor: Cursor<'_>) -> Option<Event> {
    let start = cursor.at;
    let address = cursor.address()?;
    if cursor.at - start != ADDRESS_LENGTH {
        return None;
    }
    cursor.expect(" ")?;
    let span = cursor.rest_span();
    let (module, text) = match cursor.rest() {
        b"???" => (cursor.rest(), &b"???>"[..]),
        rest => rest.around(" <")?,
    };
    // Debuggers print `0x… 0x… <main+4>` and `0x… in f<T> (x= <optimized out>)`.
    if module.is_empty()
        || module.find_byteset(":=").is_some()
        || ["0x", " ", "in ", "- "].iter().any(|s| module.starts_with_str(s))
    {
        return None;
    }
    if address == u64::MAX {
        return Some(Event::EndOfTrace { start });
    }
    let (symbol, place) = match text.around("> (") {
        Some((symbol, rest)) => (symbol, Some(rest)),
        None => (text.strip_suffix(b">")?, None),
    };
    let anchor = split_number(symbol, "+0x", 16);
    // Other text has an address, a word and angle brackets too, but not IREE's indent.
    let is_unmistakable = anchor.is_some() || symbol == b"???";
    if !is_unmistakable && start > 0 && !cursor.before()[..start].ends_with(b"  ") {
        return None;
    }
    let name = anchor.map_or(symbol, |(name, _)| name);
    let frame = Frame {
        module: (module != b"???").then(|| ModuleRef::new(module)),
        address: Some(address),
        symbol: anchor.map(|(name, offset)| SymbolOffset::new(name, offset).into()),
        // With libbacktrace, IREE adjusts its addresses, and has offsets too once it is rewritten.
        pc: PcKind::ReturnOrAdjusted,
        state: FrameState::symbolized_if(place.is_some()),
        doubtful: !is_unmistakable,
        ..Frame::default()
    };
    let frame = frame
        .symbolized_as(symbolized::frame(name, place.and_then(|rest| first_place(rest, module))));
    let kept = span.start..span.start + module.len();
    Some(FrameMatch::new(frame, &FRAME, start, span).keeping(kept).into())
}

/// Inlined frames are glued together: `io.h:7)tool <load> (io.c:94)`.
fn first_place(text: &[u8], module: &[u8]) -> Option<Location> {
    let end = text
        .find([b")", module, b" <"].concat())
        .or(text.position_of(") ("))
        .or(text.last_position_of(")"))?;
    if split_number(&text[..end], "+0x", 16).is_some() {
        return None;
    }
    symbolized::location(&text[..end])
}
