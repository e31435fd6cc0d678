//! Gathers the events of interleaved processes into traces.
//!
//! What becomes ready depends only on the lines, never on how they were cut into reads.

use std::collections::VecDeque;
use std::sync::Arc;

use super::chunk::{Cut, LinePosition, Ready};
use super::counting::{self, Count};
use super::stream::{Introduction, Stream};
use crate::log::parse::prefix::PrefixKeys;
use crate::log::parse::{Event, FrameMatch, FrameRole, Heading, Headline, Number, prefix};
use crate::model::crash::Crash;
use crate::model::test_mark::TestMark;
use crate::util::limits;
use crate::util::text::printable;
use foldhash::HashMap;

/// A heading introduces only a trace that starts within this many lines.
const HEADING_LINES: u64 = 200;
/// After this many lines without any event, and with nothing buffered, every report is over.
const REPORT_GAP_LINES: u64 = 64;
/// How often, in lines and in bytes, held traces are checked against their limits.
const EXPIRY_LINES: u64 = 64;
const EXPIRY_BYTES: u64 = 1 << 20;

struct PendingHeading {
    line: u64,
    /// Its prefix is unknown, so the key is that of the whole line, made when needed.
    text: Vec<u8>,
    scope: Vec<u8>,
    key: Option<Vec<u8>>,
    introduction: Introduction,
}

pub struct Tracker<'a> {
    keys: &'a PrefixKeys,
    pub ready: Vec<Ready>,
    streams: Vec<Stream>,
    headings: VecDeque<PendingHeading>,
    last_event_line: Option<u64>,
    /// What the current line's envelope says of its process.
    scope: Vec<u8>,
    /// What a format has given as the current line's prefix.
    prefix: Option<Vec<u8>>,
    key: Vec<u8>,
    has_tests: bool,
    /// By the key of what comes before the number.
    counts: HashMap<Vec<u8>, Count>,
}

impl<'a> Tracker<'a> {
    pub fn new(keys: &'a PrefixKeys) -> Self {
        let (ready, streams, headings, key, scope, counts) = Default::default();
        Self {
            keys,
            ready,
            streams,
            headings,
            last_event_line: None,
            scope,
            prefix: None,
            key,
            has_tests: false,
            counts,
        }
    }

    /// Whether a line without events would change nothing, so that it need not be passed in.
    pub fn is_idle(&self) -> bool {
        !self.streams.iter().any(Stream::is_active)
    }

    fn is_in_report(&self, line: u64) -> bool {
        self.last_event_line.is_some_and(|last| line - last <= REPORT_GAP_LINES)
            || self.first_held().is_some()
    }

    /// The position of the first line that is still held.
    pub fn first_held(&self) -> Option<u64> {
        self.streams.iter().filter_map(Stream::first_held).map(|line| line.bytes.start).min()
    }

