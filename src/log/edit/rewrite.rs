//! The changes that turn a frame's line into its symbolized lines.

use std::ops::Range;

use bstr::{ByteSlice, ByteVec};

use super::color;
use super::source_context::{self, SourceContext};
use crate::log::parse::line::Line;
use crate::log::parse::{
    FOLDED_MARK, FrameFormat, FrameMatch, INLINED_IN, Inlines, Numbering, Rewrite, TAIL_CALL_IN,
    TAIL_CALL_MARK,
};
use crate::log::text::Change;
use crate::model::report::{Trace, TraceKind};
use crate::model::source::SourceFrame;

/// How rewritten frames look.
#[derive(Default)]
pub struct Style {
    pub keep_addresses: bool,
    pub color: bool,
    pub source_context: Option<SourceContext>,
}

/// One frame of a trace in its line.
pub struct Rewriting<'a> {
    pub line: &'a Line<'a>,
    /// The line is a piece of JSON, XML or the like.
    pub is_in_data: bool,
    /// The log from this line's ending on, as far as it has been read. `None` if no source may be quoted there.
    pub following: Option<&'a [u8]>,
    pub shares_line: bool,
    pub found: &'a FrameMatch,
    pub trace: &'a Trace,
    pub index: usize,
    pub style: &'a Style,
}

