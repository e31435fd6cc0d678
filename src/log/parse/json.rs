//! JSON one line at a time, with positions. No token of JSON reaches over two lines.
//!
//! A parser would not do: it wants a whole document, and does not say where each value lies.

use std::ops::Range;

use super::cursor::Cursor;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JsonToken {
    Open {
        is_array: bool,
    },
    Close,
    /// A comma or a colon.
    Separator,
    /// A string before a colon. Its span lacks the quotes, as that of any string does.
    Key,
    String,
    /// The line ends inside it.
    CutString,
    /// A number, `true` and the like, or text that is no JSON.
    Word,
}

/// The tokens of `line` from `start` on, each with its span.
pub fn tokens(line: &[u8], start: usize) -> impl Iterator<Item = (JsonToken, Range<usize>)> {
    let mut cursor = Cursor::new(line, start);
    std::iter::from_fn(move || {
        cursor.blanks();
        let (start, first) = (cursor.at, *cursor.rest().first()?);
        cursor.at += 1;
        let token = match first {
            b'{' | b'[' => JsonToken::Open { is_array: first == b'[' },
            b'}' | b']' => JsonToken::Close,
            b',' | b':' => JsonToken::Separator,
            b'"' => {
                let Some(end) = string_end(line, cursor.at) else {
                    cursor.at = line.len();
                    return Some((JsonToken::CutString, start + 1..line.len()));
                };
                cursor.at = end + 1;
                cursor.blanks();
                let token = if cursor.sees(":") { JsonToken::Key } else { JsonToken::String };
                return Some((token, start + 1..end));
            }
            _ => {
                cursor.take_while(|byte| !b" \t,:{}[]\"".contains(&byte));
                JsonToken::Word
            }
        };
        Some((token, start..cursor.at))
    })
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
