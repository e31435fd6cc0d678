//! What makes a call fail. A frame without an answer is no error: it has a `Reason`.

use std::path::{Path, PathBuf};
use std::{fmt, io};

/// Why a [`Symbolizer`](crate::Symbolizer) could not be built, a file could not be opened, or a
/// log could not be filtered.
///
/// A frame that cannot be symbolized is not an error. Its [`Answer`](crate::Answer) has a
/// [`Reason`](crate::Reason) instead.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// A file that the caller named is missing, unreadable or not of the expected kind.
    #[non_exhaustive]
    File {
        /// The path as the caller gave it.
        path: PathBuf,
        /// What is wrong with it.
        source: io::Error,
    },
    /// A pattern is no valid regular expression, or has the wrong groups.
    #[non_exhaustive]
    Pattern {
        /// The pattern as the caller gave it.
        pattern: String,
        /// What is wrong with it.
        problem: String,
    },
    /// This is not the name of a supported processor.
    UnknownArch(String),
    /// Reading the log failed. What had been read by then has been written.
    Read(io::Error),
    /// Writing the symbolized log failed.
    Write(io::Error),
}

impl Error {
    pub(crate) fn file(path: &Path, source: io::Error) -> Self {
        Self::File { path: path.into(), source }
    }

    /// The file could be read, but `problem` makes it useless.
    pub(crate) fn unfit_file(path: &Path, problem: &str) -> Self {
        Self::file(path, io::Error::new(io::ErrorKind::InvalidData, problem))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { path, .. } => write!(f, "cannot read {}", path.display()),
            Self::Pattern { pattern, problem } => write!(f, "pattern '{pattern}': {problem}"),
            Self::UnknownArch(name) => write!(f, "unknown processor '{name}'"),
            Self::Read(_) => f.write_str("cannot read the log"),
            Self::Write(_) => f.write_str("cannot write the symbolized log"),
        }
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::File { source, .. } | Self::Read(source) | Self::Write(source) => Some(source),
            Self::Pattern { .. } | Self::UnknownArch(_) => None,
        }
    }
}
