//! The failure handlers of glog and Abseil: `PC:` is exact, the rest are return addresses.

use crate::log::parse::cursor::{Cursor, Words};
use crate::log::parse::{Event, FrameFormat, FrameMatch, Heading, Inlines, LogFormat, symbolized};
use crate::model::frame::{Frame, Link, PcKind};
use crate::model::headline::{Headline, Reporter, Signal};
use crate::model::report::{TraceKind, TraceRole};

const NAME: &str = "glog";

/// `    @     0x55 fail at chain.c:20:5`
static FRAME: FrameFormat = FrameFormat::new(NAME, |rewrite, out| {
    // Abseil may end its line with the size of the frame.
    if rewrite.kept.is_empty() {
        out.extend(b"  ");
    }
    rewrite.function_at(out);
})
.dropping_offset();

/// The stack below has the functions that it is inlined into.
static FAULT: FrameFormat =
    FrameFormat::new(NAME, FRAME.write).inlines(Inlines::InnermostOnly).dropping_offset();

#[derive(Clone, Default)]
pub struct Glog {
    /// glog announces the faulting address, then lists it among the return addresses.
    fault: Option<u64>,
    /// Abseil has it only in the `PC:` line, so a caller follows the signal trampoline.
    shows_fault_apart: bool,
    /// The last line was `PC:`, and the handler's own frames come next.
    follows_fault: bool,
    /// A failed check aborts, which the handler reports again.
    has_failed_check: bool,
}

impl LogFormat for Glog {
    fn literals(&self) -> Vec<&'static str> {
        vec!["@ …0x", "*** SIG", "*** Check failure"]
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let frame = Cursor::at_each(line, "@ ").find_map(|cursor| self.frame(cursor));
        events.extend(frame.or_else(|| self.headline(line).map(Event::from)));
    }
}

impl Glog {
    fn frame(&mut self, mut cursor: Cursor<'_>) -> Option<Event> {
        let before = cursor.before();
        let is_pc = before.ends_with(b"PC: ");
        if !is_pc && !matches!(before, [] | [.., b'\t'] | [.., b' ', b' ']) {
            return None;
        }
        let start = cursor.at - if is_pc { "PC: ".len() } else { 0 };
        cursor.expect("@ ")?;
        let column = cursor.at;
        cursor.blanks();
        if cursor.sees("0x0") {
            return None;
        }
        let address = cursor.address()?;
        if !matches!(cursor.at - column, 10 | 18) {
            return None;
        }
        let is_abseil = cursor.blanks() > 1;
        self.shows_fault_apart = is_abseil && (is_pc || self.shows_fault_apart);
        if is_pc && !is_abseil {
            self.fault = Some(address);
            let frame = named(Frame::new(PcKind::Exact).with_address(address), cursor.rest());
            let found =
                FrameMatch::new(frame, &FAULT, start, cursor.rest_span()).of_kind(TraceKind::Aside);
            return (address != 0).then(|| FrameMatch { awaits_stack: true, ..found }.into());
        }
        let mut after_size = cursor;
        let has_size = after_size.decimal().is_some() || after_size.eat("(unknown)");
        if is_abseil && has_size && (after_size.is_at_end() || after_size.eat("  ")) {
            cursor = after_size;
        }
        let is_exact = is_pc || self.fault.take_if(|fault| *fault == address).is_some();
        let link = if std::mem::replace(&mut self.follows_fault, is_pc) {
            Link::Gap
        } else if self.shows_fault_apart {
            Link::Caller
        } else {
            Link::Adjacent
        };
        let frame = Frame {
            address: Some(address),
            pc: if is_exact { PcKind::Exact } else { PcKind::Return },
            link,
            ..Frame::default()
        };
        Some(FrameMatch::new(named(frame, cursor.rest()), &FRAME, start, cursor.rest_span()).into())
    }

    /// `*** SIGSEGV (@0x0) received by PID 7 …`, or `*** SIGSEGV received at time=…`.
    fn headline(&mut self, line: &[u8]) -> Option<Heading> {
        let start = line.position_of("*** ")?;
        let text = &line[start + "*** ".len()..];
        if text.starts_with(b"Check failure stack trace") {
            self.has_failed_check = true;
            let crash = Headline::signal(Signal::Abrt, Reporter::Handler);
            return Some(Heading::crash(NAME, crash, start));
        }
        if !text.starts_with(b"SIG") || !text.has(" received ") {
            return None;
        }
        let is_repeat = std::mem::take(&mut self.has_failed_check) && text.starts_with(b"SIGABRT");
        Some(match Signal::starting(text) {
            Some(signal) if !is_repeat => {
                let crash = Headline::signal(signal, Reporter::Handler);
                Heading::crash(NAME, Headline { promises_stack: true, ..crash }, start)
            }
            _ => Heading::title(TraceRole::Other).at(start),
        })
    }
}

/// `frame` with the function and the place that `text` gives it.
fn named(frame: Frame, text: &[u8]) -> Frame {
    let (name, location) = symbolized::split_place(symbolized::without_module(text));
    frame.symbolized_as(symbolized::frame(name, location))
}
