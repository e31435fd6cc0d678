//! The crashes that a team knows of, as a file that it keeps with its code.
//!
//! Users store these files, so every later release must read version 1 as this one does.

use std::collections::BTreeSet;
use std::str::FromStr;
use std::{fmt, io};

use super::crash::Crash;
use super::signature::file_name;
use crate::util::limits;
use crate::util::text::{matches_glob, printable};

const VERSION_LEAD: &str = "# symbolize baseline v";
const VERSION: &str = "1";
const LEGEND: &str =
    "# kind | function | file | test (optional). In each, * stands for any text and - for none.";
const SEPARATOR: &str = " | ";
const NONE: &str = "-";

/// Each field is a glob.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    kind: String,
    function: String,
    file: String,
    /// It also matches a program's name. Without one, any test matches.
    test: Option<String>,
}

impl Entry {
    /// What a crash is known by. It has no line and no caller, so it outlasts most edits.
    pub fn of(crash: &Crash) -> Self {
        let (function, file) = (crash.guilty_function(), crash.culprit().0.map(file_name));
        // With neither, the entry would stand for every crash of its kind.
        let test = crash.test.as_deref().or(crash.program.as_deref()).unwrap_or(NONE);
        let test = (function.is_none() && file.is_none()).then(|| field(test));
        Self {
            kind: field(&crash.kind),
            function: field(function.unwrap_or(NONE)),
            file: field(file.as_deref().unwrap_or(NONE)),
            test,
        }
    }

    /// That, and for a data race the same for its other side, since either may be the one that is caught.
    fn all_of(crash: &Crash) -> Vec<Self> {
        let own = Self::of(crash);
        let rival = crash.rival_culprit().and_then(|frame| {
            let (function, file) =
                (field(&frame.normalized_name), field(&file_name(frame.location.as_ref()?)));
            Some(Self { kind: own.kind.clone(), function, file, test: None })
        });
        [own].into_iter().chain(rival).collect()
    }

    fn read(line: &str) -> Option<Self> {
        let fields: Vec<String> =
            line.replace('\t', " ").split(SEPARATOR).map(|it| it.trim().to_owned()).collect();
        let ([kind, function, file], test) = fields.split_first_chunk()?;
        let is_whole =
            test.len() <= 1 && fields.iter().all(|it| !it.is_empty() && !it.ends_with(" |"));
        is_whole.then(|| Self {
            kind: kind.clone(),
            function: function.clone(),
            file: file.clone(),
            test: test.first().cloned(),
        })
    }

    fn matches(&self, own: &Self, crash: &Crash) -> bool {
        let fits = |glob: &str, text: &str| matches_glob(glob, text.as_bytes());
        let names = [&crash.test, &crash.program].into_iter().flatten().map(|it| field(it));
        let mut names =
            names.chain((crash.test.is_none() && crash.program.is_none()).then(|| NONE.into()));
        fits(&self.kind, &own.kind)
            && fits(&self.function, &own.function)
            && fits(&self.file, &own.file)
            && self.test.as_ref().is_none_or(|glob| names.any(|name| fits(glob, &name)))
    }
}

/// Text from a log can neither end its field, start a comment or a CI command, nor widen a glob.
fn field(text: &str) -> String {
    let text = text.trim().replace('*', "∗").replace('|', "¦").replace('#', "♯");
    match text.strip_prefix("::") {
        _ if text.is_empty() => NONE.into(),
        Some(rest) => format!("∷{rest}"),
        None => text,
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields = [&self.kind, &self.function, &self.file].into_iter().chain(&self.test);
        f.write_str(&printable(
            fields.map(String::as_str).collect::<Vec<_>>().join(SEPARATOR).as_bytes(),
        ))
    }
}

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
                f.write_str("expected `KIND | FUNCTION | FILE`, perhaps followed by ` | TEST`")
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
    /// Each with whether a crash has matched it.
    entries: Vec<(Entry, bool)>,
    /// For the crashes that none matched.
    added: BTreeSet<Entry>,
}

impl FromStr for Baseline {
    type Err = BaselineError;

    fn from_str(text: &str) -> Result<Self, BaselineError> {
        let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..);
        match lines.next().and_then(|(first, _)| first.strip_prefix(VERSION_LEAD)) {
            Some(VERSION) => {}
            Some(_) => return Err(BaselineError::LaterVersion),
            None => return Err(BaselineError::NoVersion),
        }
        let entry =
            |(line, number)| Ok((Entry::read(line).ok_or(BaselineError::BadEntry(number))?, false));
        let entries =
            lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')).map(entry);
        Ok(Self { entries: entries.collect::<Result<_, _>>()?, added: BTreeSet::new() })
    }
}

impl Baseline {
    /// Whether some entry stands for `crash`, so that it is no new one.
    pub fn contains(&self, crash: &Crash) -> bool {
        let own = Entry::all_of(crash);
        self.entries.iter().any(|(entry, _)| own.iter().any(|own| entry.matches(own, crash)))
    }

    /// The same, and notes which entries have matched, or which one is lacking.
    pub(crate) fn record(&mut self, crash: &Crash) -> bool {
        let (own, mut is_known) = (Entry::all_of(crash), false);
        for (entry, has_matched) in &mut self.entries {
            if own.iter().any(|own| entry.matches(own, crash)) {
                (*has_matched, is_known) = (true, true);
            }
        }
        if !is_known && self.added.len() < limits::DISTINCT_CRASHES {
            self.added.extend(own.into_iter().next());
        }
        is_known
    }

    /// The entries that no crash has matched.
    pub(crate) fn absent(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|(_, has_matched)| !has_matched).map(|(entry, _)| entry)
    }

    /// The entries that the new crashes would need.
    pub(crate) fn added(&self) -> impl Iterator<Item = &Entry> {
        self.added.iter()
    }
}

impl Baseline {
    /// Writes the file for this run's crashes: the entries that still occur, and the new ones.
    pub(crate) fn write(&self, f: &mut dyn io::Write) -> io::Result<()> {
        writeln!(f, "{VERSION_LEAD}{VERSION}\n{LEGEND}")?;
        let kept =
            self.entries.iter().filter(|(_, has_matched)| *has_matched).map(|(entry, _)| entry);
        kept.chain(&self.added)
            .collect::<BTreeSet<_>>()
            .iter()
            .try_for_each(|entry| writeln!(f, "{entry}"))
    }
}
