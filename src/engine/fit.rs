//! Tries one file for some frames of a trace.

use std::sync::Arc;

use super::base::{self, BaseSearch};
use super::calls::{self, CONVINCING, Reading, Vote};
use super::history::{History, Run};
use super::pending::PendingTrace;
use super::placement::{Outcome, Position};
use super::position::{self, Spot, StatedSpots};
use crate::model::answer::{BaseSource, Reason, Remedy, Unresolved};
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

/// Tries `module` for the frames `members`. A fit may leave some or all of them unplaced.
pub fn fit(
    history: &mut History,
    trace: &PendingTrace<'_>,
    module: &Arc<Module>,
    members: &[usize],
    claim: Claim,
) -> Result<Fit, Unresolved> {
    let is_trusted =
        trace.settings.no_verify || matches!(claim, Claim::Named { has_same_id: true });
    let StatedSpots { mut spots, ambiguous, mut objection } =
        position::stated(trace, module, members);
    if spots.is_empty() && (is_trusted || objection.is_none()) && !module.image.layout.is_fixed {
        match infer_bias(history, trace, module, members, claim) {
            BaseSearch::Found(bias) => {
                spots = position::at_bias(trace, module, members, bias, BaseSource::Inferred)
            }
            BaseSearch::NothingFits => {
                objection = Some("at no load address do the return addresses follow calls".into())
            }
            BaseSearch::Unknown => {}
        }
    }
    let reading = calls::best_reading(trace, module, &spots);
    let run = (module.id(), spots.first().and_then(|spot| position::bias_of(trace, module, spot)));
    if reading.refutes {
        let (astray, fits) = (reading.against + reading.strays, reading.fits);
        objection.get_or_insert(format!(
            "return addresses that follow no call: {astray} of {}",
            astray + fits
        ));
    } else if reading.fits < CONVINCING && was_refuted(history, run, claim) && !spots.is_empty() {
        objection.get_or_insert("an earlier trace did not fit it".into());
    }
    if let Some(objection) = objection.filter(|_| !is_trusted) {
        // Frames that all lie outside it are those of another program with its name.
        let is_about_it = spots.iter().any(|spot| position::is_inside(module, spot.offset));
        if history.refuted.len() < limits::REMEMBERED && reading.against > 0 && is_about_it {
            history.refuted.insert((run, matches!(claim, Claim::Named { .. })));
        }
        let advice = format!("{} is not the build that ran: {objection}", module.path);
        trace.settings.diagnostics.explain(|| advice.clone());
        let remedy =
            if module.in_system { Remedy::GiveSysrootOrTrust } else { Remedy::GiveBuildOrTrust };
        return Err(Unresolved::new(Reason::WrongBuild, advice).remedied_by(remedy));
    }
    Ok(Fit { module: Arc::clone(module), spots, reading, ambiguous, is_trusted })
}

/// Frames that named no module may have been another program's, at the same addresses.
fn was_refuted(history: &History, run: Run, claim: Claim) -> bool {
    history.refuted.contains(&(run, true))
        || (matches!(claim, Claim::Unnamed { .. }) && history.refuted.contains(&(run, false)))
}

/// An earlier trace's base if this one fits it, and otherwise a search.
fn infer_bias(
    history: &History,
    trace: &PendingTrace<'_>,
    module: &Module,
    members: &[usize],
    claim: Claim,
) -> BaseSearch {
    let is_named = matches!(claim, Claim::Named { .. });
    let still_fits = |&&bias: &&u64| {
        let spots = position::at_bias(trace, module, members, bias, BaseSource::Inferred);
        if spots.is_empty() || (is_named && spots.len() < members.len()) {
            return false;
        }
        let reading = calls::best_reading(trace, module, &spots);
        !reading.refutes && (reading.fits > 0 || reading.excused == 0)
    };
    let mut earlier = history.biases.get(&module.id()).into_iter().flatten();
    match (earlier.find(still_fits), claim) {
        (Some(&bias), _) => BaseSearch::Found(bias),
        (None, Claim::Named { .. }) => base::search(trace, module, members, true, 1),
        (None, Claim::Unnamed { rivals }) => base::search(trace, module, members, false, rivals),
    }
}

pub fn accept(history: &mut History, trace: &mut PendingTrace<'_>, fit: &Fit) {
    let module = &fit.module;
    if let Some(spot) = fit.spots.first() {
        if fit.reading.fits >= CONVINCING {
            history.refuted.remove(&((module.id(), position::bias_of(trace, module, spot)), false));
        }
        let diagnostics = &trace.settings.diagnostics;
        match position::bias_of(trace, module, spot) {
            Some(bias) if history.remember_bias(module.id(), bias) => diagnostics.explain(|| {
                let base = module.image.layout.extent.start.wrapping_add(bias);
                let source = spot.source.name();
                format!("{}: used, loaded at {base:#x} (base source: {source})", module.path)
            }),
            Some(_) => {}
            None => {
                diagnostics.explain(|| format!("{}: used, with the offsets given", module.path))
            }
        }
    }
    for (spot, &(vote, pc)) in fit.spots.iter().zip(&fit.reading.votes) {
        let outcome = if vote == Vote::Stray && !fit.is_trusted {
            let message = format!("in {} no call comes before it", module.path);
            let stray = Unresolved::new(Reason::WrongBuild, message);
            Outcome::Unresolved(stray.remedied_by(Remedy::MarkExactOrTrust))
        } else if vote == Vote::Unclear && trace.forced_pc(spot.index).is_none() {
            let message = "it is either a return address or where a signal struck";
            let unclear = Unresolved::new(Reason::Ambiguous, message);
            Outcome::Unresolved(unclear.remedied_by(Remedy::GiveCalleeOrPcType))
        } else {
            Outcome::Placed(Position {
                module: Arc::clone(module),
                offset: spot.offset,
                base_source: spot.source,
                pc: trace.forced_pc(spot.index).unwrap_or(pc),
                call: match vote {
                    Vote::For(call, end) => Some((call, end)),
                    _ => None,
                },
                is_trampoline: vote == Vote::Trampoline,
            })
        };
        trace.placements[spot.index].outcome = outcome;
    }
    if !fit.ambiguous.is_empty() {
        let advice =
            format!("several functions of {} have that name; give an address instead", module.path);
        trace.refuse(&fit.ambiguous, &Unresolved::new(Reason::Ambiguous, advice));
    }
}
