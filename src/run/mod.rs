//! Runs the job that the command line asked for.

mod leftovers;
mod one_shot;

use std::fs::File;
use std::io::{self, BufWriter, Write};

use self::leftovers::Leftovers;
use crate::config::{Config, FailOn, Format, Job, Log};
use crate::dialect::{self, Addresses, Dialect};
use crate::error::Error;
use crate::filter::{Failure, Filter, Input};
use crate::render::json;
use crate::resolve::Symbolizer;
use crate::trace::Finding;

const OUTPUT_BUFFER_BYTES: usize = 64 << 10;

/// `Ok(false)` if a `--fail-on` condition held or an address had no answer.
pub fn run(config: &Config) -> Result<bool, Error> {
    // The system takes back a process's memory faster than it could be freed piece by piece.
    let symbolizer = std::mem::ManuallyDrop::new(Symbolizer::new(config.settings.clone())?);
    let mut out = BufWriter::with_capacity(OUTPUT_BUFFER_BYTES, io::stdout().lock());
    let failed_output = |error| Error::writing("the output", &error);
    let passed = match &config.job {
        Job::OneShot(queries) => {
            one_shot::answer(&symbolizer, config, queries, &mut out).map_err(failed_output)?
        }
        Job::Filter(logs) => filter_logs(&symbolizer, config, logs, &mut out)?,
        Job::InPlace { .. } => return Err(Error::Failed("--in-place is not built yet".into())),
    };
    out.flush().map_err(failed_output)?;
    Ok(passed)
}

fn filter_logs(
    symbolizer: &Symbolizer,
    config: &Config,
    logs: &[Log],
    out: &mut dyn Write,
) -> Result<bool, Error> {
    let (messages, mut leftovers, mut frames) =
        (&config.settings.messages, Leftovers::default(), 0);
    for log in logs {
        let (name, file) = match log {
            Log::StandardInput => ("-".to_owned(), standard_input()),
            Log::File(path) => (path.display().to_string(), File::open(path)),
        };
        let input =
            file.and_then(Input::from_file).map_err(|error| Error::reading(&name, error))?;
        let filter = Filter::new(symbolizer, dialects(symbolizer, config)?, config.style);
        let mut sink = io::sink();
        let (text, report): (&mut dyn Write, Option<&mut dyn Write>) = match config.format {
            Format::Text => (out, None),
            _ => (&mut sink, Some(out)),
        };
        let mut report = report;
        let totals = filter.run(input, text, &mut |finding| {
            let Finding::Trace(trace) = finding else { return Ok(()) };
            leftovers.count(&trace);
            match &mut report {
                Some(report) if !trace.is_aside => {
                    json::write_trace(Some(&name), &trace, None, report)
                        .and_then(|()| report.flush())
                }
                _ => Ok(()),
            }
        });
        let totals = totals.map_err(|failure| match failure {
            Failure::Reading(error) => Error::reading(&name, error),
            Failure::Writing(error) => Error::writing("the output", &error),
        })?;
        frames += totals.frames;
        if totals.overlong_lines > 0 {
            let lines = crate::text::counted(totals.overlong_lines, "line");
            messages.say(format!(
                "{name}: {lines} past the limit on line length (1 MiB) went through unread"
            ));
        }
    }
    out.flush().map_err(|error| Error::writing("the output", &error))?;
    leftovers.tell(messages);
    if frames == 0 && !logs.contains(&Log::StandardInput) && standard_input_is_pipe() {
        messages
            .say("the logs given held no frame, and standard input was not read; add - to read it");
    }
    Ok(!(config.fail_on.contains(&FailOn::Unresolved) && leftovers.has_unresolved))
}

fn dialects<'a>(
    symbolizer: &'a Symbolizer,
    config: &Config,
) -> Result<Vec<Box<dyn Dialect + 'a>>, Error> {
    let mut dialects: Vec<Box<dyn Dialect + 'a>> = dialect::all(&config.patterns)?;
    if !config.settings.search.files.is_empty() {
        dialects.push(Box::new(Addresses(|address| one_shot::frame_for_line(symbolizer, address))));
    }
    Ok(dialects)
}

fn standard_input() -> io::Result<File> {
    #[cfg(unix)]
    let handle = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned();
    #[cfg(windows)]
    let handle = std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned();
    handle.map(File::from)
}

fn standard_input_is_pipe() -> bool {
    #[cfg(unix)]
    let is_pipe = |kind: std::fs::FileType| std::os::unix::fs::FileTypeExt::is_fifo(&kind);
    #[cfg(not(unix))]
    let is_pipe =
        |kind: std::fs::FileType| !kind.is_file() && !io::IsTerminal::is_terminal(&io::stdin());
    standard_input()
        .and_then(|file| file.metadata())
        .is_ok_and(|metadata| is_pipe(metadata.file_type()))
}
