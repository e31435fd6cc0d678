//! The plain filter: one log after another, to the output.

use std::fs::{self, File};
use std::io::{self, IsTerminal};

use super::files::{as_file, is_named_by, standard_input_is_pipe};
use super::output::{Outputs, failed_output};
use super::progress::Progress;
use super::session::{LogName, Session};
use crate::filter::{Failure, Input};
use crate::model::config::Log;
use crate::model::error::Error;

pub fn filter_all(session: &Session<'_>, logs: &[Log]) -> Result<Outputs, Error> {
    let messages = &session.config.settings.messages;
    let usable = usable(session, logs);
    if usable.is_empty() {
        return Err(Error::Told);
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
        let input = file.and_then(|file| match file.metadata() {
            Ok(metadata) if metadata.is_file() => Input::stored(progress.following(file)),
            _ => Input::from_file(file),
        });
        let (text, json) = outputs.split();
        let log_name = LogName { index, name: &name, is_counted: true };
        let totals = input.map_err(Failure::Reading).and_then(|input| match text {
            Some(text) => session.filter(log_name, input, text, json),
            None => session.filter(log_name, input, &mut io::sink(), json),
        });
        match totals {
            Ok(totals) => frames += totals.frames,
            Err(Failure::Reading(error)) => session.fail(Error::reading(&name, error), &progress),
            Err(Failure::Writing(error)) => return Err(failed_output(error)),
        }
    }
    drop(progress);
    if frames == 0 && !reads_input && standard_input_is_pipe() {
        outputs.flush().map_err(failed_output)?;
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
            Ok(_) => return true,
        };
        session.fail(Error::reading(path.display(), problem), &Progress::default());
        false
    };
    logs.iter().filter(is_usable).collect()
}
