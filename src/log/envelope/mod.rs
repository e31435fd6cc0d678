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
//!
//! Two envelopes need several of the log's lines at once, which are then one `unit`: an entry of
//! `journal`'s, and the `partial` records of a line that a container's runtime has split.

mod counted;
mod csv;
mod journal;
mod json;
mod logfmt;
mod partial;
mod piece;
mod plain;
mod quoting;
mod record;
mod scope;
mod unit;
mod xml;

use std::sync::Arc;

pub use self::counted::CountedValue;
pub use self::piece::{Piece, Splice};
use self::record::Record;
pub use self::scope::{Label, Scopes};
pub use self::unit::LogUnit;
use crate::log::parse::prefix::PrefixKeys;
use crate::util::limits;
use crate::util::upcoming::Upcoming;

/// A line that holds one of these may hide any text, starts a document, or goes on in another.
pub const SIGNS: [&str; 9] = [
    r"\u00",
    r"\u25",
    r"\x1b",
    "#033",
    "<?xml v",
    "<testsuite",
    json::MESSAGE_AS_LIST,
    partial::SIGNS[0],
    partial::SIGNS[1],
];
/// Bytes that an envelope may write in another way, without any of the `SIGNS`.
pub const ESCAPED: [char; 4] = ['"', '/', '\\', '\t'];

/// Envelopes inside each other that are opened.
const DEPTH: usize = 3;

/// The document that the next line is a part of.
#[derive(Clone, Copy, Default)]
pub enum Document {
    /// Only empty lines have been read.
    #[default]
    Unknown,
    None,
    /// A JSON array that is the whole log.
    Array,
    Docker,
    Journal,
    Xml(xml::XmlPosition),
    Csv(csv::CsvPosition),
}

impl Document {
    /// Whether the log is data of a kind that other text after it would break.
    pub fn is_data(&self) -> bool {
        matches!(self, Self::Journal | Self::Xml(_) | Self::Csv(_))
    }

    /// Whether every line has to be seen, to know where in the document the next one is.
    pub fn needs_every_line(&self) -> bool {
        matches!(self, Self::Unknown | Self::Xml(_))
    }

    /// How much of `text` can be passed over if it holds nothing to read. For a document whose units
    /// are not lines, it also counts those.
    pub fn passable(&self, text: &[u8]) -> (usize, Option<u64>) {
        match self {
            Self::Docker => (partial::docker_whole_records(text), None),
            Self::Csv(position) => (position.plain_rows(text), None),
            Self::Journal => {
                let (mut at, mut entries) = (0, 0);
                while let LogUnit::Entry(length) = journal::unit(&text[at..], Upcoming::More) {
                    (at, entries) = (at + length, entries + 1);
                }
                (at, Some(entries))
            }
            _ => (text.len(), None),
        }
    }

