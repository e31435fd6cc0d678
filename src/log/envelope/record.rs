//! A line cut into fields, and the choice of those that hold a program's text.

use std::ops::Range;
use std::sync::Arc;

use bstr::ByteSlice;

use super::counted::CountedValue;
use super::piece::Piece;
use super::quoting::{Decoded, Quoting};
use super::scope::Label;
use crate::log::parse::cursor::{Cursor, Words};
use crate::log::parse::prefix::PrefixKeys;

/// These only settle a tie, for a line that is too plain to stand out among the fields.
const MESSAGE_KEYS: [&str; 7] = ["log", "message", "msg", "text", "line", "body", "output"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A number or the like.
    Label,
    /// A string. One of a record's is its message, and the others are labels.
    String,
    /// The same, where it has no quotes.
    Bare,
    /// An item of a list, or text that goes on in other lines. It is always read.
    Text,
    /// What comes before the fields. It may be a prefix, or the very message.
    Head,
    /// A record of its own, in a list. Its key is what separates two of them.
    Item,
}

pub struct Field {
    pub key: Range<usize>,
    /// Without its quotes.
    pub value: Range<usize>,
    pub quoting: Quoting,
    pub role: Role,
}

#[derive(Default)]
pub struct Record {
    pub fields: Vec<Field>,
    /// The line is a whole record, so that an added frame can be another.
    pub is_whole: bool,
    /// It is whole, but a copy after it would break its document.
    pub is_unique: bool,
    /// Ordinary text can look like these fields.
    pub is_loose: bool,
    /// Nothing in it is quoted, so the line is ordinary text as well.
    pub is_text_too: bool,
    /// What ends a line inside a field, if no line feed does.
    pub line_end: Option<u8>,
    /// A line that is added after its last one starts with a line feed all the same.
    pub ends_in_line_feed: bool,
}

impl Record {
    pub fn add(&mut self, key: Range<usize>, value: Range<usize>, quoting: Quoting, role: Role) {
        self.fields.push(Field { key, value, quoting, role });
    }

    /// `line` is the text that the record was cut from, which is that of `outer` if there is one.
    pub fn pieces(&self, line: &[u8], outer: Option<&Arc<Piece>>, keys: &PrefixKeys) -> Vec<Piece> {
        let is_string = |field: &&Field| matches!(field.role, Role::String | Role::Bare);
        let has_lines =
            |field: &Field| has_several_lines(&line[field.value.clone()], field.quoting);
        let candidates = self.fields.iter().filter(is_string).filter(|it| !has_lines(it));
        let message = candidates.max_by_key(|field| likelihood(line, field)).filter(|field| {
            let (has_address, has_usual_key, ..) = likelihood(line, field);
            let has_other = |it: &Field| {
                matches!(it.role, Role::Head | Role::Text | Role::Item) || has_lines(it)
            };
            has_address || has_usual_key || !self.fields.iter().any(has_other)
        });
        let is_message = |field: &Field| message.is_some_and(|it| std::ptr::eq(it, field));
        let is_read = |field: &&Field| match field.role {
            Role::Label => false,
            // An outer envelope may escape the sign by which the prefilter finds such a list.
            _ if field.quoting == Quoting::Numbers && outer.is_some() => false,
            Role::String | Role::Bare => is_message(field) || has_lines(field),
            Role::Text | Role::Head | Role::Item => true,
        };

        let mut labels = outer.map_or_else(Vec::new, |outer| outer.labels.to_vec());
        let others = self.fields.iter().filter(|field| self.is_whole && !is_read(field));
        labels.extend(others.zip(0..).map(|(field, column)| {
            Label::new(
                (&line[field.key.clone()], column),
                &line[field.value.clone()],
                self.is_loose,
            )
        }));
        let own: Arc<[Label]> = labels.into();
        let head = self.fields.first().filter(|field| field.role == Role::Head);
        let prefix = head.map(|head| Label::of_prefix(&line[head.value.clone()], keys));

        let mut pieces = Vec::new();
        for field in self.fields.iter().filter(is_read) {
            let key = &line[field.key.clone()];
            let more = match field.role {
                Role::Head => None,
                // In a document, the members around a message are on lines of their own.
                _ if is_message(field) && !self.is_whole && !key.is_empty() => {
                    Some(Label::of_key(key))
                }
                _ => prefix,
            };
            let labels = more
                .map_or_else(|| Arc::clone(&own), |it| own.iter().copied().chain([it]).collect());
            let may_repeat =
                self.is_whole && !self.is_unique && (is_message(field) || field.role == Role::Head);
            self.split(line, (field, may_repeat), (&labels, outer), &mut pieces);
        }
        pieces
    }

