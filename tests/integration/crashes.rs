//! Crashes are counted once each, and one bug keeps one signature.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::sarif::{Entry, counts, entries, entries_in};
use crate::support::{self, expected_places, read, symbolize, symbolize_json, tool};

fn place(folder: &str, marker: &str) -> String {
    expected_places(folder, marker).remove(0)
}

/// A sanitizer's symbolized stack, from `FUNCTION PLACE` for each frame.
fn stack(frames: &[&str]) -> String {
    let line = |(number, frame)| format!("    #{number} 0x55d0c41b2{number:03} in {frame}\n");
    frames.iter().enumerate().map(line).collect()
}

fn report(kind: &str, frames: &[&str]) -> String {
    format!("==7==ERROR: AddressSanitizer: {kind} on address 0x10\n{}\n", stack(frames))
}

#[test]
fn one_bug_has_one_signature_offline_and_online_from_either_compiler() {
    for (name, kind, marker) in [
        ("uaf", "heap-use-after-free", "uaf_peek"),
        ("segv", "SEGV", "segv_poke"),
        ("stack", "stack-buffer-overflow", "stack_fill"),
        ("global", "global-buffer-overflow", "global_store"),
        ("race", "data race", "race_reset"),
        ("overflow", "signed integer overflow", "overflow_add"),
        ("leak", "memory-leak", "leak_grab"),
    ] {
        let mut signatures = BTreeSet::new();
        for folder in ["sanitizers/gcc", "sanitizers/clang"] {
            for form in ["offline", "online"] {
                let log = read(&format!("{folder}/{name}.{form}.log"));
                let [entry] = &entries(&[folder], &log)[..] else { panic!("{log}") };
                assert_eq!((entry.count, &*entry.kind), (1, kind));
                assert_eq!(entry.place, place("sanitizers", marker));
                signatures.insert(entry.signature.clone());
                for trace in symbolize_json(&[folder], &log).json() {
                    signatures.insert(trace["crash"]["signature"].as_str().unwrap().into());
                }
            }
        }
        assert_eq!(signatures.len(), 1, "{name}: {signatures:?}");
    }
}

#[test]
fn the_signature_is_the_documented_hash() {
    use md5::Digest;
    let text = "heap-use-after-free\n\npeek uaf.c\tinspect uaf.c\tuse uaf.c";
    let found = entries(&[], &read("sanitizers/clang/uaf.online.log"));
    assert_eq!(found[0].signature, hex::encode(&md5::Md5::digest(text)[..8]));
}

#[test]
fn traces_know_their_roles() {
    let roles = |log| -> Vec<Value> {
        let traces = symbolize_json(&["sanitizers/clang"], read(log)).json();
        traces.iter().map(|trace| trace["crash"]["role"].clone()).collect()
    };
    assert_eq!(roles("sanitizers/clang/uaf.offline.log"), ["fault", "freed", "allocated"]);
    assert_eq!(roles("sanitizers/clang/race.offline.log"), ["fault", "thread", "thread"]);
    assert_eq!(roles("matrix/gcc-O0-pie/device.log"), ["fault", "allocated", "freed"]);
}

#[test]
fn lines_folders_and_runtime_frames_do_not_count() {
    let log = [
        report("ABRT", &["io::load(int) /a/io.cc:3:1", "main /a/main.cc:9"]),
        report("ABRT", &["void io::load<char>(int) ../b/io.cc:30", "main main.cc:90:2"]),
        report(
            "ABRT",
            &[
                "on_signal /a/signal.cc:1",
                "__GI_abort stdlib/abort.c:79",
                "std::vector<int>::at(unsigned long) /usr/include/c++/12/bits/stl_vector.h:1",
                "io::load(int) /a/io.cc:3:1",
                "main /a/main.cc:9",
                "__libc_start_main csu/../csu/libc-start.c:360:3",
            ],
        ),
    ];
    let found = entries(&[], &log.concat());
    assert_eq!(
        found.iter().map(|it| (it.count, &*it.place)).collect::<Vec<_>>(),
        [(2, "io.cc:3"), (1, "io.cc:30")]
    );
    assert_eq!(found[0].signature, found[1].signature);
}

