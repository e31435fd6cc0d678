//! The `symbolize` program, for tools that would rather link it than start it.
//!
//! Its interface is its command line, which the manual in `docs/` describes.

mod cli;
mod crash;
mod engine;
mod filter;
mod formats;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod image;
mod locate;
mod model;
mod names;
mod parse;
mod report;
mod resolve;
mod util;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::cli::Flags;
use crate::model::error::Error;
use crate::model::message::Messages;

const CONDITION_HELD: u8 = 1;
const TROUBLE: u8 = 2;

/// Runs `symbolize` on this process's standard streams. The first argument is its own name.
///
/// It is meant to be the last thing that a process does: the files that it opens stay open.
///
/// ```
/// use std::process::ExitCode;
///
/// let status = trace_symbolizer::run(["symbolize", "no-such.log"]);
/// assert_eq!(status, ExitCode::from(2));
/// ```
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    let arguments: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
    if let Some(status) = cli::standin::run(&arguments) {
        return status;
    }
    let is_bare = arguments.len() <= 1 && io::stdin().is_terminal();
    let flags = match Flags::try_parse_from(if is_bare {
        vec!["symbolize".into(), "-h".into()]
    } else {
        arguments
    }) {
        Ok(flags) => flags,
        Err(error) => {
            let _nowhere_left_to_report = error.print();
            return if error.use_stderr() { TROUBLE.into() } else { ExitCode::SUCCESS };
        }
    };
    match cli::config(flags).and_then(|config| cli::run::run(&config)) {
        Ok(true) | Err(Error::ClosedOutput) => ExitCode::SUCCESS,
        Ok(false) => CONDITION_HELD.into(),
        Err(Error::Told) => TROUBLE.into(),
        Err(error) => {
            Messages::error(error);
            TROUBLE.into()
        }
    }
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
