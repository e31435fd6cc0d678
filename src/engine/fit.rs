//! Tries one file for some frames of a trace.

use std::sync::Arc;

use super::base::{self, BaseSearch};
use super::calls::{self, Ballot, Vote};
use super::evidence::{Claim, Evidence};
use super::history::History;
use super::objection::{Objection, remedy_for_stray};
use super::pending::PendingTrace;
use super::placement::{Placing, Site};
use super::position::{self, Spot, StatedSpots};
use super::testimony::CONVINCING;
use crate::model::answer::{BaseSource, Reason, Trust, Unresolved};
use crate::symbols::resolve::Module;
use std::sync::atomic::Ordering;

/// What trying a file costs, in addresses that could be checked for a call in that time.
const EFFORT_OF_A_FILE: u64 = 32;
const EFFORT_OF_A_FRAME: u64 = 8;

/// A file that the trace has nothing against, and where its frames lie in it.
pub struct Fit {
    pub module: Arc<Module>,
    pub spots: Vec<Spot>,
    pub reading: Ballot,
    ambiguous: Vec<usize>,
    /// How many files were tried for the same frames.
    rivals: usize,
    /// Its build id, or `--no-verify`, settles the matter.
    pub is_trusted: bool,
    pub trust: Trust,
    pub has_fitting_symbol: bool,
}

impl Fit {
    /// Whether it says where the frame `index` lies, or why that is not clear.
    pub fn places(&self, index: usize) -> bool {
        self.spots.binary_search_by_key(&index, |spot| spot.index).is_ok()
            || self.ambiguous.contains(&index)
    }
}

/// Tries `module` for the frames `members`. A fit may leave some or all of them unplaced.
pub fn fit(
    history: &mut History,
    trace: &PendingTrace<'_>,
    module: &Arc<Module>,
    members: &[usize],
    claim: Claim,
) -> Result<Fit, Objection> {
    let is_trusted = (trace.settings.no_verify && !trace.raw.is_guess())
        || matches!(claim, Claim::Named { has_same_id: true });
    trace.spend(EFFORT_OF_A_FILE + EFFORT_OF_A_FRAME * members.len() as u64);
    if matches!(claim, Claim::Named { .. }) {
        module.has_been_of_use.store(true, Ordering::Relaxed);
    }
    let mut stated = position::stated(trace, module, members);
    if stated.spots.is_empty()
        && (is_trusted || stated.objection.is_none())
        && !module.image.layout.is_fixed
    {
        match infer_bias(history, trace, module, members, claim) {
            BaseSearch::Found(bias) => {
                stated.spots = position::at_bias(trace, module, members, bias, BaseSource::Inferred)
            }
            BaseSearch::NothingFits => stated.objection = Some(Objection::NoLoadAddress),
            BaseSearch::Unknown => {}
        }
    }
    let reading = calls::best_reading(trace, module, &stated.spots);
    let trust =
        Evidence { trace, module, claim, stated: &stated, reading: &reading }.verdict(history)?;
    let StatedSpots { spots, ambiguous, has_fitting_symbol, .. } = stated;
    Ok(Fit {
        module: Arc::clone(module),
        spots,
        reading,
        ambiguous,
        rivals: if let Claim::Unnamed { rivals } = claim { rivals } else { 1 },
        is_trusted,
        trust,
        has_fitting_symbol,
    })
}

