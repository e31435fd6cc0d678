//! Which answers may go out when a live log pauses in a report that has not ended.
//!
//! The rest of a report can refute a file that its first frames fit. So an answer goes out only if
//! its file is proved, or if the report looks whole and only lacks a next line to show it.

use crate::log::report::{Draft, HeldTrace};
use crate::model::answer::{Answer, Trust};
use crate::model::frame::Frame;
use crate::model::report::TraceKind;
use crate::model::source::SourceFrame;

/// The functions in which a program or a thread starts.
const OUTERMOST: [&str; 9] = [
    "main",
    "_start",
    "start",
    "clone",
    "clone3",
    "__clone",
    "__clone3",
    "thread_start",
    "RtlUserThreadStart",
];

/// Takes away the answers of `draft` that the rest of the log could change, and marks it as
/// unfinished unless it looks whole.
pub fn withhold_unsure(draft: &mut Draft) {
    let all = |test: fn(&HeldTrace) -> bool| !draft.awaits_more && draft.traces.iter().all(test);
    let is_whole = all(|held| !held.is_open || frames(held).last().is_some_and(is_outermost));
    // What calls `main` is the system's, so only its libraries have more evidence to come.
    let is_past_main = all(|held| !held.is_open || frames(held).any(is_outermost));
    draft.report.is_unfinished = !is_past_main;
    // The stacks that are sure to come may refute even a file that has been proved.
    let needed = if draft.awaits_end { Trust::BuildId } else { Trust::Proved };
    for held in &mut draft.traces {
        let last = held.trace.answers.len().saturating_sub(1);
        for (index, answer) in held.trace.answers.iter_mut().enumerate() {
            // A query, a class file or a JIT map has no file that could be refuted. A remark waits for its stack.
            let is_unchecked =
                answer.trust == Trust::Unchecked && held.trace.kind != TraceKind::Aside;
            // With more frames, the format that read them first may find their file after all.
            let is_proved = (answer.trust >= needed && !held.is_reread) || is_unchecked;
            let is_settled = is_whole || is_proved || (is_past_main && !answer.in_system);
            // Its caller may yet show which of several folded functions it is.
            let awaits_caller =
                held.is_open && index == last && answer.symbols.iter().any(|it| it.folded);
            if !answer.symbols.is_empty() && (!is_settled || awaits_caller) {
                *answer = Answer::default();
                held.trace.withheld.push(index);
            }
        }
    }
}

fn frames(held: &HeldTrace) -> impl Iterator<Item = (&Frame, &Answer)> {
    held.trace.frames.iter().zip(&held.trace.answers)
}

fn is_outermost((frame, answer): (&Frame, &Answer)) -> bool {
    let mut names =
        answer.symbols.iter().chain(frame.logged_symbols()).filter_map(SourceFrame::function);
    names.any(|name| OUTERMOST.contains(&name))
}
