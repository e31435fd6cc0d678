//! What the earlier traces of a log have shown, on which a later one may lean.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::model::answer::{Unresolved, VerifiedBy};
use crate::symbols::resolve::{Module, ModuleId};
use crate::util::limits;

/// Load addresses kept for each module; older runs are searched for again.
const REMEMBERED_BASES: usize = 64;

/// The file that ran, or why none will do.
pub type Verdict = Result<Arc<Module>, Unresolved>;

/// A file, with the bias that it had in a trace. The bias is what the loader added to the
/// file's own addresses.
pub type Run = (ModuleId, Option<u64>);

#[derive(Default)]
pub struct History {
    /// The latest first.
    pub biases: HashMap<ModuleId, VecDeque<u64>>,
    /// Files that an earlier trace refuted, and whether its frames named them.
    pub refuted: HashSet<(Run, bool)>,
    /// What the latest trace made of each module, by the id of its candidates.
    pub verdicts: HashMap<u64, Verdict>,
    /// What has shown that a file ran, at the load address that it had then.
    pub verified: HashMap<Run, VerifiedBy>,
    /// The frames that traces had in files that they verified.
    pub seen: HashSet<(Run, u64)>,
    /// The latest trace that could tell was from a system with other libraries than this machine's.
    pub is_from_other_system: bool,
    /// Where a signal struck in the latest trace.
    pub interrupted: Option<u64>,
}

impl History {
    /// Forgetting only makes later traces stand on their own.
    pub fn trim(&mut self) {
        if self.verdicts.len() >= limits::OPEN_FILES {
            self.verdicts.clear();
        }
        if self.seen.len().max(self.verified.len()).max(self.refuted.len()) >= limits::REMEMBERED {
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
