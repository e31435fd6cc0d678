//! LLVM's symbolizer markup. The elements that describe modules stay, for a later pass.

mod write;

use std::ops::Range;
use std::rc::Rc;

use bstr::ByteSlice;
use foldhash::HashMap;

use crate::log::parse::cursor::Cursor;
use crate::log::parse::prefix::PrefixKeys;
use crate::log::parse::search::Search;
use crate::log::parse::{Event, FrameMatch, FrameRole, LogFormat, Number, symbolized};
use crate::model::frame::{BuildId, Frame, FrameState, ModuleRef, Offset, PcKind, Subject};
use crate::model::process::{Anchor, Mapping};
use crate::symbols::names::demangle::demangle;
use crate::util::limits;
use crate::util::number::{integer, parse};
use crate::util::text::printable;

/// A line with more elements stays as it is.
const ELEMENTS: usize = 256;
/// Places in a line that are tried as the end of its prefix.
const PREFIX_ENDS: usize = 32;

#[derive(Clone)]
pub struct Markup<'a> {
    keys: &'a PrefixKeys,
    /// The modules of each process, by its prefix and their number. Copies of the format share them.
    processes: Rc<HashMap<Vec<u8>, HashMap<u64, ModuleRef>>>,
    report: Option<Report>,
}

/// A sanitizer's report. Its elements do not say what kind their addresses are.
#[derive(Clone)]
struct Report {
    pc: PcKind,
    is_signal: bool,
    has_frames: bool,
}

impl LogFormat for Markup<'_> {
    fn literals(&self) -> Vec<&'static str> {
        let elements = ["{{{reset", "{{{module:", "{{{mmap:", "{{{symbol:", "{{{…:0x"];
        [&elements[..], &["Sanitizer: ", ": runtime error: ", "#…+0x"]].concat()
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let summary = line.position_of("SUMMARY: ").filter(|_| line.holds("Sanitizer: "));
        if summary.is_none() {
            self.note_report(line);
        }
        // Most lines are too short for so many, and are spared setting up the search.
        if line.len() > ELEMENTS && line.find_iter("{{{").nth(ELEMENTS).is_some() {
            return;
        }
        let mut cursor = Cursor::new(line, 0);
        let mut first = None;
        while let Some(text) = cursor.until("}}}") {
            let Some((_, body)) = text.rsplit_once_str("{{{") else { continue };
            let span = cursor.at - body.len() - "{{{}}}".len()..cursor.at;
            let start = *first.get_or_insert_with(|| self.prefix_length(&line[..span.start], body));
            let element = Element { line, start, span, fields: body.splitn_str(8, ":").collect() };
            events.extend(self.element(&element, summary));
        }
        if let Some(start) = summary {
            self.report = None;
            events.extend((!events.is_empty()).then_some(Event::EndOfReport { start }));
        } else if events.is_empty() {
            events.extend(self.rewritten_frame(line).map(Event::from));
        }
    }
}

struct Element<'a> {
    line: &'a [u8],
    /// Where the line's prefix ends.
    start: usize,
    span: Range<usize>,
    fields: Vec<&'a [u8]>,
}

impl<'a> Markup<'a> {
    pub fn new(keys: &'a PrefixKeys) -> Self {
        Self { keys, processes: Rc::default(), report: None }
    }

    /// What tells the process with `prefix` from others.
    fn key(&self, prefix: &[u8]) -> Vec<u8> {
        let mut key = Vec::new();
        self.keys.key(prefix, &mut key);
        key
    }

    /// An address may stand amid text. Its process has the longest prefix that came with modules.
    fn prefix_length(&self, before: &[u8], element: &[u8]) -> usize {
        if ["reset", "module:", "mmap:"].iter().any(|tag| element.starts_with_str(tag)) {
            return before.len();
        }
        let ends_word = |&end: &usize| end == 0 || b" \t:]|".contains(&before[end - 1]);
        let mut ends: Vec<usize> = (0..before.len()).filter(ends_word).take(PREFIX_ENDS).collect();
        ends.push(before.len());
        let is_known = |end: &usize| self.processes.contains_key(&self.key(&before[..*end]));
        ends.into_iter().rfind(is_known).unwrap_or(before.len())
    }

    fn note_report(&mut self, line: &[u8]) {
        let is_headline = Cursor::after(line, "Sanitizer: ").is_some_and(|cursor| {
            ["ERROR: ", "WARNING: "].iter().any(|word| cursor.before().holds(word))
        });
        if is_headline || line.holds(": runtime error: ") {
            let is_signal = line.holds("(pc 0x");
            let is_race = line.holds("ThreadSanitizer: ") && !is_signal;
            let pc = if is_race { PcKind::Return } else { PcKind::Adjusted };
            self.report = Some(Report { pc, is_signal, has_frames: false });
        }
    }

