//! LLDB's backtraces, its history threads and `image list`.

use bstr::ByteVec;

use crate::log::parse::cursor::{Cursor, Words, split_number};
use crate::log::parse::{
    Event, FrameFormat, FrameMatch, Heading, Inlines, LogFormat, PcRule, symbolized,
};
use crate::model::frame::{BuildId, Frame, ModuleRef, Offset, PcKind, SymbolOffset};
use crate::model::headline::{Headline, Reporter, Signal};
use crate::model::module_map::{Anchor, Mapping};
use crate::model::report::{TraceKind, TraceRole};
use crate::util::number::parse;
use crate::util::text::{base_name, is_absolute};

const NAME: &str = "lldb";

const SMALLEST_PAGE: u64 = 0x1000;
/// For a file with no build id, LLDB makes up a shorter one.
const SHORTEST_ID: usize = 8;

/// ``frame #2: 0x55 app`require at chain.c:25:5 [inlined]``, or ``app`_start + 33``
static FRAME: FrameFormat = FrameFormat::new(NAME, |rewrite, out| {
    out.push(b' ');
    match (rewrite.kept, &rewrite.answer.module) {
        (b"", Some(found)) => out.push_str(base_name(found.as_bytes())),
        (module, _) => out.push_str(module),
    }
    out.push(b'`');
    rewrite.function_at(out);
    match rewrite.offset_in_function() {
        Some(offset @ 1..) if rewrite.location().is_none() => out.push_str(format!(" + {offset}")),
        _ if rewrite.symbol.inlined => out.push_str(" [inlined]"),
        _ => {}
    }
})
.dropping_offset();

/// Where LLDB shows one frame outside a backtrace.
static LONE: FrameFormat = FrameFormat::new(NAME, FRAME.write).inlines(Inlines::InnermostOnly);

#[derive(Clone, Default)]
pub struct Lldb {
    /// The process has just stopped, so each thread comes with only its selected frame.
    shows_stop: bool,
    /// The reason that has been reported for this stop. `bt` repeats it.
    reason: Option<Vec<u8>>,
    has_seen_crash: bool,
    follows_inlined: bool,
}

impl LogFormat for Lldb {
    fn literals(&self) -> Vec<&'static str> {
        let process = ["Process … stopped", " launched: '", " exited with status = "];
        [
            &["frame #", "thread #", "(lldb) ", "[…] …0x", "Memory …allocated by Thread "][..],
            &process,
        ]
        .concat()
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        if let Some(found) = Cursor::at_each(line, "frame #").find_map(|at| self.frame(at)) {
            events.push(found.into());
        } else if self.thread(line, events).is_none() {
            events.extend(image(line).or_else(|| self.process(line)).or_else(|| torn_header(line)));
        }
    }
}

impl Lldb {
    fn frame(&mut self, mut cursor: Cursor<'_>) -> Option<FrameMatch> {
        let start = start_with_star(cursor);
        self.shows_stop &= start == cursor.at;
        cursor.expect("frame #")?;
        let number = cursor.number()?;
        cursor.expect(": ")?;
        let mut found = described(start, cursor, cursor.rest().len())?;
        if number.value == 0 {
            found.frame.pc = PcKind::Exact;
        }
        // A function that holds an inlined one gets that one's first address, not the frame's.
        let follows_inlined =
            std::mem::replace(&mut self.follows_inlined, cursor.rest().has(" [inlined]"));
        if !found.frame.is_raw() && follows_inlined && number.value > 0 {
            found.frame.address = None;
        }
        Some(if self.shows_stop { lone(found) } else { found.numbered(number) })
    }

