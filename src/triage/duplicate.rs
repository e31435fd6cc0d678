//! Whether a headline only reports again the crash before it.

use super::incident::Incident;
use crate::model::crash::{Class, Reporter, Sequel, Signal};

/// A report may go on for this many lines after its last frame.
pub const REPORT_LINES: u64 = 100;
const LONG_REPORT_LINES: u64 = 10_000;
/// Lines that follow at once lie this close.
pub const CLOSE_LINES: u64 = 10;

pub fn is_duplicate(earlier: &Incident, later: &Incident) -> bool {
    use Reporter::{Checker, Handler, Runtime, TestResult, TestStart};

    let (reporter, distance) = (later.reporter(), later.line.saturating_sub(earlier.last_line));
    let is_close = distance <= CLOSE_LINES;
    let has_reported = |reporter| earlier.reporters.contains(&reporter);
    // Only these three report while the program is still there.
    let is_dead = earlier.reporters.iter().any(|it| !matches!(it, Runtime | Checker | Handler));
    let (first, second) = (earlier.signal, later.signal);
    // A program that gives up calls `abort`, or runs a trap instruction.
    let is_abort = matches!(second, Some(Signal::Abrt | Signal::Ill | Signal::Trap) | None);
    match (earlier.reporter(), reporter) {
        _ if distance
            > if earlier.is_long && !is_dead && reporter != Handler {
                LONG_REPORT_LINES
            } else {
                REPORT_LINES
            } =>
        {
            false
        }
        (_, Runtime | Checker | TestStart) => false,
        (Handler, Handler) if earlier.may_repeat && later.may_repeat => first == second && !is_dead,
        (_, Handler) if is_dead => false,
        (Runtime, Handler) => is_abort && (later.class == Class::Panic || !has_reported(Handler)),
        // A debugger and a handler may both report one signal, but neither reports it twice.
        (Handler, Handler) => {
            let is_same_signal = first == second || first.is_none() || second.is_none();
            let has_stack = earlier.fault().is_some_and(|fault| fault.depth > 1);
            is_close && earlier.producer != later.producer && is_same_signal && !has_stack
        }
        _ if has_reported(reporter) => false,
        (_, Handler) => {
            let foreseen = match second {
                Some(Signal::Segv | Signal::Bus) => Signal::Segv,
                Some(Signal::Fpe) => Signal::Fpe,
                _ => Signal::Abrt,
            };
            is_close && earlier.sequel == Sequel::Signal(foreseen)
        }
        (_, TestResult) => true,
        (Runtime, _) => is_abort,
        (Handler, _) => is_abort || first.is_none() || first == second,
        (Checker, _) => is_abort || has_reported(Handler) || earlier.sequel != Sequel::Exit,
        _ => first == second && is_close,
    }
}
