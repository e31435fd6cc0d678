//! The call check: in the file that ran, every return address follows a call.

use super::pending::PendingTrace;
use super::position::{Spot, is_inside, offset_at};

use super::returns::{may_be_instruction, pc_kind, returns_of, ways};
use super::testimony::CONVINCING;
use super::vote::Vote;
use super::way::Way;
use super::{call_sites, signals};
use crate::model::frame::{Arch, Link, PcKind, Reliability, Subject};
use crate::symbols::image::call;
use crate::symbols::resolve::Module;

/// A crash handler's own frames are fewer than this.
const HANDLER_FRAMES: usize = 8;
/// An unwinder that has lost its way gives up within this many frames.
const JUNK_FRAMES: usize = 2;
/// A kernel replaces a call to a thunk by a shorter one, and fills up to this many bytes after it.
const PATCHED_BYTES: u64 = 4;

pub struct Ballot {
    /// For each spot.
    pub votes: Vec<(Vote, PcKind)>,
    /// How many distinct addresses follow a call.
    pub fits: usize,
    pub against: usize,
    /// The junk that ends a trace counts as one.
    pub strays: usize,
    pub excused: usize,
    pub patched: usize,
    pub unlisted: usize,
    /// The file is not the one that ran, or this is not where it was.
    pub refutes: bool,
}

/// The reading that speaks best for the file.
pub fn best_reading(trace: &PendingTrace<'_>, module: &Module, spots: &[Spot]) -> Ballot {
    let mut readings =
        ways(trace, spots.iter().map(|spot| spot.index)).map(|way| read(trace, module, spots, way));
    let first = readings.next().unwrap_or_else(|| read(trace, module, spots, Way::Stated));
    let doubts = |reading: &Ballot| (reading.against + reading.strays, reading.excused);
    readings.fold(first, |best, next| if doubts(&next) < doubts(&best) { next } else { best })
}

pub fn read(trace: &PendingTrace<'_>, module: &Module, spots: &[Spot], way: Way) -> Ballot {
    let mut votes: Vec<(Vote, PcKind)> = Vec::with_capacity(spots.len());
    for (position, spot) in spots.iter().enumerate() {
        let follows_trampoline = || match position.checked_sub(1) {
            _ if trace.frames[spot.index].link != Link::Adjacent => Some(false),
            Some(previous) if spots[previous].index + 1 == spot.index => {
                Some(votes[previous].0 == Vote::Trampoline)
            }
            _ if spot.index == 0 => Some(false),
            _ => signals::is_trampoline(trace, spot.index - 1, module.image.arch),
        };
        let mut vote = vote(trace, module, spot, way, follows_trampoline());
        let is_interrupted = matches!(vote, (Vote::Abstains, PcKind::Exact) | (Vote::Excused, _));
        let is_checked = trace.frames[spot.index].subject == Subject::Code && !trace.raw.is_query();
        if is_interrupted
            && is_checked
            && !may_be_instruction(trace, module, spot.index, spot.offset, way)
        {
            vote = (Vote::Stray, vote.1);
        }
        votes.push(vote);
    }
    excuse_inserted_pc(trace, module, spots, &mut votes);
    let junk = junk_at_end(trace, spots, &votes);
    let first_junk = votes.len() - junk;
    votes[first_junk..].iter_mut().for_each(|vote| vote.0 = Vote::Stray);
    let distinct = |wanted: fn(Vote) -> bool| {
        let counted = spots.iter().zip(&votes).take(first_junk + 1);
        let mut chosen = counted.filter(|(_, (vote, _))| wanted(*vote)).peekable();
        if chosen.peek().is_none() {
            return 0;
        }
        let mut offsets: Vec<u64> = chosen.map(|(spot, _)| spot.offset).collect();
        offsets.sort_unstable();
        offsets.dedup();
        offsets.len()
    };
    let fits = distinct(|vote| matches!(vote, Vote::For(..)));
    let (against, strays) =
        (distinct(|vote| vote == Vote::Against), distinct(|vote| vote == Vote::Stray));
    // One stray frame proves nothing if the rest of the trace cannot be luck.
    let is_vouched_for = || {
        if !module.shows_calls() {
            return spots.len() > 1;
        }
        fits >= CONVINCING
            || (junk < 2 && (0..spots.len()).any(|caller| is_linked(module, spots, &votes, caller)))
    };
    let (patched, unlisted) =
        (distinct(|vote| vote == Vote::Patched), distinct(|vote| vote == Vote::Unlisted));
    let refutes = against > 0
        || strays > 1
        || (strays == 1 && !is_vouched_for())
        || patched > fits.max(1)
        || unlisted >= fits.max(2);
    Ballot {
        fits,
        against,
        strays,
        patched,
        unlisted,
        excused: distinct(|vote| vote == Vote::Excused),
        refutes,
        votes,
    }
}

