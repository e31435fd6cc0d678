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
    /// What is found in it counts. It does not if another hard link to the file came before.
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
    let outcome = if session.config.format == OutputFormat::Json {
        targets.iter().try_for_each(|target| rewriter.rewrite(target, Some(outputs.result())))
    } else {
        parallel::map(&targets, 1, |target| rewriter.rewrite(target, None)).into_iter().collect()
    };
    outcome.map_err(Failure::writing_output)?;
    Ok(outputs)
}

/// Each log once, however often it was named.
fn targets(session: &Session<'_>, logs: &[PathBuf]) -> Vec<LogToRewrite> {
    let (mut paths, mut files) = (HashSet::default(), HashSet::default());
    let mut targets = Vec::new();
    for (index, log) in logs.iter().enumerate() {
        let name = log.display().to_string();
        match rewritable_path(log) {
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

/// `log` without symbolic links, if it is a file that may be rewritten.
fn rewritable_path(log: &Path) -> io::Result<PathBuf> {
    if !fs::metadata(log)?.is_file() {
        return Err(io::Error::other("--in-place rewrites only regular files"));
    }
    check_is_log(log)?;
    log.canonicalize()
}

impl Rewriter<'_> {
    /// Only a failure to write `json` is an error of the whole run.
    fn rewrite(&self, target: &LogToRewrite, json: Option<&mut dyn Write>) -> io::Result<()> {
        let LogToRewrite { index, name, path, is_counted } = target;
        let written_at = path.metadata().and_then(|it| it.modified()).ok();
        let log_name = LogName { index: *index, name, is_counted: *is_counted, written_at };
        let outcome = if holds_dump(path) {
            self.count_dump(path, log_name, json)
        } else {
            self.rewrite_log(path, log_name, json)
        };
        let failure = match outcome {
            Ok(()) => return Ok(()),
            Err(Error::Write(error)) => return Err(error),
            Err(Error::Read(error)) => Failure::reading(name, error),
            Err(error) => error.into(),
        };
        self.session.fail(failure, &self.progress);
        Ok(())
    }

    fn rewrite_log(
        &self,
        path: &Path,
        log: LogName<'_>,
        json: Option<&mut dyn Write>,
    ) -> Result<(), Error> {
        let (input, original) = self.open(path).map_err(Error::Read)?;
        let (input, compression) = unpacked(input, Pace::Stored).map_err(Error::Read)?;
        let mut replacement = Replacement::new(path);
        let filter =
            |text: &mut dyn Write| self.session.filter(log, (input, Pace::Stored), text, json);
        let totals = packing(compression, &mut replacement, filter).map_err(Error::Write)??;
        if !totals.is_changed {
            return Ok(());
        }
        let name = log.name;
        let committed = check_converts_whole(path)
            .and_then(|()| replacement.commit(&original, self.backup_suffix));
        if let Err(error) = committed {
            let failure = Failure::Message(format!("{name} is left as it was: {error}"));
            self.session.fail(failure, &self.progress);
        } else if log.is_counted && original.status.is_some_and(|status| status.links > 1) {
            let advice = "other hard links to it are rewritten only if they are named too";
            let diagnostics = &self.session.modules.context.diagnostics;
            self.progress.aside(|| diagnostics.warn(format!("{name}: {advice}")));
        }
        Ok(())
    }

    /// A dump is never rewritten, but its crash counts.
    fn count_dump(
        &self,
        path: &Path,
        log: LogName<'_>,
        json: Option<&mut dyn Write>,
    ) -> Result<(), Error> {
        let dump = DumpFile::open(path).map_err(Error::Read)?;
        let stacks = self.session.unwind(dump, log.name, log.written_at).map_err(Error::Read)?;
        self.session.filter(log, (stacks, Pace::Stored), &mut io::sink(), json)?;
        let message = format!("{} is a dump, and is left as it is", log.name);
        self.progress.aside(|| self.session.config.messages.say(message));
        Ok(())
    }

    fn open(&self, path: &Path) -> io::Result<(impl Read, Original)> {
        let file = File::open(path)?;
        let original = Original::of(&file)?;
        // A log that is still being written would have no end.
        Ok((self.progress.following(file.take(original.metadata.len())), original))
    }
}
