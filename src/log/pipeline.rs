//! One log's way from the scanner to the output and the observer.

use std::io::{self, Write};
use std::time::Duration;

use super::edit::Editor;
use super::judge::{Judge, pause};
use super::outbox::Outbox;
use super::process::Closed;
use super::report::{Draft, HeldTrace, UnreadLines};
use super::scan::{Arrival, Pace, Scanned, Scanner};
use super::text::LineBuffer;
use crate::log::parse::Inlines;
use crate::model::frame::Frame;
use crate::model::report::Finding;

/// A live log that brings no frame for this long gets what is held, however much else it brings.
pub const PAUSE: Duration = Duration::from_millis(200);

/// Is told what the filter finds, and has no way to change the output. An error counts as one of writing.
pub trait Observer {
    fn see(&mut self, finding: &Finding) -> io::Result<()>;

    /// The log has paused, and these findings would follow if it had ended.
    fn foresee(&mut self, _findings: &mut dyn Iterator<Item = Finding>) -> io::Result<()> {
        Ok(())
    }
}

impl<F: FnMut(&Finding)> Observer for F {
    fn see(&mut self, finding: &Finding) -> io::Result<()> {
        self(finding);
        Ok(())
    }
}

#[derive(Default)]
pub struct Totals {
    pub frames: u64,
    /// Whether the output differs from the input, its encoding aside.
    pub is_changed: bool,
    /// The log is structured data, such as an `.ips` report, and had frames.
    pub is_data: bool,
    /// Lines that were copied unread, being past the limit on length.
    pub overlong_lines: u64,
}

/// What the scanner has allocated and the pipeline is done with. If the scanner has a thread of its own,
/// this is dropped there: two threads that share the allocator's lock can take longer than one does.
#[derive(Default)]
pub struct Spent {
    traces: Vec<Vec<HeldTrace>>,
    frames: Vec<Vec<Frame>>,
    lines: Vec<UnreadLines>,
    findings: Vec<Finding>,
}

/// The reports that were open at the latest pause, as they were judged then.
#[derive(Default)]
struct Rehearsal {
    drafts: Vec<Draft>,
    generation: u64,
    /// How far the log had been scanned.
    scanned: u64,
}

pub struct Pipeline<'a> {
    judge: Judge<'a>,
    editor: Editor<'a>,
    pace: Pace,
    outbox: Outbox,
    rehearsal: Rehearsal,
    /// How long the log has been waited for since its latest frame, while lines were held.
    waited: Duration,
    /// Its frames are those that the formats have read.
    totals: Totals,
    guessed_frames: u64,
}

impl<'a> Pipeline<'a> {
    pub fn new(judge: Judge<'a>, editor: Editor<'a>, pace: Pace) -> Self {
        let (outbox, rehearsal, waited, totals) = Default::default();
        Self { judge, editor, pace, outbox, rehearsal, waited, totals, guessed_frames: 0 }
    }

    /// Takes what the scanner has found in a stored log, and writes all that is due.
    pub fn advance(
        &mut self,
        mut scanned: Scanned,
        buffer: &mut LineBuffer,
        output: &mut dyn Write,
        observer: &mut dyn Observer,
    ) -> io::Result<Spent> {
        let spent = self.close_reports(&mut scanned, buffer, observer)?;
        self.write_until(scanned.settled, &scanned, buffer, output).map(|()| spent)
    }

    /// Has `scanner` read what has arrived in a live log after a wait of `waited`, and writes all that is due.
    pub fn advance_live(
        &mut self,
        scanner: &mut Scanner<'_>,
        buffer: &mut LineBuffer,
        (arrival, waited): (Arrival, Duration),
        output: &mut dyn Write,
        observer: &mut dyn Observer,
    ) -> io::Result<()> {
        let mut scanned = scanner.scan(buffer, arrival);
        let has_new_frames = scanned.frames > self.totals.frames;
        self.close_reports(&mut scanned, buffer, observer)?;
        let mut due = scanned.settled;
        let is_stalled = !has_new_frames && due.max(self.editor.written()) < scanned.end;
        self.waited = if is_stalled { self.waited + waited } else { Duration::ZERO };
        if arrival == Arrival::Pause || self.waited > PAUSE {
            self.rehearse_end(scanner, &scanned, buffer, observer)?;
            // Whoever waits at a prompt has to see it, although its line is not finished.
            due = if arrival == Arrival::Pause { buffer.end() } else { scanned.end };
            self.waited = Duration::ZERO;
        }
        self.write_until(due, &scanned, buffer, output)?;
        output.flush()
    }

