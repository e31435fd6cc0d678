//! Builds random programs with every compiler and linker, and judges each frame of their crashes
//! by the line that the source of the binary given has it on: against the binary that ran, and against a rebuild.
//!
//! The programs come from fixed seeds. Each is a chain of 4 to 9 calls, with inlining, tail calls, calls
//! through pointers and code that the compiler moves out of line as cold. It prints its stack, aborts, or
//! faults. A rebuild has one more statement or function at a random place. A trace counts as refused if
//! any of its frames is.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;
use std::time::{Duration, SystemTime};

use regex::{Captures, Regex};
use serde_json::Value;

use crate::common::{OURS, output, scratch, text};
use crate::program::{KINDS, Program, program};

const COMPILERS: [&str; 2] = ["gcc", "clang-22"];
const LINKERS: [&str; 4] = ["bfd", "gold", "lld", "mold"];
const LEVELS: [&str; 4] = ["-O0", "-O1", "-O2", "-Os"];

const HOUR: Duration = Duration::from_secs(3600);

#[derive(Default)]
struct Count {
    traces: u32,
    /// Traces in which the file was called another build, or too new to be trusted.
    refused: u32,
    with_wrong_frames: u32,
    right: u32,
    unresolved: u32,
    wrong: u32,
}

/// Panics if the binary that ran is refused, or if more traces have a wrong frame than the manual says.
pub fn run() {
    let mut counts: BTreeMap<(&str, &str), Count> = BTreeMap::new();
    let builds = COMPILERS
        .iter()
        .flat_map(|cc| LINKERS.iter().flat_map(move |ld| LEVELS.map(|level| (cc, ld, level))));
    for ((compiler, linker, level), seed) in builds.flat_map(|build| [build; KINDS]).zip(0..) {
        let build = |program: &Program| {
            fs::write(scratch("trial.c"), &program.source).unwrap();
            let flags =
                ["-g", "-w", "-B/usr/lib/llvm-22/bin", level, &format!("-fuse-ld={linker}")];
            output(
                Command::new(compiler)
                    .args(flags)
                    .arg(scratch("trial.c"))
                    .arg("-o")
                    .arg(scratch("trial")),
            );
        };
        let original = program(seed, None);
        build(&original);
        let logs = forms(&output(&mut Command::new(scratch("trial"))));
        let rebuilt = program(seed, Some(fastrand::Rng::with_seed(!seed).usize(..999)));
        for (binary, source, log_age) in [
            ("the binary that ran", &original, Duration::ZERO),
            ("a later copy of it", &original, HOUR),
            ("a rebuild", &rebuilt, HOUR),
            ("a rebuild, with times that tell nothing", &rebuilt, Duration::ZERO),
        ] {
            if binary == "a rebuild" {
                build(source);
            }
            for (form, log) in &logs {
                let count = counts.entry((binary, form)).or_default();
                let faults = |count: &Count| {
                    count.wrong + if is_rebuild(binary) { 0 } else { count.refused }
                };
                let before = faults(count);
                judge(source, (log, log_age), count);
                if faults(count) > before {
                    println!(
                        "seed {seed}, {compiler} {level} with {linker}, {binary}, {form}:\n{log}"
                    );
                }
            }
        }
    }
    println!(
        "| against | log | traces | refused | with a wrong frame | right frames | unresolved | wrong |"
    );
    for ((binary, form), count) in &counts {
        let Count { traces, refused, with_wrong_frames, right, unresolved, wrong } = count;
        println!(
            "| {binary} | {form} | {traces} | {refused} | {with_wrong_frames} | {right} | {unresolved} | {wrong} |"
        );
    }
    for ((binary, form), count) in &counts {
        let row = match *binary {
            "a rebuild" => "A rebuild that is newer than the log",
            _ if is_rebuild(binary) => "A rebuild, when the log has no time",
            _ => "The one that ran",
        };
        let (wrong, traces) = quoted(row);
        assert!(count.with_wrong_frames <= wrong && count.traces == traces, "{binary}, {form}");
        assert!(is_rebuild(binary) || count.refused == 0, "{binary}, {form}");
    }
}

/// The two numbers of `1 of 192` in a row of the manual's table.
fn quoted(row: &str) -> (u32, u32) {
    let figures = Regex::new(&format!(r"\| {row} \| (\d+) of (\d+) \|")).unwrap();
    let found = figures.captures(include_str!("../../docs/inference.md")).expect(row);
    (found[1].parse().unwrap(), found[2].parse().unwrap())
}

fn is_rebuild(binary: &str) -> bool {
    binary.starts_with("a rebuild")
}

/// glibc's log, the same from a machine with another libc, and the same without offsets.
fn forms(log: &str) -> [(&'static str, String); 3] {
    let line = Regex::new(r"(?m)^(.*)\(.*\)\[0x(\w+)\]$").unwrap();
    let as_iree = |found: &Captures<'_>| format!("  0x{:0>16} {} <???>", &found[2], &found[1]);
    [
        ("as printed", log.to_owned()),
        ("libc missing", log.replace("/libc.so", "/other/libc.so")),
        ("no load address", line.replace_all(log, as_iree).into_owned()),
    ]
}

fn judge(program: &Program, (log, age): (&str, Duration), count: &mut Count) {
    fs::write(scratch("trial.log"), log).unwrap();
    let file = fs::File::options().write(true).open(scratch("trial.log")).unwrap();
    file.set_modified(SystemTime::now() - age).unwrap();
    let json =
        output(Command::new(OURS).args(["-q", "--format", "json", text(&scratch("trial.log"))]));
    let trace: Value = serde_json::from_str(&json).unwrap();
    let is_own = |frame: &&Value| frame["module"].as_str().is_some_and(|it| it.ends_with("trial"));
    let frames: Vec<&Value> = trace["frames"].as_array().unwrap().iter().filter(is_own).collect();
    let (mut rest, wrong_before) = (program.stack.iter(), count.wrong);
    // The last is `_start`, which has no source. The others come in the order of the stack.
    for frame in &frames[..frames.len() - 1] {
        let mut is_next = |symbol: &Value| {
            let has_line = |line: u64| symbol["line"].is_null() || symbol["line"] == line;
            let mut later = rest.clone();
            let is_found =
                later.any(|(name, line)| symbol["function"] == **name && has_line(*line));
            if is_found {
                rest = later;
            }
            is_found
        };
        match &frame["symbols"].as_array().unwrap()[..] {
            [] => count.unresolved += 1,
            symbols if symbols.iter().all(&mut is_next) => count.right += 1,
            _ => count.wrong += 1,
        }
    }
    count.traces += 1;
    let is_refused =
        |frame: &&Value| frame["reason"] == "wrong_build" || frame["reason"] == "unverified";
    count.refused += u32::from(frames.iter().any(is_refused));
    count.with_wrong_frames += u32::from(count.wrong > wrong_before);
}
