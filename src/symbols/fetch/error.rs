//! Why a download has failed, and what that says about its server.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use crate::symbols::image::ImageError;

#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    #[error("not there")]
    Missing,
    #[error("it is larger than the limit of {limit} bytes")]
    TooLarge { limit: u64 },
    /// The server has compared the file's size with the limit that the request states.
    #[error("it is larger than DEBUGINFOD_MAXSIZE")]
    TooLargeToSend,
    #[error(transparent)]
    NoImage(#[from] ImageError),
    #[error("it is a file of another build")]
    OtherBuild,
    #[error("it has no debug information")]
    Stripped,
    #[error("it has no code")]
    NoCode,
    #[error("it is compressed in a way that was not asked for")]
    WrongEncoding,
    #[error("it cannot be read ({0})")]
    Unreadable(io::Error),
    #[error("it redirects to what is no HTTP URL")]
    WrongRedirect,
    #[error("the proxy that is set for it is not a URL of an HTTP or SOCKS proxy")]
    WrongProxy,
    #[error("it answers with status {0}")]
    Status(u16),
    #[error("it redirects without end")]
    EndlessRedirects,
    #[error("it is too slow")]
    TooSlow,
    #[error("its reply is cut short")]
    CutShort,
    #[error(transparent)]
    Connection(io::Error),
    #[error(transparent)]
    Http(ureq::Error),
    #[error("cannot write {}: {error}", path.display())]
    Unwritable { path: PathBuf, error: io::Error },
}

impl FetchError {
    /// Whether the next file would fare no better, and might cost another wait.
    pub fn is_about_server(&self) -> bool {
        matches!(
            self,
            Self::TooSlow
                | Self::Connection(_)
                | Self::Http(_)
                | Self::WrongProxy
                | Self::Unwritable { .. }
        )
    }

    /// Whether the same request is worth another try.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Status(500..) | Self::CutShort => true,
            Self::Connection(error) => error.kind() == ErrorKind::ConnectionReset,
            _ => false,
        }
    }
}

impl From<ureq::Error> for FetchError {
    fn from(error: ureq::Error) -> Self {
        use ureq::Error::{Io, StatusCode, Timeout};
        match error {
            StatusCode(404 | 410) => Self::Missing,
            StatusCode(406) => Self::TooLargeToSend,
            StatusCode(code) => Self::Status(code),
            Timeout(_) => Self::TooSlow,
            Io(error) if error.kind() == ErrorKind::UnexpectedEof => Self::CutShort,
            Io(error) => Self::Connection(error),
            error => Self::Http(error),
        }
    }
}
