//! systemd-coredump's stack traces: frame 0 is exact, the rest are return addresses.

use bstr::{BString, ByteSlice, ByteVec};
use foldhash::HashMap;

use crate::log::parse::cursor::{Cursor, split_number};
use crate::log::parse::search::Search;
use crate::log::parse::{
    Event, FrameFormat, FrameMatch, Heading, LogFormat, Numbering, symbolized,
};
use crate::model::crash::{Crash, Reporter, Signal};
use crate::model::frame::{BuildId, Frame, ModuleRef, Offset, PcKind};
use crate::model::trace::TraceRole;
use crate::util::limits;
use crate::util::text::base_name;

const NAME: &str = "systemd-coredump";

const BUILD_ID: [&str; 2] = ["build-id=", "build-id: "];

/// `#1  0x55 fail (app + 0x11c4) at /src/chain.c:20:5`
static FRAME: FrameFormat = FrameFormat::new(NAME, |rewrite, out| {
    out.push_str(rewrite.function());
    out.push_str(rewrite.kept);
    rewrite.place(" at ", out);
})
.numbering(Numbering::LeftAligned);

#[derive(Clone, Default)]
pub struct Systemd {
    /// From the `Signal:` line that `coredumpctl info` prints before the message.
    signal: Option<Signal>,
    build_ids: HashMap<BString, BuildId>,
    has_thread: bool,
}

impl LogFormat for Systemd {
    fn literals(&self) -> Vec<&'static str> {
        let modules = BUILD_ID.iter().copied();
        let headings = [" dumped core.", "Stack trace of thread ", "Signal: "];
        ["#… 0x… (", "ELF object binary architecture"]
            .into_iter()
            .chain(headings)
            .chain(modules)
            .collect()
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        if let Some(found) = self.frame(line) {
            events.push(found.into());
        } else if let Some(heading) = self.headline(line).or_else(|| self.thread_title(line)) {
            events.push(heading.into());
        } else if let Some(mut cursor) = Cursor::after(line, "Signal: ") {
            let name = cursor.decimal().and_then(|_| cursor.rest().strip_prefix(b" ("));
            self.signal = name.and_then(|name| Signal::starting(&[b"SIG", name].concat()));
        } else if line.holds("ELF object binary architecture") {
            self.build_ids.clear();
        } else if self.build_ids.len() < limits::ANNOUNCED_MODULES {
            self.build_ids.extend(build_id(line));
        }
    }
}

impl Systemd {
    fn frame(&self, line: &[u8]) -> Option<FrameMatch> {
        Cursor::at_each_number(line).find_map(|(start, number, mut cursor)| {
            cursor.eat(" ");
            let address = cursor.padded_address().filter(|_| cursor.eat(" "))?;
            let (text, location) = symbolized::split_place(cursor.rest());
            let call = text.strip_suffix(b")")?;
            let open = call.rfind_iter(" (").find(|&at| !call[at..].starts_with(b" (deleted)"))?;
            let (name, inner) = (&call[..open], &call[open + " (".len()..]);
            // Before release 245 there was no offset.
            let (module, offset) = match split_number(inner, " + 0x", 16) {
                Some((module, offset)) => (module, Some(Offset::FromBase(offset))),
                None if self.has_thread && is_old_form(name, inner) => (inner, None),
                None => return None,
            };
            let mut frame = Frame {
                address: Some(address),
                pc: if number.value == 0 { PcKind::Exact } else { PcKind::Return },
                ..Frame::default()
            };
            if module != b"n/a" {
                let module = ModuleRef::new(module);
                let build_id = self.build_ids.get(module.name().as_bstr()).cloned();
                frame.module = Some(ModuleRef { build_id, ..module });
                frame.offset = offset;
            }
            let kept = cursor.at + name.len()..cursor.at + text.len();
            let frame = frame.symbolized_as(symbolized::frame(name, location));
            let found = FrameMatch::new(frame, &FRAME, start, cursor.rest_span());
            Some(found.keeping(kept).numbered(number))
        })
    }

    /// `Process 4312 (app) of user 1000 dumped core.`
    fn headline(&mut self, line: &[u8]) -> Option<Heading> {
        let text = line.strip_suffix(b" dumped core.")?;
        let start = text[..text.rfind(") of user ")?].position_of("Process ")?;
        self.build_ids.clear();
        self.has_thread = false;
        let signal = self.signal.take();
        let crash = Crash::new(signal.map_or("crash", Signal::name), Reporter::Handler);
        Some(Heading::crash(NAME, Crash { signal, ..crash }, start))
    }

    /// The thread that crashed comes first.
    fn thread_title(&mut self, line: &[u8]) -> Option<Heading> {
        Cursor::after(line, "Stack trace of thread ")?.decimal()?;
        let role = std::mem::replace(&mut self.has_thread, true).then_some(TraceRole::Thread);
        Some(Heading { format: Some(NAME), role, ..Heading::default() })
    }
}

/// Other producers of `#N 0x… TEXT (TEXT)` have ` in ` or an offset there.
fn is_old_form(name: &[u8], module: &[u8]) -> bool {
    !name.starts_with(b"in ")
        && !name.starts_with(b" ")
        && !module.is_empty()
        && module.find_byteset(" ()").is_none()
        && !module.holds("+0x")
}

/// `Module libw.so, build-id=96e5`, or `Found module /lib/libw.so with build-id: 96e5`.
fn build_id(line: &[u8]) -> Option<(BString, BuildId)> {
    let mut cursor = Cursor::after(line, "Module ").or_else(|| Cursor::after(line, "module "))?;
    let name = cursor.word();
    BUILD_ID.iter().find_map(|lead| cursor.until(lead))?;
    let name = base_name(name.strip_suffix(b",").unwrap_or(name));
    Some((name.into(), BuildId::from_hex(cursor.rest())?))
}
