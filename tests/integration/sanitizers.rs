//! A report symbolized offline has the frames that its sanitizer prints online.

use std::process::Command;

use regex::Regex;

use crate::support::{
    self, assert_resolves, bug_report, folder_with, path_in, read, symbolize, testdata, tool,
};

const REPORTS: [(&str, &str); 7] = [
    (
        "uaf",
        "uaf_peek<uaf_inspect<uaf_use uaf_main_use uaf_free uaf_main_release uaf_malloc uaf_main_acquire",
    ),
    ("segv", "segv_poke segv_update segv_main"),
    ("stack", "stack_fill stack_owner stack_main stack_owner_start"),
    ("global", "global_store global_main"),
    ("race", "race_reset race_main race_bump<race_worker race_create"),
    ("overflow", "overflow_add<overflow_total overflow_main"),
    ("leak", "leak_grab<leak_lose leak_main"),
];

/// The frame and `SUMMARY` lines that name one of our sources, without what differs by run.
fn own_lines(report: &str, folder: &str, has_columns: bool) -> Vec<String> {
    let varying = Regex::new(r" 0x\w+| \(BuildId: \w+\)").unwrap();
    let column = Regex::new(r"(\.c:\d+):\d+").unwrap();
    let is_own =
        |line: &&str| line.contains(folder) && (line.contains('#') || line.starts_with("SUMMARY"));
    let steady = |line| {
        let line = varying.replace_all(line, "");
        if has_columns { line.into_owned() } else { column.replace(&line, "$1").into_owned() }
    };
    report.lines().filter(is_own).map(steady).collect()
}

#[test]
fn offline_reports_match_the_markers_and_the_online_reports() {
    let number = Regex::new(r"#\d+").unwrap();
    for compiler in ["gcc", "clang"] {
        let build = format!("sanitizers/{compiler}");
        for (name, chain) in REPORTS {
            // The runtime's own frames are left out, since they are not on every machine.
            let offline =
                read(&format!("{build}/{name}.offline.log")).replace("(/usr/lib", "(/absent");
            let text = assert_resolves("sanitizers", &[&build], &offline, chain);
            let lines = |report: &str| {
                let lines = own_lines(report, "/src/sanitizers/", compiler == "clang");

                lines.iter().map(|line| number.replace(line, "#").into_owned()).collect::<Vec<_>>()
            };
            assert_eq!(
                lines(&text),
                lines(&read(&format!("{build}/{name}.online.log"))),
                "{build}/{name}"
            );
        }
    }
}

#[test]
fn thread_sanitizer_frames_are_served_by_the_path_in_the_summary() {
    for compiler in ["gcc", "clang"] {
        let folder = folder_with(&[(&format!("sanitizers/{compiler}/race"), "a (b)+c/race")]);
        let log = read(&format!("sanitizers/{compiler}/race.offline.log"));
        let log =
            log.replace(&format!("/ci/build/{compiler}/race"), &path_in(&folder, "a (b)+c/race"));
        assert_resolves("sanitizers", &[], &log, REPORTS[4].1);
    }
}

#[test]
fn a_raced_global_is_named() {
    let output = symbolize(["sanitizers/gcc"], read("sanitizers/gcc/race.offline.log"));
    assert!(output.text().contains("Location is global 'counter' of size 4 at "));
}

#[test]
fn a_runtime_error_without_a_place_gets_one() {
    let log = read("sanitizers/gcc/overflow.offline.log");
    let module = Regex::new(r"\(.*\)").unwrap().find(&log).unwrap().as_str();
    let output = symbolize(["sanitizers/gcc"], format!("{module}: runtime error: overflow\n"));
    let place = &support::expected_places("sanitizers", "overflow_add")[0];
    assert!(output.text().starts_with(&format!("/src/sanitizers/{place}:")), "{}", output.text());
    assert!(output.text().ends_with(": runtime error: overflow\n"));
}

#[test]
fn the_summary_of_a_refused_binary_stays_too() {
    let folder = folder_with(&[("sanitizers/gcc/stack", "uaf")]);
    let log = read("sanitizers/gcc/uaf.offline.log");
    let output = symbolize([folder.path()], &log);
    let lines = |text: &str| -> Vec<String> {
        let of_program = text.lines().filter(|line| line.contains("gcc/uaf+"));
        of_program.map(|line| line[line.find('(').unwrap()..].to_owned()).collect()
    };
    assert_eq!(lines(output.text()), lines(&log));
    assert!(output.stderr.contains("is not the build that ran"), "{}", output.stderr);
}

#[test]
#[ignore = "needs clang-22 with its sanitizer runtimes, and llvm-symbolizer-22"]
fn fresh_reports_match_what_the_sanitizers_print_online() {
    let folder = tempfile::tempdir().unwrap();
    for (source, sanitizer, variable) in [
        ("uaf", "address", "ASAN_OPTIONS"),
        ("race", "thread", "TSAN_OPTIONS"),
        ("uninit", "memory", "MSAN_OPTIONS"),
        ("overflow", "undefined", "UBSAN_OPTIONS"),
        ("leak", "leak", "LSAN_OPTIONS"),
    ] {
        let program = path_in(&folder, source);
        let mut compile = Command::new("clang-22");
        compile.args(["-O1", "-g", &format!("-fsanitize={sanitizer}"), "-o", &program]);
        tool(compile.arg(testdata(&format!("sanitizers/{source}.c"))), "");
        let report = |options: &str| {
            let options = format!("print_stacktrace=1:{options}");
            bug_report(Command::new(&program).env(variable, options))
        };
        let online = report("external_symbolizer_path=/usr/bin/llvm-symbolizer-22");
        let output = symbolize(["--no-tail-calls"], report("symbolize=0"));
        let own = |report: &str| -> Vec<String> {
            let mut lines = own_lines(report, "testdata/sanitizers/", true);
            // Online, TSan hides what lies below `main`.
            if sanitizer != "thread" {
                lines.extend(own_lines(report, "csu/", true));
            }
            // Only online does UBSan add the function to a summary that has its place already.
            lines.into_iter().filter(|line| !line.contains("undefined-behavior")).collect()
        };
        assert!(own(&online).len() >= 2, "{online}");
        assert_eq!(own(output.text()), own(&online), "{sanitizer}");
    }
}

#[test]
#[ignore = "needs clang-22 with its sanitizer runtimes"]
fn the_minimal_runtimes_address_is_a_return_address() {
    let folder = tempfile::tempdir().unwrap();
    let (program, mut compile) = (path_in(&folder, "overflow"), Command::new("clang-22"));
    compile.args(["-O1", "-g", "-no-pie", "-fsanitize=undefined", "-fsanitize-minimal-runtime"]);
    tool(compile.args(["-o", &program]).arg(testdata("sanitizers/overflow.c")), "");
    let report = bug_report(&mut Command::new(&program));
    assert_resolves("sanitizers", &[&program], &report, "overflow_add<overflow_total");
}
