//! The distinct crashes of a run.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::incident::Incident;
use super::signature::Signature;
use crate::util::limits;

pub struct Group {
    pub signature: Signature,
    pub count: u64,
    /// The first of them, and the name of its log.
    pub first: Incident,
    pub log: String,
    /// The log's position on the command line, and the line in it.
    order: (usize, u64),
}

#[derive(Default)]
pub struct Groups {
    /// A signature has no line in it, but without a stack, only the line tells two bugs apart.
    groups: HashMap<(Signature, Option<u32>), Group>,
    pub total: u64,
    /// Crashes that came after the limit on distinct ones was reached, and fit none of those.
    pub unlisted: u64,
}

impl Groups {
    pub fn add(&mut self, incident: Incident, log_index: usize, log: &str) {
        self.total += 1;
        let (signature, order) = (incident.signature(), (log_index, incident.line));
        let key = (signature, incident.decisive_place().map(|place| place.line));
        let is_full = self.groups.len() >= limits::DISTINCT_CRASHES;
        let count = match self.groups.get_mut(&key) {
            Some(group) if group.order <= order => return group.count += 1,
            Some(group) => group.count + 1,
            None if is_full => return self.unlisted += 1,
            None => 1,
        };
        self.groups
            .insert(key, Group { signature, count, first: incident, log: log.into(), order });
    }

    /// The most frequent first, then in the order of the logs.
    pub fn sorted(&self) -> Vec<&Group> {
        let mut groups: Vec<&Group> = self.groups.values().collect();
        groups.sort_by_key(|group| (Reverse(group.count), group.order));
        groups
    }
}
