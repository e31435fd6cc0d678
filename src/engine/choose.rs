//! Chooses, among the files that may be a module, the one that ran.

use std::sync::Arc;

use super::calls::CONVINCING;
use super::fit::{Claim, Fit, accept, fit};
use super::history::History;
use super::pending::PendingTrace;
use super::placement::Outcome;
use crate::model::answer::{Reason, Remedy, Unresolved};
use crate::resolve::{Candidates, Module};

pub fn place_named(
    history: &mut History,
    trace: &mut PendingTrace<'_>,
    candidates: &Candidates,
    members: &[usize],
) {
    let claim = Claim::Named { has_same_id: candidates.wanted.build_id.is_some() };
    let key = candidates.id;
    // A lone address cannot judge a file, so it goes by the trace that it remarks on.
    let earlier = history.verdicts.get(&key).filter(|_| trace.raw.independent);
    let chosen = match earlier.cloned() {
        Some(verdict) => verdict.and_then(|module| fit(history, trace, &module, members, claim)),
        None => choose(history, trace, candidates, members, claim),
    };
    if history.verdicts.len() >= crate::util::limits::OPEN_FILES {
        history.verdicts.clear();
    }
    let verdict = chosen.as_ref().map(|fit| Arc::clone(&fit.module)).map_err(Unresolved::clone);
    history.verdicts.insert(key, verdict);
    match chosen {
        Ok(fit) => {
            accept(history, trace, &fit);
            let unplaced =
                |index: &&usize| matches!(trace.placements[**index].outcome, Outcome::Open);
            let unplaced: Vec<usize> = members.iter().filter(unplaced).copied().collect();
            if !unplaced.is_empty() {
                trace.refuse(&unplaced, &why_unplaced(trace, &fit.module, unplaced[0]));
            }
        }
        Err(unresolved) => trace.refuse(members, &unresolved),
    }
}

fn choose(
    history: &mut History,
    trace: &PendingTrace<'_>,
    candidates: &Candidates,
    members: &[usize],
    claim: Claim,
) -> Result<Fit, Unresolved> {
    let (mut first_refusal, mut unchecked, mut refused) = (None, None, Vec::new());
    for builds in trace.modules.tiers(candidates) {
        let mut fits = Vec::new();
        for module in &builds.modules {
            match fit(history, trace, module, members, claim) {
                Ok(fit) => fits.push(fit),
                Err(unresolved) => {
                    first_refusal.get_or_insert(unresolved);
                    refused.push(module.image.format.system());
                }
            }
        }
        // A stale binary does not make way for its namesake from another system.
        fits.retain(|fit| {
            refused.is_empty()
                || refused.contains(&fit.module.image.format.system())
                || fit.reading.fits >= CONVINCING
                || fit.is_trusted
        });
        first_refusal = first_refusal.or_else(|| builds.unresolved.clone());
        if unchecked.is_some() {
            // Only a binary that plainly ran outranks a debug file that cannot be checked.
            fits.retain(|fit| fit.reading.fits >= CONVINCING);
        }
        let earlier =
            history.verdicts.get(&candidates.id).and_then(|verdict| verdict.as_ref().ok());
        match best(fits, candidates, earlier)? {
            Some(fit) if fit.is_trusted || fit.module.shows_calls() => return Ok(fit),
            fit => unchecked = unchecked.or(fit),
        }
    }
    let not_found =
        || Unresolved::new(Reason::NotFound, "not found; pass the folder that holds it");
    unchecked.ok_or_else(|| first_refusal.unwrap_or_else(not_found))
}

/// The one fit that the evidence singles out. A short trace goes by the `earlier` one's choice.
fn best(
    mut fits: Vec<Fit>,
    candidates: &Candidates,
    earlier: Option<&Arc<Module>>,
) -> Result<Option<Fit>, Unresolved> {
    let shared_folders = |fit: &Fit| {
        let components = |path| str::rsplit(path, ['/', '\\']).skip(1);
        let pairs = components(&fit.module.path).zip(components(&candidates.path));
        pairs.take_while(|(one, other)| one == other && !matches!(*one, "" | "." | "..")).count()
    };
    let rank = |fit: &Fit| {
        let is_convincing = fit.reading.fits >= CONVINCING;
        let was_chosen =
            !is_convincing && earlier.is_some_and(|module| module.id() == fit.module.id());
        (
            !fit.spots.is_empty(),
            is_convincing,
            was_chosen,
            shared_folders(fit),
            fit.reading.excused == 0,
        )
    };
    if fits.len() > 1 {
        let highest = fits.iter().map(rank).max();
        fits.retain(|fit| Some(rank(fit)) == highest);
    }
    match &fits[..] {
        [one, other, ..] if !one.spots.is_empty() => Err(ambiguous(&one.module, &other.module)),
        _ => Ok(fits.into_iter().next()),
    }
}

pub fn ambiguous(one: &Module, other: &Module) -> Unresolved {
    if one.path == other.path {
        let message = format!("several slices of {} fit", one.path);
        return Unresolved::new(Reason::Ambiguous, message).remedied_by(Remedy::ChooseSlice);
    }
    let message = format!("both {} and {} fit; pass only the one that ran", one.path, other.path);
    Unresolved::new(Reason::Ambiguous, message)
}

fn why_unplaced(trace: &PendingTrace<'_>, module: &Module, index: usize) -> Unresolved {
    if trace.frames[index].address.is_none() {
        return module.nameless();
    }
    let why = if module.shows_calls() {
        "the trace is too short to tell"
    } else {
        "without the binary it cannot be worked out"
    };
    let message = format!("its load address is not in the log, and {why}");
    Unresolved::new(Reason::UnknownBase, message).remedied_by(Remedy::GiveLoadAddress)
}
