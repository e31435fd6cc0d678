//! Several lines in one: joined by syslog's `#012`, by bare carriage returns, or by `mpiexec`.

use super::quoting::Quoting;
use super::record::{Record, Role};
use crate::log::parse::cursor::{Cursor, Words};

pub fn carriage_returns(line: &[u8], has_ending: bool) -> Option<Record> {
    memchr::memchr(b'\r', line)?;
    let mut record =
        Record { line_end: Some(b'\r'), ends_in_line_feed: has_ending, ..Record::default() };
    record.add(0..0, 0..line.len(), Quoting::Plain, Role::Text);
    Some(record)
}

/// `mpiexec --tag-output` puts a tag such as `[1,0]<stderr>:` before each write of a rank, even in
/// the middle of another rank's line.
pub fn tagged_writes(line: &[u8]) -> Option<Record> {
    let tag_start = |stream: Cursor<'_>| {
        let ranks = stream.back_over(|byte| byte.is_ascii_digit() || byte == b',');
        let is_tag = ranks.before().ends_with(b"[")
            && (stream.sees("]<stdout>:") || stream.sees("]<stderr>:"));
        is_tag.then(|| ranks.at - 1)
    };
    memchr::memchr(b'<', line)?;
    let starts: Vec<usize> = Cursor::at_each(line, "]<std").filter_map(tag_start).collect();
    // Pieces would lose a prefix that comes before the first tag.
    let [0, .., last] = starts[..] else { return None };
    let mut record = Record::default();
    // Half an address would be another address, so a write that stops inside a word is not read.
    for write in starts.windows(2).filter(|write| b" ])".contains(&line[write[1] - 1])) {
        record.add(0..0, write[0]..write[1], Quoting::Plain, Role::Text);
    }
    record.add(0..0, last..line.len(), Quoting::Plain, Role::Text);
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
    if !line.has("#012") {
        record.is_whole = true;
        record.add(0..0, 0..line.len(), Quoting::Syslog, Role::Head);
        return Some(record);
    }
    // The time, the host and the program's name are before the first line only.
    let header =
        first.before().around(": ").map(|(header, _)| header).filter(|it| it.contains(&b':'));
    let start = header.map_or(0, |header| header.len() + ": ".len());
    if start > 0 {
        record.add(0..0, 0..start, Quoting::Plain, Role::Head);
    }
    record.add(0..0, start..line.len(), Quoting::Syslog, Role::Text);
    Some(record)
}
