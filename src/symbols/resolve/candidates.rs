//! The builds that a log's module may be.

use std::sync::{Arc, OnceLock};

use super::module::Module;
use crate::model::answer::Unresolved;
use crate::model::frame::ModuleRef;
use crate::symbols::locate::Tier;
use crate::util::text::printable;

/// One module for each distinct build among some files.
pub struct Builds {
    pub modules: Vec<Arc<Module>>,
    /// Why the first file that was turned down was.
    pub unresolved: Option<Unresolved>,
}

pub struct Candidates {
    /// No other of its `Symbolizer` has this number.
    pub id: u64,
    pub wanted: ModuleRef,
    /// As the log gives it, safe to print.
    pub path: Arc<str>,
    pub in_system: bool,
    /// Each is filled by `Modules::tiers` when it is first needed.
    pub(super) tiers: [OnceLock<Builds>; Tier::ALL.len()],
}

impl Candidates {
    pub(super) fn new(id: u64, wanted: ModuleRef, in_system: bool) -> Self {
        Self {
            id,
            path: printable(&wanted.path).into(),
            in_system,
            wanted,
            tiers: Default::default(),
        }
    }
}
