//! Binaries and debug files are found wherever they are, and wrong ones are refused.

use std::fs;

use crate::support::{
    self, Workshop, assert_resolves, command, expected_places, folder_with, path_in, read, run,
    symbolize, symbolize_json, testdata,
};

const CHAIN: &str = "trace inner<middle<outer main";

fn log(folder: &str) -> String {
    read(&format!("elf/{folder}/app.log"))
}

fn reasons(arguments: &[&str], log: &str) -> Vec<String> {
    let frames = symbolize_json(arguments, log).frames_in("app");
    let mut reasons: Vec<String> = frames.iter().map(|frame| frame["reason"].to_string()).collect();
    reasons.dedup();
    reasons
}

#[test]
fn debug_information_is_read_wherever_it_hides() {
    for folder in [
        "debuglink",
        "build-id",
        "zlib",
        "zlib-gnu",
        "zstd",
        "dwo-clang-5",
        "dwo-gcc-4",
        "dwo-gcc-5",
        "dwp-clang-5",
        "dwp-gcc-4",
        "dwz",
        "dwz-5",
    ] {
        let text = assert_resolves("elf", &[&format!("elf/{folder}")], &log(folder), CHAIN);
        assert!(text.contains(" in inner /src/") && text.contains(" in middle /src/"), "{text}");
    }
}

#[test]
fn the_logs_own_path_is_enough() {
    for folder in ["debuglink", "dwo-gcc-5", "dwp-clang-5", "dwz"] {
        let log = log(folder).replace("./app", &format!("elf/{folder}/app"));
        assert_resolves("elf", &[], &log, CHAIN);
    }
}

#[test]
fn mini_debug_info_names_static_functions() {
    let frames = symbolize_json(&["elf/minidebuginfo"], log("minidebuginfo")).frames_in("app");
    let names: Vec<_> =
        frames.iter().map(|frame| frame["symbols"][0]["function"].clone()).collect();
    assert_eq!(names[..3], ["trace", "outer", "main"]);
}

#[test]
fn a_debug_file_alone_is_enough() {
    assert_resolves("elf", &["elf/debuglink/app.debug"], &log("debuglink"), CHAIN);
}

#[test]
fn a_module_can_be_served_under_another_name() {
    let log = log("zlib").replace("./app", "/opt/tool");
    assert_resolves("elf", &["--module", "tool=elf/zlib/app"], &log, CHAIN);
    assert_resolves("elf", &["elf/zlib/app"], &log, CHAIN);
    for other in ["producers/pie/crash", "elf/zlib"] {
        assert!(
            symbolize([other], &log).stderr.contains("tool: 4 frames not symbolized: not found")
        );
    }
}

#[test]
fn a_renamed_file_is_found_by_its_build_id() {
    let log = read("sanitizers/clang/segv.offline.log");
    let folder = folder_with(&[("sanitizers/clang/segv", "deep/down/renamed")]);
    assert_resolves(
        "sanitizers",
        &[&path_in(&folder, "")],
        &log,
        "segv_poke segv_update segv_main",
    );
    assert_resolves(
        "sanitizers",
        &[&path_in(&folder, "deep/down/renamed")],
        &log,
        "segv_poke segv_update segv_main",
    );
}

#[test]
fn a_sysroot_holds_the_logs_absolute_paths_and_their_debug_files() {
    let root = folder_with(&[
        ("elf/debuglink/app", "opt/bin/app"),
        ("elf/debuglink/app.debug", "usr/lib/debug/opt/bin/app.debug"),
    ]);
    let log = log("debuglink").replace("./app", "/opt/bin/app");
    assert_resolves("elf", &["--sysroot", &path_in(&root, "")], &log, CHAIN);
}

#[test]
fn a_bare_library_name_is_looked_for_in_the_library_folders() {
    let root =
        folder_with(&[("matrix/gcc-O2-pie/libwork.so", "usr/lib/x86_64-linux-gnu/libwork.so")]);
    let chain = "fail give_up work_check scan_inner<scan_middle<scan_outer<parse work_run";
    assert_resolves(
        "matrix",
        &["--sysroot", &path_in(&root, "")],
        &read("matrix/gcc-O2-pie/iree-2026.log"),
        chain,
    );
}