/// An earlier trace's base if this one is of the same run, and otherwise a search.
fn infer_bias(
    history: &mut History,
    trace: &PendingTrace<'_>,
    module: &Module,
    members: &[usize],
    claim: Claim,
) -> BaseSearch {
    let is_named = matches!(claim, Claim::Named { .. });
    let mut objection = None;
    let still_fits = |&&bias: &&u64| {
        let spots = position::at_bias(trace, module, members, bias, BaseSource::Inferred);
        if spots.is_empty() || (is_named && spots.len() < members.len()) {
            return false;
        }
        let reading = calls::best_reading(trace, module, &spots);
        // Within one report the load address is the same, so these frames have to fit at it.
        if reading.against > 0 && history.loaded.contains(&(module.id(), Some(bias))) {
            let astray = reading.against + reading.strays;
            objection = Some(Objection::NoCalls { astray, all: astray + reading.fits });
        }
        // One call may be luck, at a load address that only happens to be near the earlier one.
        let is_same_run = reading.fits > 1
            || trace.is_of_known_run
            || trace.raw.is_independent()
            || has_seen(history, trace, module, &spots);
        !reading.refutes && is_same_run && (reading.fits > 0 || reading.excused == 0)
    };
    let mut earlier = history.biases.get(&module.id()).into_iter().flatten();
    let earlier = earlier.find(still_fits).copied();
    objection.iter().for_each(|it| history.testimony.add_objection(module.id(), it));
    match (earlier, claim) {
        (Some(bias), _) => BaseSearch::Found(bias),
        (None, Claim::Named { .. }) => base::search(trace, module, members, true, 1),
        (None, Claim::Unnamed { rivals }) => base::search(trace, module, members, false, rivals),
    }
}

/// Whether an earlier trace had one of these very frames.
pub fn has_seen(
    history: &History,
    trace: &PendingTrace<'_>,
    module: &Module,
    spots: &[Spot],
) -> bool {
    let run = position::run_of(trace, module, spots);
    spots.iter().any(|spot| history.seen.contains(&(run, spot.offset)))
}

pub fn accept(history: &mut History, trace: &mut PendingTrace<'_>, fit: &Fit) {
    let module = &fit.module;
    if let Some(spot) = fit.spots.first() {
        module.has_been_of_use.store(true, Ordering::Relaxed);
        let run = position::run_of(trace, module, &fit.spots);
        if spot.source == BaseSource::Inferred {
            history.loaded.push(run);
        }
        if fit.reading.fits >= CONVINCING {
            history.refuted.remove(&(run, false));
        }
        // A build id needs no help from other traces, and a log may have thousands of runs.
        let needs_memory = fit.trust != Trust::BuildId || spot.source != BaseSource::Log;
        if fit.trust.is_verified() && needs_memory && !trace.raw.is_independent() {
            let calls = fit.reading.votes.iter().filter_map(|(vote, _)| vote.return_address());
            history.testimony.add_fitting(module.id(), calls);
            let was_known = history.verified.insert(run, fit.trust).is_some();
            trace.is_of_known_run |= was_known
                && run.1.is_some_and(|bias| bias != 0)
                && (fit.reading.fits > 1 || spot.source != BaseSource::Inferred);
            history.seen.extend(fit.spots.iter().map(|spot| (run, spot.offset)));
        }

        if trace.raw.is_guess() {
            let searched =
                if spot.source == BaseSource::Inferred { base::pages(module) } else { 1.0 };
            // Its addresses were tried both as they are and as adjusted ones.
            let tried = 2.0 * searched * fit.rivals as f64;
            trace.luck.push((module.id(), base::chance(module, &fit.spots, &fit.reading) * tried));
        }
        match position::bias_of(trace, module, spot) {
            Some(bias) if history.remember_bias(module.id(), bias) => trace.explain(|| {
                let base = module.image.layout.extent.start.wrapping_add(bias);
                let source = spot.source.name();
                format!("{}: used, loaded at {base:#x} (base source: {source})", module.path)
            }),
            Some(_) => {}
            None => trace.explain(|| format!("{}: used, with the offsets given", module.path)),
        }
    }
    for (spot, &(vote, pc)) in fit.spots.iter().zip(&fit.reading.votes) {
        let outcome = if vote == Vote::Stray && !fit.is_trusted {
            let message = format!("in {} no call comes before it", module.path);
            let stray = Unresolved::new(Reason::WrongBuild, message);
            Placing::Unresolved(stray.remedied_by(remedy_for_stray(trace.is_innermost(spot.index))))
        } else {
            Placing::Placed(Site {
                module: Arc::clone(module),
                offset: spot.offset,
                base_source: spot.source,
                pc: trace.forced_pc(spot.index).unwrap_or(pc),
                call: match vote {
                    Vote::For(call, end) => Some((call, end)),
                    _ => None,
                },
                is_trampoline: vote == Vote::Trampoline,
                trust: fit.trust,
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
