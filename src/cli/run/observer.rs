//! Takes what the filter finds in one log to the tallies, the crashes and the JSON.

use std::collections::VecDeque;
use std::io::{self, Write};

use super::unresolved::UnresolvedFrames;
use crate::model::trace::Finding;
use crate::triage::output::json::Record;
use crate::triage::{Blame, Incident, Incidents};

/// Traces that may wait behind one whose crash has no signature yet.
const WAITING_TRACES: usize = 64;

/// A log's position on the command line, and its name there.
#[derive(Clone, Copy)]
pub struct LogName<'a> {
    pub index: usize,
    pub name: &'a str,
    /// What is found in it counts. It does not if another name of the file came before.
    pub is_counted: bool,
}

pub struct Observer<'a> {
    /// Takes each crash of which nothing more can be said.
    add_crash: &'a dyn Fn(Incident),
    blame: &'a Blame,
    log: LogName<'a>,
    unresolved: UnresolvedFrames,
    /// `None` if nothing asks for crashes.
    incidents: Option<Incidents<'a>>,
    json: Option<&'a mut dyn Write>,
    /// Each with the number of its crash.
    waiting: VecDeque<(Record, Option<u64>)>,
}

impl<'a> Observer<'a> {
    pub fn new(
        log: LogName<'a>,
        blame: &'a Blame,
        follows_crashes: bool,
        add_crash: &'a dyn Fn(Incident),
        json: Option<&'a mut dyn Write>,
    ) -> Self {
        let incidents = follows_crashes.then(|| Incidents::new(blame));
        let (unresolved, waiting) = Default::default();
        Self { add_crash, blame, log, unresolved, incidents, json, waiting }
    }

    pub fn see(&mut self, finding: Finding<'_>) -> io::Result<()> {
        match &finding {
            Finding::Trace(trace) => {
                self.unresolved.count(trace, self.blame);
                if trace.is_guessed {
                    self.unresolved
                        .guessed
                        .get_or_insert_with(|| format!("{}:{}", self.log.name, trace.log_line));
                }
            }
            Finding::Suspect { log_line } => {
                self.unresolved
                    .suspect
                    .get_or_insert_with(|| format!("{}:{log_line}", self.log.name));
            }
            Finding::Advice(advice) => self.unresolved.advise(advice),
            _ => {}
        }
        let Some(incidents) = &mut self.incidents else { return Ok(()) };
        match finding {
            Finding::Crash(crash) => {
                incidents.headline(crash);
                if incidents.is_crowded() {
                    self.sweep()?;
                }
            }
            Finding::Advice(_) | Finding::Suspect { .. } => {}
            Finding::Test(mark) => incidents.test(mark),
            Finding::Growth { line, added } => incidents.growth(line, added),
            Finding::Trace(trace) => {
                let crash = incidents.trace(&trace);
                if self.json.is_some() && !trace.is_aside {
                    self.waiting.push_back((Record::new(&trace)?, crash));
                    self.write_settled(trace.line)?;
                }
            }
        }
        Ok(())
    }

    fn sweep(&mut self) -> io::Result<()> {
        self.write_settled(u64::MAX)?;
        let finished = self.incidents.iter_mut().flat_map(Incidents::take_finished);
        finished.for_each(self.add_crash);
        Ok(())
    }

    /// The log has been read up to `line`.
    fn write_settled(&mut self, line: u64) -> io::Result<()> {
        let (Some(json), Some(incidents)) = (&mut self.json, &mut self.incidents) else {
            return Ok(());
        };
        while let Some((record, crash)) = self.waiting.front() {
            let is_settled = crash.is_none_or(|crash| incidents.is_settled(crash, line));
            if !is_settled && self.waiting.len() <= WAITING_TRACES {
                break;
            }
            let crash = crash.and_then(|crash| incidents.settle(crash));
            record.write(Some(self.log.name), crash, json)?;
            self.waiting.pop_front();
        }
        json.flush()
    }

    pub fn finish(mut self) -> io::Result<UnresolvedFrames> {
        self.write_settled(u64::MAX)?;
        let incidents = self.incidents.into_iter().flat_map(Incidents::into_all);
        incidents.for_each(self.add_crash);
        Ok(self.unresolved)
    }
}
