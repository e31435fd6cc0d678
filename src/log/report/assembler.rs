//! The reports that one process has open, and which of them a trace belongs to.

use super::draft::{Draft, FramePlace, HeldTrace};
use super::modules::AnnouncedModules;
use super::open::{OpenReport, Source};
use super::preamble::Preamble;
use super::registers;
use super::torn::Interlude;
use super::trace::{OpenTrace, Succession};
use crate::log::parse::{Addendum, Detail, FrameMatch, Heading, PcRule};

use crate::model::distance;
use crate::model::frame::{Link, PcKind};
use crate::model::headline::{Headline, Introduces};
use crate::model::module_map::Mapping;

use crate::model::report::{TraceKind, TraceRole};

use crate::util::limits;

/// Titles that are kept for the next trace; a producer prints two or three at most.
const TITLES: usize = 8;

#[derive(Clone, Default)]
pub struct Assembler {
    /// Reports that have ended, for the caller to take.
    pub closed: Vec<Draft>,
    /// At most one for each format. The open trace belongs to the last.
    reports: Vec<OpenReport>,
    trace: Option<OpenTrace>,
    /// Headings that no trace has taken up yet.
    titles: Vec<Heading>,
    /// A notice has come, and its program may print a trace next.
    follows_notice: bool,
    pub preamble: Preamble,
    interlude: Interlude,
    modules: AnnouncedModules,
    /// Its frames may be another process's.
    is_confused: bool,
}

impl Assembler {
    /// Whether a line that no format reads would make a difference to it.
    pub fn is_open(&self) -> bool {
        !self.reports.is_empty() || !self.titles.is_empty() || self.follows_notice
    }

    /// Whether it is in the middle of a report, or at a title.
    pub fn is_busy(&self) -> bool {
        !self.titles.is_empty() || self.reports.iter().any(OpenReport::is_unfinished)
    }

    /// Whether `found` has the very number that a trace of this process is waiting for.
    pub fn expects(&self, found: &FrameMatch) -> bool {
        let is_first = found.number.as_ref().is_some_and(|number| number.value == 0);
        let awaits_first = |report: &OpenReport| {
            report.has_headline && !report.has_stack && report.format == found.frame_format.format
        };
        (is_first && self.reports.iter().any(awaits_first))
            || (self.interlude.count <= distance::CLOSE
                && self.trace.as_ref().is_some_and(|trace| trace.expects(found)))
    }

    /// Whether a report is open whose producer will mark its end.
    pub fn is_in_promised_report(&self) -> bool {
        self.reports.iter().any(|report| report.promises_end)
    }

    pub fn is_in_trace(&self) -> bool {
        self.trace.is_some()
    }

    pub fn has_headline_of(&self, format: &str) -> bool {
        self.reports.iter().any(|report| report.has_headline && report.format == format)
    }

    /// The place among all lines of the first that is in an open report.
    pub fn first_line(&self) -> Option<u64> {
        self.reports.iter().map(|report| report.draft.first_line).min()
    }

    /// Where the first line that is still needed starts in the log.
    pub fn first_held(&self) -> Option<u64> {
        let closed = self.reports.iter().filter_map(|report| report.draft.first_held());
        closed.chain(self.trace.as_ref().and_then(|trace| trace.held.first_held())).min()
    }

    /// A line of this process that no format has read. `is_blank` says whether it is only a prefix.
    pub fn unread_line(&mut self, text: &[u8], is_blank: impl FnOnce() -> bool) {
        self.preamble.line(text);
        if !self.is_open() {
            return;
        }
        self.interlude.push(text);
        if self.trace.is_some() && self.interlude.count <= distance::CLOSE {
            self.interlude.has_blank = self.interlude.has_blank || is_blank();
        }
        if self.interlude.count > distance::INTRODUCTION {
            self.titles.clear();
            self.follows_notice = false;
        }
        self.reports.iter_mut().for_each(|report| report.quiet += 1);
        let is_numbered = self.trace.as_ref().is_some_and(OpenTrace::is_numbered);
        // The open trace's frames may wait for a map too.
        let awaits_map = self.trace.as_ref().is_some_and(|trace| trace.held.awaits_map);
        self.close_where(|report, is_last| {
            let is_held = is_last && awaits_map && !report.ends_with_trace;
            !is_held && report.quiet > report.patience(is_last && is_numbered)
        });
    }

