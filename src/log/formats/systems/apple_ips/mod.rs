//! Apple's crash reports as JSON: a line of metadata, then a document in any layout.

mod tokens;
mod write;

use std::ops::Range;

use self::tokens::{Member, Token};
use self::write::NAME;
use crate::log::parse::search::Search;
use crate::log::parse::{Countdown, Event, FrameMatch, Heading, JsonReport, LogFormat, symbolized};
use crate::model::crash::{Crash, Reporter};
use crate::model::frame::{Arch, BuildId, Frame, FrameState, ModuleRef, Offset, PcKind};
use crate::model::process::{Anchor, Mapping};
use crate::model::source::Location;
use crate::model::trace::TraceRole;
use crate::util::number::parse;

/// Both the metadata and the document have this key.
const REPORT_KEY: &str = "\"bug_type\"";
/// Reports nest a few levels deep. What goes past this is none.
const DEEPEST: usize = 64;

/// A line of a report has no prefix that could tell processes apart.
const START: usize = 0;

#[derive(Clone, Default)]
pub struct AppleIps {
    report: Option<Report>,
    countdown: Countdown,
}

#[derive(Clone, Default)]
struct Report {
    /// The arrays and objects that are open below the document, with the items that each has had.
    open: Vec<(Part, u32)>,
    has_crash: bool,
    has_stacks: bool,
    has_images: bool,
    crashed_thread: Option<u64>,
    fields: Fields,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Exception,
    Threads,
    Thread,
    /// With the kind of its first frame.
    Stack(PcKind),
    Frame,
    Images,
    Image,
    Other,
}

/// Of the frame or the image that is being read.
#[derive(Clone, Default)]
struct Fields {
    /// Where it opens, if that is on this line.
    start: Option<usize>,
    offset: Option<u64>,
    index: Option<u64>,
    symbol: Option<String>,
    file: Option<String>,
    line: u32,
    is_inlined: bool,
    is_symbolized: bool,
    module: ModuleRef,
    base: Option<u64>,
}

impl LogFormat for AppleIps {
    fn literals(&self) -> Vec<&'static str> {
        vec![REPORT_KEY]
    }

    fn expects_more(&self) -> bool {
        self.report.is_some()
    }

    fn parses_json(&self, line: &[u8]) -> Option<JsonReport> {
        let goes_on = self.report.as_ref().map(|_| JsonReport::GoesOn);
        line.holds(REPORT_KEY).then_some(JsonReport::Starts).or(goes_on)
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        // Other JSON has that key too, and need not end as a report does.
        if !self.countdown.tick() {
            self.report.take_if(|report| !report.has_stacks);
        }
        if line.holds(REPORT_KEY) && (self.report.is_none() || line.holds("{\"")) {
            self.report = Some(Report::default());
            self.countdown.start();
            events.push(Event::Reset { start: START });
        }
        let Some(report) = &mut self.report else { return };
        report.fields.start = None;
        let mut has_key = false;
        for member in tokens::members(line) {
            has_key |= !member.key.is_empty();
            if report.take(member, line, events).is_none() {
                self.report = None;
                return events.push(Event::EndOfReport { start: START });
            }
        }
        if has_key {
            self.countdown.start();
        }
        // An event keeps this line from formats that would rewrite it.
        let is_in_stack = report.open.iter().any(|(part, _)| matches!(part, Part::Stack(_)));
        if has_key && !is_in_stack && events.is_empty() {
            events.push(Event::EndOfTrace { start: START });
        }
    }
}

impl Report {
    /// `None` when the report ends.
    fn take(&mut self, member: Member<'_>, line: &[u8], events: &mut Vec<Event>) -> Option<()> {
        let Member { key, at, token } = member;
        let within = self.open.last().map(|(part, _)| *part);
        match token {
            Token::Open { is_array } => {
                let part = match (within, key, is_array) {
                    (None, b"", false) => return Some(()),
                    (None, b"exception", false) => Part::Exception,
                    (None, b"threads", true) => Part::Threads,
                    (None, b"usedImages", true) => Part::Images,
                    (None, b"lastExceptionBacktrace", true) => Part::Stack(PcKind::Return),
                    (Some(Part::Threads), _, false) => Part::Thread,
                    (Some(Part::Thread), b"frames", true) => Part::Stack(PcKind::Exact),
                    (Some(Part::Stack(_)), _, false) => Part::Frame,
                    (Some(Part::Images), _, false) => Part::Image,
                    _ => Part::Other,
                };
                self.enter(part, at, events);
                (self.open.len() < DEEPEST).then_some(())?;
            }
            Token::Close => match self.open.pop() {
                Some((part, _)) => self.leave(part, at..at + 1, events),
                None => (!self.has_stacks && !self.has_images).then_some(())?,
            },
            Token::Value(span) => match (within, key, &line[span]) {
                (None, b"faultingThread", number) => self.crashed_thread = parse(number, 10),
                (Some(Part::Thread), b"triggered", b"true") => self.crashed_thread = self.thread(),
                // A new crash would let go of the frames that wait for their images.
                (Some(Part::Exception), b"type", kind) if !self.has_stacks && !self.has_crash => {
                    self.has_crash = true;
                    let kind = text(kind).unwrap_or_default();
                    events
                        .push(Heading::crash(NAME, Crash::new(kind, Reporter::Handler), at).into());
                }
                (Some(Part::Frame | Part::Image), _, value) => self.fields.note(key, value),
                _ => {}
            },
        }
        Some(())
    }

