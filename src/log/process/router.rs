//! Hands each line to the process that wrote it.
//!
//! What comes out depends only on the lines, never on how they were cut into reads.

use std::rc::Rc;

use bstr::ByteSlice;

use super::counting::{Counts, Undecided};
use super::line::{KeptLine, LogLine, WantedFormats};
use super::owner::{Attribution, Inquiry, Owner};
use super::readers::{Formats, Reading};
use super::state::{Closed, Standing};
use super::table::Processes;
use super::tags;
use crate::log::parse::prefix::PrefixKeys;
use crate::log::parse::{Event, FrameMatch, JsonReport, Number};
use crate::log::report::{FramePlace, Source};
use crate::log::text::{Change, LinePosition};
use crate::model::clue::Clue;
use crate::model::distance;
use crate::model::headline::{Class, Headline};
use crate::model::prefix::{Moment, Prefix};
use crate::model::report::{Finding, TraceKind};
use crate::model::test_mark::{Runner, Step, TestMark};
use crate::util::text::printable;

/// Ends the key of a writer that shares its prefix with others, so that no line has that key.
const WRITER_MARK: u8 = 0xff;

pub struct Router<'a> {
    formats: &'a Formats<'a>,
    keys: &'a PrefixKeys,

    pub processes: Processes<'a>,
    /// Text that is rewritten without any lookup, for the caller to take.
    pub replacements: Vec<(LinePosition, Change)>,
    /// How many frames the formats have read.
    pub frames: u64,
    /// The place among all lines of the latest one that a format read.
    last_read: u64,
    /// These two are kept only for their memory.
    reading: Reading<'a>,
    now: Moment,
}

impl<'a> Router<'a> {
    pub fn new(formats: &'a Formats<'a>, keys: &'a PrefixKeys) -> Self {
        let (processes, replacements, reading, now) = Default::default();
        Self { formats, keys, processes, replacements, frames: 0, last_read: 0, reading, now }
    }

    /// Whether a line that has neither a literal nor a number would change nothing.
    pub fn is_idle(&self) -> bool {
        self.processes.are_idle() && !self.formats.need_every_line()
    }

    /// Whether `text`, whatever its scope, is in a report that a format parses as JSON.
    pub fn parses_json(&self, text: &[u8]) -> Option<JsonReport> {
        let mut listening = self.processes.all().iter().filter(|it| it.readers.expects_more());
        let own = listening.find_map(|process| {
            let report = process.readers.parses_json(self.formats, text)?;
            let is_own = self
                .keys
                .scoped_key(b"", text)
                .starts_with(PrefixKeys::unscoped(process.prefix.key()));
            is_own.then_some(report)
        });
        own.or_else(|| self.formats.all.iter().find_map(|format| format.parses_json(text)))
    }

