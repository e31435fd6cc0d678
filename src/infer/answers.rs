//! Turns placed frames into answers, each in the light of the frame that called it.

use std::sync::Arc;

use foldhash::HashMap;

use super::calls::return_addresses;
use super::{Outcome, Place, Placement, tail};
use crate::answer::Answer;
use crate::config::Settings;
use crate::demangle::without_clone_marks;
use crate::frame::{Frame, PcKind, Subject};
use crate::parallel::{self, Memo};
use crate::resolve::{Lookup, Module, ModuleId};
use crate::source::SourceFrame;

type Address = (ModuleId, u64);

pub struct Answerer {
    restores_tail_calls: bool,
    /// A frame's symbols where its caller changes them, by the two addresses.
    in_context: Memo<(Address, Address), Option<Arc<[SourceFrame]>>>,
}

impl Answerer {
    pub fn new(settings: &Settings) -> Self {
        Self { restores_tail_calls: !settings.no_tail_calls, in_context: Memo::default() }
    }

    /// Loads what the frames will need, module by module and all at once.
    pub fn prepare<'a>(frames: impl Iterator<Item = (&'a Frame, &'a Placement)>) {
        let mut wanted: HashMap<ModuleId, (&Module, Vec<u64>)> = HashMap::default();
        for (frame, placement) in frames {
            if let Some(place) =
                placement.place().filter(|_| !frame.complete && frame.subject == Subject::Code)
            {
                let module = wanted.entry(place.module.id()).or_insert((&place.module, Vec::new()));
                module.1.push(place.lookup_address());
            }
        }
        let wanted: Vec<_> = wanted.into_values().collect();
        parallel::map(&wanted, 1, |(module, addresses)| module.prepare(addresses.clone()));
    }

    /// `independent` frames are no stack, so none is another's caller.
    pub fn answers(
        &self,
        frames: &[Frame],
        placements: &[Placement],
        independent: bool,
    ) -> Vec<Answer> {
        let answer = |(index, (frame, placement)): (usize, (&Frame, &Placement))| {
            let caller =
                placements.get(index + 1).filter(|_| !independent && !frames[index + 1].complete);
            self.answer(frame, placement, caller.and_then(Placement::place))
        };
        frames.iter().zip(placements).enumerate().map(answer).collect()
    }

    fn answer(&self, frame: &Frame, placement: &Placement, caller: Option<&Place>) -> Answer {
        let named = placement.named.as_ref();
        let mut answer = Answer {
            module: named.map(|named| Arc::clone(&named.path)),
            in_system: named.is_some_and(|named| named.in_system),
            pc: frame.pc,
            ..Answer::default()
        };
        match &placement.outcome {
            Outcome::Answered(managed) if !frame.complete => return (**managed).clone(),
            Outcome::Missed(miss) if !frame.complete => answer.miss = Some(miss.clone()),
            Outcome::Placed(place) => {
                let module = &place.module;
                if named.is_none() {
                    (answer.module, answer.in_system) =
                        (Some(Arc::clone(&module.path)), module.in_system);
                }
                (answer.offset, answer.pc) = (Some(place.offset), place.pc);
                answer.base_source = Some(place.base_source);
                if !frame.complete {
                    self.look_up(&mut answer, frame, place, caller);
                }
            }
            _ => {}
        }
        answer
    }

    fn look_up(&self, answer: &mut Answer, frame: &Frame, place: &Place, caller: Option<&Place>) {
        let lookup = match frame.subject {
            Subject::Data => Arc::new(place.module.variable(place.offset).unwrap_or_default()),
            _ => place.module.lookup(place.lookup_address()),
        };
        if lookup.frames.is_empty() {
            answer.miss = Some(place.module.nameless());
            return;
        }
        let caller = caller.filter(|caller| caller.pc != PcKind::Exact && !place.is_trampoline);
        let is_plain_call = |caller: &&Place| {
            let target = caller.call.and_then(|(call, _)| call.target);
            lookup.twins.is_empty()
                && caller.module.id() == place.module.id()
                && target == lookup.entry
        };
        let changed = caller.filter(|caller| !is_plain_call(caller)).and_then(|caller| {
            let key = |place: &Place| (place.module.id(), place.lookup_address());
            self.in_context.get_or_compute(&(key(place), key(caller)), || {
                self.called_from(place, &lookup, caller)
            })
        });
        answer.symbols = changed.unwrap_or_else(|| Arc::clone(&lookup.frames));
        answer.holder.clone_from(&lookup.holder);
    }

    /// The frame's symbols with the right twin and with the tail calls that led to it.
    fn called_from(
        &self,
        place: &Place,
        lookup: &Lookup,
        caller: &Place,
    ) -> Option<Arc<[SourceFrame]>> {
        // A folded caller's call sites are those of only one of its twins.
        if !caller.module.lookup(caller.lookup_address()).twins.is_empty() {
            return None;
        }
        let debug_info = caller.module.debug_info()?;
        let callee = match caller.call {
            Some((_, end)) => debug_info.callee(end),
            None => [caller.pc, PcKind::Adjusted]
                .into_iter()
                .flat_map(|pc| return_addresses(caller.offset, pc, caller.module.image.arch, false))
                .find_map(|end| debug_info.callee(end)),
        }?;
        let target = caller.call.and_then(|(call, _)| call.target);
        let is_function =
            |&target: &u64| !caller.module.symbols().functions_starting_at(target).is_empty();
        let first = target.filter(is_function).map(|entry| (&*caller.module, entry));
        let first = first.or_else(|| tail::function_of(&callee, &caller.module, &place.module));
        let (steps, is_last_known) = match first.zip(lookup.entry) {
            Some((first, entry)) => tail::certain_steps(first, (&place.module, entry)),
            None => (Vec::new(), true),
        };
        let called = steps.last().map_or(callee.function.symbol_name(), |step| step.calls.as_ref());
        let twin = called.filter(|_| is_last_known).and_then(|called| {
            let twin = lookup.twins.iter().find(|twin| without_clone_marks(twin) == &**called)?;
            place.module.twin_frames(place.lookup_address(), twin)
        });
        let mut frames = twin.unwrap_or_else(|| lookup.frames.to_vec());
        for step in steps.iter().rev().filter(|_| self.restores_tail_calls) {
            let restored = step.module.lookup(step.pc);
            frames.extend(
                restored
                    .frames
                    .iter()
                    .map(|frame| SourceFrame { tail_call: true, ..frame.clone() }),
            );
        }
        Some(frames.into())
    }
}
