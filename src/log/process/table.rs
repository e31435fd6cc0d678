//! The processes of one log: finding them by their prefixes, their clocks, and the limits on them.

use std::ops::{Index, IndexMut};

use super::counting::Undecided;
use super::prefixes::SortedPrefixes;
use super::state::{Closed, Process, Standing};
use crate::log::parse::prefix::PrefixKeys;
use crate::log::text::LinePosition;
use crate::model::distance;
use crate::model::prefix::{Moment, Prefix, ProcessId};
use crate::util::limits;

/// A prefix is longer in some lines than in others, as its times and their padding change.
const SLACK_BYTES: usize = 24;
/// How often, in lines and in bytes, what is held is checked against its limits.
const EXPIRY_LINES: u64 = 64;
const EXPIRY_BYTES: u64 = 1 << 20;

#[derive(Clone)]
pub struct Processes<'a> {
    /// The first has the empty prefix, and is never forgotten. Its clock is the number of the line.
    all: Vec<Process<'a>>,
    prefixes: SortedPrefixes,
    /// How many processes wait to learn what their numbers count.
    undecided: usize,
    /// For the caller to take.
    pub closed: Vec<Closed>,
    listeners: usize,
    /// Some process may have nothing left that is worth remembering.
    needs_sweep: bool,
    /// The most bytes of a line that a known prefix has taken up.
    widest: usize,
    last_id: u64,
}

impl Default for Processes<'_> {
    fn default() -> Self {
        let all = vec![Process { standing: Standing::Established, ..Process::default() }];
        Self {
            all,
            prefixes: SortedPrefixes::default(),
            undecided: 0,
            closed: Vec::new(),
            listeners: 0,
            needs_sweep: false,
            widest: 0,
            last_id: 0,
        }
    }
}

impl<'a> Index<usize> for Processes<'a> {
    type Output = Process<'a>;

    fn index(&self, index: usize) -> &Self::Output {
        &self.all[index]
    }
}

impl IndexMut<usize> for Processes<'_> {
    fn index_mut(&mut self, index: usize) -> &mut Self::Output {
        &mut self.all[index]
    }
}

impl<'a> Processes<'a> {
    pub fn all(&self) -> &[Process<'a>] {
        &self.all
    }

    pub fn with_closed(&mut self, index: usize) -> (&mut Process<'a>, &mut Vec<Closed>) {
        (&mut self.all[index], &mut self.closed)
    }

    pub fn are_idle(&self) -> bool {
        self.listeners == 0
    }

    /// The one process that listens, if only one does.
    pub fn only_listener(&self) -> Option<usize> {
        if self.listeners != 1 {
            return None;
        }
        self.all.iter().position(|process| process.is_listening)
    }

    /// The place among all lines of the first that may still be a part of a report.
    pub fn first_line(&self) -> Option<u64> {
        self.all.iter().filter_map(Process::first_line).min()
    }

    /// Where the first line that is still needed starts in the log.
    pub fn first_held(&self) -> Option<u64> {
        self.all.iter().filter_map(Process::first_held).min()
    }

    /// The key of as much of a line as could hold a known prefix.
    pub fn key_of_line(&self, keys: &PrefixKeys, scope: &[u8], text: &[u8]) -> Vec<u8> {
        let is_waiting = self.undecided > 0;
        if self.all.len() == 1 && !is_waiting {
            return Vec::new();
        }
        let text = text.trim_ascii_start();
        let length = match self.widest {
            _ if is_waiting => text.len(),
            // The processes differ only in what their envelopes say.
            0 => 0,
            widest => text.len().min(widest + SLACK_BYTES),
        };
        keys.scoped_key(scope, &text[..length])
    }

    /// The process with the longest prefix that `key` starts with.
    pub fn nearest(&self, key: &[u8]) -> usize {
        self.prefixes.nearest(key)
    }

    pub fn with_key(&self, key: &[u8]) -> Option<usize> {
        self.prefixes.exactly(key)
    }

    /// The processes whose prefixes go on from that of the one at `index`.
    pub fn under(&self, index: usize) -> impl Iterator<Item = usize> {
        self.prefixes.under(self.all[index].prefix.key()).map(|rank| self.prefixes.place_at(rank))
    }

    /// The lines that wait for a verdict on the numbers of the process at `stem`.
    pub fn undecided(&mut self, stem: usize) -> &mut Undecided {
        self.undecided += usize::from(self.all[stem].undecided.is_none());
        self.all[stem].undecided.get_or_insert_default()
    }

    pub fn take_undecided(&mut self, stem: usize) -> Option<Undecided> {
        self.all[stem].undecided.take().inspect(|_| self.undecided -= 1)
    }

