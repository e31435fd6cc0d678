//! Windows logs resolve to the markers in their sources, on any host.

use std::fs;

use crate::support::{
    self, assert_resolves, folder_with, path_in, places_in_json, read, symbolize, symbolize_json,
    testdata,
};

const CHAIN: &str = "fail_calls_poke \
    require_calls_fail<check_magic_calls_require<parse_header_calls_check_magic \
    read_calls_parse_header open_one_calls_read<load_calls_open_one run_calls_load main_calls_run";
const PLUGIN: &str = "plugin_check_calls_finish verify_calls_plugin_check<decode_calls_verify \
    plugin_step_calls_decode dispatch_calls_plugin_step plugin_run_calls_dispatch";

fn log(name: &str) -> String {
    read(&format!("windows/logs/{name}.log"))
}

fn assert_fault_resolves(arguments: &[&str], log: &str) -> String {
    assert_resolves("windows", arguments, log, &format!("poke_faults {CHAIN}"))
}

fn reasons(arguments: &[&str], log: &str, module: &str) -> Vec<String> {
    let frames = symbolize_json(arguments, log).frames_in(module);
    frames.iter().map(|frame| frame["reason"].as_str().unwrap_or("none").to_owned()).collect()
}

/// The GUID in an image's CodeView record, as Microsoft's tools print it.
fn guid(image: &str) -> String {
    let bytes = fs::read(testdata(image)).unwrap();
    let record = bytes.windows(4).position(|window| window == b"RSDS").unwrap();
    let order = [3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15];
    order.iter().map(|index| format!("{:02x}", bytes[record + 4 + index])).collect()
}

#[test]
fn every_form_resolves_on_every_processor() {
    for arch in ["x86", "x64", "arm64", "mingw"] {
        let build = format!("windows/{arch}");
        for form in ["bare", "symbols"] {
            assert_resolves("windows", &[&build], &log(&format!("iree-{arch}-{form}")), CHAIN);
        }
        for name in ["asan-ARCH", "debugger-ARCH-symbols", "debugger-ARCH-rva"] {
            assert_fault_resolves(&[&build], &log(&name.replace("ARCH", arch)));
        }
    }
}

#[test]
fn a_pdb_alone_is_enough() {
    for arch in ["x86", "x64", "arm64"] {
        let folder = folder_with(&[(&format!("windows/{arch}/app.pdb"), "app.pdb")]);
        let pdb = path_in(&folder, "app.pdb");
        for form in ["bare", "symbols"] {
            assert_resolves("windows", &[&pdb], &log(&format!("iree-{arch}-{form}")), CHAIN);
        }
        for name in ["asan-ARCH", "debugger-ARCH-symbols", "debugger-ARCH-rva"] {
            assert_fault_resolves(&[&pdb], &log(&name.replace("ARCH", arch)));
        }
    }
}

#[test]
fn a_pdb_alone_knows_a_base_that_was_given_to_the_linker() {
    let frame = "    #0 0x731039  (C:\\ci\\plugin.dll+0x140001039)\n";
    assert_resolves("windows", &["windows/dll/plugin.pdb"], frame, "finish_faults");
}

#[test]
fn complete_lines_stay_as_they_are() {
    let log = log("iree-x64-mixed");
    let output = symbolize(["windows/x64"], &log);
    let head: String = log.split_inclusive('\n').take(2).collect();
    assert!(output.text().starts_with(&head), "{}", output.text());
    assert!(!output.text().contains("app <???>"), "{}", output.text());
}

#[test]
fn a_debugger_row_gets_the_debugger_s_own_form() {
    let text = assert_fault_resolves(&["windows/x64"], &log("debugger-x64-rva"));
    let rows = "01 00000000`0014fdc8 00007ff6`a3c51080     app!store::fail(int)+0x16 \
        [C:\\src\\windows\\app.cpp @ 27]\r\n\
        02 (Inline Function) --------`--------     app!store::require \
        [C:\\src\\windows\\app.cpp @ 32]\r\n";
    assert!(text.contains(rows), "{text}");

    let later = log("debugger-x64-rva").replace("\n06 ", "\n09 ");
    assert!(symbolize(["windows/x64"], later).text().contains("\n0c 00000000`0014feb8"));
}

#[test]
fn rows_resolve_without_numbers_or_columns_and_behind_a_prefix() {
    for name in ["debugger-x64-symbols", "debugger-x64-rva"] {
        let log = log(name).replace("app!poke", "app+0x1000");
        for (from, prefix) in [(0, "2026-01-31T23:59:59.1Z [job 1] "), (3, ""), (43, "\t")] {
            let rows = log.lines().skip(2).map(|row| format!("{prefix}{}\n", &row[from..]));
            assert_fault_resolves(&["windows/x64"], &rows.collect::<String>());
        }
    }
}

