//! All that is remembered of one process.

use super::counting::{Numbered, Undecided};
use super::readers::Readers;
use crate::log::report::{Assembler, Draft, Gatherer, UnreadLines};
use crate::model::distance;
use crate::model::prefix::{Prefix, ProcessId};
use crate::model::report::Finding;

/// What the processes have finished with.
#[derive(Clone)]
pub enum Closed {
    Report(Draft),
    /// With the place of its line among all lines.
    Remark(u64, Finding),
    /// The process has been forgotten.
    Process(ProcessId),
}

impl Closed {
    pub fn draft(&self) -> Option<&Draft> {
        if let Self::Report(draft) = self { Some(draft) } else { None }
    }

    pub fn draft_mut(&mut self) -> Option<&mut Draft> {
        if let Self::Report(draft) = self { Some(draft) } else { None }
    }
}

/// How sure it is that a prefix is a process's.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// One line has had it. That may be another process's line, with unfinished output before it.
    #[default]
    Doubtful,
    /// Several lines have had it.
    Recurring,
    /// It has printed a frame or a module.
    Established,
}

#[derive(Clone, Default)]
pub struct Process<'a> {
    pub id: ProcessId,
    pub prefix: Prefix,
    /// The place of the process with the longest prefix that this one goes on from.
    pub outer: Option<usize>,
    /// The part of `prefix` that is surely a process's, while the rest is not established.
    pub sure_part: Prefix,
    pub standing: Standing,
    pub readers: Readers<'a>,
    pub assembler: Assembler,
    pub gatherer: Gatherer,
    pub undecided: Option<Undecided>,
    /// Its latest frame, while the numbers at the ends of its prefixes count frames.
    pub count: Option<Numbered>,
    /// The lines that have had its prefix, whatever followed that.
    pub clock: u64,
    /// Until the clock shows this, a later crash may be judged by its distance from an earlier line.
    pub timed_until: u64,
    /// The place of its latest line among all lines.
    pub last_line: u64,
    /// Whether it was found to `listen` after that line.
    pub is_listening: bool,
}

impl Process<'_> {
    /// Whether a line that no format reads would make a difference to it.
    pub fn listens(&self) -> bool {
        self.gatherer.first_held().is_some() || self.awaits_more_than_rows()
    }

    /// Whether it listens only to learn where its rows of numbers end.
    pub fn only_counts_lines(&self) -> bool {
        self.gatherer.only_counts_lines() && !self.awaits_more_than_rows()
    }

    fn awaits_more_than_rows(&self) -> bool {
        self.assembler.is_open()
            || self.readers.expects_more()
            || self.undecided.is_some()
            || self.clock < self.timed_until
    }

    /// Whose its reports are, as far as that is sure.
    pub fn origin(&self) -> &Prefix {
        if self.standing == Standing::Established { &self.prefix } else { &self.sure_part }
    }

    /// The place among all lines of the first that may still be a part of a report.
    pub fn first_line(&self) -> Option<u64> {
        let waiting =
            self.undecided.iter().filter_map(|it| it.lines.first()).map(|it| &it.position);
        let unread = waiting.chain(self.gatherer.first_held()).map(|position| position.number);
        unread.chain(self.assembler.first_line()).min()
    }

    /// Where the first line that it still needs starts in the log.
    pub fn first_held(&self) -> Option<u64> {
        let waiting =
            self.undecided.iter().filter_map(|it| it.lines.first()).map(|it| &it.position);
        let unread = waiting.chain(self.gatherer.first_held()).map(|position| position.bytes.start);
        unread.chain(self.assembler.first_held()).min()
    }

    /// Closes its reports, and stops waiting for anything.
    pub fn finish(&mut self, closed: &mut Vec<Closed>) {
        self.assembler.finish();
        self.hand_over(closed);
        self.release_unread(closed);
        self.readers.give_up();
        self.timed_until = 0;
    }

    /// Hands over what it holds, and keeps its reports open from the line `line` on.
    pub fn cut(&mut self, line: u64, closed: &mut Vec<Closed>) {
        self.assembler.cut(line);
        self.hand_over(closed);
        self.release_unread(closed);
    }

    /// It no longer sees ordinary lines, so its next one is far from its last for all that is known.
    pub fn fall_silent(&mut self) {
        self.clock += distance::LONG_REPORT + 1;
        self.count = None;
    }

    pub fn release_unread(&mut self, closed: &mut Vec<Closed>) {
        let lines = self.gatherer.release();
        self.hand_over_unread(lines, closed);
    }

    pub fn hand_over_unread(&mut self, lines: Option<Box<UnreadLines>>, closed: &mut Vec<Closed>) {
        let Some(lines) = lines else { return };
        // A format that has read some of the same lines has the first say on them.
        self.assembler.close_doubtful();
        self.hand_over(closed);
        let draft = Draft {
            first_line: lines.start.line,
            unread: Some(lines),
            preamble: self.assembler.preamble.clone(),
            is_inside_report: self.assembler.is_in_promised_report(),
            ..Draft::default()
        };
        closed.push(self.signed(draft));
    }

    /// Passes on the reports that have ended.
    pub fn hand_over(&mut self, closed: &mut Vec<Closed>) {
        while !self.assembler.closed.is_empty() {
            let draft = self.assembler.closed.remove(0);
            closed.push(self.signed(draft));
        }
    }

    fn signed(&self, mut draft: Draft) -> Closed {
        draft.process = self.id;
        (draft.report.origin, draft.report.lead) = (self.origin().clone(), self.prefix.clone());
        Closed::Report(draft)
    }
}