    fn thread(&self) -> Option<u64> {
        self.open.first().filter(|(part, _)| *part == Part::Threads).map(|(_, n)| (*n).into())
    }

    fn enter(&mut self, part: Part, at: usize, events: &mut Vec<Event>) {
        match part {
            Part::Frame | Part::Image => {
                self.fields = Fields { start: Some(at), ..Fields::default() }
            }
            Part::Stack(_) => {
                self.has_stacks = true;
                let role = match self.thread() {
                    None => TraceRole::Other,
                    thread if thread == self.crashed_thread => TraceRole::Fault,
                    Some(_) => TraceRole::Thread,
                };
                events.push(Heading { format: Some(NAME), ..Heading::title(role) }.into());
            }
            Part::Images => self.has_images = true,
            _ => {}
        }
        self.open.push((part, 0));
    }

    fn leave(&mut self, part: Part, brace: Range<usize>, events: &mut Vec<Event>) {
        let Some((within, items)) = self.open.last_mut() else { return };
        let position = std::mem::replace(items, items.saturating_add(1));
        match (part, &mut *within) {
            (Part::Frame, Part::Stack(next_pc)) => {
                // Inlined functions come before the one that holds them, with the same address.
                let pc = *next_pc;
                if !self.fields.is_inlined {
                    *next_pc = PcKind::Return;
                }
                let found = std::mem::take(&mut self.fields).frame(pc, brace);
                events.extend(found.map(Event::from));
            }
            (Part::Image, _) => {
                let Fields { module, base, .. } = std::mem::take(&mut self.fields);
                let mapping =
                    Mapping { module, anchor: base.map(Anchor::base), ..Mapping::default() };
                if !mapping.module.path.is_empty() {
                    events.push(Event::ListedModule {
                        start: START,
                        index: position as usize,
                        mapping,
                    });
                }
            }
            _ => {}
        }
    }
}

impl Fields {
    fn note(&mut self, key: &[u8], value: &[u8]) {
        let (number, text) = (parse(value, 10), || text(value));
        match key {
            b"imageOffset" => self.offset = number,
            b"imageIndex" => self.index = number,
            b"symbol" => self.symbol = text(),
            b"sourceFile" => self.file = text(),
            b"sourceLine" => self.line = number.and_then(|it| it.try_into().ok()).unwrap_or(0),
            b"inline" => self.is_inlined = value == b"true",
            b"base" => self.base = number,
            b"uuid" => {
                self.module.build_id = text().and_then(|id| BuildId::from_hex(id.as_bytes()))
            }
            b"arch" => self.module.arch = text().and_then(|arch| Arch::from_name(arch.as_bytes())),
            b"path" => self.module.path = text().unwrap_or_default().into(),
            b"name" if self.module.path.is_empty() => {
                self.module.path = text().unwrap_or_default().into()
            }
            _ => {}
        }
        self.is_symbolized |=
            matches!(key, b"sourceFile" | b"sourceLine" | b"inline" | b"tailCall" | b"folded");
    }

    fn frame(self, pc: PcKind, brace: Range<usize>) -> Option<FrameMatch> {
        let (offset, index) = (self.offset?, usize::try_from(self.index?).ok()?);
        let file = self.file.map(|file| crate::util::text::printable(file.as_bytes()).into_owned());
        let location = file.map(|file| Location::new(file, self.line, 0));
        let mut logged = symbolized::frame(self.symbol.unwrap_or_default().as_bytes(), location);
        logged.inlined = self.is_inlined;
        let frame = Frame {
            module: Some(ModuleRef::new(format!("image {index} of the report").as_bytes())),
            module_index: Some(index),
            offset: Some(Offset::FromBase(offset)),
            pc,
            symbolized: Some(logged),
            state: FrameState::symbolized_if(self.is_symbolized),
            // An address in no image is given as an offset into a null one.
            doubtful: offset == 0 || offset > u32::MAX.into(),
            ..Frame::default()
        };
        let span = self.start.unwrap_or(brace.start)..brace.end;
        Some(FrameMatch::new(frame, &write::FRAME, START, span).awaiting_map())
    }
}

fn text(value: &[u8]) -> Option<String> {
    serde_json::from_slice(value).ok()
}
