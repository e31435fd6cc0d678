//! The one way from frames to answers. The filter, single addresses, the stand-ins and the
//! library's users all call [`Engine::symbolize`], and only print what it returns.
//!
//! The engine reasons over a whole trace, because one frame seldom says enough. Take this one,
//! which has neither a load address nor a build id:
//!
//! ```text
//! 0x00007fa3e87c6205 libwork.so <???>
//! 0x00007fa3e87c6229 libwork.so <???>
//! 0x00007fa3e87c624b libwork.so <???>
//! ```
//!
//! 1. `choose` takes each file that may be `libwork.so`, and `fit` tries it.
//! 2. `position` puts a frame into the file if the log says where it is, by an offset, a symbol
//!    or a map. This log says nothing.
//! 3. `base` therefore searches for the load address. A library is loaded at the start of a page,
//!    so the first frame lies at 0x205, 0x1205, 0x2205 or the like.
//! 4. `calls` judges each guess. These are return addresses, so in the file that ran a call
//!    instruction ends at every one. That holds for 0x1205, 0x1229 and 0x124b, it holds for no
//!    other page, and `base` works out that luck is no likely explanation.
//! 5. `evidence` weighs that with every other clue in the log, and gives the verdict on the file.
//! 6. `answers` looks up the byte before each address, which is inside the call. It then uses
//!    each frame's caller to choose among folded functions and, through `tail`, to restore the
//!    functions that left the stack by a tail call.
//!
//! If the library has been rebuilt since the crash, its calls lie elsewhere and step 4 fails. The
//! frames then get a reason in place of wrong lines. `unnamed` does the same work for frames that
//! name no module, and `history` lets a short trace lean on the ones before it. `system` is stricter
//! with this machine's own libraries, and `signals` finds the frames that are no return addresses.
//! `trial` runs the same steps for frames that are only a guess.

mod answers;
mod base;
mod calls;
mod choose;
mod evidence;
mod fit;
mod history;
mod pending;
mod placement;
mod position;
pub mod query;
mod raw_trace;
mod signals;
mod system;
mod tail;
mod trial;
mod unnamed;

use std::sync::Arc;

use self::answers::Answerer;
use self::history::History;
use self::pending::PendingTrace;
use self::placement::{Outcome, Placement, Position};
pub use self::raw_trace::RawTrace;
pub use self::trial::Trial;
use crate::model::answer::{Answer, BaseSource, Reason};
use crate::model::frame::{Frame, PcKind, Subject};
use crate::symbols::resolve::{Module, Modules};

/// Symbolizes the traces of one log, in their order.
pub struct Engine {
    modules: Arc<Modules>,
    history: History,
    answerer: Answerer,
}

impl Engine {
    pub fn new(modules: Arc<Modules>) -> Self {
        Self { history: History::default(), answerer: Answerer::new(&modules.settings), modules }
    }

    /// If `modules` are others than before, files have changed, and earlier traces tell nothing of them.
    pub fn switch_to(&mut self, modules: Arc<Modules>) {
        if !Arc::ptr_eq(&modules, &self.modules) {
            *self = Self::new(modules);
        }
    }

    /// The answers for each of `traces`: one for every frame that has not had one.
    ///
    /// It takes several traces so that what they need can be loaded at once, on all cores. The
    /// answers are the same as if they came one by one.
    pub fn symbolize<'b>(
        &'b mut self,
        traces: &'b [RawTrace<'b>],
    ) -> impl Iterator<Item = Vec<Answer>> + 'b {
        let placements: Vec<Vec<Placement>> = traces.iter().map(|raw| self.place(raw)).collect();
        let placed = traces.iter().zip(&placements);
        Answerer::prepare(placed.flat_map(|(raw, placed)| raw.frames.iter().zip(placed)));
        let answerer = &self.answerer;
        traces.iter().zip(placements).map(|(raw, placed)| answerer.answers(raw, &placed))
    }

    fn place(&mut self, raw: &RawTrace<'_>) -> Vec<Placement> {
        if let Some(module) = raw.module {
            return raw.frames.iter().map(|frame| place_in(module, frame)).collect();
        }
        place(&self.modules, &mut self.history, raw).placements
    }
}

fn place<'a>(
    modules: &'a Modules,
    history: &mut History,
    raw: &'a RawTrace<'a>,
) -> PendingTrace<'a> {
    let mut trace = PendingTrace::new(modules, raw);
    history.trim();
    trace.interrupted = history.interrupted.take().filter(|_| raw.frames.len() == 1);
    place_named(history, &mut trace);

    let managed = modules.managed.for_trace(raw.frames);
    let mut unnamed = Vec::new();
    for (index, frame) in raw.frames.iter().enumerate() {
        let is_bytecode = matches!(frame.subject, Subject::Bytecode(_));
        if trace.placements[index].named.is_some() && !is_bytecode {
            continue;
        }
        if let Some(answer) = managed(frame, trace.pc(index)) {
            trace.placements[index].outcome = Outcome::Answered(Box::new(answer));
        } else if frame.address.is_some() || frame.offset.is_some() || frame.symbol.is_some() {
            unnamed.push(index);
        }
    }
    if unnamed.iter().any(|&index| raw.frames[index].is_raw()) {
        unnamed::place_unnamed(history, &mut trace, &unnamed);
    }
    if !raw.independent {
        signals::settle(&mut trace);
    }
    let is_interrupted = |&index: &usize| {
        trace.placements[index]
            .position()
            .is_some_and(|it| it.pc == PcKind::Exact && !it.is_trampoline)
    };
    history.interrupted =
        (1..raw.frames.len()).find(is_interrupted).and_then(|it| raw.frames[it].address);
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
        let is_in_doubt = matches!(outcome, Outcome::Unresolved(it) if matches!(it.reason, Reason::UnknownBase | Reason::Ambiguous));
        if trace.is_of_known_run && is_in_doubt {
            *result = choose::place_named(history, trace, candidates, members);
        }
    }
    for (candidates, members) in &modules {
        let outcome = &trace.placements[members[0]].outcome;
        if matches!(outcome, Outcome::Unresolved(it) if it.reason == Reason::NotFound) {
            unnamed::place_misnamed(history, trace, &candidates.wanted, members);
        }
    }
    system::judge(history, trace, &modules, &results);
}

/// Nothing is left to work out for an offset into a file that the caller chose.
fn place_in(module: &Arc<Module>, frame: &Frame) -> Placement {
    let offset = frame.offset.and_then(|offset| module.image.layout.address_of(offset));
    let position = |offset| Position {
        module: Arc::clone(module),
        offset,
        base_source: BaseSource::Log,
        pc: frame.pc,
        call: None,
        is_trampoline: false,
        verified_by: None,
        is_vouched_for: false,
    };
    Placement { outcome: offset.map(position).map_or(Outcome::Open, Outcome::Placed), named: None }
}

#[cfg(test)]
mod tests;
