//! Follows the crashes of one log until nothing more can be said of them.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use super::blame::Blame;
use super::duplicate::{CLOSE_LINES, REPORT_LINES, is_duplicate};
use super::incident::Incident;
use super::running::RunningTests;
use super::signature::Signature;
use super::stack::Stack;
use crate::model::crash::{Class, Crash, Reporter};
use crate::model::test_mark::{Step, TestMark};
use crate::model::trace::{Trace, TraceRole};

/// How many of the latest crashes a headline may duplicate, as processes interleave.
const RECENT: usize = 64;
/// A trace without a headline belongs to a line about a signal that is this close.
const ADJACENT_LINES: u64 = 4;

/// A trace that no headline introduced.
struct Orphan {
    stack: Stack,
    last_line: u64,
}

pub struct Incidents<'a> {
    blame: &'a Blame,
    /// By the line of their first headline.
    open: BTreeMap<u64, Incident>,
    /// Each headline that may still get traces, by its line, with its incident's.
    headlines: BTreeMap<u64, (Weak<Crash>, u64)>,
    /// The line of a test's result that the test's output is yet to follow.
    test_result: Option<u64>,
    orphan: Option<Orphan>,
    tests: RunningTests,
    lines_added: u64,
    sweep_at: usize,
}

impl<'a> Incidents<'a> {
    pub fn new(blame: &'a Blame) -> Self {
        Self {
            blame,
            open: BTreeMap::new(),
            headlines: BTreeMap::new(),
            test_result: None,
            orphan: None,
            tests: RunningTests::default(),
            lines_added: 0,
            sweep_at: 2 * RECENT,
        }
    }

    pub fn headline(&mut self, crash: &Arc<Crash>) {
        let mut incident = Incident::new(crash, self.lines_added, self.blame);
        if incident.class != Class::NoCrash {
            incident.test = incident.test.take().or(self.tests.crash(&crash.prefix, crash.line));
        }
        let (reporter, orphan) = (incident.reporter(), self.orphan.take());
        if matches!(reporter, Reporter::TestResult | Reporter::TestStart) {
            self.test_result = None;
        }
        // An earlier test's crash lies behind its result.
        let reach = if reporter == Reporter::TestResult { 1 } else { RECENT };
        let mut recent = self.open.values_mut().rev().take(reach);
        if let Some(earlier) = recent.find(|earlier| is_duplicate(earlier, &incident)) {
            if !earlier.reporters.contains(&reporter) {
                earlier.reporters.push(reporter);
            }
            // A runner inside the program names the test more closely than one that started it.
            if crash.test.is_some() || (earlier.test.is_none() && reporter != Reporter::TestResult)
            {
                earlier.test = incident.test;
            }
            earlier.program = earlier.program.take().or(incident.program);
            earlier.last_line = earlier.last_line.max(crash.line);
            self.headlines.insert(crash.line, (Arc::downgrade(crash), earlier.line));
            return;
        }
        match self.test_result {
            None if reporter == Reporter::TestResult => self.test_result = Some(crash.line),
            Some(test_result) => {
                self.open.remove(&test_result);
                incident.reporters.push(Reporter::TestResult);
            }
            None => {}
        }
        if incident.class == Class::NoCrash {
            return;
        }
        let is_afterwards = crash.follows_stack
            || matches!(reporter, Reporter::Shell | Reporter::Launcher | Reporter::TestResult);
        let is_close = |orphan: &Orphan| orphan.last_line + CLOSE_LINES >= crash.line;
        if let Some(orphan) = orphan.filter(|orphan| is_afterwards && is_close(orphan)) {
            incident.add_stack(orphan.stack);
        }
        self.headlines.insert(crash.line, (Arc::downgrade(crash), crash.line));
        self.open.insert(crash.line, incident);
    }

    pub fn test(&mut self, mark: &TestMark) {
        self.tests.note(mark);
        let latest = self.open.values_mut().next_back().filter(|_| mark.step == Step::Crashed);
        if let Some(incident) = latest.filter(|it| mark.line <= it.last_line + REPORT_LINES) {
            incident.test.get_or_insert_with(|| mark.name.clone());
        }
    }

    /// Returns the number by which the trace's crash is known from now on.
    pub fn trace(&mut self, trace: &Trace<'_>) -> Option<u64> {
        let Some(crash) = trace.crash else {
            self.orphaned(trace);
            return None;
        };
        let (_, id) = self.headlines.get(&crash.line)?;
        self.open.get_mut(id)?.add(trace, self.blame);
        Some(*id)
    }

    fn orphaned(&mut self, trace: &Trace<'_>) {
        let last_line = trace.last_line + 1;
        if let Some(orphan) = self.orphan.as_mut().filter(|_| trace.continues_after > 0) {
            orphan.stack.extend(trace, self.blame);
            orphan.last_line = last_line;
        }
        if trace.is_aside || trace.continues_after > 0 {
            return;
        }
        let mut stack = Stack::new(trace, self.blame);
        stack.role = TraceRole::Fault;
        let announces_it = |incident: &&mut Incident| {
            let is_adjacent =
                (incident.line..=incident.line + ADJACENT_LINES).contains(&stack.line);
            incident.stacks.is_empty()
                && (self.test_result == Some(incident.line)
                    || (incident.reporters == [Reporter::Shell] && is_adjacent)
                    || (trace.is_guessed
                        && (incident.line..=incident.line + 2 * CLOSE_LINES).contains(&stack.line)))
        };
        match self.open.values_mut().next_back().filter(announces_it) {
            Some(incident) => {
                incident.add_stack(stack);
                incident.last_line = last_line;
                // It was a handler that spoke in the shell's words.
                if incident.reporters == [Reporter::Shell] {
                    incident.reporters = vec![Reporter::Handler];
                }
            }
            None => self.orphan = Some(Orphan { stack, last_line }),
        }
    }

    /// The trace at `line` has grown by `added` lines.
    pub fn growth(&mut self, line: u64, added: u64) {
        self.lines_added += added;
        for (_, incident) in self.open.range_mut(line + 1..) {
            incident.lines_added += added;
        }
    }

    /// Whether the signature of the crash `id` is final, now that the log is read up to `line`.
    pub fn is_settled(&self, id: u64, line: u64) -> bool {
        let may_change = |incident: &Incident| {
            incident.awaits_stack() && line <= incident.last_line + REPORT_LINES
        };
        !self.open.get(&id).is_some_and(may_change)
    }

    /// The crash `id` with its signature, which no later trace will change.
    pub fn settle(&mut self, id: u64) -> Option<(&Incident, Signature)> {
        let incident = self.open.get_mut(&id)?;
        let signature = incident.signature();
        incident.signature = Some(signature);
        Some((incident, signature))
    }

    pub fn is_crowded(&self) -> bool {
        self.headlines.len() >= self.sweep_at
    }

    /// Gives up the crashes that are not recent, and whose headlines the filter has let go of.
    pub fn take_finished(&mut self) -> Vec<Incident> {
        self.headlines.retain(|_, (crash, _)| crash.strong_count() > 0);
        self.sweep_at = 2 * self.headlines.len() + RECENT;
        let alive: foldhash::HashSet<u64> = self.headlines.values().map(|(_, id)| *id).collect();
        let recent = self.open.keys().nth_back(RECENT).copied().unwrap_or(0);
        let finished = self.open.extract_if(..recent, |id, _| !alive.contains(id));
        finished.map(|(_, incident)| incident).collect()
    }

    pub fn into_all(self) -> impl Iterator<Item = Incident> {
        self.open.into_values()
    }
}
