//! How the runtimes of Python, Ruby, Node and Fortran, and Redis and GCC, say that they give up.

use super::signal::{described, is_only_prefix};
use crate::log::parse::cursor::{Cursor, Words, path_start};
use crate::log::parse::symbolized;
use crate::model::headline::{Headline, Reporter, Signal};

const PYTHON: &str = "Fatal Python error: ";
const RUBY: &str = ": [BUG] ";
const FLANG: &str = "fatal Fortran runtime error(";
const ERROR_STOP: &str = "ERROR STOP";
const REDIS: &str = "' is not true";
const GCC: &str = ": internal compiler error: ";
const OUT_OF_MEMORY: &str = "Allocation failed - ";
/// Each is printed on the way to `abort`, before a stack.
const ABORTS: [&str; 2] = ["Program aborted. Backtrace:", "----- Native stack trace -----"];

pub fn literals() -> Vec<&'static str> {
    [&[PYTHON, RUBY, FLANG, ERROR_STOP, REDIS, GCC, OUT_OF_MEMORY][..], &ABORTS].concat()
}

/// Where the notice starts, and what it says.
pub fn read(line: &[u8]) -> Option<(usize, Headline)> {
    [python, ruby, node, fortran, redis, gcc, abort].iter().find_map(|read| read(line))
}

/// A signal that the runtime's handler caught, or else an error of its own.
fn signal_or(kind: &'static str, text: &[u8]) -> Headline {
    let headline = match described(text) {
        Some(signal) => Headline::signal(signal, Reporter::Handler),
        None => Headline::new(kind, Reporter::Runtime),
    };
    Headline { producer: kind, ..headline }
}

/// `Fatal Python error: Segmentation fault`, or `Fatal Python error: none_dealloc: deallocating None`
fn python(line: &[u8]) -> Option<(usize, Headline)> {
    let (before, text) = line.around(PYTHON)?;
    let function = text.around(": ").map(|(function, _)| function).unwrap_or_default();
    Some((before.len(), signal_or("python-fatal-error", text).about(function)))
}

/// `shop.rb:3: [BUG] Segmentation fault at 0x0`
fn ruby(line: &[u8]) -> Option<(usize, Headline)> {
    let (before, text) = line.around(RUBY)?;
    let start = path_start(before);
    let location = symbolized::location(&before[start..]).filter(|it| it.line > 0);
    // A time before a logger's `[BUG]` also ends in a colon and digits.
    let is_ruby =
        location.as_ref().is_some_and(|it| it.file.path.ends_with(".rb") || it.file.path == "-e");
    if !is_ruby && described(text).is_none() {
        return None;
    }
    Some((start, Headline { location, is_long: true, ..signal_or("ruby-bug", text) }))
}

/// `FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory`
fn node(line: &[u8]) -> Option<(usize, Headline)> {
    let start = line.position_of("FATAL ERROR: ")?;
    line.has(OUT_OF_MEMORY).then(|| (start, Headline::new("out-of-memory", Reporter::Runtime)))
}

/// `ERROR STOP diverged`, or `fatal Fortran runtime error(/src/s.f90:21): I/O error`
fn fortran(line: &[u8]) -> Option<(usize, Headline)> {
    if let Some(mut cursor) = Cursor::after(line, FLANG) {
        let start = cursor.at - FLANG.len();
        let location = symbolized::location(cursor.until("):")?);
        let crash = Headline::new("fortran-runtime-error", Reporter::Runtime);
        return Some((start, Headline { location, ..crash }));
    }
    let (before, _) = line.around(ERROR_STOP)?;
    let before = before.strip_suffix(b"Fortran ").unwrap_or(before);
    // A compiler's diagnostic, or a listing, quotes the statement after a bar or an indent.
    let follows_bar =
        matches!(before.trim_ascii_start(), [b'0'..=b'9', ..]) && before.ends_with(b" | ");
    if follows_bar || before == b" " || before.ends_with(b"  ") || !is_only_prefix(before) {
        return None;
    }
    Some((before.len(), Headline::new("error-stop", Reporter::Runtime)))
}

/// `==> debug.c:12 'size > 0' is not true`
fn redis(line: &[u8]) -> Option<(usize, Headline)> {
    let (before, text) = line.strip_suffix(REDIS.as_bytes())?.around("==> ")?;
    let (place, subject) = text.around(" '")?;
    let crash = Headline::new("assertion", Reporter::Runtime).about(subject);
    Some((before.len(), Headline { location: symbolized::location(place), ..crash }))
}

/// `cc1: internal compiler error: Segmentation fault`, or `a.c:3:1: internal compiler error: in f, at g.cc:9`
fn gcc(line: &[u8]) -> Option<(usize, Headline)> {
    let (before, text) = line.around(GCC)?;
    let crash = Headline::new("internal-compiler-error", Reporter::Runtime);
    Some((path_start(before), crash.about(text)))
}

fn abort(line: &[u8]) -> Option<(usize, Headline)> {
    let (producer, before) =
        ABORTS.iter().find_map(|it| Some((*it, line.strip_suffix(it.as_bytes())?)))?;
    Some((before.len(), Headline { producer, ..Headline::signal(Signal::Abrt, Reporter::Handler) }))
}
