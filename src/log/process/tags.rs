//! The prefixes that launchers put before a process's lines, which are plain without any format.
//!
//! They are ctest's and Slurm's `12: `, Docker Compose's `web-1 | `, syslog's header and anything short in brackets,
//! such as `[rank 3]` or `[1,0]<stderr>:`. They give an owner to the lines that do not show where
//! their own words start: notices, and frames in an unknown format.

use std::borrow::Cow;

use bstr::ByteSlice;

use crate::log::parse::cursor::{Cursor, Words};

const LONGEST_TAG: usize = 48;
const MOST_TAGS: usize = 8;
/// A longer number is an address or an offset.
const LONGEST_NUMBER: usize = 5;
/// One process logs at all of these.
const LEVELS: [&str; 9] =
    ["trace", "debug", "info", "notice", "warn", "warning", "error", "critical", "fatal"];

/// Where the tags that `line` starts with end. Times may stand before and between them.
pub fn end(line: &[u8]) -> usize {
    end_of(line, |_| true)
}

/// The same for a line that may be a frame in an unknown format, which may put its module in brackets.
pub fn end_in_row(line: &[u8]) -> usize {
    end_of(line, |tag| {
        !tag.ends_with(b"]") || (tag.iter().any(u8::is_ascii_digit) && !tag.contains(&b'.'))
    })
}

fn end_of(line: &[u8], counts: impl Fn(&[u8]) -> bool) -> usize {
    let mut end = syslog_header(line).unwrap_or(0);
    let mut cursor = Cursor::new(line, end);
    for _ in 0..MOST_TAGS {
        cursor.blanks();
        let start = cursor.at;
        let is_tag = if cursor.eat("[") { bracketed(&mut cursor) } else { worded(&mut cursor) };
        match is_tag {
            Some(true) if counts(&line[start..cursor.at]) => end = cursor.at,
            Some(_) => {}
            None => break,
        }
    }
    end
}

/// Where `Jan 31 23:59:59 host app[712]:` ends. What systemd says is about other processes, so it has no tag.
fn syslog_header(line: &[u8]) -> Option<usize> {
    line.first().filter(|first| first.is_ascii_uppercase() || first.is_ascii_digit())?;
    let mut cursor = Cursor::new(line, 0);
    let mut word = || {
        cursor.blanks();
        cursor.word()
    };
    let first = word();
    let has_month = first.len() == 3 && word().iter().all(u8::is_ascii_digit);
    is_time(if has_month { word() } else { first }).then(&mut word)?;
    let (name, pid) = word().strip_suffix(b"]:")?.around_last("[")?;
    let is_program = !name.is_empty() && !name.starts_with(b"systemd");
    (is_program && pid.iter().all(u8::is_ascii_digit)).then_some(cursor.at)
}

/// `line` with a blank for the colon of a tag that runs into the text, as in `[1,0]<stdout>:./app`.
/// Formats then need not know tags to see where a word or a path starts.
pub fn set_apart(line: &[u8]) -> Cow<'_, [u8]> {
    match joining_colon(line) {
        Some(colon) => [&line[..colon], b" ", &line[colon + 1..]].concat().into(),
        None => line.into(),
    }
}

/// Where that colon is.
pub fn joining_colon(line: &[u8]) -> Option<usize> {
    let start = &line[..line.len().min(MOST_TAGS * LONGEST_TAG)];
    let runs_in = |colon: usize| match line[colon - 1..] {
        // Open MPI never adds a blank, so one that follows is the program's own.
        [b'>', b':', ..] => true,
        [b']', b':', next, ..] => !next.is_ascii_whitespace(),
        _ => false,
    };
    let mut colons = memchr::memchr2_iter(b'>', b']', start).map(|bracket| bracket + 1);
    colons.find(|&colon| runs_in(colon) && end(&line[..=colon]) == colon + 1)
}

