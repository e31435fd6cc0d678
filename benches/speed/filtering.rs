//! Logs, against the tool that a user would otherwise run, or against the least that the work costs.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::common::{OURS, Sink, contender, report, scratch, text};
use crate::making::{count_lines, our_output, source};
use crate::{binaries, logs};

const PYTHON: &str = "/usr/bin/python3";
const ASAN_SYMBOLIZE: &str = "/usr/bin/asan_symbolize-22";

fn assert_unchanged(arguments: &[&str], log: &Path) {
    assert!(our_output(arguments, log).as_bytes() == fs::read(log).unwrap(), "{log:?} has frames");
}

/// Logs without a frame, alone and with a build folder.
pub fn pass() {
    let folder = source("testdata/matrix");
    for (name, log) in [
        ("build log", logs::build_log(200)),
        ("Docker's JSON lines", logs::docker_log(200)),
        ("a service's log", logs::service_log(200)),
    ] {
        for (given, arguments) in [("", &[][..]), (", with a folder", &[text(&folder)])] {
            assert_unchanged(arguments, &log);
            let peers =
                [contender("ours", &[&[OURS], arguments].concat()), contender("cat", &["cat"])];
            report(&format!("200 MB of {name}{given}"), &peers, &log, Sink::Pipe, 11);
        }
    }
}

pub fn asan() {
    let log = logs::asan_reports(10_000);
    let (frames, _) = count_lines(&log, |line| line.trim_start().starts_with('#'));
    assert!(our_output(&[], &log).matches(" in ").count() >= frames);
    let llvm = "LLVM_SYMBOLIZER_PATH=/usr/bin/llvm-symbolizer-22";
    let peers = [
        contender("ours", &[OURS]),
        contender("asan_symbolize", &["env", llvm, PYTHON, ASAN_SYMBOLIZE, "-d"]),
    ];
    report(&format!("10,000 ASan reports, {frames} frames"), &peers, &log, Sink::Pipe, 7);
}

/// What the same reports cost in a CI job: from many processes at once, from a pipe, and with a summary.
pub fn asan_in_ci() {
    let (plain, ranks) = (logs::asan_reports(10_000), logs::asan_reports_of_ranks(10_000, 200));
    let answered = |log| our_output(&[], log).matches("uaf.c:").count();
    assert!(answered(&plain) > 10_000 && answered(&ranks) == answered(&plain));
    assert!(our_output(&["--summary"], &plain).contains("10000"));
    let piped = format!("cat | {OURS}");
    let runs = [
        contender("ours", &[OURS]),
        contender("with --summary", &[OURS, "--summary"]),
        contender("from a pipe", &["sh", "-c", &piped]),
        contender("from 200 ranks", &[OURS, text(&ranks)]),
    ];
    report("10,000 ASan reports in CI", &runs, &plain, Sink::Pipe, 5);
}

pub fn tenfold() {
    let ours = [contender("ours", &[OURS])];
    for count in [10_000, 100_000] {
        report(&format!("{count} ASan reports"), &ours, &logs::asan_reports(count), Sink::Pipe, 3);
    }
    for megabytes in [200, 2000] {
        let log = logs::build_log(megabytes);
        report(&format!("{megabytes} MB of build log"), &ours, &log, Sink::Pipe, 3);
    }
}

pub fn empty() {
    let peers = [contender("ours", &[OURS]), contender("true", &["true"])];
    report("an empty log", &peers, &logs::empty(), Sink::Pipe, 201);
}

pub fn folder() {
    let (folder, log) = binaries::big_folder();
    assert!(our_output(&[text(&folder)], &log).contains("work.c:"));
    let peers =
        [contender("ours", &[OURS, text(&folder)]), contender("find", &["find", text(&folder)])];
    report("a folder of 100,000 files", &peers, &log, Sink::Pipe, 11);
}

pub fn package() {
    let (package, log) = binaries::debug_package();
    assert!(our_output(&[text(&package)], &log).matches(" in ").count() >= 30);
    let unpacked = scratch("unpacked");
    let peers = [
        contender("ours", &[OURS, text(&package)]),
        contender("dpkg -x", &["dpkg", "-x", text(&package), text(&unpacked)]),
    ];
    report("a trace from python3.11-dbg's package", &peers, &log, Sink::Pipe, 5);
}

/// Traces that name no module and fit no binary, so that every binary has to be tried.
pub fn unnamed() {
    let (folder, log) = (binaries::system_binaries(1500), logs::unnamed_traces(100));
    assert_unchanged(&[text(&folder)], &log);
    let read_all = format!("cat {}/*", text(&folder));
    let peers =
        [contender("ours", &[OURS, text(&folder)]), contender("cat", &["sh", "-c", &read_all])];
    report("100 traces without a module, 1,500 binaries", &peers, &log, Sink::Pipe, 3);
}

/// The whole run of a program that ASan stops, with each symbolizer behind it.
pub fn stand_in() {
    let program = binaries::large_asan_program();
    let link = scratch("llvm-symbolizer");
    fs::copy(OURS, &link).unwrap();
    let with = |name, symbolizer: &str| {
        let variable = format!("ASAN_SYMBOLIZER_PATH={symbolizer}");
        let words = ["env", "ASAN_OPTIONS=exitcode=0:handle_abort=1", &variable, text(&program)];
        let printed = Command::new(words[0]).args(&words[1..]).output().unwrap().stderr;
        assert!(String::from_utf8_lossy(&printed).contains("hotspot/share/"), "{name}");
        contender(name, &words)
    };
    let peers = [
        with("ours", text(&link)),
        with("llvm-symbolizer", "/usr/lib/llvm-22/bin/llvm-symbolizer"),
    ];
    report("one ASan report through libjvm", &peers, &logs::empty(), Sink::Pipe, 5);
}