#[test]
fn debuginfods_cache_is_read() {
    let files = walkdir::WalkDir::new(testdata("elf/build-id/debug")).into_iter().flatten();
    let debug = files.map(walkdir::DirEntry::into_path).find(|path| path.is_file()).unwrap();
    let id = debug
        .to_str()
        .unwrap()
        .rsplit(".build-id/")
        .next()
        .unwrap()
        .replace('/', "")
        .replace(".debug", "");
    let cache = folder_with(&[(debug.to_str().unwrap(), &format!("{id}/debuginfo"))]);
    let output = run(
        command(["elf/build-id/app"]).env("DEBUGINFOD_CACHE_PATH", cache.path()),
        log("build-id"),
    );
    assert!(output.text().contains(" in inner /src/elf/steps.h:"), "{}", output.stderr);
}

#[test]
fn another_builds_debug_file_is_refused() {
    let folder = folder_with(&[("elf/debuglink/app", "app"), ("elf/zlib/app", "app.debug")]);
    let output = symbolize([path_in(&folder, "app")], log("debuglink"));
    assert!(!output.text().contains("/src/"), "{}", output.text());
    assert!(output.stderr.contains("app.debug: not used for"), "{}", output.stderr);
}

#[test]
fn without_build_ids_a_debug_link_goes_by_its_checksum() {
    let folder = folder_with(&[("matrix/rebuilt/no-id/app", "app")]);
    for step in [
        ["--only-keep-debug", "app", "app.debug"],
        ["--strip-all", "--add-gnu-debuglink=app.debug", "app"],
    ] {
        support::tool(std::process::Command::new("objcopy").args(step).current_dir(&folder), "");
    }
    let (app, log) = (path_in(&folder, "app"), read("matrix/rebuilt/no-id/symbols.log"));
    assert!(symbolize([&app], &log).text().contains(" in launch /src/matrix/app.c:"));

    let debug = path_in(&folder, "app.debug");
    fs::write(&debug, [fs::read(&debug).unwrap(), vec![0]].concat()).unwrap();
    let output = symbolize([&app], &log);
    assert!(
        !output.text().contains("app.c") && output.stderr.contains("checksum"),
        "{}",
        output.stderr
    );
}

#[test]
fn a_build_id_that_differs_from_the_logs_is_refused_with_both_ids() {
    let log = read("sanitizers/clang/segv.offline.log");
    let id = log.split("BuildId: ").nth(1).unwrap().split(')').next().unwrap();
    let other = "0".repeat(id.len());
    let output = symbolize(["sanitizers/clang"], log.replace(id, &other));
    assert!(!output.text().contains("segv.c"));
    assert!(output.stderr.contains(id) && output.stderr.contains(&other), "{}", output.stderr);
}

#[test]
fn a_file_that_contradicts_the_logs_symbols_is_refused() {
    let log = read("matrix/gcc-O2-pie/iree-2023.log");
    for lie in ["<work_run+0x7>", "<no_such_function+0x9>"] {
        let output = symbolize_json(&["matrix/gcc-O2-pie"], log.replace("<work_run+0x9>", lie));
        assert!(
            output.frames_in("libwork.so").iter().all(|frame| frame["reason"] == "wrong_build")
        );
    }
}

#[test]
fn an_unreadable_module_costs_one_message_and_no_byte() {
    let folder = tempfile::tempdir().unwrap();
    let whole = fs::read(testdata("elf/zlib/app")).unwrap();
    fs::write(path_in(&folder, "empty"), "").unwrap();
    fs::write(path_in(&folder, "half"), &whole[..whole.len() / 2]).unwrap();
    fs::write(path_in(&folder, "text"), "not a program at all, only some words").unwrap();
    fs::create_dir(path_in(&folder, "folder")).unwrap();
    let mut names = vec!["missing", "empty", "half", "text", "folder"];
    if cfg!(unix) {
        support::tool(std::process::Command::new("mkfifo").arg(path_in(&folder, "fifo")), "");
        names.push("fifo");
    }
    for name in names {
        let own: Vec<String> = log("zlib")
            .lines()
            .filter(|line| line.starts_with("./app"))
            .map(|line| format!("{line}\n"))
            .collect();
        let log = own.concat().replace("./app", &path_in(&folder, name));
        let output = symbolize(["-"], &log);
        assert_eq!((output.text(), output.code), (log.as_str(), Some(0)));
        assert!(
            output.stderr.starts_with(&format!("{name}: 4 frames not symbolized: ")),
            "{}",
            output.stderr
        );
        assert_eq!(output.stderr.lines().count(), 1);
    }
}