    /// The lines above a frame that came while nothing was open, and so were not passed in.
    pub fn recall<'a>(&mut self, lines: impl Iterator<Item = &'a [u8]>) {
        self.interlude.clear();
        lines.for_each(|line| self.interlude.push(line));
    }

    /// `is_suspect` says that it may be the rest of a line, or of a trace, that has another prefix.
    pub fn frame(&mut self, place: FramePlace, source: Source<'_>, is_suspect: bool) {
        let (found, text) = (&place.found, source.text);
        if self.interlude.has_first_half_of(found, text) {
            return self.unread_line(text, || false);
        }
        let succession = self.trace.as_ref().map(|it| it.succession(found, text, &self.interlude));
        match (succession, &mut self.trace, self.reports.last_mut()) {
            (Some(Succession::Next(link)), Some(trace), Some(report)) => {
                if self.interlude.may_end_path() {
                    trace.doubt_latest();
                }
                trace.push(place, text, link);
                report.draft.report.end.clone_from(source.moment);
                report.quiet = 0;
                if trace.held.places.len() >= limits::HELD_FRAMES {
                    self.cut(source.position.number);
                }
            }
            (Some(Succession::Remark), Some(_), Some(report)) => {
                let mut remark = HeldTrace::starting_at(&place, &self.modules.map);
                remark.push(place);
                report.add(remark);
                // A remark does not bring the frames around it any closer.
                return;
            }
            (_, Some(trace), _) if found.number.is_none() && trace.is_torn_in(&self.interlude) => {
                return self.unread_line(text, || false);
            }
            (succession, ..) => {
                let is_stray = succession == Some(Succession::Stray);
                if is_stray && let Some(trace) = &mut self.trace {
                    trace.mix();
                }
                let may_go_on = is_suspect || succession == Some(Succession::PerhapsOther);
                self.begin_trace(place, source, (is_stray, may_go_on));
            }
        }
        self.interlude.clear();
    }

    fn begin_trace(
        &mut self,
        mut place: FramePlace,
        source: Source<'_>,
        (is_stray, may_go_on): (bool, bool),
    ) {
        let found = &place.found;
        let (format, kind) = (found.frame_format.format, found.kind);
        self.end_trace(false);
        if self.modules.is_fresh {
            self.attach_map();
        }
        if !found.frame_format.is_register {
            self.modules.begin_trace(format);
        }

        let (mut held, mut pcs) =
            (HeldTrace::starting_at(&place, &self.modules.map), PcRule::default());
        let mut is_announced = false;
        if matches!(kind, TraceKind::Stack | TraceKind::Alone) {
            is_announced = std::mem::take(&mut self.follows_notice);
            held.preamble = if kind == TraceKind::Stack {
                std::mem::take(&mut self.preamble)
            } else {
                self.preamble.clone()
            };
            let titles = self.titles.drain(..);
            for title in titles.filter(|title| title.format.is_none_or(|only| only == format)) {
                (held.trace.role, pcs) = (title.role.or(held.trace.role), title.pcs.or(pcs));
                (held.trace.is_titled, is_announced) = (true, true);
            }
        }
        if found.frame_format.is_register {
            // A dump has no other trace that could take up its headline.
            self.titles.retain(|title| title.format != Some(format));
        }
        let is_titled = held.trace.is_titled;
        self.close_where(|report, _| {
            if report.format == format {
                !is_stray && !report.takes(kind, is_titled)
            } else {
                !report.is_unfinished() && !report.draft.awaits_map()
            }
        });
        let own = self.reports.iter().position(|report| report.format == format);
        let mut report =
            own.map_or_else(|| OpenReport::new(format, source), |at| self.reports.remove(at));
        // All stacks of a report are of one program.
        let first = report.draft.traces.first().and_then(|first| first.preamble.build_id.clone());
        held.preamble.build_id = held.preamble.build_id.or(first);
        let is_aside_stack = held.trace.role.is_some() && report.has_headline;
        held.trace.is_disowned = self.is_confused || (report.overlaps && is_aside_stack);
        report.has_title |= is_titled;
        report.has_stack |= kind == TraceKind::Stack;
        report.quiet = 0;
        if kind != TraceKind::Aside || found.frame_format.is_register {
            report.draft.report.end.clone_from(source.moment);
        }
        // A first frame may be either process's, so it is not known whether that has faulted.
        let may_be_others = report.overlaps && found.frame.pc == PcKind::Adjusted;
        if may_be_others {
            pcs = PcRule::EXACT_FIRST;
        }
        self.reports.push(report);

        let link = self.link_of_first(found, source.text, may_go_on);
        held.depth = usize::from(link == Link::Hole);
        // A stack that is no thread's and starts exact only says whose frame an address lies in.
        place.found.frame.is_approximate = may_be_others
            || (held.trace.role == Some(TraceRole::Other) && pcs == PcRule::EXACT_FIRST);
        let found = &place.found;
        let mut trace = OpenTrace::new(held, pcs, is_announced);
        if is_stray {
            trace.mix();
        }
        let is_over = kind != TraceKind::Stack && !found.awaits_code;
        trace.push(place, source.text, link);
        self.trace = Some(trace);
        if is_over {
            self.end_trace(true);
        }
    }

    /// Whether the first frame that was read is the first of its stack.
    fn link_of_first(&self, found: &FrameMatch, text: &[u8], may_go_on: bool) -> Link {
        let (number, first) =
            (found.number.as_ref().map(|it| it.value), found.frame_format.first_number);
        if found.kind != TraceKind::Stack || number == Some(0) {
            Link::Adjacent
        } else if found.is_known_caller
            || number.is_some_and(|number| number > first)
            || self.interlude.has_fragment_of(text, found.start)
        {
            Link::Hole
        } else if may_go_on && number.is_none() {
            Link::Gap
        } else {
            Link::Adjacent
        }
    }

    pub fn detail(&mut self, detail: Detail) {
        let is_last = matches!(detail, Detail::Code(_));
        if self.interlude.count == 0
            && let Some(trace) = &mut self.trace
        {
            trace.describe(detail);
            if is_last && trace.held.trace.kind == TraceKind::Alone {
                self.end_trace(true);
            }
        }
    }

    pub fn addendum(&mut self, addendum: Addendum) {
        let Some(report) = self.reports.last_mut() else { return };
        report.quiet = 0;
        let open = self.trace.iter_mut().map(|trace| &mut trace.held);
        let traces = report.draft.traces.iter_mut().chain(open);
        let mut frames = traces.flat_map(|held| &mut held.trace.frames);
        match addendum {
            Addendum::Answer(answered) => {
                let is_meant =
                    |address: Option<u64>| address.is_none() || address == answered.address;
                let mut latest = frames.rev().take(limits::GUESSED_FRAMES);
                if let Some(frame) = latest.find(|it| it.is_raw() && is_meant(it.address)) {
                    (frame.state, frame.symbolized) = (answered.state, answered.symbolized);
                    frame.symbolized_outer = answered.symbolized_outer;
                }
            }
            Addendum::FileHash(hash) => {
                let new = frames.rev().take_while(|frame| frame.file_hash.is_none());
                new.for_each(|frame| frame.file_hash = Some(hash.clone()));
            }
            Addendum::Found(reliability) => {
                if let Some(latest) = frames.next_back() {
                    latest.reliability = reliability;
                }
            }
            Addendum::Headline(headline) => {
                if !report.has_headline && report.format == headline.producer {
                    (report.has_headline, report.draft.report.headline) = (true, Some(headline));
                }
            }
            Addendum::EndOfStack => self.end_trace(true),
            Addendum::EndOfDump => self.end_report(),
            Addendum::Nothing => {}
        }
    }

    pub fn heading(&mut self, mut heading: Heading, source: Source<'_>) {
        self.end_trace(false);
        if let Some(headline) = heading.headline.take() {
            self.begin_report(headline, heading.format.unwrap_or_default(), source);
        } else if heading.role.is_some() {
            // Its own producer would have printed the stack of the fault first.
            let is_foreign = |report: &&mut OpenReport| report.overlaps && report.owes_stack();
            self.reports.iter_mut().filter(is_foreign).for_each(OpenReport::disown);
        }
        if self.titles.len() >= TITLES {
            self.titles.remove(0);
        }
        self.titles.push(heading);
        self.reports.iter_mut().for_each(|report| report.quiet = 0);
        self.interlude.clear();
    }

    fn begin_report(&mut self, headline: Box<Headline>, format: &'static str, source: Source<'_>) {
        let mut report = OpenReport::new(format, source);
        if let Some(earlier) = self.reports.iter_mut().find(|earlier| earlier.format == format) {
            report.overlaps = earlier.promises_end && earlier.pid != headline.pid;
            // A remark just above a headline may be about the stack below it.
            let is_close = earlier.quiet <= distance::CLOSE;
            let is_remark =
                |last: &mut HeldTrace| last.trace.kind == TraceKind::Aside && last.is_lone();
            report
                .draft
                .traces
                .extend(earlier.draft.traces.pop_if(|last| is_close && is_remark(last)));
        }
        report.has_headline = true;
        self.preamble.headline(&headline, source.text);
        (report.promises_stack, report.promises_end) =
            (headline.promises_stack, headline.promises_end);
        (report.pid, report.draft.report.headline) = (headline.pid, Some(headline));
        // The other process has announced a stack, and the next one may be that.
        if report.overlaps && self.titles.iter().any(|title| title.role.is_some()) {
            report.disown();
        }
        self.finish();
        self.reports.push(report);
    }

    /// A notice is a report of its own. It ends the others, unless they are sure to go on: another
    /// thread or process may have printed it.
    pub fn notice(&mut self, headline: Headline, source: Source<'_>) -> Draft {
        let is_numbered = self.trace.as_ref().is_some_and(OpenTrace::is_numbered);
        let may_go_on = is_numbered && self.interlude.count <= distance::CLOSE;
        self.close_where(|report, is_last| !(report.is_unfinished() || (is_last && may_go_on)));
        self.unread_line(b"", || false);
        for report in &mut self.reports {
            report.ends_with_trace = !report.is_unfinished();
        }
        if !self.reports.iter().any(OpenReport::is_unfinished) {
            self.titles.clear();
        }
        if self.trace.is_none() {
            self.interlude.clear();
        }
        self.follows_notice = headline.introduces == Introduces::AnyTrace;
        self.preamble.headline(&headline, source.text);
        let mut draft = OpenReport::new("", source).draft;
        draft.report.headline = Some(headline.into());
        draft
    }

    pub fn announce(&mut self, mapping: Mapping) {
        if mapping.index.is_none() {
            self.end_trace(false);
        }
        self.modules.announce(mapping);
    }

    /// The modules that have been announced are those of an earlier run.
    pub fn reset(&mut self) {
        self.end_trace(false);
        self.attach_map();
        self.close_where(|report, _| !report.has_headline);
        self.modules.clear();
    }

    /// Its frames may have been another process's, and so may those to come.
    pub fn confuse(&mut self) {
        self.is_confused = true;
        if let Some(trace) = &mut self.trace {
            trace.held.trace.is_disowned = true;
        }
        let traces = self.reports.iter_mut().flat_map(|report| &mut report.draft.traces);
        traces.for_each(|held| held.trace.is_disowned = true);
    }

    /// `is_marked` says that the producer has shown the end, as opposed to going on with something else.
    pub fn end_trace(&mut self, is_marked: bool) {
        let (Some(trace), Some(report)) = (self.trace.take(), self.reports.last_mut()) else {
            return;
        };
        let mut held = trace.held;
        held.put_in_order(is_marked);
        if !held.awaits_map {
            self.modules.note_use(&held);
        }
        // Whoever asks for an address waits for the answer, so it is held only if a stack may start there.
        let is_answerable = held.trace.kind == TraceKind::Query
            && report.draft.traces.is_empty()
            && !held.trace.frames.iter().any(|frame| frame.may_be_return);
        report.add(held);
        self.interlude.clear();
        if report.ends_with_trace || is_answerable {
            self.close_where(|_, is_last| is_last);
        }
    }

    /// The producer has marked the end of its report.
    pub fn end_report(&mut self) {
        self.end_trace(false);
        self.reports.iter_mut().for_each(|report| report.draft.report.is_closed = true);
        self.finish();
    }

    /// Closes the latest report if all of its frames may be ordinary text, or in an unknown format.
    pub fn close_doubtful(&mut self) {
        let frames = self.trace.as_ref().map(|trace| &trace.held.trace.frames);
        if frames.is_some_and(|frames| frames.iter().all(|frame| frame.doubtful)) {
            self.close_where(|report, is_last| is_last && !report.has_headline);
        }
    }

    /// Closes all that is open.
    pub fn finish(&mut self) {
        self.close_where(|_, _| true);
        self.titles.clear();
        self.follows_notice = false;
    }

    /// Hands over all that is held. The reports stay open, and go on from the line `next_line`.
    pub fn cut(&mut self, next_line: u64) {
        if let (Some(trace), Some(report)) = (&mut self.trace, self.reports.last_mut()) {
            let mut part = trace.held.take_part();
            part.put_in_order(true);
            report.add(part);
        }
        self.attach_map();
        for report in &mut self.reports {
            let (traces, headline) =
                (std::mem::take(&mut report.draft.traces), report.draft.report.headline.take());
            let mut part = Draft { traces, is_cut: true, ..report.draft.clone() };
            part.report.headline = headline;
            self.closed.push(part);
            (report.draft.first_line, report.draft.report.is_continued) = (next_line, true);
        }
    }

    /// Takes over the report and the titles of `other`, whose prefix was this one's and other text.
    pub fn absorb(&mut self, other: Self) {
        if !other.reports.is_empty() {
            self.finish();
        }
        if other.reports.iter().any(|report| report.promises_end) {
            self.modules.map = other.modules.map;
        }
        self.end_trace(false);
        self.reports.extend(other.reports);
        self.titles.extend(other.titles);
        self.preamble = other.preamble;
    }

    /// Closes the reports for which `is_over` holds. It is also told whether each is the latest.
    fn close_where(&mut self, is_over: impl Fn(&OpenReport, bool) -> bool) {
        let count = self.reports.len();
        for index in (0..count).rev() {
            let is_last = index + 1 == count;
            if !is_over(&self.reports[index], is_last) {
                continue;
            }
            let mut report = self.reports.remove(index);
            if let Some(trace) = self.trace.take_if(|_| is_last) {
                let mut held =
                    HeldTrace { is_open: !trace.seems_over(&self.interlude), ..trace.held };
                held.put_in_order(false);
                report.add(held);
            }
            if report.draft.traces.iter().any(registers::is_register) {
                registers::pair(&mut report.draft.traces);
            }
            self.modules.attach(&mut report.draft.traces);
            report.draft.awaits_end = report.promises_end && !report.draft.report.is_closed;
            report.draft.awaits_more =
                report.is_unfinished() || report.ends_in_lone_frame() || !self.titles.is_empty();
            if report.draft.report.headline.is_some() || !report.draft.traces.is_empty() {
                self.closed.push(report.draft);
            }
        }
    }

    /// Gives the map as it is now to the traces that have waited for one.
    fn attach_map(&mut self) {
        self.modules.is_fresh = false;
        for report in &mut self.reports {
            self.modules.attach(&mut report.draft.traces);
        }
    }
}
