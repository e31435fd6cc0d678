//! The stacks of a core dump or a minidump, as `dump/text.rs` writes them.
//!
//! ```text
//! Dump of app (process 4312): SIGSEGV at address 0x0
//! Crashed thread 4313 of the dump:
//!   #0 0x000055d0c3a4b17c [registers] (/srv/app+0x117c) (BuildId: 96e5)
//!   #1 0x000055d0c3a4b1a4 [cfi] in run /src/a.c:4:3 (/srv/app+0x11a4)
//! ```

use bstr::{ByteSlice, ByteVec};

use crate::log::parse::cursor::{Cursor, Words, split_number};
use crate::log::parse::{Event, FrameFormat, FrameMatch, Heading, LogFormat, symbolized};
use crate::model::frame::{CodeBytes, Frame, FrameState, Link, Offset, PcKind};
use crate::model::headline::{Class, Headline, Reporter, Signal};
use crate::model::report::TraceRole;
use crate::symbols::names::runtime::is_vdso;

const NAME: &str = "dump";
const HEADLINE: &str = "Dump of ";
const TITLE_END: &str = " of the dump:";

/// How a frame can have been found, and what kind of address it then has.
const METHODS: [(&str, PcKind); 6] = [
    ("registers", PcKind::Exact),
    ("signal", PcKind::Exact),
    ("cfi", PcKind::Return),
    ("unwind_data", PcKind::Return),
    ("frame_pointer", PcKind::Return),
    ("call", PcKind::Return),
];

static FRAME: FrameFormat = FrameFormat::new(NAME, |rewrite, out| {
    rewrite.in_function_at(out);
    // What identifies the file is needed only while a better one could still give the frame a line.
    if rewrite.location().is_some()
        && let Some(end) = rewrite.kept.last_position_of(") (")
        && is_identity(&rewrite.kept[end + 1..])
    {
        out.push_str(&rewrite.kept[..=end]);
    } else {
        out.push_str(rewrite.kept);
    }
});

#[derive(Clone)]
pub struct DumpedStacks;

impl LogFormat for DumpedStacks {
    fn literals(&self) -> Vec<&'static str> {
        vec!["#… 0x… [", "Dump of … (process ", TITLE_END]
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let heading = || headline(line).or_else(|| title(line)).map(Event::from);
        events.extend(frame(line).map(Event::from).or_else(heading));
    }
}

fn headline(line: &[u8]) -> Option<Heading> {
    let mut cursor = Cursor::after(line, HEADLINE)?;
    let start = cursor.at - HEADLINE.len();
    let (program, rest) = cursor.rest().around_last(" (process ")?;
    cursor = Cursor::new(rest, 0);
    let pid = cursor.decimal();
    cursor.eat("unknown");
    cursor.expect("): ")?;
    let kind = cursor.word();
    if !kind.starts_with(b"SIG") && !kind.starts_with(b"exception-") {
        return None;
    }
    let is_overflow = line.ends_with(b" (stack overflow)");
    let crash = Headline {
        signal: Signal::named(kind),
        class: if is_overflow { Class::StackOverflow } else { Class::Other },
        pid,
        promises_stack: true,
        is_of_dump: true,
        ..Headline::new(kind, Reporter::Handler).in_program(program)
    };
    Some(Heading::crash(NAME, crash, start))
}

fn title(line: &[u8]) -> Option<Heading> {
    let text = line.strip_suffix(TITLE_END.as_bytes())?;
    if let Some((prefix, _)) = split_number(text, "Crashed thread ", 10) {
        return Some(Heading::of(NAME, prefix.len()));
    }
    let (prefix, _) = split_number(text, "Thread ", 10)?;
    Some(Heading::of(NAME, prefix.len()).with_role(TraceRole::Thread))
}

fn frame(line: &[u8]) -> Option<FrameMatch> {
    Cursor::at_each_number(line).find_map(|(start, number, mut cursor)| {
        let address = cursor.padded_address()?;
        cursor.expect(" [")?;
        let word = cursor.until("]")?;
        let &(method, pc) = METHODS.iter().find(|(method, _)| method.as_bytes() == word)?;
        let mut frame = Frame { found_by: Some(method), ..Frame::new(pc).with_address(address) };
        if pc == PcKind::Return {
            // An interrupted frame would have been marked as one.
            frame.link = Link::Caller;
        }
        let text = cursor.rest();
        let mut answer_end = text.len();
        match text {
            b" <signal handler called>" => frame.state = FrameState::Marker,
            b" <no code>" => frame.state = FrameState::NoCode,
            _ => answer_end = read_module(text, &mut frame).unwrap_or(text.len()),
        }
        if let Some(answer) = text[..answer_end].strip_prefix(b" in ") {
            frame = symbolized::with_chain(frame, answer, symbolized::function_and_location);
        } else if answer_end > 0 && frame.is_raw() {
            return None;
        }
        if frame.module.as_ref().is_some_and(|module| is_vdso(module.name())) {
            frame.settle(FrameState::NoCode);
        }
        let found = FrameMatch::new(frame, &FRAME, start, cursor.rest_span());
        Some(found.keeping(cursor.at + answer_end..line.len()).numbered(number))
    })
}

fn is_identity(text: &[u8]) -> bool {
    [" (BuildId: ", " (Linked: ", " (Code: "].iter().any(|it| text.starts_with_str(it))
}

/// Reads ` (MODULE+0xOFFSET)` and what identifies the file at the end of `text`, and returns where they start.
fn read_module(mut text: &[u8], frame: &mut Frame) -> Option<usize> {
    if let Some((head, time)) = split_number(text.strip_suffix(b")")?, " (Linked: 0x", 16) {
        text = head;
        frame.link_time = time.try_into().ok();
    } else if let Some((head, code)) = text.strip_suffix(b")")?.around_last(" (Code: ") {
        // No file has the code `unmatched`, which says that the dump has refuted those at hand.
        let bytes = if code == b"unmatched" { Vec::new() } else { hex::decode(code).ok()? };
        text = head;
        frame.code = Some(CodeBytes { bytes, before: 0 }.into());
    }
    let tail = symbolized::module_tail(text)?;
    frame.module = Some(tail.module);
    frame.offset = Some(Offset::FromBase(tail.number));
    tail.start.checked_sub(1)
}