#[test]
fn functions_that_the_debugger_listed_as_inlined_are_not_repeated() {
    let inlined = "(Inline Function) --------`-------- app!store::open_one+0xd\r\n";
    let unnumbered: String =
        log("debugger-x64-symbols").split_inclusive('\n').map(|row| &row[3..]).collect();
    let log = unnumbered.replace("00000000`0014fe58", &format!("{inlined}00000000`0014fe58"));
    let output = symbolize(["windows/x64"], &log);
    assert_eq!(output.text().matches("open_one").count(), 1, "{}", output.text());
    assert!(output.text().contains("load<int>(int)+0x12 [C:\\src\\windows\\app.cpp @ 64]"));
}

#[test]
fn ordinary_text_is_no_frame() {
    let text = "0x1: Hello!world\nif a!=b+0x10\nmov eax, ebx+0x10\nwarning! see x+0x20\n";
    let output = symbolize_json(&["windows/x64"], text);
    assert_eq!((output.text(), &*output.stderr), ("", ""));
}

#[test]
fn real_traces_from_wine_resolve() {
    assert_fault_resolves(&["windows/x64"], &log("wine-crash"));
    let chain = format!("finish_faults {PLUGIN} host_calls_plugin_run");
    let text = assert_resolves("windows", &["windows/dll"], &log("wine-crash-dll"), &chain);
    let frames = text.lines().skip_while(|line| *line != "Backtrace:").skip(1).take(11);
    let numbers =
        frames.map(|line| line[..3].trim_start_matches(['=', '>', ' ']).parse::<u32>().unwrap());
    assert!(numbers.eq(0..11_u32), "{text}");
    let chain = format!("finish_calls_report {PLUGIN}");
    assert_resolves("windows", &["windows/dll/plugin.dll"], &log("wine-iree"), &chain);
}

#[test]
fn an_export_is_not_stretched_over_the_function_after_it() {
    let folder = folder_with(&[("windows/dll/plugin.dll", "plugin.dll")]);
    let frames = symbolize_json(&[&path_in(&folder, "")], log("wine-iree")).frames_in("plugin");
    let names: Vec<_> =
        frames.iter().map(|frame| frame["symbols"][0]["function"].as_str()).collect();
    assert_eq!(
        names,
        [None, Some("plugin_check"), None, Some("plugin_step"), None, Some("plugin_run")]
    );
}

#[test]
fn a_pdb_is_found_wherever_windows_keeps_it() {
    let in_store = format!("store/app.pdb/{}1/app.pdb", guid("windows/x64/app.exe").to_uppercase());
    for place in ["bin/app.pdb", "bin/APP.PDB", "store/x/App.pdb", &in_store, "store/renamed.pdb"] {
        let folder = folder_with(&[
            ("windows/x64/app.exe", "bin/App.EXE"),
            ("windows/x64/app.pdb", place),
            ("windows/rebuilt/app.pdb", "store/app.pdb/00001/app.pdb"),
        ]);
        let (binary, store) = (path_in(&folder, "bin/App.EXE"), path_in(&folder, "store"));
        assert_fault_resolves(&[&binary, &store], &log("asan-x64"));
        assert_resolves("windows", &[&path_in(&folder, "")], &log("iree-x64-bare"), CHAIN);
    }
}

#[test]
fn a_pdb_is_found_by_its_recorded_path() {
    let folder = folder_with(&[]);
    let mut image = fs::read(testdata("windows/x64/app.exe")).unwrap();
    let at = image.windows(3).position(|window| window == b"C:\\").unwrap();
    let recorded = b"windows/x64/app.pdb\0";
    image[at..at + recorded.len()].copy_from_slice(recorded);
    fs::write(folder.path().join("app.exe"), image).unwrap();
    assert_fault_resolves(&[&path_in(&folder, "app.exe")], &log("asan-x64"));
}

#[test]
fn a_wrong_pdb_is_refused_with_both_ids() {
    let folder =
        folder_with(&[("windows/x64/app.exe", "app.exe"), ("windows/rebuilt/app.pdb", "app.pdb")]);
    for operand in [path_in(&folder, ""), path_in(&folder, "app.exe")] {
        for name in ["asan-x64", "iree-x64-bare", "debugger-x64-rva", "debugger-x64-symbols"] {
            let output = symbolize([&operand], log(name));
            assert_eq!(output.text(), log(name));
            for image in ["windows/x64/app.exe", "windows/rebuilt/app.exe"] {
                assert!(output.stderr.contains(&guid(image)), "{name}: {}", output.stderr);
            }
        }
    }
}

#[test]
fn a_wrong_pdb_does_not_answer_where_the_trace_is_too_short_to_tell() {
    let folder =
        folder_with(&[("windows/x64/app.exe", "app.exe"), ("windows/rebuilt/app.pdb", "app.pdb")]);
    for frame in ["app!run+0x9\n", "app.exe+0x10b9\n"] {
        let output = symbolize([path_in(&folder, "")], frame);
        assert_eq!(output.text(), frame);
        assert!(output.stderr.contains(&guid("windows/rebuilt/app.exe")), "{}", output.stderr);
    }
}

