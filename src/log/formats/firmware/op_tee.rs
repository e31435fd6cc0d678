//! OP-TEE's aborts and panics, in its core (`E/TC:`) or in a trusted application (`E/LD:`).
//!
//! ```text
//! E/LD:   [0] 8aaaf200-2450-11e4-abe2-0002a5d5c51b @ 0x40015000
//! E/LD:  Call stack:
//! E/LD:   0x400150a4
//! ```
//!
//! The first address of a call stack is exact, and OP-TEE has moved the others back into their
//! calls.

use bstr::ByteSlice;

use super::answer_lines::answered_below;
use crate::log::parse::cursor::{Cursor, Words};
use crate::log::parse::{
    Addendum, Event, FrameFormat, FrameMatch, Heading, LogFormat, PcRule, symbolized,
};
use crate::model::frame::{Frame, ModuleRef, Offset, PcKind};
use crate::model::headline::{Headline, Reporter};

const NAME: &str = "op-tee";
static FRAME: FrameFormat = answered_below(NAME);

const ABORT: &str = "-abort at address 0x";
const APPLICATION_PANIC: &str = "TA panicked with code 0x";
const CORE_ADDRESS: &str = "TEE load address @ ";
const TITLE: &str = "Call stack:";
/// No application has so many libraries.
const FILES: usize = 64;

#[derive(Clone, Default)]
pub struct OpTee {
    /// Where the core's code starts.
    core: Option<u64>,
    /// The application and its libraries, each with its load address.
    files: Vec<(ModuleRef, u64)>,
    is_in_report: bool,
    is_in_stack: bool,
}

impl LogFormat for OpTee {
    fn literals(&self) -> Vec<&'static str> {
        vec![ABORT, APPLICATION_PANIC, "E/… Panic ", "E/…] … @ 0x", CORE_ADDRESS, "E/…Call stack:"]
    }

    fn expects_more(&self) -> bool {
        self.is_in_report
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let Some((start, mut cursor)) = after_tag(line) else { return };
        let text = cursor.rest();
        if let Some(found) = self.frame(start, cursor) {
            events.push(found.into());
            return;
        }
        if std::mem::take(&mut self.is_in_stack) {
            *self = Self::default();
        }
        if cursor.before().ends_with(b" ")
            && let Some(crash) = headline(text)
        {
            *self = Self { is_in_report: true, ..Self::default() };
            let crash = Headline { promises_stack: true, ..crash };
            events.push(Heading::crash(NAME, crash, start).into());
        } else if text == TITLE.as_bytes() {
            self.is_in_report = true;
            self.is_in_stack = true;
            events.push(Heading::of(NAME, start).into());
        } else if cursor.eat(CORE_ADDRESS) {
            self.is_in_report = true;
            self.core = cursor.address();
            events.push(Event::note_at(start));
        } else if self.files.len() < FILES
            && let Some(file) = file(cursor)
        {
            self.is_in_report = true;
            self.files.push(file);
            events.push(Event::note_at(start));
        } else if self.is_in_report {
            // Its registers only repeat the first frames, without their load address.
            events.push(Addendum::Nothing.into());
        }
    }
}

impl OpTee {
    fn frame(&self, start: usize, mut cursor: Cursor<'_>) -> Option<FrameMatch> {
        let number = cursor.rest_span();
        let address = cursor.padded_address()?;
        if !self.is_in_stack || !cursor.is_at_end() {
            return None;
        }
        let mut frame = Frame::default().with_address(address);
        let below = self.files.iter().filter(|(_, base)| *base <= address);
        if let Some((file, base)) = below.max_by_key(|(_, base)| base) {
            frame.module = Some(file.clone());
            frame.offset = Some(Offset::FromBase(address - base));
        } else if let Some(distance) = self.core.and_then(|core| address.checked_sub(core)) {
            // The core moves itself, even if its file says that it cannot be moved.
            frame.address = None;
            frame.offset = Some(Offset::FromText(distance));
        }
        let kept = if frame.address.is_some() { 0..0 } else { number };
        let found = FrameMatch::new(frame, &FRAME, start, cursor.at..cursor.at).keeping(kept);
        let pcs = PcRule { first: Some(PcKind::Exact), rest: Some(PcKind::Adjusted) };
        Some(FrameMatch { pcs, ..found })
    }
}

/// Where the tag starts, and the text after it. The core's has the numbers of a processor and a thread.
fn after_tag(line: &[u8]) -> Option<(usize, Cursor<'_>)> {
    Cursor::at_each(line, "E/").find_map(|mut cursor| {
        let start = cursor.at;
        if cursor.eat("E/TC:") {
            cursor.take_while(|byte| byte.is_ascii_digit() || byte == b'?');
            cursor.blanks();
            if !cursor.sees("0x") {
                cursor.decimal();
            }
        } else {
            cursor.expect("E/LD:")?;
        }
        cursor.blanks();
        Some((start, cursor))
    })
}

/// `[0] UUID @ 0x40015000`. The application's file is called `UUID.elf`.
fn file(mut cursor: Cursor<'_>) -> Option<(ModuleRef, u64)> {
    cursor.expect("[")?;
    cursor.decimal()?;
    cursor.expect("] ")?;
    Some((ModuleRef::new(cursor.until(" @ ")?), cursor.address()?))
}

/// `Core data-abort at address 0x0`, or `Panic 'no memory' at core/mm/map.c:12 <map>`
fn headline(text: &[u8]) -> Option<Headline> {
    if let Some((head, _)) = text.around(ABORT) {
        let kind = [head.rsplit_str(" ").next()?, b"-abort"].concat();
        return Some(Headline::new("cpu-exception", Reporter::Runtime).about(&kind));
    }
    let panic = Headline::new("panic", Reporter::Runtime);
    if text.starts_with(APPLICATION_PANIC.as_bytes()) {
        return Some(panic);
    }
    let (message, place) = text.strip_prefix(b"Panic ")?.around_last("at ")?;
    let location = symbolized::location(Cursor::new(place, 0).word());
    Some(Headline { location, ..panic.saying(message) })
}