#[test]
fn bugs_behind_one_helper_or_in_other_functions_stay_apart() {
    let helpers = ["print_backtrace u.c:1", "die u.c:2", "check_failed u.c:3", "my_assert u.c:4"];
    let behind = |frame| report("ABRT", &[&helpers[..], &[frame, "main m.c:1"]].concat());
    let log = ["load io.c:10", "save io.c:20", "load net.c:10"].map(behind).concat();
    let places: Vec<String> = entries(&[], &log).into_iter().map(|entry| entry.place).collect();
    assert_eq!(places, ["io.c:10", "io.c:20", "net.c:10"]);
}

#[test]
fn a_recursion_is_one_bug_wherever_the_stack_ran_out() {
    let cycle = ["even r.c:1", "odd r.c:2"].repeat(9);
    let stacks = [cycle.clone(), cycle[1..].to_vec(), [&["leaf r.c:3"], &cycle[..]].concat()];
    let log = stacks.map(|frames| report("stack-overflow", &frames)).concat();
    assert_eq!(counts(&log), ["3 stack-overflow"]);
}

#[test]
fn unsymbolized_crashes_are_told_apart_by_offsets() {
    let crash = |base: u64, offset: u64| {
        let frame = format!("    #0 {:#x}  (/gone/app+{offset:#x})", base + offset);
        format!("==7==ERROR: AddressSanitizer: SEGV on unknown address 0x0\n{frame}\n\n")
    };
    let log = [crash(0x5500_0000, 0x1100), crash(0x5600_0000, 0x1100), crash(0x5500_0000, 0x1200)];
    assert_eq!(counts(&log.concat()), ["2 SEGV", "1 SEGV"]);
}

#[test]
fn without_a_stack_the_headline_gives_the_place() {
    let line = |place| format!("{place}: runtime error: index 7 out of bounds for type 'int[2]'\n");
    let found = entries(&[], &["a.c:4:9", "/x/a.c:4:9", "a.c:8:9"].map(line).concat());
    let places: Vec<_> = found.iter().map(|entry| (entry.count, &*entry.place)).collect();
    assert_eq!(places, [(2, "a.c:4"), (1, "a.c:8")]);
    assert_eq!(found[0].signature, found[1].signature, "the line is no part of it");
}

const ASSERTION: &str = "app: io.c:12: int io::load(int): Assertion `size > 0' failed.\n";
const SEGFAULT: &str = "1/2 Test #1: load ........***Exception: SegFault  0.01 sec\n";

#[test]
fn fatal_lines_are_crashes_whatever_their_prefix() {
    for (line, kind, place) in [
        (ASSERTION.trim_end(), "assertion", Some("io.c:12")),
        ("Assertion failed: (n), function f, file io.c, line 12.", "assertion", Some("io.c:12")),
        ("Assertion failed: n (io.c: f: 12)", "assertion", Some("io.c:12")),
        ("F0131 23:59:59.9 7 io.cc:12] Check failed: n (0 vs. 1)", "assertion", Some("io.cc:12")),
        ("thread 'main' (7) panicked at src/io.rs:12:9:", "panic", Some("io.rs:12")),
        ("terminate called after throwing an instance of 'E'", "uncaught-exception", None),
        ("*** stack smashing detected ***: terminated", "stack-smashing", None),
        ("free(): invalid pointer", "heap-corruption", None),
        ("Caught signal 11", "SIGSEGV", None),
        ("Segmentation fault (core dumped)", "SIGSEGV", None),
        ("run.sh: line 3:   712 Aborted                 ./app", "SIGABRT", None),
        ("Abort trap: 6", "SIGABRT", None),
        ("Bus error", "SIGBUS", None),
        (SEGFAULT.trim_end(), "SIGSEGV", None),
    ] {
        let prefixes = ["", "12: ", "2026-01-31T23:59:59.9Z ", "[rank 3] "];
        let apart = "text\n".repeat(200);
        let log = prefixes.map(|prefix| format!("{prefix}\x1b[31m{line}\x1b[0m\r\n{apart}"));
        let [entry] = &entries(&[], &log.concat())[..] else { panic!("{line}") };
        assert_eq!((entry.count, &*entry.kind), (4, kind), "{line}");
        assert!(place.is_none_or(|place| place == entry.place), "{line}: {entry:?}");
    }
}

#[test]
fn prose_is_no_crash() {
    let log = "Fix a Segmentation fault\nStatus: Aborted\nAborted the upload\nreceived signal 15\n\
        Assertion failed: try again\n    Start 1: load\n1/1 Test #1: load ...***Failed  0.01 sec\n\
        WARNING: ThreadSanitizer: memory layout is incompatible\n";
    assert_eq!(counts(log), [""; 0]);
    assert_eq!(symbolize(["--fail-on", "crash"], log).code, Some(0));
}

