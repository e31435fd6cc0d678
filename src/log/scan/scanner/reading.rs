//! Takes one line out of its envelope, and hands its pieces to the router.

use std::sync::Arc;

use super::{BYTE_ORDER_MARK, RawLine, Scanner, line_feeds};
use crate::log::envelope::{Document, Piece};
use crate::log::parse::line::Line;
use crate::log::parse::{FormatSet, JsonReport};
use crate::log::process::LogLine;
use crate::log::scan::look_ahead::next_labels;
use crate::log::scan::prefilter::Prefilter;
use crate::log::text::LinePosition;

impl Scanner<'_> {
    /// Returns `false`, and has done nothing, if the text that follows the line is needed and has not come yet.
    pub(super) fn read_line(&mut self, line: &RawLine<'_>, following: Option<&[u8]>) -> bool {
        let RawLine { unit, whole, at, .. } = *line;
        let (with_mark, ending) = unit.split_ending(whole);
        let raw = with_mark.strip_prefix(BYTE_ORDER_MARK).unwrap_or(with_mark);
        let (mut document, mut report_depth) = (self.document, self.report_depth);
        let mut is_verbatim = |text: &[u8], depth| match self.router.parses_json(text) {
            Some(JsonReport::Starts) => {
                report_depth = depth;
                true
            }
            report => report.is_some() && depth == report_depth,
        };
        let pieces =
            document.unwrap_unit(unit, (raw, ending.ends_with(b"\n")), self.keys, &mut is_verbatim);
        // A pattern may be written for the fields themselves.
        let pieces = pieces.filter(|pieces| {
            unit.length().is_some()
                || !self.formats.is_asked_for(raw)
                || pieces.iter().any(|it| self.formats.is_asked_for(&it.text))
        });
        if following.is_none()
            && pieces.iter().flatten().any(|it| self.scopes.needs_more(&it.labels))
        {
            return false;
        }
        let is_first = self.line_number == 1 || matches!(self.document, Document::Unknown);
        (self.document, self.report_depth) = (document, report_depth);
        self.note_ending(ending);
        let end = self.scanned + (at + with_mark.len()) as u64;
        let mut position = LinePosition {
            number: self.line_number + self.extra_lines,
            log_line: self.line_number + self.folded_lines,
            piece: None,
            bytes: end - raw.len() as u64..end,
            ending: self.last_ending,
        };
        self.is_wrapped |= is_first
            && (document.is_data()
                || (matches!(raw.trim_ascii_start(), [b'{' | b'[' | b'<', ..])
                    && (pieces.is_some() || raw.trim_ascii().len() == 1)));
        let Some(pieces) = pieces else {
            self.read_plain(raw, &position, line);
            return true;
        };

        // Lines that mean nothing are skipped when nothing is open, so they cannot count before one.
        let (mut has_had_event, mut counted) = (false, 0);
        for (index, piece) in pieces.iter().enumerate() {
            self.extra_lines += u64::from(has_had_event);
            (position.number, position.piece) =
                (self.line_number + self.extra_lines, Some(Arc::clone(piece)));
            if unit.length().is_some() {
                // The lines of two streams may start in another order than they end in.
                let start = piece.source(0);
                position.log_line += line_feeds(raw.get(counted..start).unwrap_or_default());
                position.log_line -= line_feeds(raw.get(start..counted).unwrap_or_default());
                counted = start;
            }
            let following = (&pieces[index + 1..], following.unwrap_or_default());
            has_had_event |= self.read_piece((raw, line), (piece, &position), following);
        }
        true
    }

    /// Reads `raw`, which is `line` without its ending and is in no envelope.
    fn read_plain(&mut self, raw: &[u8], position: &LinePosition, line: &RawLine<'_>) {
        let text = Line::new(raw, self.codes);
        let (prefilter, mut known) = (&mut self.prefilter, None);
        let mut candidates = || {
            *known.get_or_insert_with(|| match prefilter {
                Some(prefilter) if !text.has_color() => line
                    .formats
                    .unwrap_or_else(|| prefilter.formats_for(line.whole, line.at, line.hits)),
                _ => formats_in(prefilter, &text.plain),
            })
        };
        let has_number = self.numbers.are_in(&text.plain);
        let line =
            LogLine { text: &text.plain, position, scope: b"", has_number, above: line.above };
        self.router.line(line, &mut candidates);
    }

    /// Reads a piece of the line `raw`. Returns whether it has meant something. `siblings` are the
    /// line's next pieces, and `following` is the text after it.
    fn read_piece(
        &mut self,
        (raw, whole): (&[u8], &RawLine<'_>),
        (piece, position): (&Piece, &LinePosition),
        (siblings, following): (&[Arc<Piece>], &[u8]),
    ) -> bool {
        let text = Line::new(&piece.text, self.codes);
        let (prefilter, mut known) = (&mut self.prefilter, None);
        let mut candidates = || {
            *known.get_or_insert_with(|| match (&mut *prefilter, piece.verbatim_span()) {
                (Some(prefilter), Some(span))
                    if !text.has_color() && !whole.whole.starts_with(BYTE_ORDER_MARK) =>
                {
                    let [first, end] = [span.start, span.end].map(|it| {
                        whole.hits.partition_point(|hit| (hit.at as usize) < whole.at + it)
                    });
                    prefilter.formats_for(
                        &piece.text,
                        whole.at + span.start,
                        &whole.hits[first..end],
                    )
                }
                _ => formats_in(prefilter, &text.plain),
            })
        };
        let (scope, has_number) =
            (self.scopes.scope(&piece.labels), self.numbers.are_in(&text.plain));
        let line = LogLine { text: &text.plain, position, scope: &scope, has_number, above: b"" };
        // Unquoted `key=value` words may as well be the columns of a frame in an unknown format.
        if piece.is_in_plain_line {
            let around =
                Line::new(piece.outer.as_ref().map_or(raw, |outer| &outer.text), self.codes);
            if self.numbers.are_in(&around.plain)
                && self.router.preview(line, &mut candidates).may_be_text()
            {
                let position = &LinePosition { piece: piece.outer.clone(), ..position.clone() };
                let scope = piece.outer.as_ref().map(|outer| self.scopes.scope(&outer.labels));
                let row = LogLine {
                    text: &around.plain,
                    position,
                    scope: &scope.unwrap_or_default(),
                    has_number: true,
                    above: b"",
                };
                return self.router.line(row, &mut || 0);
            }
        }

        // Labels are learnt only at lines that are never skipped, so that skipping changes nothing.
        let is_learning = self.scopes.needs_more(&piece.labels)
            && (has_number
                || !self.router.is_idle()
                || !self.router.preview(line, &mut candidates).events.is_empty());
        let learnt = is_learning.then(|| {
            let following = || next_labels(siblings, following, self.document, self.keys);
            self.scopes.learn((&piece.labels, self.line_number), following);
            self.scopes.scope(&piece.labels)
        });
        let frames = self.router.frames;
        let is_noticed = self
            .router
            .line(LogLine { scope: learnt.as_ref().unwrap_or(&scope), ..line }, &mut candidates);
        self.is_data |= self.is_wrapped && piece.is_data() && self.router.frames > frames;
        is_noticed
    }
}

/// The formats that have a literal in `text`.
fn formats_in(prefilter: &mut Option<Prefilter>, text: &[u8]) -> FormatSet {
    let Some(prefilter) = prefilter else { return FormatSet::MAX };
    let hits = prefilter.search(text).hits;
    prefilter.formats_for(text, 0, &hits)
}
