//! What the library has to say besides its answers. It goes to a callback, and is never printed.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use foldhash::HashSet;

use crate::util::limits;
use crate::util::parallel::lock;
use crate::util::text::printable;

/// An event for the callback of [`Builder::on_diagnostic`](crate::Builder::on_diagnostic).
///
/// The texts are for people, and their wording may change in any release. They can quote file
/// names, so escape them as you would any untrusted text. `Display` gives one line, with control
/// characters spelled out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Diagnostic<'a> {
    /// Something makes answers poorer, such as a damaged section or a missing `.dwo` file. Each
    /// warning is given once.
    Warning(&'a str),
    /// A step in the search for files. These come only if [`explain`](crate::Builder::explain) is on.
    Explanation(&'a str),
    /// This file is about to be read, unpacked or downloaded, which can take seconds.
    ReadingStarted(&'a Path),
    /// The reading of this file is over.
    ReadingFinished(&'a Path),
    /// More of a download has arrived. These come between the start and the end of its reading.
    #[non_exhaustive]
    Downloaded {
        /// Where the file will be kept.
        path: &'a Path,
        /// How much of it is here.
        bytes: u64,
        /// Its size, if the server has said.
        total: Option<u64>,
    },
}

impl fmt::Display for Diagnostic<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self {
            Self::Warning(text) | Self::Explanation(text) => text.to_string(),
            Self::ReadingStarted(path) => format!("reading {}", path.display()),
            Self::ReadingFinished(path) => format!("finished reading {}", path.display()),
            Self::Downloaded { path, bytes, total: Some(total) } => {
                format!("fetched {bytes} of {total} bytes of {}", path.display())
            }
            Self::Downloaded { path, bytes, total: None } => {
                format!("fetched {bytes} bytes of {}", path.display())
            }
        };
        f.write_str(&printable(text.as_bytes()))
    }
}

#[derive(Clone, Default)]
pub struct Diagnostics {
    pub callback: Option<Arc<Callback>>,
    pub explains: bool,
    warned: Arc<Mutex<HashSet<String>>>,
}

type Callback = dyn Fn(Diagnostic<'_>) + Send + Sync;

impl Diagnostics {
    fn send(&self, diagnostic: Diagnostic<'_>) {
        if let Some(callback) = &self.callback {
            callback(diagnostic);
        }
    }

    /// Says a thing that may come up again and again, once.
    pub fn warn(&self, message: String) {
        let mut warned = lock(&self.warned);
        let is_new = warned.len() < limits::MESSAGES && warned.insert(message.clone());
        drop(warned);
        if is_new {
            self.send(Diagnostic::Warning(&message));
        }
    }

    pub fn explain(&self, message: impl FnOnce() -> String) {
        if self.explains {
            self.send(Diagnostic::Explanation(&message()));
        }
    }

    #[cfg(feature = "fetch")]
    pub fn downloaded(&self, path: &Path, bytes: u64, total: Option<u64>) {
        self.send(Diagnostic::Downloaded { path, bytes, total });
    }

    pub fn while_reading<T>(&self, path: &Path, read: impl FnOnce() -> T) -> T {
        self.send(Diagnostic::ReadingStarted(path));
        let outcome = read();
        self.send(Diagnostic::ReadingFinished(path));
        outcome
    }
}
