//! Real programs that start a symbolizer.

#![cfg(target_os = "linux")]

use std::path::Path;
use std::process::Command;

use regex::Regex;

use super::links::Links;
use crate::support::{self, expected_places, places_in_text, testdata};

const REAL: &str = "/usr/bin/llvm-symbolizer-22";

fn build(folder: &Path, source: &str, flags: &[&str]) -> std::path::PathBuf {
    let program = folder.join("program");
    let mut compiler = Command::new("clang-22");
    compiler.args(["-O1", "-g", "-fno-omit-frame-pointer"]).args(flags);
    support::tool(compiler.arg(testdata(source)).arg("-o").arg(&program), "");
    program
}

/// The frames and globals of the report, without the addresses that change from run to run.
fn report(program: &Path, options: &str) -> String {
    let mut command = Command::new(program);
    command.env("ASAN_OPTIONS", options).env("TSAN_OPTIONS", options).env_remove("DEBUGINFOD_URLS");
    let text = support::bug_report(command.env_remove("ASAN_SYMBOLIZER_PATH"));
    assert!(!text.contains("symbolizer"), "{text}");
    let wanted = Regex::new(r"(?m)^ +#\d+ .*\n|Location is global.*\n|SUMMARY.*\n").unwrap();
    let text: String = wanted.find_iter(&text).map(|line| line.as_str()).collect();
    Regex::new(r" 0x\w+").unwrap().replace_all(&text, "").into_owned()
}

fn assert_same_report(source: &str, sanitizer: &str, chain: &str) -> String {
    let (folder, links) = (tempfile::tempdir().unwrap(), Links::new());
    let program = build(folder.path(), source, &[sanitizer]);
    let using = |symbolizer: &Path, more: &str| {
        report(&program, &format!("external_symbolizer_path={}:{more}", symbolizer.display()))
    };
    let link = links.path("llvm-symbolizer");
    for more in ["symbolize_inline_frames=0", ""] {
        assert_eq!(using(&link, more), using(Path::new(REAL), more));
    }
    let expected = expected_places("sanitizers", chain);
    for link in [&link, &links.path("addr2line")] {
        assert!(places_in_text("sanitizers", &using(link, "")).starts_with(&expected), "{link:?}");
    }
    using(&link, "")
}

#[test]
#[ignore = "needs clang 22 and its sanitizers"]
fn address_sanitizer_prints_the_same_frames() {
    let chain = "uaf_peek uaf_inspect uaf_use uaf_main_use uaf_free uaf_main_release";
    assert_same_report("sanitizers/uaf.c", "-fsanitize=address", chain);
}

#[test]
#[ignore = "needs clang 22 and its sanitizers"]
fn thread_sanitizer_prints_the_same_frames_and_global() {
    let chain = "race_reset race_main race_bump race_worker race_create";
    let report = assert_same_report("sanitizers/race.c", "-fsanitize=thread", chain);
    assert!(report.contains("Location is global 'counter' of size 4 at"), "{report}");
}

#[test]
#[ignore = "needs clang 22, and perf with leave to record"]
fn perf_finds_the_same_lines() {
    let (folder, links) = (tempfile::tempdir().unwrap(), Links::new());
    let source = folder.path().join("spin.c");
    let spin = "volatile long n;\nint main(void) {\n    while (n < 200000000) n++;\n}\n";
    std::fs::write(&source, spin).unwrap();
    let program = build(folder.path(), source.to_str().unwrap(), &["-gdwarf-4"]);
    let perf = |arguments: &str| {
        let mut command = Command::new("/usr/bin/perf");
        command.args(arguments.split(' ')).current_dir(&folder).env("HOME", folder.path());
        command
    };
    support::tool(perf("record -o samples -N -F 500 -e cpu-clock:u").arg(program), "");

    let script = "script -i samples --dsos program -F ip,sym,srcline";
    let real = support::tool(&mut perf(script), "");
    let only_ours = links.path("addr2line").parent().unwrap().to_owned();
    let ours = support::tool(perf(script).env("PATH", only_ours), "");
    assert!(ours.text().contains("spin.c:3"), "{}", ours.text());
    assert_eq!(ours.text(), real.text());
}
