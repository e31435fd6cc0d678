//! XML, line by line: the text of elements, attributes and CDATA sections.

use std::ops::Range;

use bstr::ByteSlice;

use super::quoting::Quoting;
use super::record::{Record, Role};
use crate::log::parse::cursor::Cursor;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Within {
    #[default]
    Text,
    /// A start tag, between its attributes.
    Tag,
    /// An attribute's value, which this quote ends.
    Attribute(u8),
    Cdata,
    /// A comment, a declaration or an end tag, which this text ends.
    Markup(&'static str),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct XmlPosition {
    within: Within,
    /// The elements that are open.
    depth: u32,
}

/// `is_first` says that only empty lines have come before.
pub fn starts_document(line: &[u8], is_first: bool) -> bool {
    let text = line.trim_ascii();
    let starts = |marks: &[&str]| marks.iter().any(|mark| text.starts_with(mark.as_bytes()));
    starts(&["<?xml v", "<testsuite"])
        || (is_first && (starts(&["<?", "<!--", "<!DOCTYPE"]) || starts_element(text)))
}

/// A plain log may start with the like of `<info> ready` or `<stdin>:1: error`.
fn starts_element(text: &[u8]) -> bool {
    let mut cursor = Cursor::new(text, 0);
    if !cursor.eat("<") || name(&mut cursor).is_empty() {
        return false;
    }
    match cursor.rest() {
        [] | [b'>' | b'/' | b' ' | b'\t', .., b'>'] | [b'>'] => true,
        [b' ' | b'\t', rest @ ..] => rest.contains(&b'='),
        // Frames are indented.
        [b'>', rest @ ..] => rest.starts_with(b"   ") || !matches!(rest, [b' ' | b':', ..]),
        _ => false,
    }
}

fn name<'a>(cursor: &mut Cursor<'a>) -> &'a [u8] {
    let is_letter = |byte: u8| byte.is_ascii_alphabetic() || byte == b'_' || !byte.is_ascii();
    let starts_name = cursor.rest().first().is_some_and(|&byte| is_letter(byte));
    cursor.take_while(|byte| starts_name && (is_letter(byte) || b"0123456789:.-".contains(&byte)))
}

impl XmlPosition {
    /// `None` if the document has ended, or the line cannot be a part of it.
    pub fn record(&mut self, line: &[u8]) -> Option<Record> {
        let (before, text) = (*self, line.trim_ascii());
        // The bracket ends the declarations inside a `DOCTYPE`.
        if before == Self::default() && !matches!(text, [] | [b'<', ..] | [b']', b'>', ..]) {
            return None;
        }
        let (mut record, mut cursor, mut key) = (Record::default(), Cursor::new(line, 0), 0..0);
        let mut lowest = self.depth;
        loop {
            let start = cursor.at;
            let (end_mark, quoting, next) = match self.within {
                Within::Text => ("<", Quoting::XmlText, Within::Text),
                Within::Attribute(b'"') => ("\"", Quoting::XmlAttribute, Within::Tag),
                Within::Attribute(_) => ("'", Quoting::XmlAttribute, Within::Tag),
                Within::Cdata => ("]]>", Quoting::Cdata, Within::Text),
                Within::Markup(end) if cursor.until(end).is_some() => {
                    self.within = Within::Text;
                    continue;
                }
                Within::Tag if !cursor.rest().trim_ascii().is_empty() => {
                    key = self.read_in_tag(&mut cursor)?;
                    continue;
                }
                Within::Markup(_) | Within::Tag => break,
            };
            let length = cursor.rest().find(end_mark);
            let value = start..length.map_or(line.len(), |length| start + length);
            let is_between_tags = quoting == Quoting::XmlText
                && value.len() < line.len()
                && line[value.clone()].trim_ascii().is_empty();
            if !is_between_tags {
                let role = if start == 0 || length.is_none() { Role::Text } else { Role::String };
                record.add(std::mem::take(&mut key), value.clone(), quoting, role);
            }
            if length.is_none() {
                break;
            }
            cursor.at = value.end + end_mark.len();
            match self.within {
                Within::Text => self.read_markup(&mut cursor)?,
                _ => self.within = next,
            }
            lowest = lowest.min(self.depth);
        }
        let is_element =
            text.starts_with(b"<") && text.ends_with(b">") && !text.starts_with(b"<![");
        record.is_whole = *self == before
            && lowest == before.depth
            && is_element
            && before.within == Within::Text
            && !text.starts_with(b"<?");
        Some(record)
    }

    /// The cursor is just after a `<`.
    fn read_markup(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        self.within = if cursor.eat("![CDATA[") {
            Within::Cdata
        } else if cursor.eat("!--") {
            Within::Markup("-->")
        } else if cursor.eat("/") {
            self.depth = self.depth.saturating_sub(1);
            Within::Markup(">")
        } else if cursor.eat("?") {
            name(cursor).first()?;
            Within::Markup("?>")
        } else {
            let is_declaration = cursor.eat("!");
            name(cursor).first()?;
            self.depth = self.depth.saturating_add((!is_declaration).into());
            if is_declaration { Within::Markup(">") } else { Within::Tag }
        };
        Some(())
    }

    /// Reads the tag's end, or an attribute up to its value. Returns the attribute's name.
    fn read_in_tag(&mut self, cursor: &mut Cursor<'_>) -> Option<Range<usize>> {
        cursor.take_while(|byte| byte.is_ascii_whitespace());
        let is_empty_element = cursor.eat("/");
        if cursor.eat(">") {
            (self.within, self.depth) =
                (Within::Text, self.depth.saturating_sub(is_empty_element.into()));
            return Some(0..0);
        }
        let key = cursor.at..cursor.at + name(cursor).len();
        cursor.take_while(|byte| b" \t=".contains(&byte)).find_byte(b'=')?;
        self.within = Within::Attribute(*cursor.rest().first().filter(|it| b"\"'".contains(it))?);
        cursor.at += 1;
        Some(key)
    }
}