    pub fn totals(self) -> Totals {
        Totals {
            frames: self.totals.frames + self.guessed_frames,
            is_changed: self.editor.is_changed,
            ..self.totals
        }
    }

    fn write_until(
        &mut self,
        due: u64,
        scanned: &Scanned,
        buffer: &mut LineBuffer,
        output: &mut dyn Write,
    ) -> io::Result<()> {
        self.editor.write_until(due, buffer, output)?;
        self.editor.forget_until(scanned.needed);
        buffer.forget_until(scanned.needed);
        Ok(())
    }

    fn close_reports(
        &mut self,
        scanned: &mut Scanned,
        buffer: &LineBuffer,
        observer: &mut dyn Observer,
    ) -> io::Result<Spent> {
        let mut spent = Spent::default();
        (self.totals.frames, self.totals.overlong_lines) = (scanned.frames, scanned.overlong_lines);
        self.totals.is_data |= scanned.is_data;
        scanned.replacements.drain(..).for_each(|it| self.editor.replace(it, buffer));
        for mut item in self.judged(std::mem::take(&mut scanned.closed), buffer) {
            if let Closed::Report(draft) = &mut item {
                self.editor.rewrite(draft, buffer, false);
                self.count(draft);
            }
            spent.traces.push(self.outbox.add(item));
        }
        spent.lines.append(&mut self.judge.spent_lines);
        self.editor.growth.drain(..).for_each(|(line, added)| self.outbox.grow(line, added));
        while let Some(mut finding) = self.outbox.take(scanned.first_open_line) {
            observer.see(&finding)?;
            if let Finding::Report(report) = &mut finding {
                // The list of its traces, and their answers, were allocated here.
                spent.frames.extend(
                    std::mem::take(&mut report.traces).into_iter().map(|trace| trace.frames),
                );
            }
            spent.findings.push(finding);
        }
        Ok(spent)
    }

    fn judged(&mut self, mut closed: Vec<Closed>, buffer: &LineBuffer) -> Vec<Closed> {
        let mut drafts = closed.iter().filter_map(Closed::draft);
        if drafts.any(|draft| !draft.traces.is_empty() || draft.unread.is_some()) {
            self.judge.refresh(self.pace == Pace::Live);
        }
        // A program is often rebuilt in the pause after its crash, before any line has ended the report.
        if self.rehearsal.generation != self.judge.generation {
            for draft in closed.iter_mut().filter_map(Closed::draft_mut) {
                if let Some(earlier) =
                    self.rehearsal.drafts.iter().find(|it| it.has_frames_of(draft))
                {
                    draft.traces.clone_from(&earlier.traces);
                }
            }
        }
        self.judge.judge(closed, buffer)
    }

    /// Lets out what would be sure if the log ended here. Nothing that later lines are read by changes.
    fn rehearse_end(
        &mut self,
        scanner: &Scanner<'_>,
        scanned: &Scanned,
        buffer: &LineBuffer,
        observer: &mut dyn Observer,
    ) -> io::Result<()> {
        let is_open = scanned.first_open_line.is_some() || !self.outbox.is_empty();
        let scanned = scanned.end;
        if !is_open || std::mem::replace(&mut self.rehearsal.scanned, scanned) == scanned {
            return Ok(());
        }
        self.judge.refresh(self.pace == Pace::Live);
        let experience = self.judge.experience.clone();
        let judged = self.judged(scanner.router.rehearse_finish(), buffer);
        self.judge.experience = experience;
        let drafts = judged.iter().filter_map(Closed::draft).cloned().collect();
        self.rehearsal = Rehearsal { drafts, generation: self.judge.generation, scanned };

        let mut outbox = self.outbox.clone();
        for mut item in judged {
            if let Closed::Report(draft) = &mut item {
                pause::withhold_unsure(draft);
                self.editor.rewrite(draft, buffer, true);
            }
            outbox.add(item);
        }
        observer.foresee(&mut std::iter::from_fn(|| outbox.take(None)))
    }

    fn count(&mut self, draft: &Draft) {
        for held in &draft.traces {
            if held.trace.is_guessed {
                self.guessed_frames += held.places.len() as u64;
            }
            let mut formats = held.places.first().into_iter().map(|it| it.found.frame_format);
            self.totals.is_data |= formats.any(|format| format.inlines == Inlines::AllAtOnce);
        }
    }
}
