//! Splits what has arrived into lines, and hands those that may matter to the router.

use std::ops::Range;
use std::sync::Arc;

use super::input::{Arrival, Pace};
use super::look_ahead::next_labels;
use super::prefilter::Prefilter;
use super::searcher::Hit;
use crate::log::envelope::{Document, LogUnit, Piece, Scopes};
use crate::log::guess::{Numbers, first_unprefixed};
use crate::log::parse::line::{Line, TerminalCodes};
use crate::log::parse::prefix::PrefixKeys;
use crate::log::parse::{FormatSet, JsonReport};
use crate::log::process::{Closed, Formats, LogLine, Router};
use crate::log::text::{Change, LineBuffer, LinePosition};
use crate::model::distance;
use crate::util::limits;
use crate::util::upcoming::Upcoming;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// So much of the log is kept before the next line, since a torn frame may lie there.
const LOOK_BACK_BYTES: u64 = 512;

/// A line as it is in the log, or a unit of several.
struct RawLine<'a> {
    unit: &'a LogUnit,
    /// With its ending.
    whole: &'a [u8],
    /// Where it starts in the block that was searched for `hits`.
    at: usize,
    hits: &'a [Hit],
    above: &'a [u8],
}

/// How a log is to be scanned.
#[derive(Clone, Copy)]
pub struct ScanSettings<'a> {
    pub keys: &'a PrefixKeys,
    pub codes: &'a TerminalCodes,
    /// The numbers that may start a trace in an unknown format.
    pub numbers: Numbers,
    pub pace: Pace,
    /// Whether lines that cannot matter are passed over.
    pub takes_shortcuts: bool,
}

/// How far the scanner has come, and what it has found since it was last asked.
pub struct Scanned {
    pub closed: Vec<Closed>,
    /// Text that is rewritten without any lookup.
    pub replacements: Vec<(LinePosition, Change)>,
    /// The place among all lines of the first that may still be a part of a report.
    pub first_open_line: Option<u64>,
    /// Where the next line starts.
    pub end: u64,
    /// No line before this position can change any more.
    pub settled: u64,
    /// Nothing before this position is needed any more.
    pub needed: u64,
    /// These three are about all of the log so far.
    pub frames: u64,
    pub overlong_lines: u64,
    pub is_data: bool,
}