/// Whether the text in brackets is a tag, or else a time or a level. `None` if it is neither.
fn bracketed(cursor: &mut Cursor<'_>) -> Option<bool> {
    let rest = cursor.rest();
    let inside = &rest[..rest[..rest.len().min(LONGEST_TAG)].find_byte(b']')?];
    let is_in_tag = |byte: &u8| byte.is_ascii_alphanumeric() || b" _-:,.+=#".contains(byte);
    let text = inside.trim_ascii();
    if !text.iter().all(is_in_tag) || text.has("0x") || text.has(".so") || is_address(text) {
        return None;
    }
    cursor.at += inside.len() + "]".len();
    let _either_may_follow = cursor.eat("<stderr>") || cursor.eat("<stdout>");
    cursor.eat(":");
    let is_level = LEVELS.iter().any(|level| text.eq_ignore_ascii_case(level.as_bytes()));
    Some(!is_level && !is_time(text))
}

/// The same for `12:`, `web-1 |` or a time.
fn worded(cursor: &mut Cursor<'_>) -> Option<bool> {
    let word = cursor.word();
    if is_time(word) {
        return Some(false);
    }
    let (name, mark) = match word {
        [name @ .., mark @ (b':' | b'|')] => (name, *mark),
        _ if cursor.blanks() > 0 && cursor.eat("|") => (word, b'|'),
        _ => return None,
    };
    let is_name = name.len() <= LONGEST_TAG
        && !name.starts_with(b"0x")
        && name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(byte));
    let is_tag = match name {
        _ if !is_name || is_address(name) => false,
        _ if is_register(name, *cursor) || is_row_number(word, *cursor) => false,
        // Before a colon, most words are a program's name or a part of a sentence.
        [.., last] if mark == b':' => last.is_ascii_digit() || name.len() == 1,
        [first, ..] => first.is_ascii_alphabetic(),
        [] => false,
    };
    (is_tag && (cursor.is_at_end() || cursor.sees(" "))).then_some(true)
}

/// As in `x18: 0x…`, `r0: 0x…` or `ELR_EL1: 0x…`. `cursor` is after the colon.
fn is_register(name: &[u8], mut cursor: Cursor<'_>) -> bool {
    let name = name.to_ascii_lowercase();
    let is_name = matches!(name[..], [b'x' | b'r', b'0'..=b'9', ..] | [.., b'_', b'e', b'l', _]);
    cursor.blanks();
    cursor.eat("0x");
    is_name && matches!(cursor.take_while(|byte| byte.is_ascii_hexdigit()).len(), 8 | 16)
}

/// As in Zephyr's `      2: ra: 80000086`. No launcher pads its numbers that much.
fn is_row_number(word: &[u8], cursor: Cursor<'_>) -> bool {
    cursor.before()[..cursor.at - word.len()].ends_with(b"    ")
        && [" ra: ", " lr: ", " fp: ", " sp: "].iter().any(|name| cursor.sees(name))
}

fn is_address(text: &[u8]) -> bool {
    text.len() > LONGEST_NUMBER && text.iter().all(u8::is_ascii_hexdigit)
}

fn is_time(text: &[u8]) -> bool {
    let separators = || text.iter().filter(|byte| b"-:/".contains(byte)).count();
    text.first().is_some_and(u8::is_ascii_digit)
        && text.iter().all(|byte| byte.is_ascii_digit() || b"-:/.,+TZ ".contains(byte))
        && (separators() > 1 || text.contains(&b'.'))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_launchers_tag_is_one_and_a_frames_own_text_is_none() {
        for (tags, rest) in [
            ("12:", " Aborted"),
            ("[rank 3]", " app: io.c:1: Assertion"),
            ("[1,0]<stderr>:", "Caught signal 11"),
            ("web-1  |", " depth=1"),
            ("Jan  1 23:59:59 host app[712]:", " Aborted"),
            ("", "Jan  1 23:59:59 host systemd[1]: app.service: Main process exited"),
            ("2026-01-31T23:59:59.9Z 3: [info] [node01:712]", " [warning] text"),
            ("", "[   41.207327] BUG: soft lockup"),
            ("", "[0x55d0c41b21c4] main"),
            ("", "[12/900] Building"),
            ("", "  401000:\t48 89 e5"),
            ("", "00000010: 7f45 4c46"),
            ("", "main: 0x11a4"),
            ("E:", " x18: 0x0000000000000000  lr:  0x0000000040100264"),
            ("", "   12 | int x;"),
        ] {
            assert_eq!(super::end(format!("{tags}{rest}").as_bytes()), tags.len(), "{tags}{rest}");
        }
    }
}
