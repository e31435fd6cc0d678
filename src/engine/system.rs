//! This machine's own system libraries, which are the likeliest wrong files.
//!
//! Every machine has a `libc.so.6` at the path that a log names, and few have the same one. They are
//! judged together: one that fits speaks for the rest, and one that is refuted rules out all.

use std::sync::Arc;

use super::choose::OnHost;
use super::history::History;
use super::pending::PendingTrace;
use super::placement::Placing;
use crate::model::answer::{Reason, Remedy, Trust, Unresolved};
use crate::symbols::resolve::Candidates;

/// After a trace from another system, a later one needs this many clues to count as from this one.
const CLUES_AFTER_REFUTATION: usize = 2;

pub fn judge(
    history: &mut History,
    trace: &mut PendingTrace<'_>,
    modules: &[(Arc<Candidates>, Vec<usize>)],
    results: &[OnHost],
) {
    let clues = |result: &OnHost| match result {
        OnHost::Used(clues) => *clues,
        OnHost::HasSameId => CLUES_AFTER_REFUTATION,
        OnHost::NotTried | OnHost::Refuted => 0,
    };
    let clues: usize = results.iter().map(clues).sum();
    history.is_from_other_system = results.contains(&OnHost::Refuted)
        || (history.is_from_other_system && clues < CLUES_AFTER_REFUTATION);
    let why = match (history.is_from_other_system, clues) {
        _ if trace.settings.no_verify || trace.raw.is_query() => return,
        (true, _) => Some("the log is from a system with other libraries than this machine's"),
        (false, 0) => Some("nothing in the log shows that this machine's copy is the one that ran"),
        (false, _) => None,
    };

    for ((candidates, members), result) in modules.iter().zip(results) {
        let is_placed = |index: &usize| trace.placements[*index].position().is_some();
        if !matches!(result, OnHost::Used(_)) || !members.iter().any(is_placed) {
            continue;
        }
        if let Some(why) = why {
            let unresolved =
                Unresolved::new(Reason::Unverified, why).remedied_by(Remedy::GiveSysrootOrTrust);
            trace.refuse(members, &unresolved);
            history.verdicts.insert(candidates.id, Err(unresolved));
        }
        for &index in members {
            if let Placing::Placed(place) = &mut trace.placements[index].outcome {
                place.trust = place.trust.max(Trust::Vouched);
            }
        }
    }
}
