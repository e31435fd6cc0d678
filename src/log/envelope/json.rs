//! JSON: a record on one line, perhaps behind a prefix, or one line of a document.

use super::quoting::Quoting;
use super::record::{Record, Role};
use crate::log::parse::cursor::Cursor;
use crate::log::parse::json::{JsonToken, string_end, tokens};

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
    let mut rest = tokens(line, at);
    while let Some((token, span)) = rest.next() {
        match token {
            JsonToken::Separator => {}
            JsonToken::Close => drop(open.pop()),
            _ if is_after_value => return None,
            JsonToken::Open { is_array: true }
                if line[..span.end].ends_with(MESSAGE_AS_LIST.as_bytes())
                    && let Some(end) = numbers_end(line, span.end) =>
            {
                record.add(key.clone(), span.end..end, Quoting::Numbers, Role::String);
                (rest, is_after_value) = (tokens(line, end + 1), true);
                continue;
            }
            JsonToken::Open { is_array } => open.push(is_array),
            // Half an address would be another address, so a string that was cut is not read.
            JsonToken::CutString => return (!key.is_empty()).then_some(record),
            JsonToken::Key => key = span,
            JsonToken::String => {
                let role = if open.last() == Some(&true) { Role::Text } else { Role::String };
                record.add(key.clone(), span, Quoting::Backslash, role);
            }
            JsonToken::Word => {
                let word = &line[span.clone()];
                let is_number = word.iter().all(|it| b"0123456789+-.eE".contains(it));
                if !is_number && !matches!(word, b"true" | b"false" | b"null" | b"NaN") {
                    return None;
                }
                record.add(key.clone(), span, Quoting::Plain, Role::Label);
            }
        }
        is_after_value = !matches!(token, JsonToken::Separator | JsonToken::Open { .. });
    }
    let end = line.trim_ascii_end();
    record.is_whole =
        starts_object && open.is_empty() && matches!(end, [.., b'}'] | [.., b'}', b',' | b']']);
    // An array's last record has no comma after it.
    record.is_unique =
        opens_array || end.ends_with(b"]") || (line.starts_with(b" ") && end.ends_with(b"}"));
    line.contains(&b'"').then_some(record)
}
