//! The values in one line of a report, each with its key.

use std::ops::Range;

use crate::log::parse::json::{JsonToken, tokens};

pub enum Token {
    Open {
        is_array: bool,
    },
    Close,
    /// A string with its quotes, a number, or a word.
    Value(Range<usize>),
}

/// A token, where it starts, and the key that it is the value of.
pub struct Member<'a> {
    pub key: &'a [u8],
    pub at: usize,
    pub token: Token,
}

/// Text that is no JSON, such as a line's prefix, yields no keys and no brackets.
pub fn members(line: &[u8], start: usize) -> impl Iterator<Item = Member<'_>> {
    let mut key: &[u8] = b"";
    tokens(line, start).filter_map(move |(token, span)| {
        let (at, token) = match token {
            JsonToken::Separator | JsonToken::CutString => return None,
            JsonToken::Key => {
                key = &line[span];
                return None;
            }
            JsonToken::Open { is_array } => (span.start, Token::Open { is_array }),
            JsonToken::Close => (span.start, Token::Close),
            JsonToken::String => (span.start - 1, Token::Value(span.start - 1..span.end + 1)),
            JsonToken::Word => (span.start, Token::Value(span)),
        };
        Some(Member { key: std::mem::take(&mut key), at, token })
    })
}

/// Skips a prefix with its own brackets, as in `[rank 3] `.
pub fn json_start(line: &[u8]) -> usize {
    let mut depth = 0_usize;
    let start = line.iter().position(|byte| {
        match byte {
            b'[' => depth += 1,
            b']' if depth > 0 => depth -= 1,
            b'"' | b'{' | b'}' | b']' => return true,
            _ => {}
        }
        false
    });
    let start = start.unwrap_or(line.len());
    // Brackets that are still open there are the document's.
    let open = memchr::memrchr_iter(b'[', &line[..start]).take(depth);
    open.last().unwrap_or(start)
}
