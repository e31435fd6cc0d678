//! Runs the job that the command line asked for.

mod compressed;
mod files;
mod in_place;
#[cfg(any(test, feature = "fuzzing"))]
pub mod invariants;
mod json_queue;
mod observer;
mod one_shot;
mod output;
mod pipe;
mod progress;
mod replace;
mod session;
mod stream;
mod unresolved;
mod utf16;

use std::io;

use self::output::Outputs;
pub use self::output::check_output;
use self::session::{Findings, Session};
use crate::api::Symbolizer;
use crate::cli::config::{Config, FailOn, Job, OutputFormat};
use crate::cli::failure::Failure;
use crate::triage::output::crash_list::CrashList;
use crate::triage::output::{github, markdown, sarif, summary};
use crate::util::limits;
use crate::util::text::counted;

/// `Ok(false)` if a `--fail-on` condition held or an address had no answer.
pub fn run(symbolizer: &Symbolizer, config: &Config) -> Result<bool, Failure> {
    let session = Session::new(symbolizer, config)?;
    let mut outputs = match &config.job {
        Job::OneShot(queries) => {
            let mut outputs = Outputs::open(config)?;
            let passed = one_shot::answer(&session, queries, outputs.result());
            return passed
                .and_then(|passed| outputs.flush().map(|()| passed))
                .map_err(Failure::writing_output);
        }
        Job::Filter(logs) => stream::filter_all(&session, logs)?,
        Job::InPlace { logs, backup_suffix } => {
            in_place::rewrite_all(&session, logs, backup_suffix.as_deref())?
        }
    };
    let findings = session.finish();
    report(config, &findings, &mut outputs).map_err(Failure::writing_output)?;
    let mut unused = if findings.unresolved.lacks_module() {
        symbolizer.modules.get().unused()
    } else {
        Vec::new()
    };
    unused.retain(|name| !config.log_places.iter().any(|it| it.display().to_string() == *name));
    if let Some((first, others)) = unused.split_first() {
        let others = if others.is_empty() {
            String::new()
        } else {
            format!(" and {}", counted(others.len() as u64, "other operand"))
        };
        config.messages.say(format!("{first}{others} held none of the log's modules; if one has another name there, pass --module NAME=PATH"));
    }
    let holds = |condition: &FailOn| match condition {
        FailOn::Unresolved => findings.unresolved.has_unresolved,
        FailOn::Crash => findings.crashes.total > 0,
        FailOn::New => findings.crashes.new > 0,
    };
    if findings.has_failed { Err(Failure::Reported) } else { Ok(!config.fail_on.iter().any(holds)) }
}

fn report(config: &Config, findings: &Findings, outputs: &mut Outputs) -> io::Result<()> {
    let messages = &config.messages;
    outputs.flush()?;
    findings.unresolved.tell(messages);
    if !config.summary && matches!(config.format, OutputFormat::Text | OutputFormat::Json) {
        // No report will say why the run fails.
        let added = findings.baseline.added().filter(|_| config.fail_on.contains(&FailOn::New));
        added
            .take(limits::MESSAGES)
            .for_each(|entry| messages.say(format!("not in the baseline: {entry}")));
        return Ok(());
    }
    let report =
        CrashList::new(&findings.crashes, config.baseline.as_ref().map(|_| &findings.baseline));
    match config.format {
        // JSON has been written trace by trace, and text is the log itself.
        OutputFormat::Text | OutputFormat::Json => {}
        OutputFormat::Baseline => findings.baseline.write(outputs.result())?,
        OutputFormat::Sarif => sarif::write(&report, outputs.result())?,
        OutputFormat::Github => github::write(&report, outputs.result())?,
        OutputFormat::Markdown => markdown::write(&report, outputs.result())?,
    }
    if config.summary {
        let follows_log = matches!(config.job, Job::Filter(_));
        match outputs.split() {
            (Some(text), _) if !(follows_log && findings.has_json_log) => {
                text.write_all(if follows_log { b"\n" } else { b"" })?;
                summary::write(&report, config.color, text)?;
            }
            // Standard output holds only the report, or a log that must stay valid JSON.
            _ => summary::write(&report, false, &mut io::stderr())?,
        }
    }
    report.overflow().into_iter().for_each(|overflow| messages.say(overflow));
    outputs.flush()
}
