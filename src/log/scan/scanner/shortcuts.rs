//! Passes over the lines that cannot matter. The output is the same without any of this.

use super::{BYTE_ORDER_MARK, Scanner, line_feeds, whole_lines};
use crate::log::guess::{Numbers, first_unprefixed};
use crate::log::parse::line::Line;
use crate::log::scan::prefilter::{Prefilter, Survey};

use crate::model::distance;
use crate::util::limits;

impl Scanner<'_> {
    /// Returns how much of `text` can be passed over from `at` on. It has no literal there, and no number
    /// before `dull_end`, which is moved on when `at` has reached it. `previous` is the line before `at`.
    pub(super) fn pass_dull_lines(
        &mut self,
        text: &[u8],
        at: usize,
        dull_end: &mut usize,
        previous: &[u8],
    ) -> usize {
        let holder = self.router.holder_of_strays();
        if holder.is_none() && !self.is_idle() {
            return 0;
        }
        if *dull_end <= at {
            *dull_end = at + self.dull_length(&text[at..]);
        }
        let dull = &text[at..*dull_end];
        if let Some(holder) = holder {
            self.end_strays(holder, previous, dull);
        }
        if self.is_idle() { self.skip(dull) } else { 0 }
    }

    /// What the prefilter finds in `lines`, which are the next ones.
    pub(super) fn search(&mut self, lines: &[u8]) -> Survey {
        if !self.takes_shortcuts || lines.is_empty() {
            return Survey::default();
        }
        let prefilter =
            self.prefilter.get_or_insert_with(|| Prefilter::new(&self.formats.all, lines));
        match self.searched.take() {
            Some((range, known)) if range == (self.scanned..self.scanned + lines.len() as u64) => {
                known
            }
            _ => prefilter.search(lines),
        }
    }

    /// How much of `text`, which has no literal, comes before a number that could start a trace.
    fn dull_length(&self, text: &[u8]) -> usize {
        let text = &text[..text.len().min(limits::LINE_BYTES)];
        match self.numbers {
            Numbers::All => first_unprefixed(text).unwrap_or(text.len()),
            Numbers::With0x | Numbers::None => text.len(),
        }
    }

    /// Most numbers in a log have no neighbours, and reading the next lines only to learn that would take
    /// most of the time. So the router gets those of `dull` all at once, if they are enough to tell.
    /// `previous` is the line before them, and `holder` is the process that holds the numbers.
    fn end_strays(&mut self, holder: usize, previous: &[u8], dull: &[u8]) {
        const LINES: usize = distance::ADJACENT as usize + 1;
        let bare = |whole| self.document.bare_line(Line::split_ending(whole).0);
        let (mut lines, mut length): ([&[u8]; LINES], _) = ([b""; LINES], 0);
        for line in &mut lines {
            let Some(end) = memchr::memchr(b'\n', &dull[length..]) else { return };
            *line = &dull[length..=length + end];
            length += line.len();
        }
        // With `Numbers::All`, the dull text has been searched for those already.
        if self.numbers != Numbers::All && first_unprefixed(&dull[..length]).is_some() {
            return;
        }
        let is_latest =
            self.router.processes[holder].last_line + 1 == self.line_number + self.extra_lines;
        if !is_latest || previous.is_empty() {
            return;
        }
        let Some((_, stream)) = bare(previous) else { return };
        let are_bare = self.document.is_bare(&dull[..length], &lines);
        for line in &mut lines {
            let plain = (Line::split_ending(line).0, stream);
            match if are_bare { Some(plain) } else { bare(line) } {
                Some((text, own)) if own == stream && !line.starts_with(BYTE_ORDER_MARK) => {
                    *line = text
                }
                _ => return,
            }
        }
        self.router.end_strays(holder, &lines);
    }

    /// Whether a line that no format reads would change nothing at all.
    fn is_idle(&self) -> bool {
        !self.is_in_overlong_line && self.router.is_idle() && !self.document.needs_every_line()
    }

    /// Passes over the whole units in `text`, and returns their length. `text` is too short for
    /// any line to be overlong, since those are counted.
    fn skip(&mut self, text: &[u8]) -> usize {
        let (passable, units) = self.document.passable(text);
        let lines = &text[..whole_lines(&text[..passable])];
        let count = line_feeds(lines);
        self.line_number += units.unwrap_or(count);
        self.folded_lines += count - units.unwrap_or(count);
        self.note_ending(Line::split_ending(lines).1);
        lines.len()
    }
}
