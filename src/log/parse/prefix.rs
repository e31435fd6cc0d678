//! Line prefixes, reduced to what tells one process from another.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::util::parallel::Memo;

/// A prefix is told apart by this much of it.
pub const SIGNIFICANT_BYTES: usize = 256;

/// Starts a scope, which goes on with a hash. No text starts with this byte.
pub const SCOPE_MARK: u8 = 0xff;

const TIMESTAMP: &str = r"(?x-u)
        \d{4}[-/]\d\d[-/]\d\dT? | \d\d/\d\d/\d{4}
      | (?: (?:\d\d-\d\d | \b[IWEF]\d{4,8} | \b[A-Z][a-z]{2}\ +\d{1,2}) \ )?
        \d{1,2}:\d\d:\d\d (?:[.,:]\d+)?
      | \b\d\d:\d\d\.\d+ | \b\d+(?:\.\d+)?[mun]?s\b | \b\d{10}(?:\d{3})?\b(?:\.\d+)?
      | (?: ^ | [\ \[(+] ) \ * \d+\.\d+ (?: $ | [\ \]):] )";

/// It is compiled for the first prefix that has digits, which most logs never show.
static TIMES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(TIMESTAMP).expect("the pattern is valid"));
/// Each `printf` of a program makes a few shapes.
const REMEMBERED_SHAPES: usize = 4096;

/// A bit for each significant byte of a prefix.
type Blanked = [u64; SIGNIFICANT_BYTES / 64];

pub struct PrefixKeys {
    /// Where the times are in each *shape*, which is a text with zeros for its digits. The expression
    /// takes all digits alike, and running it would take longer than all else that is done to a line.
    times: Memo<Vec<u8>, Blanked>,
}

impl Default for PrefixKeys {
    fn default() -> Self {
        Self { times: Memo::with_capacity(REMEMBERED_SHAPES) }
    }
}

impl PrefixKeys {
    /// The key of `text` in a line whose envelope has given it `scope`.
    pub fn scoped_key(&self, scope: &[u8], text: &[u8]) -> Vec<u8> {
        let text = text.trim_ascii();
        let text = &text[..text.len().min(SIGNIFICANT_BYTES)];
        if text.is_empty() {
            return scope.into();
        }
        let mut key = Vec::with_capacity(scope.len() + text.len() + 1);
        key.extend_from_slice(scope);
        let (blanked, mut last) = (self.times_in(text), b' ');
        for (at, &byte) in text.iter().enumerate() {
            let byte = match byte {
                _ if blanked[at / 64] >> (at % 64) & 1 != 0 => b' ',
                b'\t' | b'[' | b']' | b'(' | b')' => b' ',
                // valgrind writes one process's lines under both `==7==` and `--7--`.
                b'=' => b'-',
                byte => byte,
            };
            if (std::mem::replace(&mut last, byte), byte) != (b' ', b' ') {
                key.push(byte);
            }
        }
        // After a word's last letter, the next line's prefix could go on differently.
        match key[scope.len()..] {
            [.., last] if last.is_ascii_alphanumeric() => key.push(b' '),
            [.., last, b' '] if !last.is_ascii_alphanumeric() => drop(key.pop()),
            _ => {}
        }
        key
    }

    fn times_in(&self, text: &[u8]) -> Blanked {
        let (mut shape, mut digits) = ([0; SIGNIFICANT_BYTES], 0_u16);
        for (zeroed, byte) in shape.iter_mut().zip(text) {
            *zeroed = if byte.is_ascii_digit() { b'0' } else { *byte };
            digits += u16::from(byte.is_ascii_digit());
        }
        let (shape, mut blanked) = (&shape[..text.len()], Blanked::default());
        if digits < 2 {
            return blanked;
        }
        self.times.get_or_compute(shape, || {
            for at in TIMES.find_iter(shape).flat_map(|time| time.range()) {
                blanked[at / 64] |= 1 << (at % 64);
            }
            blanked
        })
    }

    /// `key` without the scope that it may start with.
    pub fn unscoped(key: &[u8]) -> &[u8] {
        key.strip_prefix(&[SCOPE_MARK]).and_then(|rest| rest.get(size_of::<u64>()..)).unwrap_or(key)
    }

    /// The scope that `key` starts with, which may be empty.
    pub fn scope_of(key: &[u8]) -> &[u8] {
        &key[..key.len() - Self::unscoped(key).len()]
    }

    /// The words of `text` without dates and times, each followed by one blank. A line has a
    /// prefix if its key starts with that prefix's key.
    pub fn key(&self, text: &[u8]) -> Vec<u8> {
        self.scoped_key(b"", text)
    }
}

#[cfg(test)]
mod tests {
    fn key(text: &str) -> Vec<u8> {
        super::PrefixKeys::default().key(text.as_bytes())
    }

    #[test]
    fn times_do_not_count() {
        for (one, other) in [
            ("2026-01-31T23:59:59.9999999Z ", "2026-02-01T00:00:00.0000001Z "),
            ("01-31 23:59:59.999  712  712 F DEBUG : ", "02-01 00:00:00.001  712  712 F DEBUG : "),
            ("[    9.999999] ", "[   10.000001] "),
            ("Jan 31 23:59:59 host app[7]: ", "Feb  1 00:00:00 host app[7]: "),
            ("E0131 23:59:59.999999 7 a.cc:3] ", "E0201 00:00:00.000001 7 a.cc:3] "),
            ("#12 0.345 ", "#12 10.01 "),
            ("1769903999.5 [rank 3] ", "1769904000.25 [rank 3] "),
            ("[+15ms] ", "[+1.5s] "),
        ] {
            assert_eq!(key(one), key(other), "{one}");
        }
    }

    #[test]
    fn everything_else_counts() {
        for (one, other) in [
            ("1: ", "12: "),
            ("[rank 1] ", "[rank 12] "),
            ("[1,0]<stderr>:", "[1,1]<stderr>:"),
            ("10.0.0.1 | ", "10.0.0.2 | "),
            ("23:59:59 712 ", "23:59:59 713 "),
        ] {
            assert!(!key(&format!("{other}text")).starts_with(&key(one)), "{one}");
            assert!(key(&format!("{one}text")).starts_with(&key(one)), "{one}");
        }
    }
}
