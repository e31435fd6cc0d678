//! The stream loop: copies a log, holding only the lines of traces that are still open.

mod cues;
mod held;
mod input;
mod piece;
mod prefix;
mod reader;
mod stream;
mod tracker;

use std::io::{self, Write};
use std::ops::Range;

use self::held::{Edit, Held};
use self::input::Arrival;
pub use self::input::Input;
use self::piece::{LinePosition, Piece, Ready};
pub use self::prefix::key as prefix_key;
use self::reader::{Reader, Signs};
use self::tracker::Tracker;
use crate::config::Style;
use crate::dialect::{Dialect, Event, Standing};
use crate::infer::{Answerer, Placement, Placer, Request};
use crate::limits;
use crate::line::Line;
use crate::render::text::{self, Rewriting};
use crate::resolve::Symbolizer;
use crate::trace::{Finding, Trace};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub enum Failure {
    Reading(io::Error),
    Writing(io::Error),
}

#[derive(Default)]
pub struct Totals {
    pub frames: u64,
    /// Whether the output differs from the input, its encoding aside.
    pub is_changed: bool,
    /// Lines that were copied unread, being past the limit on length.
    pub overlong_lines: u64,
}

/// Is told what the filter finds. An error counts as one of writing.
pub type Observer<'a> = dyn FnMut(Finding<'_>) -> io::Result<()> + 'a;

/// Filters one log.
pub struct Filter<'a> {
    reader: Reader<'a>,
    tracker: Tracker,
    placer: Placer<'a>,
    answerer: Answerer,
    style: Style,
    held: Held,
    /// Where the next line starts, and its number.
    scanned: u64,
    line_number: u64,
    is_in_overlong_line: bool,
    last_ending: &'static [u8],
    totals: Totals,
}

impl<'a> Filter<'a> {
    pub fn new(
        symbolizer: &'a Symbolizer,
        dialects: Vec<Box<dyn Dialect + 'a>>,
        style: Style,
    ) -> Self {
        Self {
            reader: Reader::new(dialects),
            tracker: Tracker::default(),
            placer: Placer::new(symbolizer),
            answerer: Answerer::new(&symbolizer.settings),
            style,
            held: Held::default(),
            scanned: 0,
            line_number: 1,
            is_in_overlong_line: false,
            last_ending: b"\n",
            totals: Totals::default(),
        }
    }

    pub fn run(
        mut self,
        mut input: Input,
        output: &mut dyn Write,
        observer: &mut Observer<'_>,
    ) -> Result<Totals, Failure> {
        loop {
            let is_holding = self.held.written < self.held.end();
            let arrival = input.read_into(&mut self.held, is_holding);
            // What was read before an error still goes out.
            let step = arrival.as_ref().unwrap_or(&Arrival::End);
            self.scan(matches!(step, Arrival::End));
            if !matches!(step, Arrival::Bytes) {
                self.tracker.release_all();
            }
            self.resolve_ready(observer).map_err(Failure::Writing)?;
            let settled = self.tracker.first_held().unwrap_or(self.scanned);
            let due = if matches!(step, Arrival::Bytes) { settled } else { self.held.end() };
            self.held.write_until(due, output).map_err(Failure::Writing)?;
            self.held.forget_until(settled);
            if input.is_live() {
                output.flush().map_err(Failure::Writing)?;
            }
            if let Arrival::End = arrival.map_err(Failure::Reading)? {
                return Ok(self.totals);
            }
        }
    }

    /// Reads the whole lines that have arrived, and at the end of the log what is left.
    fn scan(&mut self, is_at_end: bool) {
        let mut held = std::mem::take(&mut self.held);
        let mut edits = std::mem::take(&mut held.edits);
        let (origin, block) = (self.scanned, held.get(self.scanned..held.end()));
        let whole = if is_at_end {
            block.len()
        } else {
            memchr::memrchr(b'\n', block).map_or(0, |last| last + 1)
        };
        let (lines, unfinished) = block.split_at(whole);
        let (mut at, mut signs, mut events) = (0, Signs::default(), Vec::new());
        while at < lines.len() {
            if !self.is_in_overlong_line
                && !self.reader.reads_everything
                && !self.tracker.is_alert(self.line_number)
            {
                at += self.skip(&lines[at..self.reader.next_sign(lines, at, &mut signs)]);
            }
            let end =
                memchr::memchr(b'\n', &lines[at..]).map_or(lines.len(), |length| at + length + 1);
            if at == end {
                break;
            } else if self.is_in_overlong_line || end - at > limits::LINE_BYTES {
                self.enter_overlong_line();
                self.is_in_overlong_line = false;
            } else {
                self.read_line(
                    &lines[at..end],
                    (origin + at as u64, held.written),
                    &mut events,
                    &mut edits,
                );
            }
            (at, self.line_number) = (end, self.line_number + 1);
        }
        self.scanned += whole as u64;
        if self.is_in_overlong_line || unfinished.len() > limits::LINE_BYTES {
            self.enter_overlong_line();
            self.scanned += unfinished.len() as u64;
        }
        held.edits = edits;
        self.held = held;
    }

