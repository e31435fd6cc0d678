//! Gathers the events of interleaved processes into traces.
//!
//! What becomes ready depends only on the lines, never on how they were cut into reads.

use std::collections::VecDeque;
use std::sync::Arc;

use super::chunk::{LinePosition, Ready};
use super::stream::{Introduction, Stream};
use crate::model::trace::Crash;
use crate::parse::{Event, FrameRole, Heading, prefix};
use crate::util::limits;
use crate::util::text::printable;

/// A heading introduces only a trace that starts within this many lines.
const HEADING_LINES: u64 = 200;
/// Lines that are read after any event, whatever they hold.
const ALERT_LINES: u64 = 64;
/// How often, in lines and in bytes, held traces are checked against their limits.
const EXPIRY_LINES: u64 = 64;
const EXPIRY_BYTES: u64 = 1 << 20;

struct PendingHeading {
    line: u64,
    /// Its prefix is unknown, so the key is that of the whole line, made when needed.
    text: Vec<u8>,
    key: Option<Vec<u8>>,
    introduction: Introduction,
}

#[derive(Default)]
pub struct Tracker {
    pub ready: Vec<Ready>,
    streams: Vec<Stream>,
    headings: VecDeque<PendingHeading>,
    last_event_line: Option<u64>,
    key: Vec<u8>,
}

impl Tracker {
    /// Whether the line `number` matters even if it shows no sign of being a frame.
    pub fn is_alert(&self, number: u64) -> bool {
        self.last_event_line.is_some_and(|last| number - last <= ALERT_LINES)
            || self.first_held().is_some()
    }

    /// The position of the first line that is still held.
    pub fn first_held(&self) -> Option<u64> {
        self.streams.iter().filter_map(Stream::first_held).map(|line| line.bytes.start).min()
    }

    /// Takes the events of the line `text`, if it has any.
    pub fn line(&mut self, text: &[u8], line: &LinePosition, events: &mut Vec<Event>) {
        if events.is_empty() {
            self.with_own_stream(text, |stream, is_blank, ready| {
                stream.other_line(is_blank, ready)
            });
        } else {
            self.last_event_line = Some(line.number);
        }
        let rewritten =
            events.iter().filter(|event| matches!(event, Event::Frame(_) | Event::Replace { .. }));
        let shares_line = rewritten.count() > 1;
        for event in events.drain(..) {
            self.event(text, line, shares_line, event);
        }
        let passes_mark =
            (line.bytes.start.saturating_sub(2) / EXPIRY_BYTES) != line.bytes.end / EXPIRY_BYTES;
        if line.number.is_multiple_of(EXPIRY_LINES) || passes_mark {
            for stream in &mut self.streams {
                stream.expire(line, &mut self.ready);
            }
        }
    }

    /// Lines have gone by unread, which no trace outlasts.
    pub fn skipped_lines(&mut self) {
        for stream in &mut self.streams {
            stream.end_trace(&mut self.ready);
        }
    }

    pub fn release_all(&mut self) {
        self.streams.sort_by_key(|stream| stream.first_held().map(|line| line.number));
        for stream in &mut self.streams {
            stream.release_all(&mut self.ready);
        }
    }

    fn event(&mut self, text: &[u8], line: &LinePosition, shares_line: bool, event: Event) {
        let start = match &event {
            Event::Frame(found) => found.start,
            Event::Mapping { start, .. }
            | Event::ListedModule { start, .. }
            | Event::Location { start, .. }
            | Event::Reset { start }
            | Event::EndOfTrace { start }
            | Event::EndOfReport { start } => *start,
            Event::Heading(heading) => return self.heading(text, line, heading.clone()),
            Event::Replace { .. } => return,
        };
        let index = self.stream_for(&text[..start], line.number);
        let (stream, ready) = (&mut self.streams[index], &mut self.ready);
        match event {
            Event::Frame(found) if stream.continues_with(&found) => {
                stream.continue_trace(found, line.clone(), shares_line, ready);
            }
            Event::Frame(found) if stream.is_interrupted_by(&found) => {
                stream.set_aside(found, line.clone(), shares_line, ready);
            }
            Event::Frame(found) => {
                let takes_headings =
                    matches!(found.frame_role, FrameRole::InTrace | FrameRole::Alone);
                let introductions =
                    take_headings(&mut self.headings, &stream.key, line.number, takes_headings);
                stream.begin_trace(
                    found,
                    (line.clone(), shares_line),
                    introductions.into_iter(),
                    ready,
                );
            }
            Event::Mapping { mapping, .. } => stream.announce(mapping, ready),
            Event::ListedModule { index, mapping, .. } => stream.list_module(index, mapping),
            Event::Location { location, .. } => stream.place_last_frame(location),
            Event::Reset { .. } => stream.reset(ready),
            Event::EndOfTrace { .. } => stream.end_trace(ready),
            Event::EndOfReport { .. } => {
                take_headings(&mut self.headings, &stream.key, line.number, true);
                stream.end_report(ready);
                // What follows a report is ordinary text, unless another process is in the midst of one.
                if self.streams.len() == 1 {
                    self.last_event_line = None;
                }
            }
            Event::Heading(_) | Event::Replace { .. } => {}
        }
    }

