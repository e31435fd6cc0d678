//! Where a frame may end in a line on which another thread has written text after it.

use crate::log::parse::cursor::{Cursor, Words, split_number};

/// How many ends are tried in one line, so that none is slow to read.
const ATTEMPTS: usize = 6;

/// The starts of `line` that may be a whole frame, the longest first.
///
/// Each ends in a closing bracket. A frame that ends in a number or a path has no sure end, since
/// the other text may have added to it.
pub fn heads(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    // An answer after another address would seem to be about that one.
    let last_address = memchr::memrchr_iter(b'x', line).find(|&at| line[..at].ends_with(b"0"));
    let from = last_address.unwrap_or(line.len());
    let ends = memchr::memrchr3_iter(b')', b']', b'>', &line[from..]).map(move |at| from + at + 1);
    ends.filter(|&end| end < line.len())
        .take(ATTEMPTS)
        .filter(|&end| !describes_frame(&line[end..]))
        .map(|end| &line[..end])
}

/// Whether the text goes on to give a frame's function, module or source line.
fn describes_frame(text: &[u8]) -> bool {
    let word = Cursor::new(text.trim_ascii_start(), 0).word();
    let place = split_number(word.strip_suffix(b")").unwrap_or(word), ":", 10);
    // A time also ends in a colon and digits, but has no file's extension before them.
    let has_file = |(text, _): (&[u8], u64)| {
        text.around(".").is_some_and(|(_, rest)| rest.iter().any(u8::is_ascii_alphabetic))
    };
    matches!(word, b"at" | b"in" | b"from") || place.is_some_and(has_file)
}