    /// What `line` would mean to its process, which is left as it is.
    pub fn preview(&mut self, line: LogLine<'_>, candidates: WantedFormats<'_>) -> &Reading<'a> {
        let mut reading = std::mem::take(&mut self.reading);
        self.attribute(line, candidates, &mut reading);
        self.reading = reading;
        &self.reading
    }

    /// Returns whether the line has meant something.
    pub fn line(&mut self, line: LogLine<'_>, candidates: WantedFormats<'_>) -> bool {
        if self.is_idle() && !line.has_number && candidates() == 0 {
            return false;
        }
        let is_noticed = self.route(line, candidates);
        while let Some(overdue) = self.processes.expire(line.position) {
            self.decide_now(overdue);
        }
        self.processes.sweep();
        is_noticed
    }

    /// The process that holds a few stray numbers, if nothing else keeps the router from being idle.
    pub fn holder_of_strays(&self) -> Option<usize> {
        let index = self.processes.only_listener()?;
        (self.processes[index].only_counts_lines() && !self.formats.need_every_line())
            .then_some(index)
    }

    /// Routes `texts` at once, if all are lines of the process at `index` and so end its stray numbers.
    /// They have neither a literal nor a number, and come straight after its latest line, in the same scope.
    pub fn end_strays(&mut self, index: usize, texts: &[&[u8]]) {
        let process = &self.processes[index];
        let scope = PrefixKeys::scope_of(process.prefix.key());
        let is_own = |text: &&[u8]| {
            self.processes.nearest(&self.processes.key_of_line(self.keys, scope, text)) == index
        };
        // A source line below a row counts, and starts with a tab.
        if !texts.iter().all(is_own) || texts[0].starts_with(b"\t") {
            return;
        }
        let mut now = std::mem::take(&mut self.now);
        let lines = process.last_line + 1..=process.last_line + process.gatherer.lines_left();
        for line in lines.clone() {
            self.processes.tick(index, line, &mut now);
        }
        self.now = now;
        let (process, closed) = self.processes.with_closed(index);
        process.assembler.preamble.pass(process.gatherer.lines_left());
        process.release_unread(closed);
        self.processes.heard(index, *lines.end());
        self.processes.sweep();
    }

    /// Closes all reports, as at the end of the log.
    pub fn finish(&mut self) {
        self.decide_all();
        self.processes.finish();
    }

    /// Hands over all that is held, because of a limit. The reports go on from the line `line`.
    pub fn cut(&mut self, line: u64) {
        self.decide_all();
        self.processes.cut(line);
    }

    /// What `finish` would close. The router itself stays as it is.
    pub fn rehearse_finish(&self) -> Vec<Closed> {
        let mut copy = Self {
            processes: self.processes.clone(),
            last_read: self.last_read,
            ..Self::new(self.formats, self.keys)
        };
        copy.finish();
        copy.processes.closed
    }

    /// Returns the line's owner, the process with the longest prefix that the line has, and the key by which that was found.
    fn attribute(
        &self,
        line: LogLine<'_>,
        candidates: WantedFormats<'_>,
        reading: &mut Reading<'a>,
    ) -> (Attribution, usize, Vec<u8>) {
        let key = self.processes.key_of_line(self.keys, line.scope, line.text);
        let nearest = self.processes.nearest(&key);
        let (formats, keys, processes) = (self.formats, self.keys, &self.processes);
        let inquiry = Inquiry { formats, keys, processes, line, key: &key, nearest };
        (inquiry.owner(candidates, reading), nearest, key)
    }

    fn route(&mut self, line: LogLine<'_>, candidates: WantedFormats<'_>) -> bool {
        let mut reading = std::mem::take(&mut self.reading);
        let (attribution, nearest, key) = self.attribute(line, candidates, &mut reading);
        let is_noticed = line.has_number || !reading.events.is_empty();
        // Such a line is skipped unless it happens to have a literal, and that must make no difference.
        if !is_noticed && self.processes.are_idle() {
            self.processes[nearest].readers.commit(&mut reading);
            self.reading = reading;
            return false;
        }
        let Attribution { owner, alias, undecided, counted } = attribution;
        let waiting = match (&undecided, &owner) {
            _ if self.processes[nearest].undecided.is_some() => Some(nearest),
            (Some(numbered), Owner::New(_, length)) => {
                Some(self.found(line, &numbered.stem, *length))
            }
            _ => None,
        };
        if let Some(stem) = waiting {
            self.reading = reading;
            let kept = KeptLine::new(line, candidates());
            let verdict = self.processes.undecided(stem).hear(kept, &key, undecided);
            self.processes.heard(stem, line.position.number);
            if let Some(verdict) = verdict {
                self.decide(stem, verdict);
            }
            return true;
        }

        let is_suspect = matches!(owner, Owner::New(..))
            && alias.is_none()
            && self.lend(nearest, line, &reading);
        let alias = alias.map(|alias| self.processes[alias].id);
        let index = match owner {
            Owner::Known(index) => index,
            Owner::New(key, length) => self.found(line, &key, length),
        };
        let index = alias.map_or(index, |alias| self.processes.merge(alias, index));
        if let Some(counted) = counted {
            let frames = reading.events.iter_mut().filter_map(|event| match event {
                Event::Frame(found) if counted.frame.is_some() => Some(found),
                _ => None,
            });
            frames.for_each(|found| {
                found.number = Some(Number { value: counted.number, span: 0..0 })
            });
            self.processes[index].count = Some(counted);
        }
        self.deliver(index, line, &mut reading, is_suspect);
        self.reading = reading;
        is_noticed
    }

    /// A frame behind text that no launcher would print may be a torn line of the trace that the
    /// nearest process is printing. Lets that trace see it, and says whether it may be.
    fn lend(&mut self, nearest: usize, line: LogLine<'_>, reading: &Reading<'_>) -> bool {
        let process = &mut self.processes[nearest];
        let tagged = self.keys.scoped_key(line.scope, &line.text[..tags::end(line.text)]);
        if reading.frame().is_none() || tagged.len() > process.prefix.key().len() {
            return false;
        }
        let is_in_trace = process.assembler.is_in_trace();
        process.assembler.unread_line(line.text, || false);
        self.processes.heard(nearest, line.position.number);
        is_in_trace
    }

    /// The process with `key`, which takes up `length` bytes of `line` at most.
    fn found(&mut self, line: LogLine<'_>, key: &[u8], length: usize) -> usize {
        let tagged =
            self.keys.scoped_key(line.scope, &line.text[..tags::end(line.text).min(length)]);
        self.processes.found(key, &tagged, (length, line.position.number))
    }

    fn decide_all(&mut self) {
        while let Some(index) = self.processes.all().iter().position(|it| it.undecided.is_some()) {
            self.decide_now(index);
        }
    }

    fn decide_now(&mut self, stem: usize) {
        let verdict = self.processes[stem].undecided.as_ref().map(Undecided::at_end);
        if let Some(verdict) = verdict {
            self.decide(stem, verdict);
        }
    }

    /// Routes the lines that have waited to learn what their numbers count.
    fn decide(&mut self, stem: usize, verdict: Counts) {
        let Some(Undecided { numbered, lines, .. }) = self.processes.take_undecided(stem) else {
            return;
        };
        match verdict {
            Counts::Frames => self.processes[stem].count = numbered.into_iter().next(),
            Counts::Processes => {
                let number = lines.first().map_or(0, |line| line.position.number);
                for entry in &numbered {
                    self.processes.found(&entry.key, &entry.key, (entry.length, number));
                }
            }
        }
        for kept in &lines {
            self.route(kept.line(), &mut || kept.candidates);
        }
        self.processes.review_all();
    }

    fn deliver(
        &mut self,
        index: usize,
        line: LogLine<'_>,
        reading: &mut Reading<'a>,
        is_suspect: bool,
    ) {
        let mut now = std::mem::take(&mut self.now);
        self.processes.tick(index, line.position.number, &mut now);
        let source = Source { text: line.text, position: line.position, moment: &now };
        let is_unsure = reading.is_unsure();
        let process = &mut self.processes[index];
        process.readers.commit(reading);
        // Words such as "created by" are the title of a stack only inside a report.
        if matches!(&reading.events[..], [Event::Heading(it)] if it.is_only_title())
            && !process.assembler.is_open()
        {
            reading.events.clear();
        }
        if reading.events.iter().all(Event::is_remark) {
            // A key lacks brackets, and a torn frame may leave nothing but its last one.
            let is_blank = || {
                !matches!(line.text, b")" | b"]")
                    && self.keys.scoped_key(line.scope, line.text) == process.prefix.key()
            };
            process.assembler.unread_line(line.text, is_blank);
        } else {
            self.recall(index, line, reading);
            self.last_read = line.position.number;
        }

        let id = self.processes[index].id;
        if !reading.events.is_empty() {
            self.events(index, (line, source), reading, is_suspect);
        }
        // Making room for a writer may have moved the process.
        if let Some(index) = self.processes.place_of(id, index) {
            let (process, closed) = self.processes.with_closed(index);
            let starts_run = line.has_number && is_unsure;
            if starts_run || process.gatherer.first_held().is_some() {
                let lines = process.gatherer.line(
                    (if is_unsure { line.text } else { b"" }, starts_run),
                    line.position,
                    &now,
                );
                process.hand_over_unread(lines, closed);
            }
            self.processes.heard(index, line.position.number);
            let tagged = || self.keys.scoped_key(line.scope, &line.text[..tags::end(line.text)]);
            self.processes.interrupt_rows(index, (line.position, &now), tagged);
        }
        self.now = now;
    }

    /// Hands the events of `reading` to the process at `index`, or to the writer that they name.
    fn events(
        &mut self,
        index: usize,
        (line, source): (LogLine<'_>, Source<'_>),
        reading: &mut Reading<'a>,
        is_suspect: bool,
    ) {
        // A test's start, on the same line as its crash, has to be known first.
        reading.events.sort_by_key(|event| !matches!(event, Event::Test(_)));
        let is_only_result = |event: &Event| matches!(event, Event::Notice { headline, .. } if headline.class == Class::NoCrash);
        if reading.is_noticed() && !reading.events.iter().any(is_only_result) {
            self.processes.time(index, distance::INTRODUCTION);
        }

        let rewritten = reading
            .events
            .iter()
            .filter(|it| matches!(it, Event::Frame(_) | Event::Replace { .. }));
        let (is_shared, mut writer) = (rewritten.count() > 1, index);
        for event in reading.events.drain(..) {
            match event {
                Event::Writer { name, confused, .. } => {
                    writer = self.writer(index, line, &name, &confused)
                }
                Event::Frame(found) => {
                    self.frames += 1;
                    if found.kind != TraceKind::Aside && !found.frame.doubtful {
                        self.processes[writer].standing = Standing::Established;
                    }

                    let place =
                        FramePlace { found: *found, line: line.position.clone(), is_shared };
                    self.processes[writer].assembler.frame(place, source, is_suspect);
                }
                event => self.event(writer, event, line, source),
            }
        }
        if writer != index {
            self.processes.time(writer, distance::INTRODUCTION);
            self.processes.heard(writer, line.position.number);
        }
    }

    /// Shows a process that was not listening the lines above its first frame, in case they are a torn one.
    fn recall(&mut self, index: usize, line: LogLine<'_>, reading: &Reading<'_>) {
        let process = &mut self.processes[index];
        let is_first = |found: &FrameMatch| found.number.as_ref().is_some_and(|it| it.value == 0);
        if process.assembler.is_open() || reading.frame().is_none_or(is_first) {
            return;
        }
        let unread =
            (line.position.number - self.last_read.min(line.position.number)).saturating_sub(1);
        let mut above: Vec<&[u8]> = line.above.lines().rev().take(unread.min(2) as usize).collect();
        above.retain(|text| {
            process.prefix.key().is_empty()
                || self.keys.scoped_key(b"", text).starts_with(process.prefix.key())
        });
        process.assembler.recall(above.into_iter().rev());
    }

    /// The process of the writer `name`, who shares the prefix of the process at `index`.
    fn writer(
        &mut self,
        index: usize,
        line: LogLine<'_>,
        name: &[u8],
        confused: &[Rc<[u8]>],
    ) -> usize {
        let shared = self.processes[index].prefix.clone();
        let mut place_of = |name: &[u8]| {
            let key = [shared.key(), &self.keys.scoped_key(b"", name), &[WRITER_MARK]].concat();
            let writer = self.processes.found(&key, &key, (0, line.position.number));
            self.processes[writer].id
        };
        let (ids, own): (Vec<_>, _) =
            (confused.iter().map(|name| place_of(name)).collect(), place_of(name));
        for id in ids {
            if let Some(at) = self.processes.place_of(id, 0) {
                self.processes[at].assembler.confuse();
            }
        }
        self.processes.place_of(own, 0).unwrap_or(0)
    }

    fn event(&mut self, index: usize, event: Event, line: LogLine<'_>, source: Source<'_>) {
        let (process, closed) = self.processes.with_closed(index);
        let number = line.position.number;
        match event {
            Event::Heading(mut heading) => {
                let patience = heading.headline.as_mut().map(|headline| {
                    // A headline is reported after the trace that came before it.
                    process.release_unread(closed);
                    complete(headline, line.text)
                });
                process.assembler.heading(heading, source);
                if let Some(patience) = patience {
                    self.processes.time(index, patience);
                }
            }
            Event::Notice { start, headline, about } => {
                self.notice(index, (start, headline, about), line, source)
            }
            Event::Mapping { mapping, .. } => {
                process.standing = Standing::Established;
                process.assembler.announce(mapping);
            }
            Event::Detail { detail, .. } => process.assembler.detail(detail),
            Event::Addendum(addendum) => process.assembler.addendum(addendum),
            Event::Reset { .. } => process.assembler.reset(),
            Event::EndOfTrace { .. } => process.assembler.end_trace(true),
            Event::EndOfReport { .. } => process.assembler.end_report(),
            Event::Test(mark) => {
                let prefix = self.keys.scoped_key(line.scope, &as_logged(&mark.prefix, line.text));
                let (mut at, log_line) = (source.moment.clone(), line.position.log_line);
                // The end of a test is as far from its crash as its own lines make it.
                if (mark.runner, mark.step) == (Runner::Outer, Step::AllEnd) {
                    self.processes.read_clocks(&prefix, &mut at);
                }
                let mark = TestMark { prefix, at, log_line, ..mark };
                self.processes.closed.push(Closed::Remark(number, Finding::Test(mark)));
            }
            Event::Clue(hint) => {
                let (at, log_line) = (source.moment.clone(), line.position.log_line);
                let clue = Clue { hint, origin: process.origin().clone(), at, log_line };
                closed.push(Closed::Remark(number, Finding::Clue(clue)));
            }
            Event::Advice(advice) => closed.push(Closed::Remark(number, Finding::Advice(advice))),
            Event::Replace { span, text } => {
                self.replacements.push((line.position.clone(), (span, text)))
            }
            Event::Frame(_) | Event::Writer { .. } | Event::Note { .. } => {}
        }
    }

    fn notice(
        &mut self,
        index: usize,
        (start, mut headline, about): (usize, Headline, Option<Vec<u8>>),
        line: LogLine<'_>,
        source: Source<'_>,
    ) {
        let patience = complete(&mut headline, line.text);
        if headline.class != Class::NoCrash {
            self.processes.time(index, patience);
        }
        let (process, closed) = self.processes.with_closed(index);
        process.release_unread(closed);
        let mut draft = process.assembler.notice(headline, source);
        process.hand_over(closed);
        let lead = Prefix::new(&self.keys.scoped_key(line.scope, &line.text[..start]));
        let is_writer = process.prefix.key().last() == Some(&WRITER_MARK);
        draft.report.lead = if is_writer { process.prefix.clone() } else { lead };
        (draft.process, draft.report.origin) = (process.id, process.origin().clone());
        if let Some(about) = about {
            draft.report.origin =
                Prefix::new(&self.keys.scoped_key(line.scope, &as_logged(&about, line.text)));
            self.processes.read_clocks(draft.report.origin.key(), &mut draft.report.start);
        }
        self.processes.closed.push(Closed::Report(draft));
    }
}

/// `prefix`, which a format has made from `line`, with the colon back that `tags::set_apart` hid from it.
fn as_logged(prefix: &[u8], line: &[u8]) -> Vec<u8> {
    match tags::joining_colon(line).and_then(|colon| Some((colon, prefix.get(colon..)?))) {
        Some((colon, rest)) => [&line[..=colon], rest.trim_ascii_start()].concat(),
        None => prefix.to_vec(),
    }
}

/// Gives `headline` its text from `line`. Returns for how many lines more may be said of its crash.
fn complete(headline: &mut Headline, line: &[u8]) -> u64 {
    if headline.text.is_empty() {
        headline.text = printable(line[headline.column..].trim_ascii()).into_owned();
    }
    if headline.is_long { distance::LONG_REPORT } else { distance::INTRODUCTION }
}
