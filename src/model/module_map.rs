//! The modules and mappings that a log, or `--maps`, announced for a process.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use crate::model::frame::{Frame, ModuleRef, Offset};
use crate::util::limits;

/// Segments of one module lie no further apart than this.
const SEGMENT_GAP: u64 = 4 << 20;
const SEGMENTS: usize = 64;
/// On AArch64, the bits above these may hold a return address's signature.
pub const UNSIGNED_BITS: u64 = (1 << 39) - 1;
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
    /// For each line of `/proc/PID/maps`: its addresses, and where in the file they start.
    pub segments: Vec<(Range<u64>, u64)>,
    /// Its place in a report's list, where frames name their module by that.
    pub index: Option<usize>,
}

impl Mapping {
    /// One line of `/proc/PID/maps`.
    pub fn segment(path: &[u8], range: Range<u64>, in_file: u64, is_executable: bool) -> Self {
        // Only a binary knows its file offsets, so a debug file goes by the module's first line.
        let offset = match in_file {
            _ if is_executable => Offset::FromCodePage(0),
            0 => Offset::FromBase(0),
            _ => Offset::InFile(in_file),
        };
        Self {
            module: ModuleRef::new(path),
            anchor: Some(Anchor { address: range.start, offset }),
            segments: vec![(range.clone(), in_file)],
            range: Some(range),
            index: None,
        }
    }

    /// What is known of where the module lies, best first, for a frame at `address`.
    pub fn anchors(&self, address: Option<u64>) -> [Option<Anchor>; 2] {
        // Two segments may share a page of the file, but no two share a byte.
        let in_file = address.and_then(|address| {
            let (range, start) =
                self.segments.iter().find(|(range, _)| range.contains(&address))?;
            Some(Anchor {
                address,
                offset: Offset::InFile(start.checked_add(address - range.start)?),
            })
        });
        [in_file, self.anchor]
    }
}

/// Each trace keeps the map as it was then, so a copy shares the entries.
#[derive(Clone, Default)]
pub struct ModuleMap {
    mappings: VecDeque<Arc<Mapping>>,
    /// By their place in a report's list.
    listed: foldhash::HashMap<usize, Arc<Mapping>>,
}

impl ModuleMap {
    pub fn announce(&mut self, mapping: Mapping) {
        if let Some(index) = mapping.index {
            if index < limits::ANNOUNCED_MODULES {
                self.listed.insert(index, Arc::new(mapping));
            }
            return;
        }
        if self.extend_last(&mapping) {
            return;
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

    /// `/proc/PID/maps` lists a module by segments.
    fn extend_last(&mut self, next: &Mapping) -> bool {
        if let (Some(last), [(segment, _)]) = (self.mappings.back_mut(), &next.segments[..])
            && last.module == next.module
            && (1..SEGMENTS).contains(&last.segments.len())
            && let Some(range) = last.range.clone()
            && segment.start.wrapping_sub(range.end) <= SEGMENT_GAP
        {
            let last = Arc::make_mut(last);
            last.range = Some(range.start..segment.end);
            last.segments.extend_from_slice(&next.segments);
            return true;
        }
        false
    }

    pub fn is_empty(&self) -> bool {
        self.mappings.is_empty() && self.listed.is_empty()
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
        if (frame.offset.is_some() && frame.module.as_ref().is_some_and(says_it_all))
            || self.mappings.is_empty()
        {
            return None;
        }
        let holds = |mapping: &&Mapping| match (&mapping.range, frame.address) {
            (Some(range), Some(address)) => {
                let may_be_signed = range.start > u32::MAX.into();
                Some(
                    range.contains(&address)
                        || (may_be_signed && range.contains(&(address & UNSIGNED_BITS))),
                )
            }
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
