//! systemd-coredump's stack traces: frame 0 is exact, the rest are return addresses.

use std::rc::Rc;

use bstr::{BString, ByteSlice, ByteVec};

use crate::log::parse::cursor::{Cursor, Words, split_number};
use crate::log::parse::{
    Event, FrameFormat, FrameMatch, Heading, LogFormat, Numbering, symbolized,
};
use crate::model::frame::{BuildId, Frame, ModuleRef, Offset, PcKind};
use crate::model::headline::{Headline, Reporter, Signal};
use crate::model::report::TraceRole;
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
    /// By the modules' names, the latest last. Copies of the format share them.
    build_ids: Rc<Vec<Rc<(BString, BuildId)>>>,
    has_thread: bool,
}

impl LogFormat for Systemd {
    fn literals(&self) -> Vec<&'static str> {
        let headings = [" dumped core.", "Stack trace of thread ", "Signal: "];
        [&["#… 0x… (", "ELF object binary architecture"][..], &headings, &BUILD_ID].concat()
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        if let Some(found) = self.frame(line) {
            events.push(found.into());
        } else if let Some(heading) = self.headline(line).or_else(|| self.thread_title(line)) {
            events.push(heading.into());
        } else if let Some(mut cursor) = Cursor::after(line, "Signal: ") {
            let start = cursor.at - "Signal: ".len();
            let name = cursor.decimal().and_then(|_| cursor.rest().strip_prefix(b" ("));
            self.signal = name.and_then(|name| Signal::starting(&[b"SIG", name].concat()));
            if self.signal.is_some() {
                events.push(Event::note_at(start));
            }
        } else if line.has("ELF object binary architecture") {
            self.build_ids = Rc::default();
        } else if self.build_ids.len() < limits::ANNOUNCED_MODULES
            && let Some((start, entry)) = build_id(line)
        {
            Rc::make_mut(&mut self.build_ids).push(entry.into());
            events.push(Event::note_at(start));
        }
    }
}

impl Systemd {
    fn frame(&self, line: &[u8]) -> Option<FrameMatch> {
        Cursor::at_each_number(line).find_map(|(start, number, mut cursor)| {
            cursor.eat(" ");
            let address = cursor.padded_address()?;
            cursor.expect(" ")?;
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
                let entry = self.build_ids.iter().rfind(|entry| entry.0 == module.name());
                let build_id = entry.map(|entry| entry.1.clone());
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
        let start = text[..text.last_position_of(") of user ")?].position_of("Process ")?;
        self.build_ids = Rc::default();
        self.has_thread = false;
        let signal = self.signal.take();
        let crash = Headline::new(signal.map_or("crash", Signal::name), Reporter::Handler);
        let heading =
            Heading::crash(NAME, Headline { signal, is_from_system: true, ..crash }, start);
        // `coredumpctl info` prints it as one of several fields.
        Some(heading.at(line[..start].strip_suffix(b"Message: ").map_or(start, <[u8]>::len)))
    }

    /// The thread that crashed comes first.
    fn thread_title(&mut self, line: &[u8]) -> Option<Heading> {
        let (prefix, rest) = line.around("Stack trace of thread ")?;
        Cursor::new(rest, 0).decimal()?;
        let role = std::mem::replace(&mut self.has_thread, true).then_some(TraceRole::Thread);
        Some(Heading { role, ..Heading::of(NAME, prefix.len()) })
    }
}

/// Other producers of `#N 0x… TEXT (TEXT)` have ` in ` or an offset there.
fn is_old_form(name: &[u8], module: &[u8]) -> bool {
    !name.starts_with(b"in ")
        && !name.starts_with(b" ")
        && !module.is_empty()
        && module.find_byteset(" ()").is_none()
        && !module.has("+0x")
}

/// `Module libw.so, build-id=96e5`, or `Found module /lib/libw.so with build-id: 96e5`.
fn build_id(line: &[u8]) -> Option<(usize, (BString, BuildId))> {
    let leads = ["Module ", "Found module "];
    let (start, lead) = leads.iter().find_map(|lead| Some((line.position_of(lead)?, lead)))?;
    let mut cursor = Cursor::new(line, start + lead.len());
    let name = cursor.word();
    BUILD_ID.iter().find_map(|lead| cursor.until(lead))?;
    let name = base_name(name.strip_suffix(b",").unwrap_or(name));
    Some((start, (name.into(), BuildId::from_hex(cursor.rest())?)))
}
