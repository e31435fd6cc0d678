//! A fatal signal, as a handler, a shell or a launcher reports it.

use bstr::ByteSlice;

use crate::log::parse::cursor::{Cursor, Words, split_number};
use crate::model::headline::{Headline, Reporter, Signal};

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
const LEADS: [(&str, Reporter); 17] = [
    ("caught ", Reporter::Handler),
    ("received ", Reporter::Handler),
    ("fatal ", Reporter::Handler),
    ("got ", Reporter::Handler),
    ("crashed by ", Reporter::Handler),
    ("crashed with ", Reporter::Handler),
    ("error: ", Reporter::Handler),
    ("*** ", Reporter::Handler),
    ("aborted with ", Reporter::Launcher),
    ("uncaught target ", Reporter::Launcher),
    ("killed by ", Reporter::Launcher),
    ("terminated by ", Reporter::Launcher),
    ("terminated with ", Reporter::Launcher),
    ("exited on ", Reporter::Launcher),
    ("died with ", Reporter::Launcher),
    ("died from ", Reporter::Launcher),
    ("` (", Reporter::Launcher),
];

const KILLED: &str = "Killed";
pub const JULIA: &str = "julia";

/// The names of signals. The short ones come with a neighbour, since a long literal costs less.
const MENTIONS: [&str; 8] =
    ["SIGSEGV", "SIGABRT", " SIGBUS", "(SIGBUS", " SIGILL", "(SIGILL", " SIGFPE", "(SIGFPE"];

pub fn literals() -> Vec<&'static str> {
    let words =
        SIGNALS.iter().filter(|(signal, ..)| *signal != Signal::Abrt).map(|(.., words)| *words);
    let aborts = ["Aborted", "Abort: ", "Abort trap: "];
    let others = [" signal", " Signal", "(signal", "(Signal", KILLED];
    words.chain(aborts).chain(others).chain(MENTIONS).collect()
}

/// Where the notice starts, and what it says.
pub fn read(line: &[u8]) -> Option<(usize, Headline)> {
    Cursor::at_each(line, "ignal")
        .find_map(told_signal)
        .or_else(|| julia(line))
        .or_else(|| in_words(line))
        .or_else(|| shell(line))
}

/// What `line` would be if it were a headline, given that it names or describes a fatal signal.
pub fn mentioned(line: &[u8]) -> Option<Headline> {
    let named = MENTIONS.iter().find_map(|name| {
        let start = line.position_of(name)? + name.find("SIG")?;
        Some((start, Signal::starting(&line[start..])?))
    });
    // All kinds of things are aborted.
    let described = || description_in(line).filter(|(_, signal, _)| *signal != Signal::Abrt);
    let (column, signal) =
        named.or_else(|| described().map(|(start, signal, _)| (start, signal)))?;
    Some(Headline { producer: "mention", column, ..Headline::signal(signal, Reporter::Handler) })
}

/// The signal that has this number on all systems.
pub fn numbered(number: u64) -> Option<Signal> {
    SIGNALS.iter().find(|(_, known, _)| *known == Some(number)).map(|(signal, ..)| *signal)
}

/// `[712] signal 11 (1): Segmentation fault`, or in earlier releases `signal (11): …`
fn julia(line: &[u8]) -> Option<(usize, Headline)> {
    let (head, words) = line.around_last("): ")?;
    let (prefix, numbers) = head.around_last("signal ")?;
    let is_numbers = numbers.iter().all(|byte| byte.is_ascii_digit() || b" (.-".contains(byte));
    if !is_numbers || !is_only_prefix(prefix) {
        return None;
    }
    let signal = described(words)?;
    // Its frames lack the process's id, so that is no part of the prefix.
    let before_pid = prefix.strip_suffix(b"] ").and_then(|it| split_number(it, "[", 10));
    let start = before_pid.map_or(prefix.len(), |(prefix, _)| prefix.len());
    Some((start, Headline { producer: JULIA, ..Headline::signal(signal, Reporter::Handler) }))
}

/// `Caught signal 11`, `Error: signal SIGSEGV`, `(signal: 6, SIGABRT: process abort signal)`
fn told_signal(mut cursor: Cursor<'_>) -> Option<(usize, Headline)> {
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
    let rest = cursor.rest();
    let signal = Signal::starting(rest).or(described(rest)).or(number.and_then(numbered))?;
    // Ceph writes its report to standard error, to its log, and among its latest events.
    let may_repeat = before.ends_with(b"*** Caught ") && cursor.rest().ends_with(b") **");
    if may_repeat && before.has("    0> ") {
        return None;
    }
    // These are Redis's words, and its report goes on with the server's state.
    let is_long = producer == "crashed by ";
    Some((start, Headline { producer, may_repeat, is_long, ..Headline::signal(signal, reporter) }))
}

