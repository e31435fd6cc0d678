//! Whether a headline only tells again of the crash before it.

use super::Incident;
use crate::dialect::{Voice, fatal_signal};

/// A report may go on for this many lines after its last frame.
pub const REPORT_LINES: u64 = 100;
/// Lines that follow at once lie this close.
pub const CLOSE_LINES: u64 = 10;

pub fn is_echo(earlier: &Incident, later: &Incident) -> bool {
    let (voice, distance) = (later.voice(), later.line.saturating_sub(earlier.last_line));
    let is_over = earlier.voices.iter().any(|voice| !is_programs(*voice));
    let (first, second) = (fatal_signal(&earlier.kind), fatal_signal(&later.kind));
    let is_abort = matches!(second, Some("SIGABRT" | "SIGILL" | "SIGTRAP") | None);
    let has_stack = earlier.fault().is_some_and(|fault| fault.depth > 1);
    match (earlier.voice(), voice) {
        _ if distance > REPORT_LINES => false,
        (_, Voice::Cause | Voice::Report | Voice::NextTest) => false,
        (_, Voice::Handler) if is_over => false,
        (Voice::Cause, Voice::Handler) => {
            is_abort && (later.kind == "panic" || !earlier.voices.contains(&voice))
        }
        // Two handlers, or a debugger and a handler, differ in their first words.
        (Voice::Handler, Voice::Handler) => {
            let is_another = earlier.headline.get(..8) != later.headline.get(..8);
            let is_same_signal = first == second || first.is_none() || second.is_none();
            distance <= CLOSE_LINES && is_another && is_same_signal && !has_stack
        }
        _ if earlier.voices.contains(&voice) => false,
        (_, Voice::Handler) => {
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
        (_, Voice::Verdict) => true,
        (Voice::Cause, _) => is_abort,
        (Voice::Handler, _) => is_abort || first.is_none() || first == second,
        // A sanitizer ends its program with an exit status, or else with an abort.
        (Voice::Report, _) => {
            is_abort
                || earlier.voices.contains(&Voice::Handler)
                || !earlier.headline.contains("Sanitizer: ")
        }
        _ => first == second && distance <= CLOSE_LINES,
    }
}

/// Whether the program was still there when this was said.
fn is_programs(voice: Voice) -> bool {
    matches!(voice, Voice::Cause | Voice::Report | Voice::Handler)
}