impl Rewriting<'_> {
    /// `numbers_added` counts the frame numbers that added lines have taken in this trace.
    pub fn edits(&self, numbers_added: &mut u32, emit: &mut dyn FnMut(Change)) {
        self.frame_edits(numbers_added, emit);
        if let Some(context) = &self.style.source_context
            && !self.is_data()
            && let Some(block) = self.source_block(context)
        {
            emit(block);
        }
    }

    fn frame_edits(&self, numbers_added: &mut u32, emit: &mut dyn FnMut(Change)) {
        if !self.understands_span() {
            return self
                .renumbering(*numbers_added)
                .into_iter()
                .chain(self.appendix())
                .for_each(emit);
        }
        let mut texts = self.texts();
        // A line that has colours of its own keeps them.
        if self.style.color && !self.line.has_color() && !self.is_data() {
            texts = self.painted(texts);
        }
        if self.found.frame_format.inlines == Inlines::LineBelow {
            let (end, prefix) = (self.line.raw.len(), &self.line.plain[..self.found.start]);
            return texts.iter().for_each(|text| emit((end..end, [b"\n", prefix, text].concat())));
        }
        let mut texts = texts.into_iter();
        if let Some(new_number) = self.renumbering(*numbers_added) {
            emit(new_number);
        }
        let Some(first) = texts.next() else { return };
        emit(self.replacement(first));
        let mut added = Vec::new();
        for text in texts {
            *numbers_added = numbers_added.saturating_add(1);
            added.push(b'\n');
            let mut copied = 0;
            for (range, text) in
                self.renumbering(*numbers_added).into_iter().chain([self.replacement(text)])
            {
                added.push_str(self.line.raw.get(copied..range.start).unwrap_or_default());
                added.push_str(text);
                copied = range.end;
            }
            added.push_str(&self.line.raw[copied..]);
        }
        if !added.is_empty() {
            emit((self.line.raw.len()..self.line.raw.len(), added));
        }
    }

    /// The log is structured data, which colours or quoted source would break.
    fn is_data(&self) -> bool {
        self.is_in_data || self.found.frame_format.inlines == Inlines::AllAtOnce
    }

    /// Whether the span can be replaced without loss. A name at its end may have had other text
    /// written after it, unless the file has a function of that very name.
    fn understands_span(&self) -> bool {
        let (frame, answer) = (&self.trace.frames[self.index], &self.trace.answers[self.index]);
        let ends_span =
            |name: &str| self.line.plain[self.found.span.clone()].ends_with(name.as_bytes());
        let name = frame.logged_name();
        answer.symbols.is_empty()
            || !(self.found.has_foreign_text
                || (!answer.knows_logged_name && name.is_some_and(ends_span)))
    }

    /// The answer after all of the line, unless an earlier pass has put it there.
    fn appendix(&self) -> Option<Change> {
        let (frame, answer) = (&self.trace.frames[self.index], &self.trace.answers[self.index]);
        let rewrite = |symbol| Rewrite { kept: b"", frame, answer, symbol };
        let (mut text, plain) = (Vec::new(), &self.line.plain);
        rewrite(answer.symbols.first()?).in_function_at(&mut text);
        let is_new = !plain.contains_str(&text);
        push_outer(answer.symbols[1..].iter().map(rewrite), &mut text);
        let end = plain.trim_ascii_end().len();
        is_new.then(|| replacement(self.line, end..end, text))
    }

    /// What replaces the span in each line that the frame becomes. Empty if it stays.
    fn texts(&self) -> Vec<Vec<u8>> {
        let (frame, answer) = (&self.trace.frames[self.index], &self.trace.answers[self.index]);
        let (frame_format, plain) = (self.found.frame_format, &self.line.plain);
        let kept = &plain[self.found.kept.clone()];
        let rewrite = |symbol| Rewrite { kept, frame, answer, symbol };
        let text = |symbol: &SourceFrame| {
            let mut out = Vec::with_capacity(128);
            write_symbol(
                frame_format,
                &Rewrite { kept, frame, answer, symbol },
                self.style,
                &mut out,
            );
            out
        };
        let Some((innermost, outer)) = answer.symbols.split_first() else {
            return Vec::new();
        };
        let texts = match frame_format.inlines {
            Inlines::OwnLines if !self.shares_line => answer.symbols.iter().map(text).collect(),
            Inlines::InnermostOnly => vec![text(innermost)],
            Inlines::AllAtOnce => {
                let mut out = Vec::new();
                (frame_format.write)(&rewrite(innermost), &mut out);
                vec![out]
            }
            Inlines::OwnLines | Inlines::SameLine | Inlines::LineBelow => {
                let mut out = text(innermost);
                push_outer(outer.iter().map(rewrite), &mut out);
                vec![out]
            }
        };
        // A line that already shows one of them has been through here before.
        let logged = &plain[self.found.span.clone()];
        if texts.iter().any(|text| text == logged) { Vec::new() } else { texts }
    }

    fn painted(&self, texts: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        let (frame, answer) = (&self.trace.frames[self.index], &self.trace.answers[self.index]);
        let paint = |text: &[u8], symbol| color::paint(text, symbol, answer.in_system);
        if texts.is_empty() {
            let text = &self.line.plain[self.found.span.clone()];
            let logged = frame.symbolized.iter().filter(|_| !text.is_empty());
            return logged.map(|logged| paint(text, logged)).filter(|new| new != text).collect();
        }
        texts.iter().zip(answer.symbols.iter()).map(|(text, symbol)| paint(text, symbol)).collect()
    }

    /// The source of the trace's first frames, if this is its last.
    fn source_block(&self, context: &SourceContext) -> Option<Change> {
        let trace = self.trace;
        // A lone frame in a headline is repeated by the stack that follows.
        let is_stack = matches!(self.found.kind, TraceKind::Stack | TraceKind::Query);
        let is_last = self.index + 1 == trace.frames.len() && trace.continues_after == 0;
        if !is_stack || !is_last || source_context::has_block(self.following?) {
            return None;
        }
        let prefix = if self.shares_line { &[] } else { &self.line.plain[..self.found.start] };
        let lines = context.block(trace, self.style.color);
        let block: Vec<u8> =
            lines.iter().flat_map(|line| [b"\n", prefix, line.as_bytes()].concat()).collect();
        (!block.is_empty()).then_some((self.line.raw.len()..self.line.raw.len(), block))
    }

    fn replacement(&self, text: Vec<u8>) -> Change {
        let mut span = self.found.span.clone();
        // A frame that ends its line takes the blank that its producer left for a name.
        if self.found.frame_format.inlines == Inlines::InnermostOnly
            && self.line.plain[span.end..] == *b" "
        {
            span.end += 1;
        }
        if !text.contains(&b'\n') {
            return replacement(self.line, span, text);
        }
        let prefix = &self.line.raw[..self.line.raw_span(&(0..self.found.start)).end];
        replacement(self.line, span, text.replace("\n", [b"\n", prefix].concat()))
    }

    fn renumbering(&self, added: u32) -> Option<Change> {
        let number =
            self.found.number.as_ref().filter(|number| added > 0 && !number.span.is_empty())?;
        let (mut span, plain) = (number.span.clone(), &self.line.plain);
        let mut digits = number.value.saturating_add(added).to_string();
        let growth = digits.len().saturating_sub(span.len());
        let spare = |blanks: usize| growth.min(blanks.saturating_sub(1));
        match self.found.frame_format.numbering {
            Numbering::Repeated => return None,
            Numbering::Plain => {}
            Numbering::Zeros => digits = format!("{digits:0>width$}", width = span.len()),
            Numbering::HexZeros => {
                let value = number.value.saturating_add(added);
                digits = format!("{value:0width$x}", width = span.len());
            }
            Numbering::LeftAligned => {
                span.end += spare(plain[span.end..].iter().take_while(|&&b| b == b' ').count())
            }
            Numbering::RightAligned => {
                if plain[..span.start].ends_with(b"#") {
                    digits.insert(0, '#');
                    span.start -= 1;
                }
                let blanks = plain[..span.start].iter().rev().take_while(|&&b| b == b' ').count();
                span.start -= if blanks == span.start { growth.min(blanks) } else { spare(blanks) };
            }
        }
        Some(replacement(self.line, span, digits.into_bytes()))
    }
}

