//! Splits what has arrived into lines, and hands those that may matter to the router.

mod reading;
mod shortcuts;

use std::ops::Range;

use super::input::{Arrival, Pace};
use super::prefilter::{Prefilter, Survey};
use super::searcher::Hit;
use crate::log::envelope::{Document, LogUnit, Scopes};
use crate::log::guess::Numbers;
use crate::log::parse::FormatSet;
use crate::log::parse::line::TerminalCodes;
use crate::log::parse::prefix::PrefixKeys;
use crate::log::process::{Closed, Formats, Router};
use crate::log::text::{Change, LineBuffer, LinePosition};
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
    /// Those that have a literal in it, if that is known already.
    formats: Option<FormatSet>,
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
    pub prefilter: Option<Prefilter>,
    /// Some lines that have been searched already, and what they hold.
    pub searched: Option<(Range<u64>, Survey)>,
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
        let survey = self.search(lines);
        // Nothing before `dull_end` means anything to a format or to the guesser.
        let (mut hits, mut dull_end) = (&survey.hits[..], 0);
        // The line before `at`, if it has just been read.
        let mut previous: &[u8] = b"";
        while at < lines.len() {
            if self.takes_shortcuts {
                let before_hit = &lines[..hits.first().map_or(lines.len(), |hit| hit.at as usize)];
                at += self.pass_dull_lines(before_hit, at, &mut dull_end, previous);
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
            let formats =
                survey.formats.get(survey.hits.len() - hits.len()).filter(|_| count > 0).copied();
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
                    let line = RawLine {
                        unit: &unit,
                        whole: &lines[at..end],
                        at,
                        hits: own_hits,
                        formats,
                        above,
                    };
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
}

fn line_feeds(text: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', text).count() as u64
}

/// The length of `text` without the unfinished line at its end.
pub fn whole_lines(text: &[u8]) -> usize {
    memchr::memrchr(b'\n', text).map_or(0, |last| last + 1)
}
