//! Which of a record's other fields tell one process from another.
//!
//! A process id must keep two traces apart, while a time or a counter must not split one. Usual
//! names and values settle that. Any other field is judged by the records nearby: a process's label
//! stays the same or comes back, and a counter's never does.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};

use crate::log::parse::prefix::{PrefixKeys, SCOPE_MARK};
use crate::util::limits;

const OF_PROCESS: [&str; 9] =
    ["pid", "tid", "rank", "host", "container", "pod", "proc", "thread", "stream"];
const OF_RECORD: [&str; 15] = [
    "time", "stamp", "date", "cursor", "seq", "offset", "level", "severity", "priority", "caller",
    "line", "file", "func", "elapsed", "logger",
];
/// A verdict that rests on this many lines is final.
const ENOUGH_LINES: usize = 16;

#[derive(Clone, Copy)]
pub struct Label {
    key: u64,
    value: u64,
    /// Whether it is a process's, where its name or its value shows that.
    hint: Option<bool>,
    /// It counts only if most lines have it.
    is_loose: bool,
}

fn hash(value: impl std::hash::Hash) -> u64 {
    FixedState::default().hash_one(value)
}

impl Label {
    /// A field without a name is known by its column.
    pub(super) fn new((key, column): (&[u8], usize), value: &[u8], is_loose: bool) -> Self {
        let has = |name: &&str| {
            key.windows(name.len()).any(|part| {
                part[0] | 0x20 == name.as_bytes()[0] && part.eq_ignore_ascii_case(name.as_bytes())
            })
        };
        let is_in = |names: &[&str]| names.iter().any(has);
        let is_clock = |part: &[u8]| part[0].is_ascii_digit() && part[1] == b':' && part[4] == b':';
        let is_time = value.windows(5).any(is_clock);
        let hint = if is_time || is_in(&OF_RECORD) {
            Some(false)
        } else {
            is_in(&OF_PROCESS).then_some(true)
        };
        Self {
            key: if key.is_empty() { hash(column) } else { hash(key) },
            value: hash(value),
            hint,
            is_loose,
        }
    }

    /// For the text before a record, as `docker compose logs` writes it.
    pub(super) fn of_prefix(prefix: &[u8], keys: &PrefixKeys) -> Self {
        Self::of_key(&keys.key(prefix))
    }

    pub(super) fn of_key(key: &[u8]) -> Self {
        Self { key: 0, value: hash(key), hint: Some(true), is_loose: false }
    }

    fn sure_verdict(&self) -> Option<bool> {
        self.hint.filter(|&is_of_process| !(is_of_process && self.is_loose))
    }
}

#[derive(Default)]
pub struct Scopes {
    /// By a label's key, whether it is a process's.
    verdicts: HashMap<u64, bool>,
    /// The same, where too few lines were at hand for it to be final.
    guesses: HashMap<u64, bool>,
    /// The labels of the latest lines, while some verdict is open.
    recent: VecDeque<Arc<[Label]>>,
    /// Those and the next lines', and the line that they were gathered for.
    nearby: (u64, Vec<Arc<[Label]>>),
}

impl Scopes {
    /// Whether the lines that follow are needed to judge one of `labels`.
    pub fn needs_more(&self, labels: &[Label]) -> bool {
        labels
            .iter()
            .take(limits::LABELS)
            .any(|it| it.sure_verdict().is_none() && !self.verdicts.contains_key(&it.key))
    }

    /// Judges those of `labels` that have no verdict yet. `following` gives the next lines' labels.
    pub fn learn(
        &mut self,
        (labels, line): (&Arc<[Label]>, u64),
        following: impl FnOnce() -> Vec<Arc<[Label]>>,
    ) {
        if self.nearby.0 != line && self.needs_more(labels) {
            self.recent.push_back(Arc::clone(labels));
            self.nearby = (line, self.recent.iter().cloned().chain(following()).collect());
            if self.recent.len() >= ENOUGH_LINES {
                self.recent.pop_front();
            }
            if self.verdicts.len() + self.guesses.len() >= limits::REMEMBERED {
                (self.verdicts, self.guesses) = Default::default();
            }
        }
        let nearby = &self.nearby.1;
        for label in labels.iter().take(limits::LABELS).filter(|it| it.sure_verdict().is_none()) {
            if !self.verdicts.contains_key(&label.key) {
                let verdicts = if nearby.len() >= ENOUGH_LINES {
                    &mut self.verdicts
                } else {
                    &mut self.guesses
                };
                verdicts.insert(label.key, judge(label, nearby));
            }
        }
    }

    /// Bytes that only the lines of one process share, by what has been learnt so far.
    pub fn scope(&self, labels: &[Label]) -> Vec<u8> {
        let mut scope = None;
        for label in labels.iter().take(limits::LABELS) {
            let learnt = || self.verdicts.get(&label.key).or(self.guesses.get(&label.key)).copied();
            if label.sure_verdict().or_else(learnt) == Some(true) {
                scope = Some(hash((scope, label.key, label.value)));
            }
        }
        scope.map(|scope| [&[SCOPE_MARK][..], &scope.to_le_bytes()].concat()).unwrap_or_default()
    }
}

fn judge(label: &Label, nearby: &[Arc<[Label]>]) -> bool {
    let own = |labels: &Arc<[Label]>| {
        Some(labels.iter().take(limits::LABELS).find(|it| it.key == label.key)?.value)
    };
    let mut values: Vec<u64> = nearby.iter().filter_map(own).collect();
    let lines = nearby.iter().filter(|labels| label.is_loose || !labels.is_empty()).count();
    let is_common = values.len() > usize::from(label.is_loose) && 2 * values.len() > lines;
    values.dedup();
    let comes_back = values.iter().collect::<HashSet<_>>().len() < values.len();
    is_common && label.hint.unwrap_or(values.len() == 1 || comes_back)
}