/// The functions around the innermost one, each in brackets, for a frame that stays on one line.
fn push_outer<'a>(outer: impl Iterator<Item = Rewrite<'a>>, out: &mut Vec<u8>) {
    for rewrite in outer {
        out.push_str(if rewrite.symbol.tail_call { TAIL_CALL_IN } else { INLINED_IN });
        out.push_str(rewrite.function());
        rewrite.place(" ", out);
        out.push(b']');
    }
}

/// One function of a frame in its producer's format, with the marks that it needs.
pub fn write_symbol(
    frame_format: &FrameFormat,
    rewrite: &Rewrite<'_>,
    style: &Style,
    out: &mut Vec<u8>,
) {
    let start = out.len();
    (frame_format.write)(rewrite, out);
    let symbol = rewrite.symbol;
    // Without a source file, most formats show the module in its place.
    let shows_module = || {
        let module = rewrite.answer.module.as_deref().unwrap_or_default();
        symbol.location.is_none() && out[start..].contains_str(format!("({module}"))
    };
    if style.keep_addresses && frame_format.drops_offset && !shows_module() {
        rewrite.module_plus(rewrite.answer.offset, out);
    }
    for (mark, applies) in [(FOLDED_MARK, symbol.folded), (TAIL_CALL_MARK, symbol.tail_call)] {
        if applies {
            out.push_str(mark);
        }
    }
}

/// Replaces `span` of the plain text. Colour codes stay around whatever does not change.
pub fn replacement(line: &Line<'_>, mut span: Range<usize>, mut text: Vec<u8>) -> Change {
    if line.has_color() {
        let old = &line.plain[span.clone()];
        let same_start = old.iter().zip(&text).take_while(|(a, b)| a == b).count();
        let (old, new) = (&old[same_start..], &text[same_start..]);
        let same_end = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
        span = span.start + same_start..span.end - same_end;
        text = new[..new.len() - same_end].to_vec();
        line.push_codes_inside(&span, &mut text);
    }
    (line.raw_span(&span), text)
}
