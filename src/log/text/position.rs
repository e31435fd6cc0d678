//! Where a line is in its log, and the way from a change in its text to a change in the log.

use std::ops::Range;
use std::sync::Arc;

use bstr::ByteSlice;

use super::buffer::LineBuffer;
use crate::log::envelope::{CountedValue, Piece, Splice};

/// A part of a line, and what replaces it.
pub type Change = (Range<usize>, Vec<u8>);

/// A change to a part of the log.
pub struct Edit {
    pub range: Range<u64>,
    pub text: Vec<u8>,
    /// It goes after any other edit that starts at the same place.
    pub is_last: bool,
    /// The value whose length it changes, and where that value's entry starts.
    pub counted: Option<(u64, CountedValue)>,
}

impl Edit {
    pub fn order(&self) -> (u64, bool) {
        (self.range.start, self.is_last)
    }
}

#[derive(Clone)]
pub struct LinePosition {
    /// Counts the pieces of an envelope too, and so gives the order and the distances of lines.
    pub number: u64,
    /// The log's own line, from 1.
    pub log_line: u64,
    /// What the formats have read, if the log's own line is an envelope.
    pub piece: Option<Arc<Piece>>,
    /// Those of its line without the ending, or of its unit if that has several lines.
    pub bytes: Range<u64>,
    /// What lines that are added after it end in.
    pub ending: &'static [u8],
}

impl LinePosition {
    /// What the formats have read, with its colour codes.
    pub fn text<'a>(&'a self, buffer: &'a LineBuffer) -> &'a [u8] {
        self.piece.as_ref().map_or_else(|| buffer.get(self.bytes.clone()), |piece| &piece.text)
    }

    /// Where the byte `at` of that text is in the log.
    pub fn source(&self, at: usize) -> u64 {
        self.bytes.start + self.piece.as_ref().map_or(at, |piece| piece.source(at)) as u64
    }

    /// Adds the edits that make a change to that text. A line feed in it stands for a line's ending.
    pub fn edit(&self, (range, text): Change, edits: &mut Vec<Edit>) {
        let start = self.bytes.start;
        let counted = self.piece.as_ref().and_then(|piece| Some((start, piece.counted?)));
        let mut add = |Splice { range, text, is_last }| {
            let text = if self.ending == b"\n" { text } else { text.replace("\n", self.ending) };
            edits.push(Edit {
                range: start + range.start as u64..start + range.end as u64,
                text,
                is_last,
                counted,
            });
        };
        let splice = Splice { range, text, is_last: false };
        match &self.piece {
            Some(piece) => piece.wrap(splice, &mut add),
            None => add(splice),
        }
    }
}
