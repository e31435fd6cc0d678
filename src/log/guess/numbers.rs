//! The hex numbers in a line, and a quick search for those that have no `0x`.

use std::ops::Range;

use wide::u8x16;

use super::blocks::{bits_of, places, within};
use crate::log::parse::cursor::{Cursor, Words};
use crate::util::number::{digit, parse};

const MOST_DIGITS: usize = 16;

/// The numbers that can start a trace in an unknown format.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Numbers {
    /// No format is to be guessed.
    None,
    With0x,
    /// Numbers without `0x` are searched for only if there are binaries to try them on.
    All,
}

impl Numbers {
    pub fn are_in(self, text: &[u8]) -> bool {
        match self {
            Self::None => false,
            _ if is_row_of_bytes(text) => false,
            Self::With0x => has_0x(text),
            Self::All => has_0x(text) || first_unprefixed(text).is_some(),
        }
    }
}

/// Whether `text` ends in a round address and the 16 bytes that lie there. ASan prints eleven such rows
/// of its shadow memory for each report, and marks one byte with brackets.
fn is_row_of_bytes(text: &[u8]) -> bool {
    let is_byte = |[before, high, low]: &[u8; 3]| {
        b" []".contains(before) && digit(*high).max(digit(*low)) < 16
    };
    let text = text.trim_ascii_end();
    let row = text.strip_suffix(b"]").unwrap_or(text).split_last_chunk::<{ 3 * 16 }>();
    row.is_some_and(|(head, bytes)| {
        head.ends_with(b"0:") && bytes.as_chunks().0.iter().all(is_byte)
    })
}

pub fn has_0x(text: &[u8]) -> bool {
    text.has("0x")
}

/// What a number looks like and stands between, which the numbers of one column share.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Surroundings {
    pub has_prefix: bool,
    /// A blank stands for a line's start or end too.
    pub before: u8,
    pub after: u8,
    /// How many numbers before it in its line have the same surroundings.
    pub ordinal: u8,
}

#[derive(Clone)]
pub struct HexNumber {
    pub value: u64,
    /// With its `0x`.
    pub span: Range<usize>,
    pub context: Surroundings,
}

pub fn is_in_word(byte: u8) -> bool {
    const IS_IN_WORD: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0_u8);
        while byte < 128 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
            byte += 1;
        }
        table
    };
    IS_IN_WORD[usize::from(byte)]
}

/// Adds the first `most` numbers of `line` to `out`.
pub fn find(line: &[u8], most: usize, out: &mut Vec<HexNumber>) {
    let first = out.len();
    let mut words = hex_words(line);
    while out.len() - first < most
        && let Some(span) = words.next()
    {
        let (has_prefix, digits) = match &line[span.clone()] {
            [b'0', b'x' | b'X', digits @ ..] => (true, digits),
            digits => (false, digits),
        };
        let is_number =
            || has_prefix || (digits.iter().any(u8::is_ascii_digit) && !is_in_time(line, &span));
        let Some(value) = parse(digits, 16) else { continue };
        if digits.len() > MOST_DIGITS || !is_number() {
            continue;
        }
        let beside = |at: usize| {
            line.get(at).copied().filter(|it| !it.is_ascii_whitespace()).unwrap_or(b' ')
        };
        let mut context = Surroundings {
            has_prefix,
            before: beside(span.start.wrapping_sub(1)),
            after: beside(span.end),
            ordinal: 0,
        };
        let earlier = out[first..]
            .iter()
            .rev()
            .find(|it| Surroundings { ordinal: 0, ..it.context } == context);
        context.ordinal = earlier.map_or(0, |it| it.context.ordinal.saturating_add(1));
        out.push(HexNumber { value, span, context });
    }
}

/// The words of `line` that may be numbers, since they start with `0x` or with three hex digits.
fn hex_words(line: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let starts = places(line, |block| {
        let hex = bits_of(block, is_digit) | bits_of(block, is_letter);
        let x = bits_of(block, |bytes| small(bytes).simd_eq(u8x16::splat(b'x')));
        hex & !(hex << 1) & (hex | x) >> 1 & hex >> 2
    });
    let starts = starts.filter(|&at| line[..at].last().is_none_or(|&byte| !is_in_word(byte)));
    starts.map(|at| at..at + line[at..].iter().take_while(|&&byte| is_in_word(byte)).count())
}

/// Whether other text runs into a number, as in `0x5591526rank 3: done`.
pub fn has_torn_one(line: &[u8]) -> bool {
    Cursor::at_each(line, "0x").filter(Cursor::starts_word).any(|mut cursor| {
        cursor.address().is_some() && cursor.rest().first().is_some_and(u8::is_ascii_alphabetic)
    })
}

/// Whether these digits are a part of a date, a time or a version.
fn is_in_time(line: &[u8], span: &Range<usize>) -> bool {
    let is_joined = matches!(line[..span.start], [.., b'0'..=b'9', b'.' | b':' | b'-' | b'/'])
        || matches!(line[span.end..], [b'.' | b'-' | b'/', b'0'..=b'9', ..]);
    is_joined && line[span.clone()].iter().all(u8::is_ascii_digit)
}

