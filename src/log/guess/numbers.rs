//! The hex numbers in a line, and a quick search for those that have no `0x`.

use std::ops::Range;

use wide::u8x16;

use crate::log::parse::cursor::{Cursor, Words};
use crate::util::number::{digit, parse};

const DIGITS: Range<usize> = 3..17;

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
            Self::With0x => has_0x(text),
            Self::All => has_0x(text) || first_unprefixed(text).is_some(),
        }
    }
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
    let (first, mut at) = (out.len(), 0);
    while out.len() - first < most
        && let Some(span) = next_word(line, at)
    {
        at = span.end;
        let (has_prefix, digits) = match &line[span.clone()] {
            [b'0', b'x' | b'X', digits @ ..] => (true, digits),
            digits => (false, digits),
        };
        let is_number =
            || has_prefix || (digits.iter().any(u8::is_ascii_digit) && !is_in_time(line, &span));
        let Some(value) = parse(digits, 16) else { continue };
        if digits.len() >= DIGITS.end || !is_number() {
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

/// The next word from `from` on that is long enough to be a number.
fn next_word(line: &[u8], from: usize) -> Option<Range<usize>> {
    let mut length = 0;
    let third = line[from..].iter().position(|&byte| {
        length = if is_in_word(byte) { length + 1 } else { 0 };
        length == DIGITS.start
    })? + from;
    let rest = line[third..].iter().take_while(|&&byte| is_in_word(byte)).count();
    Some(third + 1 - DIGITS.start..third + rest)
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
/// come through here, so blocks are first searched for four hex digits in a row, 16 bytes at a time.
pub fn first_unprefixed(text: &[u8]) -> Option<usize> {
    const STEP: usize = 56;
    let mut start = 0;
    while start < text.len() {
        let mut padded = [0; 64];
        let block = text[start..].first_chunk().unwrap_or_else(|| {
            padded[..text.len() - start].copy_from_slice(&text[start..]);
            &padded
        });
        let (mut digits, mut letters) = (0, 0);
        for &part in block.as_chunks().0.iter().rev() {
            let bytes = u8x16::from_array(part);
            digits = digits << 16 | bits_within(bytes, b'0', b'9');
            letters = letters << 16 | bits_within(bytes | u8x16::splat(b'a' ^ b'A'), b'a', b'f');
        }
        let hex = digits | letters;
        let four = |bits: u64| bits & bits >> 1 & bits >> 2 & bits >> 3;
        // Most are counts, years and the like: four or five digits, and no letter.
        let is_short_decimal = four(digits) & !(letters >> 4) & !(hex >> 4 & hex >> 5);
        let mut starts = four(hex) & !(hex << 1) & !is_short_decimal & ((1 << STEP) - 1);
        while starts != 0 {
            let at = start + starts.trailing_zeros() as usize;
            if is_address_at(text, at) {
                return Some(at);
            }
            starts &= starts - 1;
        }
        start += STEP;
    }
    None
}

/// A bit for each of `bytes` that is from `low` to `high`.
fn bits_within(bytes: u8x16, low: u8, high: u8) -> u64 {
    let clamped = bytes.max(u8x16::splat(low)).min(u8x16::splat(high));
    clamped.simd_eq(bytes).to_bitmask().into()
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
    let length = rest.iter().take(DIGITS.end).take_while(|&&byte| digit(byte) < 16).count();
    let (digits, after) = rest.split_at(length);
    if length == DIGITS.end || after.first().is_some_and(|&byte| is_in_word(byte) || byte == b'-') {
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
