//! journald's export format, as `journalctl -o export` writes it.
//!
//! An *entry* is a record with a line for each field, and an empty line at its end. A field is
//! `NAME=value`. If its value may hold a line feed, it is instead the name, a line feed, the value's
//! length in eight bytes, and the value.

use std::ops::Range;

use super::quoting::Quoting;
use super::record::{Record, Role};
use super::unit::LogUnit;
use crate::util::limits;
use crate::util::upcoming::Upcoming;

const LENGTH_BYTES: usize = 8;
const NAME_BYTES: usize = 64;
/// No value is this long, and any eight bytes of text read as more.
const MOST_BYTES: u64 = 1 << 40;

pub fn starts_export(text: &[u8]) -> bool {
    ["__CURSOR=", "__REALTIME_TIMESTAMP=", "__MONOTONIC_TIMESTAMP="]
        .iter()
        .any(|name| text.starts_with(name.as_bytes()))
}

enum Found {
    /// A field's name and value. A line feed follows the value.
    Field(Range<usize>, Range<usize>),
    /// The text ends inside a field, which takes so many bytes in all if it has a length.
    Cut(Option<u64>),
    Other,
}

fn field(text: &[u8], at: usize) -> Found {
    let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
    let name = at..at + text[at..].iter().take(NAME_BYTES).take_while(is_in_name).count();
    match &text[name.end..] {
        [] => Found::Cut(None),
        _ if name.is_empty() => Found::Other,
        [b'=', rest @ ..] => match memchr::memchr(b'\n', rest) {
            Some(length) => Found::Field(name.clone(), name.end + 1..name.end + 1 + length),
            None => Found::Cut(None),
        },
        [b'\n', rest @ ..] => {
            let Some(length) = rest.first_chunk() else { return Found::Cut(None) };
            let (start, length) = (name.end + 1 + LENGTH_BYTES, u64::from_le_bytes(*length));
            if length >= MOST_BYTES {
                return Found::Other;
            }
            match usize::try_from(length).ok().and_then(|length| text[start..].get(length)) {
                Some(b'\n') => Found::Field(name, start..start + length as usize),
                Some(_) => Found::Other,
                None => Found::Cut(Some((start - at) as u64 + length + 1)),
            }
        }
        _ => Found::Other,
    }
}

/// The entry that `text` starts with. One that is too long to be held is taken in parts.
pub fn unit(text: &[u8], upcoming: Upcoming) -> LogUnit {
    let is_all = upcoming == Upcoming::End || text.len() >= limits::LINE_BYTES;
    let (text, mut end) = (&text[..text.len().min(limits::LINE_BYTES)], 0);
    loop {
        return match field(text, end) {
            Found::Field(_, value) => {
                end = value.end + 1;
                continue;
            }
            Found::Cut(_) if !is_all => LogUnit::Incomplete,
            _ if end > 0 => LogUnit::Entry(end + usize::from(text.get(end) == Some(&b'\n'))),
            // Such a field is as a rule a core dump, in which there is nothing to read.
            Found::Cut(Some(length)) => LogUnit::Opaque {
                length,
                is_overlong: text.starts_with(b"MESSAGE\n") && length > limits::LINE_BYTES as u64,
            },
            Found::Cut(None) | Found::Other => LogUnit::Line,
        };
    }
}

pub fn record(entry: &[u8]) -> Record {
    // Inlined frames go into the value, since a copy of the entry would have the same cursor.
    let (mut record, mut at) = (Record { is_whole: true, is_unique: true, ..Record::default() }, 0);
    while let Found::Field(name, value) = field(entry, at) {
        at = value.end + 1;
        let is_message = entry[name.clone()] == *b"MESSAGE";
        if is_message || !entry[value.clone()].contains(&0) {
            record.add(name, value, Quoting::Counted, Role::String);
        }
    }
    record
}
