//! What tells one process's lines from another's, and how far apart two of them are.

use std::sync::Arc;

/// The words at the start of a line, without dates and times. The empty prefix is that of every line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Prefix(Arc<[u8]>);

impl Prefix {
    pub fn new(key: &[u8]) -> Self {
        if key.is_empty() { Self::default() } else { Self(key.into()) }
    }

    pub fn key(&self) -> &[u8] {
        &self.0
    }

    pub fn starts_with(&self, other: &Self) -> bool {
        self.0.starts_with(&other.0)
    }

    /// Whether one goes on from the other, as a program's prefix does from its launcher's.
    pub fn is_related_to(&self, other: &Self) -> bool {
        self.starts_with(other) || other.starts_with(self)
    }

    /// Whether they differ as two processes' prefixes do: in their first word, or first in a number.
    /// Those of one process differ too, where its logger gives each line's level or source file.
    pub fn is_sibling_of(&self, other: &Self) -> bool {
        let (one, other) =
            (self.0.split(|&byte| byte == b' '), other.0.split(|&byte| byte == b' '));
        let Some((place, (one, other))) =
            one.zip(other).enumerate().find(|(_, (one, other))| one != other)
        else {
            return false;
        };
        let is_number =
            |word: &[u8]| word.iter().all(|byte| byte.is_ascii_digit() || *byte == b':');
        let is_rest = one.starts_with(other) || other.starts_with(one);
        let is_word = |word: &[u8]| word.iter().any(u8::is_ascii_alphanumeric);
        is_word(one)
            && is_word(other)
            && ((place == 0 && !is_rest) || (is_number(one) && is_number(other)))
    }
}

/// No two processes of one log have the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ProcessId(pub u64);

/// Where a line is in its log, and among the lines of each prefix that it has.
#[derive(Clone, Debug, Default)]
pub struct Moment {
    /// Its place among all lines, those inside an envelope included.
    pub line: u64,
    /// How many lines each of those prefixes has had so far, the shortest prefix first.
    pub clocks: Vec<(ProcessId, u64)>,
}

impl Moment {
    /// The lines from `earlier` to this one. Only those count that have the prefix which the two
    /// share, so that it makes no difference how much other processes print meanwhile.
    pub fn since(&self, earlier: &Self) -> u64 {
        let shared = self.clocks.iter().rev().find_map(|(process, now)| {
            let (_, then) = earlier.clocks.iter().find(|(other, _)| other == process)?;
            Some((*now, *then))
        });
        let (now, then) = shared.unwrap_or((self.line, earlier.line));
        now.saturating_sub(then)
    }

    /// The moment of the same process's line `line`, which comes `own_lines` later.
    pub fn advanced(&self, line: u64, own_lines: u64) -> Self {
        let clocks = self.clocks.iter().map(|&(process, count)| (process, count + own_lines));
        Self { line, clocks: clocks.collect() }
    }
}
