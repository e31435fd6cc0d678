//! Splits what has arrived into lines, and has those that matter read and gathered into traces.

use super::buffer::LineBuffer;
use super::chunk::{Cut, Edit, LinePosition, Ready};
use super::input::{Arrival, Pace};
use super::prefilter::{FormatSet, Prefilter};
use super::reader::Reader;
use super::searcher::Hit;
use super::tracker::Tracker;
use super::unknown::Gatherer;
use crate::log::envelope::{Document, Label, Scopes};
use crate::log::filter::rewrite;
use crate::log::guess::first_unprefixed;
use crate::log::parse::line::{Line, TerminalCodes};
use crate::log::parse::prefix::PrefixKeys;
use crate::log::parse::{Event, Inlines, JsonReport, LogFormat};
use crate::model::frame::FrameState;
use crate::util::limits;
use bstr::ByteSlice;
use std::rc::Rc;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// What one read has made ready.
pub struct Batch {
    pub ready: Vec<Ready>,
    /// Changes that needed no lookup.
    pub edits: Vec<Edit>,
    /// No line before this position is needed any more.
    pub settled: u64,
    /// What comes before this position is to go out. After a pause that is part of a line too.
    pub due: u64,
}

pub struct Scanner<'a> {
    pub frames: u64,
    pub overlong_lines: u64,
    pub is_data: bool,
    /// `None` if no format is to be guessed.
    pub unknown: Option<Gatherer>,
    reader: Reader<'a>,
    /// Made when the first line has come, which in an empty log it never does.
    prefilter: Option<Prefilter>,
    uses_prefilter: bool,
    codes: &'a TerminalCodes,
    tracker: Tracker<'a>,
    events: Vec<Event>,
    edits: Vec<Edit>,
    /// Where the next line starts, and its number.
    scanned: u64,
    line_number: u64,
    /// How many more lines have been read from envelopes than the log has.
    extra_lines: u64,
    /// How far the last pause let the log out.
    let_out: u64,
    is_in_overlong_line: bool,
    last_ending: &'static [u8],
    pace: Pace,
    keys: &'a PrefixKeys,
    document: Document,
    /// The log's first line was in an envelope.
    is_wrapped: bool,
    /// How many envelopes were around the start of the latest report that is JSON itself.
    report_depth: usize,
    scopes: Scopes,
    /// Scanning waits until the log has been read this far.
    wanted: u64,
}

impl<'a> Scanner<'a> {
    pub fn new(
        formats: Vec<Box<dyn LogFormat + 'a>>,
        keys: &'a PrefixKeys,
        codes: &'a TerminalCodes,
        uses_prefilter: bool,
        pace: Pace,
    ) -> Self {
        Self {
            frames: 0,
            overlong_lines: 0,
            is_data: false,
            unknown: None,
            reader: Reader::new(formats),
            prefilter: None,
            uses_prefilter,
            codes,
            tracker: Tracker::new(keys),
            events: Vec::new(),
            edits: Vec::new(),
            scanned: 0,
            line_number: 1,
            let_out: 0,
            is_in_overlong_line: false,
            last_ending: b"\n",
            extra_lines: 0,
            pace,
            keys,
            document: Document::default(),
            is_wrapped: false,
            report_depth: 0,
            scopes: Scopes::default(),
            wanted: 0,
        }
    }

    /// Reads the whole lines that have arrived, and at the end of the log what is left.
    pub fn scan(&mut self, buffer: &LineBuffer, arrival: Arrival) -> Batch {
        let block = buffer.get(self.scanned..buffer.end());
        let (lines, unfinished) =
            block.split_at(if arrival == Arrival::End { block.len() } else { whole_lines(block) });
        // In a stored log, what a record's fields mean must not depend on how much has been read.
        let may_wait = arrival == Arrival::Bytes && self.pace == Pace::Stored;
        if !may_wait || buffer.end() >= self.wanted {
            let limit = may_wait.then_some(block.len());
            let length = self.scan_lines(lines, limit);
            self.scanned += length as u64;
            if length == lines.len()
                && (self.is_in_overlong_line || unfinished.len() > limits::LINE_BYTES)
            {
                self.enter_overlong_line();
                self.scanned = buffer.end();
            }
        }
        if arrival != Arrival::Bytes {
            self.tracker.release_all((arrival == Arrival::Pause).then_some(Cut::Pause));
            self.let_out = buffer.end();
        }
        match (&mut self.unknown, arrival, self.pace) {
            (None, ..) | (_, Arrival::Bytes, Pace::Stored) => {}
            (Some(unknown), Arrival::Bytes, Pace::Live) => unknown.hurry(&mut self.tracker.ready),
            (Some(unknown), ..) => unknown.release(&mut self.tracker.ready),
        }
        let settled = self
            .tracker
            .first_held()
            .into_iter()
            .chain(self.first_unknown())
            .min()
            .unwrap_or(self.scanned);
        let room = Vec::with_capacity(self.tracker.ready.len());
        let ready = std::mem::replace(&mut self.tracker.ready, room);
        Batch {
            ready,
            edits: std::mem::take(&mut self.edits),
            settled,
            due: settled.max(self.let_out),
        }
    }

