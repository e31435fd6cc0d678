//! `--format json` for one log: each trace is written once its crash has its final signature.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, Write};

use crate::model::report::{Report, Trace, TraceKind};
use crate::triage::output::json::JsonTrace;
use crate::triage::{Cases, Membership};
use crate::util::limits;

struct Waiting {
    json: JsonTrace,
    membership: Membership,
    /// Its place among all lines and in its report, which tell it from other traces.
    id: (u64, usize),
    frames: usize,
}

pub struct JsonQueue<'a> {
    out: &'a mut dyn Write,
    log: &'a str,
    waiting: VecDeque<Waiting>,
    /// How many frames of a trace were written during a pause, before its report had ended.
    written_early: BTreeMap<(u64, usize), usize>,
}

impl<'a> JsonQueue<'a> {
    pub fn new(out: &'a mut dyn Write, log: &'a str) -> Self {
        Self { out, log, waiting: VecDeque::new(), written_early: BTreeMap::new() }
    }

    pub fn add(
        &mut self,
        report: &Report,
        memberships: Vec<Membership>,
        cases: &Cases<'_>,
    ) -> io::Result<()> {
        self.waiting.extend(self.unwritten(report, memberships)?);
        self.written_early = self.written_early.split_off(&(report.start.line, 0));
        let count = self.waiting.len();
        let is_due =
            |place: usize, id| count - place > limits::PROCESSES || cases.is_settled(id, report);
        self.write_while(cases, is_due)
    }

    /// Writes the traces up to the last one of the case `id`, which is about to be closed.
    pub fn write_until(&mut self, id: u64, cases: &Cases<'_>) -> io::Result<()> {
        let last =
            self.waiting.iter().rposition(|it| it.membership.is_some_and(|(own, _)| own <= id));
        self.write_while(cases, |place, _| Some(place) <= last)
    }

    /// Writes a report that has not ended, if a pause lets it out.
    pub fn add_early(
        &mut self,
        report: &Report,
        memberships: Vec<Membership>,
        cases: &Cases<'_>,
    ) -> io::Result<()> {
        let is_sure = |(trace, membership): (&Trace, &Membership)| {
            let has_final_signature = match *membership {
                Some((id, _)) => !report.is_unfinished && cases.is_settled(id, report),
                None => true,
            };
            trace.withheld.is_empty() && has_final_signature
        };
        if !report.traces.iter().zip(&memberships).all(is_sure) {
            return Ok(());
        }
        for trace in self.unwritten(report, memberships)? {
            self.written_early.insert(trace.id, trace.frames);
            self.write(&trace, cases)?;
        }
        self.out.flush()
    }

    fn unwritten(&self, report: &Report, memberships: Vec<Membership>) -> io::Result<Vec<Waiting>> {
        let mut all = Vec::new();
        for (index, (trace, membership)) in report.traces.iter().zip(memberships).enumerate() {
            let id = (trace.line, index);
            let frames = trace.frames.len();
            let written = self.written_early.get(&id).copied().unwrap_or(0);
            if trace.kind != TraceKind::Aside && written < frames {
                all.push(Waiting { json: JsonTrace::new(trace, written)?, membership, id, frames });
            }
        }
        Ok(all)
    }

    /// `is_due` is given a trace's place in the queue, and the id of its case.
    fn write_while(
        &mut self,
        cases: &Cases<'_>,
        is_due: impl Fn(usize, u64) -> bool,
    ) -> io::Result<()> {
        let mut place = 0;
        while let Some(next) =
            self.waiting.pop_front_if(|it| it.membership.is_none_or(|(id, _)| is_due(place, id)))
        {
            self.write(&next, cases)?;
            place += 1;
        }
        self.out.flush()
    }

    fn write(&mut self, trace: &Waiting, cases: &Cases<'_>) -> io::Result<()> {
        let crash = trace.membership.and_then(|(id, role)| Some((cases.crash(id)?, role)));
        trace.json.write(Some(self.log), crash, self.out)
    }
}
