//! The frames of WebAssembly, as V8, Firefox and Wasmtime print them.
//!
//! ```text
//!     at poke (wasm://wasm/130d9fa2:wasm-function[1]:0x81)
//! @http://example.com/app.wasm:wasm-function[2]:0xc8
//!     2:    0x106 - <unknown>!<wasm function 3>
//! ```
//!
//! Each has the offset of an instruction in the module's file. For a caller, that is the call itself.

use bstr::ByteSlice;

use crate::log::parse::cursor::{Cursor, Words};
use crate::log::parse::{
    Event, FrameFormat, FrameMatch, Heading, LogFormat, Numbering, PcRule, appended, symbolized,
};
use crate::model::clue::Hint;
use crate::model::distance;
use crate::model::frame::{Frame, ModuleRef, Offset, PcKind, WasmFrame};
use crate::model::headline::{Headline, Introduces, Reporter};
use crate::util::text::{base_name, printable};

const NAME: &str = "wasm";
const KIND: &str = "wasm-trap";
static FRAME: FrameFormat = FrameFormat::appending(NAME).numbering(Numbering::Repeated);

const FUNCTION: &str = ":wasm-function[";
const WASMTIME_FUNCTION: &str = "<wasm function ";
const WASMTIME_HEADLINE: &str = "error while executing at wasm backtrace:";
const WASMTIME_CAUSE: &str = "wasm trap: ";

/// Python has an error of this name too, so it counts only with the start of a trap's message.
const ERROR: &str = "RuntimeError: ";
const TRAPS: [&str; 15] = [
    "unreachable",
    "memory access out of bounds",
    "index out of bounds",
    "table index is out of bounds",
    "divide by zero",
    "remainder by zero",
    "integer divide by zero",
    "integer overflow",
    "divide result unrepresentable",
    "float unrepresentable",
    "invalid conversion to integer",
    "null function",
    "function signature mismatch",
    "indirect call ",
    "Aborted(",
];

#[derive(Clone, Default)]
pub struct Wasm {
    /// What the latest frame calls its module.
    module: Vec<u8>,
    is_in_wasmtime_report: bool,
}

impl LogFormat for Wasm {
    fn literals(&self) -> Vec<&'static str> {
        vec![":wasm-function[…]:0x", ".wasm:0x", "0x… - …<wasm function ", WASMTIME_HEADLINE, ERROR]
    }

    fn expects_more(&self) -> bool {
        self.is_in_wasmtime_report
    }

    fn patience(&self) -> u64 {
        distance::CLOSE
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        if let Some((found, module)) = javascript_frame(line).or_else(|| self.wasmtime_frame(line))
        {
            // Frames that name no file are all tried in one, so another module's start a trace of their own.
            if found.frame.module.is_none() && !self.module.is_empty() && self.module != module {
                events.push(Event::EndOfTrace { start: found.start });
            }
            self.module = module.into();
            let pcs = PcRule { first: Some(PcKind::Exact), rest: Some(PcKind::Adjusted) };
            events.push(FrameMatch { pcs, ..found }.into());
        } else if let Some(start) = line.position_of(WASMTIME_HEADLINE) {
            self.is_in_wasmtime_report = true;
            let crash = Headline { promises_stack: true, ..Headline::new(KIND, Reporter::Runtime) };
            events.push(Heading::crash(NAME, crash, start).into());
        } else if self.is_in_wasmtime_report
            && let Some(cause) = Cursor::after(line, WASMTIME_CAUSE)
        {
            self.is_in_wasmtime_report = false;
            let message = printable(cause.rest()).into_owned();
            events.push(Event::Clue(Hint::Reason { subject: String::new(), message }));
        } else if self.is_in_wasmtime_report
            && let Some(place) = symbolized::location_line(line)
        {
            events.push(place);
        } else {
            events.extend(trap(line));
        }
    }
}

impl Wasm {
    fn wasmtime_frame<'a>(&self, line: &'a [u8]) -> Option<(FrameMatch, &'a [u8])> {
        let mut cursor =
            Cursor::at_each(line, " 0x").find(|it| it.before().trim_ascii_end().ends_with(b":"))?;
        let colon = Cursor::new(line, cursor.back_over(|byte| byte == b' ').at - 1);
        let mut digits = colon.back_over(|byte| byte.is_ascii_digit());
        let start = digits.at;
        let number = digits.number()?;
        cursor.expect(" ")?;
        let offset = cursor.address()?;
        cursor.expect(" - ")?;
        let module = cursor.until("!")?;
        let name = cursor.until_answer();
        let index = Cursor::after(name, WASMTIME_FUNCTION).and_then(|mut it| it.number());
        if index.is_none() && !self.is_in_wasmtime_report {
            return None;
        }
        let mut frame = frame(module, index.as_ref().map(|it| it.value), offset);
        if index.is_none() {
            frame = frame.symbolized_as(symbolized::frame(name, None));
        }
        Some((appended(frame, &FRAME, start, cursor)?.numbered(number), module))
    }
}

/// The frame and its module's address. Chrome's console leaves out the function's index.
fn javascript_frame(line: &[u8]) -> Option<(FrameMatch, &[u8])> {
    let (module_end, index, mut cursor) = if let Some(mut cursor) = Cursor::after(line, FUNCTION) {
        let module_end = cursor.at - FUNCTION.len();
        let index = cursor.number()?.value;
        cursor.expect("]:")?;
        (module_end, Some(index), cursor)
    } else {
        let cursor = Cursor::after(line, ".wasm:")?;
        (cursor.at - ":".len(), None, cursor)
    };
    let offset = cursor.address()?;
    cursor.eat(")");
    let head = &line[..module_end];
    let module = &head[head.rfind_byteset(" (@").map_or(0, |at| at + 1)..];
    let v8 = Cursor::at_each(head, "at ")
        .find(|it| it.back_over(|byte| byte == b' ').at < it.at || it.at == 0);
    let firefox = || Some(Cursor::new(head, head.rfind_byte(b'@')?).back_over(|byte| byte != b' '));
    let start = v8.or_else(firefox)?.at;
    Some((appended(frame(module, index, offset), &FRAME, start, cursor)?, module))
}

/// `module` names a file only if it is like `…/app.wasm?v=2` or `wasm://wasm/app.wasm-6b859f9e`.
fn frame(module: &[u8], function: Option<u32>, offset: u64) -> Frame {
    let name = base_name(module.split_str("?").next().unwrap_or_default());
    let file = name.last_position_of(".wasm").map(|at| &name[..at + ".wasm".len()]);
    Frame {
        module: file.map(ModuleRef::new),
        offset: Some(Offset::Address(offset)),
        wasm: Some(WasmFrame { function }),
        ..Frame::default()
    }
}

/// A headline that counts only if a stack follows.
fn trap(line: &[u8]) -> Option<Event> {
    let message = Cursor::after(line, ERROR).filter(|it| TRAPS.iter().any(|trap| it.sees(trap)))?;
    let column = message.at - ERROR.len();
    let headline = Headline {
        text: printable(&line[column..]).into_owned(),
        column,
        producer: NAME,
        // Emscripten aborts in JavaScript, and any other trap has its frame on the next line.
        stack_distance: (!message.sees("Aborted(")).then_some(1),
        introduces: Introduces::Format(NAME),
        ..Headline::new(KIND, Reporter::Runtime).saying(message.rest())
    };
    Some(Event::Clue(Hint::Headline(headline.into())))
}
