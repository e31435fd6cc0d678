//! What the lists of distinct crashes have in common.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::paths::{tidy, working_folders};
use crate::model::source::Location;
use crate::triage::{Baseline, Group, Groups, Hits, StackFrame};
use crate::util::limits;
use crate::util::text::{counted, printable};

pub(super) const SETBACKS: &str = "Failures besides the crashes";
pub(super) const ABSENT: &str = "In the baseline, but not seen";

/// One bug: the crashes of one kind on one guilty line, whoever called it.
pub(super) struct Bug<'a> {
    /// The group that was seen first.
    pub group: &'a Group,
    pub count: u64,
    pub is_new: bool,
    /// They differ in the callers.
    pub signatures: BTreeSet<String>,
    pub tests: BTreeSet<&'a str>,
    /// By their positions on the command line.
    pub logs: BTreeMap<usize, Hits>,
}

impl<'a> Bug<'a> {
    pub fn of(group: &'a Group) -> Self {
        Self {
            group,
            count: group.count,
            is_new: group.is_new,
            signatures: [group.signature.to_string()].into(),
            tests: group.tests.iter().map(String::as_str).collect(),
            logs: group.logs.clone(),
        }
    }

    fn add(&mut self, other: Self) {
        if other.group.order < self.group.order {
            self.group = other.group;
        }
        self.count += other.count;
        self.signatures.extend(other.signatures);
        self.is_new |= other.is_new;
        self.tests.extend(other.tests);
        for (log, hits) in other.logs {
            self.logs.entry(log).and_modify(|own| own.add(hits)).or_insert(hits);
        }
    }

    /// `Cart.Add, Cart.Pay and others`, if a test is known.
    pub fn tests(&self) -> Option<String> {
        const SHOWN: usize = 5;
        let shown = self.tests.iter().take(SHOWN).copied().collect::<Vec<_>>().join(", ");
        if shown.is_empty() {
            return None;
        }
        Some(if self.tests.len() > SHOWN { shown + " and others" } else { shown })
    }
}

/// The crashes of a run, ready to be written in any format.
pub struct CrashList<'a> {
    pub(super) groups: Vec<&'a Group>,
    /// The most frequent first, then in the order of the logs.
    pub(super) rows: Vec<Bug<'a>>,
    /// The one that the user gave.
    pub(super) baseline: Option<&'a Baseline>,
    pub(super) all: &'a Groups,
    /// The names of the working folder.
    roots: Vec<String>,
}

impl<'a> CrashList<'a> {
    pub fn new(groups: &'a Groups, baseline: Option<&'a Baseline>) -> Self {
        let roots = working_folders();
        let mut list =
            Self { groups: groups.sorted(), rows: Vec::new(), baseline, all: groups, roots };
        list.rows = list.bugs();
        list
    }

