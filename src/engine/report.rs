//! Places the frames of a report: each trace by itself, and again if another has shown more.

use std::sync::Arc;

use super::history::History;
use super::pending::PendingTrace;
use super::placement::{Placement, Placing, Site};
use super::raw_trace::{Question, RawTrace};
use super::way::Way;
use super::{adjustment, choose, misnamed, signals, system, unnamed};
use crate::model::answer::{BaseSource, Reason, Trust};
use crate::model::frame::{Frame, PcKind, Subject};
use crate::symbols::resolve::{Module, ModuleId, Modules};

/// A log with a rebuilt binary fails in every way, so a process gets only this many tries in a row.
const VAIN_ADJUSTMENTS: u32 = 16;

/// The placements of each trace of `report`.
pub fn place_all(
    modules: &Modules,
    history: &mut History,
    report: &[RawTrace<'_>],
) -> Vec<Vec<Placement>> {
    history.begin_report();
    let place_one = |history: &mut History, raw: &RawTrace<'_>| match raw.question {
        Question::InFile(module) => {
            raw.frames.iter().map(|frame| place_in(module, frame)).collect()
        }
        _ => place(modules, history, raw).placements,
    };
    // A trace of one frame can only lean on the longer ones, and a remark on all of those.
    let mut order: Vec<usize> = (0..report.len()).collect();
    order.sort_by_key(|&index| (report[index].is_independent(), report[index].frames.len() == 1));
    let (stacks, remarks) =
        order.split_at(order.partition_point(|&it| !report[it].is_independent()));

    let mut all = vec![Vec::new(); report.len()];
    for &index in stacks {
        all[index] = place_one(history, &report[index]);
    }
    let (mut placed_later, mut outdated) = (Vec::new(), Vec::new());
    for &index in stacks.iter().rev() {
        if stacks.len() > 1 && is_outdated(history, &all[index], &placed_later) {
            outdated.push(index);
        }
        for site in all[index].iter().filter_map(Placement::position) {
            if !placed_later.contains(&site.module.id()) {
                placed_later.push(site.module.id());
            }
        }
    }
    for &index in outdated.iter().rev().chain(remarks) {
        all[index] = place_one(history, &report[index]);
    }
    all
}

/// Whether what the report's other traces have shown could change `placements`. Those that came
/// after it have frames in the files `placed_later`.
fn is_outdated(history: &History, placements: &[Placement], placed_later: &[ModuleId]) -> bool {
    let sites = || placements.iter().filter_map(Placement::position);
    let is_refuted = |site: &Site| {
        site.trust != Trust::BuildId
            && (history.testimony.objection(site.module.id()).is_some()
                || (site.module.in_system && history.is_from_other_system))
    };
    let is_in_doubt = |placement: &Placement| match &placement.outcome {
        Placing::Unresolved(why) if matches!(why.reason, Reason::NotFound | Reason::Unreadable) => {
            placement.named.as_ref().is_some_and(|named| history.found_as.contains_key(&named.id))
        }
        Placing::Unresolved(_) => true,
        _ => false,
    };
    let is_news = |module: &ModuleId| !sites().any(|site| site.module.id() == *module);
    sites().any(is_refuted)
        || (placements.iter().any(is_in_doubt) && placed_later.iter().any(is_news))
}

pub fn place<'a>(
    modules: &'a Modules,
    history: &mut History,
    raw: &'a RawTrace<'a>,
) -> PendingTrace<'a> {
    let was_from_other_system = history.is_from_other_system;
    let usual =
        place_taken_as(modules, history, raw, history.way.filter(|_| !raw.is_independent()), 0);
    if usual.way.is_some() || history.vain_adjustments >= VAIN_ADJUSTMENTS {
        return usual;
    }
    let ways = adjustment::other_ways(&usual);
    history.vain_adjustments += u32::from(!ways.is_empty());
    for way in ways {
        let other =
            place_taken_as(modules, &mut History::default(), raw, Some(way), usual.effort.get());
        usual.effort.set(other.effort.get());
        if adjustment::is_proved(&other, &usual) {
            usual.explain(|| format!("the addresses of a trace were taken as {way}"));
            other
                .placements
                .iter()
                .filter_map(Placement::position)
                .for_each(|site| history.acquit(site.module.id()));
            (history.is_from_other_system, history.way, history.vain_adjustments) =
                (was_from_other_system, Some(way), 0);
            return if raw.is_guess() {
                other
            } else {
                place_taken_as(modules, history, raw, Some(way), 0)
            };
        } else if !usual.spend(0) {
            break;
        }
    }
    usual
}

