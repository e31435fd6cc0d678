//! A Go program's panic or fatal signal. Go names its own frames, but not a faulting address in C code.

use bstr::ByteSlice;

use crate::log::formats::runners::marks::inner;
use crate::log::parse::cursor::{Cursor, Words};
use crate::log::parse::{
    Event, FrameFormat, FrameMatch, Heading, Inlines, LogFormat, appended, symbolized,
};
use crate::model::frame::{Frame, PcKind};
use crate::model::headline::{Headline, Reporter, Signal};
use crate::model::report::TraceKind;
use crate::model::test_mark::{Step, TestOutcome};
use crate::util::text::printable;

const HEADLINES: [&str; 7] = [
    "panic: ",
    "fatal error: ",
    "SIGSEGV: segmentation violation",
    "SIGABRT: abort",
    "SIGBUS: bus error",
    "SIGILL: illegal instruction",
    "SIGFPE: floating-point exception",
];
const FAILED_TEST: &str = "--- FAIL: ";
const UNBUILT: [&str; 2] = [" [build failed]", " [setup failed]"];
const RUNTIME: [&str; 4] = ["runtime.", "runtime/", "internal/", "testing."];

/// `PC=0x47e5c0 in poke /src/a.c:4:3 m=0 sigcode=1`
static FAULT: FrameFormat = FrameFormat::appending("go").inlines(Inlines::SameLine);

#[derive(Clone, Default)]
pub struct Go {
    /// Other programs print those words too, so it is a crash only once a goroutine's stack follows.
    suspected: Option<Headline>,
    is_in_stack: bool,
    /// The function on the line before.
    function: Option<String>,
    /// The test whose failure the line before has told of. A panic that follows at once is that test's.
    failed_test: Option<String>,
}

impl LogFormat for Go {
    fn literals(&self) -> Vec<&'static str> {
        [&HEADLINES[..], &[FAILED_TEST], &UNBUILT].concat()
    }

    fn expects_more(&self) -> bool {
        self.suspected.is_some() || self.failed_test.is_some()
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let test = self.failed_test.take();
        if let Some((prefix, rest)) = line.around(FAILED_TEST) {
            let name = Cursor::new(rest, 0).word();
            *self = Self { failed_test: Some(printable(name).into_owned()), ..Self::default() };
            let failed = inner(Step::Result(TestOutcome::Failed), name, prefix);
            events.extend([failed, Event::note_at(prefix.len())]);
        } else if let Some(head) = UNBUILT.iter().find_map(|it| line.strip_suffix(it.as_bytes())) {
            if let Some((prefix, package)) = head.around("FAIL") {
                events.push(inner(Step::Result(TestOutcome::NotRun), package.trim_ascii(), prefix));
            }
        } else if !self.is_in_stack {
            self.before_stack(line, test, events);
        } else if let Some(crash) = self.frame(line) {
            events.push(Heading { start: None, ..Heading::crash("go", crash, 0) }.into());
        }
    }
}

impl Go {
    /// `test` has failed on the line before.
    fn before_stack(&mut self, line: &[u8], test: Option<String>, events: &mut Vec<Event>) {
        if let Some((start, crash)) = headline(line) {
            // A panic that was recovered and raised again is indented under the first.
            if self.suspected.is_none() || !line.has("\tpanic: ") {
                let test = test.or_else(|| self.suspected.take()?.test);
                self.suspected = Some(Headline { test, ..crash });
                events.push(Event::note_at(start));
            }
        } else if let Some(mut cursor) = Cursor::after(line, "goroutine ") {
            let start = cursor.at - "goroutine ".len();
            if self.suspected.is_some() && cursor.decimal().is_some() && line.ends_with(b"]:") {
                self.is_in_stack = true;
                events.push(Event::note_at(start));
            }
        }
        if self.suspected.is_some() {
            events.extend(fault(line).map(Event::from));
        }
    }

    /// The crash, at the first frame outside the runtime or at the end of the stack.
    fn frame(&mut self, line: &[u8]) -> Option<Headline> {
        let Some(function) = self.function.take() else {
            let call = line.strip_suffix(b")").and_then(|it| it.around_last("("));
            let name = call.and_then(|(head, _)| head.rsplit_str(" ").next());
            self.function = name.map(|name| printable(name).into_owned());
            return if name.is_none() { std::mem::take(self).suspected } else { None };
        };
        let is_runtime = function == "panic"
            || function.contains("._Cfunc_")
            || RUNTIME.iter().any(|it| function.starts_with(it));
        if is_runtime {
            return None;
        }
        let place = line.rsplit_str("\t").next()?;
        let location = symbolized::location(place.around(" +0x").map_or(place, |(place, _)| place));
        Some(Headline { location, function: Some(function), ..std::mem::take(self).suspected? })
    }
}

/// `PC=0x47e5c0 m=0 …`, or `[signal SIGSEGV: … pc=0x47e5c0]`.
fn fault(line: &[u8]) -> Option<FrameMatch> {
    let (text, start, lead) = match line.position_of("[signal SIG") {
        Some(start) => (line.strip_suffix(b"]")?, start, " pc="),
        None => {
            (line.around(" m=").map_or(line, |(head, _)| head), line.position_of("PC=")?, "PC=")
        }
    };
    let mut cursor = Cursor::after(text, lead).filter(|cursor| cursor.at > start)?;
    // In Go's own code, the stack below already has the line.
    let frame =
        Frame { doubtful: true, ..Frame::new(PcKind::Exact).with_address(cursor.address()?) };
    Some(appended(frame, &FAULT, start, cursor)?.of_kind(TraceKind::Alone))
}

fn headline(line: &[u8]) -> Option<(usize, Headline)> {
    let (lead, start) = HEADLINES.iter().find_map(|lead| Some((*lead, line.position_of(lead)?)))?;
    let message = &line[start + lead.len()..];
    let crash = if let Some(signal) = Signal::starting(lead.as_bytes()) {
        Headline::signal(signal, Reporter::Handler)
    } else {
        let kind = if lead == "panic: " { "panic" } else { "fatal-error" };
        let message = message.around(" [recovered").map_or(message, |(head, _)| head);
        Headline::new(kind, Reporter::Runtime).saying(message)
    };
    Some((start, Headline { text: printable(&line[start..]).into_owned(), ..crash }))
}
