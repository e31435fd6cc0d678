//! The plain filter: one log after another, to the output.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Read};

use super::compressed::unpacked;
use super::files::{as_file, is_named_by, standard_input_is_pipe};
use super::observer::LogName;
use super::output::Outputs;
use super::pipe::LivePipe;
use super::progress::Progress;
use super::session::Session;
use crate::cli::config::Log;
use crate::cli::failure::Failure;
use crate::cli::magic::check_is_log;
use crate::filter::Pace;
use crate::model::error::Error;

pub fn filter_all(session: &Session<'_>, logs: &[Log]) -> Result<Outputs, Failure> {
    let messages = &session.config.messages;
    let usable = usable(session, logs);
    if usable.is_empty() {
        return Err(Failure::Reported);
    }
    let mut outputs = Outputs::open(session.config)?;
    let paths = logs.iter().filter_map(|log| match log {
        Log::File(path) => Some(path.as_path()),
        Log::StandardInput => None,
    });
    let reads_input = logs.contains(&Log::StandardInput);
    // On a terminal, the log itself shows how far the run is.
    let is_silent = !io::stdout().is_terminal() || outputs.split().0.is_none();
    let progress = Progress::new(!reads_input && messages.shows_progress() && is_silent, paths);
    let mut frames = 0;
    for (index, log) in usable.iter().enumerate() {
        let (name, file) = match log {
            Log::StandardInput => ("-".to_owned(), as_file(io::stdin())),
            Log::File(path) => (path.display().to_string(), File::open(path)),
        };
        let input = file.and_then(|file| -> io::Result<(Box<dyn Read>, Pace)> {
            Ok(match file.metadata() {
                Ok(metadata) if metadata.is_file() => {
                    (Box::new(progress.following(file)), Pace::Stored)
                }
                _ => (Box::new(LivePipe::new(file)?), Pace::Live),
            })
        });
        let input = input.and_then(|(log, pace)| Ok((unpacked(log, pace)?.0, pace)));
        let (text, json) = outputs.split();
        let log_name = LogName { index, name: &name, is_counted: true };
        let totals = input.map_err(Error::Read).and_then(|input| match text {
            Some(text) => session.filter(log_name, input, text, json),
            None => session.filter(log_name, input, &mut io::sink(), json),
        });
        match totals {
            Ok(totals) => frames += totals.frames,
            Err(Error::Read(error)) => session.fail(Failure::reading(&name, error), &progress),
            Err(error) => return Err(error.into()),
        }
    }
    drop(progress);
    if frames == 0 && !reads_input && standard_input_is_pipe() {
        outputs.flush().map_err(Failure::writing_output)?;
        messages
            .say("the logs given held no frame, and standard input was not read; add - to read it");
    }
    Ok(outputs)
}

/// Says what is wrong with the others now, since the first log may be a pipe that stays open.
fn usable<'a>(session: &Session<'_>, logs: &'a [Log]) -> Vec<&'a Log> {
    let output = as_file(io::stdout()).and_then(|file| file.metadata()).ok();
    let is_usable = |log: &&Log| {
        let Log::File(path) = log else { return true };
        let problem = match fs::metadata(path) {
            Err(error) => error.to_string(),
            // It would grow for as long as it was read.
            Ok(_) if output.as_ref().is_some_and(|output| is_named_by(output, path)) => {
                "it is also the output; rewrite a log with --in-place".into()
            }
            Ok(_) => match check_is_log(path) {
                Ok(()) => return true,
                Err(error) => error.to_string(),
            },
        };
        session.fail(Failure::reading(path.display(), problem), &Progress::default());
        false
    };
    logs.iter().filter(is_usable).collect()
}
