//! Runs the job that the command line asked for.

mod files;
mod in_place;
mod leftovers;
mod observer;
mod one_shot;
mod output;
mod progress;
mod replace;
mod session;
mod stream;

use std::io;

pub use self::output::check_output;
use self::output::{Outputs, failed_output};
use self::session::{Findings, Session};
use crate::config::{Config, FailOn, Format, Job};
use crate::error::Error;
use crate::render::report::Report;
use crate::resolve::Symbolizer;

/// `Ok(false)` if a `--fail-on` condition held or an address had no answer.
pub fn run(config: &Config) -> Result<bool, Error> {
    // The system takes back a process's memory faster than it could be freed piece by piece.
    let symbolizer = std::mem::ManuallyDrop::new(Symbolizer::new(config.settings.clone())?);
    let session = Session::new(&symbolizer, config)?;
    let mut outputs = match &config.job {
        Job::OneShot(queries) => {
            let mut outputs = Outputs::open(config)?;
            let passed = one_shot::answer(&symbolizer, config, queries, outputs.result());
            return passed
                .and_then(|passed| outputs.flush().map(|()| passed))
                .map_err(failed_output);
        }
        Job::Filter(logs) => stream::filter_all(&session, logs)?,
        Job::InPlace { logs, backup_suffix } => {
            in_place::rewrite_all(&session, logs, backup_suffix.as_deref())?
        }
    };
    let findings = session.finish();
    report(config, &findings, &mut outputs).map_err(failed_output)?;
    let holds = |condition: &FailOn| match condition {
        FailOn::Unresolved => findings.leftovers.has_unresolved,
        FailOn::Crash => findings.crashes.total > 0,
    };
    if findings.has_failed { Err(Error::Told) } else { Ok(!config.fail_on.iter().any(holds)) }
}

fn report(config: &Config, findings: &Findings, outputs: &mut Outputs) -> io::Result<()> {
    let messages = &config.settings.messages;
    outputs.flush()?;
    findings.leftovers.tell(messages);
    if !config.summary && matches!(config.format, Format::Text | Format::Json) {
        return Ok(());
    }
    let report = Report::new(&findings.crashes);
    report.write(config.format, outputs.result())?;
    if config.summary {
        let follows_log = matches!(config.job, Job::Filter(_));
        match outputs.split() {
            (Some(text), _) => {
                text.write_all(if follows_log { b"\n" } else { b"" })?;
                report.write_summary(config.style.color, text)?;
            }
            // Standard output holds only the report.
            (None, _) => report.write_summary(false, &mut io::stderr())?,
        }
    }
    report.overflow().into_iter().for_each(|overflow| messages.say(overflow));
    outputs.flush()
}
