//! Whether a headline only reports again the crash before it, or what that crash has caused.
//!
//! In doubt they are two crashes, since a known one would otherwise hide a new one.

use super::case::Case;
use super::stack::Stack;
use crate::model::distance;
use crate::model::headline::{Class, Headline, Reporter, Sequel, Signal};

/// `later` comes `distance` lines after the last that told of `case`. `stack` is its own, if it has one yet.
pub fn is_duplicate(case: &Case, later: &Headline, stack: Option<&Stack>, distance: u64) -> bool {
    use Reporter::{Checker, Handler, Launcher, Runtime, TestResult};

    let (earlier, reporter) = (&case.first, later.reporter);
    let is_dead = case.is_dead();
    let is_close = distance <= distance::CLOSE;
    let has_reported = |reporter| case.reporters.contains(&reporter);
    let (first, second) = (earlier.signal, later.signal);
    let is_long = earlier.is_long && !is_dead && reporter != Handler;
    let reach = if is_long { distance::LONG_REPORT } else { distance::REPORT };
    if distance > reach {
        return false;
    }
    let is_same_signal = first == second || first.is_none() || second.is_none();
    let has_stack = case.crash.fault().is_some_and(|fault| fault.depth > 1 && !fault.is_of_script);
    let has_signal = second.is_some() && case.signals.contains(&second);
    match (case.reporters[0], reporter) {
        (_, Runtime | Checker) => false,
        (_, TestResult) if case.follows_result => false,
        // A test that has merely failed says nothing of how.
        (_, TestResult) if later.class == Class::NoCrash => !has_reported(TestResult),
        (Handler, Handler) if earlier.may_repeat && later.may_repeat => first == second && !is_dead,
        // The kernel, systemd and its core dump handler write to one journal, in any order.
        (Handler | Launcher, Handler)
            if is_dead && earlier.is_from_system && later.is_from_system =>
        {
            is_close && is_same_signal && earlier.producer != later.producer && !has_stack
        }
        (_, Handler) if is_dead => false,
        (Runtime, Handler) => {
            (is_abort(later) || second.map(Sequel::Signal) == Some(earlier.sequel))
                && (later.class == Class::Panic || !has_reported(Handler))
        }
        // A debugger and a handler may both report one signal, but neither reports it twice.
        (Handler, Handler) => {
            is_close && earlier.producer != later.producer && is_same_signal && !has_stack
        }
        _ if has_reported(reporter) => false,
        (_, Handler) => is_close && is_foreseen(case, second.unwrap_or(Signal::Abrt), stack),
        // From here on, `later` comes from outside, after the program's death.
        _ if has_signal && (is_close || !is_dead || reporter == TestResult) => true,
        (Checker, _) if !has_reported(Handler) => has_killed(case, later, is_close),
        (Runtime | Checker, _) => is_abort(later),
        (Handler, _) => is_abort(later) || first.is_none(),
        _ => reporter == TestResult && second.is_none(),
    }
}

/// A program that gives up calls `abort`, or runs a trap instruction.
fn is_abort(later: &Headline) -> bool {
    matches!(later.signal, Some(Signal::Abrt | Signal::Ill | Signal::Trap) | None)
}

/// Whether the line that a checker has reported has gone on to raise `signal`.
fn is_foreseen(case: &Case, signal: Signal, stack: Option<&Stack>) -> bool {
    let signal = match signal {
        Signal::Segv | Signal::Bus => Signal::Segv,
        Signal::Fpe | Signal::Kill => signal,
        _ => Signal::Abrt,
    };
    let is_same_line = stack.and_then(|stack| case.crash.shares_line_with(stack));
    match case.first.sequel {
        // An abort is on purpose, and may be called from anywhere.
        Sequel::Signal(Signal::Abrt) => signal == Signal::Abrt,
        Sequel::Signal(foreseen) => foreseen == signal && is_same_line != Some(false),
        Sequel::Risk(foreseen) => foreseen == signal && is_same_line == Some(true),
        _ => false,
    }
}

/// Whether what a checker has reported is the cause of the death that `later` tells of.
fn has_killed(case: &Case, later: &Headline, is_close: bool) -> bool {
    match case.first.sequel {
        Sequel::Death => true,
        Sequel::Exit | Sequel::Signal(Signal::Abrt) => is_abort(later),
        _ if !is_close => false,
        // A checker that would let the program go on can be told to abort it instead.
        _ if is_abort(later) => {
            let is_own = |program: &str| case.crash.has_module(program);
            later.reporter == Reporter::TestResult || later.program.as_deref().is_some_and(is_own)
        }
        _ => later.signal.is_some_and(|signal| is_foreseen(case, signal, None)),
    }
}
