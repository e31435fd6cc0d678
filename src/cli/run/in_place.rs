//! `--in-place`: many logs at once, each replaced whole or not at all.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::compressed::{packing, unpacked};
use super::files::Status;
use super::observer::LogName;
use super::output::Outputs;
use super::progress::Progress;
use super::replace::{Original, Replacement};
use super::session::Session;
use super::utf16::check_converts_whole;
use crate::cli::config::OutputFormat;
use crate::cli::failure::Failure;
use crate::cli::magic::{check_is_log, holds_dump};
use crate::dump::DumpFile;
use crate::log::Pace;
use crate::model::error::Error;
use crate::util::parallel;

struct LogToRewrite {
    index: usize,
    name: String,
    /// Without symbolic links, so that those stay.
    path: PathBuf,
    is_counted: bool,
}

struct Rewriter<'a> {
    session: &'a Session<'a>,
    backup_suffix: Option<&'a OsStr>,
    progress: Progress,
}

pub fn rewrite_all(
    session: &Session<'_>,
    logs: &[PathBuf],
    backup_suffix: Option<&OsStr>,
) -> Result<Outputs, Failure> {
    let targets = targets(session, logs);
    let mut outputs = Outputs::open(session.config)?;
    let shows_progress = session.config.messages.shows_progress();
    let progress = Progress::new(shows_progress, targets.iter().map(|target| &*target.path));
    let rewriter = Rewriter { session, backup_suffix, progress };
    // JSON is written as it is found, and should come in the order of the logs.
    if session.config.format == OutputFormat::Json {
        targets.iter().try_for_each(|target| rewriter.rewrite(target, Some(outputs.result())))
    } else {
        parallel::map(&targets, 1, |target| rewriter.rewrite(target, None)).into_iter().collect()
    }
    .map_err(Failure::writing_output)?;
    Ok(outputs)
}

/// Each log once, however often it was named.
fn targets(session: &Session<'_>, logs: &[PathBuf]) -> Vec<LogToRewrite> {
    let (mut paths, mut files) = (HashSet::default(), HashSet::default());
    let mut targets = Vec::new();
    for (index, log) in logs.iter().enumerate() {
        let name = log.display().to_string();
        let found = fs::metadata(log).and_then(|metadata| match metadata.is_file() {
            true => check_is_log(log).and_then(|()| log.canonicalize()),
            false => Err(io::Error::other("--in-place rewrites only regular files")),
        });
        match found {
            Ok(path) if !paths.insert(path.clone()) => {}
            Ok(path) => {
                let is_counted = Status::at(&path).is_none_or(|it| files.insert(it.identity));
                targets.push(LogToRewrite { index, name, path, is_counted });
            }
            Err(error) => session.fail(Failure::reading(name, error), &Progress::default()),
        }
    }
    targets
}

impl Rewriter<'_> {
    /// Only a failure to write `json` is an error of the whole run.
    fn rewrite(&self, target: &LogToRewrite, json: Option<&mut dyn Write>) -> io::Result<()> {
        let LogToRewrite { index, name, path, is_counted } = target;
        let written_at = path.metadata().and_then(|it| it.modified()).ok();
        let log_name = LogName { index: *index, name, is_counted: *is_counted, written_at };
        if holds_dump(path) {
            return self.count_dump(path, log_name, json);
        }
        let mut replacement = Replacement::new(path);
        let filtered = self.open(path).map_err(Error::Read).and_then(|(input, original)| {
            let (input, compression) = unpacked(input, Pace::Stored).map_err(Error::Read)?;
            let filter = |text: &mut dyn Write| {
                self.session.filter(log_name, (input, Pace::Stored), text, json)
            };
            Ok((packing(compression, &mut replacement, filter).map_err(Error::Write)??, original))
        });
        let outcome = match filtered {
            Err(Error::Write(error)) => return Err(error),
            Err(Error::Read(error)) => Err(Failure::reading(name, error)),
            Err(error) => Err(error.into()),
            Ok((totals, _)) if !totals.is_changed => return Ok(()),
            Ok((_, original)) => match check_converts_whole(path)
                .and_then(|()| replacement.commit(&original, self.backup_suffix))
            {
                Ok(()) => Ok(original.status.map_or(1, |it| it.links)),
                Err(error) => Err(Failure::Message(format!("{name} is left as it was: {error}"))),
            },
        };
        match outcome {
            Ok(2..) if *is_counted => self.progress.aside(|| {
                let advice = "other hard links to it are rewritten only if they are named too";
                self.session.modules.context.diagnostics.warn(format!("{name}: {advice}"));
            }),
            Ok(_) => {}
            Err(error) => self.session.fail(error, &self.progress),
        }
        Ok(())
    }

    /// A dump is never rewritten, but its crash counts.
    fn count_dump(
        &self,
        path: &Path,
        name: LogName<'_>,
        json: Option<&mut dyn Write>,
    ) -> io::Result<()> {
        let log = DumpFile::open(path)
            .and_then(|dump| self.session.unwind(dump, name.name, name.written_at));
        let filter = |log| self.session.filter(name, (log, Pace::Stored), &mut io::sink(), json);
        match log.map_err(Error::Read).and_then(filter) {
            Ok(_) => self.progress.aside(|| {
                self.session
                    .config
                    .messages
                    .say(format!("{} is a dump, and is left as it is", name.name));
            }),
            Err(Error::Write(error)) => return Err(error),
            Err(Error::Read(error)) => {
                self.session.fail(Failure::reading(name.name, error), &self.progress)
            }
            Err(error) => self.session.fail(error.into(), &self.progress),
        }
        Ok(())
    }

    fn open(&self, path: &Path) -> io::Result<(impl Read, Original)> {
        let file = File::open(path)?;
        let original = Original::of(&file)?;
        // A log that is still being written would have no end.
        Ok((self.progress.following(file.take(original.metadata.len())), original))
    }
}