    /// Passes over the whole lines in `text`, and returns their length.
    fn skip(&mut self, text: &[u8]) -> usize {
        let length = memchr::memrchr(b'\n', text).map_or(0, |last| last + 1);
        if length > 0 {
            self.line_number += memchr::memchr_iter(b'\n', &text[..length]).count() as u64;
            self.tracker.skipped_lines();
        }
        length
    }

    fn enter_overlong_line(&mut self) {
        if !std::mem::replace(&mut self.is_in_overlong_line, true) {
            self.totals.overlong_lines += 1;
            self.tracker.release_all();
        }
    }

    /// The line lies at `start`, and the log has gone out as far as `written`.
    fn read_line(
        &mut self,
        whole: &[u8],
        (start, written): (u64, u64),
        events: &mut Vec<Event>,
        edits: &mut Vec<Edit>,
    ) {
        let (with_mark, ending) = Line::split_ending(whole);
        let raw = with_mark.strip_prefix(BYTE_ORDER_MARK).unwrap_or(with_mark);
        match ending {
            b"\n" => self.last_ending = b"\n",
            b"\r\n" => self.last_ending = b"\r\n",
            [b'\r', b'\r', .., b'\n'] => self.last_ending = b"\r\r\n",
            _ => {}
        }
        let end = start + with_mark.len() as u64;
        let position = LinePosition {
            number: self.line_number,
            bytes: end - raw.len() as u64..end,
            ending: self.last_ending,
        };
        let line = Line::new(raw);
        self.reader.read(&line.plain, events);
        for event in events.iter_mut() {
            match event {
                Event::Frame(sighting) => {
                    // A pause may have let out the start of this line.
                    sighting.frame.complete |= position.bytes.start
                        + (line.raw_span(&sighting.span).start as u64)
                        < written;
                    self.totals.frames += 1;
                }
                Event::Replace { span, text } => {
                    self.totals.is_changed = true;
                    edits.push(edit(&position, text::replacement(&line, span.clone(), text)));
                }
                _ => {}
            }
        }
        self.tracker.line(&line.plain, &position, events);
    }

    /// Places the traces one after another, then loads what they need all at once.
    fn resolve_ready(&mut self, observer: &mut Observer<'_>) -> io::Result<()> {
        let ready = std::mem::take(&mut self.tracker.ready);
        let pieces = || {
            ready.iter().filter_map(|ready| match ready {
                Ready::Piece(piece) => Some(piece),
                Ready::Crash(_) => None,
            })
        };
        let placements: Vec<Vec<Placement>> =
            pieces().map(|piece| self.placer.place(&request(piece))).collect();
        Answerer::prepare(
            pieces().zip(&placements).flat_map(|(piece, placed)| piece.frames.iter().zip(placed)),
        );
        let mut placements = placements.iter();
        for ready in &ready {
            match ready {
                Ready::Crash(crash) => observer(Finding::Crash(crash))?,
                Ready::Piece(piece) => {
                    self.rewrite(piece, placements.next().map_or(&[], Vec::as_slice), observer)?
                }
            }
        }
        Ok(())
    }

    fn rewrite(
        &mut self,
        piece: &Piece,
        placements: &[Placement],
        observer: &mut Observer<'_>,
    ) -> io::Result<()> {
        let Some((first, first_line, _)) = piece.sightings.first() else {
            return Ok(());
        };
        let frames = &piece.frames[piece.earlier()..];
        let answers = self.answerer.answers(
            frames,
            &placements[piece.earlier()..],
            request(piece).independent,
        );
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
        let mut edits = Vec::new();
        // Thousands of frames may share a line, which is then scanned only once.
        let mut line = (None, Line::new(b""));
        for (index, (sighting, position, shares_line)) in piece.sightings.iter().enumerate() {
            if line.0.replace(position.number) != Some(position.number) {
                line.1 = Line::new(self.held.get(position.bytes.clone()));
            }
            let rewriting = Rewriting {
                line: &line.1,
                ending: position.ending,
                following: self.held.get(position.bytes.end..self.held.end()),
                shares_line: *shares_line,
                sighting,
                trace: &trace,
                index,
                style: &self.style,
            };
            rewriting.edits(&piece.numbers_added, &mut |change| edits.push(edit(position, change)));
        }
        self.totals.is_changed |= !edits.is_empty();
        let added = edits.iter().map(|edit| memchr::memchr_iter(b'\n', &edit.text).count() as u64);
        observer(Finding::Growth { line: trace.line, added: added.sum() })?;
        self.held.edits.append(&mut edits);
        observer(Finding::Trace(trace))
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

fn edit(line: &LinePosition, (range, text): (Range<usize>, Vec<u8>)) -> Edit {
    let range = line.bytes.start + range.start as u64..line.bytes.start + range.end as u64;
    Edit { range, text }
}
