//! The modules that a process has announced, and the traces that they are for.

use std::sync::Arc;

use super::draft::HeldTrace;
use crate::model::module_map::{Mapping, ModuleMap};

#[derive(Clone, Default)]
pub struct AnnouncedModules {
    pub map: Arc<ModuleMap>,
    /// It has grown since the traces that wait for a map were last given it.
    pub is_fresh: bool,
    /// The format whose frames lay in it.
    user: Option<&'static str>,
}

impl AnnouncedModules {
    pub fn announce(&mut self, mapping: Mapping) {
        if mapping.index.is_none() {
            (self.is_fresh, self.user) = (true, None);
        }
        if !self.map.just_announced(&mapping) {
            Arc::make_mut(&mut self.map).announce(mapping);
        }
    }

    pub fn clear(&mut self) {
        self.map = Arc::default();
    }

    /// A trace in another format than the one that has used the map is another program's.
    pub fn begin_trace(&mut self, format: &'static str) {
        if self.user.take_if(|user| *user != format).is_some() {
            self.clear();
        }
    }

    /// `held` has ended, and has the map that it will be answered by.
    pub fn note_use(&mut self, held: &HeldTrace) {
        if self.user.is_none()
            && held.trace.frames.iter().any(|it| held.map.mapping_of(it).is_some())
        {
            self.user = Some(held.trace.format);
        }
    }

    /// Gives the map as it is now to those of a report's `traces` that have waited for one.
    pub fn attach(&mut self, traces: &mut [HeldTrace]) {
        for held in traces.iter_mut().rev().take_while(|held| held.awaits_map) {
            (held.map, held.awaits_map) = (Arc::clone(&self.map), false);
            self.note_use(held);
        }
        if let Some(last) = traces.last() {
            self.note_use(last);
        }
    }
}
