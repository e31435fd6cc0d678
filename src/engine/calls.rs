//! The call check: in the file that ran, every return address follows a call.

use super::pending::PendingTrace;
use super::position::{Spot, is_inside, offset_at};
use super::signals;
use super::testimony::CONVINCING;
use crate::model::frame::{Arch, Link, PcKind, Subject};
use crate::symbols::image::call::{self, Call};
use crate::symbols::resolve::Module;

/// A crash handler's own frames are fewer than this.
const HANDLER_FRAMES: usize = 8;
/// A kernel replaces a call to a thunk by a shorter one, and fills up to this many bytes after it.
const PATCHED_BYTES: u64 = 4;

/// What one frame says about the file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vote {
    /// It follows this call, which ends at this address.
    For(Call, u64),
    Abstains,
    Trampoline,
    /// It follows no call, but what comes before it may be a signal trampoline.
    Excused,
    /// It follows no call, at an end of the trace, where unwinders and handlers leave such frames.
    Stray,
    Against,
    /// It follows no call in the file, but the code may have been rewritten while it ran.
    Patched,
}

impl Vote {
    pub fn return_address(self) -> Option<u64> {
        if let Self::For(_, end) = self { Some(end) } else { None }
    }
}

/// One way to take a producer's addresses.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Way {
    Returns,
    Adjusted,
    Forced,
}

pub struct Ballot {
    /// For each spot.
    pub votes: Vec<(Vote, PcKind)>,
    /// How many distinct addresses follow a call.
    pub fits: usize,
    pub against: usize,
    pub strays: usize,
    pub excused: usize,
    pub patched: usize,
    /// The file is not the one that ran, or this is not where it was.
    pub refutes: bool,
}

/// The ways in which the frames `members` are worth trying.
pub fn ways(
    trace: &PendingTrace<'_>,
    members: impl Iterator<Item = usize> + Clone,
) -> impl Iterator<Item = Way> {
    let is_open = members.clone().any(|index| trace.frames[index].pc == PcKind::ReturnOrAdjusted);
    let is_forced = members.into_iter().any(|index| trace.forced_pc(index).is_some());
    let ways = [(Way::Returns, true), (Way::Adjusted, is_open), (Way::Forced, is_forced)];
    ways.into_iter().filter_map(|(way, is_worth_trying)| is_worth_trying.then_some(way))
}

fn pc_kind(trace: &PendingTrace<'_>, index: usize, way: Way) -> PcKind {
    match (way, trace.frames[index].pc) {
        _ if trace.interrupted.is_some() && trace.interrupted == trace.frames[index].address => {
            PcKind::Exact
        }
        (Way::Forced, _) => trace.pc(index),
        (Way::Adjusted, PcKind::ReturnOrAdjusted) => PcKind::Adjusted,
        (_, PcKind::ReturnOrAdjusted) => PcKind::Return,
        (_, pc) => pc,
    }
}

/// The reading that speaks best for the file.
pub fn best_reading(trace: &PendingTrace<'_>, module: &Module, spots: &[Spot]) -> Ballot {
    let mut readings =
        ways(trace, spots.iter().map(|spot| spot.index)).map(|way| read(trace, module, spots, way));
    let first = readings.next().unwrap_or_else(|| read(trace, module, spots, Way::Returns));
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
        let vote = vote(trace, module, spot, way, follows_trampoline());
        votes.push(vote);
    }
    excuse_inserted_pc(trace, module, spots, &mut votes);
    let distinct = |wanted: fn(Vote) -> bool| {
        let mut chosen = spots.iter().zip(&votes).filter(|(_, (vote, _))| wanted(*vote)).peekable();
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
    let is_vouched_for = || match module.shows_calls() {
        true => {
            fits >= CONVINCING
                || (0..spots.len()).any(|caller| is_linked(module, spots, &votes, caller))
        }
        false => spots.len() > 1,
    };
    let patched = distinct(|vote| vote == Vote::Patched);
    let refutes =
        against > 0 || strays > 1 || (strays == 1 && !is_vouched_for()) || patched > fits.max(1);
    Ballot {
        fits,
        against,
        strays,
        patched,
        excused: distinct(|vote| vote == Vote::Excused),
        refutes,
        votes,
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
            && index != trace.outermost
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
        && module
            .symbols()
            .functions_at(address)
            .first()
            .is_some_and(|function| call.target == Some(function.address))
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
    } else if in_code && !module.shows_calls() {
        return (Vote::Abstains, pc);
    }
    let mut returns = returns_of(trace, module, spot.index, spot.offset, way);
    if let Some(vote) =
        returns.clone().find_map(|end| Some(Vote::For(module.call_ending_at(end)?, end)))
    {
        return (vote, pc);
    }

    if in_code && trace.frames[spot.index].is_in_kernel {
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
        && !is_adjusted_by_one(trace, spot.index, way)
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

/// Producers whose releases differ all adjust by one, whatever the processor.
fn is_adjusted_by_one(trace: &PendingTrace<'_>, index: usize, way: Way) -> bool {
    way == Way::Adjusted && trace.frames[index].pc == PcKind::ReturnOrAdjusted
}

/// The return addresses that the frame `index` can stand for, if it lies at `offset`.
pub fn returns_of(
    trace: &PendingTrace<'_>,
    module: &Module,
    index: usize,
    offset: u64,
    way: Way,
) -> impl Iterator<Item = u64> + Clone + use<> {
    return_addresses(
        offset,
        pc_kind(trace, index, way),
        module.image.arch,
        is_adjusted_by_one(trace, index, way),
    )
}

pub fn starts_function(module: &Module, address: u64) -> bool {
    !module.symbols().functions_starting_at(address).is_empty()
}

/// The return addresses that a printed one can stand for.
pub fn return_addresses(
    printed: u64,
    pc: PcKind,
    arch: Arch,
    is_adjusted_by_one: bool,
) -> impl Iterator<Item = u64> + Clone {
    let alignment = call::instruction_alignment(arch);
    let next = (printed | (alignment - 1)).wrapping_add(1);
    let addresses = match pc {
        PcKind::Exact => [None, None],
        PcKind::Return | PcKind::ReturnOrAdjusted => {
            [Some(PcKind::Exact.lookup_address(printed, arch)), None]
        }
        PcKind::Adjusted if is_adjusted_by_one => [Some(printed.wrapping_add(1)), None],
        // Where instructions have two lengths, a producer steps back by either.
        PcKind::Adjusted => [Some(next), (alignment == 2).then(|| next.wrapping_add(2))],
    };
    addresses.into_iter().flatten()
}
