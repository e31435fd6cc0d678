//! Chooses, among the files that may be a module, the one that ran.

use std::sync::Arc;

use super::evidence::Claim;
use super::fit::{Fit, accept, fit, has_seen};
use super::history::History;
use super::pending::PendingTrace;
use super::position::run_of;
use super::testimony::CONVINCING;
use super::{age, twins};
use crate::model::answer::{Reason, Remedy, Trust, Unresolved};
use crate::model::source::SourceFrame;
use crate::symbols::locate::{Tier, is_same_build};
use crate::symbols::resolve::{Candidates, Module};

/// What became of a module that this machine's system libraries were tried for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnHost {
    NotTried,
    Refuted,
    /// With how many of the trace's clues are in its favour.
    Used(usize),
    HasSameId,
}

pub fn place_named(
    history: &mut History,
    trace: &mut PendingTrace<'_>,
    candidates: &Candidates,
    members: &[usize],
) -> OnHost {
    let claim = Claim::Named { has_same_id: candidates.wanted.build_id.is_some() };
    // A lone address cannot judge a file, so it goes by the trace that it remarks on.
    let earlier = history.verdicts.get(&candidates.id).filter(|_| trace.raw.is_independent());
    let mut on_host = OnHost::NotTried;
    let chosen = match earlier.cloned() {
        Some(verdict) => verdict.and_then(|modules| {
            let mut fit = |module| {
                fit(history, trace, module, members, claim).map_err(|it| it.against(module))
            };
            let best = fit(&modules[0])?;
            twins::join(best, modules[1..].iter().flat_map(fit).collect())
        }),
        None => {
            let chosen = choose(history, trace, candidates, members, claim, &mut on_host);
            let modules = |fit: &Fit| {
                [fit].into_iter().chain(&fit.twins).map(|it| Arc::clone(&it.module)).collect()
            };
            let verdict = chosen.as_ref().map(modules);
            history.verdicts.insert(candidates.id, verdict.map_err(Unresolved::clone));
            chosen
        }
    };
    match chosen {
        Ok(fit) => {
            accept(history, trace, &fit);
            let is_unplaced = |index: &&usize| !fit.places(**index);
            let unplaced: Vec<usize> = members.iter().filter(is_unplaced).copied().collect();
            if !unplaced.is_empty() {
                trace.refuse(&unplaced, &why_unplaced(trace, &fit.module, unplaced[0]));
            }
        }
        Err(unresolved)
            if unresolved.remedy.is_none()
                && candidates.wanted.build_id.is_some()
                && trace.settings.search.could_fetch() =>
        {
            trace.refuse(members, &unresolved.remedied_by(Remedy::Fetch));
        }
        Err(unresolved) => trace.refuse(members, &unresolved),
    }
    on_host
}

