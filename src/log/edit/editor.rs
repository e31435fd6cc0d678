//! Collects the edits to a log, and writes the log with them.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::rewrite::{self, Rewriting, Style};
use crate::log::parse::line::{Line, TerminalCodes};
use crate::log::report::{Draft, FramePlace, HeldTrace};
use crate::log::text::{Change, Edit, LineBuffer, LinePosition};
use crate::util::limits;

/// What became of a frame that went out during a pause.
#[derive(Clone, Copy)]
struct Shown {
    is_answered: bool,
    numbers_added: u32,
}

pub struct Editor<'a> {
    codes: &'a TerminalCodes,
    style: &'a Style,
    /// To lines that are not due yet.
    edits: Vec<Edit>,
    /// How far the log has gone out.
    written: u64,
    pub is_changed: bool,
    /// By where each frame is in the log.
    shown: BTreeMap<u64, Shown>,
    /// By the ids of traces that a limit has cut: how many numbers their added lines have taken.
    numbers_added: BTreeMap<u64, u32>,
    /// Lines that have become more, and by how many, for the caller to take.
    pub growth: Vec<(u64, u64)>,
}

impl<'a> Editor<'a> {
    pub fn new(style: &'a Style, codes: &'a TerminalCodes) -> Self {
        let (edits, shown, numbers_added, growth) = Default::default();
        Self { codes, style, edits, written: 0, is_changed: false, shown, numbers_added, growth }
    }

    pub fn written(&self) -> u64 {
        self.written
    }

    pub fn replace(
        &mut self,
        (position, (span, text)): (LinePosition, Change),
        buffer: &LineBuffer,
    ) {
        // One change inside an envelope may take several edits, of which all or none must be made.
        if position.piece.is_some() && position.bytes.start < self.written {
            return;
        }
        let line = Line::new(position.text(buffer), self.codes);
        position.edit(rewrite::replacement(&line, span, text), &mut self.edits);
    }

    /// Rewrites the frames of `draft` that have not gone out yet. Those that have are marked in their
    /// traces if they went out with another answer. `is_early` says that the report has not ended.
    pub fn rewrite(&mut self, draft: &mut Draft, buffer: &LineBuffer, is_early: bool) {
        let first_edit = self.edits.len();
        for held in &mut draft.traces {
            let earlier = self.numbers_added.get(&held.id).copied().unwrap_or(0);
            let added =
                self.rewrite_trace(held, (earlier, !draft.report.is_unfinished), buffer, is_early);
            if draft.is_cut && held.is_open {
                self.numbers_added.insert(held.id, added);
                if self.numbers_added.len() > limits::PROCESSES {
                    self.numbers_added.pop_first();
                }
            }
        }
        // Sorting a few edits now leaves little to do for the sort of all that are due.
        self.edits[first_edit..].sort_by_key(Edit::order);
    }

    /// Returns how many numbers have been added to the trace, counting from `numbers_added`.
    fn rewrite_trace(
        &mut self,
        held: &mut HeldTrace,
        (mut numbers_added, is_whole): (u32, bool),
        buffer: &LineBuffer,
        is_early: bool,
    ) -> u32 {
        // Thousands of frames may share a line, which is then scanned only once.
        let mut line = (None, Line::new(b"", self.codes));
        for (index, FramePlace { found, line: position, is_shared }) in
            held.places.iter().enumerate()
        {
            let key = (position.number, position.piece.as_ref().map(std::sync::Arc::as_ptr));
            if line.0.replace(key) != Some(key) {
                line.1 = Line::new(position.text(buffer), self.codes);
            }
            let trace = &mut held.trace;
            let is_answered = !trace.answers[index].symbols.is_empty();
            let at = || position.source(line.1.raw_span(&found.span).start);
            // An edit inside an envelope may have to reach back to the start of its field.
            if position.bytes.start < self.written
                && (position.piece.is_some() || at() < self.written)
            {
                let shown = self.shown.get(&at());
                numbers_added += shown.map_or(0, |shown| shown.numbers_added);
                match (shown.is_some_and(|shown| shown.is_answered), is_answered) {
                    _ if is_early => {}
                    (false, true) => trace.withheld.push(index),
                    (true, false) => trace.is_retracted = true,
                    _ => {}
                }
                continue;
            }

            let rewriting = Rewriting {
                line: &line.1,
                is_in_data: position.piece.as_ref().is_some_and(|piece| piece.is_data()),
                following: (is_whole && position.piece.is_none())
                    .then(|| buffer.get(position.bytes.end..buffer.end())),
                shares_line: *is_shared,
                found,
                trace,
                index,
                style: self.style,
            };
            let (first_edit, before) = (self.edits.len(), numbers_added);
            rewriting
                .edits(&mut numbers_added, &mut |change| position.edit(change, &mut self.edits));
            let texts = self.edits[first_edit..].iter().map(|edit| &edit.text);
            let lines_added: usize =
                texts.map(|text| memchr::memchr_iter(b'\n', text).count()).sum();
            if lines_added > 0 {
                self.growth.push((position.number, lines_added as u64));
            }
            if is_early {
                self.shown
                    .insert(at(), Shown { is_answered, numbers_added: numbers_added - before });
            }
        }
        numbers_added
    }

    /// No frame before `position` will be rewritten again.
    pub fn forget_until(&mut self, position: u64) {
        if !self.shown.is_empty() {
            self.shown = self.shown.split_off(&position);
        }
    }

    pub fn write_until(
        &mut self,
        end: u64,
        buffer: &LineBuffer,
        output: &mut dyn Write,
    ) -> io::Result<()> {
        self.edits.sort_by_key(Edit::order);
        // A last line without an ending may have text added at its very end.
        let due = self.edits.partition_point(|edit| edit.range.start < end || end == buffer.end());
        let mut edits: Vec<Edit> = self.edits.drain(..due).collect();
        // What a pause has already let out cannot be changed.
        let mut reached = self.written;
        edits.retain(|edit| {
            let is_possible = edit.range.start >= reached;
            reached = if is_possible { edit.range.end } else { reached };
            is_possible
        });
        for edits in edits.chunk_by(|one, next| one.counted == next.counted) {
            for edit in new_length(edits).iter().chain(edits) {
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

/// The edit that gives a value of journald's its new length, if `edits` are all those to one.
fn new_length(edits: &[Edit]) -> Option<Edit> {
    let (entry, value) = edits.first()?.counted?;
    let added: u64 = edits.iter().map(|edit| edit.text.len() as u64).sum();
    let removed: u64 = edits.iter().map(|edit| edit.range.end - edit.range.start).sum();
    let has_line_feed = edits.iter().any(|edit| edit.text.contains(&b'\n'));
    Some(Edit {
        range: entry + value.name_end as u64..entry + value.start as u64,
        text: value.header(value.length as u64 + added - removed, has_line_feed),
        is_last: false,
        counted: None,
    })
}
