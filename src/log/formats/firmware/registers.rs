//! The program counter and the link register in a dump of registers, whoever prints it.
//!
//! `report/registers.rs` makes a stack of them. Zephyr and U-Boot have headlines of their own, in
//! `fatal`. A handler that was written by hand is known by the name of its fault, or by a register
//! that holds the cause.

use std::ops::Range;

use bstr::ByteSlice;

use super::answer_lines::{answered_below, in_dump};
use crate::log::parse::cursor::{Cursor, Words};
use crate::log::parse::{Addendum, Event, FrameFormat, FrameMatch, Heading, LogFormat};
use crate::model::distance;
use crate::model::frame::{Frame, FrameState, Offset, PcKind, Reliability};
use crate::model::headline::{Headline, Reporter};
use crate::model::report::TraceKind;
use crate::util::text::printable;

const NAME: &str = "registers";
static FRAME: FrameFormat = answered_below(NAME).of_registers();

/// Arm's and RISC-V's names.
const COUNTERS: [&str; 10] =
    ["pc", "epc", "mepc", "sepc", "elr", "elr_elx", "elr_eln", "elr_el1", "elr_el2", "elr_el3"];
const LINKS: [&str; 2] = ["lr", "ra"];
const CAUSES: [&str; 7] = ["mcause", "scause", "cfsr", "hfsr", "esr_el1", "esr_el2", "esr_el3"];

const WITH_0X: [&str; 12] = [
    "pc…0x",
    "PC…0x",
    "lr…0x",
    "LR…0x",
    "ra…0x",
    "RA…0x",
    "cause…0x",
    "CAUSE…0x",
    "fsr…0x",
    "FSR…0x",
    "esr_…0x",
    "ESR_…0x",
];
/// The lines in which U-Boot and handlers on RISC-V print values without `0x`. Other such values are
/// read only after a title, since searching every log for two letters would slow it.
const WITHOUT_0X: [&str; 8] = [
    "    ra: ",
    "  mepc: ",
    "elr: 0000",
    "pc : [<",
    " TVAL: ",
    "reloc adjusted",
    "mcause=",
    "mcause:",
];
const TITLES: [&str; 14] = [
    "HardFault",
    "Hardfault",
    "hardfault",
    "HARDFAULT",
    "ard Fault",
    "ard fault",
    "HARD FAULT",
    "BusFault",
    "Bus Fault",
    "UsageFault",
    "Usage Fault",
    "MemManage",
    "nhandled trap",
    "atal trap:",
];

/// No dump has more on one line, and the whole line is searched for some of them.
const REGISTERS_IN_LINE: usize = 256;

/// On Cortex-M, a link register from here on holds `EXC_RETURN`, which says how to leave a handler.
const EXC_RETURN: Range<u64> = 0xffff_ff00..1 << 32;

/// `NAME: VALUE` in a line.
pub struct Register<'a> {
    pub name: &'a [u8],
    pub value: u64,
    has_0x: bool,
    /// Where its name is, and where its value ends.
    place: (Range<usize>, usize),
    /// At the name of the first register in its line.
    first: Cursor<'a>,
}

impl<'a> Register<'a> {
    /// As in `PC = 0x…`, `mepc: 8000…`, `(r15/pc): 0x…`, `LR [R14] = …` or `pc : [<…>]`.
    pub fn all_in(line: &'a [u8]) -> impl Iterator<Item = Self> {
        let is_in_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
        let mut cursor = Cursor::new(line, 0);
        let mut first = None;
        let words = std::iter::from_fn(move || {
            cursor.take_while(|byte| !is_in_word(byte));
            let start = cursor;
            let word = cursor.take_while(is_in_word);
            (!word.is_empty()).then_some((start, word))
        });
        let registers = words.filter_map(move |(start, word)| {
            let end = start.at + word.len();
            let mut digits = start;
            let has_0x = digits.eat("0x");
            let value = digits.hex()?;
            if digits.at != end || !(has_0x || matches!(word.len(), 8 | 16)) {
                return None;
            }
            let mut name_end = start.back_over(|byte| b" \t:=)][<".contains(&byte));
            if [" [R14", " [R15"].iter().any(|alias| name_end.before().ends_with_str(alias)) {
                name_end.at -= " [R14".len();
            }
            let name = name_end.back_over(is_in_word);
            let first = *first.get_or_insert(name);
            let place = (name.at..name_end.at, end);
            Some(Self { name: &line[place.0.clone()], value, has_0x, place, first })
        });
        registers.take(REGISTERS_IN_LINE)
    }

