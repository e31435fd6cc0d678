//! Reads a line piece by piece. Nothing is compiled first, which a short run would feel.

use bstr::ByteSlice;

use super::event::Number;
use crate::util::number::{digit, leading, parse};

/// How many places in one line are tried as the start of a frame, so that none is slow to read.
const ATTEMPTS: usize = 24;

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    line: &'a [u8],
    pub at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(line: &'a [u8], at: usize) -> Self {
        Self { line, at }
    }

    /// A cursor at each of the first few places where `text` is.
    #[inline]
    pub fn at_each(line: &'a [u8], text: &'static str) -> impl Iterator<Item = Self> {
        places_of(text, line).take(ATTEMPTS).map(move |at| Self { line, at })
    }

    /// A cursor just after the first `text`.
    #[inline]
    pub fn after(line: &'a [u8], text: &'static str) -> Option<Self> {
        Self::at_each(line, text).next().map(|found| Self::new(line, found.at + text.len()))
    }

    /// A cursor at the start of the run of `wanted` bytes that ends here.
    pub fn back_over(mut self, wanted: impl Fn(u8) -> bool) -> Self {
        self.at -= self.before().iter().rev().take_while(|&&byte| wanted(byte)).count();
        self
    }

    /// For each `#N ` that starts a word: where it starts, N, and a cursor after the one blank.
    pub fn at_each_number(line: &'a [u8]) -> impl Iterator<Item = (usize, Number, Self)> {
        Self::at_each(line, "#").filter(Self::starts_word).filter_map(|mut cursor| {
            let start = cursor.at;
            cursor.expect("#")?;
            let number = cursor.number()?;
            cursor.expect(" ")?;
            // Docker's builder starts each line with its step and a time, as in `#12 0.345 `.
            let mut time = cursor;
            let is_build_step =
                time.decimal().is_some() && time.eat(".") && time.decimal().is_some();
            (!is_build_step).then_some((start, number, cursor))
        })
    }

    pub fn starts_word(&self) -> bool {
        self.before().last().is_none_or(|byte| !byte.is_ascii_alphanumeric())
    }

    pub fn before(&self) -> &'a [u8] {
        &self.line[..self.at]
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.line[self.at..]
    }

    /// From here to the line's end.
    pub fn rest_span(&self) -> std::ops::Range<usize> {
        self.at..self.line.len()
    }

    pub fn is_at_end(&self) -> bool {
        self.at == self.line.len()
    }

    #[inline]
    pub fn sees(&self, text: &str) -> bool {
        self.rest().starts_with(text.as_bytes())
    }

    #[inline]
    pub fn eat(&mut self, text: &str) -> bool {
        self.expect(text).is_some()
    }

    #[inline]
    pub fn expect(&mut self, text: &str) -> Option<()> {
        self.sees(text).then(|| self.at += text.len())
    }

    pub fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = self.rest();
        let length = rest.iter().position(|&byte| !wanted(byte)).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    /// Skips blanks and tabs, and counts them.
    pub fn blanks(&mut self) -> usize {
        self.take_while(|byte| byte == b' ' || byte == b'\t').len()
    }

    /// Everything up to the next blank.
    pub fn word(&mut self) -> &'a [u8] {
        self.take_while(|byte| !byte.is_ascii_whitespace())
    }

    /// Everything up to `text`, which is skipped too.
    pub fn until(&mut self, text: &'static str) -> Option<&'a [u8]> {
        let (taken, _) = self.rest().around(text)?;
        self.at += taken.len() + text.len();
        Some(taken)
    }

    /// Everything up to an answer that an earlier pass has appended, or else to the line's end.
    pub fn until_answer(&mut self) -> &'a [u8] {
        let text = self.rest().around(" in ").map_or(self.rest(), |(text, _)| text);
        self.at += text.len();
        text
    }

    /// Hex digits without `0x`.
    pub fn hex(&mut self) -> Option<u64> {
        let (length, value) = leading(self.rest(), 16);
        self.at += length;
        value
    }

    /// `0x` and hex digits.
    pub fn address(&mut self) -> Option<u64> {
        self.expect("0x")?;
        self.hex()
    }

    /// An address with its leading zeros, as wide as a 32-bit or a 64-bit pointer.
    pub fn padded_address(&mut self) -> Option<u64> {
        let start = self.at + "0x".len();
        self.address().filter(|_| matches!(self.at - start, 8 | 16))
    }

    pub fn decimal(&mut self) -> Option<u64> {
        let (length, value) = leading(self.rest(), 10);
        self.at += length;
        value
    }

    pub fn number(&mut self) -> Option<Number> {
        let start = self.at;
        let value = self.decimal()?.try_into().ok()?;
        let span = start..self.at;
        Some(Number { value, span })
    }
}

