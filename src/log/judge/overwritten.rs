//! Takes back the answers that were found while a binary was being overwritten.
//!
//! Files are checked for changes before each piece of work. One that changes during the work gives
//! a mix of two builds' bytes, or zeros, and either may read as a wrong line.

use crate::log::process::Closed;
use crate::model::answer::{Answer, Reason, Unresolved};
use crate::symbols::resolve::Modules;

/// `judged` has just got its answers from `modules`.
pub fn withdraw_answers(modules: &Modules, judged: &mut [Closed]) {
    if judged.iter().filter_map(Closed::draft).all(|draft| draft.traces.is_empty()) {
        return;
    }
    let Some(file) = modules.context.locator.watched.overwritten() else { return };
    let advice = format!("{file} was overwritten while it was read; run again when it is complete");
    let unresolved = Unresolved::new(Reason::Unreadable, advice);
    for held in judged.iter_mut().filter_map(Closed::draft_mut).flat_map(|it| &mut it.traces) {
        // A frame that came with its source line has no answer to take back.
        let answers = held.trace.answers.iter_mut();
        for answer in answers.filter(|it| !it.symbols.is_empty() || it.unresolved.is_some()) {
            let (module, in_system) = (answer.module.take(), answer.in_system);
            *answer = Answer {
                module,
                in_system,
                unresolved: Some(unresolved.clone()),
                ..Answer::default()
            };
        }
    }
}
