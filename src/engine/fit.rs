//! Tries one file for some frames of a trace.

use std::sync::Arc;

use super::base::{self, BaseSearch};
use super::calls::{self, CONVINCING, Reading, Vote};
use super::pending::PendingTrace;
use super::position::{self, Spot, StatedSpots};
use super::{Engine, Outcome, Position, Run};
use crate::model::answer::{BaseSource, Reason, Unresolved};
use crate::resolve::Module;
use crate::util::limits;

/// A file that the trace has nothing against, and where its frames lie in it.
pub struct Fit {
    pub module: Arc<Module>,
    pub spots: Vec<Spot>,
    pub reading: Reading,
    ambiguous: Vec<usize>,
    /// Its build id, or `--no-verify`, settles the matter.
    pub is_trusted: bool,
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

impl Engine<'_> {
    /// Tries `module` for the frames `members`. A fit may leave some or all of them unplaced.
    pub(super) fn fit(
        &mut self,
        stack: &PendingTrace<'_>,
        module: &Arc<Module>,
        members: &[usize],
        claim: Claim,
    ) -> Result<Fit, Unresolved> {
        let is_trusted =
            stack.settings.no_verify || matches!(claim, Claim::Named { has_same_id: true });
        let StatedSpots { mut spots, ambiguous, mut objection } =
            position::stated(stack, module, members);
        if spots.is_empty() && (is_trusted || objection.is_none()) && !module.image.layout.is_fixed
        {
            match self.infer_bias(stack, module, members, claim) {
                BaseSearch::Found(bias) => {
                    spots = position::at_bias(stack, module, members, bias, BaseSource::Inferred)
                }
                BaseSearch::NothingFits => {
                    objection =
                        Some("at no load address do the return addresses follow calls".into())
                }
                BaseSearch::Unknown => {}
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
            if self.refuted.len() < limits::REMEMBERED && reading.against > 0 && is_about_it {
                self.refuted.insert((run, matches!(claim, Claim::Named { .. })));
            }
            let advice = format!("{} is not the build that ran: {objection}", module.path);
            stack.settings.messages.explain(|| advice.clone());
            let remedy =
                if module.in_system { "that system's files with --sysroot" } else { "that build" };
            let advice = format!("{advice}; pass {remedy}, or --no-verify to use this one");
            return Err(Unresolved::new(Reason::WrongBuild, advice));
        }
        Ok(Fit { module: Arc::clone(module), spots, reading, ambiguous, is_trusted })
    }

    /// Frames that named no module may have been another program's, at the same addresses.
    fn was_refuted(&self, run: Run, claim: Claim) -> bool {
        self.refuted.contains(&(run, true))
            || (matches!(claim, Claim::Unnamed { .. }) && self.refuted.contains(&(run, false)))
    }

    /// An earlier trace's base if this one fits it, and otherwise a search.
    fn infer_bias(
        &self,
        stack: &PendingTrace<'_>,
        module: &Module,
        members: &[usize],
        claim: Claim,
    ) -> BaseSearch {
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
            (Some(&bias), _) => BaseSearch::Found(bias),
            (None, Claim::Named { .. }) => base::search(stack, module, members, true, 1),
            (None, Claim::Unnamed { rivals }) => {
                base::search(stack, module, members, false, rivals)
            }
        }
    }

    pub(super) fn accept(&mut self, stack: &mut PendingTrace<'_>, fit: &Fit) {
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
                Outcome::Unresolved(Unresolved::new(Reason::WrongBuild, advice))
            } else if vote == Vote::Unclear && stack.forced_pc(spot.index).is_none() {
                let advice = "it is either a return address or where a signal struck; pass the module of the frame above it, or --pc-type";
                Outcome::Unresolved(Unresolved::new(Reason::Ambiguous, advice))
            } else {
                Outcome::Placed(Position {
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
            stack.refuse(&fit.ambiguous, &Unresolved::new(Reason::Ambiguous, advice));
        }
    }
}
