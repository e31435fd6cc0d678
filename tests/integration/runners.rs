//! Real test runners and language runtimes: each crash counts once, in the test that was running.

use crate::support::sarif::{Entry, entries_in};
use crate::support::{Workshop, expected_places, symbolize};

/// The crashes in all that `script` prints. A shell runs it, and adds its own notice of a signal.
fn crashes(script: &str) -> Vec<Entry> {
    let workshop = Workshop::with("runners");
    let script = format!(
        "cat >run.sh <<'END'\n{script}\nexit 0\nEND\nbash run.sh >test.log 2>&1\n\
         cat test.log >&2; symbolize -q . test.log --format sarif"
    );
    let output = workshop.shell(&script);
    eprintln!("{}", output.stderr);
    entries_in(output.text())
}

fn listed(entries: &[Entry]) -> Vec<String> {
    let line = |it: &Entry| format!("{} {} {}", it.count, it.kind, it.tests.join(","));
    entries.iter().map(|entry| line(entry).trim_end().to_owned()).collect()
}

#[test]
#[ignore = "needs Catch2"]
fn catch2_names_its_test() {
    assert_eq!(listed(&crashes("c++ catch.cpp -o catch && ./catch")), ["1 SIGSEGV reads a price"]);
}

#[test]
#[ignore = "needs pytest"]
fn pytest_names_its_test_with_and_without_verbose_output() {
    for flags in ["", "-v"] {
        let found = crashes(&format!("/usr/bin/python3 -m pytest {flags}"));
        assert_eq!(listed(&found), ["1 SIGSEGV test_shop.py::test_reads"], "{flags}");
    }
}

#[test]
fn cargo_test_names_its_tests() {
    let found =
        crashes("rustc --test cargo.rs -o t && RUST_BACKTRACE=0 ./t --test-threads 1 --nocapture");
    assert_eq!(listed(&found), ["1 panic shop::panics", "1 SIGSEGV shop::reads"]);
    assert_eq!(found[0].place, expected_places("runners", "rust_panics")[0]);
}

#[test]
#[ignore = "needs Go, Ruby, Node, Python and gfortran"]
fn a_runtimes_fatal_error_is_one_crash() {
    let go = crashes("GOCACHE=$PWD/cache go build price.go && ./price");
    assert_eq!(listed(&go), ["1 SIGSEGV"]);
    assert_eq!(go[0].place, expected_places("runners", "go_panics")[0]);
    for (script, expected) in [
        ("ruby -e 'Process.kill(:SEGV, $$); sleep 1'", "1 SIGSEGV"),
        ("node -e 'process.abort()'", "1 SIGABRT"),
        ("node --max-old-space-size=16 -e 'for (a = [];;) a.push({a})'", "1 out-of-memory"),
        ("python3 -X faulthandler -c 'import os; os.abort()'", "1 SIGABRT"),
        (
            "python3 -c 'import ctypes; ctypes.pythonapi.Py_FatalError(b\"x\")'",
            "1 python-fatal-error",
        ),
        ("gfortran -g stop.f90 && ./a.out stop", "1 error-stop"),
        ("gfortran -g stop.f90 && ./a.out abort", "1 SIGABRT"),
        ("gfortran -g stop.f90 && ./a.out open", "1 fortran-runtime-error"),
    ] {
        assert_eq!(listed(&crashes(script)), [expected], "{script}");
    }
    assert_eq!(crashes("gfortran -g stop.f90 && ./a.out fine; node -e 1; ruby -e 1"), []);
}

fn written(log: &str) -> Vec<String> {
    listed(&entries_in(symbolize(["--format", "sarif"], log).text()))
}

#[test]
fn interleaved_tests_are_told_apart_or_not_named() {
    let crash = "app: io.c:12: load: Assertion `size > 0' failed.\n";
    assert_eq!(written(&format!("[ RUN      ] A.one\n{crash}")), ["1 assertion A.one"]);
    assert_eq!(
        written(&format!("[ RUN      ] A.one\n[       OK ] A.one\n{crash}")),
        ["1 assertion"]
    );
    assert_eq!(
        written(&format!("[ RUN      ] A.one\n[ RUN      ] B.two\n{crash}")),
        ["1 assertion"]
    );
    let prefixed = format!("1: [ RUN      ] A.one\n2: [ RUN      ] B.two\n1: {crash}");
    assert_eq!(written(&prefixed), ["1 assertion A.one"]);
}

/// These lines were written from the producers' sources.
#[test]
fn headlines_count_and_words_like_them_do_not() {
    for line in [
        "==== DeviceSanitizer: ASAN",
        "job 17: Aborted",
        "   12 | if (bad) ERROR STOP",
        "panic: not a Go program",
        "12:00:01: [BUG] ticket 7 is open",
    ] {
        assert_eq!(written(&format!("{line}\n")), [""; 0], "{line}");
    }
    for line in [
        "[  12.000001] watchdog: BUG: soft lockup - CPU#1 stuck for 26s! [spin:712]",
        "[  12.000001] rcu: INFO: rcu_preempt self-detected stall on CPU",
        "[  12.000001] INFO: task copy:712 blocked for more than 120 seconds.",
        "[  12.000001] WARNING: possible circular locking dependency detected",
        "7:M 31 Jan 2026 23:59:59.999 # Redis 8.0.0 crashed by signal: 11, si_code: 1",
        "Segmentation fault (Address not mapped to object [0x1])",
    ] {
        assert_eq!(written(&format!("{line}\n")).len(), 1, "{line}");
    }
    let two_programs = "run.sh: line 1:  7 Segmentation fault      ./one\n\
        run.sh: line 2:  8 Segmentation fault      ./two\n";
    assert_eq!(written(two_programs), ["1 SIGSEGV", "1 SIGSEGV"]);
}
