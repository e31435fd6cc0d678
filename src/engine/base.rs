//! Recovers a load address: the one page at which the trace's return addresses follow calls.
//!
//! Every page that puts the frames in the module's code is tried. One is accepted if the frames
//! follow calls there, if luck is no likely explanation, and if any other that fits is far more
//! likely to be luck.
//!
//! The estimate of luck multiplies one chance for each distinct frame, which is the share of nearby
//! addresses that follow a call. If the call goes directly to the function of the frame above, it
//! also multiplies by the share of nearby calls that go there. The product is then multiplied by
//! the number of load addresses that were tried.

use foldhash::HashSet;

use super::calls::{self, Ballot};
use super::pending::PendingTrace;
use super::position::{Spot, address_in, at_bias, offset_at};
use super::returns::{returns_of, ways};
use super::vote::Vote;
use super::way::Way;
use crate::model::answer::BaseSource;
use crate::model::frame::PcKind;
use crate::model::module_map::UNSIGNED_BITS;
use crate::symbols::image::call::{self, Call, ReturnIndex};
use crate::symbols::resolve::Module;

/// The most bases that luck alone may be expected to fit as well as the chosen one does.
pub const NEGLIGIBLE: f64 = 1e-3;
/// How much likelier luck must be to explain any other base than the chosen one.
const MARGIN: f64 = 100.0;
/// However many functions there are, a call may land in a given neighbour this often.
const LEAST_LINK_CHANCE: f64 = 0.002;
/// With a base that luck explains this badly, no other frame is tried as the pivot.
const DECISIVE: f64 = 1e-7;
/// Of this many frames in a module, two follow a call whatever else is excused.
const NAMED_PIVOTS: usize = 4;
/// Frames that a base is judged by during the search.
const SAMPLE: usize = 64;
/// Frames that count as evidence: this many already leave no doubt.
const WEIGHED_FRAMES: usize = 16;
/// How far around a call others are counted, on each side.
const NEARBY_BYTES: u64 = 512;

pub enum BaseSearch {
    Found(u64),
    /// No base lets this many return addresses follow calls.
    NothingFits,
    Unknown,
}

/// How likely luck is to make one position fit as well as `reading` does.
pub fn chance(module: &Module, spots: &[Spot], reading: &Ballot) -> f64 {
    let any_function = 1.0 / module.symbols().function_count().max(1) as f64;
    // Each frame that was let off is one more way to have been lucky.
    let mut chance = 2_f64.powi((reading.excused + reading.strays).min(SAMPLE) as i32);
    let mut counted = HashSet::default();
    for position in 0..spots.len() {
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
        if calls::is_linked(module, spots, &reading.votes, position) {
            let alike = nearby.iter().filter(|other| other.target == call.target).count();
            chance *= (alike as f64 / nearby.len().max(1) as f64)
                .max(any_function)
                .max(LEAST_LINK_CHANCE);
        }
    }
    chance
}

/// How many load addresses put a frame in the module's code.
pub fn pages(module: &Module) -> f64 {
    let bytes: u64 = module.image.code.readable_ranges().map(|range| range.end - range.start).sum();
    1.0 + (bytes / module.image.layout.page_size) as f64
}

/// `rivals` is how many modules are being tried for the same frames.
pub fn search(
    trace: &PendingTrace<'_>,
    module: &Module,
    members: &[usize],
    is_named: bool,
    rivals: usize,
) -> BaseSearch {
    // A debugger's first row may have a symbol and no address.
    let has_address = |&index: &usize| trace.frames[index].address.is_some();
    let members: &[usize] = &members.iter().copied().filter(has_address).collect::<Vec<_>>();
    if is_named && let Some(bias) = only_bias(trace, module, members) {
        return BaseSearch::Found(bias);
    }
    let mut sample = distinct(trace, members);
    sample.retain(|&index| {
        trace.frames[index].pc != PcKind::Exact || trace.pc(index) != PcKind::Exact
    });
    sample.truncate(SAMPLE);
    if sample.len() < 2 || !module.shows_calls() || trace.raw.is_independent() {
        return BaseSearch::Unknown;
    }
    // A recursive frame's neighbours are needed too: they show what may be a trampoline.
    let members =
        &members[..members.partition_point(|index| Some(index) <= sample.last()).min(4 * SAMPLE)];
    let witnesses = &sample[..sample.len().min(if is_named { NAMED_PIVOTS } else { SAMPLE })];
    let hits_needed = if is_named && witnesses.len() < NAMED_PIVOTS { 1 } else { 2 };
    let (mut seen, mut tried) = (HashSet::default(), 0);
    let mut fitting: Vec<(f64, u64)> = Vec::new();
    let mut reader = CodeReader { module, releases: rivals > 1, has_read: false };
    for &pivot in witnesses {
        let mut pages = 0;
        for way in ways(trace, members.iter().copied()) {
            if !trace.spend(self::pages(module) as u64 * 2) {
                return BaseSearch::Unknown;
            }
            // Where a call ends then depends on its bytes, so the code has to be read.
            let index = module.index_for_pass().filter(|_| way != Way::CallStart);
            reader.has_read |= index.is_none();
            let is_promising = |hits: &dyn Fn(usize) -> bool| {
                hits(pivot)
                    && witnesses.iter().filter(|&&it| hits(it)).nth(hits_needed - 1).is_some()
            };
            for bias in biases(trace, module, (pivot, way), index, &mut pages) {
                let is_ruled_out = |returns: &ReturnIndex| {
                    let hits = |frame| {
                        returns_at(trace, module, frame, way, bias).any(|end| returns.contains(end))
                    };
                    !is_promising(&hits)
                        || (!returns.has_trampoline
                            && calls::is_sure_to_refute(trace, module, members, (way, bias), hits))
                };
                if index.is_some_and(is_ruled_out) {
                    continue;
                }
                reader.has_read = true;
                if !is_promising(&|frame| is_after_call(trace, module, frame, way, bias))
                    || !seen.insert((bias, way))
                {
                    continue;
                }
                let spots = at_bias(trace, module, members, bias, BaseSource::Inferred);
                let reading = calls::read(trace, module, &spots, way);
                if !reading.refutes && (!is_named || spots.len() == members.len()) {
                    fitting.push((chance(module, &spots, &reading), bias));
                }
            }
        }
        // Frames that are known to share a module all range over the same bases.
        tried = if is_named { tried.max(pages) } else { tried + pages };
        if fitting.iter().any(|(chance, _)| chance * tried as f64 <= DECISIVE) {
            break;
        }
    }
    fitting.sort_by(|one, other| one.0.total_cmp(&other.0));
    let Some(&(best, bias)) = fitting.first() else {
        return if sample.len() > 2 { BaseSearch::NothingFits } else { BaseSearch::Unknown };
    };
    let is_beyond_luck = best * tried as f64 * rivals as f64 <= NEGLIGIBLE;
    let has_rival = fitting
        .iter()
        .any(|&(chance, other)| (other ^ bias) & UNSIGNED_BITS != 0 && chance <= best * MARGIN);
    if is_beyond_luck && !has_rival { BaseSearch::Found(bias) } else { BaseSearch::Unknown }
}

