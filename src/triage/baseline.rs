//! The crashes that a team knows of, as a file that it keeps with its code.
//!
//! Users store these files, so every later release must read version 1 as this one does.

use std::collections::BTreeSet;
use std::fmt;

use super::incident::Incident;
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
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    kind: String,
    function: String,
    file: String,
    /// It also matches a program's name. Without one, any test matches.
    test: Option<String>,
}

impl Entry {
    /// What a crash is known by. It has no line and no caller, so it outlasts most edits.
    pub fn of(crash: &Incident) -> Self {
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

    fn matches(&self, own: &Self, crash: &Incident) -> bool {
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

#[derive(Clone, Default)]
pub struct Baseline {
    /// Each with whether a crash has matched it.
    entries: Vec<(Entry, bool)>,
    /// For the crashes that none matched.
    added: BTreeSet<Entry>,
}

impl Baseline {
    /// The error has the number of the line, and what is wrong with it.
    pub fn read(text: &str) -> Result<Self, (usize, String)> {
        let mut lines = text.lines().map(str::trim).zip(1..);
        match lines.next().and_then(|(first, _)| first.strip_prefix(VERSION_LEAD)) {
            Some(VERSION) => {}
            Some(_) => return Err((1, "a later release of symbolize wrote this baseline".into())),
            None => {
                return Err((
                    1,
                    format!(
                        "expected `{VERSION_LEAD}{VERSION}`; write a baseline with --format baseline"
                    ),
                ));
            }
        }
        let entry = |(line, number)| {
            let entry = Entry::read(line).ok_or_else(|| {
                (number, "expected `KIND | FUNCTION | FILE`, perhaps followed by ` | TEST`".into())
            })?;
            Ok((entry, false))
        };
        let entries =
            lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')).map(entry);
        Ok(Self { entries: entries.collect::<Result<_, _>>()?, added: BTreeSet::new() })
    }

    /// Whether some entry stands for `crash`.
    pub fn knows(&mut self, crash: &Incident) -> bool {
        let (own, mut is_known) = (Entry::of(crash), false);
        // Either side of a race may be the one that is caught.
        let rival = crash.rival_culprit().and_then(|frame| {
            let (function, file) =
                (field(&frame.normalized_name), field(&file_name(frame.location.as_ref()?)));
            Some(Entry { kind: own.kind.clone(), function, file, test: None })
        });
        let fits =
            |entry: &Entry| [&own].into_iter().chain(&rival).any(|it| entry.matches(it, crash));
        for (_, has_matched) in self.entries.iter_mut().filter(|(it, _)| fits(it)) {
            (*has_matched, is_known) = (true, true);
        }
        if !is_known && self.added.len() < limits::DISTINCT_CRASHES {
            self.added.insert(own);
        }
        is_known
    }

    /// The entries that no crash has matched.
    pub fn absent(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|(_, has_matched)| !has_matched).map(|(entry, _)| entry)
    }

    /// The entries that the new crashes would need.
    pub fn added(&self) -> impl Iterator<Item = &Entry> {
        self.added.iter()
    }
}

/// The file that holds this run's crashes: the entries that still occur, and the new ones.
impl fmt::Display for Baseline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{VERSION_LEAD}{VERSION}\n{LEGEND}")?;
        let kept =
            self.entries.iter().filter(|(_, has_matched)| *has_matched).map(|(entry, _)| entry);
        kept.chain(&self.added)
            .collect::<BTreeSet<_>>()
            .iter()
            .try_for_each(|entry| writeln!(f, "{entry}"))
    }
}
