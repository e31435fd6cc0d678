//! Takes what the filter finds in one log to the tallies, the crashes and the JSON.

use std::io::{self, Write};
use std::time::SystemTime;

use super::json_queue::JsonQueue;
use super::unresolved::UnresolvedFrames;
use crate::log::Observer;
use crate::model::report::Finding;
use crate::triage::{Blame, Cases, Crash, Setback};

/// A log's position on the command line, and its name there.
#[derive(Clone, Copy)]
pub struct LogName<'a> {
    pub index: usize,
    pub name: &'a str,
    /// What is found in it counts. It does not if another name of the file came before.
    pub is_counted: bool,
    /// When it was last written to, if it is a file.
    pub written_at: Option<SystemTime>,
}

pub struct LogObserver<'a> {
    /// Takes each crash of which nothing more can be said.
    add_crash: &'a dyn Fn(Crash),
    blame: &'a Blame,
    log: LogName<'a>,
    unresolved: UnresolvedFrames,
    /// `None` if nothing asks for crashes.
    cases: Option<Cases<'a>>,
    json: Option<JsonQueue<'a>>,
}

impl<'a> LogObserver<'a> {
    pub fn new(
        log: LogName<'a>,
        blame: &'a Blame,
        follows_crashes: bool,
        add_crash: &'a dyn Fn(Crash),
        json: Option<&'a mut dyn Write>,
    ) -> Self {
        let cases = follows_crashes.then(|| Cases::new(blame));
        let json = json.map(|out| JsonQueue::new(out, log.name));
        Self { add_crash, blame, log, unresolved: UnresolvedFrames::default(), cases, json }
    }

    pub fn finish(mut self) -> io::Result<(UnresolvedFrames, Vec<Setback>)> {
        let setbacks = self.cases.as_mut().map(Cases::finish).unwrap_or_default();
        self.close_until(u64::MAX)?;
        Ok((self.unresolved, setbacks))
    }

    fn count(&mut self, finding: &Finding) {
        let place = |line: u64| format!("{}:{line}", self.log.name);
        match finding {
            Finding::Report(report) => {
                for trace in &report.traces {
                    self.unresolved.count(trace, self.blame);
                    if trace.is_guessed {
                        self.unresolved.guessed.get_or_insert_with(|| place(trace.log_line));
                    }
                    if trace.is_retracted {
                        self.unresolved.retracted.get_or_insert_with(|| place(trace.log_line));
                    }
                }
            }
            Finding::Suspect { log_line } => {
                self.unresolved.suspect.get_or_insert_with(|| place(*log_line));
            }
            Finding::Advice(advice) => self.unresolved.advise(advice),
            Finding::Test(_) | Finding::Clue(_) => {}
        }
    }

    /// Closes the cases up to the one with the id `last`.
    fn close_until(&mut self, last: u64) -> io::Result<()> {
        let Some(cases) = &mut self.cases else { return Ok(()) };
        self.json.iter_mut().try_for_each(|json| json.write_until(last, cases))?;
        cases.close_until(last).for_each(self.add_crash);
        Ok(())
    }
}

impl Observer for LogObserver<'_> {
    fn see(&mut self, finding: &Finding) -> io::Result<()> {
        self.count(finding);
        let Some(cases) = &mut self.cases else { return Ok(()) };
        let memberships = cases.see(finding);
        if let (Finding::Report(report), Some(json)) = (finding, &mut self.json) {
            json.add(report, memberships, cases)?;
        }
        cases.overdue().map_or(Ok(()), |oldest| self.close_until(oldest))
    }

    fn foresee(&mut self, findings: &mut dyn Iterator<Item = Finding>) -> io::Result<()> {
        let (Some(json), Some(cases)) = (&mut self.json, &self.cases) else { return Ok(()) };
        let mut cases = cases.clone();
        for finding in findings {
            let memberships = cases.see(&finding);
            if let Finding::Report(report) = &finding {
                json.add_early(report, memberships, &cases)?;
            }
        }
        Ok(())
    }
}
