//! The distinct crashes of a run.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::crash::Crash;
use super::setback::Setback;
use super::signature::{Signature, file_name};
use crate::model::headline::Class;
use crate::util::limits;

/// Pairs of a group and a log that are remembered. Later crashes are counted without their logs.
const LISTED_LOGS: usize = 1 << 20;

/// The crashes of one group in one log.
#[derive(Clone, Copy)]
pub struct Hits {
    pub count: u64,
    pub first_line: u64,
}

impl Hits {
    pub fn add(&mut self, other: Self) {
        self.count += other.count;
        self.first_line = self.first_line.min(other.first_line);
    }
}

/// The crashes that have one signature and one guilty line.
pub struct Group {
    pub signature: Signature,
    pub count: u64,
    /// Whether the baseline lacks any of them.
    pub is_new: bool,
    /// The first few by name.
    pub tests: BTreeSet<String>,
    /// By the logs' positions on the command line.
    pub logs: BTreeMap<usize, Hits>,
    /// The first of them, and the name of its log.
    pub first: Crash,
    pub log: String,
    /// The log's position on the command line, and the line in it.
    pub order: (usize, u64),
}

/// What tells apart the crashes of one signature, which has neither a line nor a program in it.
#[derive(PartialEq, Eq, Hash)]
enum Distinction {
    /// The guilty file and line, and the headline's line.
    Lines(Option<(String, u32)>, Option<u32>),
    /// With no stack and no place: its test and its program, or failing both its log.
    Origin(Option<String>, Option<String>, Option<usize>),
}

/// All crashes of a run, over all its logs.
#[derive(Default)]
pub struct Groups {
    groups: HashMap<(Signature, Distinction), Group>,
    pub total: u64,
    /// Crashes that the baseline lacks.
    pub new: u64,
    /// Crashes that came after the limit on distinct ones was reached, and fit none of those.
    pub unlisted: u64,
    /// The logs that had a crash, by their positions.
    pub log_names: HashMap<usize, String>,
    listed_logs: usize,
    pub logs_read: u64,
    /// Those of all logs, with or without a crash.
    pub folders: BTreeSet<String>,
    /// Each after its log's position and name, and in that order.
    pub setbacks: Vec<(usize, String, Setback)>,
}

impl Groups {
    pub fn add(&mut self, crash: Crash, is_new: bool, log_index: usize, log: &str) {
        self.total += 1;
        self.new += u64::from(is_new);
        let signature = crash.signature();
        let order = (log_index, crash.position);
        let key = (signature, distinction(&crash, log_index));
        if self.groups.len() >= limits::DISTINCT_CRASHES && !self.groups.contains_key(&key) {
            self.unlisted += 1;
            return;
        }
        let group = self.groups.entry(key).or_insert_with(|| Group {
            signature,
            count: 0,
            is_new,
            tests: BTreeSet::new(),
            logs: BTreeMap::new(),
            first: crash.clone(),
            log: log.into(),
            order,
        });
        group.count += 1;
        group.is_new |= is_new;
        group.tests.extend(crash.test.clone());
        if group.tests.len() > limits::REPORTED_TESTS {
            group.tests.pop_last();
        }
        let hits = Hits { count: 1, first_line: crash.log_line };
        if let Some(earlier) = group.logs.get_mut(&log_index) {
            earlier.add(hits);
        } else if self.listed_logs < LISTED_LOGS {
            self.listed_logs += 1;
            group.logs.insert(log_index, hits);
            self.log_names.entry(log_index).or_insert_with(|| log.into());
        }
        if order < group.order {
            group.first = crash;
            group.log = log.into();
            group.order = order;
        }
    }

    /// A log has been read to its end, and its runs had these `setbacks`.
    pub fn add_log(&mut self, log_index: usize, log: &str, setbacks: Vec<Setback>) {
        self.logs_read += 1;
        if self.folders.len() < limits::REMEMBERED {
            self.folders.insert(folder_of(log).into());
        }
        let place = self.setbacks.partition_point(|(index, ..)| *index < log_index);
        self.setbacks
            .splice(place..place, setbacks.into_iter().map(|it| (log_index, log.into(), it)));
        self.setbacks.truncate(limits::DISTINCT_CRASHES);
    }

    /// The most frequent first, then in the order of the logs.
    pub fn sorted(&self) -> Vec<&Group> {
        let mut groups: Vec<&Group> = self.groups.values().collect();
        groups.sort_by_key(|group| (Reverse(group.count), group.order));
        groups
    }
}

/// `log` without its own name.
pub fn folder_of(log: &str) -> &str {
    &log[..log.rfind(std::path::is_separator).map_or(0, |slash| slash + 1)]
}

fn distinction(crash: &Crash, log_index: usize) -> Distinction {
    if crash.is_bare() {
        let is_unknown = crash.test.is_none() && crash.program.is_none();
        return Distinction::Origin(
            crash.test.clone(),
            crash.program.clone(),
            is_unknown.then_some(log_index),
        );
    }
    // A recursion is one bug, on whichever of its lines the stack ran out.
    let place = if crash.class == Class::StackOverflow { None } else { crash.culprit().place };
    let rival = crash.rival_culprit().and_then(|frame| frame.location.as_ref());
    Distinction::Lines(
        // Either side of a race may be the one that is caught.
        place.into_iter().chain(rival).map(|place| (file_name(place), place.line)).min(),
        crash.decisive_place().map(|place| place.line),
    )
}