    /// `hint` is where it was last seen.
    pub fn place_of(&self, id: ProcessId, hint: usize) -> Option<usize> {
        if self.all.get(hint).is_some_and(|process| process.id == id) {
            return Some(hint);
        }
        self.all.iter().position(|process| process.id == id)
    }

    /// The process with `key`, which is made if there is none. `tagged` is the key of its line's
    /// tags, and `length` that of its prefix in the line `line`.
    pub fn found(&mut self, key: &[u8], tagged: &[u8], (length, line): (usize, u64)) -> usize {
        if let Some(known) = self.with_key(key) {
            return known;
        }
        // A launcher's tag gets a clock of its own, which all the programs under it share.
        let is_under_tags = key.starts_with(tagged);
        if is_under_tags && tagged.len() < key.len() {
            self.found(tagged, tagged, (length, line));
        }
        if self.all.len() > limits::PROCESSES {
            let oldest = (1..self.all.len()).min_by_key(|&at| {
                (
                    self.all[at].undecided.is_some(),
                    self.all[at].is_listening,
                    self.all[at].last_line,
                )
            });
            if let Some(oldest) = oldest {
                self.remove(oldest);
            }
        }
        let prefix = Prefix::new(key);
        let is_sure = tagged.starts_with(key);
        let (outer, index) = (self.nearest(key), self.all.len());
        let sure_part = if is_sure { prefix.clone() } else { self.all[outer].origin().clone() };
        self.last_id += 1;
        self.needs_sweep = true;
        self.widest = self.widest.max(length);
        let id = ProcessId(self.last_id);
        self.prefixes.set(&prefix, index);
        self.replace_outer(&prefix, outer, index);
        self.all.push(Process {
            id,
            prefix,
            outer: Some(outer),
            sure_part,
            last_line: line,
            ..Process::default()
        });
        index
    }

    /// Of the processes under `prefix`, those that were directly under `old` are now under `new`.
    fn replace_outer(&mut self, prefix: &Prefix, old: usize, new: usize) {
        for rank in self.prefixes.under(prefix.key()) {
            let outer = &mut self.all[self.prefixes.place_at(rank)].outer;
            if *outer == Some(old) {
                *outer = Some(new);
            }
        }
    }

    /// Moves all that is known of the process `alias` to the one at `index`, and returns the new place of that.
    pub fn merge(&mut self, alias: ProcessId, index: usize) -> usize {
        let id = self.all[index].id;
        let Some(at) = self.place_of(alias, 0) else { return index };
        let (readers, assembler) = (
            std::mem::take(&mut self.all[at].readers),
            std::mem::take(&mut self.all[at].assembler),
        );
        self.all[index].readers.absorb(readers);
        self.all[index].assembler.absorb(assembler);
        self.remove(at);
        self.place_of(id, index).unwrap_or(0)
    }

    /// Counts a line of the process at `index`, and leaves its moment in `now`.
    pub fn tick(&mut self, index: usize, line: u64, now: &mut Moment) {
        now.line = line;
        now.clocks.clear();
        let mut at = index;
        while at != 0 {
            let shorter = self.all[at].prefix.key().split_last();
            debug_assert_eq!(self.all[at].outer, shorter.map(|(_, key)| self.nearest(key)));
            let process = &mut self.all[at];
            process.clock += u64::from(process.is_listening);
            if process.last_line < line && process.standing == Standing::Doubtful {
                process.standing = Standing::Recurring;
            }
            process.last_line = process.last_line.max(line);
            if at != index {
                self.review(at);
            }
            now.clocks.insert(0, (self.all[at].id, self.all[at].clock));
            at = self.all[at].outer.unwrap_or(0);
        }
    }

    /// Shows a line of the process at `index` to those under it that hold rows of an unknown format.
    /// A part of such a row can look like a tag, and then the lines around its trace lack that.
    /// `tagged` gives the key of the line's own tags, which may be those of a process that is not known.
    pub fn interrupt_rows(
        &mut self,
        index: usize,
        (position, now): (&LinePosition, &Moment),
        tagged: impl Fn() -> Vec<u8>,
    ) {
        let tagged = std::cell::LazyCell::new(tagged);
        for rank in self.prefixes.under(self.all[index].prefix.key()) {
            let at = self.prefixes.place_at(rank);
            let process = &self.all[at];
            if process.gatherer.first_held().is_none() || !process.prefix.key().starts_with(&tagged)
            {
                continue;
            }
            let lines = self.all[at].gatherer.line((b"", false), position, now);
            self.all[at].hand_over_unread(lines, &mut self.closed);
            self.review(at);
        }
    }

