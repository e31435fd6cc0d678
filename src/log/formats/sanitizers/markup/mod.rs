//! LLVM's symbolizer markup. The elements that describe modules stay, for a later pass.
//!
//! By LLVM's rules, an element that does not say what kind its address is has a return address if
//! it is `bt`, and an exact one if it is `pc`. A sanitizer's elements never say, and break those
//! rules: their addresses are adjusted already, except in TSan's reports of races.

mod write;

use std::ops::Range;
use std::rc::Rc;

use bstr::ByteSlice;

use crate::log::parse::cursor::{Cursor, Words};
use crate::log::parse::{Event, FrameFormat, FrameMatch, LogFormat, Number, symbolized};
use crate::model::frame::{BuildId, Frame, FrameState, ModuleRef, Offset, PcKind, Subject};
use crate::model::module_map::{Anchor, Mapping};
use crate::model::report::TraceKind;
use crate::symbols::names::demangle::demangle;
use crate::util::limits;
use crate::util::number::{integer, parse};
use crate::util::text::printable;

/// A line with more elements stays as it is.
const ELEMENTS: usize = 256;

#[derive(Clone, Default)]
pub struct Markup {
    /// Each with its number, the latest last. Copies of the format share them.
    modules: Rc<Vec<(u64, Rc<ModuleRef>)>>,
    report: Option<SanitizerRun>,
}

/// A sanitizer's report. Its elements do not say what kind their addresses are.
#[derive(Clone)]
struct SanitizerRun {
    pc: PcKind,
    is_signal: bool,
    has_frames: bool,
}

impl LogFormat for Markup {
    fn literals(&self) -> Vec<&'static str> {
        let elements = ["{{{reset", "{{{module:", "{{{mmap:", "{{{symbol:", "{{{…:0x"];
        [&elements[..], &["Sanitizer: ", ": runtime error: ", "#…+0x"]].concat()
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let summary = match line.position_of("SUMMARY: ") {
            Some(start) if line.has("Sanitizer: ") => Some(start),
            _ => None,
        };
        let starts_report = summary.is_none() && self.note_report(line);
        // Most lines are too short for so many, and are spared setting up the search.
        if line.len() > ELEMENTS && line.find_iter("{{{").nth(ELEMENTS).is_some() {
            return;
        }
        let mut cursor = Cursor::new(line, 0);
        let mut first = None;
        while let Some(text) = cursor.until("}}}") {
            let Some((_, body)) = text.around_last("{{{") else { continue };
            let span = cursor.at - body.len() - "{{{}}}".len()..cursor.at;
            let start = *first.get_or_insert(span.start);
            let element = Element { start, span, fields: body.splitn_str(8, ":").collect() };
            events.extend(self.element(&element, summary));
        }
        if let Some(start) = summary {
            self.report = None;
            if !events.is_empty() {
                events.push(Event::EndOfReport { start });
            }
        } else if events.is_empty() {
            events.extend(self.rewritten_frame(line).map(Event::from));
        }
        if starts_report {
            events.push(Event::Note { start: None });
        }
    }
}

struct Element<'a> {
    /// Where the line's first element starts.
    start: usize,
    span: Range<usize>,
    fields: Vec<&'a [u8]>,
}

impl Markup {
    /// Returns whether `line` is a sanitizer's headline.
    fn note_report(&mut self, line: &[u8]) -> bool {
        let is_headline = Cursor::after(line, "Sanitizer: ").is_some_and(|cursor| {
            ["ERROR: ", "WARNING: "].iter().any(|word| cursor.before().has(word))
        });
        let is_headline = is_headline || line.has(": runtime error: ");
        if is_headline {
            let is_signal = line.has("(pc 0x");
            let is_race = line.has("ThreadSanitizer: ") && !is_signal;
            let pc = if is_race { PcKind::Return } else { PcKind::Adjusted };
            self.report = Some(SanitizerRun { pc, is_signal, has_frames: false });
        }
        is_headline
    }

    fn element(&mut self, element: &Element<'_>, summary: Option<usize>) -> Option<Event> {
        let Element { start, ref span, .. } = *element;
        let lone = |frame, frame_format| {
            let found = FrameMatch::new(frame, frame_format, start, span.clone());
            FrameMatch { is_amid_text: true, ..found.of_kind(TraceKind::Aside) }.into()
        };
        Some(match element.fields[..] {
            [b"reset"] => {
                self.modules = Rc::default();
                self.report.take_if(|report| report.has_frames);
                Event::Reset { start }
            }
            [b"module", id, ref name @ .., b"elf", build_id] => {
                let build_id = BuildId::from_hex(build_id);
                let module = ModuleRef { build_id, ..ModuleRef::new(&name.join(&b':')) };
                if self.modules.len() < limits::ANNOUNCED_MODULES {
                    Rc::make_mut(&mut self.modules).push((integer(id)?, module.into()));
                }
                Event::EndOfTrace { start }
            }
            [b"mmap", address, size, b"load", id, _permissions, own] => {
                let (address, offset) = (integer(address)?, Offset::Address(integer(own)?));
                let id = integer(id)?;
                let (_, module) = self.modules.iter().rfind(|(own, _)| *own == id)?;
                let mapping = Mapping {
                    module: ModuleRef::clone(module),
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
                let demangled = demangle(&name);
                let text =
                    printable(demangled.as_deref().unwrap_or(&name).as_bytes()).as_bytes().into();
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
                FrameMatch::new(frame, &write::SUMMARY, start, span).of_kind(TraceKind::Aside),
            );
        }
        let digits = span.start + "{{{bt:".len();
        let value = parse(number, 10)?.try_into().ok()?;
        let mut found = FrameMatch::new(frame, self.frame_format(), element.start, span.clone());
        // The lines that described the modules have shown the prefix.
        found.is_amid_text = !self.modules.is_empty();
        let number_span = span.start..span.start;
        Some(
            found
                .keeping(digits..digits + number.len())
                .numbered(Number { value, span: number_span }),
        )
    }

    fn frame_format(&mut self) -> &'static FrameFormat {
        let Some(report) = &mut self.report else { return &write::FRAME };
        report.has_frames = true;
        &write::SANITIZER_FRAME
    }

    /// `    #1.1  0x0000555e0c754bf5 main /src/s.c:10:10 (/bin/app+0x115bf5)`
    fn rewritten_frame(&mut self, line: &[u8]) -> Option<FrameMatch> {
        let (frame, start, number) = Cursor::at_each(line, "#").find_map(|mut cursor| {
            let start = cursor.at;
            cursor.expect("#")?;
            let number = cursor.number()?;
            cursor.take_while(|byte| byte.is_ascii_digit() || b". ".contains(&byte));
            if cursor.at != number.span.end + write::DEPTH_WIDTH + 1 {
                return None;
            }
            // The digits have taken the address's first zero too.
            cursor.at -= 1;
            cursor.padded_address()?;
            cursor.expect(" ")?;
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
