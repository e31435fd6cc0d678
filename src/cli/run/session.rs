//! What the logs of one run share: the open binaries, and what has been found so far.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::{Mutex, PoisonError};

use super::observer::Observer;
use super::one_shot;
use super::progress::Progress;
use super::unresolved::UnresolvedFrames;
use crate::crash::{Groups, Incident};
use crate::filter::source_context::ShownSource;
use crate::filter::{Failure, Filter, Input, Totals};
use crate::formats::{self, Addresses, Fatal};
use crate::model::config::{Config, FailOn, OutputFormat};
use crate::model::error::Error;
use crate::model::message::Messages;
use crate::parse::LogFormat;
use crate::resolve::{Modules, Spelling};
use crate::util::parallel::lock;
use crate::util::text::counted;

/// Logs that may be finished ahead of a slow one before their order is given up.
const LOGS_AHEAD: usize = 1024;

#[derive(Default)]
pub struct Findings {
    pub crashes: Groups,
    pub unresolved: UnresolvedFrames,
    /// Some log could not be read or rewritten.
    pub has_failed: bool,
    /// Logs finish in any order, but their messages come in that of the command line.
    unmerged: BTreeMap<usize, UnresolvedFrames>,
}

pub struct Session<'a> {
    pub config: &'a Config,
    pub spelling: Spelling,
    symbolizer: &'a Modules,
    findings: Mutex<Findings>,
}

/// A log's position on the command line, and its name there.
#[derive(Clone, Copy)]
pub struct LogName<'a> {
    pub index: usize,
    pub name: &'a str,
    /// What is found in it counts. It does not if another name of the file came before.
    pub is_counted: bool,
}

impl<'a> Session<'a> {
    pub fn new(symbolizer: &'a Modules, config: &'a Config) -> Result<Self, Error> {
        let spelling = Spelling::new(config.settings.path_map.clone());
        // A bad pattern is bad usage, not a fault of each log.
        if !config.patterns.is_empty() {
            formats::all(&config.patterns)?;
        }
        Ok(Self { config, spelling, symbolizer, findings: Mutex::default() })
    }

    pub fn wants_crashes(&self) -> bool {
        let config = self.config;
        config.summary
            || config.format != OutputFormat::Text
            || config.fail_on.contains(&FailOn::Crash)
    }

    /// The log goes to `text`, and its traces to `json`.
    pub fn filter(
        &self,
        log: LogName<'_>,
        input: Input,
        text: &mut dyn Write,
        json: Option<&mut dyn Write>,
    ) -> Result<Totals, Failure> {
        let formats = self
            .formats()
            .map_err(|error| Failure::Reading(std::io::Error::other(error.to_string())))?;
        let json = json.filter(|_| self.config.format == OutputFormat::Json && log.is_counted);
        let mut observer = Observer::new(self, log, json.map(|json| json as &mut dyn Write));
        let filter = Filter::new(self.symbolizer, formats, &self.config.style);
        let totals = filter.run(input, text, &mut |finding| observer.see(finding));
        let unresolved = observer.finish().map_err(Failure::Writing)?;
        if log.is_counted {
            let mut findings = lock(&self.findings);
            findings.unmerged.insert(log.index, unresolved);
            findings.merge_down_to(LOGS_AHEAD);
        }
        let totals = totals?;
        if totals.overlong_lines > 0 {
            let (name, lines) = (log.name, counted(totals.overlong_lines, "line"));
            self.config.settings.messages.say(format!(
                "{name}: {lines} past the limit on line length (1 MiB) went through unread"
            ));
        }
        Ok(totals)
    }

    fn formats(&self) -> Result<Vec<Box<dyn LogFormat + 'a>>, Error> {
        let symbolizer = self.symbolizer;
        let mut formats: Vec<Box<dyn LogFormat + 'a>> = formats::all(&self.config.patterns)?;
        formats.insert(0, Box::new(ShownSource));
        if !self.config.settings.search.files.is_empty() {
            let frame = move |address| one_shot::frame_for_line(symbolizer, address);
            formats.push(Box::new(Addresses(frame)));
        }
        // It rewrites nothing, and some of its wakers are common in build logs.
        if self.wants_crashes() {
            formats.push(Box::new(Fatal));
        }
        Ok(formats)
    }

    pub fn add_crashes(&self, log: LogName<'_>, incidents: impl IntoIterator<Item = Incident>) {
        let is_in_place = matches!(self.config.job, crate::model::config::Job::InPlace { .. });
        for mut incident in incidents.into_iter().filter(|_| log.is_counted) {
            incident.line += if is_in_place { incident.lines_added } else { 0 };
            lock(&self.findings).crashes.add(incident, log.index, log.name);
        }
    }

    /// Says why a log was left. The others go on.
    pub fn fail(&self, error: Error, progress: &Progress) {
        progress.aside(|| Messages::error(error));
        lock(&self.findings).has_failed = true;
    }

    pub fn finish(self) -> Findings {
        let mut findings = self.findings.into_inner().unwrap_or_else(PoisonError::into_inner);
        findings.merge_down_to(0);
        findings
    }
}

impl Findings {
    fn merge_down_to(&mut self, count: usize) {
        while self.unmerged.len() > count
            && let Some((_, unresolved)) = self.unmerged.pop_first()
        {
            self.unresolved.merge(unresolved);
        }
    }
}
