//! What goes to standard error: warnings, explanations and progress.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use foldhash::HashSet;
use indicatif::ProgressBar;

use crate::util::limits;
use crate::util::parallel::lock;
use crate::util::text::{printable, without_commands};

/// Standard error, as `--quiet` and `--explain` set it up.
#[derive(Clone, Default)]
pub struct Messages {
    quiet: bool,
    explain: bool,
    warned: Arc<Mutex<HashSet<String>>>,
}

impl Messages {
    pub fn new(quiet: bool, explain: bool) -> Self {
        let warned = Arc::default();
        Self { quiet, explain, warned }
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

    /// Says a thing that may come up again and again, once.
    pub fn warn(&self, message: String) {
        let mut warned = lock(&self.warned);
        if warned.len() < limits::MESSAGES && !warned.contains(&message) {
            self.say(&message);
            warned.insert(message);
        }
    }

    pub fn explain(&self, message: impl FnOnce() -> String) {
        if self.explain {
            Self::error(message());
        }
    }

    pub fn shows_progress(&self) -> bool {
        !self.quiet && io::stderr().is_terminal()
    }

    /// Runs `work`, with a spinner on a terminal once it has taken a second.
    pub fn while_busy<T>(&self, label: impl Display + Send, work: impl FnOnce() -> T) -> T {
        if !self.shows_progress() {
            return work();
        }
        let (busy, finished) = mpsc::channel::<()>();
        thread::scope(|scope| {
            scope.spawn(move || {
                let still_busy = |millis| {
                    finished.recv_timeout(Duration::from_millis(millis))
                        == Err(RecvTimeoutError::Timeout)
                };
                if still_busy(1000) {
                    let label = printable(label.to_string().as_bytes()).into_owned();
                    let spinner = ProgressBar::new_spinner().with_message(label);
                    while still_busy(100) {
                        spinner.tick();
                    }
                    spinner.finish_and_clear();
                }
            });
            let _busy = busy;
            work()
        })
    }
}

/// A name from a log can neither start a line of its own nor be taken for a CI command.
fn write_line(message: &str) {
    let line = without_commands(&printable(message.as_bytes()));
    let guard = if line.trim_start().starts_with("::") { "symbolize: " } else { "" };
    let _nowhere_left_to_report = io::stderr().write_all(format!("{guard}{line}\n").as_bytes());
}
