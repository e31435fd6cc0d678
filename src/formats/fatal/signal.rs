//! A fatal signal, as a handler, a shell or a test runner tells of it.

use bstr::ByteSlice;

use super::{Notice, Reporter};
use crate::parse::cursor::Cursor;
use crate::parse::search::Search;

/// Each signal's name, the number that all systems give it, and what shells and ctest call it.
const SIGNALS: [(&str, Option<u64>, &str, &str); 6] = [
    ("SIGSEGV", Some(11), "Segmentation fault", "SegFault"),
    ("SIGABRT", Some(6), "Abort", "aborted"),
    ("SIGBUS", None, "Bus error", "Bus error"),
    ("SIGILL", Some(4), "Illegal instruction", "Illegal"),
    ("SIGFPE", Some(8), "Floating point exception", "Numerical"),
    ("SIGTRAP", Some(5), "Trace/breakpoint trap", "SIGTRAP"),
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

/// The signal that a kind of crash is, such as `SIGSEGV` for a sanitizer's `SEGV`.
pub fn fatal_signal(kind: &str) -> Option<&'static str> {
    let short = kind.strip_prefix("SIG").unwrap_or(kind);
    SIGNALS.iter().map(|signal| signal.0).find(|name| name[3..] == *short)
}

/// `1/3 Test #1: load .....***Exception: SegFault  0.01 sec`, and `    Start 2: save`
pub fn ctest(line: &[u8]) -> Option<Notice<'_>> {
    let Some(start) = line.position_of("Test ").filter(|_| line.ends_with(b" sec")) else {
        let start =
            line.position_of("Start ").filter(|&at| at == 0 || line[..at].ends_with(b"  "))?;
        let mut cursor = Cursor::new(line, start + "Start".len());
        cursor.blanks();
        cursor.decimal()?;
        return cursor.sees(": ").then(|| Notice::new(Reporter::NextTest, "", start));
    };
    let mut cursor = Cursor::new(line, start + "Test".len());
    cursor.blanks();
    cursor.expect("#")?;
    cursor.decimal()?;
    cursor.expect(": ")?;
    let subject = cursor.until(" .").unwrap_or_default();
    let result = cursor.rest();
    let kind = if result.holds("***Exception") {
        SIGNALS.iter().find(|signal| result.holds(signal.3)).map_or("exception", |s| s.0)
    } else {
        ""
    };
    Some(Notice { subject, ..Notice::new(Reporter::Verdict, kind, start) })
}

pub fn read(line: &[u8]) -> Option<Notice<'_>> {
    Cursor::at_each(line, "ignal").find_map(told_signal).or_else(|| shell(line))
}

/// `Caught signal 11`, `Error: signal SIGSEGV`, `(signal: 6, SIGABRT: process abort signal)`
fn told_signal(mut cursor: Cursor<'_>) -> Option<Notice<'static>> {
    let before = cursor.before();
    let before = before.strip_suffix(b"s").or(before.strip_suffix(b"S"))?;
    let (start, reporter) = LEADS.iter().find_map(|(lead, reporter)| {
        let start = before.len().checked_sub(lead.len())?;
        before[start..].eq_ignore_ascii_case(lead.as_bytes()).then_some((start, *reporter))
    })?;
    cursor.expect("ignal")?;
    cursor.eat(":");
    cursor.blanks();
    let number = cursor.decimal();
    cursor.take_while(|byte| b" ,:(".contains(&byte));
    let named = SIGNALS.iter().find(|(name, _, words, _)| cursor.sees(name) || cursor.sees(words));
    let numbered = || SIGNALS.iter().find(|signal| number.is_some() && signal.1 == number);
    Some(Notice::new(reporter, named.or_else(numbered)?.0, start))
}

/// `Aborted (core dumped)`, or `run.sh: line 3:  712 Segmentation fault      ./app`
fn shell(line: &[u8]) -> Option<Notice<'static>> {
    let (start, name, words) =
        SIGNALS.iter().find_map(|(name, _, words, _)| Some((line.find(words)?, *name, *words)))?;
    let mut cursor = Cursor::new(line, start + words.len());
    let mut darwin = cursor;
    let is_darwin = (darwin.eat(": ") || darwin.eat(" trap: ")) && darwin.decimal().is_some();
    if is_darwin {
        cursor = darwin;
    } else if name == "SIGABRT" {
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
    (has_core || stands_alone).then(|| Notice::new(Reporter::Shell, name, start))
}
