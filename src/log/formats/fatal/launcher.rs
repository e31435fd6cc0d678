//! How Python's `subprocess`, systemd and the kernel's out-of-memory killer tell of another process's death.

use crate::log::parse::cursor::{Cursor, Words};
use crate::model::headline::{Headline, Reporter, Signal};

const PYTHON: &str = " died with <Signals.";
const SYSTEMD: &str = " process exited, code=";
const KERNEL: &str = "ut of memory: Killed process ";

pub fn literals() -> Vec<&'static str> {
    vec![PYTHON, SYSTEMD, KERNEL]
}

/// Where the notice starts, and what it says.
pub fn read(line: &[u8]) -> Option<(usize, Headline)> {
    python(line).or_else(|| systemd(line)).or_else(|| kernel(line))
}

/// `Command '['./app', '-v']' died with <Signals.SIGSEGV: 11>.`
fn python(line: &[u8]) -> Option<(usize, Headline)> {
    let (head, name) = line.around(PYTHON)?;
    let (prefix, command) = head.around("Command '")?;
    // pytest's summary repeats the error of each test.
    if prefix.has(".py::") && prefix.has(" - ") {
        return None;
    }
    let signal = Signal::starting(name).or(name.starts_with(b"SIGKILL").then_some(Signal::Kill))?;
    let command = command.strip_prefix(b"[PosixPath(").unwrap_or(command);
    let program = command.split(|byte| b"[(' ".contains(byte)).find(|word| !word.is_empty());
    let headline = Headline::signal(signal, Reporter::Launcher);
    Some((prefix.len(), headline.in_program(program.unwrap_or_default())))
}

/// `app.service: Main process exited, code=dumped, status=11/SEGV`. Without a core, the code is `killed`.
fn systemd(line: &[u8]) -> Option<(usize, Headline)> {
    let (head, rest) = line.around(SYSTEMD)?;
    let (code, status) = rest.around(", status=")?;
    let signal = Signal::named(status.around("/")?.1);
    let headline = match (code, signal) {
        (b"dumped" | b"killed", Some(signal)) => Headline::signal(signal, Reporter::Launcher),
        (b"dumped", None) => Headline::new("crash", Reporter::Launcher),
        _ => return None,
    };
    let (head, _) = head.around_last(": ")?;
    let start = Cursor::new(head, head.len()).back_over(|byte| byte != b' ').at;
    Some((start, Headline { is_from_system: true, ..headline.in_program(&head[start..]) }))
}

/// `Out of memory: Killed process 712 (app) total-vm:…`
fn kernel(line: &[u8]) -> Option<(usize, Headline)> {
    let mut cursor = Cursor::after(line, KERNEL)?;
    let start = (cursor.at - KERNEL.len()).checked_sub("O".len())?;
    cursor.decimal()?;
    cursor.expect(" (")?;
    let headline = Headline::signal(Signal::Kill, Reporter::Handler).in_program(cursor.until(")")?);
    Some((start, Headline { producer: KERNEL, is_from_system: true, ..headline }))
}
