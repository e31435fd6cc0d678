//! Speaks another tool's flags and protocol when started under its name.

use std::ffi::OsString;
use std::process::ExitCode;

/// `None` if the program's name is no other tool's.
pub fn run(_arguments: &[OsString]) -> Option<ExitCode> {
    None
}
