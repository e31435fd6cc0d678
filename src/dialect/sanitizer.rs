//! The frames of compiler-rt's and gcc's sanitizers. Their addresses are already moved.

use bstr::ByteVec;

use super::cursor::Cursor;
use super::form::push_location;
use super::search::Search;
use super::shown::{self, ModuleTail};
use super::{Dialect, Event, Form, Inlines, Rewrite, Sighting, Standing};
use crate::frame::{Frame, Offset, PcKind, Subject};

pub const NAME: &str = "sanitizer";

/// `#0 0x55 in poke /src/s.c:4:46`
pub static FRAME: Form = Form::new(NAME, |rewrite, out| {
    out.push_str(" in ");
    out.push_str(function(rewrite));
    out.push(b' ');
    place_or(rewrite, rewrite.kept, out);
})
.dropping_offset();

/// `#0 poke /src/s.c:4:46 (app+0xe9558)`
static THREAD_FRAME: Form = Form::new(NAME, |rewrite, out| {
    out.push_str(function(rewrite));
    out.push(b' ');
    place_or(rewrite, b"<null>", out);
});

/// `Location is global 'gv' of size 4 at`
static GLOBAL: Form = Form::new(NAME, |rewrite, out| {
    let size = rewrite.answer.holder.as_ref().map_or(0, |holder| holder.size);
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
    let symbol = rewrite.answer.holder.as_ref().map(|holder| &*holder.name);
    let symbol =
        symbol.filter(|symbol| is_plain && rewrite.answer.in_system && !symbol.contains('.'));
    let name = symbol.unwrap_or(rewrite.function());
    let intercepted = name.trim_start_matches('_').strip_prefix("interceptor_");
    intercepted.filter(|_| name.starts_with("__")).unwrap_or(name)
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

pub struct Sanitizer;

impl Dialect for Sanitizer {
    fn cues(&self) -> &'static [&'static str] {
        &["#", "Location is global"]
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let frame = Cursor::at_each_number(line).find_map(|(start, number, cursor)| {
            let sighting =
                if cursor.sees("0x") { frame(start, cursor) } else { thread_frame(start, cursor) };
            Some(sighting?.numbered(number))
        });
        events.extend(frame.or_else(|| global(line)).map(Event::from));
    }
}

fn frame(start: usize, mut cursor: Cursor<'_>) -> Option<Sighting> {
    let address = cursor.address()?;
    let span = cursor.rest_span();
    let is_named = cursor.eat(" in ");
    if !is_named && (cursor.blanks() == 0 || !cursor.sees("(")) {
        return None;
    }
    let text = cursor.rest();
    let tail = shown::module_tail(text);
    let tail_start = tail.as_ref().map_or(text.len(), |tail| tail.start);
    let mut frame = tail.map(frame_in).unwrap_or_default();
    (frame.address, frame.pc) = (Some(address), PcKind::Adjusted);
    if is_named {
        frame = frame.showing(shown::function_and_location(text[..tail_start].trim_ascii_end()));
        frame.complete |= frame.module.is_none();
    } else if frame.module.is_none() {
        cursor.expect("(<unknown module>)")?;
        frame.doubtful = true;
        return Some(
            Sighting::new(frame, &FRAME, start, span.clone())
                .keeping(span.end - text.len()..span.end),
        );
    }
    Some(
        Sighting::new(frame, &FRAME, start, span.clone()).keeping(cursor.at + tail_start..span.end),
    )
}

/// TSan gives only a module's base name. Its path comes with the `SUMMARY`.
fn thread_frame(start: usize, cursor: Cursor<'_>) -> Option<Sighting> {
    let tail = shown::module_tail(cursor.rest()).filter(|_| !cursor.sees("in "))?;
    let text = cursor.rest()[..tail.start].strip_suffix(b" ")?;
    let shown = shown::function_and_location(text);
    if shown.location.is_none() && !text.ends_with(b" <null>") {
        return None;
    }
    let mut sighting = Sighting::new(
        frame_in(tail).showing(shown),
        &THREAD_FRAME,
        start,
        cursor.at..cursor.at + text.len(),
    );
    sighting.awaits_map = !sighting.frame.complete;
    Some(sighting)
}

fn global(line: &[u8]) -> Option<Sighting> {
    const LEAD: &str = "Location is global ";
    let mut cursor = Cursor::after(line, LEAD)?;
    let name_start = cursor.at;
    (cursor.eat("'??'") || cursor.eat("'<null>'")).then_some(())?;
    let name_end = cursor.at + cursor.rest().position_of(" at 0x")?;
    let mut frame = frame_in(shown::module_tail(cursor.rest())?);
    (frame.subject, frame.pc) = (Subject::Data, PcKind::Exact);
    // With markup, the module is `<null>` too and only the address is known.
    if frame.module.as_ref().is_some_and(|module| module.path == "<null>") {
        (frame.module, frame.offset) = (None, None);
        frame.address = Cursor::new(line, name_end + " at ".len()).address();
    }
    let sighting = Sighting::new(frame, &GLOBAL, name_start - LEAD.len(), name_start..name_end);
    Some(sighting.standing(Standing::Aside).awaiting_map())
}
