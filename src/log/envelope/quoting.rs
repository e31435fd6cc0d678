//! How each envelope writes the bytes that would otherwise end a field.

use bstr::{ByteSlice, ByteVec};

use crate::util::number::parse;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    Plain,
    /// JSON's backslashes, and logfmt's, which has Go's `\xNN` too.
    Backslash,
    XmlText,
    XmlAttribute,
    Cdata,
    Csv,
    /// A control character is `#` and three octal digits.
    Syslog,
    /// The items of a JSON list, a number for each byte. The comma before a number belongs to it.
    Numbers,
    /// Nothing is escaped, since the value's length comes before it.
    Counted,
}

const ENTITIES: [(&str, u8); 5] =
    [("&amp;", b'&'), ("&lt;", b'<'), ("&gt;", b'>'), ("&quot;", b'"'), ("&apos;", b'\'')];
const LETTERS: [(u8, u8); 10] = [
    (b'"', b'"'),
    (b'\\', b'\\'),
    (b'n', b'\n'),
    (b't', b'\t'),
    (b'r', b'\r'),
    (b'/', b'/'),
    (b'b', 8),
    (b'f', 12),
    (b'a', 7),
    (b'v', 11),
];
/// The longest numeric entity, `&#x0010FFFF;`.
const ENTITY_BYTES: usize = 12;

/// A field's text, with where each of its bytes came from and where the last one ends.
pub struct Decoded {
    pub text: Vec<u8>,
    pub sources: Vec<u32>,
}

impl Quoting {
    /// `raw` starts at `offset` in its line. `None` if it has an escape that is not known.
    pub fn decode(self, raw: &[u8], offset: usize) -> Option<Decoded> {
        let lead = match self {
            Self::Plain | Self::Cdata | Self::Counted => None,
            Self::Backslash => Some(b'\\'),
            Self::XmlText | Self::XmlAttribute => Some(b'&'),
            Self::Csv => Some(b'"'),
            Self::Syslog => Some(b'#'),
            Self::Numbers => return decode_numbers(raw, offset),
        };
        let (mut text, mut sources) =
            (Vec::with_capacity(raw.len()), Vec::with_capacity(raw.len() + 1));
        let mut at = 0;
        loop {
            let end =
                lead.and_then(|lead| raw[at..].find_byte(lead)).map_or(raw.len(), |it| at + it);
            text.extend_from_slice(&raw[at..end]);
            sources.extend((offset + at) as u32..(offset + end) as u32);
            if end == raw.len() {
                sources.push((offset + end) as u32);
                return Some(Decoded { text, sources });
            }
            at = end + self.unescape(&raw[end..], &mut text)?;
            sources.resize(text.len(), (offset + end) as u32);
        }
    }

    /// Adds what the escape at the start of `raw` stands for, and returns the escape's length.
    fn unescape(self, raw: &[u8], out: &mut Vec<u8>) -> Option<usize> {
        let number = |range, radix| u32::try_from(parse(raw.get(range)?, radix)?).ok();
        let (byte, length) = match (self, raw) {
            (Self::Backslash, [_, b'u', ..]) => {
                let first = number(2..6, 16)? as u16;
                let second = number(8..12, 16).filter(|_| raw[6..].starts_with(br"\u"));
                let units = [first].into_iter().chain(second.map(|it| it as u16));
                let character =
                    char::decode_utf16(units).next()?.unwrap_or(char::REPLACEMENT_CHARACTER);
                out.push_char(character);
                return Some(6 * character.len_utf16());
            }
            // Go writes only what cannot be printed this way.
            (Self::Backslash, [_, b'x', ..]) => {
                let byte = u8::try_from(number(2..4, 16)?).ok();
                let is_usual =
                    |byte: &u8| !matches!(byte, b' '..=b'~' | 0xe2) && !raw.starts_with(br"\x1B");
                (byte.filter(is_usual)?, 4)
            }
            (Self::Backslash, [_, letter, ..]) => (LETTERS.iter().find(|it| it.0 == *letter)?.1, 2),
            (Self::XmlText | Self::XmlAttribute, [_, b'#', rest @ ..]) => {
                let end = raw[..raw.len().min(ENTITY_BYTES)].find_byte(b';')?;
                let code =
                    if rest.starts_with(b"x") { number(3..end, 16) } else { number(2..end, 10) };
                out.push_char(char::from_u32(code?)?);
                return Some(end + 1);
            }
            (Self::XmlText | Self::XmlAttribute, _) => {
                let (name, byte) = ENTITIES.iter().find(|it| raw.starts_with(it.0.as_bytes()))?;
                (*byte, name.len())
            }
            (Self::Csv, [_, b'"', ..]) => (b'"', 2),
            (Self::Syslog, _) => match raw.get(..4) {
                Some(b"#011" | b"#012" | b"#015" | b"#033") => (number(1..4, 8)? as u8, 4),
                _ => (b'#', 1),
            },
            _ => return None,
        };
        out.push(byte);
        Some(length)
    }

    pub fn escape(self, text: &[u8], out: &mut Vec<u8>) {
        if self == Self::Cdata {
            return out.push_str(text.replace("]]>", "]]]]><![CDATA[>"));
        }
        for &byte in text {
            if self != Self::Numbers && byte >= b' ' && !b"\"\\&<>'".contains(&byte) {
                out.push(byte);
                continue;
            }
            let letter = || LETTERS[..5].iter().find(|it| it.1 == byte).map(|it| it.0);
            let entities = if self == Self::XmlText { &ENTITIES[..3] } else { &ENTITIES[..] };
            match self {
                Self::Backslash => match letter() {
                    Some(letter) => out.extend([b'\\', letter]),
                    None if byte < b' ' => out.push_str(format!("\\u{byte:04x}")),
                    None => out.push(byte),
                },
                Self::XmlAttribute if byte < b' ' => out.push_str(format!("&#{byte};")),
                Self::XmlText | Self::XmlAttribute => match entities.iter().find(|it| it.1 == byte)
                {
                    Some((name, _)) => out.push_str(name),
                    None => out.push(byte),
                },
                Self::Csv if byte == b'"' => out.push_str("\"\""),
                Self::Syslog if byte < b' ' => out.push_str(format!("#{byte:03o}")),
                Self::Numbers => out.push_str(format!(",{byte}")),
                _ => out.push(byte),
            }
        }
    }
}

fn decode_numbers(raw: &[u8], offset: usize) -> Option<Decoded> {
    let text = raw.split_str(",").map(|item| u8::try_from(parse(item.trim_ascii(), 10)?).ok());
    let starts = [0].into_iter().chain(raw.find_iter(",")).chain([raw.len()]);
    let sources = starts.map(|start| (offset + start) as u32).collect();
    Some(Decoded { text: text.collect::<Option<_>>()?, sources })
}