    /// Returns how much it has read. That is all, unless it has to look further ahead than `limit`.
    fn scan_lines(&mut self, lines: &[u8], limit: Option<usize>) -> usize {
        let (mut at, mut all_hits) = (0, Vec::new());
        if self.uses_prefilter && !lines.is_empty() {
            let prefilter =
                self.prefilter.get_or_insert_with(|| Prefilter::new(self.reader.formats(), lines));
            prefilter.search(lines, &mut all_hits);
        }
        let mut hits = &all_hits[..];
        while at < lines.len() {
            if self.uses_prefilter && self.is_idle() {
                let text = &lines[at..hits.first().map_or(lines.len(), |hit| hit.at as usize)];
                let text = &text[..text.len().min(limits::LINE_BYTES)];
                let wanted = self
                    .unknown
                    .as_ref()
                    .filter(|it| it.wants_unprefixed)
                    .and_then(|_| first_unprefixed(text));
                at += self.skip(&text[..wanted.unwrap_or(text.len())]);
            }
            let end =
                memchr::memchr(b'\n', &lines[at..]).map_or(lines.len(), |length| at + length + 1);
            let count = hits.iter().take_while(|hit| (hit.at as usize) < end).count();
            let own_hits = hits.split_off(..count).unwrap_or_default();
            if at == end {
                break;
            } else if self.is_in_overlong_line || end - at > limits::LINE_BYTES {
                self.enter_overlong_line();
                self.is_in_overlong_line = false;
            } else {
                let following = &lines[end..lines.len().min(end + limits::LOOK_AHEAD_BYTES)];
                let is_short = limit.is_some_and(|limit| end + limits::LOOK_AHEAD_BYTES > limit);
                if !self.read_line(
                    (&lines[at..end], at),
                    own_hits,
                    (!is_short).then_some(following),
                ) {
                    self.wanted = self.scanned + (end + limits::LOOK_AHEAD_BYTES) as u64;
                    return at;
                }
            }
            (at, self.line_number) = (end, self.line_number + 1);
        }
        lines.len()
    }

    /// Whether a line that no format reads would change nothing at all.
    fn is_idle(&self) -> bool {
        !self.is_in_overlong_line
            && !self.reader.expects_more()
            && self.tracker.is_idle()
            && !self.document.needs_every_line()
            && self.first_unknown().is_none()
    }

    fn first_unknown(&self) -> Option<u64> {
        self.unknown.as_ref()?.first_held()
    }

    /// Passes over the whole lines in `text`, and returns their length. `text` is too short for
    /// any to be overlong, since those are counted.
    fn skip(&mut self, text: &[u8]) -> usize {
        let lines = &text[..whole_lines(text)];
        self.line_number += memchr::memchr_iter(b'\n', lines).count() as u64;
        self.note_ending(Line::split_ending(lines).1);
        lines.len()
    }

    fn note_ending(&mut self, ending: &[u8]) {
        match ending {
            b"\n" => self.last_ending = b"\n",
            b"\r\n" => self.last_ending = b"\r\n",
            [b'\r', b'\r', .., b'\n'] => self.last_ending = b"\r\r\n",
            _ => {}
        }
    }

    fn enter_overlong_line(&mut self) {
        if !std::mem::replace(&mut self.is_in_overlong_line, true) {
            self.overlong_lines += 1;
            self.tracker.release_all(Some(Cut::Limit));
            self.unknown.iter_mut().for_each(|it| it.release(&mut self.tracker.ready));
        }
    }

    /// The line starts `at` bytes into the block that was searched for `hits`. Returns `false`, and
    /// has done nothing, if the text that follows the line is needed and has not come yet.
    fn read_line(
        &mut self,
        (whole, at): (&[u8], usize),
        hits: &[Hit],
        following: Option<&[u8]>,
    ) -> bool {
        let (with_mark, ending) = Line::split_ending(whole);
        let raw = with_mark.strip_prefix(BYTE_ORDER_MARK).unwrap_or(with_mark);
        let (mut document, mut report_depth) = (self.document, self.report_depth);
        let mut is_verbatim = |text: &[u8], depth| match self.reader.parses_json(text) {
            Some(JsonReport::Starts) => {
                report_depth = depth;
                true
            }
            report => report.is_some() && depth == report_depth,
        };
        let pieces = document.unwrap((raw, ending.ends_with(b"\n")), self.keys, &mut is_verbatim);
        // A pattern may be written for the fields themselves.
        let pieces = pieces.filter(|pieces| {
            !self.reader.is_asked_for(raw)
                || pieces.iter().any(|it| self.reader.is_asked_for(&it.text))
        });
        if following.is_none()
            && pieces.iter().flatten().any(|it| self.scopes.needs_more(&it.labels))
        {
            return false;
        }
        (self.document, self.report_depth) = (document, report_depth);
        self.note_ending(ending);
        let end = self.scanned + (at + with_mark.len()) as u64;
        let mut position = LinePosition {
            number: self.line_number + self.extra_lines,
            log_line: self.line_number,
            piece: None,
            bytes: end - raw.len() as u64..end,
            ending: self.last_ending,
        };
        self.is_wrapped |= self.line_number == 1
            && matches!(raw.trim_ascii_start(), [b'{' | b'[' | b'<', ..])
            && (pieces.is_some() || raw.trim_ascii().len() == 1);
        let Some(pieces) = pieces else {
            self.read_text(raw, &position, Some((whole, at, hits)), b"");
            return true;
        };

        // Lines without events are skipped when nothing is open, so they cannot count before one.
        let mut has_had_event = false;
        for piece in pieces {
            self.extra_lines += u64::from(has_had_event);
            (position.number, position.piece) =
                (self.line_number + self.extra_lines, Some(Rc::clone(&piece)));
            has_had_event |= self.read_text(raw, &position, None, following.unwrap_or_default());
        }
        true
    }

