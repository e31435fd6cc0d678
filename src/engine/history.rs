//! What the earlier traces of a process have shown, on which a later one may lean.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::testimony::Testimony;
use crate::model::answer::{Trust, Unresolved};
use crate::symbols::resolve::{Module, ModuleId};

/// Load addresses kept for each module; older runs are searched for again.
const REMEMBERED_BASES: usize = 64;

/// Each of a log's processes has a history, so each has to be small.
const REMEMBERED_FRAMES: usize = 4096;

/// The file that ran, or why none will do.
pub type Verdict = Result<Arc<Module>, Unresolved>;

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
    /// These three are about the current report alone.
    pub testimony: Testimony,
    /// The load addresses that have been worked out.
    pub loaded: Vec<LoadedFile>,
    /// Where signals struck.
    pub interrupted: Vec<u64>,
}

impl History {
    pub fn begin_report(&mut self) {
        self.testimony.clear();
        self.loaded.clear();
        self.interrupted.clear();
        // Forgetting only makes later traces stand on their own.
        if self.verdicts.len() >= REMEMBERED_FRAMES {
            self.verdicts.clear();
        }
        if self.seen.len().max(self.verified.len()).max(self.refuted.len()) >= REMEMBERED_FRAMES {
            (self.seen, self.verified, self.refuted) = Default::default();
        }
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