fn choose(
    history: &mut History,
    trace: &PendingTrace<'_>,
    candidates: &Candidates,
    members: &[usize],
    claim: Claim,
    on_host: &mut OnHost,
) -> Result<Fit, Unresolved> {
    let (mut first_refusal, mut unchecked, mut refused) = (None, None, Vec::new());
    for (builds, tier) in trace.modules.tiers(candidates).zip(Tier::ALL) {
        let mut fits = Vec::new();
        let sysroot = trace.settings.search.sysroot.as_ref();
        let is_hosts = |module: &Module| {
            tier == Tier::Host
                && module.in_system
                && sysroot.is_none_or(|root| !module.image.path.starts_with(root))
        };
        if tier == Tier::Host
            && candidates.in_system
            && sysroot.is_none()
            && builds.unresolved.as_ref().is_some_and(|it| it.reason == Reason::WrongBuild)
        {
            *on_host = OnHost::Refuted;
        }
        for module in &builds.modules {
            match fit(history, trace, module, members, claim) {
                Ok(fit) => fits.push(fit),
                Err(objection) => {
                    if is_hosts(module) && objection.refutes() {
                        *on_host = OnHost::Refuted;
                    }
                    first_refusal.get_or_insert_with(|| objection.against(module));
                    refused.push(module.image.source.platform());
                }
            }
        }
        // A stale binary does not make way for its namesake from another system.
        fits.retain(|fit| {
            refused.is_empty()
                || refused.contains(&fit.module.image.source.platform())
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
        let is_same_run = |fit: &Fit| {
            let run = run_of(trace, &fit.module, &fit.spots);
            earlier.is_some_and(|modules| modules.iter().any(|it| it.id() == fit.module.id()))
                && (trace.is_of_known_run
                    || has_seen(history, trace, &fit.module, &fit.spots)
                    || (run.1.is_some_and(|bias| bias != 0) && history.verified.contains_key(&run)))
        };
        let mut best = best(fits, candidates, is_same_run)?;
        if let Some(found) =
            best.take_if(|fit| tier == Tier::Folders && !fit.is_trusted && !candidates.in_system)
        {
            best = Some(against_own_path(history, trace, candidates, members, found)?);
        }
        if let Some(fit) = best.as_ref().filter(|fit| is_hosts(&fit.module)) {
            *on_host = match fit.trust {
                Trust::BuildId => OnHost::HasSameId,
                // A symbol at its very offset is no more likely to be luck than two calls are.
                trust if trust.is_verified() && fit.has_fitting_symbol => {
                    OnHost::Used(fit.reading.fits + 2)
                }
                trust => OnHost::Used(fit.reading.fits.max(trust.is_verified().into())),
            };
        }
        match best {
            Some(fit) if fit.is_trusted || fit.module.shows_calls() => return Ok(fit),
            fit => unchecked = unchecked.or(fit),
        }
    }
    let not_found =
        || Unresolved::new(Reason::NotFound, "not found; pass the folder that holds it");
    unchecked.ok_or_else(|| first_refusal.unwrap_or_else(not_found))
}

/// Chooses between the file that was `found` in a folder and another build at the log's own path.
/// That one ran if it fits and has been there since before the log, and is a rebuild if it came later.
fn against_own_path(
    history: &mut History,
    trace: &PendingTrace<'_>,
    candidates: &Candidates,
    members: &[usize],
    found: Fit,
) -> Result<Fit, Unresolved> {
    let is_other = |it: &&Arc<Module>| {
        it.id() != found.module.id() && !is_same_build(&it.image, &found.module.image)
    };
    let own = trace.modules.tier(candidates, Tier::Host).modules.iter().find(is_other);
    let claim = Claim::Named { has_same_id: false };
    let own = own.and_then(|module| fit(history, trace, module, members, claim).ok());
    let Some(own) =
        own.filter(|own| own.reading.fits >= found.reading.fits && !own.spots.is_empty())
    else {
        return Ok(found);
    };
    let has_same_names = |one: &[SourceFrame], other: &[SourceFrame]| {
        one.last().zip(other.last()).is_none_or(|(one, other)| one.function == other.function)
    };
    let names_differ = !twins::differing(&found, &own, has_same_names).is_empty();
    match [&own, &found].map(|it| age::is_newer_than_log(trace, &it.module)) {
        [Some(false), Some(true)] => Ok(own),
        [Some(false), _] if names_differ => Ok(own),
        [Some(true), Some(false)] => Ok(found),
        _ if names_differ => twins::join(found, vec![own]),
        // Lines are numbered as in the build that was given.
        _ => Ok(found),
    }
}

/// The fit that the evidence singles out, with any that are as good. A short trace goes by an earlier one of the same run.
fn best(
    mut fits: Vec<Fit>,
    candidates: &Candidates,
    is_same_run: impl Fn(&Fit) -> bool,
) -> Result<Option<Fit>, Unresolved> {
    let shared_folders = |fit: &Fit| {
        let components = |path| str::rsplit(path, ['/', '\\']).skip(1);
        let pairs = components(&fit.module.path).zip(components(&candidates.path));
        pairs.take_while(|(one, other)| one == other && !matches!(*one, "" | "." | "..")).count()
    };
    let rank = |fit: &Fit| {
        let is_convincing = fit.reading.fits >= CONVINCING;
        let was_chosen = !is_convincing && is_same_run(fit);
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
    let mut fits = fits.into_iter();
    match fits.next() {
        Some(best) if !best.spots.is_empty() => twins::join(best, fits.collect()).map(Some),
        best => Ok(best),
    }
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
