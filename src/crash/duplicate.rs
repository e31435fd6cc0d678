//! Whether a headline only tells again of the crash before it.

use super::Incident;
use crate::formats::{Reporter, fatal_signal};

/// A report may go on for this many lines after its last frame.
pub const REPORT_LINES: u64 = 100;
/// Lines that follow at once lie this close.
pub const CLOSE_LINES: u64 = 10;

pub fn is_duplicate(earlier: &Incident, later: &Incident) -> bool {
    let (reporter, distance) = (later.reporter(), later.line.saturating_sub(earlier.last_line));
    let is_over = earlier.reporters.iter().any(|reporter| !is_programs(*reporter));
    let (first, second) = (fatal_signal(&earlier.kind), fatal_signal(&later.kind));
    let is_abort = matches!(second, Some("SIGABRT" | "SIGILL" | "SIGTRAP") | None);
    let has_stack = earlier.fault().is_some_and(|fault| fault.depth > 1);
    match (earlier.reporter(), reporter) {
        _ if distance > REPORT_LINES => false,
        (_, Reporter::Cause | Reporter::Report | Reporter::NextTest) => false,
        (_, Reporter::Handler) if is_over => false,
        (Reporter::Cause, Reporter::Handler) => {
            is_abort && (later.kind == "panic" || !earlier.reporters.contains(&reporter))
        }
        // Two handlers, or a debugger and a handler, differ in their first words.
        (Reporter::Handler, Reporter::Handler) => {
            let is_another = earlier.headline.get(..8) != later.headline.get(..8);
            let is_same_signal = first == second || first.is_none() || second.is_none();
            distance <= CLOSE_LINES && is_another && is_same_signal && !has_stack
        }
        _ if earlier.reporters.contains(&reporter) => false,
        (_, Reporter::Handler) => {
            let foretells = |words| earlier.kind.to_ascii_lowercase().contains(words);
            match second {
                Some("SIGSEGV" | "SIGBUS") => {
                    distance <= CLOSE_LINES
                        && ["null pointer", "invalid-read", "invalid-write"]
                            .into_iter()
                            .any(foretells)
                }
                Some("SIGFPE") => distance <= CLOSE_LINES && foretells("division by zero"),
                // IREE prints a status, then aborts.
                _ => distance <= CLOSE_LINES && earlier.headline.ends_with("; stack:"),
            }
        }
        (_, Reporter::Verdict) => true,
        (Reporter::Cause, _) => is_abort,
        (Reporter::Handler, _) => is_abort || first.is_none() || first == second,
        // A sanitizer ends its program with an exit status, or else with an abort.
        (Reporter::Report, _) => {
            is_abort
                || earlier.reporters.contains(&Reporter::Handler)
                || !earlier.headline.contains("Sanitizer: ")
        }
        _ => first == second && distance <= CLOSE_LINES,
    }
}

/// Whether the program was still there when this was said.
fn is_programs(reporter: Reporter) -> bool {
    matches!(reporter, Reporter::Cause | Reporter::Report | Reporter::Handler)
}
