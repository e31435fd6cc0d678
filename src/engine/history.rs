//! What the earlier traces of a process have shown, on which a later one may lean.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::testimony::Testimony;
use super::way::Way;
use crate::model::answer::{Trust, Unresolved};
use crate::symbols::resolve::{Module, ModuleId};

/// Load addresses kept for each module; older runs are searched for again.
const REMEMBERED_BASES: usize = 64;

/// Each of a log's processes has a history, so each has to be small.
const REMEMBERED_FRAMES: usize = 4096;

/// The files that may have run, the best first, or why none will do.
pub type Verdict = Result<Vec<Arc<Module>>, Unresolved>;

/// A file, with the bias that it had in a trace. The bias is what the loader added to the
/// file's own addresses.
pub type LoadedFile = (ModuleId, Option<u64>);

#[derive(Clone, Default)]
pub struct History {
    /// The latest first.
    pub biases: HashMap<ModuleId, VecDeque<u64>>,
    /// Files that an earlier trace refuted, and whether its frames named them.
    pub refuted: HashSet<(LoadedFile, bool)>,
    /// What the latest trace made of each module, by the id of its candidates.
    pub verdicts: HashMap<u64, Verdict>,
    /// What has shown that a file ran, at the load address that it had then.
    pub verified: HashMap<LoadedFile, Trust>,
    /// The frames that traces had in files that they verified.
    pub seen: HashSet<(LoadedFile, u64)>,
    /// The latest trace that could tell was from a system with other libraries than this machine's.
    pub is_from_other_system: bool,
    /// The files that have proved to be modules of other names, by the id of those modules' candidates.
    pub found_as: HashMap<u64, Arc<Module>>,
    /// How often that has been searched for in vain, by the same id.
    pub vain_searches: HashMap<u64, u32>,
    /// How many traces in a row have been tried in every unusual way, in vain.
    pub vain_adjustments: u32,
    /// The rest are about the current report alone.
    pub testimony: Testimony,
    /// Where its files were loaded.
    pub loaded: Vec<LoadedFile>,
    /// Where signals struck.
    pub interrupted: Vec<u64>,
    /// The unusual way in which its producer has proved to adjust addresses.
    pub way: Option<Way>,
}

impl History {
    pub fn begin_report(&mut self) {
        self.testimony.clear();
        self.loaded.clear();
        self.interrupted.clear();
        self.way = None;
        // Forgetting only makes later traces stand on their own.
        if self.verdicts.len() >= REMEMBERED_FRAMES {
            (self.verdicts, self.found_as, self.vain_searches) = Default::default();
        }
        if self.seen.len().max(self.verified.len()).max(self.refuted.len()) >= REMEMBERED_FRAMES {
            (self.seen, self.verified, self.refuted) = Default::default();
        }
    }

    /// Takes back what was held against `module` while its frames were misread.
    pub fn acquit(&mut self, module: ModuleId) {
        self.testimony.forget_objection(module);
        self.refuted.retain(|((refuted, _), _)| *refuted != module);
    }

    /// Returns whether `bias` is new for the module.
    pub fn remember_bias(&mut self, module: ModuleId, bias: u64) -> bool {
        let biases = self.biases.entry(module).or_default();
        let is_new = !biases.contains(&bias);
        if is_new {
            biases.truncate(REMEMBERED_BASES - 1);
            biases.push_front(bias);
        }
        is_new
    }
}