/// Without a `way`, the addresses are taken in the usual ones. `effort` has been spent already.
fn place_taken_as<'a>(
    modules: &'a Modules,
    history: &mut History,
    raw: &'a RawTrace<'a>,
    way: Option<Way>,
    effort: u64,
) -> PendingTrace<'a> {
    let mut trace = PendingTrace::new(modules, raw, way);
    trace.effort.set(effort);
    if let [only] = raw.frames {
        trace.interrupted = only.address.filter(|address| history.interrupted.contains(address));
    }
    place_named(history, &mut trace);

    let managed = modules.managed.for_trace(raw.frames);
    let mut unnamed = Vec::new();
    for (index, frame) in raw.frames.iter().enumerate() {
        let is_bytecode = matches!(frame.subject, Subject::Bytecode(_));
        if trace.placements[index].named.is_some() && !is_bytecode {
            continue;
        }
        if let Some(answer) = managed(frame, trace.pc(index)) {
            trace.placements[index].outcome = Placing::Answered(Box::new(answer));
        } else if frame.address.is_some() || frame.offset.is_some() || frame.symbol.is_some() {
            unnamed.push(index);
        }
    }
    if unnamed.iter().any(|&index| raw.frames[index].is_raw()) {
        unnamed::place_unnamed(history, &mut trace, &unnamed);
    }
    if !raw.is_independent() {
        signals::settle(&mut trace);
        adjustment::undo_for_interrupted(&mut trace);
    }
    let is_interrupted = |&index: &usize| {
        trace.placements[index]
            .position()
            .is_some_and(|it| it.pc == PcKind::Exact && !it.is_trampoline)
    };
    history
        .interrupted
        .extend((1..raw.frames.len()).find(is_interrupted).and_then(|it| raw.frames[it].address));
    trace
}

fn place_named(history: &mut History, trace: &mut PendingTrace<'_>) {
    let modules = trace.by_module();
    let mut results: Vec<_> = modules
        .iter()
        .map(|(candidates, members)| choose::place_named(history, trace, candidates, members))
        .collect();
    // A later module may have shown that the load addresses of an earlier trace still hold.
    for ((candidates, members), result) in modules.iter().zip(&mut results) {
        let outcome = &trace.placements[members[0]].outcome;
        let is_in_doubt = matches!(outcome, Placing::Unresolved(it) if matches!(it.reason, Reason::UnknownBase | Reason::Ambiguous));
        if trace.is_of_known_run && is_in_doubt {
            *result = choose::place_named(history, trace, candidates, members);
        }
    }
    for (candidates, members) in &modules {
        let outcome = &trace.placements[members[0]].outcome;
        if matches!(outcome, Placing::Unresolved(it) if matches!(it.reason, Reason::NotFound | Reason::Unreadable))
        {
            misnamed::place(history, trace, candidates, members);
        }
    }
    system::judge(history, trace, &modules, &results);
}

/// Nothing is left to work out for an offset into a file that the caller chose.
fn place_in(module: &Arc<Module>, frame: &Frame) -> Placement {
    let offset = frame.offset.and_then(|offset| module.image.layout.address_of(offset));
    let position = |offset| Site {
        module: Arc::clone(module),
        offset,
        base_source: BaseSource::Log,
        pc: frame.pc,
        shift: 0,
        call: None,
        is_trampoline: false,
        trust: Trust::Unchecked,
    };
    Placement { outcome: offset.map(position).map_or(Placing::Open, Placing::Placed), named: None }
}