/// Where the first number without `0x` is that is more likely an address than anything else.
///
/// Whatever it finds in a piece of an envelope, it finds in the envelope too. Every byte of a log may
/// come through here, so it is first searched for four hex digits in a row.
pub fn first_unprefixed(text: &[u8]) -> Option<usize> {
    let mut starts = places(text, |block| {
        let (digits, letters) = (bits_of(block, is_digit), bits_of(block, is_letter));
        let hex = digits | letters;
        let four = |bits: u64| bits & bits >> 1 & bits >> 2 & bits >> 3;
        // Most are counts, years and the like: four or five digits, and no letter.
        let is_short_decimal = four(digits) & !(letters >> 4) & !(hex >> 4 & hex >> 5);
        four(hex) & !(hex << 1) & !is_short_decimal
    });
    starts.find(|&at| is_address_at(text, at))
}

fn is_digit(bytes: u8x16) -> u8x16 {
    within(bytes, b'0', b'9')
}

fn is_letter(bytes: u8x16) -> u8x16 {
    within(small(bytes), b'a', b'f')
}

/// Makes capitals small letters.
fn small(bytes: u8x16) -> u8x16 {
    bytes | u8x16::splat(b'a' ^ b'A')
}

/// Whether all bits above the 48 of an address are the same. In a random id, such as a trace's, they are not.
pub fn is_canonical(value: u64) -> bool {
    matches!(value >> 48, 0 | 0xffff)
}

fn is_address_at(text: &[u8], at: usize) -> bool {
    match text[..at] {
        // An escape may end in a hex digit.
        [.., b'\\' | b'#'] => return true,
        [.., b'\\', _] => {}
        [.., b'.' | b'-' | b'_'] => return false,
        [.., before] if before.is_ascii_alphanumeric() => return false,
        _ => {}
    }
    let rest = &text[at..];
    let length = rest.iter().take(MOST_DIGITS + 1).take_while(|&&byte| digit(byte) < 16).count();
    let (digits, after) = rest.split_at(length);
    if length > MOST_DIGITS || after.first().is_some_and(|&byte| is_in_word(byte) || byte == b'-') {
        return false;
    }
    // The top digits rule out most ids, without the work of reading all.
    let top = &digits[..length.saturating_sub(12)];
    if !top.is_empty() && !parse(top, 16).is_some_and(|top| is_canonical(top << 48)) {
        return false;
    }
    // A process id is shorter than an address, and a time in seconds or less has ten digits or more.
    match digits.iter().filter(|byte| byte.is_ascii_digit()).count() {
        0 => false,
        decimals => decimals < length || matches!(length, 6 | 8 | 12 | 16),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_of_shadow_memory_starts_no_trace_and_a_frame_with_its_code_may() {
        let bytes = " fa".repeat(13);
        for (line, may_start) in [
            (format!("  0x7b7cda9dfd80: 00 00 00{bytes}"), false),
            (format!("12: =>0x7b7cda9e0000: fa[fd]fd{bytes}\r"), false),
            (format!("=>0x7b7cda9e0000:{bytes} fa fa[fd]"), false),
            (format!("0x55d0c41b21c4: 48 89 e5{bytes}"), true),
            (format!("0x55d0c41b21c0: main {bytes}"), true),
        ] {
            assert_eq!(Numbers::All.are_in(line.as_bytes()), may_start, "{line}");
        }
    }

    #[test]
    fn every_number_of_a_line_is_found_wherever_it_lies() {
        for padding in 0..130 {
            let line = " ".repeat(padding) + "0x1 face,11c4 x11c4 0X7FA3 12 1a2b_ 2026-01-31 7ff";
            let mut numbers = Vec::new();
            find(line.as_bytes(), usize::MAX, &mut numbers);
            assert!(numbers.iter().map(|it| it.value).eq([1, 0x11c4, 0x7fa3, 0x7ff]), "{padding}");
        }
    }

    #[test]
    fn the_search_finds_an_address_wherever_it_lies() {
        for padding in 0..200 {
            let text = |word: &str| {
                format!(
                    "{}2026 faced {word} x",
                    "é.".repeat(padding / 3) + &" ".repeat(padding % 3 + 1)
                )
            };
            let at = text("").len() - " x".len();
            for word in ["11c4", "401234", "55D0C41B21C4", "00007fa3e87c6204", "ffffffff8100a1c4"] {
                assert_eq!(first_unprefixed(text(word).as_bytes()), Some(at), "{word}");
            }
            for word in [
                "1.123456",
                "1769903999",
                "4312",
                "7c9e6679-7425-40de",
                "x11c4",
                "4bf92f3577b34da6",
                "3a1f9c0b3a1f9c0b3a1f",
            ] {
                assert_eq!(first_unprefixed(text(word).as_bytes()), None, "{word}");
            }
        }
    }
}
