//! What follows from a whole trace: load addresses, stale files, tail calls and folded functions.

use serde_json::Value;

use crate::support::{
    self, assert_resolves, expected_places, folder_with, path_in, read, symbolize, symbolize_json,
};

const LIBRARY: &str = "fail give_up work_check scan_inner<scan_middle<scan_outer<parse work_run";
const PROGRAM: &str =
    "launch submit stage_inner<stage_middle<stage_outer<prepare dispatch start main";

fn hex(value: &Value) -> u64 {
    u64::from_str_radix(value.as_str().unwrap().trim_start_matches("0x"), 16).unwrap()
}

/// Where the run's own memory map says that `module` was.
fn true_base(build: &str, module: &str) -> u64 {
    let maps = read(&format!("{build}/maps"));
    let first = maps.lines().find(|line| line.ends_with(module)).unwrap();
    u64::from_str_radix(first.split('-').next().unwrap(), 16).unwrap()
}

/// An IREE log with `change` applied to the address of each frame that has no symbol.
fn with_addresses(log: &str, change: impl Fn(u64) -> u64) -> String {
    let changed = |found: &regex::Captures<'_>| {
        format!("{:#018x}{}", change(u64::from_str_radix(&found[1], 16).unwrap()), &found[2])
    };
    regex::Regex::new(r"0x(0000\w{12})( \S+ <\?)").unwrap().replace_all(log, changed).into_owned()
}

fn first_frames(log: &str, module: &str, count: usize) -> String {
    log.lines()
        .filter(|line| line.contains(module))
        .take(count)
        .flat_map(|line| [line, "\n"])
        .collect()
}

#[test]
fn the_withheld_base_is_recovered_whether_or_not_the_addresses_were_moved() {
    for build in ["matrix/gcc-O2-pie", "matrix/clang-O0-pie"] {
        for (log, pc_kind) in [("iree-2023", "return"), ("iree-2026", "adjusted")] {
            for frame in
                symbolize_json(&[build], read(&format!("{build}/{log}.log"))).frames_in("app")
            {
                assert_eq!(
                    hex(&frame["address"]) - hex(&frame["offset"]),
                    true_base(build, "/app")
                );
                assert_eq!(
                    (&frame["base_source"], &frame["pc_kind"]),
                    (&"inferred".into(), &pc_kind.into())
                );
            }
        }
    }
}

#[test]
fn json_says_where_each_base_came_from() {
    let (pie, maps) = ("matrix/gcc-O2-pie", "matrix/gcc-O2-pie/maps");
    let given = format!("app={:#x}", true_base(pie, "/app"));
    for (arguments, log, module, source) in [
        (&[pie][..], "symbols", "app", "log"),
        (&[pie], "iree-2023", "libwork.so", "symbol"),
        (&["matrix/gcc-O2-nopie"], "iree-2023", "app", "fixed"),
        (&[pie, "--maps", maps], "iree-2026", "app", "option"),
        (&[pie, "--load-address", &given], "iree-2026", "app", "option"),
    ] {
        let frames = symbolize_json(arguments, read(&format!("{}/{log}.log", arguments[0])))
            .frames_in(module);
        assert!(
            frames.iter().all(|frame| frame["base_source"] == source),
            "{arguments:?}: {frames:?}"
        );
    }
}

#[test]
fn a_lone_frame_is_no_evidence_but_an_earlier_trace_is() {
    let log = read("matrix/gcc-O2-pie/iree-2026.log");
    let lone = first_frames(&log, " app ", 1);
    let output = symbolize(["matrix/gcc-O2-pie"], &lone);
    assert_eq!(output.text(), lone);
    assert!(output.stderr.contains("--load-address"), "{}", output.stderr);
    assert_resolves(
        "matrix",
        &["matrix/gcc-O2-pie"],
        &format!("{log}{lone}"),
        &format!("{LIBRARY} {PROGRAM} launch"),
    );
}

#[test]
fn each_run_in_a_log_has_its_own_base() {
    let log = read("matrix/gcc-O2-pie/iree-2026.log");
    let other_run = with_addresses(&log, |address| address + 0x1000);
    let chain = format!("{LIBRARY} {PROGRAM} ").repeat(3);
    assert_resolves("matrix", &["matrix/gcc-O2-pie"], &format!("{log}{other_run}{log}"), &chain);
}

#[test]
fn other_processors() {
    let chain = "cross_capture cross_fifth cross_inner<cross_fourth cross_third cross_second cross_first cross_main";
    for processor in ["aarch64", "aarch64-pac", "arm", "thumb", "riscv64"] {
        let build = format!("elf/{processor}");
        assert_resolves("elf", &[&build], &read(&format!("{build}/symbols.log")), chain);
        let log = read(&format!("{build}/iree.log"));
        let text = assert_resolves("elf", &[&build], &log, chain);
        assert!(!text.contains("<$") && !text.contains("<.L"), "{text}");
        // This machine's libc is for another processor.
        assert!(
            text.lines().filter(|line| line.contains(" libc.so")).all(|line| log.contains(line)),
            "{text}"
        );
        assert_resolves("elf", &[&build], &with_addresses(&log, |address| address - 1), chain);
    }
    assert_resolves("elf", &["elf/aarch64-pac"], &read("elf/aarch64-pac/iree-signed.log"), chain);
    let with_thumb_bit = with_addresses(&read("elf/thumb/iree.log"), |address| address | 1);
    assert_resolves("elf", &["elf/thumb"], &with_thumb_bit, chain);
}