/// The signal whose description, as `strsignal` gives it, starts `text`.
pub fn described(text: &[u8]) -> Option<Signal> {
    let known = SIGNALS.iter().find(|(.., words)| text.starts_with(words.as_bytes()));
    known
        .map(|(signal, ..)| *signal)
        .or(text.starts_with(b"Floating-point exception").then_some(Signal::Fpe))
}

/// Where `line` describes a signal, which one, and in what words.
pub fn description_in(line: &[u8]) -> Option<(usize, Signal, &'static str)> {
    SIGNALS.iter().find_map(|&(signal, _, words)| Some((line.position_of(words)?, signal, words)))
}

/// MPICH's `… EXIT STRING: Aborted (signal 6)`, and backward-cpp's
/// `Aborted (Signal sent by tkill() 7 0)` or `Bus error (Nonexisting physical address [0x1])`.
fn in_words(line: &[u8]) -> Option<(usize, Headline)> {
    let (start, signal, _) = description_in(line)?;
    let before = &line[..start];
    let (_, detail) = line[start..].strip_suffix(b")")?.around(" (")?;
    if before.ends_with(b" EXIT STRING: ") {
        let crash = Headline::signal(signal, Reporter::Launcher);
        return Some((0, Headline { producer: "mpich", ..crash }));
    }
    let is_detailed =
        detail.starts_with(b"Signal sent by ") || (detail.has(" [") && detail.ends_with(b"]"));
    if !is_detailed || !is_only_prefix(before) {
        return None;
    }
    let crash = Headline::signal(signal, Reporter::Handler);
    Some((start, Headline { producer: "psiginfo", follows_stack: true, ..crash }))
}

/// Whether `text` is what a CI system or a launcher puts before a line, and no part of a sentence.
pub fn is_only_prefix(text: &[u8]) -> bool {
    let after_tag = text.rfind_byteset("]|>").map_or(text, |end| &text[end + 1..]);
    // A time has these two letters.
    !after_tag.iter().any(|byte| byte.is_ascii_alphabetic() && !b"TZ".contains(byte))
}

/// `Aborted (core dumped)`, or `run.sh: line 3:  712 Segmentation fault      ./app`
fn shell(line: &[u8]) -> Option<(usize, Headline)> {
    let killed = || Some((line.position_of(KILLED)?, Signal::Kill, KILLED));
    let (start, signal, words) = description_in(line).or_else(killed)?;
    let mut cursor = Cursor::new(line, start + words.len());
    let mut darwin = cursor;
    let is_darwin = (darwin.eat(": ") || darwin.eat(" trap: "))
        && darwin.decimal().is_some_and(|number| signal != Signal::Kill || number == 9);
    if is_darwin {
        cursor = darwin;
    } else if signal == Signal::Abrt {
        cursor.expect("ed")?;
    }
    let is_padded = cursor.blanks() > 1;
    let has_core = cursor.sees("(core dumped)");
    // These words are common in prose, so only a prefix or a process id may come before them.
    let before = line[..start].trim_ascii_end();
    // A table of jobs can have a number and `Killed` in padded columns too.
    let follows_pid = before.last().is_some_and(u8::is_ascii_digit)
        && ((is_padded && signal != Signal::Kill) || before.has(": line "));
    let is_tagged = before.last().is_none_or(|it| it.is_ascii_digit() || b"]|:Z".contains(it))
        || before.ends_with(b"<stdout>")
        || before.ends_with(b"<stderr>");
    let stands_alone = follows_pid || (cursor.is_at_end() && is_tagged && is_only_prefix(before));
    if !has_core && !stands_alone {
        return None;
    }
    let start = if cursor.is_at_end() || has_core { start } else { 0 };
    cursor.eat("(core dumped)");
    cursor.blanks();
    // Settings may come before the command.
    let command = cursor.rest().split(|&byte| byte == b' ').find(|word| !word.contains(&b'='));
    let crash = Headline::signal(signal, Reporter::Shell).in_program(command.unwrap_or_default());
    let reaped = if follows_pid { split_number(before, " ", 10).map(|(_, pid)| pid) } else { None };
    Some((start, Headline { producer: "shell", reaped, ..crash }))
}