/// Gives back the pages that a search has read, or a folder's binaries would all pile up in memory.
struct CodeReader<'a> {
    module: &'a Module,
    releases: bool,
    has_read: bool,
}

impl Drop for CodeReader<'_> {
    fn drop(&mut self) {
        if self.releases && self.has_read {
            self.module.image.pages.release();
        }
    }
}

/// A module that is no larger than a page, as on Windows, can lie in only one way around a frame.
fn only_bias(trace: &PendingTrace<'_>, module: &Module, members: &[usize]) -> Option<u64> {
    let layout = &module.image.layout;
    let address = members.iter().find_map(|&index| address_in(module, &trace.frames[index]))?;
    let size = layout.extent.end.saturating_sub(layout.extent.start);
    (size <= layout.page_size && layout.extent.start.is_multiple_of(layout.page_size))
        .then(|| (address - address % layout.page_size).wrapping_sub(layout.extent.start))
        .filter(|&bias| {
            at_bias(trace, module, members, bias, BaseSource::Inferred).len() == members.len()
        })
}

/// The first frame with each address.
fn distinct(trace: &PendingTrace<'_>, members: &[usize]) -> Vec<usize> {
    let mut seen = HashSet::default();
    let is_new =
        |index: &usize| trace.frames[*index].address.is_some_and(|address| seen.insert(address));
    members.iter().copied().filter(is_new).collect()
}

/// Each bias that is a whole number of pages and puts the frame `pivot` in the module's code. All
/// are added to `count`, but with an `index` only those are listed at which it may follow a call.
fn biases(
    trace: &PendingTrace<'_>,
    module: &Module,
    (pivot, way): (usize, Way),
    index: Option<&ReturnIndex>,
    count: &mut u64,
) -> Vec<u64> {
    let address = address_in(module, &trace.frames[pivot]).unwrap_or(0);
    let (page_size, mut biases) = (module.image.layout.page_size, Vec::new());
    // How far the frame is from its return address depends only on its low bits.
    let mut steps =
        returns_of(trace, module, pivot, address, way).map(|end| end.wrapping_sub(address));
    let step = steps.next().unwrap_or(0);
    let other_step = steps.next().unwrap_or(step);
    for range in module.image.code.readable_ranges() {
        let first = range.start.saturating_add(address.wrapping_sub(range.start) % page_size);
        let pages = range.end.checked_sub(first).map_or(0, |room| room / page_size + 1);
        *count += pages;
        for offset in (0..pages).map(|page| first + page * page_size) {
            let is_listed = |index: &ReturnIndex| {
                index.contains(offset.wrapping_add(step))
                    || (other_step != step && index.contains(offset.wrapping_add(other_step)))
            };
            if index.is_none_or(is_listed) {
                biases.push(address.wrapping_sub(offset));
            }
        }
    }
    biases
}

/// The return addresses that the frame `index` can stand for, if the module was loaded with `bias`.
fn returns_at(
    trace: &PendingTrace<'_>,
    module: &Module,
    index: usize,
    way: Way,
    bias: u64,
) -> impl Iterator<Item = u64> {
    returns_of(trace, module, index, offset_at(trace, module, index, bias), way)
}

/// The quick part of the call check, for one frame. A signal trampoline counts too.
fn is_after_call(
    trace: &PendingTrace<'_>,
    module: &Module,
    index: usize,
    way: Way,
    bias: u64,
) -> bool {
    returns_at(trace, module, index, way, bias)
        .any(|end| module.call_ending_at(end).is_some() || calls::starts_trampoline(module, end))
}
