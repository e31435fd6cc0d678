//! One line of a program's own text, and the way back into its envelope.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bstr::ByteSlice;

use super::counted::CountedValue;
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
    pub labels: Arc<[Label]>,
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
    pub(super) lacks_quotes: AtomicBool,
    /// The piece that it is a part of, if it is not one of the log's own line.
    pub outer: Option<Arc<Self>>,
    /// The text around it is `key=value` words, which may as well be the columns of a frame.
    pub is_in_plain_line: bool,
    /// How many lists of records are around it.
    pub lists: usize,
    /// It is an item of such a list, and is read only as a record.
    pub(super) is_item: bool,
    /// The value of journald's that it lies in.
    pub counted: Option<CountedValue>,
    /// It has been joined from several of the log's own lines.
    pub(super) seams: Option<Box<Seams>>,
}

pub struct Seams {
    /// Where each part but the last ends: in the joined text, and in the log.
    pub joints: Vec<(usize, usize)>,
    /// The tag that says that the line goes on, if the log ends with that.
    pub open_tag: Option<usize>,
    /// An edit has changed that tag already.
    pub is_closed: AtomicBool,
}

impl Piece {
    /// One that is in no envelope, and has no separator yet.
    pub(super) fn new(text: Vec<u8>, sources: Vec<u32>) -> Self {
        Self {
            text,
            labels: Arc::default(),
            depth: 0,
            sources,
            quoting: Quoting::Plain,
            starts_list: false,
            separator: Vec::new(),
            lacks_quotes: false.into(),
            outer: None,
            is_in_plain_line: false,
            lists: 0,
            is_item: false,
            counted: None,
            seams: None,
        }
    }

    /// Whether it lies in structured data, which colour codes would break.
    pub fn is_data(&self) -> bool {
        self.quoting != Quoting::Plain || self.outer.as_ref().is_some_and(|outer| outer.is_data())
    }

    /// Where the byte at `position` is in the log's own line.
    pub fn source(&self, position: usize) -> usize {
        let around = self.sources[position] as usize;
        self.outer.as_ref().map_or(around, |outer| outer.source(around))
    }

    /// Where its text is in the log's own line, if it stands there without any escape.
    pub fn verbatim_span(&self) -> Option<Range<usize>> {
        let span = self.source(0)..self.source(self.text.len());
        let is_whole = self.seams.is_none() && self.outer.is_none();
        (is_whole && span.len() == self.text.len()).then_some(span)
    }

    /// Turns a change to `text` into changes to the log's own line, with line feeds for its endings.
    pub fn wrap(&self, splice: Splice, emit: &mut dyn FnMut(Splice)) {
        if let Some(seams) = &self.seams {
            return self.wrap_across(seams, splice, emit);
        }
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
        if self.lacks_quotes.swap(false, Ordering::Relaxed) {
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

    /// The new text goes to the record in which the change ends. The others only lose text, so that
    /// all of them stay.
    fn wrap_across(&self, seams: &Seams, splice: Splice, emit: &mut dyn FnMut(Splice)) {
        let Splice { mut range, mut text, is_last } = splice;
        if text.contains(&b'\n') {
            // Only the last record can end a line.
            let last = seams.joints.last().map_or(0, |&(joint, _)| joint).max(range.end);
            text.extend_from_slice(&self.text[range.end..last]);
            range.end = last;
            if let Some(tag) = seams.open_tag
                && !seams.is_closed.swap(true, Ordering::Relaxed)
            {
                emit(Splice { range: tag..tag + 1, text: b"F".into(), is_last: false });
            }
        }
        let crossed = seams.joints.partition_point(|&(joint, _)| joint <= range.start);
        for &(joint, end) in seams.joints[crossed..].iter().take_while(|it| it.0 <= range.end) {
            if range.start < joint {
                let range = self.sources[range.start] as usize..end;
                emit(Splice { range, text: Vec::new(), is_last: false });
            }
            range.start = joint;
        }
        let range = self.sources[range.start] as usize..self.sources[range.end] as usize;
        emit(Splice { range, text, is_last });
    }
}
