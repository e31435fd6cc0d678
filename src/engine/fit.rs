//! Tries one file for some frames of a trace.

use std::sync::Arc;

use super::age;
use super::base::{self, BaseSearch};
use super::calls::{self, Ballot};
use super::evidence::{Claim, Evidence};
use super::history::History;
use super::objection::{Objection, remedy_for_stray};
use super::pending::PendingTrace;
use super::placement::{Placing, Site};
use super::position::{self, Spot, StatedSpots};
use super::source_line::{self, SharedCall};
use super::testimony::CONVINCING;
use super::vote::Vote;
use crate::model::answer::{BaseSource, Reason, Remedy, Trust, Unresolved};
use crate::model::frame::{PcKind, Reliability};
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
    /// The frames that get no answer from it all the same, and why.
    pub withheld: Vec<(usize, Unresolved)>,
    /// The other builds that fit as well.
    pub twins: Vec<Fit>,
    shared_call: Option<SharedCall>,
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
            || self.withheld.iter().any(|(withheld, _)| *withheld == index)
    }

    /// Where the frame of `spots[position]` lies.
    pub fn site(&self, position: usize) -> Site {
        let (spot, (vote, pc)) = (self.spots[position], self.reading.votes[position]);
        let call = match vote {
            Vote::For(call, end) => Some((call, end)),
            _ => None,
        };
        let looked_up = pc.lookup_address(spot.offset, self.module.image.arch);
        let meant = match (&self.shared_call, call) {
            (Some(shared), _) if shared.index == spot.index => shared.address,
            // No call is shorter than two bytes, but a producer may have taken off more.
            (_, Some((_, end))) if pc == PcKind::Adjusted && end.wrapping_sub(looked_up) > 2 => {
                end - 1
            }
            _ => looked_up,
        };
        Site {
            module: Arc::clone(&self.module),
            offset: spot.offset,
            base_source: spot.source,
            pc,
            shift: meant.wrapping_sub(looked_up),
            call,
            is_trampoline: vote == Vote::Trampoline,
            trust: self.trust,
        }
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
    let (shared_call, other_line) = match source_line::check(trace, module, &stated.spots, &reading)
    {
        Ok(shared_call) => (shared_call, None),
        Err(objection) => (None, Some(objection)),
    };
    let trust = Evidence { trace, module, claim, stated: &stated, reading: &reading, other_line }
        .verdict(history)?;
    let StatedSpots { spots, ambiguous, fitting_symbols, .. } = stated;
    let mut withheld = Vec::new();
    for index in ambiguous {
        let advice =
            format!("several functions of {} have that name; give an address instead", module.path);
        withheld.push((index, Unresolved::new(Reason::Ambiguous, advice)));
    }
    if !is_trusted && trust != Trust::BuildId {
        for (spot, &vote) in spots.iter().zip(&reading.votes) {
            withheld.extend(why_astray(trace, module, spot, vote).map(|why| (spot.index, why)));
        }
    }
    for (spot, (vote, _)) in spots.iter().zip(&reading.votes) {
        if trace.frames[spot.index].reliability == Reliability::Scanned
            && !matches!(vote, Vote::For(..))
        {
            let message =
                "it was found by scanning the stack, and no call is known to come before it";
            withheld.push((spot.index, Unresolved::new(Reason::Unverified, message)));
        }
    }
    Ok(Fit {
        module: Arc::clone(module),
        spots,
        reading,
        withheld,
        twins: Vec::new(),
        shared_call,
        rivals: if let Claim::Unnamed { rivals } = claim { rivals } else { 1 },
        is_trusted,
        trust,
        has_fitting_symbol: fitting_symbols > 0,
    })
}

/// Why a frame that does not fit gets no answer from a file that the others do fit.
fn why_astray(
    trace: &PendingTrace<'_>,
    module: &Module,
    spot: &Spot,
    vote: (Vote, PcKind),
) -> Option<Unresolved> {
    let path = &module.path;
    let (message, remedy) = match vote {
        (Vote::Stray, PcKind::Exact) => {
            (format!("in {path} no instruction begins there"), Remedy::GiveBuildIfRebuilt)
        }
        (Vote::Stray, _) => (
            format!("in {path} no call comes before it"),
            remedy_for_stray(trace.is_innermost(spot.index)),
        ),
        (Vote::Unlisted, _) => {
            let message = format!("{path} lists no call there; pass its binary too");
            return Some(Unresolved::new(Reason::Unverified, message));
        }
        _ if age::cannot_have_faulted(trace, module, spot, vote) => (
            format!("{path} is newer than the log, and its instruction there cannot fault"),
            Remedy::GiveBuildIfRebuilt,
        ),
        _ => return None,
    };
    Some(Unresolved::new(Reason::WrongBuild, message).remedied_by(remedy))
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
    // A remark has only one address, so it goes by the stacks of its own report.
    let is_of_this_report =
        |bias| trace.raw.is_independent() && history.loaded.contains(&(module.id(), Some(bias)));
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
            || is_of_this_report(bias)
            || has_seen(history, trace, module, &spots);
        !reading.refutes && is_same_run && (reading.fits > 0 || reading.excused == 0)
    };
    let mut earlier = history.biases.get(&module.id()).into_iter().flatten();
    let earlier = earlier.find(still_fits).copied();
    if let Some(objection) = &objection {
        history.testimony.add_objection(module.id(), objection);
    }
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
    for fit in fit.twins.iter().chain([fit]) {
        remember(history, trace, fit);
    }
    for (position, spot) in fit.spots.iter().enumerate() {
        let mut site = fit.site(position);
        if let Some(pc) = trace.forced_pc(spot.index).filter(|pc| *pc != site.pc) {
            (site.pc, site.shift) = (pc, 0);
        }
        trace.placements[spot.index].outcome = Placing::Placed(site);
    }
    for (index, why) in &fit.withheld {
        trace.refuse(&[*index], why);
    }
}

/// Notes what `fit` has shown, for the traces to come.
fn remember(history: &mut History, trace: &mut PendingTrace<'_>, fit: &Fit) {
    let module = &fit.module;
    if let Some(spot) = fit.spots.first() {
        module.has_been_of_use.store(true, Ordering::Relaxed);
        let run = position::run_of(trace, module, &fit.spots);
        if !history.loaded.contains(&run) {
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

        if trace.is_tentative() {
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
}
