//! Tells a frame's number from a process's, where a prefix ends in one.
//!
//! UCX and many crash handlers number the frames that glibc prints, and ctest and Slurm number their
//! processes in the very same way. Only the next lines can tell, so the first ones wait for them: a
//! frame's number goes up, and a process's comes back.

use super::line::KeptLine;
use crate::log::parse::Number;
use crate::log::parse::cursor::Cursor;
use crate::model::distance;

/// A producer may print some frames in another form, which leaves a gap in the numbers.
const STEP: u32 = 4;
/// Load addresses are random, so code within this distance is seldom that of another process.
const NEAR: u64 = 1 << 28;
/// So many processes hardly print their first frames in the order of their numbers, from one place.
const SURE_FRAMES: usize = 4;
const MOST_LINES: usize = 64;

/// A frame, or a row of an unknown format, whose prefix ends in a number.
#[derive(Clone)]
pub struct Numbered {
    /// The key of the prefix without the number, and with it.
    pub stem: Vec<u8>,
    pub key: Vec<u8>,
    /// How many bytes of its line that prefix takes up.
    pub length: usize,
    pub number: u32,
    pub is_padded: bool,
    /// The frame's format and address. A row has neither.
    pub frame: Option<(&'static str, u64)>,
}

impl Numbered {
    /// Whether this can be the frame after `last`, now that the numbers are known to count frames.
    pub fn goes_on_from(&self, last: &Self) -> bool {
        self.stem == last.stem
            && match (self.frame, last.frame) {
                (Some((format, _)), Some((last_format, _))) => {
                    format == last_format
                        && self.number.checked_sub(last.number).is_some_and(|it| it <= STEP)
                }
                // An unknown format may list the outermost frame first.
                (None, None) => self.number.abs_diff(last.number) <= 1,
                _ => false,
            }
    }

    /// The same while that is not known, so the addresses have to speak for it too.
    fn suggests_count_from(&self, last: &Self, first: &Self) -> bool {
        let Some(((_, address), (_, last_address))) = self.frame.zip(last.frame) else {
            let is_rising = first.number <= 1 && self.number == last.number + 1;
            let is_falling = last.number <= first.number && self.number + 1 == last.number;
            return self.goes_on_from(last) && (is_rising || is_falling);
        };
        // An earlier pass repeats the number and the address for an inlined function.
        let is_repeated = self.number == last.number && address == last_address;
        // Two processes that run the same code have it at the same place in a page.
        let is_next = self.number > last.number
            && (address ^ last_address) & 0xfff != 0
            && (self.is_padded
                || last.number > first.number
                || address.abs_diff(last_address) < NEAR);
        first.number <= 1 && self.goes_on_from(last) && (is_repeated || is_next)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Counts {
    Frames,
    Processes,
}

/// The lines of one process from the first with such a number on.
#[derive(Clone, Default)]
pub struct Undecided {
    /// Each with another number.
    pub numbered: Vec<Numbered>,
    pub lines: Vec<KeptLine>,
    /// The lines since the last that had a number.
    quiet: u64,
}

impl Undecided {
    /// Takes the next line, whose key is `key`. Says what the numbers count, once that is clear.
    pub fn hear(
        &mut self,
        line: KeptLine,
        key: &[u8],
        numbered: Option<Numbered>,
    ) -> Option<Counts> {
        self.lines.push(line);
        let (Some(first), Some(last)) = (self.numbered.first(), self.numbered.last()) else {
            self.numbered.extend(numbered);
            return None;
        };
        match numbered {
            Some(next) if next.suggests_count_from(last, first) => {
                self.quiet = 0;
                if next.number != last.number {
                    self.numbered.push(next);
                }
            }
            Some(_) => return Some(self.by_padding()),
            None if self.numbered.iter().any(|it| key.starts_with(&it.key)) => {
                return Some(self.by_padding());
            }
            None => self.quiet += 1,
        }
        let is_over = self.quiet > distance::CLOSE || self.lines.len() >= MOST_LINES;
        (is_over || self.numbered.len() >= SURE_FRAMES).then(|| self.at_end())
    }

    /// What the numbers count if no more of them come.
    pub fn at_end(&self) -> Counts {
        if self.numbered.len() >= SURE_FRAMES - 1 { Counts::Frames } else { self.by_padding() }
    }

    /// A short trace can be followed by another, and launchers seldom pad their numbers.
    fn by_padding(&self) -> Counts {
        match &self.numbered[..] {
            [_, .., last] if last.is_padded => Counts::Frames,
            _ => Counts::Processes,
        }
    }
}

/// Whether the number is aligned in a column, or follows a `#`.
pub fn is_padded(prefix: &[u8], number: &Number) -> bool {
    matches!(prefix[..number.span.start], [b' '] | [.., b'#'] | [.., b' ' | b'[', b' '])
}

/// The length of `prefix` without the number that it ends in, and that number.
pub fn split(prefix: &[u8]) -> Option<(usize, Number)> {
    let end = Cursor::new(prefix, prefix.len()).back_over(|byte| b" \t]):.#".contains(&byte));
    let mut digits = end.back_over(|byte| byte.is_ascii_digit());
    let stem = digits.back_over(|byte| b" \t[(#".contains(&byte));
    let stands_alone = stem.at == 0 || stem.at < digits.at;
    Some((stem.at, digits.number().filter(|number| stands_alone && number.span.len() <= 3)?))
}
