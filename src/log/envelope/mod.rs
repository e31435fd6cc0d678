//! Takes a log's lines out of the wrappings that log shippers and test runners put around them.
//!
//! Docker, for one, stores each line of a program as a record:
//!
//! ```text
//! {"log":"  0x00007fa3e87c6204 libwork.so \u003c???\u003e\n","stream":"stderr","time":"…"}
//! ```
//!
//! 1. `json` cuts the line into a `record` of fields. `xml`, `csv`, `logfmt` and `plain` do the same
//!    for their envelopes, and none of them knows a log format.
//! 2. The record chooses the field that holds the program's text, here `log`. The others become
//!    *labels*, and `scope` works out which of those tell one process from another.
//! 3. `quoting` undoes the escapes. The result is a `piece`, which the formats read like any line. A
//!    piece may be a record itself, as when the program logs JSON too.
//! 4. A change to a piece is escaped, and moved to the bytes that the piece came from. A line feed in
//!    it becomes the end of this record and the start of another, or else the envelope's `\n`.

mod csv;
mod json;
mod logfmt;
mod piece;
mod plain;
mod quoting;
mod record;
mod scope;
mod xml;

use std::rc::Rc;

pub use self::piece::{Piece, Splice};
use self::record::Record;
pub use self::scope::{Label, Scopes};
use crate::log::parse::prefix::PrefixKeys;

/// A line that holds one of these may hide any text, or starts a document.
pub const SIGNS: [&str; 7] =
    [r"\u00", r"\u25", r"\x1b", "#033", "<?xml ", "<testsuite", json::MESSAGE_AS_LIST];
/// Bytes that an envelope may write in another way, without any of the `SIGNS`.
pub const ESCAPED: [char; 4] = ['"', '/', '\\', '\t'];

/// Envelopes inside each other that are opened.
const DEPTH: usize = 3;

/// The document that the next line is a part of. Only XML and CSV carry on from line to line.
#[derive(Clone, Copy, Default)]
pub enum Document {
    /// No line has been read.
    #[default]
    Unknown,
    None,
    /// A JSON array that is the whole log.
    Array,
    Xml(xml::XmlPosition),
    Csv(csv::CsvPosition),
}

impl Document {
    /// Whether every line has to be seen, to know where in the document the next one is.
    pub fn needs_every_line(&self) -> bool {
        !matches!(self, Self::None | Self::Array)
    }

    /// The pieces of `line`, or `None` if it is in no envelope. `is_verbatim` is given a text and how
    /// many envelopes are around it, and says whether a format has to see it as it is.
    pub fn unwrap(
        &mut self,
        (line, has_ending): (&[u8], bool),
        keys: &PrefixKeys,
        is_verbatim: &mut dyn FnMut(&[u8], usize) -> bool,
    ) -> Option<Vec<Rc<Piece>>> {
        let record = self.record(line);
        let mut record =
            record.or_else(|| standalone(line, has_ending).filter(|_| !is_verbatim(line, 0)))?;
        record.is_unique |= matches!(self, Self::Array) && !line.ends_with(b",");
        let mut pieces = Vec::new();
        open(record, (line, None), keys, is_verbatim, &mut pieces);
        Some(pieces)
    }

    fn record(&mut self, line: &[u8]) -> Option<Record> {
        let is_first = matches!(self, Self::Unknown);
        if matches!(self, Self::Array) || (is_first && (line == b"[" || line.starts_with(b"[{\"")))
        {
            *self = Self::Array;
            return None;
        }
        let started = || {
            let csv = || {
                (is_first && csv::starts_table(line))
                    .then(|| Self::Csv(csv::CsvPosition::default()))
            };
            xml::starts_document(line, is_first)
                .then(|| Self::Xml(xml::XmlPosition::default()))
                .or_else(csv)
        };
        if matches!(self, Self::Unknown | Self::None) {
            *self = started().unwrap_or(Self::None);
        }
        let record = match self {
            Self::Xml(position) => position.record(line),
            Self::Csv(position) => position.record(line),
            _ => None,
        };
        if record.is_none() {
            *self = Self::None;
        }
        record
    }
}

/// A record that is one line, and can stand anywhere in a log.
fn standalone(line: &[u8], has_ending: bool) -> Option<Record> {
    let quoted = || {
        memchr::memchr3(b'"', b'=', b'\r', line)?;
        plain::carriage_returns(line, has_ending)
            .or_else(|| json::record(line))
            .or_else(|| csv::lone_record(line))
            .or_else(|| logfmt::record(line))
    };
    plain::tagged_writes(line).or_else(quoted).or_else(|| plain::syslog(line))
}

fn open(
    record: Record,
    (text, outer): (&[u8], Option<&Rc<Piece>>),
    keys: &PrefixKeys,
    is_verbatim: &mut dyn FnMut(&[u8], usize) -> bool,
    pieces: &mut Vec<Rc<Piece>>,
) {
    for piece in record.pieces(text, outer, keys).into_iter().map(Rc::new) {
        let may_be_record = piece.depth < DEPTH && piece.text != text;
        let inner = may_be_record.then(|| standalone(&piece.text, true)).flatten();
        match inner.filter(|_| !is_verbatim(&piece.text, piece.depth)) {
            Some(inner) => open(inner, (&piece.text, Some(&piece)), keys, is_verbatim, pieces),
            None => pieces.push(piece),
        }
    }
}
