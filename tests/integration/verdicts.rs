//! `--fail-on new` passes a run only if known crashes explain all that went wrong in it.

use std::fs;

use crate::support::sarif::entries;
use crate::support::{path_in, read, symbolize};

fn log(name: &str) -> String {
    read(&format!("verdicts/logs/{name}.log"))
}

fn prefixed(prefix: &str, log: &str) -> String {
    log.lines().map(|line| format!("{prefix}{line}\r\n")).collect()
}

/// Why the gate fails `log`, although it knows every crash.
fn causes(log: &str) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let known = path_in(&folder, "known");
    fs::write(&known, "# symbolize baseline v1\n* | * | *\n").unwrap();
    let output = symbolize(["--baseline", &known, "--fail-on", "new"], log);
    let causes = output.stderr.lines().filter_map(|line| line.strip_prefix("symbolize: -: "));
    let causes: Vec<String> =
        causes.map(|it| it.replace(", and no crash explains that", "")).collect();
    assert_eq!(output.code, Some(i32::from(!causes.is_empty())), "{log}{}", output.stderr);
    causes
}

#[test]
fn a_run_passes_if_each_failed_test_had_a_crash() {
    let names = "cargo-panics cargo-passes cargo-uncaptured catch2-faults catch2-passes ctest-asserts \
        ctest-expects ctest-flaky ctest-freed ctest-last ctest-leaves ctest-on-failure ctest-overflow-fail \
        ctest-passes ctest-repeated go-panics go-passes gtest-asserts gtest-none gtest-passes nextest-panics \
        nextest-passes pytest-passes pytest-passes-quiet pytest-passes-verbose";
    for name in names.split(' ') {
        for prefix in ["", "2026-01-31T23:59:59.9Z [job] "] {
            assert_eq!(causes(&prefixed(prefix, &log(name))), [""; 0], "{name}");
        }
    }
}

#[test]
fn any_other_failure_fails_the_gate() {
    let (failed, left) = ("test test_ways.py::test_fails failed", "pytest did not finish its run");
    let in_faults = format!("{left}; the last test was test_ways.py::test_faults");
    let cases: [(&str, &[&str]); 28] = [
        ("cargo-fails", &["test fails failed"]),
        ("cargo-leaves", &["cargo test did not finish its run"]),
        ("cargo-quiet", &["test fails failed"]),
        ("cargo-unbuilt", &["cargo test did not finish its run"]),
        ("catch2-fails", &["1 test failed under Catch2"]),
        ("ctest-both", &["test Shop.Fails failed"]),
        ("ctest-fail", &["test fail failed"]),
        ("ctest-hang", &["test hang timed out"]),
        ("ctest-missing", &["test missing could not be run"]),
        ("ctest-none", &["ctest found no tests"]),
        ("ctest-overflow-chatty-fail", &["test overflow-chatty-fail failed"]),
        ("ctest-overflow-hang", &["test overflow-hang timed out"]),
        ("ctest-quiet", &["test freed failed"]),
        ("ctest-stops", &["ctest did not finish its run"]),
        ("ctest-twice", &["test overflow-chatty-fail failed"]),
        ("go-fails", &["test TestFails failed"]),
        ("go-unbuilt", &["test command-line-arguments could not be run"]),
        ("gtest-fails", &["test Shop.Fails failed"]),
        ("gtest-leaves", &["GoogleTest did not finish its run; the last test was Shop.Leaves"]),
        ("nextest-fails", &["test fails failed"]),
        ("pytest-fails", &[failed]),
        ("pytest-fails-quiet", &[failed]),
        ("pytest-fails-verbose", &[failed]),
        ("pytest-faults-quiet", &[&in_faults]),
        ("pytest-faults-verbose", &[&in_faults]),
        ("pytest-leaves", &[left]),
        ("pytest-none", &["pytest found no tests"]),
        ("pytest-stops", &[left, failed]),
    ];
    for (name, expected) in cases {
        for prefix in ["", "2026-01-31T23:59:59.9Z [job] "] {
            assert_eq!(causes(&prefixed(prefix, &log(name))), expected, "{name}");
        }
    }
}

#[test]
fn a_run_that_is_cut_off_at_any_line_fails() {
    for (name, first, last) in [
        ("ctest-passes", "Test project", "% tests passed"),
        ("gtest-passes", "Running 1 test", " ran."),
        ("pytest-passes-verbose", "session starts", "1 passed"),
        ("cargo-passes", "running 1 test", "test result"),
    ] {
        let log = log(name);
        let span = log.find(first).unwrap()..log.find(last).unwrap();
        for (end, _) in log.match_indices('\n').filter(|(end, _)| span.contains(end)) {
            assert!(causes(&log[..=end]).concat().contains("did not finish"), "{}", &log[..end]);
        }
    }
}

