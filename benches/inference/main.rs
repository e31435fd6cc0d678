//! How often load addresses are recovered and rebuilds refused. It has two parts:
//!
//! `cargo bench --bench inference -- stacks` samples real stacks from clang, llc, gdb and `symbolize`
//! itself, with a preloaded profiling timer. It moves each trace to new load addresses and withholds
//! them. Each stack is tried whole, signal frames included, and also cut to its first 1 to 5 return
//! addresses. A trace counts once for each module that it passes through. The samples differ from run
//! to run, and the shares differ with them by about one percentage point.
//!
//! `cargo bench --bench inference -- trial` is the trial of compilers and linkers in `trial.rs`, whose
//! figures `docs/inference.md` quotes.

#[path = "../common/mod.rs"]
mod common;
mod program;
mod stacks;
mod trial;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use common::{LLVM, OURS, Sink, contender, is_wanted, output, report, scratch, text};
use serde_json::Value;
use stacks::{Frame, Stack};

/// The sampler's handler, the trampoline, and the frame that was interrupted.
const SIGNAL_FRAMES: usize = 3;

#[derive(Clone, Copy)]
enum Shape {
    /// Absolute addresses, with a new load address for each trace.
    Absolute,
    /// The same, each adjusted by one.
    Adjusted,
    /// Absolute addresses, all from one run.
    OneRun,
    WithOffsets,
}

#[derive(Default)]
struct Count {
    traces: u32,
    placed: u32,
    wrong: u32,
    refused: u32,
}

fn main() {
    if is_wanted("trial") {
        trial::run();
    }
    if is_wanted("stacks") {
        sampled_stacks();
    }
}

fn sampled_stacks() {
    let (own, original, rebuilt) = stacks::of_a_program_and_its_rebuild();
    let whole = [stacks::of_installed_programs(), own.clone()].concat();
    println!("{} stacks, each also cut to 1 to 5 return addresses\n", whole.len());
    let all = with_short_parts(&whole);
    print_counts("own binaries, return addresses", &all, Shape::Absolute, &[], "");
    print_counts(
        "own binaries, adjusted by one",
        &with_short_parts(&without_signal(&whole)),
        Shape::Adjusted,
        &[],
        "",
    );
    print_counts("own binaries, offsets given", &all, Shape::WithOffsets, &[], "");

    let swap = ["--module".to_owned(), format!("original={}", text(&rebuilt))];
    print_counts(
        "rebuild, offsets given",
        &with_short_parts(&own),
        Shape::WithOffsets,
        &swap,
        text(&original),
    );
    print_counts(
        "rebuild, base unknown",
        &with_short_parts(&own),
        Shape::Absolute,
        &swap,
        text(&original),
    );
    let swap = [
        "--module".to_owned(),
        "libclang-cpp.so.22.1=/usr/lib/x86_64-linux-gnu/libLLVM.so.22.1".to_owned(),
    ];
    print_counts(
        "another library, base unknown",
        &with_short_parts(&whole[..200]),
        Shape::Absolute,
        &swap,
        "libclang-cpp",
    );
    time_placing(&whole);
}

fn without_signal(stacks: &[Stack]) -> Vec<Stack> {
    stacks
        .iter()
        .filter(|stack| stack.len() > SIGNAL_FRAMES)
        .map(|stack| stack[SIGNAL_FRAMES..].to_vec())
        .collect()
}

fn with_short_parts(stacks: &[Stack]) -> Vec<Stack> {
    let parts = without_signal(stacks);
    let short = (1..=5)
        .flat_map(|length| parts.iter().filter_map(move |part| Some(part.get(..length)?.to_vec())));
    stacks.iter().cloned().chain(short).collect()
}