/// How many of `spots` end the trace without following calls. In code that keeps no frame pointers,
/// an unwinder that relies on them takes whatever it finds for callers, until it gives up.
fn junk_at_end(trace: &PendingTrace<'_>, spots: &[Spot], votes: &[(Vote, PcKind)]) -> usize {
    let from_end = spots.iter().zip(votes).rev().zip((0..=trace.outermost).rev());
    let is_junk = |&((spot, &(vote, pc)), index): &((&Spot, &(Vote, PcKind)), usize)| {
        spot.index == index && matches!(vote, Vote::Stray | Vote::Against) && pc != PcKind::Exact
    };
    match from_end.take_while(is_junk).count() {
        // With nothing else in the module, or more than an unwinder makes up, they speak against it.
        count if count == spots.len() || count > JUNK_FRAMES => 0,
        count => count,
    }
}

/// Whether `read` would refute a module without signal trampolines at `bias`, told without its code.
///
/// It would if a frame between two others of the module follows no call, and nothing excuses that:
/// it is not exact, not repeated, and not the target of a call in the frame below it.
pub fn is_sure_to_refute(
    trace: &PendingTrace<'_>,
    module: &Module,
    members: &[usize],
    (way, bias): (Way, u64),
    follows_call: impl Fn(usize) -> bool,
) -> bool {
    let offset = |index: usize| offset_at(trace, module, index, bias);
    members.array_windows().any(|&[above, index, below]| {
        let is_astray = |index: usize| !follows_call(index) && !trace.frames[index].is_in_kernel;
        above + 1 == index
            && [above, index, below].iter().all(|&it| is_inside(module, offset(it)))
            && is_astray(index)
            && is_astray(below)
            && index + JUNK_FRAMES <= trace.outermost
            && trace.frames[index].link != Link::Hole
            && trace.frames[index].subject == Subject::Code
            && pc_kind(trace, index, way) != PcKind::Exact
            && members.iter().all(|&other| other == index || offset(other) != offset(index))
    })
}

/// Crash handlers often write the faulting address into their trace: over the trampoline's, over
/// their own, or as a further first frame.
fn excuse_inserted_pc(
    trace: &PendingTrace<'_>,
    module: &Module,
    spots: &[Spot],
    votes: &mut [(Vote, PcKind)],
) {
    let is_near_top = |position: &usize| trace.raw.depth + spots[*position].index < HANDLER_FRAMES;
    for position in (0..spots.len()).take_while(is_near_top) {
        if !matches!(votes[position], (Vote::Against | Vote::Stray, PcKind::Return)) {
            continue;
        }
        let offset = spots[position].offset;
        let Some(function) = module.function_at(offset).map(|it| it.address) else { continue };
        if module.begins_instruction(offset) == Some(false) {
            continue;
        }
        let copies = spots[position..].iter().take_while(|it| it.offset == offset).count();
        let is_known = spots
            .iter()
            .zip(&*votes)
            .any(|(it, &vote)| it.offset == offset && vote == (Vote::Abstains, PcKind::Exact));
        let is_called = match votes.get(position + copies) {
            Some((Vote::For(call, _), _)) => call
                .target
                .is_some_and(|to| signals::owner(module, to) == signals::owner(module, offset)),
            _ => false,
        };
        // An edit to this function alone would look the same, but it would still call the one above.
        let is_repeated = copies == 2 && module.reaches(function, function, false) != Some(true);
        let above = position.checked_sub(1).filter(|&it| {
            spots[it].index + 1 == spots[position].index && matches!(votes[it].0, Vote::For(..))
        });
        let handler = above.and_then(|it| module.function_at(spots[it].offset.wrapping_sub(1)));
        let is_cut_off =
            || handler.is_some_and(|it| module.reaches(function, it.address, false) == Some(false));
        if is_known || (is_called && (is_repeated || is_cut_off())) {
            votes[position..position + copies].fill((Vote::Excused, PcKind::Exact));
        } else if is_repeated {
            votes[position..position + copies].fill((Vote::Stray, PcKind::Return));
        }
    }
}

