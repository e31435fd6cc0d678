//! Frame formats of the user's own, from `--pattern`.

use std::ops::Range;

use bstr::{ByteSlice, ByteVec};
use regex::bytes::{Captures, Regex, RegexBuilder};

use crate::log::parse::cursor::Words;
use crate::log::parse::{
    Event, FOLDED_MARK, FrameFormat, FrameMatch, INLINED_IN, LogFormat, Number, Numbering,
    TAIL_CALL_IN, symbolized,
};
use crate::model::error::Error;
use crate::model::frame::{Frame, FrameState, ModuleRef, Offset, PcKind, SymbolOffset};
use crate::util::number::{self, parse};

const POSITIONS: [&str; 3] = ["address", "offset", "from_base"];
const OTHER_GROUPS: [&str; 3] = ["module", "symbol", "number"];
/// `address_plus_3` is an address that the producer has taken three off.
const ADJUSTED_ADDRESS: &str = "address_plus_";

/// ` in FUNCTION FILE:LINE:COLUMN` follows the match, unless it is there already.
static FRAME: FrameFormat = FrameFormat::new("pattern", |rewrite, out| {
    let mut added = Vec::new();
    rewrite.in_function_at(&mut added);
    out.push_str(rewrite.kept);
    let logged = rewrite.frame.symbolized.as_ref().and_then(|logged| logged.function.as_deref());
    let is_named = rewrite.location().is_none_or(|location| location.line == 0)
        && logged.is_some_and(|text| text.starts_with(rewrite.function()));
    // A pattern that ends in `.*` takes in what an earlier pass added.
    if !is_named && !rewrite.kept.contains_str(&added) {
        out.push_str(added);
    }
})
.numbering(Numbering::Repeated)
.first_number(u32::MAX);

pub struct Pattern {
    regex: Regex,
    /// The group that holds the address, and what is added to it.
    address: (String, u64),
}

impl Pattern {
    pub fn new(text: &str) -> Result<Self, Error> {
        let unfit = |problem| Error::Pattern { pattern: text.into(), problem };
        // A log need not be UTF-8.
        let regex = RegexBuilder::new(text)
            .unicode(false)
            .build()
            .map_err(|error| unfit(syntax_fault(error)))?;
        let mut address = (String::from("address"), 0);
        let mut has_position = false;
        for name in regex.capture_names().flatten() {
            let addend = name.strip_prefix(ADJUSTED_ADDRESS).and_then(|n| parse(n.as_bytes(), 10));
            if let Some(addend) = addend {
                address = (name.into(), addend);
                has_position = true;
            } else if POSITIONS.contains(&name) {
                has_position = true;
            } else if !OTHER_GROUPS.contains(&name) {
                let known = [POSITIONS, OTHER_GROUPS].concat().join(", ");
                return Err(unfit(format!(
                    "unknown group {name}; use {known} or {ADJUSTED_ADDRESS}N"
                )));
            }
        }
        if !has_position {
            let example = "(?<address>0x[0-9a-f]+)";
            return Err(unfit(format!(
                "no group is named address or offset; write one like {example}"
            )));
        }
        Ok(Self { regex, address })
    }

    /// `None` if the match holds no number that says where the frame is.
    fn frame_match(&self, captures: &Captures<'_>) -> Option<FrameMatch> {
        let text = |name: &str| Some(captures.name(name)?.as_bytes().trim_ascii());
        let hex = |name: &str| number::hex(text(name)?);
        let (group, addend) = &self.address;
        let mut frame = Frame {
            module: text("module").filter(|path| !path.is_empty()).map(ModuleRef::new),
            address: hex(group).map(|address| address.wrapping_add(*addend)),
            offset: hex("from_base").map(Offset::FromBase),
            ..Frame::new(PcKind::Return)
        };
        // The group `offset` counts from the symbol if the line names one, and else from the module.
        if let Some(name) = text("symbol")
            && let logged = symbolized::frame(name, None)
            && logged.function.is_some()
        {
            frame.symbol = hex("offset").map(|offset| SymbolOffset::new(name, offset).into());
            frame.symbolized = Some(logged.into());
        } else if frame.offset.is_none() {
            frame.offset = hex("offset").map(Offset::AddressOrFromBase);
        }
        if frame.address.is_none() && frame.offset.is_none() && frame.symbol.is_none() {
            return None;
        }
        let span = captures.get(0)?.range();
        let mut found = FrameMatch::new(frame, &FRAME, span.start, span);
        found.number = captures.name("number").and_then(|digits| {
            let value = parse(digits.as_bytes(), 10)?.try_into().ok()?;
            Some(Number { value, span: digits.range() })
        });
        Some(found)
    }
}

