//! Places frames that name no module among the binaries that were given.

use std::sync::Arc;

use super::base::{NEGLIGIBLE, chance};

use super::evidence::Claim;
use super::fit::{Fit, accept, fit};
use super::history::History;
use super::objection::Objection;
use super::pending::PendingTrace;
use super::placement::Placing;
use super::{position, twins};
use crate::model::answer::{BaseSource, Reason, Remedy, Unresolved};

use crate::symbols::resolve::{Builds, Module};

/// What is taken for granted about some binaries, before the frames are tried in them.
#[derive(Clone, Copy)]
pub enum Presumption<'a> {
    /// They were given by hand, and so have run.
    HaveRun,
    /// Each has to prove that it ran.
    Nothing,
    /// The same, and it has to pass this test too.
    Only(&'a dyn Fn(&Fit) -> bool),
}

/// What became of some binaries.
pub struct Tried {
    pub fitting: Vec<Arc<Module>>,
    /// Those that the frames do not fit, with the reason.
    refuted: Vec<(Arc<Module>, Objection)>,
}

pub fn place_unnamed(history: &mut History, trace: &mut PendingTrace<'_>, members: &[usize]) {
    let modules = trace.modules;
    let open = |trace: &PendingTrace<'_>| -> Vec<usize> {
        let is_open = |index: &usize| matches!(trace.placements[*index].outcome, Placing::Open);
        members.iter().copied().filter(is_open).collect()
    };
    let presumption =
        if trace.raw.is_guess() { Presumption::Nothing } else { Presumption::HaveRun };
    let mut refuted = place_among(history, trace, modules.operands(), members, presumption).refuted;
    let mut tried = modules.operands().modules.len();
    let rest = open(trace);
    let search = &trace.settings.search;
    // One address that nothing else vouches for is not worth opening a whole folder.
    let is_wanted = |&index: &usize| trace.frames[index].is_raw() && !trace.frames[index].doubtful;
    if !search.folders.is_empty() && (rest.iter().any(is_wanted) || rest.len() > 2) {
        refuted.extend(
            place_among(history, trace, modules.in_folders(), &rest, Presumption::Nothing).refuted,
        );
        tried += modules.in_folders().modules.len();
    }
    let rest = open(trace);
    if rest.is_empty() {
        return;
    }
    let unresolved = if let Some(unreadable) = &modules.operands().unresolved {
        unreadable.clone()
    } else if search.files.is_empty() && search.folders.is_empty() {
        Unresolved::new(Reason::NotFound, "pass the program, or the folder that holds it")
    } else if rest.iter().all(|&index| trace.frames[index].address.is_none()) {
        Unresolved::new(
            Reason::NoSymbol,
            "no binary given has that function; pass the one that does",
        )
    } else if refuted.len() == tried
        && let Some(why) = as_wrong_build(trace, &refuted)
    {
        why
    } else {
        Unresolved::new(Reason::UnknownBase, "they could not be placed in the binaries given")
            .remedied_by(Remedy::GiveOtherBinariesOrMaps)
    };
    trace.refuse(&rest, &unresolved);
}

/// The reason for frames that every binary has been `refuted` for. There is none if one of the
/// user's binaries holds other frames of the trace, since these are then another module's.
fn as_wrong_build(
    trace: &PendingTrace<'_>,
    refuted: &[(Arc<Module>, Objection)],
) -> Option<Unresolved> {
    if trace.placements.iter().filter_map(|it| it.position()).any(|site| !site.module.in_system) {
        return None;
    }
    match refuted {
        [] => None,
        [(only, objection)] => Some(objection.against(only)),
        _ => Some(Unresolved::new(
            Reason::WrongBuild,
            "none of the binaries given is the build that ran; pass that build",
        )),
    }
}

/// Tries the frames `members` in each of `builds`, and places them where they fit.
pub fn place_among(
    history: &mut History,
    trace: &mut PendingTrace<'_>,
    builds: &Builds,
    members: &[usize],
    presumption: Presumption<'_>,
) -> Tried {
    let (is_given, mut refuted) = (matches!(presumption, Presumption::HaveRun), Vec::new());
    let rivals = builds.modules.len();
    let (mut fits, mut refusals): (Vec<Fit>, Vec<(Vec<usize>, Unresolved)>) =
        (Vec::new(), Vec::new());
    for module in &builds.modules {
        // A frame with only a symbol belongs to whichever module has that symbol.
        let is_claimed = |index: &usize| match &trace.frames[*index] {
            frame if frame.offset.is_some() => true,
            frame => {
                frame.symbol.as_ref().is_none_or(|s| !module.functions_named(&s.name).is_empty())
            }
        };
        let claimed: Vec<usize> = members.iter().copied().filter(is_claimed).collect();
        match fit(history, trace, module, &claimed, Claim::Unnamed { rivals }) {
            Ok(fit) => {
                let is_proven = |fit: &Fit| match fit.spots.first().map(|spot| spot.source) {
                    Some(BaseSource::Fixed | BaseSource::Log) => {
                        chance(module, &fit.spots, &fit.reading) * rivals as f64 <= NEGLIGIBLE
                    }
                    source => source.is_some(),
                };
                let is_taken = match presumption {
                    Presumption::HaveRun => true,
                    Presumption::Nothing => is_proven(&fit),
                    Presumption::Only(passes) => is_proven(&fit) && passes(&fit),
                };
                fits.extend(is_taken.then_some(fit));
            }
            Err(objection) if is_given && objection != Objection::NoLoadAddress => {
                let spots = position::stated(trace, module, &claimed).spots;
                let inside: Vec<usize> = spots.iter().map(|spot| spot.index).collect();
                refusals.push((
                    if inside.is_empty() { claimed } else { inside },
                    objection.against(module),
                ));
            }
            Err(objection) => refuted.push((Arc::clone(module), objection)),
        }
    }
    for (inside, unresolved) in &refusals {
        trace.refuse(inside, unresolved);
    }
    for fit in &fits {
        accept(history, trace, fit);
    }
    for (position, one) in fits.iter().enumerate() {
        for other in fits[..position]
            .iter()
            .filter(|other| one.spots.iter().any(|spot| other.places(spot.index)))
        {
            // A frame that only one of them holds is not contested.
            let is_in_other =
                |index: &usize| other.spots.binary_search_by_key(index, |s| s.index).is_ok();
            let mut contested = twins::differing(one, other, twins::is_same_answer);
            contested.retain(is_in_other);
            trace.refuse(&contested, &twins::ambiguous(&other.module, &one.module));
        }
    }
    fits.retain(|fit| !fit.spots.is_empty());
    Tried { fitting: fits.into_iter().map(|fit| fit.module).collect(), refuted }
}
