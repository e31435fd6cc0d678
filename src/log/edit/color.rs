//! Colour that makes the user's frames stand out from the runtime's.

use bstr::{ByteSlice, ByteVec};

use crate::model::source::SourceFrame;
use crate::symbols::names::runtime;

pub const FUNCTION: &str = "\x1b[1;33m";
pub const PLACE: &str = "\x1b[36m";
pub const FAINT: &str = "\x1b[2m";
pub const RESET: &str = "\x1b[0m";

/// `text`, which shows `symbol`, with colour codes and nothing else added.
pub fn paint(text: &[u8], symbol: &SourceFrame, in_system: bool) -> Vec<u8> {
    let mut out = Vec::new();
    if !runtime::is_in_app(symbol, in_system) {
        let faint = |line: &[u8]| [FAINT.as_bytes(), line, RESET.as_bytes()].concat();
        return bstr::join("\n", text.split_str("\n").map(faint));
    }
    let place = place(text, symbol);
    let head = &text[..place.as_ref().map_or(text.len(), |place| place.start)];
    let name = symbol.function.as_deref();
    let function = name.and_then(|name| head.rfind(name).map(|at| at..at + name.len()));
    let mut copied = 0;
    for (span, code) in [(function, FUNCTION), (place, PLACE)] {
        let Some(span) = span else { continue };
        out.push_str(&text[copied..span.start]);
        out.extend([code.as_bytes(), &text[span.clone()], RESET.as_bytes()].concat());
        copied = span.end;
    }
    out.push_str(&text[copied..]);
    out
}

/// Where `text` shows the file, with its line and column.
fn place(text: &[u8], symbol: &SourceFrame) -> Option<std::ops::Range<usize>> {
    let path = symbol.location.as_ref()?.file.path.as_bytes();
    let find = |part: &[u8]| text.rfind(part).map(|at| at..at + part.len());
    let file = find(path.strip_prefix(b"./").filter(|_| find(path).is_none()).unwrap_or(path))?;
    let numbers = text[file.end..].iter().take_while(|&&b| b == b':' || b.is_ascii_digit());
    Some(file.start..file.end + numbers.count())
}
