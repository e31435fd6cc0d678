//! Chooses, among the files that may be a module, the one that ran.

use std::sync::Arc;

use super::calls::CONVINCING;
use super::fit::{Claim, Fit};
use super::stack::Stack;
use super::{Outcome, Placer};
use crate::answer::{Miss, Reason};
use crate::resolve::{Candidates, Module};

impl Placer<'_> {
    pub(super) fn place_named(
        &mut self,
        stack: &mut Stack<'_>,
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
        if self.verdicts.len() >= crate::limits::OPEN_FILES {
            self.verdicts.clear();
        }
        let verdict = chosen.as_ref().map(|fit| Arc::clone(&fit.module)).map_err(Miss::clone);
        self.verdicts.insert(key, (Arc::clone(candidates), verdict));
        match chosen {
            Ok(fit) => {
                self.accept(stack, &fit);
                let unplaced =
                    |index: &&usize| matches!(stack.placements[**index].outcome, Outcome::Open);
                let unplaced: Vec<usize> = members.iter().filter(unplaced).copied().collect();
                if !unplaced.is_empty() {
                    stack.miss(&unplaced, &unplaced_miss(stack, &fit.module, unplaced[0]));
                }
            }
            Err(miss) => stack.miss(members, &miss),
        }
    }

    fn choose(
        &mut self,
        stack: &Stack<'_>,
        candidates: &Candidates,
        members: &[usize],
        claim: Claim,
    ) -> Result<Fit, Miss> {
        let (mut first_miss, mut unchecked, mut refused) = (None, None, Vec::new());
        for builds in candidates.tiers(self.symbolizer) {
            let mut fits = Vec::new();
            for module in &builds.modules {
                match self.fit(stack, module, members, claim) {
                    Ok(fit) => fits.push(fit),
                    Err(miss) => {
                        first_miss.get_or_insert(miss);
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
            first_miss = first_miss.or_else(|| builds.miss.clone());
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
        let not_found = || Miss::new(Reason::NotFound, "not found; pass the folder that holds it");
        unchecked.ok_or_else(|| first_miss.unwrap_or_else(not_found))
    }
}

/// The one fit that the evidence singles out. A short trace goes by the `earlier` one's choice.
fn best(
    mut fits: Vec<Fit>,
    candidates: &Candidates,
    earlier: Option<&Arc<Module>>,
) -> Result<Option<Fit>, Miss> {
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

pub fn ambiguous(one: &Module, other: &Module) -> Miss {
    let advice = if one.path == other.path {
        format!("several slices of {} fit; choose one with --arch", one.path)
    } else {
        format!("both {} and {} fit; pass only the one that ran", one.path, other.path)
    };
    Miss::new(Reason::Ambiguous, advice)
}

fn unplaced_miss(stack: &Stack<'_>, module: &Module, index: usize) -> Miss {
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
    Miss::new(Reason::UnknownBase, advice)
}