    /// Takes the events of the line `text`, if it has any.
    pub fn line(
        &mut self,
        scope: Vec<u8>,
        text: &[u8],
        line: &LinePosition,
        events: &mut Vec<Event>,
    ) {
        (self.scope, self.prefix) = (scope, None);
        let is_remark = |event: &mut Event| event.is_remark() || matches!(event, Event::Prefix(_));
        for event in events.extract_if(.., is_remark) {
            match event {
                Event::Test(mark) => {
                    self.find_key(&mark.prefix);
                    self.has_tests = true;
                    self.ready.push(Ready::Test(TestMark {
                        prefix: self.key.clone(),
                        line: line.number,
                        ..mark
                    }));
                }
                Event::Prefix(prefix) => self.prefix = Some(prefix),
                Event::Advice(advice) => self.ready.push(Ready::Advice(advice)),
                _ => {}
            }
        }
        if !self.is_in_report(line.number) {
            self.streams.iter_mut().for_each(|stream| stream.end_trace(&mut self.ready));
            // Words such as "created by" are the title of a stack only inside a report.
            if matches!(&events[..], [Event::Heading(heading)] if heading.is_only_title()) {
                events.clear();
            }
        }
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

    /// Sets `key` for a line of the current process that starts with `text`.
    fn find_key(&mut self, text: &[u8]) {
        key_of(self.keys, &self.scope, self.prefix.as_deref().unwrap_or(text), &mut self.key);
    }

    pub fn release_all(&mut self, cut: Option<Cut>) {
        self.streams.sort_by_key(|stream| stream.first_held().map(|line| line.number));
        for stream in &mut self.streams {
            stream.release_all(cut, &mut self.ready);
        }
    }

    fn event(&mut self, text: &[u8], line: &LinePosition, shares_line: bool, mut event: Event) {
        let start = match event {
            Event::Frame(ref mut found) => self.prefix_length(text, line, found),
            Event::Mapping { start, .. }
            | Event::ListedModule { start, .. }
            | Event::Location { start, .. }
            | Event::Code { start, .. }
            | Event::Module { start, .. }
            | Event::Reset { start }
            | Event::EndOfTrace { start }
            | Event::EndOfReport { start } => start,
            Event::Heading(heading) => return self.heading(text, line, heading),
            Event::Replace { .. } | Event::Test(_) | Event::Prefix(_) | Event::Advice(_) => return,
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
                let introductions = take_headings(
                    self.keys,
                    &mut self.headings,
                    &stream.key,
                    line.number,
                    takes_headings,
                );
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
            Event::Module { build_id, base, .. } => stream.identify_last_frame(build_id, base),
            Event::Code { code, .. } => stream.add_code(code, ready),
            Event::Reset { .. } => stream.reset(ready),
            Event::EndOfTrace { .. } => stream.end_trace(ready),
            Event::EndOfReport { .. } => {
                take_headings(self.keys, &mut self.headings, &stream.key, line.number, true);
                stream.end_report(ready);
                // What follows a report is ordinary text, unless another process is in the midst of one.
                if self.streams.len() == 1 {
                    self.last_event_line = None;
                }
            }
            _ => {}
        }
    }

    /// A number at the end of a frame's prefix is no part of it, if it turns out to count the frames.
    fn prefix_length(&mut self, text: &[u8], line: &LinePosition, found: &mut FrameMatch) -> usize {
        let may_be_counted = found.number.is_none()
            && found.frame_role == FrameRole::InTrace
            && self.prefix.is_none();
        let Some((length, number)) =
            counting::split(&text[..found.start]).filter(|_| may_be_counted)
        else {
            return found.start;
        };
        self.find_key(&text[..length]);
        let stem = self.key.clone();
        let earlier =
            self.counts.remove(&stem).filter(|it| it.goes_on(found, (text, &number), line.number));
        let is_counted = earlier.is_some_and(|it| self.adopt(&it, &text[..length]));
        self.find_key(&text[..found.start]);
        if self.counts.len() >= limits::OPEN_TRACES {
            self.counts.clear();
        }
        let own_key = (!is_counted).then(|| self.key.clone());
        self.counts.insert(
            stem,
            Count {
                own_key,
                number: number.value,
                line: line.number,
                address: found.frame.address,
                format: found.frame_format.format,
            },
        );
        found.number = is_counted.then_some(Number { span: 0..0, ..number });
        if is_counted { length } else { found.start }
    }

    /// Moves a first frame to the stream of the prefix `stem`, unless its number has headed other lines too.
    fn adopt(&mut self, first: &Count, stem: &[u8]) -> bool {
        let Some(key) = &first.own_key else { return true };
        let stream = self.streams.iter_mut().find(|stream| stream.key == *key);
        let Some(frames) = stream.and_then(Stream::take_only_frame) else { return false };
        for (found, line, shares_line) in frames {
            let number = Some(Number { value: first.number, span: 0..0 });
            self.event(
                stem,
                &line,
                shares_line,
                FrameMatch { number, start: stem.len(), ..found }.into(),
            );
        }
        true
    }

    fn heading(&mut self, text: &[u8], line: &LinePosition, mut heading: Heading) {
        let is_notice = heading.headline.as_ref().is_some_and(|headline| headline.is_notice);
        let crash = heading.headline.take().map(|Headline { mut crash, start, .. }| {
            if crash.headline.is_empty() {
                crash.headline = printable(text[start..].trim_ascii()).into_owned();
            }
            if self.has_tests {
                self.find_key(text);
                crash.prefix.clone_from(&self.key);
            }
            Arc::new(Crash { line: line.number, log_line: line.log_line, ..crash })
        });
        let mut unreported = crash.clone();
        self.with_own_stream(text, |stream, _, ready| match &crash {
            Some(crash) if is_notice && stream.outlasts(crash) => {
                stream.postpone(Arc::clone(crash), ready);
                unreported = None;
            }
            Some(_) => stream.begin_report(ready),
            None => stream.end_trace(ready),
        });
        self.ready.extend(unreported.map(Ready::Crash));
        if self.headings.len() >= limits::OPEN_TRACES {
            self.headings.pop_front();
        }
        self.headings.push_back(PendingHeading {
            line: line.number,
            text: self
                .prefix
                .clone()
                .unwrap_or_else(|| text[..text.len().min(prefix::SIGNIFICANT_BYTES)].to_vec()),
            scope: self.scope.clone(),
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
        if self.is_idle() {
            return;
        }
        let is_blank = text.trim_ascii().is_empty();
        if self.streams.iter().all(|stream| stream.key.is_empty()) {
            return visit(&mut self.streams[0], is_blank, &mut self.ready);
        }
        self.find_key(text);
        let own = self.streams.iter_mut().filter(|stream| self.key.starts_with(&stream.key));
        if let Some(stream) = own.max_by_key(|stream| stream.key.len()) {
            let is_only_prefix = self.key.len() == stream.key.len();
            visit(stream, is_only_prefix, &mut self.ready);
        }
    }

    fn stream_for(&mut self, prefix: &[u8], line: u64) -> usize {
        self.find_key(prefix);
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

fn key_of(keys: &PrefixKeys, scope: &[u8], text: &[u8], out: &mut Vec<u8>) {
    keys.key(text, out);
    if !scope.is_empty() {
        out.splice(..0, scope.iter().copied());
    }
}

/// Removes the recent headings that have the prefix `key`, if `wanted`.
fn take_headings(
    keys: &PrefixKeys,
    headings: &mut VecDeque<PendingHeading>,
    key: &[u8],
    line: u64,
    wanted: bool,
) -> Vec<Introduction> {
    let mut taken = Vec::new();
    headings.retain(|heading| line.saturating_sub(heading.line) <= HEADING_LINES);
    for mut heading in std::mem::take(headings) {
        let has_prefix = |heading: &mut PendingHeading| {
            let own = heading.key.get_or_insert_with(|| {
                let mut own = Vec::new();
                key_of(keys, &heading.scope, &heading.text, &mut own);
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