    fn bugs(&self) -> Vec<Bug<'a>> {
        let mut bugs: Vec<Bug<'a>> = Vec::new();
        let mut index_by_line = HashMap::default();
        for &group in &self.groups {
            if let Some(place) = group.first.culprit().place
                && place.line > 0
            {
                let line = (&group.first.kind, self.place(place));
                let index = *index_by_line.entry(line).or_insert(bugs.len());
                if let Some(earlier) = bugs.get_mut(index) {
                    earlier.add(Bug::of(group));
                    continue;
                }
            }
            bugs.push(Bug::of(group));
        }
        bugs.sort_by_key(|bug| (Reverse(bug.count), bug.group.order));
        bugs
    }

    /// `new` or `known`, if there is a baseline.
    pub(super) fn state(&self, row: &Bug<'_>) -> Option<&'static str> {
        let state = if row.is_new { "new" } else { "known" };
        self.baseline.is_some().then_some(state)
    }

    /// The baseline's entries that no longer occur.
    pub(super) fn absent(&self) -> Vec<String> {
        self.baseline.iter().flat_map(|it| it.absent()).map(ToString::to_string).collect()
    }

    /// What has gone wrong besides the crashes. Without a baseline, the runner's own status tells of that.
    pub(super) fn setbacks(&self) -> Vec<String> {
        if self.baseline.is_none() {
            return Vec::new();
        }
        let setbacks = self.all.setbacks.iter();
        setbacks.map(|(_, log, setback)| format!("{}: {setback}", self.log_path(log))).collect()
    }

    /// Those two lists under their titles, unless they are empty.
    pub(super) fn notes(&self) -> impl Iterator<Item = (&'static str, Vec<String>)> {
        [(SETBACKS, self.setbacks()), (ABSENT, self.absent())]
            .into_iter()
            .filter(|(_, it)| !it.is_empty())
    }

    /// `7 crashes, 2 distinct`
    pub(super) fn title(&self) -> String {
        let title = match self.all.total {
            0 => return "No crashes".into(),
            1 => "1 crash".into(),
            total => format!("{total} crashes, {} distinct", self.rows.len()),
        };
        let new = self.rows.iter().filter(|row| row.is_new).count();
        if self.baseline.is_some() { format!("{title}, {new} new") } else { title }
    }

    pub fn overflow(&self) -> Option<String> {
        if self.all.unlisted == 0 {
            return None;
        }
        let reports = counted(self.all.unlisted, "report");
        let limit = limits::DISTINCT_CRASHES;
        Some(format!("{reports} not listed, past the limit of {limit} distinct crashes"))
    }

    /// `path` from the working folder, if it lies in there.
    pub(super) fn relative(&self, path: &str) -> String {
        let path = tidy(path);
        let below = self.roots.iter().find_map(|root| path.strip_prefix(root));
        below.map(str::to_owned).unwrap_or(path)
    }

    /// `src/io.c:12`
    pub(super) fn place(&self, location: &Location) -> String {
        let path = self.relative(&location.file.path);
        if location.line == 0 { path } else { format!("{path}:{}", location.line) }
    }

    /// `logs/7.log:3`
    pub(super) fn first_seen(&self, group: &Group) -> String {
        format!("{}:{}", self.log_path(&group.log), group.first.log_line)
    }

    pub(super) fn log_path(&self, log: &str) -> String {
        printable(self.relative(log).as_bytes()).into_owned()
    }

    /// `logs/7.log:3` for the first `most` logs that have hit `bug`, and then how many more did.
    pub(super) fn logs(&self, bug: &Bug<'_>, most: usize) -> Vec<String> {
        let place = |(log, hits): (&usize, &Hits)| {
            format!("{}:{}", self.log_path(&self.all.log_names[log]), hits.first_line)
        };
        let mut logs: Vec<String> = bug.logs.iter().take(most).map(place).collect();
        if bug.logs.len() > most {
            logs.push(format!("and {} more", bug.logs.len() - most));
        }
        logs
    }

    /// The same as one text, if several logs have hit `bug`. One alone is named as the first.
    pub(super) fn several_logs(&self, bug: &Bug<'_>, most: usize) -> Option<String> {
        (bug.logs.len() > 1).then(|| self.logs(bug, most).join(", "))
    }

    /// A line for each in-app frame, such as `load src/io.c:12`, and one for each run of other
    /// frames. Each comes with its first frame's place among `frames`.
    pub(super) fn frames(&self, frames: &[StackFrame]) -> Vec<(usize, String)> {
        let mut depth = 0;
        let has_in_app = frames.iter().any(|frame| frame.is_in_app);
        let line = |run: &[StackFrame]| {
            let (first, label) = (depth, &run[0].short_label);
            depth += run.len();
            let text = match (&run[0].location, run.len() - 1) {
                (Some(location), 0) => format!("{label} {}", self.place(location)),
                (None, 0) => label.clone(),
                (_, more) => format!("{label} and {}", counted(more as u64, "more runtime frame")),
            };
            (first, text)
        };
        frames
            .chunk_by(|one, next| has_in_app && !one.is_in_app && !next.is_in_app)
            .map(line)
            .collect()
    }

    /// `Seen 3 times, first at logs/7.log:3`
    pub(super) fn frequency(&self, row: &Bug<'_>) -> String {
        let tests = row.tests().map(|tests| format!(", in {tests}")).unwrap_or_default();
        format!(
            "Seen {}, first at {}{tests}",
            counted(row.count, "time"),
            self.first_seen(row.group)
        )
    }
}

/// `assertion (size > 0) in load`
pub(super) fn caption(group: &Group) -> String {
    caption_with(group, |frame| &frame.short_label)
}

pub(super) fn caption_with(group: &Group, label: fn(&StackFrame) -> &String) -> String {
    let crash = &group.first;
    let mut caption = crash.kind.clone();
    if !crash.subject.is_empty() {
        caption += &format!(" ({})", crash.subject);
    }
    if let Some(frame) = crash.culprit().frame {
        caption += &format!(" in {}", label(frame));
    } else if let Some(function) = crash.headline_function() {
        caption += &format!(" in {function}");
    } else if let Some(program) = &crash.program
        && crash.is_bare()
    {
        caption += &format!(" in {program}");
    }
    caption
}

/// The headline, with `dir/..` dropped from the paths in it.
pub(super) fn headline(group: &Group) -> String {
    let word = |word: &str| if word.contains("/../") { tidy(word) } else { word.to_owned() };
    group.first.headline.split(' ').map(word).collect::<Vec<_>>().join(" ")
}
