//! `--format json`: one object a line, one for each trace.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::model::answer::{Answer, Reason};
use crate::model::frame::{Frame, Offset, PcKind};
use crate::model::report::{Trace, TraceRole, gives_way};
use crate::model::source::SourceFrame;
use crate::triage::Crash;
use crate::util::text::printable;

#[derive(Serialize)]
struct TraceObject<'a> {
    log: Option<&'a str>,
    line: Option<u64>,
    #[serde(rename = "dialect")]
    format: &'a str,
    crash: Option<CrashObject<'a>>,
    frames: &'a RawValue,
}

#[derive(Serialize)]
struct CrashObject<'a> {
    kind: &'a str,
    role: &'a str,
    signature: String,
    test: Option<&'a str>,
}

#[derive(Serialize)]
struct FrameObject<'a> {
    address: Option<Hex>,
    module: Option<Cow<'a, str>>,
    offset: Option<Hex>,
    pc_kind: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    found_by: Option<&'a str>,
    base_source: Option<&'a str>,
    verified_by: Option<&'a str>,
    reason: Option<&'a str>,
    symbols: Vec<SymbolObject<'a>>,
}

#[derive(Serialize)]
struct SymbolObject<'a> {
    function: Option<&'a str>,
    mangled: Option<&'a str>,
    file: Option<&'a str>,
    line: Option<u32>,
    column: Option<u32>,
    inlined: bool,
    tail_call: bool,
    folded: bool,
}

/// An address does not fit a JSON number.
struct Hex(u64);

impl Serialize for Hex {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:#x}", self.0))
    }
}

/// A trace, ready to be written once its crash has a signature.
#[derive(Clone)]
pub struct JsonTrace {
    line: u64,
    format: &'static str,
    frames: Box<RawValue>,
}

impl JsonTrace {
    /// Leaves out the first `skipped` frames.
    pub fn new(trace: &Trace, skipped: usize) -> io::Result<Self> {
        let frames: Vec<_> =
            trace.frames.iter().zip(&trace.answers).skip(skipped).map(frame_object).collect();
        let frames = serde_json::value::to_raw_value(&frames)?;
        Ok(Self { line: trace.log_line, format: trace.format, frames })
    }

    /// `log` is `None` for address operands.
    pub fn write(
        &self,
        log: Option<&str>,
        crash: Option<(&Crash, TraceRole)>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let has_given_way = |crash: &Crash| gives_way(self.format) && !crash.is_of_script();
        let object = TraceObject {
            log,
            line: log.map(|_| self.line),
            format: self.format,
            crash: crash.map(|(crash, role)| CrashObject {
                kind: &crash.kind,
                test: crash.test.as_deref(),
                role: if has_given_way(crash) { TraceRole::Other } else { role }.name(),
                signature: crash.signature().to_string(),
            }),
            frames: &self.frames,
        };
        writeln!(out, "{}", inert(serde_json::to_string(&object)?))
    }
}

/// The same JSON without `##`, which starts a command if a CI job prints it.
pub(super) fn inert(json: String) -> String {
    if json.contains("##") { json.replace("##", r"#\u0023") } else { json }
}

fn frame_object<'a>((frame, answer): (&'a Frame, &'a Answer)) -> FrameObject<'a> {
    let mut symbols: Vec<_> = answer.symbols.iter().map(symbol_object).collect();
    if !frame.is_raw() {
        symbols.extend(frame.logged_symbols().map(symbol_object));
    }
    let module = match &frame.module {
        Some(logged) if frame.module_index.is_none() => Some(printable(&logged.path)),
        _ => answer.module.as_deref().map(Cow::from),
    };
    let offset = match (answer.offset, frame.offset) {
        (Some(offset), _) | (None, Some(Offset::Address(offset))) => Some(offset),
        _ => None,
    };
    let address = if frame.module.is_none() { frame.address.or(offset) } else { frame.address };
    FrameObject {
        address: address.map(Hex),
        module,
        offset: offset.map(Hex),
        pc_kind: match answer.pc {
            PcKind::Exact => "exact",
            PcKind::Return | PcKind::ReturnOrAdjusted => "return",
            PcKind::Adjusted => "adjusted",
        },
        found_by: frame.found_by,
        base_source: answer.base_source.map(|source| source.name()),
        verified_by: answer.trust.verified_by(),
        reason: answer.reason().map(Reason::name),
        symbols,
    }
}

fn symbol_object(symbol: &SourceFrame) -> SymbolObject<'_> {
    SymbolObject {
        function: symbol.function(),
        mangled: symbol.mangled_name(),
        file: symbol.file(),
        line: symbol.line(),
        column: symbol.column(),
        inlined: symbol.inlined,
        tail_call: symbol.tail_call,
        folded: symbol.folded,
    }
}
