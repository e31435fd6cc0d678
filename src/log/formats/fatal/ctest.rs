//! ctest's lines at the start and the end of a test.

use crate::log::parse::cursor::Cursor;
use crate::log::parse::search::Search;
use crate::model::crash::{Class, Crash, Reporter, Signal};

const START: &str = "  Start ";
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
    [&RESULTS[..], &[START]].concat()
}

/// Where ctest's own text starts, and what it says.
pub fn read(line: &[u8]) -> Option<(usize, Crash)> {
    result(line).or_else(|| start(line))
}

fn no_crash(reporter: Reporter) -> Crash {
    Crash { class: Class::NoCrash, ..Crash::new("", reporter) }
}

/// `    Start 2: save`
fn start(line: &[u8]) -> Option<(usize, Crash)> {
    let mut cursor = Cursor::after(line, START)?;
    let start = cursor.at - START.trim_start().len();
    cursor.blanks();
    cursor.decimal()?;
    cursor.sees(": ").then(|| (start, no_crash(Reporter::TestStart)))
}

/// `1/3 Test #1: load .....***Exception: SegFault  0.01 sec`
fn result(line: &[u8]) -> Option<(usize, Crash)> {
    let start = line.position_of("Test ").filter(|_| line.ends_with(b" sec"))?;
    let mut cursor = Cursor::new(line, start + "Test".len());
    cursor.blanks();
    cursor.expect("#")?;
    cursor.decimal()?;
    cursor.expect(": ")?;
    let name = cursor.until(" .").unwrap_or_default();
    let result = cursor.rest();
    let crash = match SIGNALS.iter().find(|(words, _)| result.holds(words)) {
        _ if *RESULTS.iter().find(|text| result.holds(text))? != EXCEPTION => {
            no_crash(Reporter::TestResult)
        }
        Some(&(_, signal)) => Crash::signal(signal, Reporter::TestResult),
        None => Crash::new("exception", Reporter::TestResult),
    };
    Some((start, crash.about(name)))
}
