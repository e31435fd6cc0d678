//! Puts what has been found in the order of the lines on which each starts.
//!
//! Reports end in another order than they start in. Whose crash a report is must not depend on that,
//! since it changes with what other processes print.

use std::collections::VecDeque;

use crate::log::process::Closed;
use crate::log::report::HeldTrace;
use crate::model::report::{Finding, Trace, TraceKind};

#[derive(Clone, Default)]
pub struct Outbox {
    /// Sorted by their places among all lines.
    findings: VecDeque<(u64, Finding)>,
    /// Lines that the rewriting has made more of, and by how many. Sorted too.
    growth: VecDeque<(u64, u64)>,
    /// The sum of the growth that has been taken from there.
    lines_added: u64,
}

impl Outbox {
    pub fn is_empty(&self) -> bool {
        self.findings.is_empty()
    }

    /// Returns what is left of a report's traces, which is of no more use.
    pub fn add(&mut self, item: Closed) -> Vec<HeldTrace> {
        let mut rest = Vec::new();
        let (line, finding) = match item {
            Closed::Report(mut draft) => {
                rest = draft.traces;
                let mut traces: Vec<_> =
                    rest.iter_mut().map(|held| std::mem::take(&mut held.trace)).collect();
                traces.sort_by_key(|trace| trace.line);
                // A handler may print the faulting address by itself, and the whole stack says more.
                for next in 1..traces.len() {
                    if is_repeated_in(&traces[next - 1], &traces[next]) {
                        traces.swap(next - 1, next);
                    }
                }
                draft.report.traces = traces;
                (draft.first_line, Finding::Report(draft.report))
            }
            Closed::Remark(line, finding) => (line, finding),
            Closed::Process(_) => return rest,
        };
        insert_sorted(&mut self.findings, line, finding);
        rest
    }

    pub fn grow(&mut self, line: u64, added: u64) {
        insert_sorted(&mut self.growth, line, added);
    }

    /// The next finding that starts before `open`, which is the first line of any report still open.
    pub fn take(&mut self, open: Option<u64>) -> Option<Finding> {
        let next = self.findings.pop_front_if(|(line, _)| open.is_none_or(|open| *line < open));
        let until = next.as_ref().map(|(line, _)| *line).or(open).unwrap_or(u64::MAX);
        while let Some((_, added)) = self.growth.pop_front_if(|(line, _)| *line < until) {
            self.lines_added += added;
        }
        let (_, mut finding) = next?;
        if let Finding::Report(report) = &mut finding {
            report.lines_added = self.lines_added;
        }
        Some(finding)
    }
}

fn is_repeated_in(lone: &Trace, stack: &Trace) -> bool {
    let ([only], TraceKind::Stack) = (&lone.frames[..], lone.kind) else { return false };
    only.address.is_some() && stack.frames.iter().skip(1).any(|frame| frame.address == only.address)
}

fn insert_sorted<T>(items: &mut VecDeque<(u64, T)>, line: u64, item: T) {
    if items.back().is_none_or(|(last, _)| *last <= line) {
        return items.push_back((line, item));
    }
    items.insert(items.partition_point(|(other, _)| *other <= line), (line, item));
}