#[test]
fn thirty_two_bit_and_big_endian_files() {
    for processor in ["i386", "powerpc64"] {
        let returns = read(&format!("elf/{processor}/returns"));
        let binary = format!("elf/{processor}/bare");
        let addresses = returns.lines().map(|line| line.split(' ').next().unwrap());
        let arguments: Vec<&str> = [&binary, "-r"].into_iter().chain(addresses).collect();
        let places = support::places_in_json("elf", &symbolize_json(&arguments, "").json());
        assert_eq!(places, expected_places("elf", "bare_inner<bare_outer bare_start"));
    }
}

#[test]
fn a_rebuilt_binary_is_refused_whole() {
    for (ran, rebuilt) in [
        ("matrix/gcc-O2-pie", "matrix/rebuilt/edited"),
        ("matrix/rebuilt/no-id", "matrix/rebuilt/no-id-edited"),
    ] {
        for log in ["symbols", "iree-2023", "iree-2026", "device", "device-2026"] {
            let output = symbolize_json(&[rebuilt], read(&format!("{ran}/{log}.log")));
            for frame in [output.frames_in("app"), output.frames_in("libwork.so")].concat() {
                assert!(
                    frame["symbols"] == Value::Array(Vec::new()) && frame["reason"].is_string(),
                    "{log}: {frame}"
                );
            }
            assert_eq!(output.frames_in("app")[0]["reason"], "wrong_build");
        }
    }
}

#[test]
fn no_verify_uses_it_all_the_same() {
    let output =
        symbolize(["matrix/rebuilt/edited", "--no-verify"], read("matrix/gcc-O2-pie/symbols.log"));
    assert!(output.text().contains("/src/matrix/app.c"), "{}", output.stderr);
}

#[test]
fn a_folder_of_several_builds_yields_the_one_that_ran() {
    for ran in ["no-id", "no-id-edited"] {
        let folder = folder_with(&[
            ("matrix/rebuilt/no-id/app", "old/app"),
            ("matrix/rebuilt/no-id/libwork.so", "old/libwork.so"),
            ("matrix/rebuilt/no-id-edited/app", "new/app"),
            ("matrix/rebuilt/no-id-edited/libwork.so", "new/libwork.so"),
            ("matrix/clang-O0-nopie/app", "other/app"),
        ]);
        for log in ["symbols", "iree-2026"] {
            let log = read(&format!("matrix/rebuilt/{ran}/{log}.log"));
            assert_resolves(
                "matrix",
                &[&path_in(&folder, "")],
                &log,
                &format!("{LIBRARY} {PROGRAM}"),
            );
        }
    }
}

const TAIL_CALLS: [(&str, &str); 6] = [
    ("chain", "leaf [chain_second] [chain_first] case_chain"),
    ("diamond", "leaf [diamond_last] [diamond_first] case_diamond"),
    ("unit", "leaf [unit_first] case_unit"),
    ("library", "library_leaf [library_first] [into_library] case_library"),
    ("indirect", "leaf case_indirect"),
    ("inlined", "leaf [inlined_inner<[inlined_outer] case_inlined"),
];

#[test]
fn tail_calls_are_restored_as_far_as_they_are_certain() {
    for build in ["gcc-dwarf4", "gcc-dwarf5", "clang-dwarf4", "clang-dwarf5"] {
        let build = format!("inference/{build}");
        for (case, chain) in TAIL_CALLS {
            let log = read(&format!("{build}/{case}.log"));
            let text =
                assert_resolves("inference", &[&build], &log, &format!("trace {chain} tail_main"));
            let marked = text
                .lines()
                .filter(|line| line.contains("/src/") && line.ends_with(" [tail call]"));
            assert_eq!(marked.count(), chain.matches('[').count());
            let real: Vec<&str> = chain.split(' ').filter(|step| !step.starts_with('[')).collect();
            assert_resolves(
                "inference",
                &[&build, "--no-tail-calls"],
                &log,
                &format!("trace {} tail_main", real.join(" ")),
            );
        }
    }
}

#[test]
fn restored_frames_are_those_that_gdb_shows() {
    for case in ["chain", "diamond", "unit", "library", "indirect"] {
        let places = |text: &str| support::places_in_text("inference", text);
        let ours = places(
            symbolize(["inference/gcc-dwarf5"], read(&format!("inference/gcc-dwarf5/{case}.log")))
                .text(),
        );
        let backtrace = read(&format!("inference/gcc-dwarf5/{case}.gdb"));
        // gdb was stopped on entry to the innermost function.
        assert_eq!(ours[1..], places(&backtrace[backtrace.find("#1 ").unwrap()..]), "{case}");
    }
}

#[test]
fn a_folded_function_is_named_by_its_caller() {
    for build in ["inference/folded-lld", "inference/folded-gold"] {
        for twin in ["a", "b"] {
            let chain = format!("trace twin_{twin} call_{twin} folded_main");
            let text = assert_resolves(
                "inference",
                &[build],
                &read(&format!("{build}/{twin}.log")),
                &chain,
            );
            assert!(
                text.contains(&format!(" in twin_{twin} /src/")) && !text.contains("[one of"),
                "{text}"
            );
        }
        let log = read(&format!("{build}/pointer.log"));
        assert_eq!(
            symbolize_json(&[build], &log).frames_in("folded")[1]["symbols"][0]["folded"],
            true
        );
        assert!(
            symbolize([build], log).text().lines().nth(1).unwrap().ends_with(" [one of several]")
        );
    }
}
