//! A fatal signal, as a handler, a shell or a launcher reports it.

use crate::model::crash::{Crash, Reporter, Signal};
use crate::parse::cursor::Cursor;
use crate::parse::search::Search;

/// The number that all systems give a signal, and what shells call it.
const SIGNALS: [(Signal, Option<u64>, &str); 6] = [
    (Signal::Segv, Some(11), "Segmentation fault"),
    (Signal::Abrt, Some(6), "Abort"),
    (Signal::Bus, None, "Bus error"),
    (Signal::Ill, Some(4), "Illegal instruction"),
    (Signal::Fpe, Some(8), "Floating point exception"),
    (Signal::Trap, Some(5), "Trace/breakpoint trap"),
];

/// The words before `signal`, in any case, and whose they are.
const LEADS: [(&str, Reporter); 13] = [
    ("caught ", Reporter::Handler),
    ("received ", Reporter::Handler),
    ("fatal ", Reporter::Handler),
    ("got ", Reporter::Handler),
    ("error: ", Reporter::Handler),
    ("uncaught target ", Reporter::Launcher),
    ("killed by ", Reporter::Launcher),
    ("terminated by ", Reporter::Launcher),
    ("terminated with ", Reporter::Launcher),
    ("exited on ", Reporter::Launcher),
    ("died with ", Reporter::Launcher),
    ("died from ", Reporter::Launcher),
    ("` (", Reporter::Launcher),
];

pub fn literals() -> Vec<&'static str> {
    let words =
        SIGNALS.iter().filter(|(signal, ..)| *signal != Signal::Abrt).map(|(.., words)| *words);
    let aborts = ["Aborted", "Abort: ", "Abort trap: "];
    words.chain(aborts).chain([" signal", " Signal", "(signal", "(Signal"]).collect()
}

/// Where the notice starts, and what it says.
pub fn read(line: &[u8]) -> Option<(usize, Crash)> {
    Cursor::at_each(line, "ignal").find_map(told_signal).or_else(|| shell(line))
}

/// `Caught signal 11`, `Error: signal SIGSEGV`, `(signal: 6, SIGABRT: process abort signal)`
fn told_signal(mut cursor: Cursor<'_>) -> Option<(usize, Crash)> {
    let before = cursor.before();
    let before = before.strip_suffix(b"s").or(before.strip_suffix(b"S"))?;
    let (start, producer, reporter) = LEADS.iter().find_map(|&(lead, reporter)| {
        let start = before.len().checked_sub(lead.len())?;
        before[start..].eq_ignore_ascii_case(lead.as_bytes()).then_some((start, lead, reporter))
    })?;
    cursor.expect("ignal")?;
    cursor.eat(":");
    cursor.blanks();
    let number = cursor.decimal();
    cursor.take_while(|byte| b" ,:(".contains(&byte));
    let is_meant =
        |(_, known, _): &&(Signal, Option<u64>, &str)| number.is_some() && *known == number;
    let known =
        SIGNALS.iter().find(|(.., words)| cursor.sees(words)).or(SIGNALS.iter().find(is_meant));
    let signal = Signal::starting(cursor.rest()).or(known.map(|(signal, ..)| *signal))?;
    Some((start, Crash { producer, ..Crash::signal(signal, reporter) }))
}

/// `Aborted (core dumped)`, or `run.sh: line 3:  712 Segmentation fault      ./app`
fn shell(line: &[u8]) -> Option<(usize, Crash)> {
    let (start, signal, words) = SIGNALS
        .iter()
        .find_map(|&(signal, _, words)| Some((line.position_of(words)?, signal, words)))?;
    let mut cursor = Cursor::new(line, start + words.len());
    let mut darwin = cursor;
    let is_darwin = (darwin.eat(": ") || darwin.eat(" trap: ")) && darwin.decimal().is_some();
    if is_darwin {
        cursor = darwin;
    } else if signal == Signal::Abrt {
        cursor.expect("ed")?;
    }
    let is_padded = cursor.blanks() > 1;
    let has_core = cursor.sees("(core dumped)");
    // These words are common in prose, so only a prefix or a process id may come before them.
    let stands_alone = match line[..start].trim_ascii_end() {
        [] => cursor.is_at_end(),
        [.., b'0'..=b'9'] => cursor.is_at_end() || is_padded || line.holds(": line "),
        [.., b']' | b'|'] | [.., b'0'..=b'9' | b']', b':' | b'Z'] => cursor.is_at_end(),
        _ => false,
    };
    let start = if cursor.is_at_end() || has_core { start } else { 0 };
    (has_core || stands_alone)
        .then(|| (start, Crash { producer: "shell", ..Crash::signal(signal, Reporter::Shell) }))
}
