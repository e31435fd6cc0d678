//! The plain filter: one log after another, to the output.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Read};
use std::path::Path;
use std::time::SystemTime;

use super::compressed::{Patient, peek_while, unpacked};
use super::files::{FileKind, Status, as_file};
use super::observer::LogName;
use super::output::{Outputs, is_standard_output};
use super::pipe::LivePipe;
use super::progress::Progress;
use super::session::Session;
use crate::cli::config::Log;
use crate::cli::failure::Failure;
use crate::cli::magic::{check_is_log, holds_dump, is_text, why_skipped};
use crate::dump::{self, DumpFile};
use crate::log::Pace;
use crate::model::error::Error;
use crate::symbols::archive::{self, ArchiveMember, Budget, Content, Refusal, Visitor};
use crate::util::compression::Compression;

pub fn filter_all(session: &Session<'_>, logs: &[Log]) -> Result<Outputs, Failure> {
    let messages = &session.config.messages;
    let usable = usable(session, logs);
    if usable.is_empty() && !logs.is_empty() {
        return Err(Failure::Reported);
    }
    let mut outputs = Outputs::open(session.config)?;
    let paths = logs.iter().filter_map(Log::file);
    let reads_input = logs.contains(&Log::StandardInput);
    // On a terminal, the log itself shows how far the run is.
    let is_silent = !io::stdout().is_terminal() || outputs.split().0.is_none();
    let progress = Progress::new(!reads_input && messages.shows_progress() && is_silent, paths);
    let mut logs = Logs {
        session,
        outputs: &mut outputs,
        progress: &progress,
        count: 0,
        frames: 0,
        failure: None,
    };
    for log in usable {
        match log {
            Log::StandardInput => logs.filter_file("-", as_file(io::stdin())),
            Log::File(path) if holds_dump(path) => {
                let written_at = path.metadata().and_then(|it| it.modified()).ok();
                logs.filter_dump(&path.display().to_string(), DumpFile::open(path), written_at);
            }
            Log::File(path) => logs.filter_file(&path.display().to_string(), File::open(path)),
            Log::Archive(path) => logs.filter_members(path),
        }
        logs.failure.take().map_or(Ok(()), Err)?;
    }
    let frames = logs.frames;
    drop(progress);
    if frames == 0
        && !reads_input
        && session.config.log_places.is_empty()
        && Status::of_standard_input().is_some_and(|it| it.kind == FileKind::Pipe)
    {
        outputs.flush().map_err(Failure::writing_output)?;
        messages
            .say("the logs given held no frame, and standard input was not read; add - to read it");
    }
    Ok(outputs)
}

type OpenedLog<'a> = io::Result<(Box<dyn Read + 'a>, Pace, Option<SystemTime>)>;

fn open(file: io::Result<File>, progress: &Progress) -> OpenedLog<'static> {
    let file = file?;
    let written_at = file.metadata().and_then(|it| it.modified()).ok();
    let (log, pace): (Box<dyn Read>, _) = match Status::of(&file).map(|it| it.kind) {
        Some(FileKind::Regular) => (Box::new(progress.following(file)), Pace::Stored),
        _ => (Box::new(LivePipe::new(file)?), Pace::Live),
    };
    Ok((unpacked(log, pace)?.0, pace, written_at.filter(|_| pace == Pace::Stored)))
}

struct Logs<'a> {
    session: &'a Session<'a>,
    outputs: &'a mut Outputs,
    progress: &'a Progress,
    count: usize,
    frames: u64,
    /// What ends the whole run.
    failure: Option<Failure>,
}

impl Logs<'_> {
    /// A stream may turn out to be a dump too.
    fn filter_file(&mut self, name: &str, file: io::Result<File>) {
        let peeked = open(file, self.progress).and_then(|(log, pace, written_at)| {
            Ok((peek_while(log, pace, dump::may_follow)?, pace, written_at))
        });
        match peeked {
            Ok(((head, log), pace, written_at)) if dump::is_dump(&head) => {
                self.filter_dump(name, DumpFile::spool(Patient(log, pace), None), written_at);
            }
            peeked => self.filter(name, peeked.map(|((_, log), pace, time)| (log, pace, time))),
        }
    }

    fn filter_dump(&mut self, name: &str, dump: io::Result<DumpFile>, time: Option<SystemTime>) {
        let log = dump.and_then(|dump| self.session.unwind(dump, name, time));
        self.filter(name, log.map(|log| (log as Box<dyn Read>, Pace::Stored, time)));
    }

    fn filter(&mut self, name: &str, input: OpenedLog<'_>) {
        let (text, json) = self.outputs.split();
        let totals = input.map_err(Error::Read).and_then(|(log, pace, written_at)| {
            let log_name = LogName { index: self.count, name, is_counted: true, written_at };
            self.session.filter(log_name, (log, pace), text.unwrap_or(&mut io::sink()), json)
        });
        self.count += 1;
        match totals {
            Ok(totals) => self.frames += totals.frames,
            Err(Error::Read(error)) => {
                self.session.fail(Failure::reading(name, error), self.progress)
            }
            Err(error) => self.failure = Some(error.into()),
        }
    }

    fn filter_members(&mut self, path: &Path) {
        let budget = Budget::new(path.metadata().map_or(0, |it| it.len()), None);
        for Refusal { path, problem } in archive::walk(path, &budget, self) {
            self.session.fail(Failure::reading(path.display(), problem), self.progress);
        }
    }
}

impl Visitor for Logs<'_> {
    fn wants(&self, _: &Path) -> bool {
        self.failure.is_none()
    }

    fn visit(&mut self, member: ArchiveMember<'_>) -> io::Result<()> {
        if let Content::File(reader) = member.content {
            let log = match Compression::of(member.head) {
                Some(compression) => {
                    Box::new(member.budget.counting(compression.decoder(reader)?)) as Box<dyn Read>
                }
                None => Box::new(reader),
            };
            let (head, log) = archive::peek(log, 512)?;
            if dump::is_dump(&head) {
                self.filter_dump(
                    &member.path.display().to_string(),
                    DumpFile::spool(log, None),
                    None,
                );
            } else if is_text(&head) {
                self.filter(
                    &member.path.display().to_string(),
                    Ok((Box::new(log), Pace::Stored, None)),
                );
            } else if let Some(cause) = why_skipped(member.path, &head) {
                self.session.skip(Failure::reading(member.path.display(), cause));
            }
        }
        Ok(())
    }
}

/// Says what is wrong with the others now, since the first log may be a pipe that stays open.
fn usable<'a>(session: &Session<'_>, logs: &'a [Log]) -> Vec<&'a Log> {
    let is_usable = |log: &&Log| {
        let Log::File(path) = log else { return true };
        let problem = match fs::metadata(path) {
            Err(error) => error.to_string(),
            // It would grow for as long as it was read.
            Ok(_) if is_standard_output(path) => {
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