#[test]
fn one_crash_never_counts_twice() {
    let (segv, freed) =
        (read("sanitizers/gcc/segv.online.log"), read("sanitizers/gcc/uaf.online.log"));
    let abort = report("ABRT", &["abort stdlib/abort.c:79", "load io.c:12", "main m.c:1"]);
    let (start, failed) = ("    Start 2: save\n", "2/2 Test #2: save ....***Failed  0.01 sec\n");
    let poke = place("sanitizers", "segv_poke");
    let null = &format!("{poke}:8: runtime error: store to null pointer of type 'int'\n");
    let panics = "thread 'main' panicked at a.rs:1:1:\nwhy\n\
        thread 'main' panicked at library/core/src/panicking.rs:2:2:\n";
    let cases: [(&[&str], &[&str]); 12] = [
        (&[ASSERTION, &abort, "Aborted (core dumped)\n"], &["1 assertion"]),
        (&[ASSERTION, ASSERTION, "Aborted\n", "Aborted\n"], &["2 assertion"]),
        (&[ASSERTION, "Aborted\n", "Aborted\n"], &["1 assertion", "1 SIGABRT"]),
        (&[panics, "Aborted\n"], &["1 panic"]),
        (&[&segv, SEGFAULT], &["1 SEGV"]),
        (&[SEGFAULT, &segv], &["1 SEGV"]),
        (&[&segv, "Segmentation fault\n", SEGFAULT], &["1 SEGV"]),
        (&[null, &segv], &["1 store to null pointer"]),
        (&[&freed, "Segmentation fault\n"], &["1 heap-use-after-free", "1 SIGSEGV"]),
        (&[SEGFAULT, start, failed, &freed], &["1 SIGSEGV", "1 heap-use-after-free"]),
        (&[failed, &freed, SEGFAULT], &["1 heap-use-after-free", "1 SIGSEGV"]),
        (&[&segv, &segv, &abort], &["2 SEGV", "1 ABRT"]),
    ];
    for (parts, expected) in cases {
        assert_eq!(counts(&parts.concat()), expected, "{}", parts.concat());
    }
}

#[test]
fn each_producers_report_is_one_crash_at_the_faulting_line() {
    let names = ["abseil", "gdb", "glog", "lldb", "llvm", "systemd", "valgrind"];
    for name in names.map(|name| format!("{name}-pie")).into_iter().chain(["gdb-pie-signal".into()])
    {
        let log = read(&format!("producers/logs/{name}.log")) + "Aborted (core dumped)\n";
        let found = entries(&["producers/pie"], &log);
        let found: Vec<_> = found.into_iter().map(|entry| (entry.count, entry.place)).collect();
        assert_eq!(found, [(1, place("producers", "poke_faults"))], "{name}");
    }
}

#[test]
fn each_fault_in_a_kernels_log_is_a_crash() {
    let log = read("producers/logs/dmesg-pie.log").repeat(3);
    assert_eq!(counts(&log), ["3 SIGSEGV"]);
}

#[test]
fn a_bare_trace_belongs_to_the_signal_beside_it() {
    let trace = read("matrix/gcc-O0-pie/symbols.log");
    let signal = "Segmentation fault\n";
    assert_eq!(entries(&["matrix/gcc-O0-pie"], &trace), []);
    for parts in [[&trace, signal, ""], [signal, &trace, signal]] {
        let [entry] = &entries(&["matrix/gcc-O0-pie"], &parts.concat())[..] else { panic!() };
        assert_eq!((entry.count, &entry.place), (1, &place("matrix", "fail")));
    }
}

#[test]
fn every_crash_counts_past_the_limit_on_distinct_ones() {
    let log: String = (0..2500).map(|n| report("SEGV", &[&format!("f{n} a{n}.c:1")])).collect();
    let output = symbolize(["--format", "markdown"], log.repeat(2));
    assert!(output.text().starts_with("## 5000 crashes, 2000 distinct\n"));
    assert!(output.stderr.contains("1000 reports not listed"), "{}", output.stderr);
}

/// Each planted bug's argument, sanitizer, number of runs, and marker.
const BUGS: [(&str, &str, u64, &str); 5] = [
    ("freed", "address", 70, "freed"),
    ("race", "thread", 50, "race_worker"),
    ("overflow", "undefined", 40, "overflow"),
    ("header", "", 30, "header"),
    ("footer", "", 10, "footer"),
];

