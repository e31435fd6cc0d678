//! The modules and mappings that a log, or `--maps`, announced for a process.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use crate::model::frame::{Frame, ModuleRef, Offset};
use crate::util::limits;

/// Segments of one module lie no further apart than this.
const SEGMENT_GAP: u64 = 4 << 20;
const RECENT_MAPPINGS: usize = 256;

/// A run-time address and the position in the module that was mapped there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Anchor {
    pub address: u64,
    pub offset: Offset,
}

impl Anchor {
    /// The module's first byte was mapped at `address`.
    pub fn base(address: u64) -> Self {
        let offset = Offset::FromBase(0);
        Self { address, offset }
    }
}

/// Whatever a log tells about one module, apart from its frames.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mapping {
    pub module: ModuleRef,
    /// The run-time addresses that it takes up.
    pub range: Option<Range<u64>>,
    pub anchor: Option<Anchor>,
}

/// Each trace keeps the process as it was then, so a copy shares the entries.
#[derive(Clone, Default)]
pub struct Process {
    mappings: VecDeque<Arc<Mapping>>,
    /// By their place in a report's list.
    listed: foldhash::HashMap<usize, Arc<Mapping>>,
}

impl Process {
    pub fn list(&mut self, index: usize, mapping: Mapping) {
        if index < limits::ANNOUNCED_MODULES {
            self.listed.insert(index, Arc::new(mapping));
        }
    }

    pub fn announce(&mut self, mut mapping: Mapping) {
        // `/proc/PID/maps` lists a module by segments. The first is its base, which a debug
        // file knows too, whereas only the binary knows its file offsets.
        if let Some(Anchor { offset, .. }) = &mut mapping.anchor
            && let Offset::InFile(position) = *offset
        {
            if self.extend_last(&mapping.module, mapping.range.as_ref()) {
                return;
            }
            if position == 0 {
                *offset = Offset::FromBase(0);
            }
        }
        // A log of many runs announces the same modules again and again.
        let mut recent = self.mappings.iter().rev().take(RECENT_MAPPINGS);
        if let Some(age) = recent.position(|known| **known == mapping) {
            self.mappings.remove(self.mappings.len() - 1 - age);
        } else if self.mappings.len() >= limits::ANNOUNCED_MODULES {
            self.mappings.pop_front();
        }
        self.mappings.push_back(Arc::new(mapping));
    }

    fn extend_last(&mut self, module: &ModuleRef, segment: Option<&Range<u64>>) -> bool {
        if let (Some(last), Some(segment)) = (self.mappings.back_mut().map(Arc::make_mut), segment)
            && last.module == *module
            && last.anchor.is_some_and(|a| a.offset == Offset::FromBase(0))
            && let Some(range) = &mut last.range
            && segment.start.wrapping_sub(range.end) <= SEGMENT_GAP
        {
            range.end = segment.end;
            return true;
        }
        false
    }

    /// Whether `mapping` would only repeat the latest announcement.
    pub fn just_announced(&self, mapping: &Mapping) -> bool {
        self.mappings.back().is_some_and(|last| **last == *mapping)
    }

    /// The latest announcement that `frame` can belong to.
    pub fn mapping_of(&self, frame: &Frame) -> Option<&Mapping> {
        if let Some(index) = frame.module_index {
            return self.listed.get(&index).map(Arc::as_ref);
        }
        let says_it_all =
            |named: &ModuleRef| named.build_id.is_some() && named.path.starts_with(b"/");
        if self.mappings.is_empty()
            || (frame.offset.is_some() && frame.module.as_ref().is_some_and(says_it_all))
        {
            return None;
        }
        let holds = |mapping: &&Mapping| match (&mapping.range, frame.address) {
            (Some(range), Some(address)) => Some(range.contains(&address)),
            _ => None,
        };
        let mut latest_first = self.mappings.iter().rev().map(Arc::as_ref);
        let Some(named) = &frame.module else {
            return latest_first.find(|mapping| holds(mapping) == Some(true));
        };
        let name = named.name();
        latest_first.find(|mapping| {
            let announced = &mapping.module;
            if holds(mapping) == Some(false) {
                return false;
            }
            let same_build = match (&named.build_id, &announced.build_id) {
                (Some(one), Some(other)) => one == other,
                _ => true,
            };
            // A loader names a library by a link, and the kernel by the file that it leads to.
            let is_linked = holds(mapping) == Some(true) && announced.name().starts_with(name);
            let same_file = if named.path.starts_with(b"/") {
                announced.path == named.path || announced.path == name
            } else {
                announced.path.ends_with(name) && announced.name() == name
            };
            (same_file || is_linked) && same_build
        })
    }
}
