//! The lines around a sanitizer's frames: headlines, the titles of stacks, and `SUMMARY`.

use bstr::{ByteSlice, ByteVec};

use super::sanitizer::{NAME, frame_in, function, place_or};
use crate::log::parse::cursor::{Cursor, Words, path_start, split_number};
use crate::log::parse::{
    Event, FrameFormat, FrameMatch, Heading, Inlines, LogFormat, PcRule, appended, symbolized,
};
use crate::model::frame::{Frame, FrameState, PcKind};
use crate::model::headline::{Class, Headline, Reporter, Sequel, Signal};
use crate::model::module_map::Mapping;
use crate::model::report::{TraceKind, TraceRole};

/// `SUMMARY: AddressSanitizer: SEGV /src/s.c:4:46 in poke`
static SUMMARY: FrameFormat = FrameFormat::new(NAME, |rewrite, out| {
    place_or(rewrite, rewrite.kept, out);
    out.push_str(" in ");
    out.push_str(function(rewrite));
})
.inlines(Inlines::InnermostOnly)
.dropping_offset();

/// `/src/s.c:4:46: runtime error: …`
static RUNTIME_ERROR: FrameFormat =
    FrameFormat::new(NAME, |rewrite, out| place_or(rewrite, rewrite.kept, out))
        .inlines(Inlines::InnermostOnly);

/// `ubsan: add-overflow by 0x402ebe in add /src/s.c:4:46`
static MINIMAL: FrameFormat = FrameFormat::appending(NAME).inlines(Inlines::SameLine);
const MINIMAL_LEAD: &str = "ubsan: ";
const UNDEFINED_LEAD: &str = ": runtime error: ";

/// What ends or is in the title of a stack, and what that stack is.
const TITLES: [(&str, TraceRole); 10] = [
    ("freed by thread", TraceRole::Freed),
    ("freed here:", TraceRole::Freed),
    ("released here:", TraceRole::Freed),
    ("allocated by", TraceRole::Allocated),
    ("allocated here:", TraceRole::Allocated),
    ("allocated from:", TraceRole::Allocated),
    ("value was created by", TraceRole::Allocated),
    ("created by", TraceRole::Thread),
    ("Previous ", TraceRole::Thread),
    (" in frame", TraceRole::Other),
];

#[derive(Clone, Default)]
pub struct SanitizerReport {
    /// Indirect leaks are the fault of the direct ones, if there are any.
    has_leak: bool,
    /// The kind in the latest headline, if that is a signal's.
    signal: Option<Vec<u8>>,
}

impl LogFormat for SanitizerReport {
    fn literals(&self) -> Vec<&'static str> {
        let headlines = ["Sanitizer: ", "ERROR: libFuzzer: ", UNDEFINED_LEAD, "irect leak of "];
        [&headlines[..], &["ubsan: … by 0x"], &TITLES.map(|(text, _)| text)].concat()
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let tool = Cursor::after(line, "Sanitizer: ");
        if let Some(cursor) = tool.or_else(|| Cursor::after(line, "ERROR: libFuzzer: ")) {
            match cursor.before().last_position_of("SUMMARY: ") {
                Some(start) => self.summary(start, cursor, events),
                None => events.extend(self.headline(cursor).map(Event::from)),
            }
        } else if let Some(message) = Cursor::after(line, UNDEFINED_LEAD) {
            runtime_error(&line[..message.at - UNDEFINED_LEAD.len()], message.rest(), events);
        } else if let Some(cursor) = Cursor::after(line, MINIMAL_LEAD) {
            events.extend(minimal_runtime_error(cursor).into_iter().flatten());
        } else {
            events.extend(self.leak(line).or_else(|| title(line)).map(Event::from));
        }
    }
}

impl SanitizerReport {
    fn headline(&mut self, cursor: Cursor<'_>) -> Option<Heading> {
        let start = ["ERROR: ", "WARNING: "]
            .iter()
            .find_map(|word| cursor.before().last_position_of(word))?;
        let text = cursor.rest();
        // TSan also warns of its own set-up, but names the process only in a report.
        if cursor.before().ends_with(b"WARNING: ThreadSanitizer: ") && !text.has("(pid=") {
            return None;
        }
        let (own_start, pid) = pid_mark(&cursor.before()[..start]);
        self.signal = text.has("(pc 0x").then(|| Cursor::new(text, 0).word().into());
        if text.starts_with(b"detected memory leaks") {
            self.has_leak = false;
            return Some(Heading::default().at(own_start));
        }
        let ends = [" on ", " (", ": ", "; ", " at ", " 0x", " after "]
            .iter()
            .filter_map(|end| text.position_of(end));
        let kind = match &text[..ends.min().unwrap_or(text.len())] {
            b"attempting double-free" => b"double-free",
            b"attempting free" => &b"bad-free"[..],
            kind => kind,
        };
        let pid = pid.or_else(|| Cursor::after(text, "(pid=")?.decimal());
        let mut crash = Headline {
            pid,
            promises_stack: true,
            promises_end: true,
            ..Headline::checked_or_signal(kind)
        };
        match kind {
            b"data race" => crash.class = Class::DataRace,
            b"stack-overflow" => crash.class = Class::StackOverflow,
            b"deadly signal" => crash.reporter = Reporter::Handler,
            _ => {}
        }
        // TSan warns, and lets the program go on.
        let goes_on = cursor.before().ends_with(b"WARNING: ThreadSanitizer: ");
        if cursor.before().ends_with(b"Sanitizer: ") && !goes_on {
            crash.sequel = Sequel::Exit;
        }
        let pcs = if self.signal.is_some() { PcRule::EXACT_FIRST } else { PcRule::default() };
        Some(Heading { pcs, ..Heading::crash(NAME, crash, start).at(own_start) })
    }