fn write_log(stacks: &[Stack], shape: Shape) -> PathBuf {
    let mut log = String::new();
    for (stack, run) in stacks.iter().zip(0_u64..) {
        log += "run.c:1: UNKNOWN; stack:\n";
        // A slide keeps every module on a page boundary and away from the last run's place.
        let slide = if let Shape::OneRun = shape { 0 } else { run * 0x1000_1000 };
        for Frame { module, offset, bias } in stack {
            let address = offset + bias - slide;
            match shape {
                Shape::WithOffsets => writeln!(log, "{module}(+{offset:#x}) [{address:#x}]"),
                Shape::Adjusted => writeln!(log, "  {:#018x} {module} <???>", address - 1),
                Shape::Absolute | Shape::OneRun => {
                    writeln!(log, "  {address:#018x} {module} <???>")
                }
            }
            .unwrap();
        }
    }
    let path = scratch("stacks.log");
    fs::write(&path, log).unwrap();
    path
}

/// Counts each module of each trace once, by how many distinct frames it has there.
fn print_counts(title: &str, stacks: &[Stack], shape: Shape, flags: &[String], only: &str) {
    let json = output(
        Command::new(OURS)
            .args(["--format", "json", "-q"])
            .args(flags)
            .arg(write_log(stacks, shape)),
    );
    assert_eq!(json.lines().count(), stacks.len());
    let mut counts: BTreeMap<usize, Count> = BTreeMap::new();
    for (line, stack) in json.lines().zip(stacks) {
        let trace: Value = serde_json::from_str(line).unwrap();
        let modules: BTreeSet<&String> = stack.iter().map(|frame| &frame.module).collect();
        for module in
            modules.into_iter().filter(|module| module.starts_with('/') && module.contains(only))
        {
            let frames = stack.iter().zip(trace["frames"].as_array().unwrap());
            let frames: Vec<_> = frames.filter(|(frame, _)| frame.module == *module).collect();
            let distinct: BTreeSet<u64> = frames.iter().map(|(frame, _)| frame.offset).collect();
            let is_right = |(frame, answer): &(&Frame, &Value)| {
                answer["offset"].is_null()
                    || answer["offset"]
                        == format!(
                            "{:#x}",
                            frame.offset - u64::from(matches!(shape, Shape::Adjusted))
                        )
            };
            let is_placed = frames.iter().any(|(_, answer)| !answer["base_source"].is_null());
            let count = counts.entry(distinct.len().min(5)).or_default();
            count.traces += 1;
            count.placed += u32::from(is_placed);
            count.wrong +=
                u32::from(is_placed && !(flags.is_empty() && frames.iter().all(is_right)));

            count.refused +=
                u32::from(frames.iter().any(|(_, answer)| answer["reason"] == "wrong_build"));
        }
    }
    println!("{title}\n| distinct frames in the module | traces | placed | wrongly | refused |");
    for (distinct, Count { traces, placed, wrong, refused }) in counts {
        println!(
            "| {distinct}{} | {traces} | {placed} | {wrong} | {refused} |",
            if distinct == 5 { "+" } else { "" }
        );
    }
    println!();
}

fn time_placing(stacks: &[Stack]) {
    let in_clang = |stack: &Stack| -> Stack {
        stack.iter().filter(|frame| frame.module.contains("libclang-cpp")).cloned().collect()
    };
    let stacks: Vec<Stack> = without_signal(stacks)
        .iter()
        .map(in_clang)
        .filter(|stack| stack.len() >= 10)
        .take(200)
        .collect();
    let Frame { module, offset, .. } = &stacks[0][0];
    let peers = [
        contender("ours", &[OURS]),
        contender(
            "llvm-symbolizer, one address",
            &[LLVM, "--obj", module, &format!("{offset:#x}")],
        ),
    ];
    report(
        "one trace in libclang-cpp",
        &peers,
        &write_log(&stacks[..1], Shape::Absolute),
        Sink::Pipe,
        15,
    );
    for (runs, shape) in [("one run", Shape::OneRun), ("as many runs", Shape::Absolute)] {
        report(
            &format!("{} traces of {runs}", stacks.len()),
            &peers[..1],
            &write_log(&stacks, shape),
            Sink::Pipe,
            5,
        );
    }
}