    fn is_among(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.name.eq_ignore_ascii_case(name.as_bytes()))
    }

    /// The literals have each name in capitals and in small letters. Zephyr writes `ELR_ELn`.
    fn is_in_one_case(&self) -> bool {
        let stem = self.name.split_str("_").next().unwrap_or_default();
        !stem.iter().any(u8::is_ascii_uppercase) || !stem.iter().any(u8::is_ascii_lowercase)
    }

    /// Its frame, if it holds the address of the fault.
    pub fn counter(&self, format: &'static FrameFormat) -> FrameMatch {
        self.found(Frame::new(PcKind::Exact).with_address(self.value), format)
    }

    /// Its frame, if it is the link register. A function that has saved that may keep anything in it.
    pub fn link(&self, format: &'static FrameFormat) -> FrameMatch {
        let mut frame = Frame::new(PcKind::Return).with_address(self.value);
        frame.doubtful = true;
        frame.reliability = Reliability::MayLieOutside;
        if EXC_RETURN.contains(&self.value) {
            frame.state = FrameState::Marker;
        }
        self.found(frame, format)
    }

    fn found(&self, frame: Frame, format: &'static FrameFormat) -> FrameMatch {
        in_dump(frame, format, self.first, self.place.clone()).of_kind(TraceKind::Aside)
    }

    /// Whether it holds the cause of a fault, and not that of an interrupt or a system call.
    fn tells_of_fault(&self) -> bool {
        if !self.is_among(&CAUSES) {
            return false;
        }
        match self.name.to_ascii_lowercase().as_slice() {
            b"mcause" | b"scause" => matches!(self.value, 0..=2 | 4..=7 | 12 | 13 | 15),
            b"cfsr" | b"hfsr" => self.value != 0,
            // The class of the exception is an abort, a misalignment or an undefined instruction.
            _ => self.value != 0 && matches!(self.value >> 26 & 0x3f, 0 | 0x20..=0x26),
        }
    }
}

/// What has been read of the latest dump.
#[derive(Clone, Default)]
pub struct Registers {
    /// From a title or a cause. It counts only together with a register that holds an address.
    suspected: Option<Headline>,
    has_headline: bool,
    /// The name of the first register that has told of a fault.
    cause: Option<Vec<u8>>,
    counter: Option<u64>,
    link: Option<u64>,
    /// Zephyr goes on with the return addresses on the stack.
    is_in_call_trace: bool,
}

impl LogFormat for Registers {
    fn literals(&self) -> Vec<&'static str> {
        [&WITH_0X[..], &WITHOUT_0X, &TITLES].concat()
    }

    fn expects_more(&self) -> bool {
        self.is_in_fault() || self.has_address()
    }

    fn patience(&self) -> u64 {
        3 * distance::CLOSE
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        if let Some(title) = title(line) {
            *self = Self { suspected: Some(title), ..Self::default() };
            events.push(Event::Note { start: None });
        } else if self.counter.is_some() && line.ends_with(b"call trace:") {
            self.is_in_call_trace = true;
            events.push(Event::Note { start: None });
        }
        // Linux has these two words in what is otherwise U-Boot's line.
        let is_known = WITHOUT_0X.iter().any(|it| line.has(it))
            && ![" psr: ", " pstate: "].iter().any(|it| line.has(it));
        let may_lack_0x = is_known || self.is_in_fault() || self.is_in_call_trace;
        let is_read = |it: &Register<'_>| may_lack_0x || (it.has_0x && it.is_in_one_case());
        for register in Register::all_in(line).filter(is_read) {
            if register.tells_of_fault() {
                self.cause(&register, events);
            } else {
                self.address(&register, (line, is_known), events);
            }
        }
        // The cause has come after the first address.
        if self.counter.is_some()
            && let Some(crash) = self.suspected.take()
        {
            self.has_headline = true;
            events.extend(heading(crash).headline.map(Addendum::Headline).map(Event::from));
        }
    }
}