/// Builds `source` in `folder`, runs it 200 times, and rewrites the logs.
fn run_planted_bugs(folder: &Path, source: &str, level: &str) -> Vec<Entry> {
    fs::write(folder.join("bugs.c"), source).unwrap();
    let mut logs = Vec::new();
    for (bug, sanitizer, runs, _) in BUGS {
        let program = folder.join(format!("bugs-{sanitizer}"));
        let mut compiler = Command::new("clang-22");
        compiler.current_dir(folder).args(["-g", level, "bugs.c", "-o"]).arg(&program);
        tool(compiler.args((!sanitizer.is_empty()).then(|| format!("-fsanitize={sanitizer}"))), "");
        for run in 0..runs {
            let mut command = Command::new(&program);
            command.arg(bug).args((run % 2 == 1).then_some("swapped"));
            let options = format!("print_stacktrace=1:symbolize={}", u8::from(run % 10 == 9));
            command
                .envs(["ASAN", "TSAN", "UBSAN"].map(|tool| (format!("{tool}_OPTIONS"), &options)));
            logs.push(format!("{bug}-{run}.log"));
            fs::write(folder.join(logs.last().unwrap()), support::bug_report(&mut command))
                .unwrap();
        }
    }
    assert_eq!(logs.len(), 200);
    let mut command = support::command(["-i", ".", "--format", "sarif"]);
    let found = entries_in(tool(command.args(&logs).current_dir(folder), "").text());
    assert_eq!(entries_in(tool(&mut command, "").text()), found, "from the rewritten logs");
    found
}

#[test]
#[ignore = "needs clang-22 with its sanitizers"]
fn two_hundred_logs_hold_five_bugs_before_and_after_an_edit() {
    let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let source = read("bugs/bugs.c");
    let before = run_planted_bugs(folders[0].path(), &source, "-O0");
    let found: Vec<_> = before.iter().map(|entry| (entry.count, entry.place.clone())).collect();
    assert_eq!(found, BUGS.map(|(_, _, runs, marker)| (runs, place("bugs", marker))));

    let edited = format!("int unrelated(int n) {{\n    return n * n;\n}}\n{source}");
    let after = run_planted_bugs(folders[1].path(), &edited, "-O1");
    assert_eq!(after.len(), 5, "{after:?}");
    for (before, after) in before.iter().zip(&after) {
        assert_eq!((before.count, &before.signature), (after.count, &after.signature));
        assert_ne!(before.place, after.place);
    }
}

#[test]
fn a_finding_that_the_program_outlives_hides_no_later_death() {
    let (overflow, race) =
        (read("sanitizers/gcc/overflow.online.log"), read("sanitizers/gcc/race.online.log"));
    let segv = read("sanitizers/gcc/segv.online.log");
    let finding = |place: &str, what: &str| format!("{place}:8: runtime error: {what}\n");
    let (poke, argument) = (place("sanitizers", "segv_poke"), "null pointer passed as argument 2");
    let store = finding("a.c:1", "store to null pointer of type 'int'");
    let (fault, aborted) = ("Segmentation fault\n", "run.sh: line 2:  8 Aborted   ./other\n");
    let panic = "thread 'main' panicked at a.rs:1:1:\nwhy\n";
    let cases: [(&[&str], usize); 12] = [
        (&[&overflow, fault], 2),
        (&[&overflow, aborted], 2),
        (&[&overflow, SEGFAULT], 2),
        (&[SEGFAULT, &overflow], 2),
        (&[&race, aborted], 2),
        (&[panic, SEGFAULT], 2),
        (&[&store, &segv], 2),
        (&[&finding("a.c:1", argument), fault], 2),
        (&[&store, &"text\n".repeat(50), fault], 2),
        // Here the first is the cause of the second.
        (&[&store, fault, SEGFAULT], 1),
        (&[&finding(&poke, argument), &segv], 1),
        (&[&overflow, &aborted.replace("other", "overflow")], 1),
    ];
    for (parts, expected) in cases {
        assert_eq!(counts(&parts.concat()).len(), expected, "{}", parts.concat());
    }
    for (log, shell) in [("valgrind-pie", fault), ("kernel", "Killed\n")] {
        assert_eq!(counts(&(read(&format!("producers/logs/{log}.log")) + shell)).len(), 1, "{log}");
    }
}
