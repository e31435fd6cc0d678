//! Intel's DeviceSanitizer, and flang's runtime, which numbers glibc's strings the same way.

use bstr::{ByteSlice, ByteVec};

use crate::log::formats::libraries::backtrace_symbols::{entry, name_module};
use crate::log::parse::cursor::{Cursor, Words};
use crate::log::parse::{Event, FrameFormat, FrameMatch, Heading, LogFormat, Rewrite, symbolized};
use crate::model::clue::Hint;
use crate::model::frame::{Frame, FrameState, PcKind};
use crate::model::headline::{Headline, Reporter, Sequel};
use crate::model::report::TraceRole;
use crate::util::text::printable;

const NAME: &str = "device-sanitizer";

/// What the online symbolizer calls any address past a module's end.
const FALSE_NAMES: [&str; 5] = ["_end", "_edata", "_fini", "__stop_", "__bss_start"];

static DEVICE: FrameFormat = FrameFormat::new(NAME, write).dropping_offset();
static FLANG: FrameFormat = FrameFormat::new("flang", write).dropping_offset();

/// `in main /src/k.cpp:10:17`, or `in run (./app+0xABSOLUTE)`
fn write(rewrite: &Rewrite<'_>, out: &mut Vec<u8>) {
    out.push_str("in ");
    out.push_str(rewrite.function());
    rewrite.place(" ", out);
    if rewrite.location().is_none() {
        match &rewrite.frame.module {
            Some(module) => {
                let number = format!("+{:#x})", rewrite.frame.address.unwrap_or(0));
                out.extend([b" (", &module.path[..], number.as_bytes()].concat());
            }
            None => rewrite.module_plus(rewrite.frame.address, out),
        }
    }
}

#[derive(Clone, Default)]
pub struct DeviceSanitizer {
    has_seen_report: bool,
    /// The leak that the headline announced is still to be described.
    expects_leak: bool,
    /// Device frames have no mark of their own, but come first in a report.
    expects_device_frames: bool,
    is_in_report: bool,
    /// The name of the kernel whose frame comes next.
    kernel: Option<String>,
}

impl LogFormat for DeviceSanitizer {
    fn literals(&self) -> Vec<&'static str> {
        vec!["#… in …+0x", "#…[0x", "#0 in ", "DeviceSanitizer: "]
    }

    fn expects_more(&self) -> bool {
        self.is_in_report
    }

    fn outlasts_report(&mut self) -> bool {
        *self = Self { has_seen_report: self.has_seen_report, ..Self::default() };
        true
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let frame = Cursor::at_each_number(line).find_map(|(start, number, cursor)| {
            // Only flang starts at the margin.
            let prefix = &line[..start];
            let is_indented = prefix == b" "
                || prefix.ends_with(b"  ")
                || (self.has_seen_report && prefix.ends_with(b" "));
            let mut frame = self.frame(line, cursor)?;
            // With no address to show for it, a frame must start a trace or follow one.
            let has_number = frame.module.is_some() || frame.address.is_some();
            if !has_number && !self.is_in_report && !line[start..].starts_with(b"#0 ") {
                return None;
            }
            self.is_in_report = true;
            if !is_indented && frame.module.is_some() && !cursor.sees("in ") {
                frame.pc = PcKind::Return;
            }
            let frame_format = if is_indented { &DEVICE } else { &FLANG };
            let found = FrameMatch::new(frame, frame_format, start, cursor.rest_span());
            Some(found.numbered(number).into())
        });
        if let Some(Event::Frame(found)) = &frame
            && let Some(subject) = self.kernel.take()
            && is_anonymous(&found.frame)
        {
            events.push(Event::Clue(Hint::Reason { subject, message: String::new() }));
        }
        self.kernel = if self.expects_device_frames { kernel_in(line) } else { None };
        events.extend(frame.or_else(|| self.headline(line).map(Event::from)));
    }
}