impl Registers {
    fn is_in_fault(&self) -> bool {
        self.suspected.is_some() || self.has_headline
    }

    fn has_address(&self) -> bool {
        self.counter.is_some() || self.link.is_some()
    }

    /// A register that comes again is the next dump's.
    fn begin_dump(&mut self, events: &mut Vec<Event>) {
        if std::mem::take(self).has_headline {
            events.push(Addendum::EndOfDump.into());
        }
    }

    fn cause(&mut self, register: &Register<'_>, events: &mut Vec<Event>) {
        if self.has_address() && self.cause.as_deref() == Some(register.name) {
            self.begin_dump(events);
        }
        self.cause.get_or_insert_with(|| register.name.into());
        if !self.is_in_fault() {
            self.suspected = Some(headline(register.first.rest()));
        }
        events.push(Addendum::Nothing.into());
    }

    /// `is_known` says that the line is in the very words of a known producer.
    fn address(
        &mut self,
        register: &Register<'_>,
        (line, is_known): (&[u8], bool),
        events: &mut Vec<Event>,
    ) {
        let is_counter = register.is_among(&COUNTERS);
        let is_link =
            register.is_among(&LINKS) || (self.is_in_fault() && register.is_among(&["x30"]));
        if !is_counter && !is_link {
            return;
        }
        if is_link && self.is_in_call_trace && is_row(register.first.before()) {
            if ![self.counter, self.link].contains(&Some(register.value)) {
                // The answer repeats what comes before the row's number.
                let number = register.first.back_over(|byte| b": ".contains(&byte));
                let first = number.back_over(|byte| byte.is_ascii_digit());
                let row = Register { first, place: register.place.clone(), ..*register };
                events.push(FrameMatch { is_known_caller: true, ..row.link(&FRAME) }.into());
            }
            return;
        }
        if (is_counter && self.counter.is_some()) || (is_link && self.link.is_some()) {
            self.begin_dump(events);
        }
        if !self.has_address()
            && let Some(crash) = self.suspected.take()
        {
            self.has_headline = true;
            events.push(heading(crash).into());
        }
        let mut found = if is_counter {
            self.counter = Some(register.value);
            let mut found = register.counter(&FRAME);
            let is_plain = register.is_among(&["pc"]) && !line.has("(r15/pc)");
            found.frame.doubtful = is_plain && !is_known && !self.is_in_fault();
            found
        } else {
            self.link = Some(register.value);
            register.link(&FRAME)
        };
        // U-Boot moves itself, and prints the registers a second time as its file has them.
        if is_known && line.has("reloc") {
            found.frame.offset = Some(Offset::Address(register.value));
        }
        events.push(found.into());
    }
}

fn heading(crash: Headline) -> Heading {
    Heading { start: None, ..Heading::crash(NAME, crash, 0) }
}

/// Whether a frame's number comes before the registers, as in `1: fp: 0x… lr: 0x…`.
fn is_row(before: &[u8]) -> bool {
    matches!(
        before,
        [.., b' ', b'0'..=b'9', b':', b' '] | [.., b' ', b'1'..=b'9', b'0'..=b'9', b':', b' ']
    )
}

fn title(line: &[u8]) -> Option<Headline> {
    // Zephyr puts its titles between stars, and has a headline further down.
    let at = TITLES.iter().find_map(|it| line.position_of(it))?;
    if line.has("***** ") {
        return None;
    }
    let start = Cursor::new(line, at).back_over(|byte| byte.is_ascii_alphabetic()).at;
    Some(headline(&line[start..]))
}

fn headline(text: &[u8]) -> Headline {
    let crash = Headline::new("cpu-exception", Reporter::Runtime);
    Headline { text: printable(text).into_owned(), ..crash }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_registers_of_an_endless_line_are_read() {
        let line = "mepc=0x80001234 ".repeat(50_000);
        assert_eq!(Register::all_in(line.as_bytes()).count(), REGISTERS_IN_LINE);
    }
}
