//! Apple's crash reports as JSON: a line of metadata, then a document in any layout.

mod members;
mod write;

use std::ops::Range;

use self::members::{Member, Token};
use self::write::NAME;
use crate::log::parse::cursor::Words;
use crate::log::parse::{Event, FrameMatch, Heading, JsonReport, LogFormat, symbolized};
use crate::model::distance;
use crate::model::frame::{Arch, BuildId, Frame, FrameState, ModuleRef, Offset, PcKind};
use crate::model::headline::{Headline, Reporter};
use crate::model::module_map::{Anchor, Mapping};
use crate::model::report::TraceRole;
use crate::model::source::Location;
use crate::util::number::parse;
use crate::util::text::printable;

/// Both the metadata and the document have this key.
const REPORT_KEY: &str = "\"bug_type\"";
/// Reports nest a few levels deep. What goes past this is none.
const DEEPEST: usize = 64;

#[derive(Clone, Default)]
pub struct AppleIps {
    report: Option<IpsReport>,
}

#[derive(Clone, Default)]
struct IpsReport {
    /// Where the JSON starts in the line that is being read.
    start: usize,
    /// The arrays and objects that are open below the document, with the items that each has had.
    open: Vec<(Part, u32)>,
    has_crash: bool,
    has_stacks: bool,
    has_images: bool,
    crashed_thread: Option<u64>,
    fields: IpsFields,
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
struct IpsFields {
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

    /// Other JSON has the key of a report too, and need not end as a report does.
    fn patience(&self) -> u64 {
        let has_stacks = self.report.as_ref().is_some_and(|report| report.has_stacks);
        if has_stacks { distance::LONG_REPORT } else { distance::REPORT }
    }

    fn parses_json(&self, line: &[u8]) -> Option<JsonReport> {
        // Every record of a JSON log is asked about, and few have the key's rarest byte.
        if line.contains(&b'_') && line.has(REPORT_KEY) {
            return Some(JsonReport::Starts);
        }
        self.report.is_some().then_some(JsonReport::GoesOn)
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let start = members::json_start(line);
        if line.has(REPORT_KEY) && (self.report.is_none() || line.has("{\"")) {
            self.report = Some(IpsReport::default());
            events.push(Event::Reset { start });
        }
        let Some(report) = &mut self.report else { return };
        report.start = start;
        report.fields.start = None;
        let mut has_key = false;
        for member in members::members(line, start) {
            has_key |= !member.key.is_empty();
            if report.take(member, line, events).is_none() {
                self.report = None;
                return events.push(Event::EndOfReport { start });
            }
        }

        // An event keeps this line from formats that would rewrite it.
        let is_in_stack = report.open.iter().any(|(part, _)| matches!(part, Part::Stack(_)));
        if has_key && !is_in_stack && events.is_empty() {
            events.push(Event::EndOfTrace { start });
        }
    }
}

impl IpsReport {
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
                if self.open.len() >= DEEPEST {
                    return None;
                }
            }
            Token::Close => match self.open.pop() {
                Some((part, _)) => self.leave(part, at..at + 1, events),
                None if self.has_stacks || self.has_images => return None,
                // It closes the line of metadata, and the document is still to come.
                None => {}
            },
            Token::Value(span) => match (within, key, &line[span]) {
                (None, b"faultingThread", number) => self.crashed_thread = parse(number, 10),
                (Some(Part::Thread), b"triggered", b"true") => self.crashed_thread = self.thread(),
                // A new crash would let go of the frames that wait for their images.
                (Some(Part::Exception), b"type", kind) if !self.has_stacks && !self.has_crash => {
                    self.has_crash = true;
                    let kind = text(kind).unwrap_or_default();
                    let crash =
                        Headline { promises_end: true, ..Headline::new(kind, Reporter::Handler) };
                    events.push(Heading::crash(NAME, crash, at).at(self.start).into());
                }
                (Some(Part::Frame | Part::Image), _, value) => self.fields.note(key, value),
                _ => {}
            },
        }
        Some(())
    }

    fn thread(&self) -> Option<u64> {
        let &(part, threads_before) = self.open.first()?;
        (part == Part::Threads).then_some(threads_before.into())
    }

    fn enter(&mut self, part: Part, at: usize, events: &mut Vec<Event>) {
        match part {
            Part::Frame | Part::Image => {
                self.fields = IpsFields { start: Some(at), ..IpsFields::default() }
            }
            Part::Stack(_) => {
                self.has_stacks = true;
                let role = match self.thread() {
                    None => TraceRole::Other,
                    thread if thread == self.crashed_thread => TraceRole::Fault,
                    Some(_) => TraceRole::Thread,
                };
                events.push(Heading::of(NAME, self.start).with_role(role).into());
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
                let found = std::mem::take(&mut self.fields).frame(pc, self.start, brace);
                events.extend(found.map(Event::from));
            }
            (Part::Image, _) => {
                let IpsFields { module, base, .. } = std::mem::take(&mut self.fields);
                let mapping = Mapping {
                    module,
                    anchor: base.map(Anchor::base),
                    index: Some(position as usize),
                    ..Mapping::default()
                };
                if !mapping.module.path.is_empty() {
                    events.push(Event::Mapping { start: self.start, mapping });
                }
            }
            _ => {}
        }
    }
}

impl IpsFields {
    fn note(&mut self, key: &[u8], value: &[u8]) {
        let number = parse(value, 10);
        let text = || text(value);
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

    fn frame(self, pc: PcKind, start: usize, brace: Range<usize>) -> Option<FrameMatch> {
        let (offset, index) = (self.offset?, usize::try_from(self.index?).ok()?);
        let location =
            self.file.map(|file| Location::new(printable(file.as_bytes()), self.line, 0));
        let mut logged = symbolized::frame(self.symbol.unwrap_or_default().as_bytes(), location);
        logged.inlined = self.is_inlined;
        let frame = Frame {
            module: Some(ModuleRef::new(format!("image {index} of the report").as_bytes())),
            module_index: Some(index),
            offset: Some(Offset::FromBase(offset)),
            pc,
            symbolized: Some(logged.into()),
            state: FrameState::symbolized_if(self.is_symbolized),
            // An address in no image is given as an offset into a null one.
            doubtful: offset == 0 || offset > u32::MAX.into(),
            ..Frame::default()
        };
        let span = self.start.unwrap_or(brace.start)..brace.end;
        Some(FrameMatch::new(frame, &write::FRAME, start, span).awaiting_map())
    }
}

fn text(value: &[u8]) -> Option<String> {
    serde_json::from_slice(value).ok()
}
