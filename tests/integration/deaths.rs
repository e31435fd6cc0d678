//! Every death counts once, whoever tells of it, and prose does not.

use crate::support::sarif::{counts, entries};
use crate::support::{expected_places, read};

const SEGFAULT: &str = "Segmentation fault (core dumped)\n";
const ABORTED: &str = "Aborted (core dumped)\n";

#[test]
fn each_runtimes_last_words_are_one_crash_at_the_guilty_line() {
    // The log, its kind, its marker, and what a shell would add.
    for (name, kind, marker, shell) in [
        ("bash-killed", "SIGKILL", "", ""),
        ("dash-killed", "SIGKILL", "", ""),
        ("d-assert", "assertion", "d_asserts", ""),
        ("d-throw", "uncaught-exception", "d_throws", ""),
        ("dotnet-fail", "fail-fast", "", ABORTED),
        ("dotnet-fault", "fatal-error", "", ABORTED),
        ("dotnet-overflow", "stack-overflow", "", ABORTED),
        ("dotnet-throw", "uncaught-exception", "dotnet_throws", ABORTED),
        ("gnat-plain", "uncaught-exception", "ada_faults", ""),
        ("gnat-traceback", "uncaught-exception", "", ""),
        ("godot", "SIGSEGV", "", ABORTED),
        ("julia", "SIGSEGV", "julia_faults", SEGFAULT),
        ("mono-fault", "SIGSEGV", "", ABORTED),
        ("mono-throw", "uncaught-exception", "", ""),
        ("pascal-exception", "uncaught-exception", "pascal_faults", ""),
        ("pascal-plain", "runtime-error", "pascal_faults", ""),
        ("python-subprocess", "SIGSEGV", "", ""),
        ("rust-allocate", "out-of-memory", "", ABORTED),
        ("rust-overflow", "stack-overflow", "", ABORTED),
        ("u-boot", "cpu-exception", "", ""),
    ] {
        let log = read(&format!("deaths/logs/{name}.log"));
        for log in [log.clone(), log + shell] {
            let [entry] = &entries(&[], &log)[..] else { panic!("{log}") };
            assert_eq!((entry.count, &*entry.kind), (1, kind), "{name}");
            assert!(
                expected_places("deaths", marker).iter().all(|it| *it == entry.place),
                "{entry:?}"
            );
        }
    }
}

#[test]
fn the_written_headlines_are_one_crash_each() {
    let text = read("deaths/written.txt");
    let sections: Vec<_> =
        text.split("\n## ").skip(1).map(|it| it.split_once('\n').unwrap()).collect();
    assert!(sections.len() > 20);
    for (title, log) in sections {
        let (_, kind) = title.split_once(": ").unwrap();
        for prefix in ["", "12: ", "2026-01-31T23:59:59.9Z [job] "] {
            let log: String = log.lines().map(|line| format!("{prefix}{line}\r\n")).collect();
            assert_eq!(counts(&log), [format!("1 {kind}")], "{title}\n{log}");
        }
    }
}

#[test]
fn prose_with_the_same_words_counts_nothing() {
    let lines = read("deaths/prose.txt");
    for line in lines.lines() {
        assert_eq!(counts(&format!("{line}\nand so on\n")), [""; 0], "{line}");
    }
    assert_eq!(counts(&lines), [""; 0]);
}

#[test]
fn any_line_that_names_a_fatal_signal_just_above_a_stack_is_a_headline() {
    let (build, trace) = ("matrix/gcc-O0-pie", read("matrix/gcc-O0-pie/symbols.log"));
    for (line, kind) in [
        ("[shop] going down on SIGBUS, sorry", "SIGBUS"),
        ("oops: Segmentation fault in worker 3", "SIGSEGV"),
    ] {
        let [entry] = &entries(&[build], &format!("{line}\nStack:\n{trace}{ABORTED}"))[..] else {
            panic!("{line}")
        };
        assert_eq!((entry.count, &*entry.kind), (1, kind));
        assert_eq!(entry.place, expected_places("matrix", "fail")[0]);
        assert_eq!(entries(&[build], &format!("{line}\n{}{trace}", "text\n".repeat(9))), []);
    }
}

/// These were written from the source of Intel's runtime, which needs a GPU.
#[test]
fn a_device_kernel_is_told_from_another_with_or_without_lines() {
    let report = |kernel: &str, frame: &str, origin: &str| {
        format!(
            "====WARNING: DeviceSanitizer: use-of-uninitialized-value\n\
             use of size 4 at kernel <typeinfo name for main::{{lambda()#1}}::operator()() const::{kernel}> LID(0, 0, 0) GID(0, 0, 0)\n  \
             #0 {frame}\nORIGIN: Device USM allocation (0x2)\n #0 in {origin} /src/a.cpp:9:1\n #1 in main /src/a.cpp:20:1\n\n"
        )
    };
    for frame in
        ["<unknown func> <unknown file>:0", "main::'lambda'()::operator()() const <unknown file>:0"]
    {
        let log = [
            report("Scale", frame, "one"),
            report("Scale", frame, "other"),
            report("Shift", frame, "one"),
        ];
        let found = entries(&[], &log.concat());
        assert_eq!(found.iter().map(|it| it.count).collect::<Vec<_>>(), [2, 1], "{frame}");
        assert_ne!(found[0].signature, found[1].signature);
    }
    let log = report("Scale", "scale(int) /src/k.cpp:3", "one")
        + &report("Shift", "scale(int) /src/k.cpp:3", "other");
    let [entry] = &entries(&[], &log)[..] else { panic!("{log}") };
    assert_eq!((entry.count, &*entry.place), (2, "k.cpp:3"));
    let traces = crate::support::symbolize_json(&[], &log).json();
    assert_eq!([&traces[0]["crash"]["role"], &traces[1]["crash"]["role"]], ["fault", "allocated"]);
}
