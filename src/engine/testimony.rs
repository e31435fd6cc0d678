//! What the traces of one report say of each file, taken together.
//!
//! A report is one run of one program, so a file has one verdict in it. A trace that refutes a file
//! takes it away from the others, and calls that fit in one trace outweigh a stray address in another.

use foldhash::HashMap;

use super::objection::Objection;
use crate::symbols::resolve::ModuleId;

/// With this many return addresses after calls, a file has not fitted by luck.
pub const CONVINCING: usize = 3;

#[derive(Clone, Default)]
struct Tally {
    /// The first few return addresses that follow calls, each once.
    fitting: Vec<u64>,
    /// One of the traces has left luck no chance.
    is_beyond_luck: bool,
    /// The strongest.
    objection: Option<Objection>,
}

#[derive(Clone, Default)]
pub struct Testimony(HashMap<ModuleId, Tally>);

impl Testimony {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn add_fitting(&mut self, module: ModuleId, returns: impl Iterator<Item = u64>) {
        let fitting = &mut self.0.entry(module).or_default().fitting;
        for address in returns {
            if fitting.len() < CONVINCING && !fitting.contains(&address) {
                fitting.push(address);
            }
        }
    }

    pub fn add_objection(&mut self, module: ModuleId, objection: &Objection) {
        let known = &mut self.0.entry(module).or_default().objection;
        if !known.as_ref().is_some_and(Objection::stands_alone) {
            *known = Some(objection.clone());
        }
    }

    pub fn forget_objection(&mut self, module: ModuleId) {
        self.0.entry(module).or_default().objection = None;
    }

    pub fn add_proof(&mut self, module: ModuleId) {
        self.0.entry(module).or_default().is_beyond_luck = true;
    }

    pub fn has_proof(&self, module: ModuleId) -> bool {
        self.0.get(&module).is_some_and(|record| record.is_beyond_luck)
    }

    /// Whether so many calls fit that luck cannot explain it.
    pub fn proves(&self, module: ModuleId) -> bool {
        self.0.get(&module).is_some_and(|record| record.fitting.len() >= CONVINCING)
    }

    /// What stands against the file, unless the rest outweighs it.
    pub fn objection(&self, module: ModuleId) -> Option<&Objection> {
        let objection = self.0.get(&module)?.objection.as_ref()?;
        (objection.stands_alone() || !self.proves(module)).then_some(objection)
    }
}
