//! The phrases by which servers, game engines and firmware tell of their own death. No sentence
//! has them, so they count without a stack.

use bstr::ByteSlice;

use super::signal::{described, is_only_prefix, numbered};
use crate::log::parse::cursor::{Cursor, Words};
use crate::model::headline::{Class, Headline, Reporter, Signal};

/// What the rest of a line is.
#[derive(Clone, Copy)]
enum Rest {
    /// It names a signal or one of Windows's or Apple's exceptions, or else the line is no headline.
    Fault,
    /// It is of no interest, since the phrase means this signal.
    After(Signal),
    /// It gives the cause of a crash of this kind, from one text up to another.
    Cause(&'static str, &'static str, &'static str),
    /// It is of no interest, since the phrase means a crash of this kind.
    Kind(&'static str),
}

const ZEPHYR: &str = ">>> ZEPHYR FATAL ERROR ";
const UNREAL: &str = "Unhandled Exception: ";
const ENVOY: &str = ", suspect faulting address ";
const CPU_EXCEPTION: &str = "cpu-exception";

const PHRASES: [(&str, Rest); 14] = [
    // Unity, Mono, Unreal, Julia on Windows, Godot on Windows, and Breakpad's stack walker.
    ("Caught fatal signal - signo:", Rest::Fault),
    ("Got a SIG", Rest::Fault),
    (UNREAL, Rest::Fault),
    ("Exception: EXCEPTION_", Rest::Fault),
    ("CrashHandlerException: Program crashed", Rest::Kind("crash")),
    ("Crash reason:  ", Rest::Fault),
    // Seastar.
    ("Segmentation fault on shard ", Rest::After(Signal::Segv)),
    ("Illegal instruction on shard ", Rest::After(Signal::Ill)),
    ("Aborting on shard ", Rest::After(Signal::Abrt)),
    // ESP-IDF, Zephyr and U-Boot.
    ("Guru Meditation Error: Core ", Rest::Cause(CPU_EXCEPTION, "panic'ed (", ")")),
    ("abort() was called at PC ", Rest::After(Signal::Abrt)),
    ("***ERROR*** A stack overflow in task ", Rest::Cause("stack-overflow", "", " has been")),
    (ZEPHYR, Rest::Cause("zephyr-fatal-error", ": ", " on CPU")),
    ("\" handler, esr 0x", Rest::Kind(CPU_EXCEPTION)),
];

/// U-Boot's whole line on 32-bit Arm, and the end of its line on RISC-V.
const ARM_TRAPS: [&str; 3] = ["data abort", "prefetch abort", "undefined instruction"];
const RISCV_TRAP: &str = "Unhandled exception: ";
const RISCV_CAUSES: [&str; 3] = [" access fault", " address misaligned", "Illegal instruction"];

pub fn literals() -> Vec<&'static str> {
    [&PHRASES.map(|(phrase, _)| phrase)[..], &ARM_TRAPS, &[ENVOY, RISCV_TRAP]].concat()
}

/// Where the notice starts, and what it says.
pub fn read(line: &[u8]) -> Option<(usize, Headline)> {
    listed(line).or_else(|| envoy(line)).or_else(|| u_boot(line))
}

fn listed(line: &[u8]) -> Option<(usize, Headline)> {
    let (phrase, meaning, start) = PHRASES
        .iter()
        .find_map(|&(phrase, rest)| Some((phrase, rest, line.position_of(phrase)?)))?;
    let rest = &line[start + phrase.len()..];
    // U-Boot's line starts with the name of the exception, in quotes.
    let start = if phrase.starts_with('"') { line[..start].rfind_byte(b'"')? } else { start };
    let headline = match meaning {
        Rest::Fault => fault(&line[start..], rest)?,
        Rest::After(signal) if matches!(rest, [b'0'..=b'9', ..]) => {
            Headline::signal(signal, Reporter::Handler)
        }
        Rest::After(_) => return None,
        Rest::Cause(kind, before, after) => {
            let cause = rest.around(before).map_or(&b""[..], |(_, cause)| cause);
            let cause = cause.around(after).map_or(cause, |(cause, _)| cause);
            Headline::new(kind, Reporter::Runtime).about(cause)
        }
        // Godot adds the signal where it has one, and then its words are like any handler's.
        Rest::Kind(_) if rest.starts_with(b" with signal ") => return None,
        Rest::Kind(kind) => Headline::new(kind, Reporter::Runtime),
    };
    let class =
        if headline.kind.contains("STACK_OVERFLOW") { Class::StackOverflow } else { Class::Other };
    let headline = Headline {
        producer: phrase,
        class,
        // Unreal writes to the console and to its log.
        may_repeat: phrase == UNREAL,
        // Zephyr prints the registers first.
        follows_stack: phrase == ZEPHYR,
        // Only `Backtrace:` comes before Seastar's bare addresses, in which nothing shows that one is missing.
        stack_distance: phrase.ends_with(" on shard ").then_some(2),
        ..headline
    };
    Some((start, headline))
}

/// The fault that is named in `text`, or by the number that `rest` starts with.
fn fault(text: &[u8], rest: &[u8]) -> Option<Headline> {
    let words = || text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
    let number = Cursor::new(rest, 0).decimal();
    let named = words().filter(|word| word.starts_with(b"SIG")).find_map(Signal::named);
    if let Some(signal) = named.or(number.and_then(numbered)) {
        return Some(Headline::signal(signal, Reporter::Handler));
    }
    let exception = words().find(|it| it.starts_with(b"EXCEPTION_") || it.starts_with(b"EXC_"));
    let kind = match exception {
        Some(exception) => exception,
        None if number.is_some() && text.has("signo:") => b"crash",
        None => return None,
    };
    Some(Headline::new(kind, Reporter::Handler))
}

/// `Caught Segmentation fault, suspect faulting address 0x0`
fn envoy(line: &[u8]) -> Option<(usize, Headline)> {
    let (prefix, words) = line.around(ENVOY)?.0.around_last("Caught ")?;
    let headline = Headline::signal(described(words)?, Reporter::Handler);
    Some((prefix.len(), Headline { producer: ENVOY, ..headline }))
}

fn u_boot(line: &[u8]) -> Option<(usize, Headline)> {
    let arm =
        ARM_TRAPS.iter().find_map(|it| Some((line.strip_suffix(it.as_bytes())?, it.as_bytes())));
    let riscv = || {
        let found = line.around(RISCV_TRAP);
        found.filter(|(_, cause)| RISCV_CAUSES.iter().any(|it| cause.ends_with(it.as_bytes())))
    };
    let (prefix, cause) = arm.or_else(riscv)?;
    // An indent or a dash makes the words an item of a list.
    let is_listed = prefix.ends_with(b"  ") || prefix.ends_with(b"- ") || prefix.ends_with(b"* ");
    let headline = Headline::new(CPU_EXCEPTION, Reporter::Runtime).about(cause);
    (is_only_prefix(prefix) && !is_listed).then_some((prefix.len(), headline))
}