    /// Reads `raw`, or its piece at `position`. `searched` is the whole line, its place in its block and its hits. Returns whether it had events.
    fn read_text(
        &mut self,
        raw: &[u8],
        position: &LinePosition,
        searched: Option<(&[u8], usize, &[Hit])>,
        following: &[u8],
    ) -> bool {
        let line = Line::new(position.piece.as_ref().map_or(raw, |piece| &piece.text), self.codes);
        let candidates = || match (&mut self.prefilter, searched.filter(|_| !line.has_color())) {
            (None, _) => FormatSet::MAX,
            (Some(prefilter), Some((whole, at, hits))) => prefilter.formats_for(whole, at, hits),
            (Some(prefilter), None) => {
                let mut hits = Vec::new();
                prefilter.search(&line.plain, &mut hits);
                prefilter.formats_for(&line.plain, 0, &hits)
            }
        };
        self.reader.read(&line.plain, candidates, &mut self.events);
        for event in &mut self.events {
            match event {
                Event::Frame(found) => {
                    let span_start = || position.source(line.raw_span(&found.span).start);
                    if position.bytes.start < self.let_out && span_start() < self.let_out {
                        found.frame.settle(FrameState::TooLate);
                    }
                    self.frames += 1;
                    self.is_data |= found.frame_format.inlines == Inlines::AllAtOnce
                        || (self.is_wrapped
                            && position.piece.as_ref().is_some_and(|it| it.is_data()));
                }
                Event::Replace { span, text } => {
                    position.edit(rewrite::replacement(&line, span.clone(), text), &mut self.edits);
                }
                _ => {}
            }
        }
        let has_events = !self.events.is_empty();
        let mut scope = || {
            let following = || labels_in(following, self.document, self.keys);
            position
                .piece
                .as_ref()
                .map(|it| self.scopes.scope((&it.labels, position.log_line), following))
                .unwrap_or_default()
        };
        let mut is_held = false;
        if let Some(unknown) = &mut self.unknown {
            // A headline is reported after the trace that came before it.
            if self
                .events
                .iter()
                .any(|it| matches!(it, Event::Heading(heading) if heading.headline.is_some()))
            {
                unknown.release(&mut self.tracker.ready);
            }
            let is_unread = |event: &Event| {
                event.is_remark() || matches!(event, Event::Frame(found) if found.frame.doubtful)
            };
            let is_open = self.events.iter().all(is_unread) && position.bytes.start >= self.let_out;
            let ready = &mut self.tracker.ready;
            is_held = match position.piece.as_ref().filter(|piece| piece.is_in_plain_line) {
                _ if !is_open => unknown.line(b"", position, Vec::new, ready),
                Some(piece) => {
                    let whole = Line::new(
                        piece.outer.as_ref().map_or(raw, |outer| &outer.text),
                        self.codes,
                    );
                    unknown.line(
                        &whole.plain,
                        &LinePosition { piece: piece.outer.clone(), ..position.clone() },
                        Vec::new,
                        ready,
                    )
                }
                None => unknown.line(&line.plain, position, &mut scope, ready),
            };
        }
        let scope = if has_events || !self.tracker.is_idle() { scope() } else { Vec::new() };
        self.tracker.line(scope, &line.plain, position, &mut self.events);
        has_events || is_held
    }
}

/// The labels of each whole line in `text`.
fn labels_in(text: &[u8], mut document: Document, keys: &PrefixKeys) -> Vec<Rc<[Label]>> {
    let labels = |line| {
        let pieces = document.unwrap((line, true), keys, &mut |_, _| false);
        pieces.and_then(|it| Some(Rc::clone(&it.last()?.labels))).unwrap_or_default()
    };
    text[..whole_lines(text)].lines().map(labels).collect()
}

/// The length of `text` without the unfinished line at its end.
fn whole_lines(text: &[u8]) -> usize {
    memchr::memrchr(b'\n', text).map_or(0, |last| last + 1)
}