    /// Sets the clocks of `moment` to those of the prefixes that `key` starts with.
    pub fn read_clocks(&self, key: &[u8], moment: &mut Moment) {
        let around = std::iter::successors(Some(self.nearest(key)), |&at| self.all[at].outer);
        moment.clocks.clear();
        moment.clocks.extend(
            around.take_while(|&at| at != 0).map(|at| (self.all[at].id, self.all[at].clock)),
        );
        moment.clocks.reverse();
    }

    /// Keeps the clocks of the process at `index` going for `lines` more lines.
    pub fn time(&mut self, mut index: usize, lines: u64) {
        while index != 0 {
            let process = &mut self.all[index];
            process.timed_until = process.timed_until.max(process.clock + lines);
            self.review(index);
            index = self.all[index].outer.unwrap_or(0);
        }
    }

    /// To be called when the process at `index` has had the line `line`.
    pub fn heard(&mut self, index: usize, line: u64) {
        let process = &mut self.all[index];
        process.last_line = process.last_line.max(line);
        process.hand_over(&mut self.closed);
        self.review(index);
    }

    pub fn review_all(&mut self) {
        (0..self.all.len()).for_each(|index| self.review(index));
    }

    fn review(&mut self, index: usize) {
        let process = &mut self.all[index];
        match (process.is_listening, process.listens()) {
            (false, true) => (process.is_listening, self.listeners) = (true, self.listeners + 1),
            (true, false) => {
                process.fall_silent();
                self.needs_sweep = true;
                (process.is_listening, self.listeners) = (false, self.listeners - 1);
            }
            _ => {}
        }
    }

    /// Forgets the prefixes of which nothing has come.
    pub fn sweep(&mut self) {
        if std::mem::take(&mut self.needs_sweep) {
            for index in (1..self.all.len()).rev() {
                if !self.all[index].is_listening && self.all[index].standing < Standing::Established
                {
                    self.remove(index);
                }
            }
        }
    }

    /// Lets go of what has been held for too long. Returns a process whose numbers have to be
    /// decided first, after which it is to be called again.
    pub fn expire(&mut self, now: &LinePosition) -> Option<usize> {
        let passes_mark =
            now.bytes.start.saturating_sub(2) / EXPIRY_BYTES != now.bytes.end / EXPIRY_BYTES;
        if self.are_idle() || !(now.number.is_multiple_of(EXPIRY_LINES) || passes_mark) {
            return None;
        }
        for index in (0..self.all.len()).rev() {
            let process = &mut self.all[index];
            let is_overdue = process
                .first_line()
                .is_some_and(|first| now.number.saturating_sub(first) > limits::HELD_LINES)
                || process
                    .first_held()
                    .is_some_and(|first| now.bytes.end - first > limits::HELD_BYTES);
            // Ordinary text gives rise to many processes that have only one line.
            let is_slight = process.standing == Standing::Doubtful
                && (process.sure_part != process.prefix || process.timed_until == 0);
            let patience = if is_slight { distance::INTRODUCTION } else { limits::HELD_LINES };
            let is_silent =
                process.is_listening && now.number.saturating_sub(process.last_line) > patience;
            if (is_overdue || is_silent) && process.undecided.is_some() {
                return Some(index);
            } else if is_silent {
                process.finish(&mut self.closed);
            } else if is_overdue {
                process.cut(now.number, &mut self.closed);
            }
            self.review(index);
        }
        None
    }

    /// Hands over all that is held, because of a limit. The reports go on from the line `line`.
    pub fn cut(&mut self, line: u64) {
        self.all.iter_mut().for_each(|process| process.cut(line, &mut self.closed));
        self.review_all();
    }

    pub fn finish(&mut self) {
        self.all.iter_mut().for_each(|process| process.finish(&mut self.closed));
        self.review_all();
    }

    fn remove(&mut self, index: usize) {
        self.take_undecided(index);
        let prefix = self.all[index].prefix.clone();
        self.replace_outer(&prefix, index, self.all[index].outer.unwrap_or(0));
        self.prefixes.remove(&prefix);
        let mut process = self.all.swap_remove(index);
        if let Some(moved) = self.all.get(index).map(|moved| moved.prefix.clone()) {
            self.prefixes.set(&moved, index);
            self.replace_outer(&moved, self.all.len(), index);
        }
        process.finish(&mut self.closed);
        self.listeners -= usize::from(process.is_listening);
        self.closed.push(Closed::Process(process.id));
        if self.all.len() == 1 {
            self.widest = 0;
        }
    }
}
