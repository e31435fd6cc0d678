//! ESP-IDF's panic handler, and Zephyr's on Xtensa: registers, a `Backtrace:` line, and the hash of the ELF file.

use std::sync::Arc;

use bstr::ByteSlice;

use super::answer_lines::{answered_below, in_dump};
use super::registers::Register;
use crate::log::parse::cursor::{Cursor, Words};
use crate::log::parse::{Addendum, Event, FrameFormat, FrameMatch, LogFormat};
use crate::model::distance;
use crate::model::frame::{Frame, Link, PcKind, Reliability};

const NAME: &str = "esp-idf";
static REGISTER: FrameFormat = answered_below(NAME).of_registers();
static ENTRY: FrameFormat = answered_below(NAME);

const COUNTERS: [&str; 3] = ["PC      : 0x", "MEPC    : 0x", "** PC 0x"];
const TITLE: &str = " register dump:";
const BACKTRACE: &str = "Backtrace:";
const HASH: &str = "ELF file SHA256: ";
/// Fewer digits could match by chance.
const HASH_DIGITS: usize = 8;
/// Each entry has been moved back by the length of a call.
const ADJUSTMENT: u64 = 3;
/// In `A0` these bits hold the size of the caller's window of registers, and are the counter's otherwise.
const WINDOW_BITS: u64 = 0xc000_0000;

#[derive(Clone, Default)]
pub struct Esp {
    /// The line before was the dump's title, so this one is read however its blanks have been changed.
    follows_title: bool,
    /// Xtensa's, from the dump above.
    counter: Option<u64>,
    /// Some releases print it before the backtrace.
    hash: Option<Arc<str>>,
}

impl LogFormat for Esp {
    fn literals(&self) -> Vec<&'static str> {
        [&COUNTERS[..], &[TITLE, "Backtrace:…:0x", HASH]].concat()
    }

    fn expects_more(&self) -> bool {
        self.follows_title || self.counter.is_some() || self.hash.is_some()
    }

    fn patience(&self) -> u64 {
        if self.counter.is_some() { 3 * distance::CLOSE } else { distance::ADJACENT }
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let starts_dump =
            std::mem::take(&mut self.follows_title) || COUNTERS.iter().any(|it| line.has(it));
        if line.ends_with_str(TITLE) && line.has("Core ") {
            self.follows_title = true;
            events.push(Event::Note { start: None });
        } else if let Some(hash) = hash(line) {
            self.hash = Some(Arc::clone(&hash));
            events.push(Addendum::FileHash(hash).into());
        } else if let Some(cursor) = Cursor::after(line, BACKTRACE) {
            self.backtrace(cursor, events);
        } else if self.counter.is_some() || starts_dump {
            let frames = Register::all_in(line).filter_map(|it| self.register(it, starts_dump));
            events.extend(frames.map(Event::from));
        }
    }
}

impl Esp {
    fn register(&mut self, mut register: Register<'_>, starts_dump: bool) -> Option<FrameMatch> {
        match register.name {
            b"PC" | b"MEPC" if starts_dump => {
                // On RISC-V, `A0` is an argument.
                let counter = (register.name == b"PC").then_some(register.value);
                *self = Self { counter, ..Self::default() };
                Some(register.counter(&REGISTER))
            }
            b"RA" if starts_dump => Some(register.link(&REGISTER)),
            b"A0" => {
                // After a wild jump the counter says nothing, and ESP32's code lies at 0x40000000.
                let region = match self.counter? & WINDOW_BITS {
                    0 => 0x4000_0000,
                    region => region,
                };
                if register.value & WINDOW_BITS != 0 {
                    register.value = register.value & !WINDOW_BITS | region;
                }
                Some(register.link(&REGISTER))
            }
            _ => None,
        }
    }

    /// `0x400d1234:0x3ffb5e10 0x400d1250:0x3ffb5e30 |<-CORRUPTED`. Some releases leave out a blank.
    fn backtrace(&mut self, mut cursor: Cursor<'_>, events: &mut Vec<Event>) {
        let mut title = cursor;
        title.at -= BACKTRACE.len();
        while let Some(address) = entry(&mut cursor) {
            let mut frame = if events.is_empty() {
                self.first_frame(address)
            } else {
                Frame::new(PcKind::Adjusted).with_address(address)
            };
            // The chip's ROM lies among the firmware's sections.
            frame.reliability = Reliability::MayLieOutside;
            frame.file_hash = self.hash.clone();
            events.push(in_dump(frame, &ENTRY, title, (0..0, cursor.at)).into());
        }
        if !events.is_empty() {
            *self = Self::default();
            events.push(Addendum::EndOfStack.into());
        }
    }

    /// Since release 4, even the address of the fault is moved back.
    fn first_frame(&self, printed: u64) -> Frame {
        let undone = printed + ADJUSTMENT;
        match self.counter.filter(|counter| [printed, undone].contains(counter)) {
            Some(counter) => Frame::new(PcKind::Exact).with_address(counter),
            // A program can also print its own stack, which starts with a return address.
            None => Frame { link: Link::Gap, ..Frame::new(PcKind::Exact).with_address(undone) },
        }
    }
}

/// The code address of the next `PC:SP`.
fn entry(cursor: &mut Cursor<'_>) -> Option<u64> {
    const DIGITS: usize = 8;
    cursor.blanks();
    let address = u32::try_from(cursor.address()?).ok()?;
    cursor.expect(":0x")?;
    let pointer = cursor.rest().iter().take(DIGITS).take_while(|it| it.is_ascii_hexdigit());
    cursor.at += pointer.count();
    Some(address.into())
}

/// The line at boot ends in dots, and may be that of another firmware than the one that crashed.
fn hash(line: &[u8]) -> Option<Arc<str>> {
    let digits = Cursor::after(line, HASH)?.rest().to_str().ok()?;
    let is_hash = digits.len() >= HASH_DIGITS && digits.bytes().all(|it| it.is_ascii_hexdigit());
    // Zeros stand there if the build did not fill it in.
    (is_hash && digits.bytes().any(|it| it != b'0')).then(|| digits.to_ascii_lowercase().into())
}
