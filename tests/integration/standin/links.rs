//! The built program under other tools' names.

use std::env::consts::EXE_SUFFIX;
use std::path::PathBuf;
use std::process::Command;

use crate::support::{self, Output, PROGRAM};

/// A folder beside the build, so that a link to the program needs no copy.
pub struct Links(tempfile::TempDir);

impl Links {
    pub fn new() -> Self {
        Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        let suffix = if name.ends_with(".exe") { "" } else { EXE_SUFFIX };
        let path = self.0.path().join(format!("{name}{suffix}"));
        if !path.exists() {
            std::fs::hard_link(PROGRAM, &path).unwrap();
        }
        path
    }

    /// `line` is the name to start it under, then its arguments.
    pub fn command(&self, line: &str) -> Command {
        let (name, arguments) = line.split_once(' ').unwrap_or((line, ""));
        in_testdata(self.path(name), arguments)
    }
}

pub fn in_testdata(program: impl Into<PathBuf>, arguments: &str) -> Command {
    let mut command = Command::new(program.into());
    command.args(arguments.split_whitespace()).current_dir(support::testdata(""));
    for variable in ["LLVM_SYMBOLIZER_OPTS", "LLVM_ADDR2LINE_OPTS", "DEBUGINFOD_URLS"] {
        command.env_remove(variable);
    }
    command
}

pub fn stand_in(line: &str, input: impl AsRef<[u8]>) -> Output {
    let output = support::run(&mut Links::new().command(line), input);
    assert!(!output.stderr.contains("panicked"), "{}", output.stderr);
    output
}