    /// `* thread #1, name = 'app', stop reason = signal SIGSEGV: …`
    fn thread(&mut self, line: &[u8], events: &mut Vec<Event>) -> Option<()> {
        let mut cursor = Cursor::at_each(line, "thread #").next()?;
        let start = start_with_star(cursor);
        let is_selected = start < cursor.at;
        cursor.expect("thread #")?;
        let is_history = cursor.decimal()? == u64::from(u32::MAX);
        let text = cursor.rest();
        if !(text.is_empty() || cursor.sees(", ") || cursor.sees(": tid = ")) {
            return None;
        }
        let mut heading = Heading::of(NAME, start);
        let reason = Cursor::after(text, "stop reason = ").map(|cursor| cursor.rest());
        if let Some(history) = history(text).or(is_history.then(|| other_history(text))) {
            self.shows_stop = false;
            if text.ends_with(b"'")
                && let Some(mut first) = first_frame(start, cursor)
            {
                first.frame.pc = history.pcs.first.unwrap_or_default();
                events.push(lone(first).into());
            }
            heading = history.at(start);
        } else if !is_selected {
            heading.role = Some(TraceRole::Thread);
        } else if let Some(crash) = reason.and_then(crash) {
            if self.reason.as_deref() == reason {
                self.shows_stop = false;
            } else {
                // The images that LLDB listed for an earlier crash are another run's.
                if std::mem::replace(&mut self.has_seen_crash, true) {
                    events.push(Event::Reset { start });
                }
                self.reason = reason.map(Vec::from);
                heading = Heading::crash(NAME, crash, start);
            }
        }
        events.push(heading.into());
        Some(())
    }

    /// A prompt, or `Process 7 stopped`, `… launched: …` or `… exited with status …`.
    fn process(&mut self, line: &[u8]) -> Option<Event> {
        self.shows_stop &= !line.has("(lldb) ");
        let mut cursor = Cursor::at_each(line, "Process ").next()?;
        let start = cursor.at;
        cursor.expect("Process ")?;
        cursor.decimal()?;
        if cursor.rest() == b" stopped" {
            self.shows_stop = true;
            self.reason = None;
            return Some(Event::note_at(start));
        }
        let is_over = cursor.sees(" launched: '") || cursor.sees(" exited with status = ");
        is_over.then_some(Event::Reset { start })
    }
}

/// The selected thread and frame have a star, which is no part of the line's prefix.
fn start_with_star(cursor: Cursor<'_>) -> usize {
    cursor.before().strip_suffix(b"* ").map_or(cursor.at, <[u8]>::len)
}

fn lone(found: FrameMatch) -> FrameMatch {
    FrameMatch { frame_format: &LONE, ..found }.of_kind(TraceKind::Alone)
}

fn crash(reason: &[u8]) -> Option<Headline> {
    let first_word = Cursor::new(reason, 0).word();
    let signal = match reason.strip_prefix(b"signal ") {
        Some(name) => Signal::starting(name)?,
        None if reason == b"hit program assert" => Signal::Abrt,
        None if first_word.starts_with(b"EXC_") => {
            return Some(Headline::new(first_word, Reporter::Handler));
        }
        None => return None,
    };
    Some(Headline::signal(signal, Reporter::Handler))
}

/// compiler-rt records calls and Darwin's own runtime return addresses, under the same name.
fn history(header: &[u8]) -> Option<Heading> {
    let mut cursor = Cursor::after(header, "Memory ")?;
    let role = if cursor.eat("de") { TraceRole::Freed } else { TraceRole::Allocated };
    cursor.expect("allocated")?;
    let pc = Some(PcKind::ReturnOrAdjusted);
    Some(Heading {
        format: Some(NAME),
        pcs: PcRule { first: pc, rest: pc },
        ..Heading::title(role)
    })
}

/// What is left of a torn header still says what kind of addresses follow.
fn torn_header(line: &[u8]) -> Option<Event> {
    let heading = history(line)?;
    line.has("allocated by Thread ").then(|| heading.into())
}

/// A header whose name is cut short may be an allocation's too.
fn other_history(header: &[u8]) -> Heading {
    let name = Cursor::after(header, "name = '").map_or(&[][..], |name| name.rest());
    let may_be_cut = !name.ends_with(b"'") && matches!(name, [] | [b'M', ..]);
    let pc = may_be_cut.then_some(PcKind::ReturnOrAdjusted);
    Heading { pcs: PcRule { first: pc, rest: pc }, ..Heading::title(TraceRole::Other) }
}

