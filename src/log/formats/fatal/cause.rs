//! What a program's runtime says before it aborts.

use bstr::ByteSlice;

use super::place::file_and_line;
use super::signal::is_only_prefix;
use crate::log::parse::cursor::{Cursor, Words, path_start, split_number};
use crate::log::parse::symbolized;
use crate::model::headline::{Class, Headline, Reporter, Sequel, Signal};
use crate::model::source::Location;
use crate::util::text::printable;

/// Messages that say nothing more, and their kinds.
const MESSAGES: [(&str, &str); 14] = [
    ("*** stack smashing detected ***", "stack-smashing"),
    ("*** buffer overflow detected ***", "buffer-overflow"),
    ("free(): double free detected", "double-free"),
    ("double free or corruption (", "heap-corruption"),
    ("free(): invalid ", "heap-corruption"),
    ("free(): corrupted ", "heap-corruption"),
    ("malloc(): corrupted ", "heap-corruption"),
    ("malloc(): invalid ", "heap-corruption"),
    ("malloc(): unaligned ", "heap-corruption"),
    ("realloc(): invalid ", "heap-corruption"),
    ("munmap_chunk(): invalid pointer", "heap-corruption"),
    ("corrupted size vs. prev_size", "heap-corruption"),
    ("corrupted double-linked list", "heap-corruption"),
    ("Fortran runtime error: ", "fortran-runtime-error"),
];

const OVERFLOW: &str = " has overflowed its stack";
const ALLOCATION: &str = "memory allocation of ";
const ESP_ASSERTION: &str = "assert failed: ";
const UNREAL: &str = "appError called: ";

pub fn literals() -> Vec<&'static str> {
    let assertions = [": Assertion ", "Assertion fail", "] Check failed: "];
    let others = [" panicked at ", "terminate called ", "libc++abi: terminating"];
    [
        &assertions[..],
        &others,
        &[OVERFLOW, ALLOCATION, ESP_ASSERTION, UNREAL],
        &MESSAGES.map(|(text, _)| text),
    ]
    .concat()
}

/// Where the notice starts, and what it says.
pub fn read(line: &[u8]) -> Option<(usize, Headline)> {
    let readers = [
        unreal,
        glibc_assertion,
        other_assertion,
        esp_assertion,
        check,
        panic,
        rust_abort,
        terminate,
        message,
    ];
    readers.iter().find_map(|read| read(line))
}

fn message(line: &[u8]) -> Option<(usize, Headline)> {
    MESSAGES.iter().find_map(|(text, kind)| {
        Some((line.position_of(text)?, Headline::new(kind, Reporter::Runtime)))
    })
}

/// Where the name in `app: ` starts, if that comes just before `column`. glibc prints it there.
pub fn program_start(line: &[u8], column: usize) -> usize {
    let Some(head) = line[..column].strip_suffix(b": ") else { return column };
    let start = head.rfind_byteset(" \t").map_or(0, |blank| blank + 1);
    let is_name = head.get(start).is_some_and(u8::is_ascii_alphabetic) && !head.ends_with(b"]");
    if is_name && line.has(": Assertion ") { start } else { column }
}

fn place(text: &[u8]) -> Option<Location> {
    symbolized::location(text).filter(|location| location.line > 0)
}

fn assertion(subject: &[u8], start: usize, location: Option<Location>) -> (usize, Headline) {
    (start, Headline { location, ..Headline::new("assertion", Reporter::Runtime).about(subject) })
}

/// ``app: io.c:12: load: Assertion `size > 0' failed.``
fn glibc_assertion(line: &[u8]) -> Option<(usize, Headline)> {
    let (before, rest) = line.around(": Assertion ")?;
    let quoted = rest.strip_suffix(b"' failed.")?;
    let subject = quoted.strip_prefix(b"`").or(quoted.strip_prefix(b"'"))?;
    // A time in the prefix also ends in a colon and digits, but has no file's extension.
    let is_place = |&end: &usize| {
        split_number(&before[..end], ":", 10)
            .is_some_and(|(file, _)| file.last().is_some_and(|byte| !byte.is_ascii_digit()))
    };
    let end = before.rfind_iter(": ").take(16).find(is_place)?;
    let start = path_start(&before[..end]);
    let (start, crash) = assertion(subject, start, place(&before[start..end]));
    let function = Some(printable(&before[end + ": ".len()..]).into());
    Some((start, Headline { function, ..crash }))
}

/// The assertions of Apple's, Microsoft's and musl's C libraries, and Mozilla's.
fn other_assertion(line: &[u8]) -> Option<(usize, Headline)> {
    let start = line.position_of("Assertion fail")?;
    let text = &line[start..];
    if let Some(text) = text.strip_prefix(b"Assertion failure: ") {
        let (subject, at) = text.around_last(", at ").unwrap_or((text, b""));
        return Some(assertion(subject, start, place(at)));
    }
    let text = text.strip_prefix(b"Assertion failed: ")?;
    let apple_or_microsoft = || {
        let (head, number) = split_number(text.strip_suffix(b".").unwrap_or(text), ", line ", 10)?;
        let (head, file) = head.around_last(", file ")?;
        Some((head.around_last(", function ").map_or(head, |(head, _)| head), file, number))
    };
    let musl = || {
        let (head, number) = split_number(text.strip_suffix(b")")?, ": ", 10)?;
        let (subject, file) = head.around_last(": ")?.0.around_last(" (")?;
        Some((subject, file, number))
    };
    let (subject, file, number) = apple_or_microsoft().or_else(musl)?;
    Some(assertion(subject, start, file_and_line(file, number).filter(|it| it.line > 0)))
}

