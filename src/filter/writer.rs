//! Resolves the traces that are ready, and writes the log with their frames rewritten.

use std::io::{self, Write};

use super::Observer;
use super::buffer::LineBuffer;
use super::chunk::{Edit, Ready, TraceChunk};
use super::scanner::Batch;
use crate::engine::{Answerer, Engine, Placement, RawTrace};
use crate::filter::rewrite::Rewriting;
use crate::model::config::Style;
use crate::model::trace::{Finding, Trace};
use crate::parse::FrameRole;
use crate::parse::line::Line;
use crate::resolve::Modules;

pub struct Writer<'a> {
    /// How far the log has gone out.
    pub written: u64,
    pub is_changed: bool,
    placer: Engine<'a>,
    answerer: Answerer,
    style: &'a Style,
    /// To lines that are not due yet.
    edits: Vec<Edit>,
}

impl<'a> Writer<'a> {
    pub fn new(symbolizer: &'a Modules, style: &'a Style) -> Self {
        Self {
            written: 0,

            is_changed: false,
            placer: Engine::new(symbolizer),
            answerer: Answerer::new(&symbolizer.settings),
            style,
            edits: Vec::new(),
        }
    }

    /// Places the traces one after another, then loads what they need all at once.
    pub fn write(
        &mut self,
        mut batch: Batch,
        buffer: &LineBuffer,
        output: &mut dyn Write,
        observer: &mut Observer<'_>,
    ) -> io::Result<()> {
        let chunks = || batch.ready.iter().filter_map(Ready::chunk);
        let placements: Vec<Vec<Placement>> =
            chunks().map(|chunk| self.placer.place(&request(chunk))).collect();
        Answerer::prepare(
            chunks().zip(&placements).flat_map(|(chunk, placed)| chunk.frames.iter().zip(placed)),
        );
        let mut placements = placements.into_iter();
        for ready in &batch.ready {
            match ready {
                Ready::Crash(crash) => observer(Finding::Crash(crash))?,
                Ready::Chunk(chunk) => {
                    self.rewrite(chunk, &placements.next().unwrap_or_default(), buffer, observer)?
                }
            }
        }
        self.edits.append(&mut batch.edits);

        self.write_until(batch.due, buffer, output)
    }

    fn rewrite(
        &mut self,
        chunk: &TraceChunk,
        placements: &[Placement],
        buffer: &LineBuffer,
        observer: &mut Observer<'_>,
    ) -> io::Result<()> {
        let Some((first, first_line, _)) = chunk.matches.first() else {
            return Ok(());
        };
        let (frames, placements) =
            (&chunk.frames[chunk.earlier()..], &placements[chunk.earlier()..]);
        let answers = self.answerer.answers(frames, placements, request(chunk).independent);
        let trace = Trace {
            format: first.frame_format.format,
            line: first_line.number,
            crash: chunk.crash.as_ref(),
            role: chunk.role,
            continues_after: chunk.depth + chunk.earlier(),
            is_aside: chunk.frame_role == FrameRole::Aside,
            frames,
            answers: &answers,
        };
        let earlier_edits = self.edits.len();
        // Thousands of frames may share a line, which is then scanned only once.
        let mut line = (None, Line::new(b""));
        for (index, (found, position, shares_line)) in chunk.matches.iter().enumerate() {
            if line.0.replace(position.number) != Some(position.number) {
                line.1 = Line::new(buffer.get(position.bytes.clone()));
            }
            let rewriting = Rewriting {
                line: &line.1,
                ending: position.ending,
                following: buffer.get(position.bytes.end..buffer.end()),
                shares_line: *shares_line,
                found,
                trace: &trace,
                index,
                style: self.style,
            };
            rewriting
                .edits(&chunk.numbers_added, &mut |change| self.edits.push(position.edit(change)));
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
        self.edits.sort_by_key(|edit| edit.range.start);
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

fn request(chunk: &TraceChunk) -> RawTrace<'_> {
    RawTrace {
        frames: &chunk.frames,
        depth: chunk.depth,
        process: &chunk.process,
        independent: matches!(chunk.frame_role, FrameRole::Query | FrameRole::Aside),
    }
}
