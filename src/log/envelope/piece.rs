//! One line of a program's own text, and the way back into its envelope.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use bstr::ByteSlice;

use super::quoting::Quoting;
use super::scope::Label;

/// A part of a line, and what replaces it.
pub struct Splice {
    pub range: Range<usize>,
    pub text: Vec<u8>,
    /// It goes after anything else that is inserted at the same place.
    pub is_last: bool,
}

pub struct Piece {
    pub text: Vec<u8>,
    /// The other fields of the records around it.
    pub labels: Rc<[Label]>,
    /// How many envelopes are around it.
    pub(super) depth: usize,
    /// Where each byte of `text` is in the text around it, and where the last one ends.
    pub(super) sources: Vec<u32>,
    pub(super) quoting: Quoting,
    /// Its first byte is the first number of a list, and so has no comma before it.
    pub(super) starts_list: bool,
    /// What stands for a line feed in the text around it.
    pub(super) separator: Vec<u8>,
    /// Its field has no quotes yet, and will need them for whatever is added.
    pub(super) lacks_quotes: Cell<bool>,
    /// The piece that it is a part of, if it is not one of the log's own line.
    pub outer: Option<Rc<Self>>,
    /// The text around it is `key=value` words, which may as well be the columns of a frame.
    pub is_in_plain_line: bool,
}

impl Piece {
    /// Whether it lies in structured data, which colour codes would break.
    pub fn is_data(&self) -> bool {
        self.quoting != Quoting::Plain || self.outer.as_ref().is_some_and(|outer| outer.is_data())
    }

    /// Where the byte at `position` is in the log's own line.
    pub fn source(&self, position: usize) -> usize {
        let around = self.sources[position] as usize;
        self.outer.as_ref().map_or(around, |outer| outer.source(around))
    }

    /// Turns a change to `text` into changes to the log's own line, with line feeds for its endings.
    pub fn wrap(&self, splice: Splice, emit: &mut dyn FnMut(Splice)) {
        let Splice { mut range, mut text, is_last } = splice;
        // Commas stay between numbers only if a change to the first both takes one and leaves one.
        let is_at_bracket = self.starts_list && range.start == 0;
        if is_at_bracket && (range.is_empty() || text.is_empty()) {
            let Some(&next) = self.text.get(range.end) else { return };
            text.push(next);
            range.end += 1;
        }
        let mut pass_on = |range: Range<usize>, text, is_last| {
            let range = self.sources[range.start] as usize..self.sources[range.end] as usize;
            let splice = Splice { range, text, is_last };
            match &self.outer {
                Some(outer) => outer.wrap(splice, emit),
                None => emit(splice),
            }
        };
        if self.lacks_quotes.take() {
            pass_on(0..0, b"\"".into(), false);
            pass_on(self.text.len()..self.text.len(), b"\"".into(), true);
        }
        let mut escaped = Vec::with_capacity(text.len());
        for (line, index) in text.split_str("\n").zip(0..) {
            if index > 0 {
                escaped.extend_from_slice(&self.separator);
            }
            let start = escaped.len();
            self.quoting.escape(line, &mut escaped);
            let opens_list =
                if index == 0 { is_at_bracket } else { self.separator.ends_with(b"[") };
            if self.quoting == Quoting::Numbers && opens_list && !line.is_empty() {
                escaped.remove(start);
            }
        }
        pass_on(range, escaped, is_last);
    }
}
