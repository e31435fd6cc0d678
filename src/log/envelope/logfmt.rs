//! logfmt's `key=value` pairs: a whole line of them, or a few after a line's own text.

use bstr::ByteSlice;

use super::quoting::Quoting;
use super::record::{Field, Record, Role};
use crate::log::parse::cursor::Cursor;
use crate::log::parse::json::string_end;
use crate::log::parse::line::ESCAPE;

pub fn record(line: &[u8]) -> Option<Record> {
    let mut fields = last_pairs(line)?;
    let is_all = fields.len() > 1 && fields[0].key.start == 0;
    let has_quotes = fields.iter().any(|field| field.role == Role::String);
    // A debugger's arguments and a kernel's registers are the line's own text.
    let is_own_text = |field: &Field| {
        let value = &line[field.value.clone()];
        // A colour code may follow the digits.
        let digits = value.split_str(ESCAPE).next().unwrap_or_default();
        let is_word = matches!(digits.len(), 8 | 16) && digits.iter().all(u8::is_ascii_hexdigit);
        field.role == Role::Bare
            && (value.starts_with(b"0x") || is_word || value.find_byteset("(),").is_some())
    };
    let is_frame = |field: &Field| line[field.value.clone()].ends_with(b"]");
    let is_record =
        is_all && (has_quotes || fields.iter().any(is_frame) || !fields.iter().any(is_own_text));
    if !has_quotes && !is_record {
        fields.drain(..fields.iter().rposition(is_own_text).map_or(0, |last| last + 1));
    }
    let head = line[..fields.first()?.key.start].trim_ascii_end();
    if !is_record {
        let count = |byte| memchr::memchr_iter(byte, head).count();
        if head.is_empty() || head.ends_with(b",") || count(b'(') > count(b')') {
            return None;
        }
        let bare = fields.iter_mut().filter(|field| field.role == Role::Bare);
        bare.for_each(|field| field.role = Role::Label);
        fields.insert(
            0,
            Field { key: 0..0, value: 0..head.len(), quoting: Quoting::Plain, role: Role::Head },
        );
    }
    Some(Record {
        fields,
        is_whole: true,
        is_loose: !is_record,
        is_text_too: !has_quotes,
        ..Record::default()
    })
}

pub fn may_end_in_pair(line: &[u8]) -> bool {
    let text = line.trim_ascii_end();
    text.ends_with(b"\"") || memchr::memrchr2(b'=', b' ', text).is_some_and(|at| text[at] == b'=')
}

/// The pairs that the line ends in.
fn last_pairs(line: &[u8]) -> Option<Vec<Field>> {
    if !may_end_in_pair(line) {
        return None;
    }
    let (mut fields, mut cursor) = (Vec::new(), Cursor::new(line, 0));
    while !cursor.is_at_end() {
        match pair(line, cursor) {
            Some((field, end)) => {
                fields.push(field);
                cursor.at = end;
            }
            None => {
                fields.clear();
                cursor.word();
            }
        }
        cursor.take_while(|byte| byte.is_ascii_whitespace());
    }
    Some(fields)
}

fn pair(line: &[u8], mut cursor: Cursor<'_>) -> Option<(Field, usize)> {
    let start = cursor.at;
    let name = cursor.take_while(|byte| byte.is_ascii_alphanumeric() || b"_.-@".contains(&byte));
    if name.first()?.is_ascii_digit() {
        return None;
    }
    let key = start..cursor.at;
    cursor.expect("=")?;
    let field = |value, role| Field { key: key.clone(), value, quoting: Quoting::Backslash, role };
    if cursor.eat("\"") {
        let end = string_end(line, cursor.at)
            .filter(|&end| matches!(line.get(end + 1), None | Some(b' ')))?;
        return Some((field(cursor.at..end, Role::String), end + 1));
    }
    let role = if cursor.word().find_byteset("\\\"").is_some() { Role::Label } else { Role::Bare };
    Some((field(key.end + 1..cursor.at, role), cursor.at))
}