#[test]
fn a_missing_split_file_is_reported() {
    let folder = folder_with(&[("elf/dwo-clang-5/app", "app")]);
    let output = symbolize([folder.path()], log("dwo-clang-5"));
    assert!(output.stderr.contains("found no app.dwo of this build"), "{}", output.stderr);
}

#[test]
fn two_builds_that_both_fit_are_ambiguous_only_where_they_differ() {
    // These differ in their build ids and their compression, and not in their code.
    assert_eq!(reasons(&["elf/zlib/app", "elf/zstd/app"], &log("zlib")), ["null"]);

    let workshop = Workshop::with("trust");
    workshop.shell(
        r"mkdir one two; cc -g chain.c report.c -o one/app; one/app 2>&1 | sed s,^one,/ci, >log
        sed -i '/^int main/i // A comment.' chain.c; cc -g chain.c report.c -o two/app",
    );
    assert_eq!(workshop.places("one two log"), expected_places("trust", "inner middle outer"));
    let message = workshop.shell("symbolize one two log").stderr;
    assert!(
        message.contains("app: 1 frame not symbolized: both one/app and two/app fit"),
        "{message}"
    );
}

#[test]
fn explain_says_where_it_looked_and_where_the_base_came_from() {
    let output =
        symbolize(["--explain", "matrix/gcc-O2-pie"], read("matrix/gcc-O2-pie/iree-2026.log"));
    assert!(output.stderr.contains("matrix/gcc-O2-pie/app: a candidate for app"));
    assert!(output.stderr.contains("(base source: inferred)"), "{}", output.stderr);
    assert_eq!(symbolize(["--explain", "matrix"], "no frame here\n").stderr, "");
}

#[test]
fn a_file_in_a_system_folder_is_the_users_own_once_it_is_given() {
    let log = read("matrix/gcc-O2-pie/symbols.log").replace("/ci/build/", "/usr/lib/");
    let listed = "libwork.so: taken for a system library, by its folder";
    assert!(symbolize(["--explain"], &log).stderr.contains(listed));
    let given = symbolize(["--explain", "matrix/gcc-O2-pie/libwork.so"], &log);
    assert!(!given.stderr.contains(listed), "{}", given.stderr);
}

#[test]
fn scripts_and_compressed_files_are_refused_with_advice() {
    let folder = tempfile::tempdir().unwrap();
    for (content, advice) in [(&b"#!/bin/sh\n"[..], ".libs"), (b"BZh91AY&SY", "bzcat")] {
        fs::write(path_in(&folder, "app"), content).unwrap();
        let output = symbolize([path_in(&folder, "app")], "");
        assert_eq!(output.code, Some(2));
        assert!(output.stderr.contains(advice), "{}", output.stderr);
    }
}

#[test]
fn a_stale_binary_does_not_make_way_for_its_namesake_from_windows() {
    let folder = folder_with(&[
        ("matrix/gcc-O0-nopie/app", "app"),
        ("windows/x64/app.pdb", "windows/app.pdb"),
    ]);
    for log in ["symbols.log", "iree-2023.log", "device-2026.log"] {
        let log = read(&format!("matrix/gcc-O2-nopie/{log}"));
        assert_eq!(reasons(&[&path_in(&folder, "")], &log), ["\"wrong_build\""]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_library_is_found_by_its_soname() {
    let folder = tempfile::tempdir().unwrap();
    let mut compile = std::process::Command::new("cc");
    compile.args(["-g", "-shared", "-Wl,-soname,libtiny.so.1", "-x", "c", "-", "-o"]);
    support::tool(compile.arg(path_in(&folder, "libtiny.so.1.2.3")), "\n\nvoid tiny(void) {}");
    let log = "/opt/libtiny.so.1(tiny+0x1)\n";
    let pattern = r"(?<module>\S+)\((?<symbol>\w+)\+(?<offset>\w+)\)";
    let output = symbolize([&path_in(&folder, ""), "--pattern", pattern], log);
    assert!(
        output.text().contains(" in tiny ") && output.text().contains("<stdin>:3"),
        "{}",
        output.stderr
    );
}
