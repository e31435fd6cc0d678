//! What the logs of one run share: the open binaries, and what has been found so far.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use super::coverage::Coverage;
use super::observer::{LogName, LogObserver};
use super::progress::Progress;
use super::unresolved::UnresolvedFrames;
use crate::api::Symbolizer;
use crate::cli::config::{Config, FailOn, Job, OutputFormat};
use crate::cli::failure::Failure;
use crate::cli::messages::Messages;
use crate::dump::{self, DumpFile};
use crate::log::filter::Filter;
use crate::log::{Pace, Totals};
use crate::model::error::Error;
use crate::symbols::resolve::Modules;
use crate::triage::{Baseline, Blame, Crash, Groups, Partners};
use crate::util::parallel::lock;
use crate::util::text::counted;

/// Logs that may be finished ahead of a slow one before their order is given up.
const LOGS_AHEAD: usize = 1024;

#[derive(Default)]
pub struct Findings {
    pub crashes: Groups,
    /// The one that was given, or an empty one.
    pub baseline: Baseline,
    pub unresolved: UnresolvedFrames,
    /// Some log could not be read or rewritten.
    pub has_failed: bool,
    /// Some log had more than blanks in it. That is watched only for a gate or a report.
    pub has_text: bool,
    /// Some log is itself a JSON document, to which no summary may be added.
    pub has_json_log: bool,
    /// Each with its log's position and name.
    partners: Partners<(usize, String)>,
    /// Logs finish in any order, but their messages come in that of the command line.
    unmerged: BTreeMap<usize, UnresolvedFrames>,
}

pub struct Session<'a> {
    pub config: &'a Config,
    pub modules: Arc<Modules>,
    pub filter: Filter<'a>,
    blame: Blame,
    findings: Mutex<Findings>,
}

impl<'a> Session<'a> {
    pub fn new(symbolizer: &'a Symbolizer, config: &'a Config) -> Result<Self, Failure> {
        let mut filter = symbolizer
            .filter()
            .guess(config.guesses)
            .keep_addresses(config.keep_addresses)
            .color(config.color);
        if let Some(lines) = config.source_context {
            filter = filter.source_context(lines);
        }
        for pattern in &config.patterns {
            filter = filter.pattern(pattern)?;
        }
        for glob in &config.ignored_frames {
            filter = filter.ignore_frames(glob);
        }
        let modules = symbolizer.modules.get();
        let blame = filter.blame();
        let findings = Findings {
            baseline: config.baseline.clone().unwrap_or_default(),
            ..Findings::default()
        };
        let session = Self { config, modules, filter, blame, findings: findings.into() };
        config.skipped_logs.iter().for_each(|cause| session.skip(cause));
        Ok(session)
    }

    fn wants_crashes(&self) -> bool {
        let config = self.config;
        config.summary
            || config.updated_baseline.is_some()
            || config.format != OutputFormat::Text
            || config.fail_on.iter().any(|it| *it != FailOn::Unresolved)
    }

    /// The log goes to `text`, and its traces to `json`.
    pub fn filter(
        &self,
        log: LogName<'_>,
        (input, pace): (impl Read, Pace),
        text: &mut dyn Write,
        json: Option<&mut dyn Write>,
    ) -> Result<Totals, Error> {
        let json = json.filter(|_| self.config.format == OutputFormat::Json && log.is_counted);
        let add_crash = |crash| self.add_crash(log, crash);
        let json = json.map(|json| json as &mut dyn Write);
        let mut observer =
            LogObserver::new(log, &self.blame, self.wants_crashes(), &add_crash, json);
        let mut coverage = Coverage::default();
        let is_watched = self.wants_crashes() || !self.config.fail_on.is_empty();
        let input: Box<dyn Read> =
            if is_watched { Box::new(coverage.watching(input)) } else { Box::new(input) };
        let totals = self.filter.observe(input, pace, log.written_at, text, &mut observer);
        let (unresolved, setbacks) = observer.finish().map_err(Error::Write)?;
        if log.is_counted {
            let mut findings = lock(&self.findings);
            findings.has_text |= coverage.has_text;
            findings.crashes.add_log(log.index, log.name, setbacks);
            findings.unmerged.insert(log.index, unresolved);
            findings.merge_down_to(LOGS_AHEAD);
        }
        let totals = totals?;
        lock(&self.findings).has_json_log |= totals.is_data;
        if totals.overlong_lines > 0 {
            let (name, lines) = (log.name, counted(totals.overlong_lines, "line"));
            self.skip(format!(
                "{name}: {lines} past the limit on line length (1 MiB) went through unread"
            ));
        }
        if let Some(cause) = coverage.gap() {
            self.skip(Failure::reading(log.name, cause));
        }
        Ok(totals)
    }

    /// The log of a dump's stacks.
    pub fn unwind(
        &self,
        mut dump: DumpFile,
        name: &str,
        written_at: Option<SystemTime>,
    ) -> io::Result<Box<dyn Read>> {
        dump.written_at = written_at;
        let log = dump::stacks(dump, name, &self.filter.modules.get())?;
        Ok(Box::new(io::Cursor::new(log)))
    }

    fn add_crash(&self, log: LogName<'_>, mut crash: Crash) {
        if matches!(self.config.job, Job::InPlace { .. }) {
            crash.log_line += crash.lines_added;
        }
        if log.is_counted {
            let mut findings = lock(&self.findings);
            if let Some(alone) = findings.partners.hold(crash, (log.index, log.name.into())) {
                findings.count(alone);
            }
        }
    }

    /// Says that some input goes unread. A gate cannot vouch for that, so to one it is an error.
    pub fn skip(&self, cause: impl Display) {
        if self.config.fail_on.is_empty() && !self.config.prunes_baseline {
            return self.config.messages.say(cause);
        }
        Messages::error(cause);
        lock(&self.findings).has_failed = true;
    }

    /// Says why a log was left. The others go on.
    pub fn fail(&self, error: Failure, progress: &Progress) {
        progress.aside(|| Messages::error(error));
        lock(&self.findings).has_failed = true;
    }

    pub fn finish(self) -> Findings {
        let mut findings = self.findings.into_inner().unwrap_or_else(PoisonError::into_inner);
        findings.merge_down_to(0);
        for crash in std::mem::take(&mut findings.partners).finish() {
            findings.count(crash);
        }
        findings
    }
}

impl Findings {
    fn count(&mut self, (crash, (index, name)): (Crash, (usize, String))) {
        let is_new = !self.baseline.record(&crash);
        self.crashes.add(crash, is_new, index, &name);
    }

    fn merge_down_to(&mut self, count: usize) {
        while self.unmerged.len() > count
            && let Some((_, unresolved)) = self.unmerged.pop_first()
        {
            self.unresolved.merge(unresolved);
        }
    }
}
