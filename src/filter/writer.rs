//! Resolves the traces that are ready, and writes the log with their frames rewritten.

use std::io::{self, Write};

use super::Observer;
use super::held::Held;
use super::piece::{Edit, Piece, Ready};
use super::scanner::Batch;
use crate::config::Style;
use crate::dialect::Standing;
use crate::infer::{Answerer, Placement, Placer, Request};
use crate::line::Line;
use crate::render::text::Rewriting;
use crate::resolve::Symbolizer;
use crate::trace::{Finding, Trace};

pub struct Writer<'a> {
    /// How far the log has gone out.
    pub written: u64,
    pub is_changed: bool,
    placer: Placer<'a>,
    answerer: Answerer,
    style: &'a Style,
    /// To lines that are not due yet.
    edits: Vec<Edit>,
}

impl<'a> Writer<'a> {
    pub fn new(symbolizer: &'a Symbolizer, style: &'a Style) -> Self {
        Self {
            written: 0,

            is_changed: false,
            placer: Placer::new(symbolizer),
            answerer: Answerer::new(&symbolizer.settings),
            style,
            edits: Vec::new(),
        }
    }

    /// Places the traces one after another, then loads what they need all at once.
    pub fn write(
        &mut self,
        mut batch: Batch,
        held: &Held,
        output: &mut dyn Write,
        observer: &mut Observer<'_>,
    ) -> io::Result<()> {
        let pieces = || batch.ready.iter().filter_map(Ready::piece);
        let placements: Vec<Vec<Placement>> =
            pieces().map(|piece| self.placer.place(&request(piece))).collect();
        Answerer::prepare(
            pieces().zip(&placements).flat_map(|(piece, placed)| piece.frames.iter().zip(placed)),
        );
        let mut placements = placements.into_iter();
        for ready in &batch.ready {
            match ready {
                Ready::Crash(crash) => observer(Finding::Crash(crash))?,
                Ready::Piece(piece) => {
                    self.rewrite(piece, &placements.next().unwrap_or_default(), held, observer)?
                }
            }
        }
        self.edits.append(&mut batch.edits);

        self.write_until(batch.due, held, output)
    }

    fn rewrite(
        &mut self,
        piece: &Piece,
        placements: &[Placement],
        held: &Held,
        observer: &mut Observer<'_>,
    ) -> io::Result<()> {
        let Some((first, first_line, _)) = piece.sightings.first() else {
            return Ok(());
        };
        let (frames, placements) =
            (&piece.frames[piece.earlier()..], &placements[piece.earlier()..]);
        let answers = self.answerer.answers(frames, placements, request(piece).independent);
        let trace = Trace {
            dialect: first.form.dialect,
            line: first_line.number,
            crash: piece.crash.as_ref(),
            role: piece.role,
            continues_after: piece.depth + piece.earlier(),
            is_aside: piece.standing == Standing::Aside,
            frames,
            answers: &answers,
        };
        let earlier_edits = self.edits.len();
        // Thousands of frames may share a line, which is then scanned only once.
        let mut line = (None, Line::new(b""));
        for (index, (sighting, position, shares_line)) in piece.sightings.iter().enumerate() {
            if line.0.replace(position.number) != Some(position.number) {
                line.1 = Line::new(held.get(position.bytes.clone()));
            }
            let rewriting = Rewriting {
                line: &line.1,
                ending: position.ending,
                following: held.get(position.bytes.end..held.end()),
                shares_line: *shares_line,
                sighting,
                trace: &trace,
                index,
                style: self.style,
            };
            rewriting
                .edits(&piece.numbers_added, &mut |change| self.edits.push(position.edit(change)));
        }

        let added = self.edits[earlier_edits..]
            .iter()
            .map(|edit| memchr::memchr_iter(b'\n', &edit.text).count() as u64);
        observer(Finding::Growth { line: trace.line, added: added.sum() })?;
        observer(Finding::Trace(trace))
    }

    fn write_until(&mut self, end: u64, held: &Held, output: &mut dyn Write) -> io::Result<()> {
        self.edits.sort_by_key(|edit| edit.range.start);
        // A last line without an ending may have text added at its very end.
        let due = self.edits.partition_point(|edit| edit.range.start < end || end == held.end());
        for edit in self.edits.drain(..due) {
            // What a pause has already let out cannot be changed.
            if edit.range.start >= self.written {
                output.write_all(held.get(self.written..edit.range.start))?;
                output.write_all(&edit.text)?;
                (self.written, self.is_changed) = (edit.range.end, true);
            }
        }
        if self.written < end {
            output.write_all(held.get(self.written..end))?;
            self.written = end;
        }
        Ok(())
    }
}

fn request(piece: &Piece) -> Request<'_> {
    Request {
        frames: &piece.frames,
        depth: piece.depth,
        process: &piece.process,
        independent: matches!(piece.standing, Standing::Query | Standing::Aside),
    }
}