    fn split(
        &self,
        line: &[u8],
        (field, may_repeat): (&Field, bool),
        (labels, outer): (&Arc<[Label]>, Option<&Arc<Piece>>),
        pieces: &mut Vec<Piece>,
    ) {
        let Some(Decoded { text, sources }) =
            field.quoting.decode(&line[field.value.clone()], field.value.start)
        else {
            return;
        };
        let (line_end, is_item) = (self.line_end.unwrap_or(b'\n'), field.role == Role::Item);
        let mut separator = Vec::new();
        field.quoting.escape(
            if is_item { &line[field.key.clone()] } else { std::slice::from_ref(&line_end) },
            &mut separator,
        );
        let counted = match field.quoting {
            Quoting::Counted => {
                let (name_end, start, length) =
                    (field.key.end, field.value.start, field.value.len());
                Some(CountedValue { name_end, start, length })
            }
            _ => outer.and_then(|outer| outer.counted),
        };
        let (mut start, is_open) = (0, field.value.end == line.len());
        // The empty line at the end of a text of several lines also ends its last trace.
        let count = if may_repeat { 1 } else { usize::MAX };
        for with_ending in text.split(|&byte| byte == line_end).take(count) {
            let end = start
                + with_ending.iter().rposition(|&byte| byte != b'\r').map_or(0, |last| last + 1);
            let next = start + with_ending.len() + 1;
            let (from, to) = (sources[start] as usize, sources[end] as usize);
            if may_repeat {
                let quote: &[u8] = if field.role == Role::Bare { b"\"" } else { b"" };
                separator = [quote, &line[to..], b"\n", &line[..from], quote].concat();
            } else if field.quoting == Quoting::Numbers && end == 0 {
                // The ending of an empty first line lacks its comma, so it is no model for others.
            } else if let Some(&next) = sources.get(next) {
                separator = line[to..next as usize].into();
            } else if is_open && self.ends_in_line_feed {
                separator = b"\n".into();
            }
            pieces.push(Piece {
                text: text[start..end].into(),
                labels: Arc::clone(labels),
                depth: outer.map_or(0, |outer| outer.depth) + usize::from(!is_item),
                sources: sources[start..=end].into(),
                quoting: field.quoting,
                starts_list: field.quoting == Quoting::Numbers && start == 0,
                separator: separator.clone(),
                lacks_quotes: (field.role == Role::Bare).into(),
                outer: outer.cloned(),
                is_in_plain_line: self.is_text_too,
                lists: outer.map_or(0, |outer| outer.lists) + usize::from(is_item),
                is_item,
                counted,
                seams: None,
            });
            start = next;
        }
    }
}

/// Whether something follows a line feed in the field.
fn has_several_lines(raw: &[u8], quoting: Quoting) -> bool {
    let may_have = match quoting {
        Quoting::Backslash => raw.strip_suffix(br"\n").unwrap_or(raw).contains(&b'\\'),
        Quoting::XmlText | Quoting::XmlAttribute => raw.has("&#"),
        Quoting::Numbers => true,
        Quoting::Counted => raw.contains(&b'\n'),
        _ => false,
    };
    let has_inner = |it: Decoded| it.text.strip_suffix(b"\n").unwrap_or(&it.text).contains(&b'\n');
    may_have && quoting.decode(raw, 0).is_some_and(has_inner)
}

/// Whether the field shows that its record is a log's, and not some other object.
pub fn is_of_log(line: &[u8], field: &Field) -> bool {
    let (has_address, has_usual_key, ..) = likelihood(line, field);
    field.role == Role::Item || (field.role != Role::Label && (has_address || has_usual_key))
}

/// How much a field looks like a line that a program printed.
fn likelihood(line: &[u8], field: &Field) -> (bool, bool, bool, usize) {
    let (key, value) = (&line[field.key.clone()], &line[field.value.clone()]);
    let has_address = Cursor::after(value, "0x").is_some() && value.find_byteset(" ([+").is_some();
    let has_usual_key = MESSAGE_KEYS.iter().any(|it| key.eq_ignore_ascii_case(it.as_bytes()));
    let has_words = value.contains(&b' ') && !value.first().is_some_and(u8::is_ascii_digit);
    (has_address, has_usual_key, has_words || value.is_empty(), value.len())
}
