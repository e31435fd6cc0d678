//! What ends a run. A frame without an answer is a `Unresolved` instead.

use std::fmt::{self, Display};
use std::io;

#[derive(Debug)]
pub enum Error {
    /// Whoever read the output has seen enough.
    ClosedOutput,
    /// A part of the run failed, which has been said.
    Told,
    /// What happened, and what to do about it.
    Failed(String),
}

impl Error {
    pub fn reading(what: impl Display, error: impl Display) -> Self {
        Self::Failed(format!("cannot read {what}: {error}"))
    }

    pub fn writing(what: impl Display, error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedOutput,
            _ => Self::Failed(format!("cannot write {what}: {error}")),
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ClosedOutput => f.write_str("the output was closed"),
            Self::Told => f.write_str("a part of the run failed"),
            Self::Failed(message) => f.write_str(message),
        }
    }
}
