//! Turns placed frames into answers, each in the light of the frame that called it.

use std::sync::Arc;

use foldhash::HashMap;

use super::calls::starts_function;
use super::placement::{Placement, Placing, Site};
use super::raw_trace::{Question, RawTrace};
use super::returns::return_addresses;
use super::tail;
use crate::model::answer::{Answer, Trust};
use crate::model::frame::{Frame, PcKind, Subject};
use crate::model::settings::Settings;
use crate::model::source::SourceFrame;
use crate::symbols::names::demangle::without_clone_marks;
use crate::symbols::names::normalize::normalized_name;
use crate::symbols::names::short::{SCOPED_MARK, short_name};
use crate::symbols::resolve::{Lookup, Module, ModuleId};
use crate::util::parallel::{self, Memo};

type Address = (ModuleId, u64);

pub struct Answerer {
    restores_tail_calls: bool,
    /// By the full name. `None` unless short names are wanted.
    short_names: Option<Memo<Arc<str>, Arc<str>>>,
    /// A frame's symbols where its caller changes them, by the two addresses.
    in_context: Memo<(Address, Address), Option<Arc<[SourceFrame]>>>,
}

impl Answerer {
    pub fn new(settings: &Settings) -> Self {
        Self {
            restores_tail_calls: !settings.no_tail_calls,
            short_names: settings.short_names.then(Memo::default),
            in_context: Memo::default(),
        }
    }

