//! Gets the answers for the reports that have ended.
//!
//! The engine judges each report whole, in the light of what the same process has shown before.
//! Lines of which no format has made anything then go to the guesser, in `guessing`. `pause` says
//! which answers are sure enough to go out before their report has ended.

mod columns;
mod guessing;
mod overwritten;
pub mod pause;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::SystemTime;

use foldhash::HashMap;

use crate::engine::{Engine, History, Question, RawTrace};
use crate::log::guess::Effort;
use crate::log::parse::line::TerminalCodes;
use crate::log::parse::prefix::PrefixKeys;
use crate::log::process::Closed;
use crate::log::report::{Draft, HeldTrace, UnreadLines};
use crate::log::text::LineBuffer;
use crate::model::answer::{Reason, Unresolved};
use crate::model::prefix::ProcessId;
use crate::model::report::TraceKind;
use crate::symbols::resolve::CurrentModules;

/// What the reports so far have shown.
#[derive(Clone, Default)]
pub struct Experience {
    histories: HashMap<ProcessId, History>,
    failed_guesses: HashMap<ProcessId, u64>,
    effort: Effort,
    /// The answered lines that both a format and a guess may have read, by their places among all lines.
    contested: BTreeSet<u64>,
}

pub struct Judge<'a> {
    modules: &'a CurrentModules,
    engine: Engine,
    keys: &'a PrefixKeys,
    codes: &'a TerminalCodes,
    guesses: bool,
    /// When the log was last written to, if it is a file.
    written_at: Option<SystemTime>,
    pub experience: Experience,
    /// How often the files have changed so far.
    pub generation: u64,
    /// Lines that the guesser is done with, for the caller to take.
    pub spent_lines: Vec<UnreadLines>,
}

impl<'a> Judge<'a> {
    pub fn new(
        modules: &'a CurrentModules,
        (keys, codes): (&'a PrefixKeys, &'a TerminalCodes),
        guesses: bool,
        written_at: Option<SystemTime>,
    ) -> Self {
        let engine = Engine::new(modules.get());
        Self {
            modules,
            engine,
            keys,
            codes,
            guesses,
            written_at,
            experience: Experience::default(),
            generation: 0,
            spent_lines: Vec::new(),
        }
    }

    /// If files have changed, earlier traces tell nothing of them.
    pub fn refresh(&mut self, is_live: bool) {
        let modules = if is_live { self.modules.get() } else { self.modules.get_amid_work() };
        if !Arc::ptr_eq(&modules, self.engine.modules()) {
            self.engine = Engine::new(modules);
            self.experience.histories.clear();
            self.generation += 1;
        }
    }

    /// Gives each trace of `closed` its answers. Unread lines become reports or remarks, or are dropped.
    pub fn judge(&mut self, mut closed: Vec<Closed>, buffer: &LineBuffer) -> Vec<Closed> {
        self.answer(&mut closed);
        let mut judged = Vec::with_capacity(closed.len());
        for item in closed {
            match item {
                Closed::Report(mut draft) => {
                    self.find_stacks_among_queries(&mut draft, buffer);
                    self.guess(draft, buffer, &mut judged);
                }
                Closed::Remark(..) => judged.push(item),
                Closed::Process(id) => {
                    self.experience.histories.remove(&id);
                    self.experience.failed_guesses.remove(&id);
                }
            }
        }
        overwritten::withdraw_answers(self.engine.modules(), &mut judged);
        judged
    }

    /// All reports are placed first, so that what they need can be loaded at once, on all cores.
    fn answer(&mut self, closed: &mut [Closed]) {
        let (mut traces, mut placements) = (Vec::new(), Vec::new());
        for draft in closed.iter().filter_map(Closed::draft).filter(|draft| draft.is_unanswered()) {
            let first = traces.len();
            traces.extend(draft.traces.iter().map(|held| raw_trace(held, self.written_at)));
            let history = self.experience.histories.entry(draft.process).or_default();
            placements.extend(self.engine.place(history, &traces[first..]));
        }
        let mut answers = self.engine.answer(&traces, placements).into_iter();
        for draft in
            closed.iter_mut().filter_map(Closed::draft_mut).filter(|draft| draft.is_unanswered())
        {
            for held in &mut draft.traces {
                let earlier = held.earlier();
                held.trace.frames.drain(..earlier);
                held.trace.answers = answers.next().unwrap_or_default();
            }
            if draft.is_cut {
                blame_limit(draft);
            }
        }
    }
}

fn raw_trace(held: &HeldTrace, written_at: Option<SystemTime>) -> RawTrace<'_> {
    let question = match held.trace.kind {
        TraceKind::Stack | TraceKind::Alone => Question::Stack,
        TraceKind::Aside => Question::Remark,
        TraceKind::Query => Question::Address,
    };
    RawTrace {
        frames: &held.trace.frames,
        answered: held.earlier(),
        depth: held.depth,
        map: Some(&held.map),
        question,
        source_line: held.preamble.source_line.as_ref(),
        build_id: held.preamble.build_id.as_ref(),
        follows_fault: held.preamble.has_fault,
        written_at,
    }
}

/// Says so where a limit, and not the files, kept a frame from its answer.
fn blame_limit(draft: &mut Draft) {
    const CAUSE: &str = "the limit on buffered text was reached";
    let traces = draft.traces.iter_mut().map(|held| &mut held.trace);
    for (frame, answer) in traces.flat_map(|trace| trace.frames.iter().zip(&mut trace.answers)) {
        let Some(unresolved) = &mut answer.unresolved else { continue };
        if frame.module_index.is_some() && unresolved.reason == Reason::NotFound {
            *unresolved = Unresolved::new(
                Reason::Limit,
                format!("{CAUSE} before the report's list of images"),
            );
        } else if unresolved.reason == Reason::UnknownBase {
            unresolved.message =
                format!("{} ({CAUSE} before the report had ended)", unresolved.message).into();
        }
    }
}