#[test]
fn a_missing_pdb_is_asked_for_by_name() {
    let folder = folder_with(&[("windows/x64/app.exe", "app.exe")]);
    let output = symbolize([path_in(&folder, "")], log("debugger-x64-rva"));
    assert!(output.stderr.contains("needs app.pdb"), "{}", output.stderr);
}

#[test]
fn another_build_is_refused() {
    for name in [
        "asan-x64",
        "iree-x64-bare",
        "iree-x64-symbols",
        "debugger-x64-rva",
        "debugger-x64-symbols",
    ] {
        let module = if name == "asan-x64" { "app.exe" } else { "app" };
        let reasons = reasons(&["windows/rebuilt"], &log(name), module);
        assert!(reasons.iter().all(|reason| reason == "wrong_build"), "{name}: {reasons:?}");
    }
}

#[test]
fn a_damaged_pdb_costs_only_its_own_frames() {
    let folder = folder_with(&[
        ("windows/dll/plugin.dll", "plugin.dll"),
        ("windows/dll/host.exe", "host.exe"),
        ("windows/dll/host.pdb", "host.pdb"),
    ]);
    let intact = fs::read(testdata("windows/dll/plugin.pdb")).unwrap();
    let (pdb, log) = (folder.path().join("plugin.pdb"), log("wine-crash-dll"));
    let host = support::expected_places("windows", "host_calls_plugin_run").pop();
    let run = |damaged: &[u8]| {
        fs::write(&pdb, damaged).unwrap();
        let output = symbolize_json(&[&path_in(&folder, "")], &log);
        assert_eq!(output.code, Some(0), "{}", output.stderr);
        assert_eq!(places_in_json("windows", &output.json()).pop(), host);
        output.stderr
    };
    let stderr = run(&intact[..intact.len() / 2]);
    assert!(stderr.lines().count() == 1 && stderr.contains("damaged"), "{stderr}");

    // Most of a PDB's pages are padding.
    let used: Vec<usize> =
        (0..intact.len() - 4).filter(|&at| !matches!(intact[at], 0 | 0xff)).collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..150 {
        let mut damaged = intact.clone();
        for _ in 0..3 {
            let at = used[random.usize(..used.len())] & !3;
            let word = [u32::MAX, i32::MAX as u32, 0, random.u32(..)][random.usize(..4)];
            damaged[at..at + 4].copy_from_slice(&word.to_le_bytes());
        }
        run(&damaged);
    }
}

#[test]
fn a_row_under_a_raw_address_a_warning_or_a_number_is_a_caller() {
    let rows = log("debugger-x64-rva").replace('\r', "");
    let unnumbered = regex::Regex::new(r"(?m)^\w\w ").unwrap().replace_all(&rows, "");
    let warned = unnumbered.replacen(
        "app+0x1000\n",
        "KERNELBASE!RaiseException+0x69\n*** WARNING: no checksum\n",
        1,
    );
    let sites = regex::Regex::new(r"app\+0x\w+").unwrap();
    let listed = sites
        .find_iter(&rows)
        .skip(1)
        .zip(0..)
        .map(|(site, number)| format!("{number}> {}\n", site.as_str()));
    for log in [rows.replace("app+0x1000", "0x0"), warned, listed.collect()] {
        assert_resolves("windows", &["windows/x64"], &log, CHAIN);
    }
}

/// The lines are written as LLVM's source prints them.
#[test]
fn llvms_handler_with_and_without_a_symbolizer() {
    let offsets = regex::Regex::new(r"app\+0x(\w+)").unwrap();
    let rows = log("debugger-x64-rva");
    let offsets = offsets.captures_iter(&rows).map(|it| u64::from_str_radix(&it[1], 16).unwrap());
    let (base, mut logs) = (0x7ff6_a3c5_0000, [String::new(), String::new()]);
    for (offset, number) in offsets.zip(0..) {
        let address = base + offset;
        logs[0] += &format!(" #{number} {address:#018x} (C:\\ci\\app.exe+{offset:#x})\n");
        logs[1] +=
            &format!("0x{address:016X}, C:\\ci\\app.exe(0x{base:016X}) + 0x{offset:X} byte(s)\n");
    }
    logs.iter().for_each(|log| drop(assert_fault_resolves(&["windows/x64"], log)));
}

#[test]
fn what_kv_adds_to_a_row_stays() {
    let annotated = regex::Regex::new(r"(app!\S*)").unwrap();
    let log = annotated.replace_all(&log("debugger-x86-symbols"), "$1 (FPO: [0,0,0])").into_owned();
    assert!(assert_fault_resolves(&["windows/x86"], &log).contains("] (FPO: [0,0,0])\r\n"));
}

#[test]
fn a_debugger_writes_underscores_for_the_dots_in_a_name() {
    let folder = folder_with(&[
        ("windows/x64/app.exe", "_core.cp312-win_amd64.pyd"),
        ("windows/x64/app.pdb", "app.pdb"),
    ]);
    assert_fault_resolves(
        &[&path_in(&folder, "")],
        &log("debugger-x64-rva").replace("app+", "_core_cp312_win_amd64+"),
    );
}
