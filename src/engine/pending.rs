//! A trace while its frames are being placed.

use std::cell::Cell;
use std::sync::Arc;

use super::placement::{Placement, Placing};
use super::raw_trace::{Question, RawTrace};
use super::way::Way;
use crate::model::answer::{BaseSource, Unresolved};
use crate::model::frame::{Arch, Frame, ModuleRef, PcKind, Subject};
use crate::model::module_map::Mapping;
use crate::model::settings::Settings;
use crate::symbols::resolve::{Candidates, ModuleId, Modules};

pub struct PendingTrace<'a> {
    pub raw: &'a RawTrace<'a>,
    pub frames: &'a [Frame],
    pub modules: &'a Modules,
    pub settings: &'a Settings,
    /// For each frame, what a map says about its module.
    pub mappings: Vec<Option<(&'a Mapping, BaseSource)>>,
    pub placements: Vec<Placement>,
    /// The last frame in a known module. What follows may be an unwinder's guess.
    pub outermost: usize,
    /// The processor, where the user's own modules show it.
    pub arch: Option<Arch>,
    /// One of its modules lies where it did in an earlier trace.
    pub is_of_known_run: bool,
    /// An address that another trace has shown to be where a signal struck.
    pub interrupted: Option<u64>,
    /// The only way in which its addresses are taken, if that is not a usual one.
    pub way: Option<Way>,
    /// For a guess, or with such a `way`: each file that was accepted, with how many were expected to fit as well by luck.
    pub luck: Vec<(ModuleId, f64)>,
    /// For a guess: the effort that has been spent.
    pub effort: Cell<u64>,
}

impl<'a> PendingTrace<'a> {
    pub fn new(modules: &'a Modules, raw: &'a RawTrace<'a>, way: Option<Way>) -> Self {
        let (frames, settings) = (raw.frames, &modules.settings);
        let mut mappings = Vec::with_capacity(frames.len());
        let mut placements: Vec<Placement> = Vec::with_capacity(frames.len());
        for frame in frames {
            let given = settings.maps.mapping_of(frame).map(|m| (m, BaseSource::Option));
            let mapping = given.or_else(|| Some((raw.map?.mapping_of(frame)?, BaseSource::Log)));
            mappings.push(mapping);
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
            mappings,
            is_of_known_run: false,
            interrupted: None,
            way,
            luck: Vec::new(),
            effort: Cell::new(0),
            placements,
            arch,
            outermost: in_module.unwrap_or(frames.len().saturating_sub(1)),
        }
    }

    /// Each module that has a frame to answer, with all its frames. The system's come first,
    /// since a signal trampoline among them excuses the frame that follows. Last come those with
    /// only exact addresses, which nothing but their callers can check.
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
        modules.sort_by_key(|(candidates, members)| {
            let is_exact = members.iter().all(|&index| self.frames[index].pc == PcKind::Exact);
            (is_exact, !candidates.in_system, members[0])
        });
        modules
    }

    /// Whether it is a guess, or its addresses are taken in an unusual way.
    pub fn is_tentative(&self) -> bool {
        self.raw.is_guess() || self.way.is_some()
    }

    /// Most guesses are wrong, and why their files did not fit would only mislead.
    pub fn explain(&self, message: impl FnOnce() -> String) {
        if !self.is_tentative() {
            self.settings.diagnostics.explain(message);
        }
    }

    /// Counts work that is about to be done, and says whether it may be.
    pub fn spend(&self, effort: u64) -> bool {
        self.effort.update(|spent| spent.saturating_add(effort));
        !matches!(self.raw.question, Question::Guess { effort: Some(most) } if self.effort.get() > most)
    }

    pub fn refuse(&mut self, members: &[usize], unresolved: &Unresolved) {
        for &index in members {
            self.placements[index].outcome = Placing::Unresolved(unresolved.clone());
        }
    }

    /// What `--pc-type` says of a frame.
    pub fn forced_pc(&self, index: usize) -> Option<PcKind> {
        let depth = if self.raw.is_independent() { 0 } else { self.raw.depth + index };
        let is_code = self.frames[index].subject == Subject::Code;
        self.settings.pc_type.kind_at(depth).filter(|_| is_code)
    }

    pub fn pc(&self, index: usize) -> PcKind {
        self.forced_pc(index).unwrap_or(self.frames[index].pc)
    }

    pub fn is_innermost(&self, index: usize) -> bool {
        self.raw.depth + index == 0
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
