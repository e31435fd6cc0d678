//! A column of bare addresses is a list of questions, unless the binary proves it to be a stack.
//! Its addresses are then return addresses, and looking them up as exact would give the wrong lines.

use super::Judge;
use crate::log::guess::FRAMES;
use crate::log::report::{Draft, HeldTrace};
use crate::log::text::LineBuffer;

use crate::model::report::{Trace, TraceKind};

impl Judge<'_> {
    /// Joins those queries of `draft` that are the frames of a stack, and answers them as such.
    pub(super) fn find_stacks_among_queries(&mut self, draft: &mut Draft, buffer: &LineBuffer) {
        let follows_call = |held: &&HeldTrace| {
            held.trace.kind == TraceKind::Query
                && held.trace.answers.iter().any(|it| it.follows_call)
        };
        if !self.guesses || draft.traces.iter().filter(follows_call).count() < FRAMES {
            return;
        }
        let queries = std::mem::take(&mut draft.traces);
        let lines = self.reread(queries.iter().flat_map(|held| &held.places), draft, buffer);
        // Each row is one query's, unless a line has not been taken.
        let lines = lines.filter(|lines| lines.positions.len() == queries.len());
        let guesses = lines
            .iter()
            .flat_map(|lines| self.guesses_in(lines, draft).guesses)
            .collect::<Vec<_>>();
        let mut queries: Vec<Option<HeldTrace>> = queries.into_iter().map(Some).collect();
        for guess in guesses {
            let first = guess.places.iter().map(|&(row, _)| row).min().unwrap_or(0);
            let mut parts: Vec<HeldTrace> =
                guess.places.iter().filter_map(|&(row, _)| queries[row].take()).collect();
            let places = parts.iter_mut().flat_map(|part| part.places.drain(..)).collect();
            let Some(head) = parts.into_iter().min_by_key(|part| part.trace.line) else { continue };
            let trace = Trace {
                kind: TraceKind::Stack,
                frames: guess.frames,
                answers: guess.answers,
                ..head.trace
            };
            queries[first] = Some(HeldTrace { trace, places, ..head });
        }
        draft.traces = queries.into_iter().flatten().collect();
    }
}
