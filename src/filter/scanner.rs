//! Splits what has arrived into lines, and has those that matter read and gathered into traces.

use super::buffer::LineBuffer;
use super::chunk::{Cut, Edit, LinePosition, Ready};
use super::input::Arrival;
use super::prefilter::{FormatSet, Prefilter};
use super::reader::Reader;
use super::searcher::Hit;
use super::tracker::Tracker;
use crate::filter::rewrite;
use crate::model::frame::FrameState;
use crate::parse::line::{Line, TerminalCodes};
use crate::parse::prefix::PrefixKeys;
use crate::parse::{Event, Inlines, LogFormat};
use crate::util::limits;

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
    /// How far the last pause let the log out.
    let_out: u64,
    is_in_overlong_line: bool,
    last_ending: &'static [u8],
}

impl<'a> Scanner<'a> {
    pub fn new(
        formats: Vec<Box<dyn LogFormat + 'a>>,
        keys: &'a PrefixKeys,
        codes: &'a TerminalCodes,
        uses_prefilter: bool,
    ) -> Self {
        Self {
            frames: 0,
            overlong_lines: 0,
            is_data: false,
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
        }
    }

    /// Reads the whole lines that have arrived, and at the end of the log what is left.
    pub fn scan(&mut self, buffer: &LineBuffer, arrival: Arrival) -> Batch {
        let block = buffer.get(self.scanned..buffer.end());
        let (lines, unfinished) =
            block.split_at(if arrival == Arrival::End { block.len() } else { whole_lines(block) });
        self.scan_lines(lines);
        self.scanned += lines.len() as u64;
        if self.is_in_overlong_line || unfinished.len() > limits::LINE_BYTES {
            self.enter_overlong_line();
            self.scanned = buffer.end();
        }
        if arrival != Arrival::Bytes {
            self.tracker.release_all((arrival == Arrival::Pause).then_some(Cut::Pause));
            self.let_out = buffer.end();
        }
        let settled = self.tracker.first_held().unwrap_or(self.scanned);
        let room = Vec::with_capacity(self.tracker.ready.len());
        let ready = std::mem::replace(&mut self.tracker.ready, room);
        Batch {
            ready,
            edits: std::mem::take(&mut self.edits),
            settled,
            due: settled.max(self.let_out),
        }
    }

    fn scan_lines(&mut self, lines: &[u8]) {
        let (mut at, mut all_hits) = (0, Vec::new());
        if self.uses_prefilter && !lines.is_empty() {
            let prefilter =
                self.prefilter.get_or_insert_with(|| Prefilter::new(self.reader.formats(), lines));
            prefilter.search(lines, &mut all_hits);
        }
        let mut hits = &all_hits[..];
        while at < lines.len() {
            if self.uses_prefilter && self.is_idle() {
                at +=
                    self.skip(&lines[at..hits.first().map_or(lines.len(), |hit| hit.at as usize)]);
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
                self.read_line(&lines[at..end], at, own_hits);
            }
            (at, self.line_number) = (end, self.line_number + 1);
        }
    }

    /// Whether a line that no format reads would change nothing at all.
    fn is_idle(&self) -> bool {
        !self.is_in_overlong_line && !self.reader.expects_more() && self.tracker.is_idle()
    }

    /// Passes over the whole lines in `text`, and returns their length. It stops short of any
    /// that could be overlong, since those are counted.
    fn skip(&mut self, text: &[u8]) -> usize {
        let lines = &text[..whole_lines(&text[..text.len().min(limits::LINE_BYTES)])];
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
        }
    }

    /// The line starts `at` bytes into the block that was searched for `hits`.
    fn read_line(&mut self, whole: &[u8], at: usize, hits: &[Hit]) {
        let start = self.scanned + at as u64;
        let (with_mark, ending) = Line::split_ending(whole);
        let raw = with_mark.strip_prefix(BYTE_ORDER_MARK).unwrap_or(with_mark);
        self.note_ending(ending);
        let end = start + with_mark.len() as u64;
        let position = LinePosition {
            number: self.line_number,
            bytes: end - raw.len() as u64..end,
            ending: self.last_ending,
        };
        let line = Line::new(raw, self.codes);
        let candidates = || match &mut self.prefilter {
            None => FormatSet::MAX,
            Some(prefilter) if line.has_color() => {
                let mut hits = Vec::new();
                prefilter.search(&line.plain, &mut hits);
                prefilter.formats_for(&line.plain, 0, &hits)
            }
            Some(prefilter) => prefilter.formats_for(whole, at, hits),
        };
        self.reader.read(&line.plain, candidates, &mut self.events);
        for event in &mut self.events {
            match event {
                Event::Frame(found) => {
                    let span_start =
                        || position.bytes.start + line.raw_span(&found.span).start as u64;
                    if start < self.let_out && span_start() < self.let_out {
                        found.frame.settle(FrameState::TooLate);
                    }
                    self.frames += 1;
                    self.is_data |= found.frame_format.inlines == Inlines::AllAtOnce;
                }
                Event::Replace { span, text } => {
                    self.edits.push(position.edit(rewrite::replacement(&line, span.clone(), text)));
                }
                _ => {}
            }
        }
        self.tracker.line(&line.plain, &position, &mut self.events);
    }
}

/// The length of `text` without the unfinished line at its end.
fn whole_lines(text: &[u8]) -> usize {
    memchr::memrchr(b'\n', text).map_or(0, |last| last + 1)
}
