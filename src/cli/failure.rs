//! What ends a run of the program, in the words of its command line.

use std::fmt::{self, Display};
use std::io;

use crate::model::error::Error;

#[derive(Debug)]
pub enum Failure {
    /// Whoever read the output has seen enough.
    ClosedOutput,
    /// A part of the run failed, and standard error has been told.
    Reported,
    /// What happened, and what to do about it.
    Message(String),
}

impl Failure {
    pub fn reading(what: impl Display, error: impl Display) -> Self {
        Self::Message(format!("cannot read {what}: {error}"))
    }

    pub fn writing(what: impl Display, error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedOutput,
            _ => Self::Message(format!("cannot write {what}: {error}")),
        }
    }

    pub fn writing_output(error: io::Error) -> Self {
        Self::writing("the output", &error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::File { path, source } => Self::reading(path.display(), source),
            Error::Pattern { .. } => Self::Message(format!("--{error}")),
            Error::UnknownArch(_) => Self::Message(error.to_string()),
            Error::Read(source) => Self::reading("the log", source),
            Error::Write(source) => Self::writing_output(source),
        }
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ClosedOutput => f.write_str("the output was closed"),
            Self::Reported => f.write_str("a part of the run failed"),
            Self::Message(message) => f.write_str(message),
        }
    }
}
