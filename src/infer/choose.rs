//! Chooses, among the files that may be a module, the one that ran.

use std::sync::Arc;

use super::base::{self, Search};
use super::calls::{self, CONVINCING, Reading, Vote};
use super::position::{self, Positions, Spot};
use super::stack::Stack;
use super::{Outcome, Place, Placer};
use crate::answer::{BaseSource, Miss, Reason};
use crate::resolve::{Candidates, Module};

/// A file that the trace has nothing against, and where its frames lie in it.
pub struct Fit {
    pub module: Arc<Module>,
    pub spots: Vec<Spot>,
    pub reading: Reading,
    ambiguous: Vec<usize>,
    /// Its build id, or `--no-verify`, settles the matter.
    is_trusted: bool,
}

/// How a module came to be tried for some frames.
#[derive(Clone, Copy)]
pub enum Claim {
    Named {
        has_same_id: bool,
    },
    /// The frames name no module, and this many are tried.
    Unnamed {
        rivals: usize,
    },
}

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
        let (mut first_miss, mut unchecked) = (None, None);
        for builds in candidates.tiers(self.symbolizer) {
            let mut fits = Vec::new();
            for module in &builds.modules {
                match self.fit(stack, module, members, claim) {
                    Ok(fit) => fits.push(fit),
                    Err(miss) => drop(first_miss.get_or_insert(miss)),
                }
            }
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

    /// Tries `module` for the frames `members`. A fit may leave some or all of them unplaced.
    pub(super) fn fit(
        &mut self,
        stack: &Stack<'_>,
        module: &Arc<Module>,
        members: &[usize],
        claim: Claim,
    ) -> Result<Fit, Miss> {
        let is_trusted =
            stack.settings.no_verify || matches!(claim, Claim::Named { has_same_id: true });
        let Positions { mut spots, ambiguous, mut objection } =
            position::stated(stack, module, members);
        if spots.is_empty() && (is_trusted || objection.is_none()) && !module.image.layout.is_fixed
        {
            match self.infer_bias(stack, module, members, claim) {
                Search::Found(bias) => {
                    spots = position::at_bias(stack, module, members, bias, BaseSource::Inferred)
                }
                Search::NothingFits => {
                    objection =
                        Some("at no load address do the return addresses follow calls".into())
                }
                Search::Unknown => {}
            }
        }
        let reading = calls::best_reading(stack, module, &spots);
        let run =
            (module.id(), spots.first().and_then(|spot| position::bias_of(stack, module, spot)));
        if reading.refutes {
            let (astray, fits) = (reading.against + reading.strays, reading.fits);
            objection.get_or_insert(format!(
                "return addresses that follow no call: {astray} of {}",
                astray + fits
            ));
        } else if reading.fits < CONVINCING && self.was_refuted(run, claim) && !spots.is_empty() {
            objection.get_or_insert("an earlier trace did not fit it".into());
        }
        if let Some(objection) = objection.filter(|_| !is_trusted) {
            // Frames that all lie outside it are those of another program with its name.
            let is_about_it = spots.iter().any(|spot| position::is_inside(module, spot.offset));
            if self.refuted.len() < crate::limits::REMEMBERED && reading.against > 0 && is_about_it
            {
                self.refuted.insert((run, matches!(claim, Claim::Named { .. })));
            }
            let advice = format!("{} is not the build that ran: {objection}", module.path);
            stack.settings.messages.explain(|| advice.clone());
            let remedy =
                if module.in_system { "that system's files with --sysroot" } else { "that build" };
            let advice = format!("{advice}; pass {remedy}, or --no-verify to use this one");
            return Err(Miss::new(Reason::WrongBuild, advice));
        }
        Ok(Fit { module: Arc::clone(module), spots, reading, ambiguous, is_trusted })
    }

    /// Frames that named no module may have been another program's, at the same addresses.
    fn was_refuted(&self, run: super::Run, claim: Claim) -> bool {
        self.refuted.contains(&(run, true))
            || (matches!(claim, Claim::Unnamed { .. }) && self.refuted.contains(&(run, false)))
    }

    /// An earlier trace's base if this one fits it, and otherwise a search.
    fn infer_bias(
        &self,
        stack: &Stack<'_>,
        module: &Module,
        members: &[usize],
        claim: Claim,
    ) -> Search {
        let is_named = matches!(claim, Claim::Named { .. });
        let still_fits = |&&bias: &&u64| {
            let spots = position::at_bias(stack, module, members, bias, BaseSource::Inferred);
            if spots.is_empty() || (is_named && spots.len() < members.len()) {
                return false;
            }
            let reading = calls::best_reading(stack, module, &spots);
            !reading.refutes && (reading.fits > 0 || reading.excused == 0)
        };
        let mut earlier = self.biases.get(&module.id()).into_iter().flatten();
        match (earlier.find(still_fits), claim) {
            (Some(&bias), _) => Search::Found(bias),
            (None, Claim::Named { .. }) => base::search(stack, module, members, true, 1),
            (None, Claim::Unnamed { rivals }) => {
                base::search(stack, module, members, false, rivals)
            }
        }
    }

    pub(super) fn accept(&mut self, stack: &mut Stack<'_>, fit: &Fit) {
        let module = &fit.module;
        if let Some(spot) = fit.spots.first() {
            if fit.reading.fits >= CONVINCING {
                self.refuted
                    .remove(&((module.id(), position::bias_of(stack, module, spot)), false));
            }
            match position::bias_of(stack, module, spot) {
                Some(bias) => self.remember(module, bias, spot.source),
                None => stack
                    .settings
                    .messages
                    .explain(|| format!("{}: used, with the offsets given", module.path)),
            }
        }
        for (spot, &(vote, pc)) in fit.spots.iter().zip(&fit.reading.votes) {
            let outcome = if vote == Vote::Stray && !fit.is_trusted {
                let advice = format!(
                    "in {} no call comes before it; pass --pc-type returns if it is a faulting address, or --no-verify",
                    module.path
                );
                Outcome::Missed(Miss::new(Reason::WrongBuild, advice))
            } else if vote == Vote::Unclear && stack.forced_pc(spot.index).is_none() {
                let advice = "it is either a return address or where a signal struck; pass the module of the frame above it, or --pc-type";
                Outcome::Missed(Miss::new(Reason::Ambiguous, advice))
            } else {
                Outcome::Placed(Place {
                    module: Arc::clone(module),
                    offset: spot.offset,
                    base_source: spot.source,
                    pc: stack.forced_pc(spot.index).unwrap_or(pc),
                    call: match vote {
                        Vote::For(call, end) => Some((call, end)),
                        _ => None,
                    },
                    is_trampoline: vote == Vote::Trampoline,
                })
            };
            stack.placements[spot.index].outcome = outcome;
        }
        if !fit.ambiguous.is_empty() {
            let advice = format!(
                "several functions of {} have that name; give an address instead",
                module.path
            );
            stack.miss(&fit.ambiguous, &Miss::new(Reason::Ambiguous, advice));
        }
    }
}

impl Stack<'_> {
    pub fn miss(&mut self, members: &[usize], miss: &Miss) {
        for &index in members {
            self.placements[index].outcome = Outcome::Missed(miss.clone());
        }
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
