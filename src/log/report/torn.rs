//! The unread lines before a frame, and whether they are what is left of another frame.
//!
//! When a process writes into the middle of another's line, the first half of that line runs into
//! the foreign text, and the second half stands on a line of its own:
//!
//! ```text
//! /ci/libwork.so(+0x12rank 3: step 40 done
//! 05) [0x7fa3e87c6205]
//! /ci/libwork.so(+0x1229) [0x7fa3e87c6229]
//! ```
//!
//! At least one half begins or ends as the whole frames around it do, apart from its digits.

use std::collections::VecDeque;

use bstr::ByteSlice;

use crate::log::parse::FrameMatch;
use crate::log::parse::cursor::Words;
use crate::model::distance;
use crate::util::limits;

/// So many hex digits in a row are more likely a part of an address than of anything else.
const ADDRESS_DIGITS: usize = 4;
/// Ordinary text seldom ends in as many of a frame's last bytes.
const ENDING_BYTES: usize = 6;

/// The lines of a process since the last one that a format read.
#[derive(Clone, Default)]
pub struct Interlude {
    /// The latest few.
    lines: VecDeque<Vec<u8>>,
    pub count: u64,
    pub has_blank: bool,
}

impl Interlude {
    pub fn push(&mut self, text: &[u8]) {
        self.count += 1;
        let is_full = self.lines.len() as u64 >= distance::ADJACENT;
        let mut copy =
            if is_full { self.lines.pop_front().unwrap_or_default() } else { Vec::new() };
        copy.clear();
        if text.len() <= limits::GUESSED_LINE_BYTES {
            copy.extend_from_slice(text.trim_ascii_end());
        }
        self.lines.push_back(copy);
    }

    pub fn clear(&mut self) {
        self.lines.clear();
        (self.count, self.has_blank) = (0, false);
    }

    /// Whether one of them is a part of a line like `frame`, whose own text begins at `start`.
    pub fn has_fragment_of(&self, frame: &[u8], start: usize) -> bool {
        self.lines.iter().any(|line| is_fragment_of(line, frame, start))
    }

    /// Whether they are a single word, as the end of a path is.
    pub fn may_end_path(&self) -> bool {
        let is_word = |line: &Vec<u8>| {
            line.last().is_some_and(u8::is_ascii_alphanumeric) && !line.contains(&b' ')
        };
        self.count == 1 && self.lines.iter().all(is_word)
    }

    /// Whether the latest of them begins as `frame` does.
    pub fn ends_in_start_of(&self, frame: &[u8], start: usize) -> bool {
        self.lines.back().is_some_and(|line| begins_alike(line, frame, start))
    }

    /// Whether `found`, in the line `text`, is only the second half of a line. A frame that begins
    /// with a path still reads as one when it has lost its first bytes.
    pub fn has_first_half_of(&self, found: &FrameMatch, text: &[u8]) -> bool {
        let is_path = |text: &[u8]| text.starts_with(b"/") || text.starts_with(b"./");
        let (Some(above), true) = (self.lines.back(), found.frame_format.starts_in_printer) else {
            return false;
        };
        let begins_with_name = found.frame.module.as_ref().is_some_and(|module| {
            text[found.start..].starts_with(&module.path) && !is_path(&module.path)
        });
        let starts_path =
            |at: usize| above.get(at..).is_some_and(|own| is_path(own.trim_ascii_start()));
        (begins_with_name || found.frame.doubtful) && (starts_path(found.start) || starts_path(0))
    }
}

/// Whether `line` is a part of a line like `frame`, whose own text begins at `start`.
pub fn is_fragment_of(line: &[u8], frame: &[u8], start: usize) -> bool {
    let frame = frame.trim_ascii_end();
    begins_alike(line, frame, start)
        || ends_alike(line, frame, start)
        || opens_address_alike(line, frame, start)
        || word_after_address(line).is_some_and(|word| word_after_address(frame) == Some(word))
}

fn is_alike(one: u8, other: u8) -> bool {
    one == other || (one.is_ascii_hexdigit() && other.is_ascii_hexdigit())
}

fn has_address(text: &[u8]) -> bool {
    let mut numbers = text.split(|byte| !byte.is_ascii_hexdigit());
    numbers.any(|digits| digits.len() >= ADDRESS_DIGITS && digits.iter().any(u8::is_ascii_digit))
}

fn begins_alike(line: &[u8], frame: &[u8], start: usize) -> bool {
    let length = line.iter().zip(frame).take_while(|(one, other)| is_alike(**one, **other)).count();
    // Any message may begin with a path, and a path may have digits.
    let shared = line.get(start..length).unwrap_or_default();
    if shared.contains(&b'/') {
        shared.len() >= ENDING_BYTES && [line, frame].iter().all(|it| it.has("+0x"))
    } else {
        has_address(shared) || shared.has("0x")
    }
}

fn ends_alike(line: &[u8], frame: &[u8], start: usize) -> bool {
    let pairs = line.iter().rev().zip(frame.iter().rev());
    let length = pairs.take_while(|(one, other)| is_alike(**one, **other)).count();
    let shared = &line[line.len() - length..];
    let is_telling = !shared.iter().all(|byte| byte.is_ascii_hexdigit() || b" x".contains(byte));
    length >= ENDING_BYTES && is_telling && line.get(start..).is_some_and(has_address)
}

/// What follows the first number that is as long as an address, such as a module's name.
fn word_after_address(text: &[u8]) -> Option<&[u8]> {
    let is_address = |word: &[u8]| {
        word.iter().rev().take_while(|it| it.is_ascii_hexdigit()).count() >= 2 * ADDRESS_DIGITS
    };
    let mut words = text.fields_with(|it| it == ' ').skip_while(|word| !is_address(word));
    words.nth(1).filter(|word| word.contains(&b'.'))
}

/// Whether `line` has the brackets with which `frame` leads up to a number, as in `(+0x` or `) [0x`.
fn opens_address_alike(line: &[u8], frame: &[u8], start: usize) -> bool {
    let openings = ["(+0x", ") [0x", ")[0x"];
    openings
        .iter()
        .any(|opening| line.has(opening) && frame.get(start..).is_some_and(|own| own.has(opening)))
}
