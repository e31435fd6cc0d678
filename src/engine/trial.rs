//! Tries frames that are only a guess at what a log means, and says how much luck could explain.

use foldhash::HashSet;

use super::history::History;
use super::pending::PendingTrace;
use super::placement::{Placement, Placing, Site};
use super::raw_trace::{Question, RawTrace};
use super::report::place;
use super::{Engine, adjustment, signals};
use crate::model::answer::{Answer, Reason};
use crate::model::frame::{BuildId, Frame, PcKind};
use crate::model::module_map::UNSIGNED_BITS;
use crate::model::settings::Settings;
use crate::symbols::resolve::{Module, ModuleId};

/// Parts of the names of the functions that a program calls to get its own stack.
const CAPTURERS: [&str; 4] = ["backtrace", "unwind", "stacktrace", "stack_trace"];
/// How much of a function is searched for a call to one of those.
const SEARCHED_BYTES: u64 = 1024;

pub struct Trial {
    /// How many of the files and load addresses tried may be expected to fit as well by luck.
    pub luck: f64,
    /// Direct calls that go to the function of the frame above them.
    pub links: usize,
    /// The distinct functions in which return addresses lie.
    pub functions: usize,
    /// Some function has several frames, so its calls may lead to the frames on both sides.
    pub is_recursive: bool,
    /// The distinct return addresses.
    pub returns: usize,
    /// What it has cost, in addresses that were checked for a call.
    pub effort: u64,
    /// No frame speaks against a file.
    pub is_whole: bool,
    /// The first frame follows no call.
    pub starts_astray: bool,
    placements: Vec<Placement>,
}

impl Trial {
    /// The module and the address at which a frame would be looked up.
    pub fn place(&self, index: usize) -> Option<(ModuleId, u64)> {
        self.placements[index].position().map(|it| (it.module.id(), it.lookup_address()))
    }
}

impl Engine {
    /// Whether frames at these addresses or offsets, which name no module, could prove a file. That
    /// takes two of them in the file, so most random numbers are ruled out without any being tried.
    pub fn may_share_file(&self, numbers: impl Iterator<Item = u64>) -> bool {
        let Settings { search, maps, .. } = self.settings();
        if search.files.is_empty() && search.folders.is_empty() {
            return false;
        }
        let mut numbers: Vec<u64> = numbers.map(|number| number & UNSIGNED_BITS).collect();
        numbers.sort_unstable();
        let largest = self.modules.largest_given();
        !maps.is_empty() || numbers.array_windows().any(|[one, next]| next - one <= largest)
    }

    /// It leans on no earlier trace, and leaves none behind. One that takes more than `effort` fails.
    pub fn try_reading(
        &self,
        frames: &[Frame],
        build_id: Option<&BuildId>,
        effort: Option<u64>,
    ) -> Trial {
        let raw =
            RawTrace { question: Question::Guess { effort }, build_id, ..RawTrace::stack(frames) };
        let mut trace = place(&self.modules, &mut History::default(), &raw);
        let sites = || trace.placements.iter().filter_map(Placement::position);
        let is_used = |id| sites().any(|it| it.module.id() == id);
        let is_astray = |it: &Placement| matches!(&it.outcome, Placing::Unresolved(why) if why.reason == Reason::WrongBuild);
        let returns = sites().filter(|it| it.call.is_some());
        let function = |it: &Site| {
            (
                it.module.id(),
                it.module.function_at(it.lookup_address()).map_or(it.offset, |it| it.address),
            )
        };

        // A file that was not tried might have fitted as well.
        let is_complete = trace.spend(0);
        let trial = Trial {
            luck: trace
                .luck
                .iter()
                .filter(|(id, _)| is_used(*id) && is_complete)
                .map(|(_, luck)| luck.min(1.0))
                .product::<f64>()
                * if trace.way.is_some() { adjustment::MORE_LUCK } else { 1.0 },
            links: (1..frames.len()).filter(|&index| is_linked(&trace, index)).count(),
            returns: returns
                .clone()
                .map(|it| (it.module.id(), it.offset))
                .collect::<HashSet<_>>()
                .len(),
            functions: returns.map(function).collect::<HashSet<_>>().len(),
            is_recursive: sites().map(function).collect::<HashSet<_>>().len() < sites().count(),
            effort: trace.effort.get().min(effort.unwrap_or(u64::MAX)),
            is_whole: !trace.placements.iter().any(is_astray),
            starts_astray: trace.placements.first().is_some_and(|it| {
                is_astray(it) || it.position().is_some_and(|it| it.call.is_none())
            }),
            placements: Vec::new(),
        };
        if trial.luck < 1.0 {
            withhold_possible_faults(&mut trace);
        }
        Trial { placements: trace.placements, ..trial }
    }

    pub fn answer_trial(&self, frames: &[Frame], trial: &Trial) -> Vec<Answer> {
        self.answerer.answers(&RawTrace::stack(frames), &trial.placements)
    }
}

fn is_linked(trace: &PendingTrace<'_>, caller: usize) -> bool {
    let position = |index: usize| trace.placements[index].position();
    let link =
        || {
            let (callee, caller) = (position(caller.checked_sub(1)?)?, position(caller)?);
            let (target, function) =
                (caller.call?.0.target?, callee.module.function_at(callee.lookup_address())?);
            let stub = caller.module.stub_target(target);
            Some(stub.map_or(
                caller.module.id() == callee.module.id() && target == function.address,
                |it| it.name == function.name,
            ))
        };
    link() == Some(true)
}

/// A program can fault on the very instruction after a call, and nothing says that a first frame did not.
fn withhold_possible_faults(trace: &mut PendingTrace<'_>) {
    for index in 0..trace.frames.len() {
        let is_first =
            index == 0 || (trace.frames[index].link.is_broken() && !is_linked(trace, index));
        let is_open = |place: &&Site| {
            let target = place.call.and_then(|(call, _)| call.target);
            place.pc == PcKind::Return
                && trace.forced_pc(index).is_none()
                && signals::lines_differ(place)
                && !target.is_some_and(|target| captures_stack(&place.module, target, 2))
        };
        if is_first && trace.placements[index].position().filter(is_open).is_some() {
            trace.refuse(&[index], &signals::ambiguous_first());
        }
    }
}

/// Whether the function at `address` gets the stack, itself or within `depth` calls.
fn captures_stack(module: &Module, address: u64, depth: u32) -> bool {
    let Some(function) = module.stub_target(address).or_else(|| module.function_at(address)) else {
        return false;
    };
    let name = function.printable_name().to_ascii_lowercase();
    if CAPTURERS.iter().any(|it| name.contains(it)) && !name.contains("resume") {
        return true;
    }
    let ends = address..address.saturating_add(function.size.min(SEARCHED_BYTES));
    let mut targets = ends.filter_map(|end| module.call_ending_at(end + 1)?.target);
    depth > 0 && targets.any(|target| captures_stack(module, target, depth - 1))
}
