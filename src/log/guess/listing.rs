//! Knows a long hex dump or disassembly by the addresses that its lines start with, and spares them all else.

use crate::util::limits;
use crate::util::number::{leading, without_0x};

#[derive(Clone, Default)]
pub struct Listing {
    last: u64,
    /// How many addresses have risen in a row. Only those with a letter count, since clocks rise too.
    risen: usize,
}

impl Listing {
    /// Takes the next line, and says whether it goes on with a listing that is longer than any trace.
    pub fn continues_with(&mut self, line: &[u8]) -> bool {
        let line = line.trim_ascii_start();
        let line = without_0x(line).unwrap_or(line);
        let (length, Some(address)) = leading(line, 16) else { return false };
        let (digits, rest) = line.split_at(length);
        if !(3..=17).contains(&length) || !matches!(rest, [b':' | b' ' | b'\t', ..]) {
            return false;
        }
        let has_letter = digits.iter().any(u8::is_ascii_alphabetic);
        self.risen = if address >= self.last {
            self.risen + usize::from(has_letter && address > self.last)
        } else {
            0
        };
        self.last = address;
        self.risen > limits::GUESSED_FRAMES
    }
}