    fn element(&mut self, element: &Element<'_>, summary: Option<usize>) -> Option<Event> {
        let Element { start, ref span, .. } = *element;
        let lone = |frame, frame_format| {
            FrameMatch::new(frame, frame_format, start, span.clone())
                .frame_role(FrameRole::Aside)
                .into()
        };
        Some(match element.fields[..] {
            [b"reset"] => {
                let key = self.key(&element.line[..start]);
                Rc::make_mut(&mut self.processes).remove(&key);
                self.report.take_if(|report| report.has_frames);
                Event::Reset { start }
            }
            [b"module", id, ref name @ .., b"elf", build_id] => {
                let build_id = BuildId::from_hex(build_id);
                let module = ModuleRef { build_id, ..ModuleRef::new(&name.join(&b':')) };
                if self.processes.len() > limits::OPEN_TRACES {
                    self.processes = Rc::default();
                }
                let key = self.key(&element.line[..start]);
                let modules = Rc::make_mut(&mut self.processes).entry(key).or_default();
                if modules.len() < limits::ANNOUNCED_MODULES {
                    modules.insert(integer(id)?, module);
                }
                Event::EndOfTrace { start }
            }
            [b"mmap", address, size, b"load", id, _permissions, own] => {
                let (address, offset) = (integer(address)?, Offset::Address(integer(own)?));
                let mapping = Mapping {
                    module: self
                        .processes
                        .get(&self.key(&element.line[..start]))?
                        .get(&integer(id)?)?
                        .clone(),
                    range: Some(address..address.checked_add(integer(size)?)?),
                    anchor: Some(Anchor { address, offset }),
                    ..Mapping::default()
                };
                Event::Mapping { start, mapping }
            }
            [b"bt", number, address, ref kind @ ..] => {
                let frame = code(address, kind, self.usual_pc(summary.is_some()))?;
                self.backtrace_frame(element, frame, number, summary)?.into()
            }
            [b"pc", address, ref kind @ ..] => {
                lone(code(address, kind, PcKind::Exact)?, &write::PC)
            }
            [b"data", address] => {
                let frame = code(address, &[], PcKind::Exact)?;
                lone(Frame { subject: Subject::Data, ..frame }, &write::DATA)
            }
            [b"symbol", name] => {
                let name = printable(name);
                let text = printable(demangle(&name).as_deref().unwrap_or(&name).as_bytes())
                    .as_bytes()
                    .into();
                Event::Replace { span: span.clone(), text }
            }
            _ => return None,
        })
    }

    /// A heading makes the first frame of a signal's stack exact, but does not reach `SUMMARY`.
    fn usual_pc(&self, is_summary: bool) -> PcKind {
        match &self.report {
            Some(report) if is_summary && report.is_signal => PcKind::Exact,
            Some(report) => report.pc,
            None => PcKind::Return,
        }
    }

    fn backtrace_frame(
        &mut self,
        element: &Element<'_>,
        frame: Frame,
        number: &[u8],
        summary: Option<usize>,
    ) -> Option<FrameMatch> {
        let span = element.span.clone();
        if let Some(start) = summary {
            return Some(
                FrameMatch::new(frame, &write::SUMMARY, start, span).frame_role(FrameRole::Aside),
            );
        }
        let digits = span.start + "{{{bt:".len();
        let value = parse(number, 10)?.try_into().ok()?;
        let found = FrameMatch::new(frame, self.frame_format(), element.start, span.clone());
        let number_span = span.start..span.start;
        Some(
            found
                .keeping(digits..digits + number.len())
                .numbered(Number { value, span: number_span }),
        )
    }

    fn frame_format(&mut self) -> &'static crate::log::parse::FrameFormat {
        self.report.iter_mut().for_each(|report| report.has_frames = true);
        if self.report.is_some() { &write::SANITIZER_FRAME } else { &write::FRAME }
    }

    /// `    #1.1  0x0000555e0c754bf5 main /src/s.c:10:10 (/bin/app+0x115bf5)`
    fn rewritten_frame(&mut self, line: &[u8]) -> Option<FrameMatch> {
        let (frame, start, number) = Cursor::at_each(line, "#").find_map(|mut cursor| {
            let start = cursor.at;
            cursor.expect("#")?;
            let number = cursor.number()?;
            cursor.take_while(|byte| byte.is_ascii_digit() || b". ".contains(&byte));
            // That has taken the address's first zero too.
            (cursor.at == number.span.end + write::DEPTH_WIDTH + 1).then_some(())?;
            cursor.at -= 1;
            cursor.padded_address().filter(|_| cursor.eat(" "))?;
            let tail = symbolized::module_tail(cursor.rest())?;
            let logged =
                symbolized::function_and_location(cursor.rest()[..tail.start].trim_ascii_end());
            let frame = Frame {
                module: Some(tail.module),
                state: FrameState::Symbolized,
                ..Frame::default()
            };
            Some((frame.symbolized_as(logged), start, number))
        })?;
        let end = line.len()..line.len();
        Some(FrameMatch::new(frame, self.frame_format(), start, end).numbered(number))
    }
}

fn code(address: &[u8], kind: &[&[u8]], usual: PcKind) -> Option<Frame> {
    let pc = match kind {
        [] => usual,
        [b"ra"] => PcKind::Return,
        [b"pc"] => PcKind::Exact,
        _ => return None,
    };
    Some(Frame { address: Some(parse(address.strip_prefix(b"0x")?, 16)?), pc, ..Frame::default() })
}