/// Whether the call at `spots[caller]` goes straight to the function of the frame above it.
pub fn is_linked(module: &Module, spots: &[Spot], votes: &[(Vote, PcKind)], caller: usize) -> bool {
    let callee =
        caller.checked_sub(1).filter(|&callee| spots[callee].index + 1 == spots[caller].index);
    let (Some(callee), Vote::For(call, _)) = (callee, votes[caller].0) else {
        return false;
    };
    let address = votes[callee].1.lookup_address(spots[callee].offset, module.image.arch);
    !matches!(votes[callee].0, Vote::Stray | Vote::Against)
        && module.function_at(address).is_some_and(|function| call.target == Some(function.address))
}

fn vote(
    trace: &PendingTrace<'_>,
    module: &Module,
    spot: &Spot,
    way: Way,
    follows_trampoline: Option<bool>,
) -> (Vote, PcKind) {
    let (image, pc) = (&module.image, pc_kind(trace, spot.index, way));
    if trace.raw.is_independent() || trace.frames[spot.index].subject != Subject::Code {
        return (Vote::Abstains, pc);
    }
    let in_code = image.code.contains(pc.lookup_address(spot.offset, image.arch));
    if starts_trampoline(module, spot.offset) {
        return (Vote::Trampoline, PcKind::Exact);
    } else if pc == PcKind::Exact || (in_code && follows_trampoline == Some(true)) {
        return (Vote::Abstains, PcKind::Exact);
    }
    let mut returns = returns_of(trace, module, spot.index, spot.offset, way);
    if in_code
        && !module.shows_calls()
        && let Some(vote) = call_sites::vote(trace, module, spot.index, returns.clone())
    {
        let may_be_interrupted = vote == Vote::Unlisted && follows_trampoline.is_none();
        return (if may_be_interrupted { Vote::Abstains } else { vote }, pc);
    }
    if let Some(vote) =
        returns.clone().find_map(|end| Some(Vote::For(module.call_ending_at(end)?, end)))
    {
        return (vote, pc);
    }

    let is_no_evidence = match trace.frames[spot.index].reliability {
        Reliability::Sound => false,
        Reliability::MayLieOutside => {
            !in_code || module.lookup(pc.lookup_address(spot.offset, image.arch)).frames.is_empty()
        }
        Reliability::Scanned => true,
    };
    if is_no_evidence {
        (Vote::Abstains, pc)
    } else if in_code && trace.frames[spot.index].is_in_kernel {
        let mut ends = (1..=PATCHED_BYTES).map(|further| spot.offset.wrapping_add(further));
        let longer = ends.find_map(|end| {
            Some(Vote::For(module.call_ending_at(end).filter(|_| image.arch == Arch::X86_64)?, end))
        });
        (longer.unwrap_or(Vote::Patched), pc)
    } else if returns.clone().any(|end| starts_trampoline(module, end)) {
        (Vote::Trampoline, pc)
    } else if in_code && follows_trampoline.is_none() {
        (Vote::Excused, PcKind::Exact)
    } else if spot.index == trace.outermost && returns.any(|end| starts_function(module, end)) {
        // A new context starts with its entry stub in place of a return address.
        (Vote::Excused, PcKind::Exact)
    } else if in_code
        && trace.is_innermost(spot.index)
        && trace.frames.len() > 1
        && pc == PcKind::Adjusted
        && matches!(way, Way::Stated | Way::Forced)
    {
        // Producers that adjust their addresses leave a faulting one as it is.
        (Vote::Excused, pc)
    } else if spot.index == trace.outermost
        || trace.is_innermost(spot.index)
        // The missing frame may have been a signal trampoline.
        || trace.frames[spot.index].link == Link::Hole
    {
        (Vote::Stray, pc)
    } else {
        (Vote::Against, pc)
    }
}

pub fn starts_trampoline(module: &Module, address: u64) -> bool {
    let image = &module.image;
    let code = image.code.from(PcKind::Exact.lookup_address(address, image.arch));
    code.is_some_and(|code| call::is_signal_trampoline(image.arch, code))
}

pub fn starts_function(module: &Module, address: u64) -> bool {
    !module.symbols_around(address).functions_starting_at(address).is_empty()
}
