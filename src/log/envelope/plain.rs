//! Several lines in one: joined by syslog's `#012`, or by bare carriage returns.

use bstr::ByteSlice;

use super::quoting::Quoting;
use super::record::{Record, Role};
use crate::log::parse::cursor::Cursor;

pub fn carriage_returns(line: &[u8], has_ending: bool) -> Option<Record> {
    memchr::memchr(b'\r', line)?;
    let mut record =
        Record { line_end: Some(b'\r'), ends_in_line_feed: has_ending, ..Record::default() };
    record.add(0..0, 0..line.len(), Quoting::Plain, Role::Text);
    Some(record)
}

pub fn syslog(line: &[u8]) -> Option<Record> {
    // A frame's own number may be written `#012` too, but it is alone and stands between blanks.
    let mut escapes = Cursor::at_each(line, "#0")
        .filter(|it| ["#011", "#012", "#015", "#033"].iter().any(|text| it.sees(text)));
    let first = escapes.next()?;
    let is_number = first.starts_word() && matches!(first.rest().get(4), Some(b' ' | b':'));
    if is_number && escapes.next().is_none() {
        return None;
    }
    let mut record = Record::default();
    if !line.contains(&b'#') || !line.contains_str("#012") {
        record.is_whole = true;
        record.add(0..0, 0..line.len(), Quoting::Syslog, Role::Head);
        return Some(record);
    }
    // The time, the host and the program's name are before the first line only.
    let header = first
        .before()
        .split_once_str(": ")
        .map(|(header, _)| header)
        .filter(|it| it.contains(&b':'));
    let start = header.map_or(0, |header| header.len() + ": ".len());
    if start > 0 {
        record.add(0..0, 0..start, Quoting::Plain, Role::Head);
    }
    record.add(0..0, start..line.len(), Quoting::Syslog, Role::Text);
    Some(record)
}
