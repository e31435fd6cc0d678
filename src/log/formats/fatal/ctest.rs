//! ctest's line with the result of a test.

use bstr::ByteSlice;

use crate::log::parse::Event;
use crate::log::parse::cursor::Cursor;
use crate::model::headline::{Class, Headline, Reporter, Signal};

const EXCEPTION: &str = "***Exception";
const RESULTS: [&str; 4] = [EXCEPTION, "***Failed", "***Timeout", "   Passed "];

/// What ctest calls each signal.
const SIGNALS: [(&str, Signal); 6] = [
    ("SegFault", Signal::Segv),
    ("aborted", Signal::Abrt),
    ("Bus error", Signal::Bus),
    ("Illegal", Signal::Ill),
    ("Numerical", Signal::Fpe),
    ("SIGTRAP", Signal::Trap),
];

pub fn literals() -> Vec<&'static str> {
    RESULTS.into()
}

/// `1/3 Test #1: load .....***Exception: SegFault  0.01 sec`
pub fn read(line: &[u8]) -> Option<Event> {
    let start = line.find("Test ").filter(|_| line.ends_with(b" sec"))?;
    let mut cursor = Cursor::new(line, start + "Test".len());
    cursor.blanks();
    cursor.expect("#")?;
    let number = cursor.decimal()?;
    cursor.expect(": ")?;
    let name = cursor.until(" .").unwrap_or_default();
    let result = cursor.rest();
    let crash = match SIGNALS.iter().find(|(words, _)| result.contains_str(words)) {
        _ if *RESULTS.iter().find(|text| result.contains_str(text))? != EXCEPTION => {
            Headline { class: Class::NoCrash, ..Headline::new("", Reporter::TestResult) }
        }
        Some(&(_, signal)) => Headline::signal(signal, Reporter::TestResult),
        None => Headline::new("exception", Reporter::TestResult),
    };
    let prefix =
        line[..start].trim_ascii_end().trim_end_with(|it| it.is_ascii_digit() || it == '/');
    // With `-V`, the test's own lines start with its number.
    let about = Some([prefix, format!("{number}: ").as_bytes()].concat());
    let headline = Headline { column: start, ..crash.about(name) };
    Some(Event::Notice { start: prefix.len(), headline, about })
}
