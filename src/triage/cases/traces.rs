//! Which case a trace belongs to, when it comes apart from its headline, and what it is to that case.

use std::sync::Arc;

use super::{Cases, Membership};
use crate::model::distance;
use crate::model::headline::{Introduces, Reporter};
use crate::model::report::{Report, Trace, TraceKind, TraceRole, gives_way};
use crate::triage::case::{Case, first_trace};
use crate::triage::echo::follows_result;
use crate::triage::stack::Stack;

impl Cases<'_> {
    /// The case whose headline has announced `report`, which has none.
    pub(super) fn introducer(&mut self, report: &Report) -> Option<usize> {
        // A logger, or a library such as UCX, puts a prefix before the headline and none before the frames.
        let has_longer_prefix =
            |case: &Case| case.origin.starts_with(&report.origin) && case.origin != report.origin;
        let (mut borrowers, owners): (Vec<usize>, Vec<usize>) = (0..self.open.len())
            .filter(|&index| self.open[index].would_introduce(report))
            .partition(|&index| has_longer_prefix(&self.open[index]));
        if let Some(&index) = owners.last() {
            let case = &mut self.open[index];
            if case.has_borrowed {
                case.has_borrowed = false;
                case.crash.stacks.clear();
            }
            // The native stack may follow an interpreter's own.
            if report.traces.iter().any(|trace| !gives_way(trace.format)) {
                case.introduces = Introduces::Nothing;
            }
            return Some(index);
        }
        borrowers.retain(|&index| !self.open[index].has_borrowed);
        let last = *borrowers.last()?;
        if let [first, _, ..] = borrowers[..] {
            let contest = self.open[first].contest.unwrap_or(self.open[first].id);
            for index in borrowers {
                self.open[index].contest = Some(contest);
            }
        }
        self.open[last].has_borrowed = true;
        Some(last)
    }

    /// The case that a shell or a test runner seems to have reported just before the trace in `report`.
    pub(super) fn announcer(&mut self, report: &Report) -> Option<usize> {
        let first = first_trace(report)?;
        let index = self.open.iter().rposition(|case| {
            if case.awaits_output {
                follows_result(&case.lead, &report.lead)
            } else {
                case.origin.is_related_to(&report.origin) && !case.lead.is_sibling_of(&report.lead)
            }
        })?;
        let case = &mut self.open[index];
        if !case.crash.stacks.is_empty() || case.is_superseded {
            return None;
        }
        let patience = if first.is_guessed { 2 * distance::CLOSE } else { distance::ADJACENT };
        if case.reporters == [Reporter::Shell] && case.distance_to(report) <= patience {
            // It was a handler that spoke in the shell's words.
            case.reporters = vec![Reporter::Handler];
            return Some(index);
        }
        case.awaits_output.then_some(index)
    }

    /// Gives the traces of `report` to the case at `index`.
    pub(super) fn add_traces(&mut self, index: usize, report: &Report) -> Vec<Membership> {
        let case = &mut self.open[index];
        let is_late = case.crash.stacks.is_empty()
            && case.first.stack_distance.is_some_and(|usual| case.distance_to(report) > usual);
        case.latest_report = report.start.line;
        case.end = report.end.clone();
        let is_under_headline = report.headline.is_some() || report.is_continued;
        let mut has_fault = report.is_continued;
        let mut is_first = true;
        let mut memberships = vec![None; report.traces.len()];
        for (trace, membership) in report.traces.iter().zip(&mut memberships) {
            if trace.kind == TraceKind::Aside {
                continue;
            }
            let role =
                trace.role.unwrap_or(if has_fault { TraceRole::Other } else { TraceRole::Fault });
            has_fault |= role == TraceRole::Fault && trace.kind == TraceKind::Stack;
            // A notice has announced one trace, and only titles make others a part of the same report.
            if !trace.is_disowned && (is_under_headline || is_first || trace.is_titled) {
                *membership = self.add_trace(index, trace, role);
            }
            is_first = false;
        }
        if is_late && let Some(stack) = self.open[index].crash.stacks.first_mut() {
            Arc::make_mut(stack).lose_top();
        }
        memberships
    }

    fn add_trace(&mut self, index: usize, trace: &Trace, role: TraceRole) -> Membership {
        let case = &mut self.open[index];
        if let Some(contest) = case.contest {
            if trace.role.is_none() && trace.continues_after == 0 {
                self.add_contested(contest, Stack::new(trace, TraceRole::Fault, self.blame));
            }
            return None;
        }
        if trace.continues_after == 0 {
            case.crash.add_stack(Stack::new(trace, role, self.blame));
        } else if let Some(start) = case.crash.stacks.last_mut()
            && start.depth == trace.continues_after
        {
            Arc::make_mut(start).extend(trace, self.blame);
            return Some((case.id, start.role));
        }
        Some((case.id, role))
    }

    /// It makes no difference whose a stack is if there is one for each, and all are the same.
    fn add_contested(&mut self, contest: u64, stack: Stack) {
        let mut rivals: Vec<&mut Case> =
            self.open.iter_mut().filter(|case| case.contest == Some(contest)).collect();
        let count = rivals.len();
        let Some(first) = rivals.first_mut() else { return };
        let stacks = &mut first.contested_stacks;
        if stacks.len() >= count {
            return;
        }
        stacks.push(stack);
        if count > 1
            && stacks.len() == count
            && stacks.iter().all(|stack| stack.has_frames_of(&stacks[0]))
        {
            let stacks = std::mem::take(stacks);
            for (case, stack) in rivals.into_iter().zip(stacks) {
                case.crash.add_stack(stack);
                case.contest = None;
                case.introduces = Introduces::Nothing;
            }
        }
    }

    /// Keeps the stack of a `report` that is no case's, for a headline that may follow it.
    pub(super) fn add_orphan(&mut self, report: &Report) {
        if let Some(stack) = self.orphans.add(report, self.blame)
            && let Some(case) = self.open.iter_mut().rfind(|case| case.origin == report.origin)
        {
            case.see_repeated(stack, report);
        }
    }
}
