//! Comma-separated values, whose quoted fields may go on over several lines.

use bstr::ByteSlice;

use super::quoting::Quoting;
use super::record::{Record, Role};
use crate::log::parse::cursor::Cursor;

#[derive(Clone, Copy, Default)]
pub struct CsvPosition {
    is_in_quotes: bool,
}

/// Whether a log's first line is a row of names, or a row with a quoted field.
pub fn starts_table(line: &[u8]) -> bool {
    let is_name = |name: &[u8]| {
        name.first().is_some_and(|it| !it.is_ascii_digit())
            && name.iter().all(|it| it.is_ascii_alphanumeric() || b"_.-@".contains(it))
    };
    let is_row = || CsvPosition::default().record(line).is_some_and(|it| it.fields.len() > 1);
    line.contains(&b',') && (line.split_str(",").all(is_name) || (has_quotes(line) && is_row()))
}

/// A row with a quoted field is one wherever it stands.
pub fn lone_record(line: &[u8]) -> Option<Record> {
    has_quotes(line).then(|| CsvPosition::default().record(line))?.filter(|it| it.is_whole)
}

fn has_quotes(line: &[u8]) -> bool {
    (Cursor::after(line, ",\"").is_some() || line.starts_with(b"\""))
        && !line.starts_with(b"{")
        && !line.starts_with(b"[")
}

impl CsvPosition {
    /// `None` if the line is no row.
    pub fn record(&mut self, line: &[u8]) -> Option<Record> {
        let (mut record, mut at) = (Record::default(), 0);
        record.is_whole = !self.is_in_quotes;
        loop {
            let is_continued = std::mem::take(&mut self.is_in_quotes);
            if is_continued || line[at..].starts_with(b"\"") {
                at += usize::from(!is_continued);
                let end = closing_quote(line, at);
                let role = if is_continued || end.is_none() { Role::Text } else { Role::String };
                record.add(0..0, at..end.unwrap_or(line.len()), Quoting::Csv, role);
                let Some(end) = end else {
                    self.is_in_quotes = true;
                    return Some(Record { is_whole: false, ..record });
                };
                at = end + 1;
            } else {
                let value = line[at..].split_str(",").next().filter(|it| !it.contains(&b'"'))?;
                record.add(0..0, at..at + value.len(), Quoting::Csv, Role::Bare);
                at += value.len();
            }
            match line.get(at) {
                None => return (record.fields.len() > 1 || !record.is_whole).then_some(record),
                Some(b',') => at += 1,
                Some(_) => return None,
            }
        }
    }
}

fn closing_quote(line: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += line[at..].find_byte(b'"')?;
        if line.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}
