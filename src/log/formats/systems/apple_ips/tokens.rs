//! JSON one line at a time, with positions. No token of JSON reaches over two lines.

use std::ops::Range;

use crate::log::parse::cursor::Cursor;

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
pub fn members(line: &[u8]) -> impl Iterator<Item = Member<'_>> {
    let mut cursor = Cursor::new(line, json_start(line));
    std::iter::from_fn(move || {
        let mut key: &[u8] = b"";
        loop {
            cursor.take_while(|byte| b" \t,:".contains(&byte));
            let (at, first) = (cursor.at, *cursor.rest().first()?);
            cursor.at += 1;
            let token = match first {
                b'{' | b'[' => Token::Open { is_array: first == b'[' },
                b'}' | b']' => Token::Close,
                b'"' => {
                    skip_string(&mut cursor)?;
                    let span = at..cursor.at;
                    cursor.blanks();
                    if cursor.eat(":") {
                        key = &line[span.start + 1..span.end - 1];
                        continue;
                    }
                    Token::Value(span)
                }
                _ => {
                    cursor.take_while(|byte| !b" \t,:{}[]\"".contains(&byte));
                    Token::Value(at..cursor.at)
                }
            };
            return Some(Member { key, at, token });
        }
    })
}

fn skip_string(cursor: &mut Cursor<'_>) -> Option<()> {
    loop {
        cursor.take_while(|byte| byte != b'"' && byte != b'\\');
        if cursor.eat("\"") {
            return Some(());
        }
        cursor.at += cursor.rest().get(..2)?.len();
    }
}

/// Skips a prefix with its own brackets, as in `[rank 3] `.
fn json_start(line: &[u8]) -> usize {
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