/// `F0131 23:59:59.999999 7 io.cc:12] Check failed: size > 0 (0 vs. 0)`
fn check(line: &[u8]) -> Option<(usize, Headline)> {
    let (before, message) = line.around("] Check failed: ")?;
    let start = before.rfind_byteset(" [").map_or(0, |blank| blank + 1);
    // The message goes on with values, which differ from run to run, so it is no subject.
    let (start, crash) = assertion(b"", start, Some(place(&before[start..])?));
    let values = message.position_of(" vs. ").and_then(|at| message[..at].last_position_of(" ("));
    Some((start, crash.saying(&message[..values.unwrap_or(message.len())])))
}

/// ESP-IDF's `assert failed: load io.c:12 (size > 0)`
fn esp_assertion(line: &[u8]) -> Option<(usize, Headline)> {
    let (prefix, text) = line.strip_suffix(b")")?.around(ESP_ASSERTION)?;
    let mut cursor = Cursor::new(text, 0);
    let function = Some(printable(cursor.until(" ")?).into());
    let location = Some(place(cursor.until(" (")?)?);
    let (start, crash) = assertion(cursor.rest(), prefix.len(), location);
    Some((start, Headline { function, ..crash }))
}

/// `appError called: Assertion failed: Size > 0 [File:/src/Io.cpp] [Line: 12]`
fn unreal(line: &[u8]) -> Option<(usize, Headline)> {
    let (prefix, text) = line.around(UNREAL)?;
    let mut cursor = Cursor::new(text, 0);
    let words = cursor.until("[File:")?.trim_ascii_end();
    let file = cursor.until("] [Line: ")?;
    let location = file_and_line(file, cursor.decimal()?).filter(|it| it.line > 0);
    let crash = match words.strip_prefix(b"Assertion failed: ") {
        Some(subject) => Headline::new("assertion", Reporter::Runtime).about(subject),
        None => Headline::new("fatal-error", Reporter::Runtime),
    };
    // It ends itself by writing to a null address.
    Some((prefix.len(), Headline { location, sequel: Sequel::Signal(Signal::Segv), ..crash }))
}

/// `thread 'main' has overflowed its stack`, or `memory allocation of 64 bytes failed`
fn rust_abort(line: &[u8]) -> Option<(usize, Headline)> {
    if let Some(head) = line.strip_suffix(OVERFLOW.as_bytes()) {
        return Some((
            head.last_position_of("thread '")?,
            Headline::new("stack-overflow", Reporter::Runtime),
        ));
    }
    let (prefix, _) = split_number(line.strip_suffix(b" bytes failed")?, ALLOCATION, 10)?;
    // A test's name may come first. An error that a program survives has other words before these.
    let is_alone = is_only_prefix(prefix) || prefix.ends_with(b" ... ");
    is_alone.then(|| (prefix.len(), Headline::new("out-of-memory", Reporter::Runtime)))
}

/// `thread 'main' (7) panicked at src/io.rs:12:9:`, or before Rust 1.73, `at 'why', src/io.rs:12:9`
fn panic(line: &[u8]) -> Option<(usize, Headline)> {
    let cursor = Cursor::after(line, " panicked at ")?;
    let start = cursor.before().last_position_of("thread '")?;
    let text = cursor.rest();
    let at = text.strip_suffix(b":").or(text.around_last("', ").map(|(_, at)| at));
    let location = at.and_then(place);
    // A panic that may not unwind is followed by one of the runtime's own.
    let is_sequel = location.as_ref().is_some_and(|at| at.file.path.ends_with("/src/panicking.rs"));
    let reporter = if is_sequel { Reporter::Handler } else { Reporter::Runtime };
    let message = text.strip_prefix(b"'").map(|it| it.around_last("', ").map_or(it, |it| it.0));
    let crash = Headline::new("panic", reporter).saying(message.unwrap_or_default());
    Some((start, Headline { location, class: Class::Panic, ..crash }))
}

fn terminate(line: &[u8]) -> Option<(usize, Headline)> {
    let start = line
        .position_of("terminate called ")
        .or_else(|| line.position_of("libc++abi: terminating"))?;
    let text = &line[start..];
    let gnu = || Cursor::after(text, " an instance of '")?.rest().strip_suffix(b"'");
    let llvm = || {
        let rest = Cursor::after(text, " exception of type ")?.rest();
        Some(rest.around(": ").map_or(rest, |(name, _)| name))
    };
    let subject = gnu().or_else(llvm);
    let kind = if subject.is_some() { "uncaught-exception" } else { "terminate" };
    Some((start, Headline::new(kind, Reporter::Runtime).about(subject.unwrap_or_default())))
}
