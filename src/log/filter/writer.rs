//! Has the traces that are ready symbolized, and writes the log with their frames rewritten.

use std::io::{self, Write};

use super::buffer::LineBuffer;
use super::chunk::{Cut, Edit, Ready, TraceChunk, UnknownLines};
use super::rewrite::{Rewriting, Style};
use super::scanner::Batch;
use super::unknown;
use crate::engine::{Engine, RawTrace};
use crate::log::guess::{Guesser, Run, Verdict};
use crate::log::parse::line::{Line, TerminalCodes};
use crate::log::parse::{FrameRole, Inlines};
use crate::model::answer::{Answer, Reason, Unresolved};
use crate::model::frame::{Frame, FrameState};
use crate::model::trace::{Finding, Trace};
use crate::symbols::resolve::CurrentModules;
use crate::util::limits;
use std::collections::BTreeSet;

/// Is told what the filter finds. An error counts as one of writing.
pub type Observer<'a> = dyn FnMut(Finding<'_>) -> io::Result<()> + 'a;

pub struct Writer<'a> {
    modules: &'a CurrentModules,
    engine: Engine,
    guesser: Option<Guesser<'a>>,
    editor: Editor<'a>,
}

struct Editor<'a> {
    codes: &'a TerminalCodes,
    style: &'a Style,
    /// To lines that are not due yet.
    edits: Vec<Edit>,
    /// How far the log has gone out.
    written: u64,
    is_changed: bool,
    guessed_frames: u64,
    /// The numbers of rewritten lines that both a format and a guess may have read.
    contested: BTreeSet<u64>,
}

impl<'a> Writer<'a> {
    pub fn new(
        modules: &'a CurrentModules,
        style: &'a Style,
        codes: &'a TerminalCodes,
        guesser: Option<Guesser<'a>>,
    ) -> Self {
        let editor = Editor {
            codes,
            style,
            edits: Vec::new(),
            written: 0,
            is_changed: false,
            guessed_frames: 0,
            contested: BTreeSet::new(),
        };
        Self { modules, engine: Engine::new(modules.get()), guesser, editor }
    }

    pub fn is_changed(&self) -> bool {
        self.editor.is_changed
    }

    pub fn guessed_frames(&self) -> u64 {
        self.editor.guessed_frames
    }

    pub fn write(
        &mut self,
        mut batch: Batch,
        buffer: &LineBuffer,
        output: &mut dyn Write,
        observer: &mut Observer<'_>,
    ) -> io::Result<()> {
        let traces: Vec<_> = batch.ready.iter().filter_map(Ready::chunk).map(raw_trace).collect();
        if !traces.is_empty() {
            self.engine.switch_to(self.modules.get());
        }
        let (mut answers, guesser) = (self.engine.symbolize(&traces), &mut self.guesser);
        for ready in &batch.ready {
            match ready {
                Ready::Crash(crash) => observer(Finding::Crash(crash))?,
                Ready::Advice(advice) => observer(Finding::Advice(advice))?,
                Ready::Test(mark) => observer(Finding::Test(mark))?,
                Ready::Chunk(chunk) => {
                    let mut answers = answers.next().unwrap_or_default();
                    blame_cuts(chunk, &mut answers);
                    let lines = guesser
                        .is_some()
                        .then(|| misread(chunk, &answers, buffer, self.editor.codes))
                        .flatten();
                    match lines.and_then(|lines| {
                        Some((judge(guesser, self.modules, &lines)?.guesses.pop()?, lines))
                    }) {
                        Some((guess, lines)) => {
                            let guessed = TraceChunk {
                                crash: chunk.crash.clone(),
                                role: chunk.role,
                                ..unknown::chunk_of(&guess, &lines)
                            };
                            self.editor.rewrite(&guessed, &guess.answers, buffer, observer)?;
                        }
                        None => self.editor.rewrite(chunk, &answers, buffer, observer)?,
                    }
                }
                Ready::Unknown(lines) => {
                    let verdict = judge(guesser, self.modules, lines).unwrap_or_default();
                    for guess in &verdict.guesses {
                        self.editor.rewrite(
                            &unknown::chunk_of(guess, lines),
                            &guess.answers,
                            buffer,
                            observer,
                        )?;
                    }
                    if let Some(row) = verdict.suspect {
                        observer(Finding::Suspect { log_line: lines.positions[row].log_line })?;
                    }
                }
            }
        }
        self.editor.edits.append(&mut batch.edits);
        self.editor.write_until(batch.due, buffer, output)
    }
}

