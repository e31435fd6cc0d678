//! The one way from frames to answers. The filter, single addresses, the stand-ins and the
//! library's users all ask the [`Engine`], and only print what it returns.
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
//! 5. `evidence` weighs that with every other clue, such as a `source_line` in the log or the file's
//!    `age`, and gives the verdict on the file. If several files fit, `twins` compares their answers.
//! 6. `answers` looks up the byte before each address, which is inside the call. It then uses
//!    each frame's caller to choose among folded functions and, through `tail`, to restore the
//!    functions that left the stack by a tail call.
//!
//! If the library has been rebuilt since the crash, its calls lie elsewhere and step 4 fails. The
//! frames then get a reason in place of wrong lines. `report` runs these steps for all the traces of a
//! report, and `testimony` gives a file one verdict in it. `unnamed` does the same work for frames that
//! name no module, and `misnamed` for those whose file has another name. `history` lets a short trace
//! lean on the ones before it. `system` is stricter with this machine's own libraries, `signals` finds
//! the frames that are no return addresses, and `adjustment` works out what the producer has taken off
//! each address. `trial` runs the same steps for frames that are only a guess.

mod adjustment;
mod age;
mod answers;
mod base;
mod call_sites;
mod calls;
mod choose;
mod evidence;
mod fit;
mod history;
mod misnamed;
mod objection;
mod pending;
mod placement;
mod position;
pub mod query;
mod raw_trace;
mod report;
mod returns;
mod signals;
mod source_line;
mod system;
mod tail;
mod testimony;
mod trial;
mod twins;
mod unnamed;
mod vote;
mod wasm;
mod way;

use std::sync::Arc;

use self::answers::Answerer;
pub use self::history::History;
use self::placement::Placement;
pub use self::raw_trace::{Question, RawTrace};
pub use self::trial::Trial;
use crate::model::answer::Answer;
use crate::model::settings::Settings;
use crate::symbols::resolve::Modules;

/// It remembers nothing of any process. The caller keeps a `History` for each.
pub struct Engine {
    modules: Arc<Modules>,
    answerer: Answerer,
}

/// Where each frame of a trace lies, or why that is not known.
pub struct Placed(Vec<Placement>);

impl Engine {
    pub fn new(modules: Arc<Modules>) -> Self {
        Self { answerer: Answerer::new(&modules.settings), modules }
    }

    pub fn modules(&self) -> &Arc<Modules> {
        &self.modules
    }

    pub fn settings(&self) -> &Settings {
        &self.modules.settings
    }

    /// The answers for the traces of a report that nothing came before.
    pub fn symbolize(&self, report: &[RawTrace<'_>]) -> Vec<Vec<Answer>> {
        self.answer(report, self.place(&mut History::default(), report).collect())
    }

    /// Judges the traces of one report together, in the light of what its process has shown before.
    pub fn place(
        &self,
        history: &mut History,
        report: &[RawTrace<'_>],
    ) -> impl Iterator<Item = Placed> + use<> {
        report::place_all(&self.modules, history, report).into_iter().map(Placed)
    }

    /// The answers for each of `traces`: one for every frame that has not had one.
    ///
    /// They may be those of many reports, so that what they need can be loaded at once, on all cores.
    pub fn answer(&self, traces: &[RawTrace<'_>], placed: Vec<Placed>) -> Vec<Vec<Answer>> {
        Answerer::prepare(
            traces.iter().zip(&placed).flat_map(|(raw, placed)| raw.frames.iter().zip(&placed.0)),
        );
        traces
            .iter()
            .zip(placed)
            .map(|(raw, placed)| self.answerer.answers(raw, &placed.0))
            .collect()
    }
}

#[cfg(test)]
mod tests;
