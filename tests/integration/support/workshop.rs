//! A temporary folder in which a test builds and runs programs of its own.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use super::{Output, PROGRAM, expected_places, places_in_json, run, testdata};

pub struct Workshop {
    place: tempfile::TempDir,
    folder: &'static str,
}

impl Workshop {
    /// It starts with a copy of the files in `folder` of `testdata/`.
    pub fn with(folder: &'static str) -> Self {
        let workshop = Self { place: tempfile::tempdir().unwrap(), folder };
        let files = fs::read_dir(testdata(folder)).unwrap().map(Result::unwrap);
        for file in files.filter(|file| file.path().is_file()) {
            fs::copy(file.path(), workshop.place.path().join(file.file_name())).unwrap();
        }
        workshop
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.place.path().join(name)
    }

    /// Runs a shell script there, with `symbolize` and LLVM's tools on its path. It may fail.
    pub fn try_shell(&self, script: &str) -> Output {
        let ours = std::path::Path::new(PROGRAM).parent().unwrap().display();
        let mut shell = Command::new("bash");
        shell.args([
            "-ec",
            &format!("ulimit -c 0; PATH={ours}:/usr/lib/llvm-22/bin:$PATH\n{script}"),
        ]);
        run(shell.current_dir(self.place.path()).env_remove("DEBUGINFOD_URLS"), "")
    }

    /// The places in the workshop's sources that `symbolize` finds, given `arguments`.
    #[track_caller]
    pub fn places(&self, arguments: &str) -> Vec<String> {
        places_in_json(
            self.folder,
            &self.shell(&format!("symbolize --format json {arguments}")).json(),
        )
    }

    /// Asserts that those places end with the markers of `chain`.
    #[track_caller]
    pub fn assert_resolves(&self, arguments: &str, chain: &str) {
        let (found, expected) = (self.places(arguments), expected_places(self.folder, chain));
        let said = || self.shell(&format!("symbolize {arguments} >&2")).stderr;
        assert!(found.ends_with(&expected), "{found:?} is not {expected:?}:\n{}", said());
    }

    /// As `try_shell`, but it must succeed.
    #[track_caller]
    pub fn shell(&self, script: &str) -> Output {
        let output = self.try_shell(script);
        assert_eq!(output.code, Some(0), "{script}\n{}", output.stderr);
        output
    }
}
