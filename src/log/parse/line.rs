//! A line of a log as it was, and as formats read it.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::Regex;

/// A line without this byte has no colour codes.
pub const ESCAPE: &str = "\x1b";

/// What a terminal obeys and does not show, as ECMA-48 has it: a control sequence such as a
/// colour, a string such as a link's target, any other escape, and a control character.
const CODES: &str = r"(?x-u) (?:
      \x1b \[ [\x20-\x3f]* [\x40-\x7e]?
    | \x1b [\]PX^_] [^\x07\x1b]*
    | \x1b [\x20-\x2f]* [\x30-\x7e]?
    | [\x00-\x08\x0b\x0e-\x1f\x7f] )+";

/// Compiles its expression for the first line that has colour.
#[derive(Default)]
pub struct TerminalCodes(OnceLock<Regex>);

pub struct Line<'a> {
    /// Without its ending.
    pub raw: &'a [u8],
    /// `raw` without colour codes.
    pub plain: Cow<'a, [u8]>,
    /// Where each run of text starts in `plain` and in `raw`. Empty if they are the same.
    runs: Vec<(usize, usize)>,
}

impl<'a> Line<'a> {
    pub fn new(raw: &'a [u8], codes: &TerminalCodes) -> Self {
        let mut line = Self { raw, plain: raw.into(), runs: Vec::new() };
        if memchr::memchr(ESCAPE.as_bytes()[0], raw).is_some() {
            let codes = codes.0.get_or_init(|| Regex::new(CODES).expect("the pattern is valid"));
            let mut plain = Vec::with_capacity(raw.len());
            for run in codes.split(raw).filter(|run| !run.is_empty()) {
                line.runs.push((plain.len(), run.as_ptr().addr() - raw.as_ptr().addr()));
                plain.extend_from_slice(run);
            }
            line.plain = plain.into();
        }
        line
    }

    /// Splits off a line feed and the carriage returns before it.
    pub fn split_ending(whole: &[u8]) -> (&[u8], &[u8]) {
        let text = whole.strip_suffix(b"\n").unwrap_or(whole);
        whole.split_at(text.iter().rposition(|&byte| byte != b'\r').map_or(0, |last| last + 1))
    }

    pub fn has_color(&self) -> bool {
        !self.runs.is_empty()
    }

    /// The part of `raw` that shows `span` of `plain`, without the codes at its edges.
    pub fn raw_span(&self, span: &Range<usize>) -> Range<usize> {
        let raw_position = |position: usize| {
            let after = self.runs.partition_point(|&(plain, _)| plain <= position);
            self.runs[..after].last().map_or(position, |(plain, raw)| raw + position - plain)
        };
        let end = span.end.checked_sub(1).map_or(0, |last| raw_position(last) + 1);
        if span.is_empty() { end..end } else { raw_position(span.start)..end }
    }

    /// Appends the colour codes that lie inside `span` of `plain`.
    pub fn push_codes_inside(&self, span: &Range<usize>, out: &mut Vec<u8>) {
        for pair in self.runs.windows(2) {
            let [(plain, raw), (next_plain, next_raw)] = *pair else { continue };
            if span.start < next_plain && next_plain < span.end {
                out.extend_from_slice(&self.raw[raw + (next_plain - plain)..next_raw]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_terminal_shows_is_left() {
        for raw in [
            &b"\x1b[1;38;5;9m#0\x1b[m \xe9\tf\x1b[K"[..],
            b"\x1b]8;;file:///a.c\x1b\\#0\x1b]8;;\x07 \xe9\tf",
            b"\x1b(B#0\x0f \xe9\tf\x1b[3",
        ] {
            assert_eq!(*Line::new(raw, &TerminalCodes::default()).plain, *b"#0 \xe9\tf");
        }
    }
}
