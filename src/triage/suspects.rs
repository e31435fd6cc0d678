//! Lines that name a fatal signal in words that no format knows. One is a headline if a stack follows it.

use std::collections::VecDeque;

use crate::model::clue::{Clue, Hint};
use crate::model::distance;
use crate::model::headline::Headline;
use crate::model::report::{Report, TraceKind};
use crate::util::limits;

/// The latest such line of each process.
#[derive(Clone, Default)]
pub struct Suspects(VecDeque<Clue>);

impl Suspects {
    pub fn add(&mut self, clue: &Clue) {
        self.0.retain(|earlier| earlier.origin != clue.origin);
        if self.0.len() >= limits::PROCESSES {
            self.0.pop_front();
        }
        self.0.push_back(clue.clone());
    }

    /// Gives the line just above `clue` its reason, if that is a suspect.
    pub fn complete(&mut self, clue: &Clue, subject: &str, message: &str) -> bool {
        let is_above = |it: &&mut Clue| it.origin == clue.origin && clue.at.since(&it.at) <= 1;
        let Some(Clue { hint: Hint::Headline(headline), .. }) = self.0.iter_mut().find(is_above)
        else {
            return false;
        };
        headline.subject = subject.into();
        headline.message = message.into();
        true
    }

    /// The headline that the stack in `report` confirms, and a report of just that headline.
    pub fn take_for(&mut self, report: &Report) -> Option<(Box<Headline>, Report)> {
        if !report.traces.iter().any(|it| it.kind == TraceKind::Stack && !it.is_disowned) {
            return None;
        }
        let is_above = |clue: &Clue| {
            clue.origin.is_related_to(&report.origin)
                && report.start.since(&clue.at) <= distance::ADJACENT
        };
        let clue = self.0.remove(self.0.iter().rposition(is_above)?)?;
        let Hint::Headline(headline) = clue.hint else { return None };
        Some((headline, Report::at(clue.origin, clue.at, clue.log_line)))
    }
}