impl Editor<'_> {
    fn rewrite(
        &mut self,
        chunk: &TraceChunk,
        answers: &[Answer],
        buffer: &LineBuffer,
        observer: &mut Observer<'_>,
    ) -> io::Result<()> {
        let Some(((first, ..), first_line)) = chunk.matches.first().zip(chunk.first_line()) else {
            return Ok(());
        };

        if chunk.is_guessed || chunk.frames.iter().any(|frame| frame.doubtful) {
            let lines = chunk.matches.iter().map(|(_, line, _)| line.number);
            if lines.clone().any(|line| self.contested.contains(&line)) {
                return Ok(());
            }
            let is_rewritten = answers.iter().any(|answer| !answer.symbols.is_empty());
            self.contested.extend(lines.filter(|_| is_rewritten));
            while self.contested.len() as u64 > limits::HELD_LINES {
                self.contested.pop_first();
            }
        }
        self.guessed_frames += if chunk.is_guessed { answers.len() as u64 } else { 0 };
        let trace = Trace {
            is_guessed: chunk.is_guessed,
            format: first.frame_format.format,
            line: first_line.number,
            last_line: chunk.matches.iter().fold(0, |last, (_, line, _)| line.number.max(last)),
            log_line: first_line.log_line,
            crash: chunk.crash.as_ref(),
            role: chunk.role,
            continues_after: chunk.depth + chunk.earlier(),
            is_aside: chunk.frame_role == FrameRole::Aside,
            starts_in_printer: first.frame_format.starts_in_printer,
            frames: &chunk.frames[chunk.earlier()..],
            answers,
        };
        let earlier_edits = self.edits.len();
        // Thousands of frames may share a line, which is then scanned only once.
        let mut line = (None, Line::new(b"", self.codes));
        for (index, (found, position, shares_line)) in chunk.matches.iter().enumerate() {
            if line.0.replace(position.number) != Some(position.number) {
                line.1 = Line::new(position.text(buffer), self.codes);
            }
            let rewriting = Rewriting {
                line: &line.1,
                is_in_data: position.piece.as_ref().is_some_and(|piece| piece.is_data()),
                following: position
                    .piece
                    .is_none()
                    .then(|| buffer.get(position.bytes.end..buffer.end())),
                shares_line: *shares_line,
                found,
                trace: &trace,
                index,
                style: self.style,
            };
            rewriting
                .edits(&chunk.numbers_added, &mut |change| position.edit(change, &mut self.edits));
        }

        let added = self.edits[earlier_edits..]
            .iter()
            .map(|edit| memchr::memchr_iter(b'\n', &edit.text).count() as u64);
        observer(Finding::Growth { line: trace.line, added: added.sum() })?;
        observer(Finding::Trace(trace))
    }

    fn write_until(
        &mut self,
        end: u64,
        buffer: &LineBuffer,
        output: &mut dyn Write,
    ) -> io::Result<()> {
        self.edits.sort_by_key(|edit| (edit.range.start, edit.is_last));
        // A last line without an ending may have text added at its very end.
        let due = self.edits.partition_point(|edit| edit.range.start < end || end == buffer.end());
        for edit in self.edits.drain(..due) {
            // What a pause has already let out cannot be changed.
            if edit.range.start >= self.written {
                output.write_all(buffer.get(self.written..edit.range.start))?;
                output.write_all(&edit.text)?;
                (self.written, self.is_changed) = (edit.range.end, true);
            }
        }
        if self.written < end {
            output.write_all(buffer.get(self.written..end))?;
            self.written = end;
        }
        Ok(())
    }
}

fn judge(
    guesser: &mut Option<Guesser<'_>>,
    modules: &CurrentModules,
    lines: &UnknownLines,
) -> Option<Verdict> {
    Some(guesser.as_mut()?.judge(
        modules.get(),
        (&lines.run, &lines.columns),
        lines.positions[0].bytes.start,
    ))
}

/// The lines of a trace of which nothing came, in case it is of another format that looks alike.
fn misread(
    chunk: &TraceChunk,
    answers: &[Answer],
    buffer: &LineBuffer,
    codes: &TerminalCodes,
) -> Option<UnknownLines> {
    let is_known = |frame: &Frame| {
        frame.module.as_ref().is_some_and(|module| module.build_id.is_some())
            || frame.symbol.is_some()
            || frame.doubtful
            || frame.symbolized.as_ref().is_some_and(|it| it.line().is_some())
    };
    let is_missed = |answer: &Answer| answer.symbols.is_empty() && answer.offset.is_none();
    let (first, ..) = chunk.matches.first()?;
    let is_whole =
        chunk.earlier() == 0 && chunk.cut.is_none() && chunk.frame_role == FrameRole::InTrace;
    if !answers.iter().all(is_missed)
        || !is_whole
        || first.frame_format.inlines != Inlines::OwnLines
        || chunk.frames.iter().any(is_known)
    {
        return None;
    }
    let (mut run, mut positions) = (Run::default(), Vec::new());
    for (_, position, _) in
        chunk.matches.iter().filter(|(.., shares_line)| !shares_line).take(limits::GUESSED_FRAMES)
    {
        let is_row = run.push(&Line::new(position.text(buffer), codes).plain, Vec::new);
        positions.extend(is_row.then(|| position.clone()));
    }
    let columns = Some(run.columns()).filter(|columns| !columns.is_empty())?;
    Some(UnknownLines { run, columns, positions })
}

/// Says so where a pause or a limit, and not the files, kept a frame from its answer.
fn blame_cuts(chunk: &TraceChunk, answers: &mut [Answer]) {
    for (frame, answer) in chunk.frames[chunk.earlier()..].iter().zip(answers) {
        if frame.state == FrameState::TooLate {
            let message = "the log paused in the middle of its line; symbolize the saved log again";
            answer.unresolved = Some(Unresolved::new(Reason::Limit, message));
        }
        let (Some(cut), Some(unresolved)) = (chunk.cut, &mut answer.unresolved) else { continue };
        let cause = match cut {
            Cut::Pause => "the log paused",
            Cut::Limit => "the limit on buffered text was reached",
        };
        if frame.module_index.is_some() && unresolved.reason == Reason::NotFound {
            *unresolved = Unresolved::new(
                Reason::Limit,
                format!("{cause} before the report's list of images"),
            );
        } else if unresolved.reason == Reason::UnknownBase {
            unresolved.message =
                format!("{} ({cause} before the report had ended)", unresolved.message).into();
        }
    }
}

fn raw_trace(chunk: &TraceChunk) -> RawTrace<'_> {
    RawTrace {
        frames: &chunk.frames,
        depth: chunk.depth,
        answered: chunk.earlier(),
        process: Some(&chunk.process),
        module: None,
        is_guess: false,
        effort: None,
        is_query: chunk.frame_role == FrameRole::Query,
        independent: matches!(chunk.frame_role, FrameRole::Query | FrameRole::Aside),
    }
}
