//! A bug's count by folder of logs, as a small bar chart. With a folder for each night, it shows when the bug began.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use foldhash::HashMap;

use super::crash_list::{Bug, CrashList};
use super::escape::Text;
use crate::triage::folder_of;

/// With more folders, neighbours share a bar.
const BARS: usize = 48;
const BAR_WIDTH: usize = 10;
const HEIGHT: u64 = 24;
/// A bar is no lower, so that one crash can be seen beside a thousand.
const LEAST_HEIGHT: u64 = 3;

/// The folders at the first level where the logs' paths differ, in the order of their names.
pub struct Timeline {
    names: Vec<String>,
    /// The place among those of each log that had a crash.
    of_log: HashMap<usize, usize>,
}

impl Timeline {
    pub fn of(report: &CrashList<'_>) -> Self {
        let split = |folder: &str| -> Vec<String> {
            report.log_path(folder).split('/').map(Into::into).collect()
        };
        let paths: Vec<Vec<String>> = report.all.folders.iter().map(|it| split(it)).collect();
        let is_shared = |&depth: &usize| {
            paths
                .iter()
                .all(|path| path.get(depth).is_some() && path.get(depth) == paths[0].get(depth))
        };
        let shared = (0..paths.first().map_or(0, Vec::len)).take_while(is_shared).count();
        let name = |path: &[String]| match path.get(shared) {
            Some(name) if !name.is_empty() => name.clone(),
            _ => ".".to_owned(),
        };
        let mut names: Vec<String> =
            paths.iter().map(|it| name(it)).collect::<BTreeSet<_>>().into_iter().collect();
        names.sort_by_cached_key(|name| in_counting_order(name));
        let places: HashMap<&String, usize> = names.iter().zip(0..).collect();
        let place = |log: &str| places.get(&name(&split(folder_of(log)))).copied();
        let logs = report.all.log_names.iter();
        let of_log = logs.filter_map(|(&index, log)| Some((index, place(log)?))).collect();
        Self { names, of_log }
    }

    /// The first and the last, if there are several.
    pub fn span(&self) -> Option<(&str, &str)> {
        let [first, .., last] = &self.names[..] else { return None };
        Some((first, last))
    }

    pub(super) fn first_with(&self, bug: &Bug<'_>) -> Option<&str> {
        if self.names.len() < 2 {
            return None;
        }
        let first = bug.logs.keys().filter_map(|log| self.of_log.get(log)).min()?;
        Some(&self.names[*first])
    }

    pub(super) fn write_chart(&self, bug: &Bug<'_>, out: &mut dyn Write) -> io::Result<()> {
        let Some(since) = self.first_with(bug) else { return Ok(()) };
        let in_bar = self.names.len().div_ceil(BARS);
        let mut bars: BTreeMap<usize, u64> = BTreeMap::new();
        for (log, hits) in &bug.logs {
            if let Some(folder) = self.of_log.get(log) {
                *bars.entry(folder / in_bar).or_default() += hits.count;
            }
        }
        let width = self.names.len().div_ceil(in_bar) * BAR_WIDTH;
        let most = bars.values().max();
        write!(
            out,
            r#"<svg viewBox="0 0 {width} {HEIGHT}" preserveAspectRatio="none" role="img" aria-label="Since {}">"#,
            Text(since)
        )?;
        for (bar, count) in &bars {
            let height = (count.saturating_mul(HEIGHT) / most.unwrap_or(count)).max(LEAST_HEIGHT);
            let (x, y) = (bar * BAR_WIDTH + 1, HEIGHT - height);
            let label = match self.names.chunks(in_bar).nth(*bar).unwrap_or_default() {
                [first, .., last] => format!("{first} to {last}"),
                one => one.concat(),
            };
            write!(out, r#"<rect x="{x}" y="{y}" width="{}" height="{height}">"#, BAR_WIDTH - 2)?;
            write!(out, "<title>{}: {count}</title></rect>", Text(&label))?;
        }
        write!(out, "</svg>")
    }
}

/// A key by which `run-9` comes before `run-10`.
fn in_counting_order(name: &str) -> Vec<(usize, Vec<u8>)> {
    let parts = name.as_bytes().chunk_by(|one, next| one.is_ascii_digit() == next.is_ascii_digit());
    let key = |part: &[u8]| {
        // A shorter number is a smaller one, and any number comes before a word.
        let rank = if part[0].is_ascii_digit() { part.len() } else { usize::MAX };
        (rank, part.to_vec())
    };
    parts.map(key).collect()
}