pub struct Scanner<'a> {
    pub router: Router<'a>,
    overlong_lines: u64,
    /// The log is structured data, and had frames.
    is_data: bool,
    formats: &'a Formats<'a>,
    numbers: Numbers,
    /// Made when the first line has come, which in an empty log it never does.
    prefilter: Option<Prefilter>,
    /// Some lines that have been searched already, and their hits.
    pub searched: Option<(Range<u64>, Vec<Hit>)>,
    takes_shortcuts: bool,
    codes: &'a TerminalCodes,
    /// Where the next line starts, and its number if each unit counts as one line.
    scanned: u64,
    line_number: u64,
    /// How many more lines have been read from envelopes than the log has.
    extra_lines: u64,
    /// How many more lines the log has had than units.
    folded_lines: u64,
    /// What is left of a unit that is copied unread.
    opaque_bytes: u64,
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
    pub fn new(formats: &'a Formats<'a>, settings: ScanSettings<'a>) -> Self {
        let ScanSettings { keys, codes, numbers, pace, takes_shortcuts } = settings;
        Self {
            router: Router::new(formats, keys),
            overlong_lines: 0,
            is_data: false,
            formats,
            numbers,
            prefilter: None,
            searched: None,
            takes_shortcuts,
            codes,
            scanned: 0,
            line_number: 1,
            is_in_overlong_line: false,
            last_ending: b"\n",
            extra_lines: 0,
            folded_lines: 0,
            opaque_bytes: 0,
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
    pub fn scan(&mut self, buffer: &LineBuffer, arrival: Arrival) -> Scanned {
        // In a stored log, what a record's fields mean must not depend on how much has been read.
        let may_wait = arrival == Arrival::Bytes && self.pace == Pace::Stored;
        let upcoming = match arrival {
            Arrival::Bytes => Upcoming::More,
            Arrival::Pause => Upcoming::Pause,
            Arrival::End => Upcoming::End,
        };
        while !may_wait || buffer.end() >= self.wanted {
            self.pass_opaque(buffer);
            let block = buffer.get(self.scanned..buffer.end());
            let lines = if upcoming == Upcoming::End { block.len() } else { whole_lines(block) };
            let length = self.scan_lines(buffer, (block, lines), upcoming, may_wait);
            self.scanned += length as u64;
            if length == lines
                && (self.is_in_overlong_line || block.len() - lines > limits::LINE_BYTES)
            {
                self.enter_overlong_line();
                self.scanned = buffer.end();
            }
            if self.opaque_bytes == 0 || self.scanned == buffer.end() {
                break;
            }
        }
        if arrival == Arrival::End {
            self.router.finish();
        }
        let processes = &mut self.router.processes;
        let settled = processes.first_held().unwrap_or(self.scanned);
        Scanned {
            closed: std::mem::take(&mut processes.closed),
            replacements: std::mem::take(&mut self.router.replacements),
            first_open_line: processes.first_line(),
            end: self.scanned,
            settled,
            needed: settled.min(self.scanned.saturating_sub(LOOK_BACK_BYTES)),
            frames: self.router.frames,
            overlong_lines: self.overlong_lines,
            is_data: self.is_data,
        }
    }

    /// The prefilter's hits in `lines`, which are the next ones.
    fn hits_in(&mut self, lines: &[u8]) -> Vec<Hit> {
        let mut hits = Vec::new();
        if !self.takes_shortcuts || lines.is_empty() {
            return hits;
        }
        let prefilter =
            self.prefilter.get_or_insert_with(|| Prefilter::new(&self.formats.all, lines));
        match self.searched.take() {
            Some((range, known)) if range == (self.scanned..self.scanned + lines.len() as u64) => {
                hits = known
            }
            _ => prefilter.search(lines, &mut hits),
        }
        hits
    }

    fn pass_opaque(&mut self, buffer: &LineBuffer) {
        let length = self.opaque_bytes.min(buffer.end() - self.scanned);
        self.folded_lines += line_feeds(buffer.get(self.scanned..self.scanned + length));
        self.scanned += length;
        self.opaque_bytes -= length;
    }

    /// Reads the first `length` bytes of `block`, which are whole lines, and returns how far it has
    /// come. It stops at an opaque unit, and where it needs text that has not arrived.
    fn scan_lines(
        &mut self,
        buffer: &LineBuffer,
        (block, length): (&[u8], usize),
        upcoming: Upcoming,
        may_wait: bool,
    ) -> usize {
        let (lines, mut at) = (&block[..length], 0);
        let all_hits = self.hits_in(lines);
        // Nothing before `dull_end` means anything to a format or to the guesser.
        let (mut hits, mut dull_end) = (&all_hits[..], 0);
        // The line before `at`, if it has just been read.
        let mut previous: &[u8] = b"";
        while at < lines.len() {
            if self.takes_shortcuts {
                let holder = self.router.holder_of_strays();
                if dull_end <= at && (holder.is_some() || self.is_idle()) {
                    let before_hit =
                        &lines[at..hits.first().map_or(lines.len(), |hit| hit.at as usize)];
                    dull_end = at + self.dull_length(before_hit);
                }
                if let Some(holder) = holder {
                    self.end_strays(holder, previous, &lines[at..dull_end]);
                }
                if self.is_idle() {
                    at += self.skip(&lines[at..dull_end.max(at)]);
                }
            }
            let line = memchr::memchr(b'\n', &lines[at..]).map_or(lines.len() - at, |it| it + 1);
            if line == 0 {
                break;
            }
            let is_overlong = self.is_in_overlong_line || line > limits::LINE_BYTES;
            let mark =
                if lines[at..].starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
            let unit = if is_overlong {
                LogUnit::Line
            } else {
                self.document.unit(&block[at + mark..], line - mark, upcoming)
            };
            let end = at + unit.length().map_or(line, |length| mark + length);
            let count = hits.iter().take_while(|hit| (hit.at as usize) < end).count();
            let own_hits = hits.split_off(..count).unwrap_or_default();
            match unit {
                LogUnit::Incomplete => return at,
                LogUnit::Opaque { length, is_overlong } => {
                    self.opaque_bytes = mark as u64 + length;
                    self.overlong_lines += u64::from(is_overlong);
                    return at;
                }
                _ if is_overlong => {
                    self.enter_overlong_line();
                    self.is_in_overlong_line = false;
                }
                _ => {
                    let following = &lines[end..lines.len().min(end + limits::LOOK_AHEAD_BYTES)];
                    let is_short = may_wait && end + limits::LOOK_AHEAD_BYTES > block.len();
                    let start = self.scanned + at as u64;
                    let above = buffer.get(start.saturating_sub(LOOK_BACK_BYTES)..start);
                    let line =
                        RawLine { unit: &unit, whole: &lines[at..end], at, hits: own_hits, above };
                    if !self.read_line(&line, (!is_short).then_some(following)) {
                        self.wanted = self.scanned + (end + limits::LOOK_AHEAD_BYTES) as u64;
                        return at;
                    }
                }
            }
            if unit.length().is_some() {
                self.folded_lines += line_feeds(&lines[at..end - 1]);
                self.overlong_lines +=
                    u64::from(matches!(&unit, LogUnit::Split(it) if it.has_overlong));
            }
            previous =
                if matches!(unit, LogUnit::Line) && !is_overlong { &lines[at..end] } else { b"" };
            (at, self.line_number) = (end, self.line_number + 1);
        }
        lines.len()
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
    fn end_strays(&mut self, holder: usize, previous: &[u8], mut dull: &[u8]) {
        const LINES: usize = distance::ADJACENT as usize + 1;
        let bare = |whole| self.document.bare_line(Line::split_ending(whole).0);
        let mut lines: [&[u8]; LINES] = [b""; LINES];
        for line in &mut lines {
            let Some(end) = memchr::memchr(b'\n', dull) else { return };
            (*line, dull) = dull.split_at(end + 1);
        }
        let is_latest =
            self.router.processes[holder].last_line + 1 == self.line_number + self.extra_lines;
        let Some((_, stream)) = bare(previous).filter(|_| is_latest && !previous.is_empty()) else {
            return;
        };
        for line in &mut lines {
            match bare(line) {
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
            self.router.cut(self.line_number + self.extra_lines);
        }
    }

    /// Returns `false`, and has done nothing, if the text that follows the line is needed and has not come yet.
    fn read_line(&mut self, line: &RawLine<'_>, following: Option<&[u8]>) -> bool {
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
                Some(prefilter) if !text.has_color() => {
                    prefilter.formats_for(line.whole, line.at, line.hits)
                }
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
    let mut hits = Vec::new();
    prefilter.search(text, &mut hits);
    prefilter.formats_for(text, 0, &hits)
}

fn line_feeds(text: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', text).count() as u64
}

/// The length of `text` without the unfinished line at its end.
pub fn whole_lines(text: &[u8]) -> usize {
    memchr::memrchr(b'\n', text).map_or(0, |last| last + 1)
}