/// Searches for a format's own words. bstr's methods build a searcher on each call, which takes far
/// longer than the search of one line does.
pub trait Words {
    fn position_of(&self, words: &'static str) -> Option<usize>;

    fn has(&self, words: &'static str) -> bool {
        self.position_of(words).is_some()
    }

    /// What comes before the first `words`, and what comes after them.
    fn around(&self, words: &'static str) -> Option<(&[u8], &[u8])>;

    fn last_position_of(&self, words: &'static str) -> Option<usize>;

    fn around_last(&self, words: &'static str) -> Option<(&[u8], &[u8])>;
}

impl Words for [u8] {
    #[inline]
    fn position_of(&self, words: &'static str) -> Option<usize> {
        if words.is_empty() { Some(0) } else { places_of(words, self).next() }
    }

    fn around(&self, words: &'static str) -> Option<(&[u8], &[u8])> {
        let at = self.position_of(words)?;
        Some((&self[..at], &self[at + words.len()..]))
    }

    #[inline]
    fn last_position_of(&self, words: &'static str) -> Option<usize> {
        places_of(words, self).next_back()
    }

    #[inline]
    fn around_last(&self, words: &'static str) -> Option<(&[u8], &[u8])> {
        let at = self.last_position_of(words)?;
        Some((&self[..at], &self[at + words.len()..]))
    }
}

/// Where `words`, which are not empty, start in `line`. The search is for one of their bytes that
/// is not among the commonest.
#[inline]
fn places_of(words: &'static str, line: &[u8]) -> impl DoubleEndedIterator<Item = usize> {
    let words = words.as_bytes();
    let is_common = |byte| matches!(byte, b' ' | b'0' | b'a'..=b'f' | b'i' | b'o' | b't');
    let rare = words.iter().position(|&byte| !is_common(byte)).unwrap_or(0);
    let candidates = memchr::memchr_iter(words[rare], line.get(rare..).unwrap_or_default());
    candidates.filter(move |&at| line[at..].starts_with(words))
}

/// Splits `text` at the last `separator`, which only a number may follow.
pub fn split_number<'a>(text: &'a [u8], separator: &str, radix: u32) -> Option<(&'a [u8], u64)> {
    let digits = text.iter().rev().take_while(|&&byte| digit(byte) < radix).count();
    let (head, digits) = text.split_at(text.len() - digits);
    Some((head.strip_suffix(separator.as_bytes())?, parse(digits, radix)?))
}

/// Where the path that ends `text` starts. A path may hold blanks, and so may what precedes it.
pub fn path_start(text: &[u8]) -> usize {
    let mut word_starts = text.rfind_iter(" ").map(|blank| blank + 1).chain([0]);
    let last_word = word_starts.next().unwrap_or(0);
    let is_rooted = |start: usize| {
        let path = &text[start..];
        crate::util::text::is_absolute(path) || path.starts_with(b"./") || path.starts_with(b"../")
    };
    let mut end = last_word;
    for start in word_starts.take_while(|_| !is_rooted(last_word)) {
        if matches!(text[start..end], [.., b':' | b']' | b'|' | b'>', b' '] | [b' ']) {
            break;
        } else if is_rooted(start) {
            return start;
        }
        end = start;
    }
    // A prefix may end in a tab.
    last_word + text[last_word..].rfind_byte(b'\t').map_or(0, |tab| tab + 1)
}
