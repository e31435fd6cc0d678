//! Places frames that name no module, or none that is found, among the binaries that were given.

use super::base::{NEGLIGIBLE, chance};
use super::choose::ambiguous;
use super::evidence::Claim;
use super::fit::{Fit, accept, fit};
use super::history::History;
use super::pending::PendingTrace;
use super::placement::Placing;
use super::position;
use super::testimony::CONVINCING;
use crate::model::answer::{BaseSource, Reason, Remedy, Unresolved};
use crate::model::frame::ModuleRef;
use crate::symbols::resolve::Builds;
use bstr::ByteSlice;

pub fn place_unnamed(history: &mut History, trace: &mut PendingTrace<'_>, members: &[usize]) {
    let modules = trace.modules;
    let open = |trace: &PendingTrace<'_>| -> Vec<usize> {
        let is_open = |index: &usize| matches!(trace.placements[*index].outcome, Placing::Open);
        members.iter().copied().filter(is_open).collect()
    };
    place_among(history, trace, modules.operands(), members, !trace.raw.is_guess());
    let rest = open(trace);
    let search = &trace.settings.search;
    // One address that nothing else vouches for is not worth opening a whole folder.
    let is_wanted = |&index: &usize| trace.frames[index].is_raw() && !trace.frames[index].doubtful;
    if !search.folders.is_empty() && (rest.iter().any(is_wanted) || rest.len() > 2) {
        place_among(history, trace, modules.in_folders(), &rest, false);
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
    } else {
        Unresolved::new(Reason::UnknownBase, "they could not be placed in the binaries given")
            .remedied_by(Remedy::GiveOtherBinariesOrMaps)
    };
    trace.refuse(&rest, &unresolved);
}

/// A program can give itself any name, so if that finds no file, a binary may prove that it ran.
pub fn place_misnamed(
    history: &mut History,
    trace: &mut PendingTrace<'_>,
    wanted: &ModuleRef,
    members: &[usize],
) {
    let (modules, name) = (trace.modules, wanted.name().to_ascii_lowercase());
    let is_library =
        [".so", ".dll", ".dylib", ".ko", ".node"].iter().any(|it| name.contains_str(it));
    let first = &trace.frames[members[0]];
    if is_library
        || wanted.build_id.is_some()
        || trace.raw.is_independent()
        || first.is_in_kernel
        || first.module_index.is_some()
    {
        return;
    }
    place_among(history, trace, modules.operands(), members, false);
    // A real path is more likely that of a missing program, whose siblings may share its code.
    let may_be_title = wanted.name() == wanted.path
        || name.find_byteset(" :").is_some()
        || wanted.path.starts_with(b"/proc/");
    let is_placed = members.iter().any(|&index| trace.placements[index].position().is_some());
    if may_be_title
        && !is_placed
        && members.len() >= CONVINCING
        && !trace.settings.search.folders.is_empty()
    {
        place_among(history, trace, modules.in_folders(), members, false);
    }
}

/// A binary given by hand is taken to have run. One in a folder has to prove it.
fn place_among(
    history: &mut History,
    trace: &mut PendingTrace<'_>,
    builds: &Builds,
    members: &[usize],
    is_given: bool,
) {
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
                if is_given || is_proven(&fit) {
                    fits.push(fit);
                }
            }
            Err(objection) if is_given => {
                let spots = position::stated(trace, module, &claimed).spots;
                let inside: Vec<usize> = spots.iter().map(|spot| spot.index).collect();
                refusals.push((
                    if inside.is_empty() { claimed } else { inside },
                    objection.against(module),
                ));
            }
            Err(_) => {}
        }
    }
    for (inside, unresolved) in &refusals {
        trace.refuse(inside, unresolved);
    }
    for fit in &fits {
        accept(history, trace, fit);
    }
    for (position, one) in fits.iter().enumerate() {
        for other in &fits[..position] {
            let is_in_other =
                |index: &usize| other.spots.binary_search_by_key(index, |s| s.index).is_ok();
            let contested: Vec<usize> =
                one.spots.iter().map(|spot| spot.index).filter(is_in_other).collect();
            if !contested.is_empty() {
                trace.refuse(&contested, &ambiguous(&other.module, &one.module));
            }
        }
    }
}
