//! Runs the job that the command line asked for.

mod compressed;
mod coverage;
mod files;
mod gate;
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
pub use self::output::{check_output, is_same_file, is_standard_output};
use self::session::{Findings, Session};
use crate::api::Symbolizer;
use crate::cli::config::{Config, Job, OutputFormat};
use crate::cli::failure::Failure;
use crate::log::edit::SourceContext;
use crate::symbols::resolve::Modules;
use crate::triage::output::crash_list::CrashList;
use crate::triage::output::{github, html, markdown, sarif, summary};
use crate::util::text::counted;

/// The lines of source on each side of a frame in the HTML report, unless `--source-context` says otherwise.
const LINES_AROUND: u32 = 2;

/// `Ok(false)` if a `--fail-on` condition held or an address had no answer.
pub fn run(symbolizer: &Symbolizer, config: &Config) -> Result<bool, Failure> {
    match run_job(symbolizer, config) {
        Err(Failure::ClosedOutput)
            if !config.fail_on.is_empty() || config.updated_baseline.is_some() =>
        {
            Err(Failure::Message(
                "the output was closed, so the rest of the log was not judged".into(),
            ))
        }
        outcome => outcome,
    }
}

fn run_job(symbolizer: &Symbolizer, config: &Config) -> Result<bool, Failure> {
    let session = Session::new(symbolizer, config)?;
    let mut outputs = match &config.job {
        Job::OneShot(queries) => {
            let mut outputs = Outputs::open(config)?;
            let passed = one_shot::answer(&session, queries, outputs.result())
                .map_err(Failure::writing_output)?;
            outputs.flush().map_err(Failure::writing_output)?;
            return Ok(passed);
        }
        Job::Filter(logs) => stream::filter_all(&session, logs)?,
        Job::InPlace { logs, backup_suffix } => {
            in_place::rewrite_all(&session, logs, backup_suffix.as_deref())?
        }
    };
    let findings = session.finish();
    outputs.flush().map_err(Failure::writing_output)?;
    findings.unresolved.tell(&config.messages);
    let has_report =
        config.summary || !matches!(config.format, OutputFormat::Text | OutputFormat::Json);
    if has_report {
        report(config, &findings, &symbolizer.modules.get(), &mut outputs)
            .map_err(Failure::writing_output)?;
    }
    if findings.unresolved.lacks_module() {
        tell_unused_operands(config, &symbolizer.modules.get());
    }
    if let Some(path) = &config.updated_baseline {
        gate::update_baseline(path, config, &findings)?;
    }
    // Only a summary says in the job's own output why it fails.
    let is_told =
        config.summary || (config.format == OutputFormat::Summary && config.output.is_none());
    let passes = gate::passes(config, &findings, is_told);
    if findings.has_failed { Err(Failure::Reported) } else { Ok(passes) }
}

/// An operand that nothing came from may be the missing module, under another name.
fn tell_unused_operands(config: &Config, modules: &Modules) {
    let mut unused = modules.unused();
    unused.retain(|name| !config.log_places.iter().any(|it| it.display().to_string() == *name));
    let operands = match &unused[..] {
        [] => return,
        [only] => only.to_string(),
        [first, others @ ..] => {
            format!("{first} and {}", counted(others.len() as u64, "other operand"))
        }
    };
    let advice = "if one has another name there, pass --module NAME=PATH";
    config.messages.say(format!("{operands} held none of the log's modules; {advice}"));
}

fn report(
    config: &Config,
    findings: &Findings,
    modules: &Modules,
    outputs: &mut Outputs,
) -> io::Result<()> {
    let baseline = config.baseline.is_some().then_some(&findings.baseline);
    let report = CrashList::new(&findings.crashes, baseline);
    match config.format {
        // JSON has been written trace by trace, and text is the log itself.
        OutputFormat::Text | OutputFormat::Json => {}
        OutputFormat::Baseline => {
            findings.baseline.write(config.prunes_baseline, outputs.result())?
        }
        OutputFormat::Summary => {
            summary::write(&report, config.color && config.output.is_none(), outputs.result())?
        }
        OutputFormat::Html => {
            let lines = config.source_context.unwrap_or(LINES_AROUND);
            let path_map = modules.context.path_map.clone();
            let sources = SourceContext::new(lines, path_map, &modules.settings.search.folders);
            html::write(&report, &sources, outputs.result())?
        }
        OutputFormat::Sarif => sarif::write(&report, outputs.result())?,
        OutputFormat::Github => github::write(&report, outputs.result())?,
        OutputFormat::Markdown => markdown::write(&report, outputs.result())?,
    }
    if config.summary {
        let follows_log = matches!(config.job, Job::Filter(_));
        match outputs.split() {
            (Some(text), _) if !(follows_log && findings.has_json_log) => {
                if follows_log {
                    writeln!(text)?;
                }
                summary::write(&report, config.color, text)?;
            }
            // Standard output holds only the report, or a log that must stay valid JSON.
            _ => summary::write(&report, false, &mut io::stderr())?,
        }
    }
    if let Some(overflow) = report.overflow() {
        config.messages.say(overflow);
    }
    outputs.flush()
}
