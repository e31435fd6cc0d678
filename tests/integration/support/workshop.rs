//! A temporary folder in which a test builds and runs programs of its own.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use super::{Output, PROGRAM, run, testdata};

pub struct Workshop(tempfile::TempDir);

impl Workshop {
    /// It starts with a copy of the files in `folder` of `testdata/`.
    pub fn with(folder: &str) -> Self {
        let workshop = Self(tempfile::tempdir().unwrap());
        let files = fs::read_dir(testdata(folder)).unwrap().map(Result::unwrap);
        for file in files.filter(|file| file.path().is_file()) {
            fs::copy(file.path(), workshop.0.path().join(file.file_name())).unwrap();
        }
        workshop
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Runs a shell script there, with `symbolize` and LLVM's tools on its path. It may fail.
    pub fn try_shell(&self, script: &str) -> Output {
        let ours = std::path::Path::new(PROGRAM).parent().unwrap().display();
        let mut shell = Command::new("bash");
        shell.args([
            "-ec",
            &format!("ulimit -c 0; PATH={ours}:/usr/lib/llvm-22/bin:$PATH\n{script}"),
        ]);
        run(shell.current_dir(self.0.path()).env_remove("DEBUGINFOD_URLS"), "")
    }

    /// As `try_shell`, but it must succeed.
    #[track_caller]
    pub fn shell(&self, script: &str) -> Output {
        let output = self.try_shell(script);
        assert_eq!(output.code, Some(0), "{script}\n{}", output.stderr);
        output
    }
}
