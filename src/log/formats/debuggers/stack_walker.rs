//! The text of Breakpad's `minidump_stackwalk` and of rust-minidump's `minidump-stackwalk`.
//!
//! ```text
//! Thread 0 (crashed)
//!  0  app + 0x1139
//!     rip = 0x000055d0c3a4b139
//!     Found by: given as instruction pointer in context
//! ```

use bstr::ByteSlice;

use crate::log::parse::cursor::{Cursor, Words, split_number};
use crate::log::parse::{
    Addendum, Event, FrameFormat, FrameMatch, Heading, LogFormat, Numbering, PcRule, appended,
    symbolized,
};
use crate::model::frame::{
    BuildId, Frame, FrameState, ModuleRef, Offset, PcKind, Reliability, SymbolOffset,
};
use crate::model::module_map::Mapping;
use crate::model::report::TraceRole;
use crate::util::fields::swap_guid_fields;

const NAME: &str = "stack-walker";
static FRAME: FrameFormat = FrameFormat::appending(NAME).numbering(Numbering::Repeated);

const SYSTEM: &str = "Operating system: ";
const CRASHED: &str = " (crashed)";
const MODULES: &str = "Loaded modules:";
const NO_SYMBOLS: &str = "(WARNING: No symbols, ";

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum WalkerPart {
    #[default]
    Outside,
    Header,
    Threads,
    Modules,
}

/// It decides how a module's id is written.
#[derive(Clone, Copy)]
enum DumpedSystem {
    Linux,
    Apple,
    Windows,
}

#[derive(Clone, Default)]
pub struct StackWalker {
    part: WalkerPart,
    system: Option<DumpedSystem>,
    /// Where the walker's own words start in its latest title.
    margin: usize,
    /// Nothing has said yet how the latest frame was found.
    awaits_method: bool,
}

impl LogFormat for StackWalker {
    fn literals(&self) -> Vec<&'static str> {
        vec![SYSTEM, "Thread … (crashed)"]
    }

    fn expects_more(&self) -> bool {
        self.part != WalkerPart::Outside
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        if let Some((start, system)) = system(line) {
            *self = Self {
                part: WalkerPart::Header,
                system: Some(system),
                margin: start,
                ..Self::default()
            };
            events.push(Event::note_at(start));
        } else if let Some(title) = self.thread(line) {
            self.part = WalkerPart::Threads;
            self.margin = title.start.unwrap_or(0);
            self.awaits_method = false;
            events.push(title.into());
        } else if self.part == WalkerPart::Modules {
            if let Some(module) = self.module(line) {
                events.push(module);
            } else {
                events.push(Event::EndOfReport { start: self.margin.min(line.len()) });
                *self = Self::default();
            }
        } else if self.part == WalkerPart::Threads {
            self.in_thread(line, events);
        }
    }
}

impl StackWalker {
    fn in_thread(&mut self, line: &[u8], events: &mut Vec<Event>) {
        if let Some(prefix) = line.strip_suffix(MODULES.as_bytes()) {
            self.part = WalkerPart::Modules;
            self.margin = prefix.len();
            events.push(Event::EndOfTrace { start: prefix.len() });
        } else if let Some(mut found) = frame(line) {
            // Someone has cut the other lines out of the text.
            if self.awaits_method {
                events.push(Addendum::Found(Reliability::Sound).into());
            }
            // The log may pause before the line that says how a caller was found.
            self.awaits_method = found.number.as_ref().is_some_and(|it| it.value > 0);
            if self.awaits_method {
                found.frame.reliability = Reliability::Scanned;
            }
            // The ids of the modules follow all threads, and only the header says how to read them.
            events.push(FrameMatch { awaits_map: self.system.is_some(), ..found }.into());
        } else if let Some(method) = Cursor::after(line, "Found by: ") {
            if std::mem::take(&mut self.awaits_method) && !method.rest().has("scan") {
                events.push(Addendum::Found(Reliability::Sound).into());
            } else {
                events.push(Addendum::Nothing.into());
            }
        } else if line.has(" = 0x") {
            events.push(Addendum::Nothing.into());
        }
    }

    /// `Thread 0 (crashed)`, or `Thread 1 worker - tid: 712`
    fn thread(&self, line: &[u8]) -> Option<Heading> {
        let mut cursor = Cursor::after(line, "Thread ")?;
        let title = Heading::of(NAME, cursor.at - "Thread ".len());
        cursor.decimal()?;
        let rest = cursor.rest().around(" - tid: ").map_or(cursor.rest(), |(head, _)| head);
        if rest.ends_with(CRASHED.as_bytes()) {
            return Some(title);
        }
        let is_title = self.part == WalkerPart::Threads
            || (self.part == WalkerPart::Header && rest.ends_with(b"did not crash)"));
        is_title.then(|| title.with_role(TraceRole::Thread))
    }

