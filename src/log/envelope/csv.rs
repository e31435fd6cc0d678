//! Comma-separated values, whose quoted fields may go on over several lines.

use bstr::ByteSlice;

use super::quoting::Quoting;
use super::record::{Record, Role};
use crate::log::parse::cursor::{Cursor, Words};

/// The first field of a table is a time or a name, and has no more words than this.
const FIRST_FIELD_WORDS: usize = 3;

#[derive(Clone, Copy, Default)]
pub struct CsvPosition {
    is_in_quotes: bool,
    /// Of the first row that was one line. Until then it is zero.
    columns: usize,
}

/// Whether a log's first line is a row, be it one of titles or not.
pub fn starts_table(line: &[u8]) -> bool {
    if !line.contains(&b',') {
        return false;
    }
    if has_quotes(line) {
        return CsvPosition::default().record(line).is_some_and(|it| it.fields.len() > 1);
    }
    !line.contains(&b'"') && has_only_separators(line)
}

/// Whether the commas of `line` separate fields, and are not those of a sentence, a number or a list.
fn has_only_separators(line: &[u8]) -> bool {
    let fields: Vec<&[u8]> = line.split_str(",").collect();
    let count = |test: fn(&[u8]) -> bool| fields.iter().filter(|field| test(field)).count();
    let first = fields[0];
    let is_frame = first.has("0x") && matches!(first, [.., b')' | b']']);
    // Assembly has commas between its operands, after a tab or a run of blanks.
    let is_aligned = first.contains(&b'\t') || first.has("  ");
    let is_sentence = is_aligned
        || first.fields_with(|it| it == ' ').count() > FIRST_FIELD_WORDS
        || first.has(": ");
    // A frame may start with one blank, as the words after a comma do.
    let after_blank = count(|field| matches!(field, [b' ', next, ..] if *next != b' '));
    // The kernel's own log has `LEVEL,NUMBER,TIME,FLAGS;` before each line.
    let is_kernel = matches!(fields[..], [_, _, _, [b'-' | b'c' | b'+', b';', ..], ..]);
    (is_frame || !is_sentence)
        && after_blank <= usize::from(fields.len() > 3)
        && !is_kernel
        && count(ends_in_address) < 2
        && count(|field| field.contains(&b'=') && field[0].is_ascii_alphabetic()) < 2
        && fields.iter().all(|field| has_paired_brackets(field))
        && !fields.array_windows().any(|[before, after]| is_one_number(before, after))
}

fn ends_in_address(field: &[u8]) -> bool {
    let (rest, digits) =
        field.split_at(field.iter().rposition(|it| !it.is_ascii_hexdigit()).map_or(0, |at| at + 1));
    rest.ends_with(b"0x")
        || ((8..=16).contains(&digits.len())
            && !digits.iter().all(u8::is_ascii_digit)
            && !rest.ends_with(b"-"))
}

fn has_paired_brackets(field: &[u8]) -> bool {
    let count = |marks: &[u8]| field.iter().filter(|byte| marks.contains(byte)).count();
    count(b"([{") == count(b")]}")
}

/// As in `1,024 bytes`, or in the `23:59:59,999` of Python's and Java's loggers.
fn is_one_number(before: &[u8], after: &[u8]) -> bool {
    let digits = after.iter().take_while(|byte| byte.is_ascii_digit()).count();
    match (before, after.get(digits)) {
        (_, None) => false,
        ([.., b':', _, b'0'..=b'9'], _) => matches!(digits, 3 | 6 | 9),
        ([.., b'0'..=b'9'], Some(next)) => digits == 3 && *next == b' ',
        _ => false,
    }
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
    /// The length of the rows at the start of `text` that change nothing here.
    pub fn plain_rows(&self, text: &[u8]) -> usize {
        if self.is_in_quotes || self.columns == 0 {
            return 0;
        }
        let (unquoted, mut length) = (&text[..text.find_byte(b'"').unwrap_or(text.len())], 0);
        for end in memchr::memchr_iter(b'\n', unquoted) {
            if memchr::memchr_iter(b',', &text[length..end]).count() + 1 < self.columns {
                break;
            }
            length = end + 1;
        }
        length
    }

    /// `None` if the table has ended.
    pub fn record(&mut self, line: &[u8]) -> Option<Record> {
        if !self.is_in_quotes && self.columns > 0 && !line.contains(&b'"') {
            return self.plain_row(line);
        }
        let record = self.any_row(line)?;
        if self.columns == 0 && record.is_whole {
            self.columns = record.fields.len();
        }
        Some(record)
    }

    /// Some programs only put commas between their fields, and leave those in the last one unquoted.
    fn plain_row(&self, line: &[u8]) -> Option<Record> {
        let (mut record, mut at) = (Record { is_whole: true, ..Record::default() }, 0);
        for value in line.splitn_str(self.columns, ",") {
            record.add(0..0, at..at + value.len(), Quoting::Csv, Role::Bare);
            at += value.len() + 1;
        }
        (record.fields.len() == self.columns || line.is_empty()).then_some(record)
    }

    fn any_row(&mut self, line: &[u8]) -> Option<Record> {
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
