//! The frames of compiler-rt's and gcc's sanitizers. Their addresses are already adjusted.

use bstr::ByteVec;

use crate::log::parse::cursor::{Cursor, Words};
use crate::log::parse::frame_format::push_location;
use crate::log::parse::symbolized::{self, ModuleTail};
use crate::log::parse::{Event, FrameFormat, FrameMatch, Inlines, LogFormat, Rewrite};
use crate::model::frame::{Frame, FrameState, Offset, PcKind, Subject};
use crate::model::report::TraceKind;

pub const NAME: &str = "sanitizer";

/// `#0 0x55 in poke /src/s.c:4:46`
pub static FRAME: FrameFormat = FrameFormat::new(NAME, |rewrite, out| {
    out.push_str(" in ");
    out.push_str(function(rewrite));
    out.push(b' ');
    place_or(rewrite, rewrite.kept, out);
})
.dropping_offset();

/// `#0 poke /src/s.c:4:46 (app+0xe9558)`
static THREAD_FRAME: FrameFormat = FrameFormat::new(NAME, |rewrite, out| {
    out.push_str(function(rewrite));
    out.push(b' ');
    place_or(rewrite, b"<null>", out);
});

/// `Location is global 'gv' of size 4 at`
static GLOBAL: FrameFormat = FrameFormat::new(NAME, |rewrite, out| {
    let size = rewrite.answer.enclosing.as_ref().map_or(0, |enclosing| enclosing.size);
    out.push_str(format!("'{}' of size {size}", rewrite.function()));
})
.inlines(Inlines::InnermostOnly);

/// clang's runtime, which prints build ids, calls the system's functions by their symbols, and hides its
/// interceptors' prefix.
pub fn function<'a>(rewrite: &'a Rewrite<'_>) -> &'a str {
    if rewrite.frame.module.as_ref().is_none_or(|module| module.build_id.is_none()) {
        return rewrite.function();
    }
    let is_plain = rewrite.offset_in_function().is_some() && rewrite.symbol.mangled.is_none();
    let symbol = rewrite.answer.enclosing.as_ref().map(|enclosing| &*enclosing.name);
    let symbol =
        symbol.filter(|symbol| is_plain && rewrite.answer.in_system && !symbol.contains('.'));
    let name = symbol.unwrap_or(rewrite.function());
    match name.trim_start_matches('_').strip_prefix("interceptor_") {
        Some(intercepted) if name.starts_with("__") => intercepted,
        _ => name,
    }
}

pub fn place_or(rewrite: &Rewrite<'_>, otherwise: &[u8], out: &mut Vec<u8>) {
    match rewrite.location() {
        Some(location) => {
            let path = &location.file.path;
            push_location(
                path.strip_prefix("./").unwrap_or(path),
                location.line,
                location.column,
                out,
            );
        }
        None => out.push_str(otherwise),
    }
}

/// The frame that `(module+0xoffset)` stands for.
pub fn frame_in(tail: ModuleTail) -> Frame {
    Frame {
        offset: Some(match tail.module.arch {
            Some(_darwin) => Offset::AddressOrFromBase(tail.number),
            None => Offset::Address(tail.number),
        }),
        module: Some(tail.module),
        pc: PcKind::Adjusted,
        ..Frame::default()
    }
}

#[derive(Clone)]
pub struct Sanitizer;

impl LogFormat for Sanitizer {
    fn literals(&self) -> Vec<&'static str> {
        vec!["#… 0x", "#…+0x", "Location is global "]
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        events.extend(numbered_frame(line).or_else(|| global(line)).map(Event::from));
    }

    fn read_next_frame(&self, line: &[u8]) -> Option<FrameMatch> {
        numbered_frame(line)
    }
}

fn numbered_frame(line: &[u8]) -> Option<FrameMatch> {
    Cursor::at_each_number(line).find_map(|(start, number, cursor)| {
        let found =
            if cursor.sees("0x") { frame(start, cursor) } else { thread_frame(start, cursor) };
        Some(found?.numbered(number))
    })
}

fn frame(start: usize, mut cursor: Cursor<'_>) -> Option<FrameMatch> {
    let address = cursor.address()?;
    let span = cursor.rest_span();
    let is_named = cursor.eat(" in ");
    if !is_named && (cursor.blanks() == 0 || !cursor.sees("(")) {
        return None;
    }
    let text = cursor.rest();
    let tail = symbolized::module_tail(text);
    let tail_start = tail.as_ref().map_or(text.len(), |tail| tail.start);
    let mut frame = tail.map(frame_in).unwrap_or_default();
    (frame.address, frame.pc) = (Some(address), PcKind::Adjusted);
    if is_named {
        frame = frame
            .symbolized_as(symbolized::function_and_location(text[..tail_start].trim_ascii_end()));
        frame.settle(FrameState::symbolized_if(frame.module.is_none()));
    } else if frame.module.is_none() {
        let kept = cursor.at;
        cursor.expect("(<unknown module>)")?;
        frame.doubtful = true;
        return Some(
            FrameMatch::new(frame, &FRAME, start, span.start..cursor.at).keeping(kept..cursor.at),
        );
    }
    Some(
        FrameMatch::new(frame, &FRAME, start, span.clone())
            .keeping(cursor.at + tail_start..span.end),
    )
}

/// TSan gives only a module's base name. Its path comes with the `SUMMARY`.
fn thread_frame(start: usize, cursor: Cursor<'_>) -> Option<FrameMatch> {
    if cursor.sees("in ") {
        return None;
    }
    let tail = symbolized::module_tail(cursor.rest())?;
    let text = cursor.rest()[..tail.start].strip_suffix(b" ")?;
    let logged = symbolized::function_and_location(text);
    if logged.location.is_none() && !(text.contains(&b'<') && text.has(" <null>")) {
        return None;
    }
    let mut found = FrameMatch::new(
        frame_in(tail).symbolized_as(logged),
        &THREAD_FRAME,
        start,
        cursor.at..cursor.at + text.len(),
    );
    found.awaits_map = found.frame.is_raw();
    Some(found)
}

fn global(line: &[u8]) -> Option<FrameMatch> {
    const LEAD: &str = "Location is global ";
    let mut cursor = Cursor::after(line, LEAD)?;
    let name_start = cursor.at;
    if !cursor.eat("'??'") && !cursor.eat("'<null>'") {
        return None;
    }
    let name_end = cursor.at + cursor.rest().position_of(" at 0x")?;
    let mut frame = frame_in(symbolized::module_tail(cursor.rest())?);
    (frame.subject, frame.pc) = (Subject::Data, PcKind::Exact);
    // With markup, the module is `<null>` too and only the address is known.
    if frame.module.as_ref().is_some_and(|module| module.path == "<null>") {
        (frame.module, frame.offset) = (None, None);
        frame.address = Cursor::new(line, name_end + " at ".len()).address();
    }
    let found = FrameMatch::new(frame, &GLOBAL, name_start - LEAD.len(), name_start..name_end);
    Some(found.of_kind(TraceKind::Aside).awaiting_map())
}
