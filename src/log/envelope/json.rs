//! JSON: a record on one line, perhaps behind a prefix, or one line of a document.

use super::quoting::Quoting;
use super::record::{Record, Role};
use crate::log::parse::cursor::Cursor;

/// journald writes a message as a list of numbers if it has colour codes or is not UTF-8.
pub const MESSAGE_AS_LIST: &str = "\"MESSAGE\":[";

pub fn record(line: &[u8]) -> Option<Record> {
    let text = line.trim_ascii_start();
    if matches!(text, [b'{' | b'[' | b'"', ..])
        && let Some(record) = fields(line, 0)
    {
        return Some(record);
    }
    // What comes before a record is a prefix, or the start of a record that was cut short.
    let is_cut = starts_record(text);
    let starts = Cursor::at_each(line, "{\"").filter(|it| starts_record(it.rest())).take(4);
    let mut whole = starts
        .filter_map(|start| Some((start.at, fields(line, start.at).filter(|it| it.is_whole)?)));
    let Some((start, mut record)) = whole.next() else { return is_cut.then(Record::default) };
    if !is_cut {
        record.add(0..0, 0..line[..start].trim_ascii_end().len(), Quoting::Plain, Role::Head);
        record.fields.rotate_right(1);
    }
    Some(record)
}

fn starts_record(text: &[u8]) -> bool {
    text.starts_with(b"{\"")
        && string_end(text, 2).is_some_and(|end| text[end + 1..].starts_with(b":"))
}

/// The closing quote of the string whose text starts at `at`.
pub fn string_end(line: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr::memchr2(b'"', b'\\', line.get(at..)?)?;
        if line[at] == b'"' {
            return Some(at);
        }
        at += 2;
    }
}

/// The closing bracket of the list whose items start at `at`, if they are all numbers.
fn numbers_end(line: &[u8], at: usize) -> Option<usize> {
    let mut cursor = Cursor::new(line, at);
    cursor.take_while(|byte| byte.is_ascii_digit() || b", ".contains(&byte));
    cursor.sees("]").then_some(cursor.at)
}

/// `None` unless all from `at` on could be JSON.
fn fields(line: &[u8], mut at: usize) -> Option<Record> {
    let (mut record, mut key, mut open) = (Record::default(), 0..0, Vec::new());
    // In an array with a record on each line, the first may share its line with the bracket.
    let opens_array = line[at..].starts_with(b"[{");
    at += usize::from(opens_array);
    let starts_object = line[at..].trim_ascii_start().starts_with(b"{");
    let mut is_after_value = false;
    while let Some(&byte) = line.get(at) {
        let start = at;
        at += 1;
        match byte {
            b' ' | b'\t' => continue,
            b',' | b':' => {}
            b'}' | b']' => drop(open.pop()),
            _ if is_after_value => return None,
            b'[' if line[..at].ends_with(MESSAGE_AS_LIST.as_bytes())
                && let Some(end) = numbers_end(line, at) =>
            {
                record.add(key.clone(), at..end, Quoting::Numbers, Role::String);
                (at, is_after_value) = (end + 1, true);
                continue;
            }
            b'{' | b'[' => open.push(byte),
            b'"' => {
                // Half an address would be another address, so a string that was cut is not read.
                let Some(end) = string_end(line, at) else {
                    return (!key.is_empty()).then_some(record);
                };
                if line[end + 1..].trim_ascii_start().starts_with(b":") {
                    key = at..end;
                } else {
                    let role = if open.last() == Some(&b'[') { Role::Text } else { Role::String };
                    record.add(key.clone(), at..end, Quoting::Backslash, role);
                }
                at = end + 1;
            }
            _ => {
                let is_in_word = |byte: u8| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte);
                let word = Cursor::new(line, start).take_while(is_in_word);
                let is_number =
                    !word.is_empty() && word.iter().all(|it| b"0123456789+-.eE".contains(it));
                if !is_number && !matches!(word, b"true" | b"false" | b"null" | b"NaN") {
                    return None;
                }
                at = start + word.len();
                record.add(key.clone(), start..at, Quoting::Plain, Role::Label);
            }
        }
        is_after_value = !b",:{[".contains(&byte);
    }
    let end = line.trim_ascii_end();
    record.is_whole =
        starts_object && open.is_empty() && matches!(end, [.., b'}'] | [.., b'}', b',' | b']']);
    // An array's last record has no comma after it.
    record.is_unique =
        opens_array || end.ends_with(b"]") || (line.starts_with(b" ") && end.ends_with(b"}"));
    line.contains(&b'"').then_some(record)
}
