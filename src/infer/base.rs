//! Recovers a load address: the one page at which the trace's return addresses follow calls.

use super::calls::{self, Reading, Vote, Way};
use super::position::{Spot, address_in, at_bias};
use super::stack::Stack;
use crate::answer::BaseSource;
use crate::call::{self, Call};
use crate::frame::PcKind;
use crate::resolve::{Module, lookup_address};

/// The most bases that luck alone may be expected to fit as well as the chosen one does.
pub const NEGLIGIBLE: f64 = 1e-3;
/// How much likelier luck must be to explain any other base than the chosen one.
const MARGIN: f64 = 100.0;
/// However many functions there are, a call may land in a given neighbour this often.
const LEAST_LINK_CHANCE: f64 = 0.002;
/// Frames tried as the one that must follow a call: few if all are known to be in the module,
/// since no more than two can be excused.
const NAMED_PIVOTS: usize = 3;
const UNNAMED_PIVOTS: usize = 48;
/// Frames that a base is judged by during the search.
const SAMPLE: usize = 64;
/// Frames that count as evidence: this many already leave no doubt.
const WEIGHED_FRAMES: usize = 16;
/// How far around a call others are counted, on each side.
const NEARBY_BYTES: u64 = 512;

pub enum Search {
    Found(u64),
    /// No base lets this many return addresses follow calls.
    NothingFits,
    Unknown,
}

/// How likely luck is to make one position fit as well as `reading` does.
pub fn chance(module: &Module, spots: &[Spot], reading: &Reading) -> f64 {
    let any_function = 1.0 / module.symbols().function_count().max(1) as f64;
    // Each frame that was let off is one more way to have been lucky.
    let mut chance = 2_f64.powi((reading.excused + reading.strays).min(SAMPLE) as i32);
    let mut counted = foldhash::HashSet::default();
    for (position, spot) in spots.iter().enumerate() {
        let Vote::For(call, end) = reading.votes[position].0 else { continue };
        if counted.len() >= WEIGHED_FRAMES || !counted.insert(end) {
            continue;
        }
        // Calls come in clusters, and those of one cluster often share a target.
        let nearby = (end.saturating_sub(NEARBY_BYTES)..end.saturating_add(NEARBY_BYTES))
            .filter(|&other| other != end);
        let nearby: Vec<Call> = nearby.filter_map(|other| module.call_ending_at(other)).collect();
        let positions = 2 * NEARBY_BYTES / call::instruction_alignment(module.image.arch);
        chance *= module.call_density().max(nearby.len() as f64 / positions as f64);
        let callee =
            position.checked_sub(1).filter(|&callee| spots[callee].index + 1 == spot.index);
        if callee.is_some_and(|callee| {
            lands_in(module, call, spots[callee].offset, reading.votes[callee].1)
        }) {
            let alike = nearby.iter().filter(|other| other.target == call.target).count();
            chance *= (alike as f64 / nearby.len().max(1) as f64)
                .max(any_function)
                .max(LEAST_LINK_CHANCE);
        }
    }
    chance
}

/// Whether a frame's call goes straight to the function of the frame above it.
fn lands_in(module: &Module, call: Call, callee: u64, pc: PcKind) -> bool {
    let functions = module.symbols().functions_at(lookup_address(callee, pc, module.image.arch));
    functions.first().is_some_and(|function| call.target == Some(function.address))
}

/// `rivals` is how many modules are being tried for the same frames.
pub fn search(
    stack: &Stack<'_>,
    module: &Module,
    members: &[usize],
    is_named: bool,
    rivals: usize,
) -> Search {
    let mut sample = distinct(stack, members);
    sample.truncate(SAMPLE);
    if sample.len() < 2 || !module.shows_calls() || stack.request.independent {
        return Search::Unknown;
    }
    // A recursive frame's neighbours are needed too: they show what may be a trampoline.
    let members =
        &members[..members.partition_point(|index| Some(index) <= sample.last()).min(4 * SAMPLE)];
    let mut tried = 0_u64;
    let mut fitting: Vec<(f64, u64)> = Vec::new();
    for way in calls::ways(stack, members.iter().copied()) {
        let voters =
            sample.iter().filter(|&&index| calls::pc_kind(stack, index, way) != PcKind::Exact);
        let pivots = voters.take(if is_named { NAMED_PIVOTS } else { UNNAMED_PIVOTS });
        let mut biases = Vec::new();
        let pages: Vec<u64> =
            pivots.map(|&pivot| biases_for(stack, module, pivot, way, &mut biases)).collect();
        tried +=
            if is_named { pages.iter().copied().max().unwrap_or(0) } else { pages.iter().sum() };
        biases.sort_unstable();
        // A base that only one pivot suggests has too few frames for it.
        for same in biases
            .chunk_by(|one, other| one == other)
            .filter(|same| same.len() > 1 || sample.len() == 2)
        {
            let spots = at_bias(stack, module, members, same[0], BaseSource::Inferred);
            let reading = calls::read(stack, module, &spots, way);
            if !reading.refutes() && (!is_named || spots.len() == members.len()) {
                fitting.push((chance(module, &spots, &reading), same[0]));
            }
        }
    }
    fitting.sort_by(|one, other| one.0.total_cmp(&other.0));
    let Some(&(best, bias)) = fitting.first() else {
        return if is_named && sample.len() > 2 { Search::NothingFits } else { Search::Unknown };
    };
    let is_beyond_luck = best * tried.max(1) as f64 * rivals as f64 <= NEGLIGIBLE;
    let has_rival = fitting.iter().any(|&(chance, other)| other != bias && chance <= best * MARGIN);
    if is_beyond_luck && !has_rival { Search::Found(bias) } else { Search::Unknown }
}

/// The first frame with each address.
fn distinct(stack: &Stack<'_>, members: &[usize]) -> Vec<usize> {
    let mut seen = foldhash::HashSet::default();
    let is_new =
        |index: &usize| stack.frames[*index].address.is_some_and(|address| seen.insert(address));
    members.iter().copied().filter(is_new).collect()
}

/// Adds each bias at which `pivot` follows a call, and returns how many were tried.
fn biases_for(
    stack: &Stack<'_>,
    module: &Module,
    pivot: usize,
    way: Way,
    biases: &mut Vec<u64>,
) -> u64 {
    let (image, frame) = (&module.image, &stack.frames[pivot]);
    let Some(address) = address_in(module, frame) else {
        return 0;
    };
    let pc = calls::pc_kind(stack, pivot, way);
    let is_moved_by_one = way == Way::AsAdjusted && frame.pc == PcKind::ReturnOrAdjusted;
    let page_size = image.layout.page_size;
    let mut tried = 0;
    for range in image.code.readable_ranges() {
        let first = range.start.saturating_add(address.wrapping_sub(range.start) % page_size);
        for offset in (first..=range.end).step_by(page_size as usize) {
            let mut returns = calls::return_addresses(offset, pc, image.arch, is_moved_by_one);
            if returns.any(|end| module.call_ending_at(end).is_some()) {
                biases.push(address.wrapping_sub(offset));
            }
            tried += 1;
        }
    }
    tried
}