    /// The program's own text in `line`, if that can be had without taking an envelope apart. It comes
    /// with whether it is standard error's, which is all that such a line says of its process.
    pub fn bare_line<'a>(&self, line: &'a [u8]) -> Option<(&'a [u8], bool)> {
        let (text, is_stderr) = match self {
            Self::None => (line, false),
            Self::Docker => partial::docker_bare_line(line)?,
            _ => return None,
        };
        standalone(text, true).is_none().then_some((text, is_stderr))
    }

    /// Whether all of `text` is plainly in no envelope. That is quicker to tell than for each line.
    pub fn is_bare(&self, text: &[u8], lines: &[&[u8]]) -> bool {
        matches!(self, Self::None)
            && memchr::memchr3(b'"', b'<', b'#', text).is_none()
            && memchr::memchr(b'\r', text).is_none()
            && !lines.iter().any(|line| logfmt::may_end_in_pair(line))
    }

    /// What `text` starts with. Its first line is whole, and has `line` bytes with its ending.
    pub fn unit(&mut self, text: &[u8], line: usize, upcoming: Upcoming) -> LogUnit {
        if matches!(self, Self::Unknown) {
            match partial::starts_docker_log(text, line, upcoming) {
                None => return LogUnit::Incomplete,
                Some(true) => *self = Self::Docker,
                Some(false) if journal::starts_export(text) => *self = Self::Journal,
                Some(false) => {}
            }
        }
        match self {
            Self::Journal => journal::unit(text, upcoming),
            Self::Unknown | Self::None => partial::unit(text, line, false, upcoming),
            Self::Docker => partial::unit(text, line, true, upcoming),
            Self::Array | Self::Xml(_) | Self::Csv(_) => LogUnit::Line,
        }
    }

    /// The pieces of any unit. For a line it is `unwrap`.
    pub fn unwrap_unit(
        &mut self,
        unit: &LogUnit,
        (text, has_ending): (&[u8], bool),
        keys: &PrefixKeys,
        is_verbatim: &mut dyn FnMut(&[u8], usize) -> bool,
    ) -> Option<Vec<Arc<Piece>>> {
        let mut pieces = Vec::new();
        match unit {
            LogUnit::Entry(_) => {
                open(journal::record(text), (text, None), keys, is_verbatim, &mut pieces)
            }
            LogUnit::Split(split) => {
                if matches!(self, Self::Unknown) {
                    *self = Self::None;
                }
                for piece in split.lines.iter().filter_map(|parts| partial::joined(text, parts)) {
                    open_piece(Arc::new(piece), keys, is_verbatim, &mut pieces);
                }
            }
            _ => return self.unwrap((text, has_ending), keys, is_verbatim),
        }
        Some(pieces)
    }

    /// The pieces of `line`, or `None` if it is in no envelope. `is_verbatim` is given a text and how
    /// many envelopes are around it, and says whether a format has to see it as it is.
    pub fn unwrap(
        &mut self,
        (line, has_ending): (&[u8], bool),
        keys: &PrefixKeys,
        is_verbatim: &mut dyn FnMut(&[u8], usize) -> bool,
    ) -> Option<Vec<Arc<Piece>>> {
        if matches!(self, Self::Docker)
            && let Some(bare) = self.bare_line(line)
        {
            return Some(vec![Arc::new(partial::docker_bare_piece(line, bare))]);
        }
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
        if matches!(self, Self::Docker | Self::Journal)
            || (is_first && line.trim_ascii().is_empty())
        {
            return None;
        }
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
    // Most lines have none of the bytes that an envelope needs.
    if memchr::memchr3(b'"', b'<', b'\r', line).is_none() {
        memchr::memchr2(b'=', b'#', line)?;
        return logfmt::record(line).or_else(|| plain::syslog(line));
    }
    plain::tagged_writes(line)
        .or_else(|| plain::carriage_returns(line, has_ending))
        .or_else(|| json::record(line))
        .or_else(|| csv::lone_record(line))
        .or_else(|| logfmt::record(line))
        .or_else(|| plain::syslog(line))
}

fn open(
    record: Record,
    (text, outer): (&[u8], Option<&Arc<Piece>>),
    keys: &PrefixKeys,
    is_verbatim: &mut dyn FnMut(&[u8], usize) -> bool,
    pieces: &mut Vec<Arc<Piece>>,
) {
    for piece in record.pieces(text, outer, keys).into_iter().map(Arc::new) {
        if piece.text == text {
            pieces.push(piece);
        } else {
            open_piece(piece, keys, is_verbatim, pieces);
        }
    }
}

/// Adds `piece`, or the pieces in it if it is a record itself.
fn open_piece(
    piece: Arc<Piece>,
    keys: &PrefixKeys,
    is_verbatim: &mut dyn FnMut(&[u8], usize) -> bool,
    pieces: &mut Vec<Arc<Piece>>,
) {
    let inner = if piece.is_item && piece.lists <= limits::NESTED_LISTS {
        json::record(&piece.text)
    } else if !piece.is_item && piece.depth < DEPTH {
        standalone(&piece.text, true).filter(|_| !is_verbatim(&piece.text, piece.depth))
    } else {
        None
    };
    match inner {
        Some(inner) => open(inner, (&piece.text, Some(&piece)), keys, is_verbatim, pieces),
        None if piece.is_item => {}
        None => pieces.push(piece),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_docker_record_gives_the_piece_that_its_fields_give() {
        for (text, stream) in [("", "stdout"), ("  #1 0x11a4 (/ci/app+0x11a4) é", "stderr")] {
            let line = format!(
                r#"{{"log":"{text}\n","stream":"{stream}","time":"2026-01-31T23:59:59Z"}}"#
            );
            assert!(Document::Docker.bare_line(line.as_bytes()).is_some());
            let [quick, general] = [Document::Docker, Document::None].map(|mut document| {
                let pieces = document.unwrap(
                    (line.as_bytes(), true),
                    &PrefixKeys::default(),
                    &mut |_, _| false,
                );
                let [piece] = &pieces.unwrap()[..] else { panic!("a record has one piece") };
                let scope = Scopes::default().scope(&piece.labels);
                let Piece { text, sources, separator, depth, .. } = &**piece;
                (text.clone(), sources.clone(), separator.clone(), *depth, piece.is_data(), scope)
            });
            assert_eq!(quick, general);
        }
    }
}
