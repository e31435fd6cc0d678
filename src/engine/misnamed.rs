//! Finds a module by its code, where no file has its name.
//!
//! A program can give itself any name, or copy a library to a temporary one, and a debug file may
//! be stored under any. Some producers know no name at all.

use std::sync::Arc;

use bstr::ByteSlice;

use super::evidence::Claim;
use super::fit::{Fit, accept, fit};
use super::history::History;
use super::pending::PendingTrace;
use super::testimony::CONVINCING;
use super::unnamed::{Presumption, place_among};
use crate::model::frame::{ModuleRef, Offset};
use crate::symbols::locate::{file_name, is_library_name};
use crate::symbols::resolve::{Candidates, Module};
use crate::util::text::base_name;

/// What producers print for a module whose name they do not know, in lower case.
const PLACEHOLDERS: [&str; 7] =
    ["<unknown>", "<unknown module>", "[unknown]", "(null)", "?", "??", "???"];
/// Parts of the paths that copies of libraries get, in lower case.
const TEMPORARY: [&str; 3] = ["memfd:", "/proc/", ".apk"];
const TEMPORARY_FOLDERS: [&str; 4] = ["tmp", "temp", "t", "shm"];
/// A name with this many digits was made up at random.
const RANDOM_DIGITS: usize = 5;
/// A search opens every binary in the folders, so a module of one process gets only this many.
const VAIN_SEARCHES: u32 = 8;

pub fn place(
    history: &mut History,
    trace: &mut PendingTrace<'_>,
    candidates: &Candidates,
    members: &[usize],
) {
    let (wanted, first) = (&candidates.wanted, &trace.frames[members[0]]);
    if wanted.build_id.is_some()
        || (candidates.in_system && is_library_name(wanted.name()))
        || first.is_in_kernel
        || first.module_index.is_some()
    {
        return;
    }
    if !PLACEHOLDERS.iter().any(|it| wanted.path.eq_ignore_ascii_case(it.as_bytes()))
        && !wanted.path.ends_with(b".apk")
    {
        return place_one(history, trace, candidates, members);
    }
    // Such a name may stand for several modules, which their load addresses tell apart.
    let base = |&index: &usize| match (trace.frames[index].address, trace.frames[index].offset) {
        (Some(address), Some(Offset::Address(offset) | Offset::FromBase(offset))) => {
            Some(address.wrapping_sub(offset))
        }
        _ => None,
    };
    let mut by_base: Vec<(Option<u64>, usize)> =
        members.iter().map(|index| (base(index), *index)).collect();
    by_base.sort_unstable();
    // Frames that do not show their load address go with the others, if those have only one.
    let mut bases = by_base.iter().filter_map(|(base, _)| *base);
    if bases.next().is_none_or(|first| bases.all(|base| base == first)) {
        search(history, trace, candidates, members);
        return;
    }
    for module in by_base.chunk_by(|one, other| one.0 == other.0) {
        let members: Vec<usize> = module.iter().map(|(_, index)| *index).collect();
        search(history, trace, candidates, &members);
    }
}

/// Places frames that are all in one module. What an earlier trace has found serves a short one.
fn place_one(
    history: &mut History,
    trace: &mut PendingTrace<'_>,
    candidates: &Candidates,
    members: &[usize],
) {
    let earlier = history.found_as.get(&candidates.id).cloned();
    let earlier = earlier
        .and_then(|it| fit(history, trace, &it, members, Claim::Named { has_same_id: false }).ok());
    if let Some(fit) = earlier.filter(|fit| !fit.spots.is_empty()) {
        return accept(history, trace, &fit);
    }
    // Where builds fit equally well, a later trace has to compare them again.
    if let [only] = &search(history, trace, candidates, members)[..] {
        history.found_as.insert(candidates.id, Arc::clone(only));
    }
}

/// Returns the files that have proved to hold the frames `members`.
fn search(
    history: &mut History,
    trace: &mut PendingTrace<'_>,
    candidates: &Candidates,
    members: &[usize],
) -> Vec<Arc<Module>> {
    let modules = trace.modules;
    if trace.raw.is_independent() {
        return Vec::new();
    }
    let may_be_it = |fit: &Fit| !is_sibling(fit, &candidates.wanted);
    // A program that was given by hand is more likely the log's than a sibling of that.
    let may_be_operand = |fit: &Fit| !fit.module.is_library() || may_be_it(fit);
    let found = place_among(
        history,
        trace,
        modules.operands(),
        members,
        Presumption::Only(&may_be_operand),
    )
    .fitting;
    let vain = history.vain_searches.get(&candidates.id).copied().unwrap_or(0);
    if !found.is_empty()
        || members.len() < CONVINCING
        || vain >= VAIN_SEARCHES
        || trace.settings.search.folders.is_empty()
    {
        return found;
    }

    let found =
        place_among(history, trace, modules.in_folders(), members, Presumption::Only(&may_be_it))
            .fitting;
    history.vain_searches.insert(candidates.id, if found.is_empty() { vain + 1 } else { 0 });
    found
}

/// Whether the file is more likely another module of the same build. Tests and plugins that are
/// made from one pattern have the same calls in the same places, and only their names differ.
fn is_sibling(fit: &Fit, wanted: &ModuleRef) -> bool {
    let image = &fit.module.image;
    let name = file_name(&image.path);
    let may_be_title = wanted.name() == wanted.path && !is_library_name(wanted.name())
        || wanted.name().find_byteset(" :").is_some()
        || wanted.path.starts_with(b"/proc/");
    if may_be_title || (fit.module.is_library() && may_be_copy(wanted)) {
        return false;
    }
    let stem = |name: &[u8]| {
        name.strip_prefix(b"lib").unwrap_or(name).split_str(".").next().unwrap_or_default().to_vec()
    };
    let is_named_after_source = |position: usize| {
        let lookup = fit.module.lookup(fit.site(position).lookup_address());
        let mut files = lookup.frames.iter().filter_map(|frame| frame.file());
        files.any(|file| stem(base_name(file.as_bytes())) == stem(name))
    };
    // A library goes by its own name, unless it is stored as a debug file.
    let has_own_name = match &image.soname {
        Some(soname) => soname != wanted.name(),
        None => is_library_name(name) && stem(name) != stem(wanted.name()),
    };
    has_own_name || (0..fit.spots.len()).any(is_named_after_source)
}

/// Whether the log's path is like those under which programs load a copy of a library.
fn may_be_copy(wanted: &ModuleRef) -> bool {
    let path = wanted.path.to_ascii_lowercase();
    let folder = path.rsplit(|byte| b"/\\".contains(byte)).nth(1).unwrap_or_default();
    path.ends_with(b".tmp")
        || TEMPORARY.iter().any(|part| path.contains_str(part))
        || TEMPORARY_FOLDERS.iter().any(|name| folder == name.as_bytes())
        || wanted.name().iter().filter(|byte| byte.is_ascii_digit()).count() >= RANDOM_DIGITS
}
