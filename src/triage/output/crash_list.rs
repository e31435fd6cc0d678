//! What the lists of distinct crashes have in common.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use crate::model::source::Location;
use crate::triage::{Baseline, Group, Groups, Hits, StackFrame};
use crate::util::limits;
use crate::util::text::{counted, is_absolute, is_windows_path, printable};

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
        self.group = if other.group.order < self.group.order { other.group } else { self.group };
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
        (!shown.is_empty())
            .then(|| if self.tests.len() > SHOWN { shown + " and others" } else { shown })
    }
}

pub struct CrashList<'a> {
    pub(super) groups: Vec<&'a Group>,
    /// The most frequent first, then in the order of the logs.
    pub(super) rows: Vec<Bug<'a>>,
    /// The one that the user gave.
    pub(super) baseline: Option<&'a Baseline>,
    pub(super) all: &'a Groups,
    /// The working folder as the system and as the shell name it, each with its last slash.
    roots: Vec<String>,
}

impl<'a> CrashList<'a> {
    pub fn new(groups: &'a Groups, baseline: Option<&'a Baseline>) -> Self {
        let current = std::env::current_dir().ok();
        let resolved = |path: &std::path::Path| path.canonicalize().ok();
        let by_shell = std::env::var_os("PWD").map(std::path::PathBuf::from);
        let by_shell =
            by_shell.filter(|path| resolved(path) == current.as_deref().and_then(resolved));
        let root = |path: std::path::PathBuf| {
            Some(tidy(path.to_str()?).trim_end_matches('/').to_owned() + "/")
        };
        // Bazel builds in a sandbox, and records this name for the workspace.
        let roots = current
            .into_iter()
            .chain(by_shell)
            .filter_map(root)
            .chain(["/proc/self/cwd/".into()])
            .collect();
        let mut report =
            Self { groups: groups.sorted(), rows: Vec::new(), baseline, all: groups, roots };
        let mut by_line = HashMap::default();
        for &group in &report.groups {
            let place = group.first.culprit().0.filter(|place| place.line > 0);
            let key = place.map(|place| (&group.first.kind, report.place(place)));
            let next = report.rows.len();
            match report.rows.get_mut(key.map_or(next, |key| *by_line.entry(key).or_insert(next))) {
                Some(row) => row.add(Bug::of(group)),
                None => report.rows.push(Bug::of(group)),
            }
        }
        report.rows.sort_by_key(|row| (Reverse(row.count), row.group.order));
        report
    }

    /// `new` or `known`, if there is a baseline.
    pub(super) fn state(&self, row: &Bug<'_>) -> Option<&'static str> {
        self.baseline.map(|_| if row.is_new { "new" } else { "known" })
    }

    /// The baseline's entries that no longer occur.
    pub(super) fn absent(&self) -> Vec<String> {
        self.baseline.iter().flat_map(|it| it.absent()).map(ToString::to_string).collect()
    }

    /// What has gone wrong besides the crashes. Without a baseline, the runner's own status tells of that.
    pub(super) fn setbacks(&self) -> Vec<String> {
        let setbacks = self.all.setbacks.iter().filter(|_| self.baseline.is_some());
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
        let (reports, limit) = (counted(self.all.unlisted, "report"), limits::DISTINCT_CRASHES);
        (self.all.unlisted > 0)
            .then(|| format!("{reports} not listed, past the limit of {limit} distinct crashes"))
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
        let more = bug.logs.len().checked_sub(most).filter(|&more| more > 0);
        let more = more.map(|more| format!("and {more} more"));
        bug.logs.iter().take(most).map(place).chain(more).collect()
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
    if let (_, Some(frame)) = crash.culprit() {
        caption += &format!(" in {}", label(frame));
    } else if let Some(function) = crash.headline_function() {
        caption += &format!(" in {function}");
    } else if let Some(program) = crash.program.as_ref().filter(|_| crash.is_bare()) {
        caption += &format!(" in {program}");
    }
    caption
}

/// The headline, with `dir/..` dropped from the paths in it.
pub(super) fn headline(group: &Group) -> String {
    let word = |word: &str| if word.contains("/../") { tidy(word) } else { word.to_owned() };
    group.first.headline.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

/// `path` with forward slashes, and without `.` and `..` where they can go.
fn tidy(path: &str) -> String {
    let is_windows = cfg!(windows) || is_windows_path(path.as_bytes());
    let path = if is_windows { path.replace('\\', "/") } else { path.to_owned() };
    let is_rooted = is_absolute(path.as_bytes());
    let mut parts: Vec<&str> = Vec::new();
    for (index, part) in path.split('/').enumerate() {
        match part {
            "" if index == 0 => parts.push(part),
            "" | "." => {}
            ".." if is_rooted && parts.len() == 1 => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
