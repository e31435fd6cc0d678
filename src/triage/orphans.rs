//! Stacks that no headline has introduced. Some programs print the stack first, and a shell or a
//! test runner tells of their death afterwards.

use std::collections::VecDeque;

use super::blame::Blame;
use super::stack::Stack;
use crate::model::distance;
use crate::model::frame::Link;
use crate::model::headline::Headline;
use crate::model::prefix::{Moment, Prefix};
use crate::model::report::{Report, TraceKind, TraceRole};
use crate::util::limits;

#[derive(Clone)]
struct Orphan {
    origin: Prefix,
    stack: Stack,
    end: Moment,
}

/// The latest such stack of each process.
#[derive(Clone, Default)]
pub struct Orphans(VecDeque<Orphan>);

impl Orphans {
    /// Keeps the last stack of `report` in place of its process's earlier one, and returns it.
    pub fn add(&mut self, report: &Report, blame: &Blame) -> Option<&Stack> {
        let mut traces = report.traces.iter();
        let trace = traces.rfind(|it| matches!(it.kind, TraceKind::Stack | TraceKind::Alone))?;
        let earlier = self.remove(&report.origin);
        if trace.is_disowned {
            return None;
        }
        let is_continued = trace.continues_after > 0;
        // Another thread's line can cut a trace in two, and the second half would blame a caller.
        let follows_gap = trace.frames.first().is_some_and(|first| first.link == Link::Gap);
        let stack = match earlier {
            Some(mut stack) if is_continued || (follows_gap && stack.is_cut_short()) => {
                stack.extend(trace, blame);
                stack
            }
            None if is_continued => return None,
            _ => Stack::new(trace, TraceRole::Fault, blame),
        };
        if self.0.len() >= limits::PROCESSES {
            self.0.pop_front();
        }
        self.0.push_back(Orphan { origin: report.origin.clone(), stack, end: report.end.clone() });
        self.0.back().map(|orphan| &orphan.stack)
    }

    pub fn remove(&mut self, origin: &Prefix) -> Option<Stack> {
        let index = self.0.iter().position(|orphan| orphan.origin == *origin)?;
        self.0.remove(index).map(|orphan| orphan.stack)
    }

    /// The stack that a program printed just before `headline` told of its death.
    pub fn take_for(&mut self, headline: &Headline, report: &Report) -> Option<Stack> {
        let is_close = |orphan: &Orphan| {
            orphan.origin.is_related_to(&report.origin)
                && report.start.since(&orphan.end) <= distance::CLOSE + 1
        };
        let close: Vec<usize> = (0..self.0.len()).filter(|&it| is_close(&self.0[it])).collect();
        let own = close.iter().find(|&&index| self.0[index].origin == report.origin);
        if !headline.follows_stack && !headline.reporter.speaks_afterwards() {
            // The process has lived on after that stack, which is therefore no later crash's.
            if let Some(&index) = own {
                self.0.remove(index);
            }
            return None;
        }
        let index = match (own, &close[..]) {
            (Some(&index), _) | (None, &[index]) => index,
            _ => return None,
        };
        self.0.remove(index).map(|orphan| orphan.stack)
    }
}
