//! Where the guesser comes in: it gets the lines of a report of which no format has made anything.

use bstr::{ByteSlice, ByteVec};

use super::Judge;
use crate::log::guess::{Guess, Guesser, Guesses, RowRun};
use crate::log::parse::line::Line;
use crate::log::parse::{FrameFormat, FrameMatch, Inlines, Numbering};
use crate::log::process::Closed;
use crate::log::report::{Draft, FramePlace, HeldTrace, UnreadLines, is_fragment_of};
use crate::log::text::LineBuffer;
use crate::model::answer::Answer;
use crate::model::distance;
use crate::model::frame::{Frame, Link};
use crate::model::report::{Finding, Report, Trace, TraceKind};
use crate::util::limits;

/// ` in FUNCTION FILE:LINE:COLUMN` follows the line, or in a list the number, unless it is there already.
static FRAME: FrameFormat = FrameFormat::new("guessed", |rewrite, out| {
    let mut added = Vec::new();
    rewrite.in_function_at(&mut added);
    out.push_str(rewrite.kept);
    if !rewrite.kept.contains_str(&added) {
        out.push_str(added);
    }
})
.numbering(Numbering::Repeated);

/// So many steps from one frame to the next show how many lines each takes.
const USUAL_STEPS: usize = 8;

impl Judge<'_> {
    /// Adds `draft` to `judged`, with whatever is guessed from its unexplained lines.
    pub(super) fn guess(
        &mut self,
        mut draft: Draft,
        buffer: &LineBuffer,
        judged: &mut Vec<Closed>,
    ) {
        for (lines, misread) in self.unexplained(&mut draft, buffer) {
            let mut found = self.guesses_in(&lines, &draft);
            if let Some(index) = misread {
                let Trace { role, is_titled, is_disowned, .. } = draft.traces[index].trace;
                if let Some(mut held) = found.guesses.pop().map(|guess| held_trace(guess, &lines)) {
                    held.trace = Trace { role, is_titled, is_disowned, ..held.trace };
                    draft.traces[index] = HeldTrace { is_reread: true, ..held };
                }
                continue;
            }
            for guess in found.guesses {
                self.keep(report_of(guess, &lines, &draft), judged);
            }
            if !draft.is_inside_report
                && let Some(row) = found.suspect
            {
                let position = &lines.positions[row];
                judged.push(Closed::Remark(
                    position.number,
                    Finding::Suspect { log_line: position.log_line },
                ));
            }
            self.spent_lines.push(*lines);
        }
        self.keep(draft, judged);
    }

    pub(super) fn guesses_in(&mut self, lines: &UnreadLines, draft: &Draft) -> Guesses {
        let preamble = draft.traces.first().map_or(&draft.preamble, |held| &held.preamble);
        let mut guesser = Guesser {
            keys: self.keys,
            engine: &self.engine,
            build_id: preamble.build_id.as_ref(),
            is_announced: draft.traces.is_empty() && preamble.announces(lines),
            failures: self.experience.failed_guesses.entry(draft.process).or_default(),
            effort: &mut self.experience.effort,
            position: lines.positions[0].bytes.start,
        };
        guesser.judge(&lines.run, &lines.columns)
    }

    /// The lines of `places`, as the guesser takes them.
    pub(super) fn reread<'p>(
        &self,
        places: impl Iterator<Item = &'p FramePlace>,
        draft: &Draft,
        buffer: &LineBuffer,
    ) -> Option<Box<UnreadLines>> {
        let (mut run, mut positions) = (RowRun::default(), Vec::new());
        for FramePlace { line, .. } in
            places.filter(|place| !place.is_shared).take(limits::GUESSED_FRAMES)
        {
            if run.push(&Line::new(line.text(buffer), self.codes).plain) {
                positions.push(line.clone());
            }
        }
        UnreadLines::new(&mut run, &mut positions, &draft.report.start)
    }

    /// The lines that no format has read, and those of each trace that came to nothing, with its place in `draft`.
    fn unexplained(
        &self,
        draft: &mut Draft,
        buffer: &LineBuffer,
    ) -> Vec<(Box<UnreadLines>, Option<usize>)> {
        let mut all: Vec<_> = draft.unread.take().map(|lines| (lines, None)).into_iter().collect();
        if !self.guesses || draft.is_cut {
            return all;
        }
        for (index, held) in
            draft.traces.iter().enumerate().filter(|(_, held)| may_be_misread(held))
        {
            all.extend(self.reread(held.places.iter(), draft, buffer).map(|it| (it, Some(index))));
        }
        all
    }

    /// Of a format's trace and a guess that share a line, only the first to be answered is kept.
    fn keep(&mut self, mut draft: Draft, judged: &mut Vec<Closed>) {
        let contested = &mut self.experience.contested;
        draft.traces.retain(|held| {
            if !held.trace.is_guessed && !held.trace.frames.iter().any(|frame| frame.doubtful) {
                return true;
            }
            let lines = held.places.iter().map(|place| place.line.number);
            let is_free = !lines.clone().any(|line| contested.contains(&line));
            if is_free && held.trace.answers.iter().any(|answer| !answer.symbols.is_empty()) {
                contested.extend(lines);
            }
            is_free
        });
        while contested.len() as u64 > limits::HELD_LINES {
            contested.pop_first();
        }
        if draft.report.headline.is_some() || !draft.traces.is_empty() {
            judged.push(Closed::Report(draft));
        }
    }
}

