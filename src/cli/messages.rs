//! What goes to standard error: warnings, explanations, advice and progress.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{HumanBytes, ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::model::answer::{Remedy, Unresolved};
use crate::model::diagnostic::Diagnostic;
use crate::util::parallel::lock;
use crate::util::text::{printable, without_commands};

/// Standard error, as `--quiet` sets it up.
#[derive(Clone, Copy, Default)]
pub struct Messages {
    quiet: bool,
}

impl Messages {
    pub fn new(quiet: bool) -> Self {
        Self { quiet }
    }

    /// Says what ends the run or fails a part of it, even when quiet.
    pub fn error(message: impl Display) {
        write_line(&format!("symbolize: {message}"));
    }

    /// Says something about a module or an address, under its own name.
    pub fn about(&self, subject: &str, message: impl Display) {
        if !self.quiet {
            write_line(&format!("{subject}: {message}"));
        }
    }

    pub fn say(&self, message: impl Display) {
        if !self.quiet {
            Self::error(message);
        }
    }

    pub fn shows_progress(&self) -> bool {
        !self.quiet && io::stderr().is_terminal()
    }

    /// The callback for the library's diagnostics.
    pub fn reporter(self) -> impl Fn(Diagnostic<'_>) + Send + Sync {
        let spinners = Mutex::new(Vec::new());
        move |diagnostic| match diagnostic {
            Diagnostic::Warning(message) => self.say(message),
            Diagnostic::Explanation(message) => Self::error(message),
            Diagnostic::ReadingStarted(path) if self.shows_progress() => {
                lock(&spinners).extend(Spinner::start(path));
            }
            Diagnostic::ReadingStarted(_) => {}
            Diagnostic::Downloaded { path, bytes, total } => {
                let total = total.map(|it| format!(" of {}", HumanBytes(it))).unwrap_or_default();
                let label = format!(
                    "fetching {}{total}: {}",
                    HumanBytes(bytes),
                    printable(path.as_os_str().as_encoded_bytes())
                );
                for spinner in lock(&spinners).iter().filter(|it| it.path == path) {
                    spinner.bar.set_message(label.clone());
                }
            }
            Diagnostic::ReadingFinished(path) => {
                let finished = lock(&spinners).extract_if(.., |it| it.path == path).next();
                if let Some(spinner) = finished {
                    spinner.stop();
                }
            }
        }
    }
}

/// Appears once the reading of a file has taken a second.
struct Spinner {
    path: PathBuf,
    bar: ProgressBar,
    /// The spinner turns for as long as this lives.
    busy: Sender<()>,
    thread: JoinHandle<()>,
}

impl Spinner {
    fn start(path: &Path) -> Option<Self> {
        let (busy, finished) = mpsc::channel();
        let label = format!("reading {}", printable(path.as_os_str().as_encoded_bytes()));
        let style = ProgressStyle::with_template("{spinner} {wide_msg}").ok()?;
        let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::hidden())
            .with_style(style)
            .with_message(label);
        let spinner = bar.clone();
        let spin = move || {
            let is_busy_after = |millis| {
                finished.recv_timeout(Duration::from_millis(millis))
                    == Err(RecvTimeoutError::Timeout)
            };
            if is_busy_after(1000) {
                spinner.set_draw_target(ProgressDrawTarget::stderr());
                while is_busy_after(100) {
                    spinner.tick();
                }
                spinner.finish_and_clear();
            }
        };
        Some(Self {
            path: path.into(),
            bar,
            busy,
            thread: thread::Builder::new().spawn(spin).ok()?,
        })
    }

    /// Returns when the spinner is off the terminal.
    fn stop(self) {
        drop(self.busy);
        let _a_spinner_has_no_result = self.thread.join();
    }
}

/// Why a frame was not symbolized, with the flags that would help.
pub fn advice(unresolved: &Unresolved) -> String {
    let Some(remedy) = unresolved.remedy else { return unresolved.message.to_string() };
    let remedy = match remedy {
        Remedy::Fetch => "or pass --fetch to ask the servers that are configured",
        Remedy::ChooseSlice => "choose one with --arch",
        Remedy::GiveLoadAddress => "pass --load-address or --maps",
        Remedy::GiveOtherBinariesOrMaps => "pass the others, or --maps",
        Remedy::GiveBuildOrTrust => "pass that build, or --no-verify to use this one",
        Remedy::GiveSysrootOrTrust => {
            "pass that system's files with --sysroot, or --no-verify to use this one"
        }
        Remedy::MarkExactOrTrust => {
            "pass --pc-type returns if it is a faulting address, or else the build that ran"
        }
        Remedy::GiveBuildIfRebuilt => {
            "if it has been rebuilt, pass the build that ran; if not, --no-verify"
        }
        Remedy::GivePcType => "pass -r if it is a return address, or else --pc-type returns",
        Remedy::GiveCalleeOrPcType => "pass the library of the frame above it, or --pc-type",
    };
    format!("{}; {remedy}", unresolved.message)
}

/// A name from a log can neither start a line of its own nor be taken for a CI command.
fn write_line(message: &str) {
    let line = without_commands(&printable(message.as_bytes()));
    let guard = if line.trim_start().starts_with("::") { "symbolize: " } else { "" };
    let _nowhere_left_to_report = io::stderr().write_all(format!("{guard}{line}\n").as_bytes());
}
