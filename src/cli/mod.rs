//! The `symbolize` program: its flags, its jobs, its messages and its exit status.

mod backups;
mod config;
mod console;
mod failure;
mod flags;
mod log_search;
mod magic;
mod messages;
mod operands;
pub mod run;
mod settings_file;
pub mod standin;
mod teardown;
mod validate;
mod value_error;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::panic;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use self::config::Job;
use self::failure::Failure;
use self::flags::Flags;
use self::messages::Messages;
use self::teardown::Teardown;
use crate::util::{guard, mapping};

/// The exit status when a `--fail-on` condition has held, or an address had no answer.
const CONDITION_HELD: u8 = 1;
/// The exit status when a part of the job could not be done.
const TROUBLE: u8 = 2;

/// Runs `symbolize` on this process's standard streams. The first argument is its own name.
///
/// ```
/// use std::process::ExitCode;
///
/// let status = trace_symbolizer::run(["symbolize", "no-such.log"]);
/// assert_eq!(status, ExitCode::from(2));
/// ```
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    start(arguments.into_iter().map(Into::into).collect(), Teardown::Free)
}

/// The program's own `main`. It does what only the owner of a process may, and is no part of the
/// supported API.
#[doc(hidden)]
pub fn main() -> ExitCode {
    hide_guarded_panics();
    // A Windows shell leaves it to the program to expand `*.log`.
    start(wild::args_os().collect(), Teardown::LeaveToExit)
}

/// A panic that `guard` catches becomes a message about the damaged file, and needs no other.
pub fn hide_guarded_panics() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !guard::is_guarded() {
            report(panic);
        }
    }));
}

/// The command line, from which a packager can make a man page or shell completions.
///
/// ```
/// let command = trace_symbolizer::command();
/// assert!(command.get_arguments().any(|flag| flag.get_long() == Some("sysroot")));
/// ```
pub fn command() -> clap::Command {
    Flags::command()
}

fn start(mut arguments: Vec<OsString>, teardown: Teardown) -> ExitCode {
    if let Some(status) = standin::run(&arguments, teardown) {
        return status;
    }
    if arguments.len() <= 1 && io::stdin().is_terminal() {
        arguments = vec!["symbolize".into(), "-h".into()];
    }
    let flags = match Flags::try_parse_from(&arguments) {
        Ok(flags) => flags,
        Err(error) => {
            let _nowhere_left_to_report = error.print();
            return if error.use_stderr() { TROUBLE.into() } else { ExitCode::SUCCESS };
        }
    };
    let outcome = settings_file::with_config(flags, &arguments)
        .and_then(validate::validate)
        .and_then(|(config, builder)| {
            // Only the filter takes back what it has read from a truncated file.
            if teardown == Teardown::LeaveToExit && !matches!(config.job, Job::OneShot(_)) {
                mapping::survive_truncation();
            }
            teardown.using(builder.build()?, |symbolizer| run::run(symbolizer, &config))
        });
    match outcome {
        Ok(true) | Err(Failure::ClosedOutput) => ExitCode::SUCCESS,
        Ok(false) => CONDITION_HELD.into(),
        Err(Failure::Reported) => TROUBLE.into(),
        Err(failure) => {
            Messages::error(failure);
            TROUBLE.into()
        }
    }
}