    /// Loads what the frames will need, module by module and all at once.
    pub fn prepare<'a>(frames: impl Iterator<Item = (&'a Frame, &'a Placement)>) {
        let mut wanted: HashMap<ModuleId, (&Module, Vec<u64>)> = HashMap::default();
        for (frame, placement) in frames {
            if let Some(place) = placement.position()
                && frame.is_raw()
                && frame.subject == Subject::Code
            {
                let module = wanted.entry(place.module.id()).or_insert((&place.module, Vec::new()));
                module.1.push(place.lookup_address());
            }
        }
        let mut wanted: Vec<_> = wanted.into_values().collect();
        wanted.retain_mut(|(module, addresses)| {
            module.retain_new(addresses);
            !addresses.is_empty()
        });
        parallel::map(&wanted, 1, |(module, addresses)| module.prepare(addresses));
    }

    pub fn answers(&self, raw: &RawTrace<'_>, placements: &[Placement]) -> Vec<Answer> {
        let answer = |index: usize| {
            let (frame, placement) = (&raw.frames[index], &placements[index]);
            // Single addresses are no stack, so none is another's caller.
            let is_caller =
                |next: &Frame| !raw.is_independent() && next.is_raw() && !next.link.is_broken();
            let caller = raw
                .frames
                .get(index + 1)
                .filter(|next| is_caller(next))
                .and(placements.get(index + 1));
            let mut answer = self.answer(frame, placement, caller.and_then(Placement::position));
            let is_in_doubt =
                matches!(raw.question, Question::Address) && answer.pc == PcKind::Exact;
            answer.follows_call = placement.position().is_some_and(|place| {
                is_in_doubt && place.module.call_ending_at(place.lookup_address()).is_some()
            });
            if answer.trust == Trust::Unverified && !answer.symbols.is_empty() {
                answer.unverified_file = placement.position().map(|it| Arc::clone(&it.module.path));
            }
            self.shorten(&mut answer);
            answer
        };
        (raw.answered..placements.len()).map(answer).collect()
    }

    fn shorten(&self, answer: &mut Answer) {
        let Some(short_names) = &self.short_names else { return };
        for symbol in Arc::make_mut(&mut answer.symbols) {
            let Some(full) = &symbol.function else { continue };
            let mark = if full.ends_with(SCOPED_MARK) {
                SCOPED_MARK
            } else if full.ends_with(SourceFrame::STUB_MARK) {
                continue;
            } else {
                ""
            };
            symbol.show_as(short_names.get_or_compute(full, || (short_name(full) + mark).into()));
        }
    }

    fn answer(&self, frame: &Frame, placement: &Placement, caller: Option<&Site>) -> Answer {
        let named = placement.named.as_ref();
        let mut answer = Answer {
            module: named.map(|named| Arc::clone(&named.path)),
            in_system: named.is_some_and(|named| named.in_system),
            pc: frame.pc,
            ..Answer::default()
        };
        match &placement.outcome {
            Placing::Answered(managed) if frame.is_raw() => return (**managed).clone(),
            Placing::Unresolved(unresolved) if frame.is_raw() => {
                answer.unresolved = Some(unresolved.clone())
            }
            Placing::Placed(place) => {
                let module = &place.module;
                if named.is_none() {
                    (answer.module, answer.in_system) =
                        (Some(Arc::clone(&module.path)), module.in_system);
                }
                (answer.offset, answer.pc) = (Some(place.offset), place.pc);
                answer.adjustment = place.offset.wrapping_sub(place.lookup_address());
                (answer.base_source, answer.trust) = (Some(place.base_source), place.trust);
                if frame.is_raw() {
                    self.look_up(&mut answer, frame, place, caller);
                }
            }
            _ => {}
        }
        answer
    }

    fn look_up(&self, answer: &mut Answer, frame: &Frame, place: &Site, caller: Option<&Site>) {
        let lookup = match frame.subject {
            Subject::Data => Arc::new(place.module.variable(place.offset).unwrap_or_default()),
            _ => place.module.lookup(place.lookup_address()),
        };
        if lookup.frames.is_empty() {
            answer.unresolved = Some(place.module.nameless());
            return;
        }
        let caller = caller.filter(|caller| caller.pc != PcKind::Exact && !place.is_trampoline);
        let is_plain_call = |caller: &&Site| {
            let target = caller.call.and_then(|(call, _)| call.target);
            lookup.folded.is_empty()
                && caller.module.id() == place.module.id()
                && target == lookup.entry
        };
        let changed = caller.filter(|caller| !is_plain_call(caller)).and_then(|caller| {
            let key = |place: &Site| (place.module.id(), place.lookup_address());
            self.in_context.get_or_compute(&(key(place), key(caller)), || {
                self.called_from(place, &lookup, caller)
            })
        });
        answer.symbols = changed.unwrap_or_else(|| Arc::clone(&lookup.frames));
        answer.enclosing.clone_from(&lookup.enclosing);
        if let Some(logged) = frame.logged_name() {
            let is_logged =
                |name: &str| name == logged || normalized_name(name) == normalized_name(logged);
            answer.knows_logged_name =
                answer.symbols.iter().filter_map(SourceFrame::function).any(is_logged)
                    || !place.module.functions_named(&logged.into()).is_empty();
        }
    }

    /// The frame's symbols with the right one of several folded functions, and with the tail calls that led to it.
    fn called_from(
        &self,
        place: &Site,
        lookup: &Lookup,
        caller: &Site,
    ) -> Option<Arc<[SourceFrame]>> {
        // A folded caller's call sites are those of only one of the functions that share its code.
        if !caller.module.lookup(caller.lookup_address()).folded.is_empty() {
            return None;
        }
        let debug_info = caller.module.debug_info()?;
        let callee = match caller.call {
            Some((_, end)) => debug_info.callee(end),
            None => [caller.pc, PcKind::Adjusted]
                .into_iter()
                .flat_map(|pc| return_addresses(caller.offset, pc, caller.module.image.arch))
                .flatten()
                .find_map(|end| debug_info.callee(end)),
        }?;
        let target = caller.call.and_then(|(call, _)| call.target);
        let is_function = |&target: &u64| starts_function(&caller.module, target);
        let first = target.filter(is_function).map(|entry| (&*caller.module, entry));
        let first = first.or_else(|| tail::function_of(&callee, &caller.module, &place.module));
        let (steps, is_last_known) = match first.zip(lookup.entry) {
            Some((first, entry)) => tail::certain_steps(first, (&place.module, entry)),
            None => (Vec::new(), true),
        };
        let called = steps.last().map_or(callee.function.symbol_name(), |step| step.calls.as_ref());
        let meant = called.filter(|_| is_last_known).and_then(|called| {
            let meant =
                lookup.folded.iter().find(|meant| without_clone_marks(meant) == &**called)?;
            place.module.folded_frames(place.lookup_address(), meant)
        });
        let mut frames = meant.unwrap_or_else(|| lookup.frames.to_vec());
        if !self.restores_tail_calls {
            return Some(frames.into());
        }
        for step in steps.iter().rev() {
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
