//! valgrind's errors: `at` is exact, and each `by` is adjusted.

use bstr::ByteVec;

use crate::log::parse::cursor::{Cursor, Words};
use crate::log::parse::{Event, FrameFormat, FrameMatch, Heading, LogFormat, symbolized};
use crate::model::frame::{Frame, ModuleRef, Offset, PcKind};
use crate::model::headline::{Headline, Reporter, Sequel, Signal};
use crate::model::module_map::{Anchor, Mapping};
use crate::model::report::TraceRole;

const NAME: &str = "valgrind";

/// `at 0x109192: poke (chain.c:11)`, or `by 0x109081: _start (in /bin/app)`
static FRAME: FrameFormat = FrameFormat::new(NAME, |rewrite, out| {
    let (word, address) = rewrite.kept.split_at("at".len());
    out.push_str(if rewrite.is_first() { word } else { b"by" });
    out.push_str(address);
    out.push_str(rewrite.function());
    match (rewrite.location(), &rewrite.answer.module) {
        (Some(_), _) => rewrite.place_without_column(" (", out),
        (None, Some(module)) => out.push_str(format!(" (in {module}")),
        (None, None) => return,
    }
    out.push(b')');
})
.dropping_offset();

/// How an error's first line starts, and the kind of crash that it is.
const ERRORS: [(&str, &str); 10] = [
    ("Invalid read of size", "invalid-read"),
    ("Invalid write of size", "invalid-write"),
    ("Invalid free()", "invalid-free"),
    ("Mismatched free()", "mismatched-free"),
    ("Conditional jump or move depends", "uninitialised-value"),
    ("Use of uninitialised value", "uninitialised-value"),
    ("Syscall param ", "syscall-param"),
    ("Jump to the invalid address", "invalid-jump"),
    ("Source and destination overlap", "overlap"),
    ("Possible data race", "data-race"),
];

/// What is in the title of an error's later stacks.
const TITLES: [(&str, TraceRole); 5] = [
    (" free'd", TraceRole::Freed),
    (" alloc'd", TraceRole::Allocated),
    ("value was created by", TraceRole::Allocated),
    ("This conflicts with", TraceRole::Thread),
    (" was created", TraceRole::Thread),
];

#[derive(Clone, Default)]
pub struct Valgrind {
    /// The process that touched unmapped memory. It dies of that, which is the same crash.
    doomed: Option<u64>,
    /// `-v` lists every error again at the end.
    is_repeat: bool,
    /// The module whose load address comes next.
    reading: Option<ModuleRef>,
}

impl LogFormat for Valgrind {
    fn literals(&self) -> Vec<&'static str> {
        let addresses = ["at 0x", "by 0x", "svma 0x", "Reading syms from "];
        let others = ["terminating with default action", " in loss record ", " errors in context "];
        [&addresses[..], &others, &ERRORS.map(|(lead, _)| lead), &TITLES.map(|(text, _)| text)]
            .concat()
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let marks = ["== ", "-- "].map(|mark| Cursor::at_each(line, mark));
        let Some((pid, mut cursor)) = marks.into_iter().flatten().find_map(after_pid) else {
            return;
        };
        let start = cursor.at;
        if cursor.blanks() == 0 {
            self.message(pid, cursor, events);
        } else if let Some(found) = frame(start, cursor) {
            if cursor.sees("at ") {
                events.push(Event::EndOfTrace { start });
            }
            events.push(found.into());
        } else if let Some(mapping) = self.load_address(cursor) {
            events.push(Event::Mapping { start, mapping });
        } else if cursor.rest().ends_with(b"or (recently) free'd") {
            self.doomed = Some(pid);
            events.push(Event::EndOfTrace { start });
        } else {
            events.extend(title(start, cursor.rest()));
        }
    }
}