/// The library draws the fault over several lines, but a message has only one.
fn syntax_fault(error: regex::Error) -> String {
    const INDENT: usize = 4;
    let drawing = error.to_string();
    let mut lines = drawing.lines().rev();
    let fault = lines.next().unwrap_or_default().trim_start_matches("error: ");
    match lines.next().and_then(|carets| carets.find('^')?.checked_sub(INDENT)) {
        Some(column) => format!("{fault}, at character {}", column + 1),
        None => fault.into(),
    }
}

/// One format has all the patterns, so that a line can hold frames of several.
#[derive(Clone)]
pub struct Patterns<'a> {
    patterns: &'a [Pattern],
    /// The frame on the line above, if it had exactly one.
    above: Option<Frame>,
}

impl LogFormat for Patterns<'_> {
    fn literals(&self) -> Vec<&'static str> {
        Vec::new()
    }

    fn reads_every_line(&self) -> bool {
        !self.patterns.is_empty()
    }

    fn is_asked_for(&self, line: &[u8]) -> bool {
        self.patterns.iter().any(|pattern| pattern.regex.is_match(line))
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let mut matches = self.matches(line);
        let above = self.above.take();
        let Some(start) = matches.first().map(|first| before_number(line, first.start)) else {
            return;
        };
        note_earlier_pass(line, &mut matches);
        // Several frames on a line are a whole trace.
        let is_whole_trace = matches.len() > 1;
        let FrameMatch { frame, number, .. } = &mut matches[0];
        let is_first = match (number, above) {
            (Some(number), _) => number.value == 0,
            // The functions that are inlined at the first frame repeat it.
            (None, Some(above)) if !is_whole_trace => {
                let is_repeat = (above.address, above.offset) == (frame.address, frame.offset);
                above.pc == PcKind::Exact && !frame.is_raw() && is_repeat
            }
            (None, _) => true,
        };
        if is_first {
            frame.pc = PcKind::Exact;
        }
        if is_whole_trace {
            events.push(Event::EndOfTrace { start });
        } else {
            self.above = Some(frame.clone());
        }
        events.extend(matches.into_iter().map(|found| FrameMatch { start, ..found }.into()));
        if is_whole_trace {
            events.push(Event::EndOfTrace { start });
        }
    }
}

impl<'a> Patterns<'a> {
    pub fn new(patterns: &'a [Pattern]) -> Self {
        Self { patterns, above: None }
    }

    /// From left to right. Of two that overlap, the one that starts first stays.
    fn matches(&self, line: &[u8]) -> Vec<FrameMatch> {
        let mut matches = Vec::new();
        for pattern in self.patterns {
            let all = pattern.regex.captures_iter(line);
            matches.extend(all.filter_map(|captures| pattern.frame_match(&captures)));
        }
        matches.sort_by_key(|found| found.span.start);
        matches.dedup_by(|next, kept| next.span.start < kept.span.end);
        matches
    }
}

/// A `#3` or `3#` that the pattern leaves out is no part of the prefix that tells traces apart.
fn before_number(line: &[u8], start: usize) -> usize {
    let head = line[..start].trim_ascii_end();
    let word = head.rfind_byteset(" \t").map_or(0, |blank| blank + 1);
    let is_of_number = |byte: &u8| byte.is_ascii_digit() || b"#:".contains(byte);
    if head[word..].contains(&b'#') && head[word..].iter().all(is_of_number) { word } else { start }
}

/// A line that has been through here is finished, and so is whatever matches in the added text.
fn note_earlier_pass(line: &[u8], matches: &mut [FrameMatch]) {
    let ends = matches.iter().skip(1).map(|next| next.span.start).chain([line.len()]);
    let gaps: Vec<Range<usize>> =
        matches.iter().zip(ends).map(|(s, end)| s.span.end..end).collect();
    let first_added = gaps.iter().map(|gap| &line[gap.start..]).find(|t| t.starts_with(b" in "));
    let is_finished = first_added.is_some_and(shows_place);
    for (found, gap) in matches.iter_mut().zip(gaps) {
        let Some(added) = line[gap].strip_prefix(b" in ") else { continue };
        found.frame =
            symbolized::answered(std::mem::take(&mut found.frame), added.trim_ascii_end());
    }
    // A bare name may be the log's own words, so only the answer can tell.
    for found in matches {
        found.frame.state = FrameState::symbolized_if(is_finished);
    }
}

/// Whether `text` has a `FILE:LINE`, or a mark that only this program writes.
fn shows_place(text: &[u8]) -> bool {
    let is_place = |word: &[u8]| {
        symbolized::location(word)
            .is_some_and(|at| at.line > 0 && at.file.path.contains(['.', '/']))
    };
    text.split_str(" ").any(is_place)
        || [INLINED_IN, TAIL_CALL_IN, FOLDED_MARK].iter().any(|m| text.has(m))
}