/// A history thread's header repeats its first frame: ``: tid = 1, 0x55 app`f + 8, name = …``.
fn first_frame(start: usize, mut cursor: Cursor<'_>) -> Option<FrameMatch> {
    cursor.until(", ")?;
    described(start, cursor, cursor.rest().position_of(", name = '")?)
}

/// The next `length` bytes: ``0x55 app`run + 14``, where all but the address may be missing.
fn described(start: usize, mut cursor: Cursor<'_>, length: usize) -> Option<FrameMatch> {
    let end = cursor.at + length;
    let address = cursor.padded_address()?;
    let span = cursor.at..end;
    let text = cursor.rest().get(..end.checked_sub(cursor.at)?)?;
    let text = if text.is_empty() { text } else { text.strip_prefix(b" ")? };
    let module_start = end - text.len();
    let (module, mut text) = text.around("`").unwrap_or((text, b""));
    text = symbolized::without_module(text);
    for mark in [" [artificial]", " [inlined]", " [opt]"] {
        text = text.strip_suffix(mark.as_bytes()).unwrap_or(text);
    }
    let mut frame = Frame {
        module: (!module.is_empty()).then(|| ModuleRef::new(module)),
        address: Some(address),
        pc: PcKind::Return,
        ..Frame::default()
    };
    let (symbol, location) = symbolized::split_place(text);
    let (name, offset) = split_number(symbol, " + ", 10).unwrap_or((symbol, 0));
    // The counter of earlier releases is followed by `$$` and the module.
    let is_made_up = |suffix: &&[u8]| {
        let number =
            suffix.strip_suffix(module).and_then(|it| it.strip_suffix(b"$$")).unwrap_or(suffix);
        number.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'_')
    };
    if let Some(suffix) = name.strip_prefix(b"___lldb_unnamed_symbol").filter(is_made_up) {
        // Later releases end that name with the function's address, earlier ones with a counter.
        let function = suffix.strip_prefix(b"_").and_then(|digits| parse(digits, 16));
        let own = function.and_then(|function| function.checked_add(offset));
        let own = own.filter(|&own| address.wrapping_sub(own).is_multiple_of(SMALLEST_PAGE));
        frame.offset = own.map(Offset::Address);
    } else if !name.is_empty() {
        let name = symbolized::before_arguments(name, "(").unwrap_or(name);
        let is_symbol = location.is_none() && !name.starts_with(b"symbol stub for: ");
        frame.symbol = is_symbol.then(|| SymbolOffset::new(name, offset).into());
        frame = frame.symbolized_as(symbolized::frame(name, location));
    }
    let mut found = FrameMatch::new(frame, &FRAME, start, span)
        .keeping(module_start..module_start + module.len());
    found.awaits_map = found.frame.is_raw();
    Some(found)
}

/// `[  1] 1AFA6390-0D38-… 0x00007f41b8024000 /lib/libw.so`
fn image(line: &[u8]) -> Option<Event> {
    Cursor::at_each(line, "[").find_map(|mut cursor| {
        let start = cursor.at;
        cursor.expect("[")?;
        cursor.blanks();
        cursor.decimal()?;
        if cursor.at - start < "[  0".len() {
            return None;
        }
        cursor.expect("] ")?;
        let id = cursor.word();
        if id.len() != 8 && !id.contains(&b'-') {
            return None;
        }
        let id = BuildId::from_hex(id)?;
        let build_id = (id.0.len() >= SHORTEST_ID).then_some(id);
        cursor.blanks();
        let base = cursor.padded_address()?;
        if cursor.blanks() == 0 || !is_absolute(cursor.rest()) {
            return None;
        }
        let path = cursor.rest();
        let path = path.around(" (0x").map_or(path, |(path, _)| path);
        let mapping = Mapping {
            module: ModuleRef { build_id, ..ModuleRef::new(path) },
            anchor: (base != 0).then(|| Anchor::base(base)),
            ..Mapping::default()
        };
        Some(Event::Mapping { start, mapping })
    })
}