    fn leak(&mut self, line: &[u8]) -> Option<Heading> {
        let find = |text| Cursor::at_each(line, text).next().map(|found| found.at);
        let indirect = || find("Indirect leak of ").filter(|_| !self.has_leak);
        let start = find("Direct leak of ").or_else(indirect)?;
        self.has_leak = true;
        let crash = Headline::new("memory-leak", Reporter::Checker);
        let crash = Headline { promises_stack: true, sequel: Sequel::Exit, ..crash };
        Some(Heading::crash(NAME, crash, start))
    }

    fn summary(&self, start: usize, cursor: Cursor<'_>, events: &mut Vec<Event>) {
        let text = cursor.rest();
        let (located, name) = text
            .around_last(") in ")
            .map_or((text, None), |(head, name)| (&text[..=head.len()], Some(name)));
        if let Some(tail) = symbolized::module_tail(located) {
            let mapping = Mapping { module: tail.module.clone(), ..Mapping::default() };
            let kept = cursor.at + tail.start..cursor.at + located.len();
            let mut frame = frame_in(tail);
            frame.symbolized = name.map(|name| symbolized::frame(name, None).into());
            // The summary of another process's report may come after this one's headline.
            if self.signal.as_ref().is_some_and(|kind| text.starts_with(kind)) {
                frame.pc = PcKind::Exact;
            }
            // `--keep-addresses` puts the module after the function.
            frame.state = FrameState::symbolized_if(
                name.is_none() && text[..kept.start - cursor.at].has(" in "),
            );
            let found = FrameMatch::new(frame, &SUMMARY, start, kept.start..cursor.rest_span().end);
            let found = found.keeping(kept).of_kind(TraceKind::Aside).awaiting_map();
            events.extend([found.into(), Event::Mapping { start, mapping }]);
        }
        events.push(Event::EndOfReport { start });
    }
}

/// Where the `==7==` or `==app==7==` that ends `head` starts, and that process id. The frames have
/// no such mark, so it is no part of the prefix.
fn pid_mark(head: &[u8]) -> (usize, Option<u64>) {
    let mark = head.trim_ascii_end().strip_suffix(b"==").and_then(|it| split_number(it, "==", 10));
    let Some((before, pid)) = mark else { return (head.len(), None) };
    let word = before.rfind_byte(b' ').map_or(0, |blank| blank + 1);
    (before[word..].position_of("==").map_or(before.len(), |at| word + at), Some(pid))
}

fn title(line: &[u8]) -> Option<Heading> {
    let is_title = line.ends_with(b":")
        || line.ends_with(b" in frame")
        || Cursor::after(line, "value was created by").is_some();
    let (text, role) =
        TITLES.into_iter().find(|(text, _)| is_title && Cursor::after(line, text).is_some())?;
    Some(Heading {
        // That frame points near the start of a function, not at a call.
        pcs: if text == " in frame" { PcRule::EXACT_FIRST } else { PcRule::default() },
        ..Heading::title(role)
    })
}

fn runtime_error(before: &[u8], message: &[u8], events: &mut Vec<Event>) {
    // The kind is the message without its values and types.
    let ends = [": ", ",", " of type", " for type", " type '", " '"]
        .iter()
        .filter_map(|end| message.position_of(end));
    let words = message[..ends.min().unwrap_or(message.len())].split_str(" ");
    let kind = bstr::join(" ", words.filter(|word| !word.iter().any(u8::is_ascii_digit)));
    let mut crash = Headline::new(&kind, Reporter::Checker);
    // UBSan lets the program go on to do what it has warned of.
    crash.sequel = match &kind[..] {
        b"load of null pointer" | b"store to null pointer" => Sequel::Signal(Signal::Segv),
        b"member access within null pointer" => Sequel::Signal(Signal::Segv),
        b"division by zero" => Sequel::Signal(Signal::Fpe),
        _ if kind.has("null pointer") => Sequel::Risk(Signal::Segv),
        _ => Sequel::GoesOn,
    };
    if let Some(tail) = symbolized::module_tail(before) {
        let start = tail.start;
        let found = FrameMatch::new(frame_in(tail), &RUNTIME_ERROR, start, start..before.len());
        events.extend([
            Heading::crash(NAME, crash, start).into(),
            Event::from(found.of_kind(TraceKind::Alone)),
        ]);
        return;
    }
    let start = path_start(before);
    // Go's `panic: runtime error: …` names no line.
    if let Some(location) =
        symbolized::location(&before[start..]).filter(|location| location.line > 0)
    {
        crash.location = Some(location);
        events.push(Heading::crash(NAME, crash, start).into());
    }
}

/// UBSan's minimal runtime prints one return address, and no module.
fn minimal_runtime_error(mut cursor: Cursor<'_>) -> Option<[Event; 2]> {
    let start = cursor.at - MINIMAL_LEAD.len();
    let kind = cursor.word();
    cursor.expect(" by ")?;
    let frame = Frame::new(PcKind::Return).with_address(cursor.address()?);
    let found = appended(frame, &MINIMAL, start, cursor)?.of_kind(TraceKind::Alone);
    Some([Heading::crash(NAME, Headline::new(kind, Reporter::Checker), start).into(), found.into()])
}
