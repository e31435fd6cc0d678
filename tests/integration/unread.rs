//! A gate reads all of its input, and each log once, or else it fails.

use std::fs;

use crate::support::{self, Output, folder_with, read, symbolize};

const LOG: &str = "sanitizers/gcc/segv.offline.log";

/// Inputs that hide a crash, and a word of the cause.
fn hidden() -> Vec<(Vec<u8>, &'static str)> {
    let log = read(LOG);
    let wide =
        |to_bytes: fn(u16) -> [u8; 2]| log.encode_utf16().flat_map(to_bytes).collect::<Vec<u8>>();
    let record = serde_json::json!({"pad": "x".repeat(2 << 20), "out": log});
    vec![
        (fs::read(support::testdata("verdicts/crash.bz2")).unwrap(), "bzip2"),
        (wide(u16::to_le_bytes), "UTF-16"),
        (wide(u16::to_be_bytes), "UTF-16"),
        (["plain text\n".repeat(100).into(), wide(u16::to_le_bytes)].concat(), "UTF-16"),
        (format!("{record}\n").into(), "line length"),
    ]
}

fn in_folder(folder: &tempfile::TempDir, arguments: &str) -> Output {
    support::run(support::command(arguments.split(' ')).current_dir(folder), "")
}

#[track_caller]
fn assert_refused(output: &Output, cause: &str) {
    assert!(output.code == Some(2) && output.stderr.contains(cause), "{cause}: {}", output.stderr);
}

#[test]
fn input_that_is_not_read_is_an_error_with_any_condition() {
    for (input, cause) in hidden() {
        assert_eq!(symbolize([""; 0], &input).code, Some(0));
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("fine.log"), "fine\n").unwrap();
        fs::write(folder.path().join("hidden"), &input).unwrap();
        let mut archive = tar::Builder::new(Vec::new());
        archive.append_dir_all("logs", folder.path()).unwrap();
        let packed = tempfile::tempdir().unwrap();
        fs::write(packed.path().join("a.tar"), archive.into_inner().unwrap()).unwrap();
        for condition in ["crash", "unresolved"] {
            assert_refused(&symbolize(["-q", "--fail-on", condition], &input), cause);
        }
        assert_refused(&in_folder(&folder, "-q --logs . --fail-on crash"), cause);
        assert_refused(&in_folder(&folder, "-q --logs . --fail-on crash -i"), cause);
        assert_refused(&in_folder(&packed, "-q --logs a.tar --fail-on crash"), cause);
        let ungated = in_folder(&folder, "--logs . --format summary");
        assert!(ungated.code == Some(0) && ungated.stderr.contains(cause), "{}", ungated.stderr);
    }
}

#[cfg(unix)]
#[test]
fn what_logs_skips_is_an_error_only_if_it_may_be_a_log() {
    let folder = folder_with(&[("sanitizers/gcc/segv", "logs/segv"), (LOG, "elsewhere/a.log")]);
    let (path, noise) = (|name: &str| folder.path().join(name), b"\x01a\x02b".repeat(200));
    fs::write(path("logs/fine.log"), b"fine\0\0\0\0\n").unwrap();
    fs::write(path("logs/default.profraw"), &noise).unwrap();
    std::os::unix::fs::symlink("fine.log", path("logs/latest")).unwrap();
    let gate = || in_folder(&folder, "--logs logs --fail-on crash");
    assert_eq!(gate().code, Some(0));
    for target in ["../elsewhere", "../elsewhere/a.log"] {
        std::os::unix::fs::symlink(target, path("logs/link")).unwrap();
        assert_refused(&gate(), "symbolic link");
        assert_eq!(
            in_folder(&folder, "--logs logs --logs logs/link --fail-on crash").code,
            Some(1)
        );
        fs::remove_file(path("logs/link")).unwrap();
    }
    fs::write(path("logs/serial.log"), &noise).unwrap();
    assert_refused(&gate(), "serial.log: it starts with binary data");
}

#[cfg(unix)]
#[test]
fn a_reader_that_leaves_early_does_not_pass_the_gate() {
    let workshop = support::Workshop::with("verdicts");
    let script = "seq 999999 >a.log; echo Aborted >>a.log; set -o pipefail; symbolize a.log --fail-on crash | head -1";
    assert_refused(&workshop.try_shell(script), "output was closed");
}

#[test]
fn a_backup_is_not_read_as_another_log_and_another_run_is() {
    let first_line = |folder: &tempfile::TempDir| {
        let output = in_folder(folder, "-q --logs . --format summary");
        output.text().lines().next().unwrap().split(',').next().unwrap().to_owned()
    };
    for (name, suffix) in
        [("segv", ".orig"), ("uaf", "~"), ("race", ".before"), ("overflow", "-raw")]
    {
        let log = format!("sanitizers/gcc/{name}.offline.log");
        let folder = folder_with(&[(&log, "a.log")]);
        let (path, build) =
            (|name: &str| folder.path().join(name), support::testdata("sanitizers/gcc"));
        let mut rewrite = support::command([format!("--in-place={suffix}")]);
        support::tool(rewrite.arg(build).arg(path("a.log")), "");
        assert!(path(&format!("a.log{suffix}")).exists());
        assert_eq!(first_line(&folder), "1 crash", "{name}");
        fs::write(path("report.html"), in_folder(&folder, "--logs . --format html").stdout)
            .unwrap();
        fs::write(path("a.log.1"), read(&log)).unwrap();
        fs::copy(path("a.log"), path("a.log.copy")).unwrap();
        fs::write(path("a.log.retry"), read("sanitizers/gcc/stack.offline.log")).unwrap();
        assert_eq!(first_line(&folder), "4 crashes", "{name}");
    }
}