/// This was written after what pytest-xdist prints.
#[test]
fn a_workers_crash_explains_its_test_although_it_follows_another_workers_line() {
    let stack = log("pytest-faults-quiet");
    let end =
        "[gw1] [100%] FAILED test_ways.py::test_faults\n=== 1 failed, 1 passed in 0.99s ===\n";
    let start =
        "=== test session starts ===\n2 workers [2 items]\n[gw0] [ 50%] PASSED a.py::test_b ";
    assert_eq!(causes(&format!("{start}{stack}{end}")), [""; 0]);
}

#[test]
fn a_finding_in_the_last_test_does_not_finish_a_run() {
    let finding = "a.c:4:9: runtime error: index 7 out of bounds for type 'int[2]'\n";
    assert!(causes(&(log("gtest-leaves") + finding)).concat().contains("did not finish"));
}

#[test]
fn words_like_a_runners_fail_nothing() {
    let log = "failures:\n    retries: 0\nTest Failed.\nTest project created\nstep failed in 3.2s\nrunning 3 tests now\n";
    assert_eq!(causes(log), [""; 0]);
}

#[test]
fn an_empty_log_fails() {
    for log in ["", "\r\n"] {
        let output = symbolize(["--baseline", "released/baseline.txt", "--fail-on", "new"], log);
        assert!(output.code == Some(1) && output.stderr.contains("is empty"), "{}", output.stderr);
        assert_eq!(symbolize(["--fail-on", "crash"], log).code, Some(0));
    }
}

#[test]
fn one_run_of_a_test_excuses_no_other_run_of_it() {
    let (crashed, failed) = (log("ctest-freed"), log("ctest-fail").replace(": fail", ": freed"));
    let passed = log("ctest-passes").replace(": passes", ": freed");
    let (panicked, fails) = (log("cargo-panics"), log("cargo-fails").replace("fails", "panics"));
    for (one, other, test) in
        [(&crashed, &failed, "freed"), (&passed, &failed, "freed"), (&panicked, &fails, "panics")]
    {
        let (first, second) = (prefixed("job-1 | ", one), prefixed("job-2 | ", other));
        let (mut firsts, mut mixed) = (first.split_inclusive('\n'), String::new());
        second
            .split_inclusive('\n')
            .for_each(|line| mixed.extend([line, firsts.next().unwrap_or("")]));
        mixed.extend(firsts);
        for log in [format!("{one}{other}"), format!("{other}{one}"), mixed] {
            assert_eq!(causes(&log), [format!("test {test} failed")], "{log}");
        }
    }
}

#[test]
fn every_report_names_the_failures_besides_the_crashes() {
    for format in ["summary", "markdown", "github", "sarif", "html"] {
        let output = symbolize(
            ["--baseline", "released/baseline.txt", "--format", format],
            log("ctest-hang"),
        );
        assert!(output.text().contains("test hang timed out"), "{}", output.text());
    }
}

/// `COUNT KIND TESTS` for each kind of crash in the log.
fn crashes(name: &str) -> Vec<String> {
    let mut kinds = std::collections::BTreeMap::<_, u64>::new();
    for entry in entries(&[], &log(name)) {
        *kinds.entry(format!("{} {}", entry.kind, entry.tests.join(","))).or_default() +=
            entry.count;
    }
    kinds.into_iter().map(|(kind, count)| format!("{count} {kind}")).collect()
}

#[test]
fn a_report_counts_once_and_keeps_its_test_however_ctest_prints_it() {
    let (asserts, freed) = ("2 assertion Shop.Asserts", "1 heap-use-after-free freed");
    let overflow = "1 signed integer overflow overflow-chatty-fail";
    assert_eq!(crashes("ctest-twice"), [asserts, freed, overflow]);
    assert_eq!(crashes("ctest-on-failure"), [asserts, freed]);
    assert_eq!(crashes("ctest-last"), [asserts, freed]);
    assert_eq!(crashes("ctest-repeated"), ["2 heap-use-after-free freed"]);
    // Here ctest breaks the line that has the test's name in two.
    assert_eq!(crashes("ctest-expects"), ["1 heap-use-after-free expects"]);
}

#[test]
fn a_runner_that_ends_without_a_verdict_has_crashed() {
    assert_eq!(crashes("pytest-leaves-verbose"), ["1 no-verdict test_ways.py::test_leaves"]);
    assert_eq!(crashes("ctest-leaves"), ["1 no-verdict Shop.Leaves"]);
    assert_eq!(crashes("pytest-faults"), ["1 SIGSEGV test_ways.py::test_faults"]);
    let killed = entries(&[], &(log("pytest-leaves") + "\nKilled\n"));
    assert_eq!(killed.iter().map(|it| &*it.kind).collect::<Vec<_>>(), ["SIGKILL"]);
    // ctest's JUnit file has only the start of a long output.
    let cut = "...\nThe rest of the test output was removed since it exceeds the threshold of 1024 bytes.\n";
    assert_eq!(entries(&[], &(log("gtest-leaves") + cut)), []);
}
