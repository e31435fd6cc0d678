//! A trace while its frames are being placed.

use std::sync::Arc;

use super::placement::{Outcome, Placement};
use super::raw_trace::RawTrace;
use crate::model::answer::{BaseSource, Unresolved};
use crate::model::frame::{Arch, Frame, ModuleRef, PcKind, Subject};
use crate::model::process::{Anchor, Mapping};
use crate::model::settings::Settings;
use crate::resolve::{Candidates, Modules};

pub struct PendingTrace<'a> {
    pub raw: &'a RawTrace<'a>,
    pub frames: &'a [Frame],
    pub modules: &'a Modules,
    pub settings: &'a Settings,
    /// For each frame, what a map says about where its module was loaded.
    pub anchors: Vec<Option<(Anchor, BaseSource)>>,
    pub placements: Vec<Placement>,
    /// The last frame in a known module. What follows may be an unwinder's guess.
    pub outermost: usize,
    /// The processor, where the user's own modules show it.
    pub arch: Option<Arch>,
}

impl<'a> PendingTrace<'a> {
    pub fn new(modules: &'a Modules, raw: &'a RawTrace<'a>) -> Self {
        let (frames, settings) = (raw.frames, &modules.settings);
        let mut anchors = Vec::with_capacity(frames.len());
        let mut placements: Vec<Placement> = Vec::with_capacity(frames.len());
        for frame in frames {
            let given = settings.maps.mapping_of(frame).map(|m| (m, BaseSource::Option));
            let mapping =
                given.or_else(|| Some((raw.process?.mapping_of(frame)?, BaseSource::Log)));
            anchors.push(mapping.and_then(|(mapping, source)| Some((mapping.anchor?, source))));
            let own = frame.module.as_ref().filter(|_| frame.module_index.is_none());
            let completed = mapping.and_then(|(mapping, _)| completed(own, mapping));
            let named = completed.as_ref().or(frame.module.as_ref()).map(|wanted| {
                let previous = placements.last().and_then(|placement| placement.named.as_ref());
                let same = previous.filter(|previous| previous.wanted == *wanted).cloned();
                same.unwrap_or_else(|| modules.candidates(wanted))
            });
            placements.push(Placement { named, ..Placement::default() });
        }
        let named = || placements.iter().filter_map(|placement| placement.named.as_ref());
        let is_wanted = |(frame, placement): (&Frame, &Placement)| {
            frame.is_raw() && placement.named.as_ref().is_some_and(|named| named.in_system)
        };
        let needs_arch = frames.iter().zip(&placements).any(is_wanted);
        let arch = named()
            .filter(|named| needs_arch && !named.in_system)
            .find_map(|named| modules.arch_of(named));
        let in_module = placements.iter().rposition(|placement| placement.named.is_some());
        Self {
            raw,
            frames,
            modules,
            settings,
            anchors,
            placements,
            arch,
            outermost: in_module.unwrap_or(frames.len().saturating_sub(1)),
        }
    }

    /// Each module that has a frame to answer, with all its frames. The system's come first,
    /// since a signal trampoline among them excuses the frame that follows.
    pub fn by_module(&self) -> Vec<(Arc<Candidates>, Vec<usize>)> {
        let mut named: Vec<(&Arc<Candidates>, usize)> = (self.placements.iter().zip(0..))
            .filter_map(|(placement, index)| Some((placement.named.as_ref()?, index)))
            .collect();
        named.sort_by_key(|(candidates, _)| candidates.id);
        let mut modules: Vec<_> = named
            .chunk_by(|one, other| one.0.id == other.0.id)
            .filter(|group| group.iter().any(|&(_, index)| self.frames[index].is_raw()))
            .map(|group| {
                (Arc::clone(group[0].0), group.iter().map(|&(_, index)| index).collect::<Vec<_>>())
            })
            .collect();
        modules.sort_by_key(|(candidates, members)| (!candidates.in_system, members[0]));
        modules
    }

    pub fn refuse(&mut self, members: &[usize], unresolved: &Unresolved) {
        for &index in members {
            self.placements[index].outcome = Outcome::Unresolved(unresolved.clone());
        }
    }

    /// What `--pc-type` says of a frame.
    pub fn forced_pc(&self, index: usize) -> Option<PcKind> {
        let depth = if self.raw.independent { 0 } else { self.raw.depth + index };
        let is_code = self.frames[index].subject == Subject::Code;
        self.settings.pc_type.kind_at(depth).filter(|_| is_code)
    }

    pub fn pc(&self, index: usize) -> PcKind {
        self.forced_pc(index).unwrap_or(self.frames[index].pc)
    }

    pub fn is_innermost(&self, index: usize) -> bool {
        self.raw.depth + index == 0
    }

    /// Whether a frame of another module is a signal trampoline. `None` if it may be one.
    pub fn is_trampoline(&self, index: usize, arch: Arch) -> Option<bool> {
        let frame = &self.frames[index];
        if let Some(place) = self.placements[index].position().filter(|p| p.module.shows_calls()) {
            return Some(place.is_trampoline);
        }
        if self.placements[index].named.as_ref().is_some_and(|named| !named.in_system) {
            return Some(false);
        }
        let is_inside_function = frame.symbol.as_ref().is_some_and(|symbol| symbol.offset > 1);
        // x86-64's trampoline is aligned as functions are; a producer may have taken one off.
        let is_misaligned = |address: u64| arch == Arch::X86_64 && address.wrapping_add(1) % 16 > 1;
        (is_inside_function || frame.address.is_some_and(is_misaligned)).then_some(false)
    }
}

/// The frame's module with what `mapping` adds to it, if that is anything.
fn completed(named: Option<&ModuleRef>, mapping: &Mapping) -> Option<ModuleRef> {
    let announced = &mapping.module;
    let Some(named) = named else {
        return Some(announced.clone());
    };
    let has_longer_path = announced.path.len() > named.path.len() && named.name() == named.path;
    let has_id = named.build_id.is_none() && announced.build_id.is_some();
    (has_longer_path || has_id).then(|| ModuleRef {
        path: if has_longer_path { &announced.path } else { &named.path }.clone(),
        build_id: named.build_id.as_ref().or(announced.build_id.as_ref()).cloned(),
        arch: named.arch.or(announced.arch),
    })
}