impl Valgrind {
    fn message(&mut self, pid: u64, mut cursor: Cursor<'_>, events: &mut Vec<Event>) {
        let (start, text) = (cursor.at, cursor.rest());
        let crash = if cursor.eat("Reading syms from ") {
            self.reading = Some(ModuleRef::new(cursor.rest()));
            return events.push(Event::note_at(start));
        } else if cursor.eat("Process terminating with default action of signal ") {
            let signal = cursor.until("(").and_then(|_| Signal::starting(cursor.rest()));
            let signal = signal.filter(|&it| self.doomed.take() != Some(pid) || it != Signal::Segv);
            signal.map(|signal| Headline::signal(signal, Reporter::Handler))
        } else if text.has(" in loss record ") {
            text.has("definitely lost").then(|| Headline::new("memory-leak", Reporter::Checker))
        } else if let Some((_, kind)) = ERRORS.iter().find(|(lead, _)| cursor.sees(lead)) {
            self.doomed = None;
            let is_access = matches!(*kind, "invalid-read" | "invalid-write");
            let sequel = if is_access { Sequel::Signal(Signal::Segv) } else { Sequel::Unknown };
            Some(Headline { sequel, ..Headline::new(kind, Reporter::Checker) })
        } else {
            if text.has(" errors in context ") {
                self.is_repeat = true;
                events.push(Event::note_at(start));
            }
            return events.extend(title(start, text));
        };
        if let Some(crash) = crash
            && !std::mem::take(&mut self.is_repeat)
        {
            events.push(Heading::crash(NAME, crash, start).into());
        } else {
            events.push(Event::EndOfReport { start });
            events.push(Heading::title(TraceRole::Other).at(start).into());
        }
    }

    /// `svma 0x0000001060, avma 0x0000109060`
    fn load_address(&mut self, mut cursor: Cursor<'_>) -> Option<Mapping> {
        cursor.expect("svma ")?;
        let offset = Offset::Address(cursor.address()?);
        cursor.expect(", avma ")?;
        let anchor = Some(Anchor { address: cursor.address()?, offset });
        Some(Mapping { module: self.reading.take()?, anchor, ..Mapping::default() })
    }
}

/// At the closing mark of `==7== `: the process, and a cursor at the message.
fn after_pid(mut closing: Cursor<'_>) -> Option<(u64, Cursor<'_>)> {
    let mut digits = closing.back_over(|byte| byte.is_ascii_digit());
    // `--time-stamp=yes` puts the time between the opening mark and the number.
    let opening = digits.back_over(|byte| byte.is_ascii_digit() || b":. ".contains(&byte));
    if !opening.before().ends_with(&closing.rest()[..2]) {
        return None;
    }
    closing.at += "== ".len();
    Some((digits.decimal()?, closing))
}

fn title(start: usize, text: &[u8]) -> Option<Event> {
    let is_title = |(part, _): &(&'static str, TraceRole)| match *part {
        " free'd" | " alloc'd" => text.has(part) && text.has("lock "),
        _ => text.has(part),
    };
    TITLES.into_iter().find(is_title).map(|(_, role)| Heading::title(role).at(start).into())
}

fn frame(start: usize, mut cursor: Cursor<'_>) -> Option<FrameMatch> {
    let span = cursor.rest_span();
    let pc = if cursor.eat("at ") {
        PcKind::Exact
    } else {
        cursor.expect("by ")?;
        PcKind::Adjusted
    };
    let mut frame = Frame { address: Some(cursor.address()?), pc, ..Frame::default() };
    cursor.expect(": ")?;
    let text = symbolized::without_module(cursor.rest());
    let inner = text.strip_suffix(b")").unwrap_or_default();
    let logged = if let Some((name, path)) = inner.around_last(" (in ") {
        frame.module = Some(ModuleRef::new(path));
        symbolized::frame(name, None)
    } else if let Some((name, place)) = inner.around_last(" (") {
        symbolized::frame(name, symbolized::location(place))
    } else {
        symbolized::frame(text, None)
    };
    let kept = span.start..cursor.at;
    let found = FrameMatch::new(frame.symbolized_as(logged), &FRAME, start, span).keeping(kept);
    Some(FrameMatch { is_known_caller: pc != PcKind::Exact, ..found })
}
