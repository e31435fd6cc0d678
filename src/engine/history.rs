//! What the earlier traces of a log have shown, on which a later one may lean.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::model::answer::Unresolved;
use crate::resolve::{Module, ModuleId};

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
}

impl History {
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
