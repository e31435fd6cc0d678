//! The distinct crashes of a run.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::HashMap;

use super::crash::Crash;
use super::signature::{Signature, file_name};
use crate::model::headline::Class;
use crate::util::limits;

/// The crashes that have one signature and one guilty line.
pub struct Group {
    pub signature: Signature,
    pub count: u64,
    /// Whether the baseline lacks any of them.
    pub is_new: bool,
    /// The first few by name.
    pub tests: BTreeSet<String>,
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

#[derive(Default)]
pub struct Groups {
    groups: HashMap<(Signature, Distinction), Group>,
    pub total: u64,
    /// Crashes that the baseline lacks.
    pub new: u64,
    /// Crashes that came after the limit on distinct ones was reached, and fit none of those.
    pub unlisted: u64,
}

impl Groups {
    pub fn add(&mut self, crash: Crash, is_new: bool, log_index: usize, log: &str) {
        self.total += 1;
        self.new += u64::from(is_new);
        let (signature, order) = (crash.signature(), (log_index, crash.position));
        let key = (signature, detail(&crash, log_index));
        let (mut count, mut was_new, mut tests) = (0, false, BTreeSet::new());
        let test = crash.test.clone();
        let (first, log, order) = match self.groups.remove(&key) {
            None if self.groups.len() >= limits::DISTINCT_CRASHES => return self.unlisted += 1,
            None => (crash, log.into(), order),
            Some(group) => {
                (count, was_new, tests) = (group.count, group.is_new, group.tests);
                if group.order <= order {
                    (group.first, group.log, group.order)
                } else {
                    (crash, log.into(), order)
                }
            }
        };
        tests.extend(test);
        if tests.len() > limits::REPORTED_TESTS {
            tests.pop_last();
        }
        self.groups.insert(
            key,
            Group {
                signature,
                count: count + 1,
                is_new: is_new || was_new,
                tests,
                first,
                log,
                order,
            },
        );
    }

    /// The most frequent first, then in the order of the logs.
    pub fn sorted(&self) -> Vec<&Group> {
        let mut groups: Vec<&Group> = self.groups.values().collect();
        groups.sort_by_key(|group| (Reverse(group.count), group.order));
        groups
    }
}

fn detail(crash: &Crash, log_index: usize) -> Distinction {
    if crash.is_bare() {
        let is_unknown = crash.test.is_none() && crash.program.is_none();
        return Distinction::Origin(
            crash.test.clone(),
            crash.program.clone(),
            is_unknown.then_some(log_index),
        );
    }
    // A recursion is one bug, on whichever of its lines the stack ran out.
    let place = crash.culprit().0.filter(|_| crash.class != Class::StackOverflow);
    let rival = crash.rival_culprit().and_then(|frame| frame.location.as_ref());
    Distinction::Lines(
        // Either side of a race may be the one that is caught.
        place.into_iter().chain(rival).map(|place| (file_name(place), place.line)).min(),
        crash.decisive_place().map(|place| place.line),
    )
}
