//! How the runtimes of .NET, Free Pascal, GNAT and D say that nothing has caught an exception.

use bstr::ByteSlice;

use super::named_frames::Rows;
use super::place::file_and_line;
use super::signal::is_only_prefix;
use crate::log::parse::cursor::{Cursor, Words, split_number};
use crate::log::parse::symbolized;
use crate::model::headline::{Class, Headline, Reporter};

const UNCAUGHT: &str = "uncaught-exception";
const PASCAL: &str = "An unhandled exception occurred at $";

/// How .NET starts its last words, and the kind of crash.
const DOT_NET: [(&str, &str); 5] = [
    ("Unhandled exception.", UNCAUGHT),
    ("Unhandled Exception:", UNCAUGHT),
    ("Fatal error.", "fatal-error"),
    ("Process terminated.", "fail-fast"),
    ("Stack overflow.", "stack-overflow"),
];

/// The first line of such a report.
pub struct Thrown {
    pub start: usize,
    pub headline: Headline,
    /// The next line says what was thrown.
    pub is_unfinished: bool,
    /// Prose can have the same words.
    pub needs_stack: bool,
    /// The kind of frames that follow it, if its runtime names them itself.
    pub rows: Option<Rows>,
}

impl Thrown {
    fn new(start: usize, headline: Headline) -> Self {
        Self { start, headline, is_unfinished: false, needs_stack: false, rows: None }
    }
}

pub fn literals() -> Vec<&'static str> {
    let d = ["core.exception.…@", "object.Error@", "Exception@"];
    [
        &DOT_NET.map(|(lead, _)| lead)[..],
        &d,
        &[PASCAL, "Runtime error … at $", "raised …_ERROR", "raised …."],
    ]
    .concat()
}

pub fn read(line: &[u8]) -> Option<Thrown> {
    let found = [dot_net, pascal, gnat, d].iter().find_map(|read| read(line))?;
    is_only_prefix(&line[..found.start]).then_some(found)
}

/// Splits `System.IO.IOException: disk full` or `EDivByZero: Division by zero`.
pub fn type_and_message(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let (name, message) = text.around(": ").unwrap_or((text, b""));
    // Some of .NET's types add a code in brackets.
    let name = name.around(" (").map_or(name, |(name, _)| name);
    let is_pascal = matches!(name, [b'E', b'A'..=b'Z', b'a'..=b'z' | b'O', ..]);
    let is_type = is_pascal || name.ends_with(b"Exception");
    (is_type && !name.contains(&b' ')).then_some((name, message))
}

/// `Unhandled exception. System.InvalidOperationException: sold out`
fn dot_net(line: &[u8]) -> Option<Thrown> {
    let ((prefix, rest), kind) =
        DOT_NET.iter().find_map(|&(lead, kind)| Some((line.around(lead)?, kind)))?;
    let rest = rest.trim_ascii();
    // Unreal has the same words before the name of a signal.
    if rest.starts_with(b"SIG") || rest.starts_with(b"EXCEPTION_") {
        return None;
    }
    let thrown = type_and_message(rest);
    let (subject, message) = thrown.unwrap_or((b"", rest));
    let mut headline = Headline::new(kind, Reporter::Runtime).about(subject).saying(message);
    if kind == "stack-overflow" {
        headline.class = Class::StackOverflow;
    }
    Some(Thrown {
        is_unfinished: rest.is_empty() && headline.class != Class::StackOverflow,
        needs_stack: thrown.is_none(),
        rows: Some(Rows::DotNet),
        ..Thrown::new(prefix.len(), headline)
    })
}

/// `Runtime error 216 at $00000000004010A5`, or with the unit SysUtils, an exception.
fn pascal(line: &[u8]) -> Option<Thrown> {
    let found = if let Some(start) = line.position_of(PASCAL) {
        let headline = Headline::new(UNCAUGHT, Reporter::Runtime);
        Thrown { is_unfinished: true, ..Thrown::new(start, headline) }
    } else {
        let (prefix, rest) = line.around("Runtime error ")?;
        let (code, address) = rest.around(" at $")?;
        Cursor::new(code, 0).decimal().and(Cursor::new(address, 0).hex())?;
        Thrown::new(prefix.len(), Headline::new("runtime-error", Reporter::Runtime).about(code))
    };
    Some(Thrown { rows: Some(Rows::Pascal), ..found })
}

/// `raised CONSTRAINT_ERROR : shop.adb:10 access check failed`
fn gnat(line: &[u8]) -> Option<Thrown> {
    let (prefix, rest) = line.around("raised ")?;
    let (name, message) = rest.around(" : ").unwrap_or((rest, b""));

    let is_in_name = |byte: &u8| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.');
    // The language's own exceptions end so, and all others have their package before them.
    let is_exception = name.ends_with(b"_ERROR") || name.trim_with(|it| it == '.').contains(&b'.');
    if !is_exception || !name.iter().all(is_in_name) || !name[0].is_ascii_uppercase() {
        return None;
    }
    let is_place = |word: &&[u8]| word.has(".adb:") || word.has(".ads:");
    let place = message.split_str(" ").find(is_place);
    let headline = Headline::new(UNCAUGHT, Reporter::Runtime).about(name).saying(message);
    let location = place.and_then(symbolized::location);
    Some(Thrown::new(prefix.len(), Headline { location, ..headline }))
}

/// `core.exception.AssertError@shop.d(2): no price`
fn d(line: &[u8]) -> Option<Thrown> {
    let sign = Cursor::at_each(line, "@")
        .find(|it| it.before().ends_with(b"Error") || it.before().ends_with(b"Exception"))?;
    let start = sign.back_over(|byte| byte != b' ' && byte != b'\t').at;
    let name = &line[start..sign.at];
    let is_known = name.starts_with(b"core.exception.")
        || name.ends_with(b"Exception")
        || name == b"object.Error";
    if !is_known {
        return None;
    }
    let (place, message) = sign.rest()["@".len()..].around("):")?;
    let (file, number) = split_number(place, "(", 10)?;
    let headline = match name {
        b"core.exception.AssertError" => Headline::new("assertion", Reporter::Runtime),
        _ => Headline::new(UNCAUGHT, Reporter::Runtime).about(name),
    };
    let location = file_and_line(file, number).filter(|it| it.line > 0);
    Some(Thrown::new(start, Headline { location, ..headline.saying(message) }))
}
