//! Tells a frame's number from a process's, where a prefix ends in one.
//!
//! UCX and many crash handlers number the frames that glibc prints, and ctest and Slurm number their processes in
//! the very same way. Only the next frame can tell: a frame's number has gone up, and a process's has
//! not.

use crate::log::parse::cursor::Cursor;
use crate::log::parse::{FrameMatch, Number};

/// A producer may print some frames in another form, which leaves a gap in the numbers.
const STEP: u32 = 4;
/// The lines that may lie between two frames.
const GAP_LINES: u64 = 16;
/// Load addresses are random, so code within this distance is seldom that of another process.
const NEAR: u64 = 1 << 28;

/// The latest frame behind some prefix and a number.
pub struct Count {
    /// The key of the prefix with its number, while that may still be a process's.
    pub own_key: Option<Vec<u8>>,
    pub number: u32,
    pub line: u64,
    pub address: Option<u64>,
    pub format: &'static str,
}

impl Count {
    /// Whether `found`, with `number` in its line `text`, is the next frame of the same trace.
    pub fn goes_on(&self, found: &FrameMatch, (text, number): (&[u8], &Number), line: u64) -> bool {
        let step = number.value.checked_sub(self.number).filter(|&step| step <= STEP);
        let starts_count = |(one, other): (u64, u64)| {
            let is_padded =
                matches!(text[..number.span.start], [b' '] | [.., b'#'] | [.., b' ' | b'[', b' ']);
            // Two processes that run the same code have it at the same place in a page.
            self.number <= 1
                && step > Some(0)
                && (one ^ other) & 0xfff != 0
                && (is_padded || one.abs_diff(other) < NEAR)
        };
        found.frame_format.format == self.format
            && line - self.line <= GAP_LINES
            && step.is_some()
            && (self.own_key.is_none()
                || found.frame.address.zip(self.address).is_some_and(starts_count))
    }
}

/// The length of `prefix` without the number that it ends in, and that number.
pub fn split(prefix: &[u8]) -> Option<(usize, Number)> {
    let end = Cursor::new(prefix, prefix.len()).back_over(|byte| b" \t]):.#".contains(&byte));
    let mut digits = end.back_over(|byte| byte.is_ascii_digit());
    let stem = digits.back_over(|byte| b" \t[(#".contains(&byte));
    let stands_alone = stem.at == 0 || stem.at < digits.at;
    Some((stem.at, digits.number().filter(|number| stands_alone && number.span.len() <= 3)?))
}
