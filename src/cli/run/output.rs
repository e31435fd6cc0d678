//! Standard output and `--output`, and what goes to which.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::files::{Status, as_file};
use crate::cli::config::{Config, Job, Log, OutputFormat};
use crate::cli::console::standard_output;
use crate::cli::failure::Failure;
use crate::cli::magic::{holds_dump, starts_like_module};
use crate::symbols::archive::unpacked_head;

/// Less than a block of the log, so that one without frames is not copied again.
const BUFFER_BYTES: usize = 32 << 10;

pub struct Outputs {
    standard: BufWriter<Box<dyn Write>>,
    file: Option<BufWriter<File>>,
    is_report: bool,
}

impl Outputs {
    pub fn open(config: &Config) -> Result<Self, Failure> {
        let create = |path: &PathBuf| match File::create(path) {
            Ok(file) => Ok(BufWriter::with_capacity(BUFFER_BYTES, file)),
            Err(error) => Err(Failure::writing(path.display(), &error)),
        };
        // A wider pipe lets the next program read while this one scans. Other outputs refuse.
        #[cfg(target_os = "linux")]
        let _only_a_hint = rustix::pipe::fcntl_setpipe_size(io::stdout(), 16 * BUFFER_BYTES);
        Ok(Self {
            standard: BufWriter::with_capacity(BUFFER_BYTES, standard_output()),
            file: config.output.as_ref().map(create).transpose()?,
            is_report: config.format != OutputFormat::Text,
        })
    }

    /// Where the format that was asked for goes.
    pub fn result(&mut self) -> &mut dyn Write {
        match &mut self.file {
            Some(file) => file,
            None => &mut self.standard,
        }
    }

    /// Where text goes, and where the report does.
    pub fn split(&mut self) -> (Option<&mut dyn Write>, Option<&mut dyn Write>) {
        match (&mut self.file, self.is_report) {
            (Some(file), true) => (Some(&mut self.standard), Some(file)),
            (Some(file), false) => (Some(file), None),
            (None, true) => (None, Some(&mut self.standard)),
            (None, false) => (Some(&mut self.standard), None),
        }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        if let Some(file) = &mut self.file {
            file.flush()?;
        }
        self.standard.flush()
    }
}

/// Whether both are names of one regular file.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    Status::at(one).is_some_and(|status| status.is_named_by(other))
}

/// Whether standard output has been redirected to the file at `path`.
pub fn is_standard_output(path: &Path) -> bool {
    let status = as_file(io::stdout()).ok().and_then(|file| Status::of(&file));
    status.is_some_and(|status| status.is_named_by(path))
}

/// Refuses an `output` that is, by any name, one of the job's logs or of the `others`.
pub fn check_output<'a>(
    output: &Path,
    job: &'a Job,
    mut others: impl Iterator<Item = &'a PathBuf>,
) -> Result<(), Failure> {
    let Some(status) = Status::at(output) else {
        return Ok(());
    };
    let is_output = |path: &PathBuf| status.is_named_by(path);
    let is_log = |log: &Log| match log {
        Log::File(path) | Log::Archive(path) => is_output(path),
        Log::StandardInput => Status::of_standard_input().is_some_and(|it| it.is_named_by(output)),
    };
    let is_input = match job {
        Job::Filter(logs) => logs.iter().any(is_log),
        Job::InPlace { logs, .. } => logs.iter().any(is_output),
        Job::OneShot(_) => false,
    };
    let problem = if is_input || others.any(is_output) {
        "it is also an input; name another file, or rewrite a log with --in-place"
    } else if holds_dump(output) {
        "it is a dump; name another file"
    } else if unpacked_head(output).is_ok_and(|head| starts_like_module(&head)) {
        // Any binary may turn out to be one that a log names.
        "it is a binary; name another file"
    } else {
        return Ok(());
    };
    Err(Failure::Message(format!("--output {}: {problem}", output.display())))
}
