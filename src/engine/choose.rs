//! Chooses, among the files that may be a module, the one that ran.

use std::sync::Arc;

use super::calls::CONVINCING;
use super::fit::{Claim, Fit};
use super::pending::PendingTrace;
use super::{Engine, Outcome};
use crate::model::answer::{Reason, Unresolved};
use crate::resolve::{Candidates, Module};

impl Engine<'_> {
    pub(super) fn place_named(
        &mut self,
        stack: &mut PendingTrace<'_>,
        candidates: &Arc<Candidates>,
        members: &[usize],
    ) {
        let claim = Claim::Named { has_same_id: candidates.wanted.build_id.is_some() };
        let key = Arc::as_ptr(candidates);
        // A lone address cannot judge a file, so it goes by the trace that it remarks on.
        let earlier = self.verdicts.get(&key).filter(|_| stack.request.independent);
        let chosen = match earlier.map(|(_, verdict)| verdict.clone()) {
            Some(verdict) => verdict.and_then(|module| self.fit(stack, &module, members, claim)),
            None => self.choose(stack, candidates, members, claim),
        };
        if self.verdicts.len() >= crate::util::limits::OPEN_FILES {
            self.verdicts.clear();
        }
        let verdict = chosen.as_ref().map(|fit| Arc::clone(&fit.module)).map_err(Unresolved::clone);
        self.verdicts.insert(key, (Arc::clone(candidates), verdict));
        match chosen {
            Ok(fit) => {
                self.accept(stack, &fit);
                let unplaced =
                    |index: &&usize| matches!(stack.placements[**index].outcome, Outcome::Open);
                let unplaced: Vec<usize> = members.iter().filter(unplaced).copied().collect();
                if !unplaced.is_empty() {
                    stack.refuse(&unplaced, &why_unplaced(stack, &fit.module, unplaced[0]));
                }
            }
            Err(unresolved) => stack.refuse(members, &unresolved),
        }
    }

    fn choose(
        &mut self,
        stack: &PendingTrace<'_>,
        candidates: &Candidates,
        members: &[usize],
        claim: Claim,
    ) -> Result<Fit, Unresolved> {
        let (mut first_refusal, mut unchecked, mut refused) = (None, None, Vec::new());
        for builds in candidates.tiers(self.modules) {
            let mut fits = Vec::new();
            for module in &builds.modules {
                match self.fit(stack, module, members, claim) {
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
            let earlier = self
                .verdicts
                .get(&std::ptr::from_ref(candidates))
                .and_then(|(_, verdict)| verdict.as_ref().ok());
            match best(fits, candidates, earlier)? {
                Some(fit) if fit.is_trusted || fit.module.shows_calls() => return Ok(fit),
                fit => unchecked = unchecked.or(fit),
            }
        }
        let not_found =
            || Unresolved::new(Reason::NotFound, "not found; pass the folder that holds it");
        unchecked.ok_or_else(|| first_refusal.unwrap_or_else(not_found))
    }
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
    let advice = if one.path == other.path {
        format!("several slices of {} fit; choose one with --arch", one.path)
    } else {
        format!("both {} and {} fit; pass only the one that ran", one.path, other.path)
    };
    Unresolved::new(Reason::Ambiguous, advice)
}

fn why_unplaced(stack: &PendingTrace<'_>, module: &Module, index: usize) -> Unresolved {
    if stack.frames[index].address.is_none() {
        return module.nameless();
    }
    let why = if module.shows_calls() {
        "the trace is too short to tell"
    } else {
        "without the binary it cannot be worked out"
    };
    let advice =
        format!("its load address is not in the log, and {why}; pass --load-address or --maps");
    Unresolved::new(Reason::UnknownBase, advice)
}