/// `READ of size 1 at kernel <typeinfo name for Scale> LID(0, 0, 0) GID(0, 0, 0)`
fn kernel_in(line: &[u8]) -> Option<String> {
    let (name, _) = line.around(" at kernel <")?.1.around_last("> LID(")?;
    Some(printable(name.strip_prefix(b"typeinfo name for ").unwrap_or(name)).into_owned())
}

/// Whether a device frame has no line, and no name that would tell its kernel from another.
fn is_anonymous(frame: &Frame) -> bool {
    let logged = frame.symbolized.as_ref();
    let name = logged.and_then(|it| it.function());
    frame.address.is_none()
        && logged.and_then(|it| it.line()).is_none()
        && name.is_none_or(|name| name.contains("lambda") || name.starts_with("sycl::"))
}

impl DeviceSanitizer {
    fn headline(&mut self, line: &[u8]) -> Option<Heading> {
        // `ORIGIN: Device USM allocation (0x1)` is where an uninitialized value came from.
        if self.is_in_report && line.has("ORIGIN: ") {
            return Some(Heading::title(TraceRole::Allocated));
        }
        if self.expects_leak
            && let Some(start) = line.position_of("Direct leak of ")
        {
            let crash = Headline::new("memory-leak", Reporter::Checker);
            return Some(Heading::crash(NAME, crash, start));
        }
        let cursor = Cursor::after(line, "DeviceSanitizer: ")?;
        let start = cursor.before().last_position_of("====")?;
        self.has_seen_report = true;
        let text = cursor.rest();
        self.expects_leak = text.starts_with(b"detected memory leaks");
        self.is_in_report = true;
        // Every run starts with the banner `==== DeviceSanitizer: ASAN`.
        if self.expects_leak || line[start..].starts_with(b"==== DeviceSanitizer") {
            return Some(Heading::of(NAME, start));
        }
        self.expects_device_frames = true;
        let kind = &text[..text.position_of(" on ").unwrap_or(text.len())];
        let crash = Headline { sequel: Sequel::Exit, ..Headline::new(kind, Reporter::Checker) };
        Some(Heading::crash(NAME, crash, start))
    }

    fn frame(&mut self, line: &[u8], mut cursor: Cursor<'_>) -> Option<Frame> {
        let host =
            if cursor.eat("in ") { named(cursor.rest()) } else { glibc_string(line, cursor) };
        if let Some(mut frame) = host {
            self.expects_device_frames = false;
            frame.pc = PcKind::ReturnOrAdjusted;
            return Some(frame);
        }
        let logged = symbolized::function_and_location(cursor.rest());
        let is_device_frame =
            logged.location.is_some() || cursor.rest().ends_with(b"<unknown file>:0");
        let frame = Frame { state: FrameState::Symbolized, ..Frame::default() };
        (self.expects_device_frames && is_device_frame).then(|| frame.symbolized_as(logged))
    }
}

fn glibc_string(line: &[u8], cursor: Cursor<'_>) -> Option<Frame> {
    let entry = entry(line, cursor.at)?;
    let mut frame = entry.frame;
    name_module(&mut frame, entry.head);
    Some(frame)
}

/// After `in `. The number after the module is an absolute address, and the name may be false.
fn named(text: &[u8]) -> Option<Frame> {
    let Some(tail) = symbolized::module_tail(text) else {
        let logged = symbolized::function_and_location(text);
        return logged.location.is_some().then(|| Frame::default().symbolized_as(logged));
    };
    let text = text[..tail.start].trim_ascii_end();
    let frame = Frame { module: Some(tail.module), address: Some(tail.number), ..Frame::default() };
    let logged = symbolized::function_and_location(text);
    Some(if logged.location.is_some() {
        // Here `--keep-addresses` wrote the number, which is then no absolute address.
        Frame { address: None, ..frame }.symbolized_as(logged)
    } else if is_false_name(text) {
        frame
    } else {
        frame.symbolized_as(logged)
    })
}

/// One that ends in `_` stands for all that start so.
fn is_false_name(text: &[u8]) -> bool {
    FALSE_NAMES
        .iter()
        .any(|name| text == name.as_bytes() || (name.ends_with('_') && text.starts_with_str(name)))
}