    fn heading(&mut self, text: &[u8], line: &LinePosition, mut heading: Heading) {
        let crash = heading.crash.take().map(|(kind, start)| {
            Arc::new(Crash {
                kind,
                headline: printable(text[start..].trim_ascii()).into_owned(),
                line: line.number,
                location: heading.location.take(),
            })
        });
        self.with_own_stream(text, |stream, _, ready| match crash {
            Some(_) => stream.end_report(ready),
            None => stream.end_trace(ready),
        });
        self.ready.extend(crash.clone().map(Ready::Crash));
        if self.headings.len() >= limits::OPEN_TRACES {
            self.headings.pop_front();
        }
        self.headings.push_back(PendingHeading {
            line: line.number,
            text: text[..text.len().min(prefix::SIGNIFICANT_BYTES)].to_vec(),
            key: None,
            introduction: Introduction { heading, crash },
        });
    }

    /// Visits the stream with the longest prefix that `text` has, and says if that is all of it.
    fn with_own_stream(
        &mut self,
        text: &[u8],
        visit: impl FnOnce(&mut Stream, bool, &mut Vec<Ready>),
    ) {
        let is_active = |stream: &Stream| stream.has_open_trace() || stream.first_held().is_some();
        if !self.streams.iter().any(is_active) {
            return;
        }
        let is_blank = text.trim_ascii().is_empty();
        if self.streams.iter().all(|stream| stream.key.is_empty()) {
            return visit(&mut self.streams[0], is_blank, &mut self.ready);
        }
        prefix::key(text, &mut self.key);
        let own = self.streams.iter_mut().filter(|stream| self.key.starts_with(&stream.key));
        if let Some(stream) = own.max_by_key(|stream| stream.key.len()) {
            let is_only_prefix = self.key.len() == stream.key.len();
            visit(stream, is_only_prefix, &mut self.ready);
        }
    }

    fn stream_for(&mut self, prefix: &[u8], line: u64) -> usize {
        prefix::key(prefix, &mut self.key);
        let index =
            self.streams.iter().position(|stream| stream.key == self.key).unwrap_or_else(|| {
                let by_age =
                    self.streams.iter().enumerate().min_by_key(|(_, stream)| stream.last_line);
                if let Some((oldest, _)) =
                    by_age.filter(|_| self.streams.len() >= limits::OPEN_TRACES)
                {
                    self.streams.swap_remove(oldest).end_report(&mut self.ready);
                }
                self.streams.push(Stream::new(self.key.clone()));
                self.streams.len() - 1
            });
        self.streams[index].last_line = line;
        index
    }
}

/// Removes the recent headings that have the prefix `key`, if `wanted`.
fn take_headings(
    headings: &mut VecDeque<PendingHeading>,
    key: &[u8],
    line: u64,
    wanted: bool,
) -> Vec<Introduction> {
    let mut taken = Vec::new();
    headings.retain(|heading| line - heading.line <= HEADING_LINES);
    for mut heading in std::mem::take(headings) {
        let has_prefix = |heading: &mut PendingHeading| {
            let own = heading.key.get_or_insert_with(|| {
                let mut own = Vec::new();
                prefix::key(&heading.text, &mut own);
                own
            });
            own.starts_with(key)
        };
        if wanted && (key.is_empty() || has_prefix(&mut heading)) {
            taken.push(heading.introduction);
        } else {
            headings.push_back(heading);
        }
    }
    taken
}
