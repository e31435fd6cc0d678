//! Whether a headline only reports again the crash before it.

use super::case::Case;
use crate::model::distance;
use crate::model::headline::{Class, Headline, Reporter, Sequel, Signal};

/// `later` comes `distance` lines after the last that told of `earlier`.
pub fn is_duplicate(case: &Case, later: &Headline, distance: u64) -> bool {
    use Reporter::{Checker, Handler, Runtime, TestResult};

    let (earlier, reporter, is_dead) = (&case.first, later.reporter, case.is_dead());
    let is_close = distance <= distance::CLOSE;
    let has_reported = |reporter| case.reporters.contains(&reporter);
    let (first, second) = (earlier.signal, later.signal);
    let is_long = earlier.is_long && !is_dead && reporter != Handler;
    if distance > if is_long { distance::LONG_REPORT } else { distance::REPORT } {
        return false;
    }
    // A program that gives up calls `abort`, or runs a trap instruction.
    let is_abort = matches!(second, Some(Signal::Abrt | Signal::Ill | Signal::Trap) | None);
    match (case.reporters[0], reporter) {
        (_, Runtime | Checker) => false,
        (Handler, Handler) if earlier.may_repeat && later.may_repeat => first == second && !is_dead,
        (_, Handler) if is_dead => false,
        (Runtime, Handler) => is_abort && (later.class == Class::Panic || !has_reported(Handler)),
        // A debugger and a handler may both report one signal, but neither reports it twice.
        (Handler, Handler) => {
            let is_same_signal = first == second || first.is_none() || second.is_none();
            let has_stack = case.crash.fault().is_some_and(|fault| fault.depth > 1);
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