    /// `0x55d0c3a4a000 - 0x55d0c3a4bfff  app  ???  (main)  (WARNING: No symbols, app, 5C6A…0)`
    fn module(&self, line: &[u8]) -> Option<Event> {
        let mut cursor = Cursor::at_each(line, "0x").next()?;
        let start = cursor.at;
        cursor.address()?;
        cursor.expect(" - ")?;
        cursor.address()?;
        cursor.expect("  ")?;
        let name = cursor.until("  ").unwrap_or(cursor.rest());
        let id = cursor
            .until(NO_SYMBOLS)
            .and_then(|_| cursor.rest().strip_suffix(b")")?.rsplit_str(", ").next());
        let build_id = id.zip(self.system).and_then(|(id, system)| build_id(id, system));
        let module = ModuleRef { build_id, ..ModuleRef::new(name) };
        Some(Event::Mapping { start, mapping: Mapping { module, ..Mapping::default() } })
    }
}

fn system(line: &[u8]) -> Option<(usize, DumpedSystem)> {
    let (prefix, name) = line.around(SYSTEM)?;
    let system = match name {
        b"Linux" | b"Android" => DumpedSystem::Linux,
        b"Mac OS X" | b"iOS" => DumpedSystem::Apple,
        b"Windows NT" => DumpedSystem::Windows,
        _ => return None,
    };
    Some((prefix.len(), system))
}

/// Breakpad prints every id as a GUID and an age. The first three fields of a GUID are little-endian.
fn build_id(text: &[u8], system: DumpedSystem) -> Option<BuildId> {
    let (guid, age) = text.split_at_checked(32)?;
    let mut id = BuildId::from_hex(guid).filter(|id| id.0.len() == 16 && id.0 != [0; 16])?;
    match system {
        DumpedSystem::Linux => swap_guid_fields(id.0.first_chunk_mut()?),
        DumpedSystem::Apple => {}
        DumpedSystem::Windows => {
            id.0.extend(u32::try_from(Cursor::new(age, 0).hex()?).ok()?.to_be_bytes())
        }
    }
    Some(id)
}

/// After its number: `app + 0x1139`, `app!run + 0x19`, `app!run [a.c : 4 + 0x3]`, or an address in no module.
fn frame(line: &[u8]) -> Option<FrameMatch> {
    let mut blanks =
        Cursor::at_each(line, "  ").filter(|it| it.before().last().is_some_and(u8::is_ascii_digit));
    let (start, number, mut cursor) = blanks.find_map(|blanks| {
        let mut cursor = blanks.back_over(|byte| byte.is_ascii_digit());
        let start = cursor.at;
        if !matches!(cursor.before(), [] | [.., b' ']) {
            return None;
        }
        let number = cursor.number()?;
        cursor.expect("  ")?;
        (!cursor.is_at_end() && !cursor.sees(" ")).then_some((start, number, cursor))
    })?;
    let text = cursor.until_answer();
    let frame = match text.around("!") {
        Some((module, rest)) => Frame { module: Some(ModuleRef::new(module)), ..named(rest)? },
        None if text.starts_with(b"0x") => Frame {
            state: FrameState::NoCode,
            ..Frame::default().with_address(Cursor::new(text, 0).address()?)
        },
        None => {
            let (module, offset) = split_number(text, " + 0x", 16)?;
            Frame {
                module: Some(ModuleRef::new(module)),
                offset: Some(Offset::FromBase(offset)),
                ..Frame::default()
            }
        }
    };
    // Breakpad prints return addresses as they are, and rust-minidump moves them into the call.
    let pcs = PcRule { first: Some(PcKind::Exact), rest: Some(PcKind::ReturnOrAdjusted) };
    Some(FrameMatch { pcs, ..appended(frame, &FRAME, start, cursor)?.numbered(number) })
}

fn named(text: &[u8]) -> Option<Frame> {
    if let Some((name, offset)) = split_number(text, " + 0x", 16) {
        let frame =
            Frame { nearest: Some(SymbolOffset::new(name, offset).into()), ..Frame::default() };
        return Some(frame.symbolized_as(symbolized::frame(name, None)));
    }
    let (name, place) = text.strip_suffix(b"]")?.around_last(" [")?;
    let place = split_number(place, " + 0x", 16).map_or(place, |(place, _)| place);
    let location = symbolized::location(&place.replace(" : ", ":"));
    Some(Frame::default().symbolized_as(symbolized::frame(name, location)))
}
