//! Drives the built program, and reads the truth from the fixtures' sources.

mod markers;
pub mod sarif;
mod workshop;

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, thread};

pub use markers::{assert_resolves, expected_places, places_in_json, places_in_text};
use serde_json::Value;
pub use workshop::Workshop;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_symbolize");

/// The markers that the three traces of `sanitizers/uaf.c` pass through.
pub const UAF: &str = "uaf_peek<uaf_inspect<uaf_use uaf_main_use uaf_free uaf_main_release uaf_malloc uaf_main_acquire";

pub fn testdata(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata").join(relative)
}

pub fn read(relative: &str) -> String {
    fs::read_to_string(testdata(relative)).unwrap_or_else(|error| panic!("{relative}: {error}"))
}

pub struct Output {
    pub stdout: Vec<u8>,
    pub stderr: String,
    pub code: Option<i32>,
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        Self { stdout: output.stdout, stderr, code: output.status.code() }
    }
}

impl Output {
    pub fn text(&self) -> &str {
        std::str::from_utf8(&self.stdout).expect("the output is UTF-8")
    }

    pub fn json(&self) -> Vec<Value> {
        self.text().lines().map(|line| serde_json::from_str(line).expect(line)).collect()
    }

    /// The frames of all traces whose module's path ends in `module`.
    pub fn frames_in(&self, module: &str) -> Vec<Value> {
        let traces = self.json();
        let frames = traces.iter().flat_map(|trace| trace["frames"].as_array().unwrap());
        let is_wanted =
            |frame: &&Value| frame["module"].as_str().is_some_and(|m| m.ends_with(module));
        let frames: Vec<Value> = frames.filter(is_wanted).cloned().collect();
        assert!(!frames.is_empty(), "no frame in {module}:\n{}", self.text());
        frames
    }
}

/// The program, to be run in `testdata/`.
pub fn command(arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
    let mut command = Command::new(PROGRAM);
    command.args(arguments).current_dir(testdata("")).env_remove("NO_COLOR");
    command
}

pub fn run(command: &mut Command, input: impl AsRef<[u8]>) -> Output {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
    thread::scope(|scope| {
        // The program is free not to read its input.
        scope.spawn(move || stdin.write_all(input).is_ok());
        child.wait_with_output().unwrap().into()
    })
}

/// Runs the program with `input` as a stored file, so that no pause can cut a trace.
pub fn symbolize(
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    input: impl AsRef<[u8]>,
) -> Output {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_ref()).unwrap();
    std::io::Seek::rewind(&mut file).unwrap();
    let output = Output::from(command(arguments).stdin(file).output().unwrap());
    assert!(!output.stderr.contains("panicked"), "{}", output.stderr);
    output
}

/// `symbolize` with `--format json`.
pub fn symbolize_json(arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
    symbolize([arguments, &["--format", "json"]].concat(), input)
}

/// Runs another program, which must succeed.
pub fn tool(command: &mut Command, input: impl AsRef<[u8]>) -> Output {
    let output = run(command, input);
    assert_eq!(output.code, Some(0), "{command:?}: {}", output.stderr);
    output
}

/// What a program with a planted bug reports. TSan samples, and now and then misses a race.
pub fn bug_report(command: &mut Command) -> String {
    let report = (0..20).map(|_| run(command, "").stderr).find(|report| !report.is_empty());
    report.unwrap_or_else(|| panic!("{command:?} reports nothing"))
}

/// A new folder with copies of fixtures, each given as its source and its new name.
pub fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (source, name) in files {
        let target = folder.path().join(name);
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::copy(testdata(source), target).unwrap();
    }
    folder
}

pub fn path_in(folder: &tempfile::TempDir, name: &str) -> String {
    folder.path().join(name).to_str().unwrap().to_owned()
}

/// A tool that `.ci/reports.sh` installs.
pub fn downloaded(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("target/ci/reports").join(name)
}
