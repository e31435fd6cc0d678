//! The crashes that a team knows of, as a file that it keeps with its code.
//!
//! Users store these files, so every later release must read them as this one does. Version 2 has
//! added a fifth field, and an entry without that means the same in both.

mod entry;

use std::collections::BTreeSet;
use std::str::FromStr;
use std::{fmt, io};

use self::entry::{Entry, Traits};
use super::crash::Crash;
use crate::util::limits;

const VERSION_LEAD: &str = "# symbolize baseline v";
const VERSION: &str = "2";
const LEGEND: &str = "# kind | function | file | test (optional) | detail (optional). In each, * stands for any text and - for none.";
/// Version 1's, which is replaced when a file is written again.
const FIRST_LEGEND: &str =
    "# kind | function | file | test (optional). In each, * stands for any text and - for none.";

/// Why a text is no [`Baseline`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BaselineError {
    /// Its first line does not give the version of the format.
    NoVersion,
    /// A later release has written it.
    LaterVersion,
    /// The line with this number, counting from 1, is no entry.
    BadEntry(usize),
}

impl BaselineError {
    /// The number of the line that is at fault, from 1.
    pub fn line(self) -> usize {
        if let Self::BadEntry(line) = self { line } else { 1 }
    }
}

impl fmt::Display for BaselineError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoVersion => {
                write!(
                    f,
                    "expected `{VERSION_LEAD}{VERSION}`; write a baseline with --format baseline"
                )
            }
            Self::LaterVersion => f.write_str("a later release of symbolize wrote this baseline"),
            Self::BadEntry(_) => {
                f.write_str("expected `KIND | FUNCTION | FILE`, perhaps followed by ` | TEST`, and in version 2 by ` | DETAIL`")
            }
        }
    }
}

impl std::error::Error for BaselineError {}

/// The crashes that a team knows of. It is parsed from the text that `symbolize --format baseline` writes.
///
/// ```
/// # use trace_symbolizer::{Baseline, Symbolizer};
/// let baseline: Baseline = "# symbolize baseline v1\nSEGV | poke | segv.c\n".parse()?;
/// let symbolizer = Symbolizer::builder().search_dir("testdata/sanitizers/gcc").build()?;
/// let log = std::fs::File::open("testdata/sanitizers/gcc/segv.offline.log")?;
/// let crashes = symbolizer.filter().crashes(log)?;
/// assert!(baseline.contains(&crashes[0]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Baseline {
    /// All but the first line of the file.
    lines: Vec<BaselineLine>,
    /// The file's lines end with a carriage return too.
    has_returns: bool,
    /// For the crashes that no entry has matched.
    added: BTreeSet<Entry>,
}

#[derive(Clone, Debug)]
struct BaselineLine {
    text: String,
    /// A comment or an empty line has none.
    entry: Option<Entry>,
    has_matched: bool,
}

impl BaselineLine {
    fn read(text: &str, has_details: bool) -> Option<Self> {
        let words = text.trim();
        let is_comment = words.is_empty() || words.starts_with('#');
        let entry = if is_comment { None } else { Some(Entry::read(words, has_details)?) };
        Some(Self { text: text.into(), entry, has_matched: false })
    }
}

impl FromStr for Baseline {
    type Err = BaselineError;

    fn from_str(text: &str) -> Result<Self, BaselineError> {
        let mut lines = text.trim_start_matches('\u{feff}').lines().zip(1..);
        let has_details =
            match lines.next().and_then(|(it, _)| it.trim().strip_prefix(VERSION_LEAD)) {
                Some("1") => false,
                Some(VERSION) => true,
                Some(_) => return Err(BaselineError::LaterVersion),
                None => return Err(BaselineError::NoVersion),
            };
        let lines = lines
            .map(|(text, number)| {
                BaselineLine::read(text, has_details).ok_or(BaselineError::BadEntry(number))
            })
            .collect::<Result<_, _>>()?;
        Ok(Self { lines, has_returns: text.contains("\r\n"), added: BTreeSet::new() })
    }
}

impl Baseline {
    /// Whether some entry stands for `crash`, so that it is no new one.
    pub fn contains(&self, crash: &Crash) -> bool {
        let traits = Traits::of(crash);
        self.lines.iter().flat_map(|line| &line.entry).any(|entry| entry.matches(&traits))
    }

    /// The same, and notes which entries have matched, or which one is lacking.
    pub(crate) fn record(&mut self, crash: &Crash) -> bool {
        let traits = Traits::of(crash);
        let mut is_known = false;
        for line in &mut self.lines {
            if line.entry.as_ref().is_some_and(|entry| entry.matches(&traits)) {
                line.has_matched = true;
                is_known = true;
            }
        }
        if !is_known && self.added.len() < limits::DISTINCT_CRASHES {
            self.added.insert(Entry::of(&traits, crash.is_race()));
        }
        is_known
    }

    /// The entries that no crash has matched.
    pub(crate) fn absent(&self) -> impl Iterator<Item = &Entry> {
        self.lines.iter().filter(|line| !line.has_matched).flat_map(|line| &line.entry)
    }

    /// The entries that the new crashes would need.
    pub(crate) fn added(&self) -> impl Iterator<Item = &Entry> {
        self.added.iter()
    }

    /// Writes the file as it was, and then the new entries. `prunes` leaves out those that no crash has matched.
    pub(crate) fn write(&self, prunes: bool, out: &mut dyn io::Write) -> io::Result<()> {
        let ending = if self.has_returns { "\r\n" } else { "\n" };
        write!(out, "{VERSION_LEAD}{VERSION}{ending}")?;
        if self.lines.is_empty() {
            write!(out, "{LEGEND}{ending}")?;
        }
        for line in self.lines.iter().filter(|it| !prunes || it.entry.is_none() || it.has_matched) {
            let text = if line.text == FIRST_LEGEND { LEGEND } else { &line.text };
            write!(out, "{text}{ending}")?;
        }
        self.added.iter().try_for_each(|entry| write!(out, "{entry}{ending}"))
    }
}
