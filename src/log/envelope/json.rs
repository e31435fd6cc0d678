//! JSON: one record or a list of them on a line, perhaps behind a prefix, or one line of a document.

use std::ops::Range;

use super::quoting::Quoting;
use super::record::{Record, Role, is_of_log};
use crate::log::parse::cursor::Cursor;
use crate::log::parse::json::{JsonToken, string_end, tokens};

/// journald writes a message as a list of numbers if it has colour codes or is not UTF-8.
///
/// It is read only in this spelling, so not if it is pretty-printed or lies inside another
/// envelope.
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

/// Lists that lie deeper in a line are not looked at, since each costs a pass over its fields.
const DEEPEST_LIST: usize = 32;

/// An array or an object that has been opened, or else the line itself.
#[derive(Default)]
struct Container {
    is_array: bool,
    start: usize,
    /// How many fields came before it.
    first_field: usize,
    /// The objects directly in it, unless it is one itself.
    items: Vec<Range<usize>>,
}

impl Container {
    /// Makes its objects records of their own, if they are several and a log's. Other lists, such as
    /// those of attributes, stay fields of the record around them.
    fn close(self, line: &[u8], is_outermost: bool, record: &mut Record) {
        let [first, second, ..] = &self.items[..] else { return };
        let is_log = || record.fields[self.first_field..].iter().any(|it| is_of_log(line, it));
        if !is_outermost && !is_log() {
            return;
        }
        let is_in_item = |at: usize| {
            let next = self.items.partition_point(|item| item.end <= at);
            self.items.get(next).is_some_and(|item| item.contains(&at))
        };
        let mut fields = record.fields.split_off(self.first_field);
        fields.retain(|field| !is_in_item(field.value.start));
        record.fields.append(&mut fields);
        // Values of other kinds may lie between the objects.
        let gap = &line[first.end..second.start];
        let is_gap = gap.iter().all(|byte| b", \t".contains(byte));
        let comma = first.end + gap.iter().position(|&byte| byte == b',').unwrap_or(0);
        let separator = if is_gap { first.end..second.start } else { comma..comma + 1 };
        for item in &self.items {
            record.add(separator.clone(), item.clone(), Quoting::Plain, Role::Item);
        }
        record.is_unique = true;
    }
}

/// `None` unless all from `at` on could be JSON.
fn fields(line: &[u8], mut at: usize) -> Option<Record> {
    let (mut record, mut key) = (Record::default(), 0..0);
    let (mut open, mut top) = (Vec::<Container>::new(), Container::default());
    // In an array with a record on each line, the first may share its line with the bracket.
    let opens_array = line[at..].starts_with(b"[{");
    at += usize::from(opens_array);
    let starts_object = line[at..].trim_ascii_start().starts_with(b"{");
    let (mut is_after_value, mut is_cut) = (false, false);
    let mut rest = tokens(line, at);
    while let Some((token, span)) = rest.next() {
        match token {
            JsonToken::Separator => {}
            JsonToken::Close => match open.pop() {
                Some(_) if open.len() > DEEPEST_LIST => {}
                Some(array) if array.is_array => array.close(line, open.is_empty(), &mut record),
                Some(object) => match open.last_mut() {
                    Some(outer) if outer.is_array => outer.items.push(object.start..span.end),
                    Some(_) => {}
                    None => top.items.push(object.start..span.end),
                },
                None => {}
            },
            // Some shippers write one record straight after the other.
            _ if is_after_value && !(open.is_empty() && starts_record(&line[span.start..])) => {
                return None;
            }
            JsonToken::Open { is_array: true }
                if line[..span.end].ends_with(MESSAGE_AS_LIST.as_bytes())
                    && let Some(end) = numbers_end(line, span.end) =>
            {
                record.add(key.clone(), span.end..end, Quoting::Numbers, Role::String);
                (rest, is_after_value) = (tokens(line, end + 1), true);
                continue;
            }
            JsonToken::Open { is_array } => {
                let (start, first_field) = (span.start, record.fields.len());
                open.push(Container { is_array, start, first_field, items: Vec::new() });
            }
            // Half an address would be another address, so a string that was cut is not read.
            JsonToken::CutString if key.is_empty() => return None,
            JsonToken::CutString => is_cut = true,
            JsonToken::Key => key = span,
            JsonToken::String => {
                let role = if open.last().is_some_and(|it| it.is_array) {
                    Role::Text
                } else {
                    Role::String
                };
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
    record.is_whole = starts_object
        && !is_cut
        && open.is_empty()
        && matches!(end, [.., b'}'] | [.., b'}', b',' | b']']);
    // An array's last record has no comma after it.
    record.is_unique |=
        opens_array || end.ends_with(b"]") || (line.starts_with(b" ") && end.ends_with(b"}"));
    open.truncate(DEEPEST_LIST);
    while let Some(unclosed) = open.pop() {
        unclosed.close(line, open.is_empty(), &mut record);
    }
    top.close(line, true, &mut record);
    line.contains(&b'"').then_some(record)
}