/// Whether nothing came of a trace, so that it may be in another format that looks alike.
fn may_be_misread(held: &HeldTrace) -> bool {
    let is_known = |frame: &Frame| {
        frame.module.as_ref().is_some_and(|module| module.build_id.is_some())
            || frame.symbol.is_some()
            || frame.doubtful
            || frame.symbolized.as_ref().is_some_and(|it| it.line().is_some())
    };
    let is_missed = |answer: &Answer| answer.symbols.is_empty() && answer.offset.is_none();
    let trace = &held.trace;
    trace.answers.iter().all(is_missed)
        && trace.kind == TraceKind::Stack
        && trace.continues_after == 0
        && held.places.first().is_some_and(|it| it.found.frame_format.inlines == Inlines::OwnLines)
        && !trace.frames.iter().any(is_known)
}

/// The trace that `guess` has found in `lines`.
fn held_trace(guess: Guess, lines: &UnreadLines) -> HeldTrace {
    let trace = Trace {
        format: FRAME.format,
        is_guessed: true,
        answers: guess.answers,
        ..Trace::default()
    };
    let mut held = HeldTrace { trace, is_open: !guess.is_list, ..HeldTrace::default() };
    let rows: Vec<usize> = guess.places.iter().map(|&(row, _)| row).collect();
    for (index, (mut frame, &(row, end))) in guess.frames.into_iter().zip(&guess.places).enumerate()
    {
        if !guess.is_list && follows_hole(&lines.run, &rows, index) {
            frame.link = Link::Hole;
        }
        let text = lines.run.text(row);
        let span = if guess.is_list { end..end } else { end..text.len() };
        let mut found = FrameMatch::new(frame, &FRAME, 0, span);
        // In a list, what an earlier pass has added is no part of the span.
        found.has_foreign_text = guess.is_list && text[end..].starts_with(b" in ");
        held.push(FramePlace {
            found,
            line: lines.positions[row].clone(),
            is_shared: guess.is_list,
        });
    }
    if let Some(&(row, end)) = guess.places.iter().min() {
        let first = &lines.positions[row];
        (held.trace.line, held.trace.log_line, held.id) =
            (first.number, first.log_line, first.source(end));
    }
    held
}

/// Whether a frame may have been torn just before the one in `rows[index]`.
fn follows_hole(run: &RowRun, rows: &[usize], index: usize) -> bool {
    let step = |pair: &[usize]| run.rows[pair[0]].line.abs_diff(run.rows[pair[1]].line);
    if index > 0 {
        return Some(step(&rows[index - 1..])) > rows.windows(2).take(USUAL_STEPS).map(step).min();
    }
    let mut above = (rows[0].saturating_sub(distance::ADJACENT as usize)..rows[0])
        .filter(|row| !rows.contains(row));
    above.any(|row| is_fragment_of(run.text(row).trim_ascii_end(), run.text(rows[0]), 0))
}

/// A report of its own for that trace. `around` is the draft that the lines came in.
fn report_of(guess: Guess, lines: &UnreadLines, around: &Draft) -> Draft {
    let rows = guess.places.iter().map(|&(row, _)| row);
    let [start, end] =
        [rows.clone().min(), rows.max()].map(|row| lines.moment_of(row.unwrap_or(0)));
    let held = held_trace(guess, lines);
    let report = Report { start, end, log_line: held.trace.log_line, ..around.report.clone() };
    Draft {
        report,
        process: around.process,
        first_line: held.trace.line,
        traces: vec![held],
        ..Draft::default()
    }
}
