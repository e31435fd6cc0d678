//! GSYM and Breakpad files give the lines that the full debug information gives.

use std::fs;

use crate::support::{
    UAF, Workshop, assert_resolves, folder_with, path_in, places_in_json, read, symbolize,
    symbolize_json, testdata,
};

const KINDS: [&str; 2] = ["gsym", "sym"];
const PROGRAM: &str =
    "launch submit stage_inner<stage_middle<stage_outer<prepare dispatch start main";
const STORE: &str = "poke_faults fail_calls_poke \
    require_calls_fail<check_magic_calls_require<parse_header_calls_check_magic \
    read_calls_parse_header open_one_calls_read<load_calls_open_one run_calls_load main_calls_run";

fn asan() -> String {
    read("sanitizers/clang/uaf.offline.log")
}

#[test]
fn a_symbol_file_alone_serves_a_log_whatever_it_is_called() {
    for kind in KINDS {
        let file = format!("symbols/asan/uaf.{kind}");
        assert_resolves("sanitizers", &[&file], &asan(), UAF);
        let other = format!("symbols/pie/app.{kind}");
        let releases = folder_with(&[
            (&other, &format!("1.0/uaf.{kind}")),
            (&file, &format!("1.1/server.{kind}")),
        ]);
        assert_resolves("sanitizers", &[&path_in(&releases, "")], &asan(), UAF);
        let frames = symbolize_json(&[&path_in(&releases, "1.0")], asan()).frames_in("/uaf");
        assert!(frames.iter().all(|frame| frame["reason"] == "wrong_build"), "{frames:?}");
    }
}

#[test]
fn breakpads_store_layout_is_searched() {
    let place = |file| {
        let text = read(file);
        let words: Vec<_> = text.split_whitespace().collect();
        (file, format!("{}/{}/uaf.sym", words[4].replace("app", "uaf"), words[3]))
    };
    let files = ["symbols/pie/app.sym", "symbols/asan/uaf.sym", "symbols/nopie/app.sym"].map(place);
    let store = folder_with(&files.each_ref().map(|(file, name)| (*file, &**name)));
    assert_resolves("sanitizers", &[&path_in(&store, "")], &asan(), UAF);
}

#[test]
fn a_breakpad_file_may_name_its_inlined_functions_last() {
    let usual = read("symbols/asan/uaf.sym");
    let (origins, rest): (Vec<_>, Vec<_>) =
        usual.split_inclusive('\n').partition(|line| line.starts_with("INLINE_ORIGIN "));
    let rules = "STACK CFI INIT 1000 4 .cfa: $rsp 8 +\n".repeat(1000);
    let folder = folder_with(&[]);
    for rules in ["", &rules] {
        fs::write(path_in(&folder, "uaf.sym"), rest.concat() + rules + &origins.concat()).unwrap();
        let output = symbolize([path_in(&folder, "")], asan());
        assert!(output.text().contains(" in peek "), "{}", output.text());
        assert_eq!(output.text(), symbolize(["symbols/asan/uaf.sym"], asan()).text());
    }
}

#[test]
fn other_platforms_and_fixed_addresses_resolve() {
    for kind in KINDS {
        let file = format!("symbols/macos/app.{kind}");
        assert_resolves("macos", &[&file], &read("macos/logs/report-arm64-macos.crash"), STORE);
        let stripped = ["macos/stripped/app", &file];
        assert_resolves("macos", &stripped, &read("macos/logs/asan-arm64-vaddr.log"), STORE);
        for build in ["pie", "nopie"] {
            let log = read(&format!("matrix/gcc-O2-{build}/symbols.log"));
            assert_resolves("matrix", &[&format!("symbols/{build}/app.{kind}")], &log, PROGRAM);
        }
    }
    let program = folder_with(&[("windows/x64/app.exe", "app.exe")]);
    let log = read("windows/logs/asan-x64.log");
    assert_resolves("windows", &["symbols/windows", &path_in(&program, "")], &log, STORE);
    assert_resolves("windows", &["symbols/windows"], &log, STORE);
}

#[test]
fn full_debug_information_wins() {
    let full = symbolize(["sanitizers/clang/uaf"], asan());
    for kind in KINDS {
        let compact = format!("symbols/asan/uaf.{kind}");
        // Only the DWARF has columns.
        assert_ne!(symbolize([&compact], asan()).text(), full.text());
        for operands in [[&*compact, "sanitizers/clang/uaf"], ["sanitizers/clang", &compact]] {
            assert_eq!(symbolize(operands, asan()).text(), full.text(), "{operands:?}");
        }
    }
}

#[test]
fn a_file_that_is_cut_gives_no_wrong_line() {
    let whole = places_in_json("sanitizers", &symbolize_json(&["symbols/asan"], asan()).json());
    for kind in KINDS {
        let (bytes, folder) =
            (fs::read(testdata(&format!("symbols/asan/uaf.{kind}"))).unwrap(), folder_with(&[]));
        for length in (1..bytes.len()).step_by(bytes.len() / 97) {
            fs::write(path_in(&folder, &format!("uaf.{kind}")), &bytes[..length]).unwrap();
            let places = places_in_json(
                "sanitizers",
                &symbolize_json(&[&path_in(&folder, "")], asan()).json(),
            );
            let is_right = |place: &String| {
                whole.iter().any(|it| it.trim_end_matches('<') == place.trim_end_matches('<'))
            };
            assert!(places.iter().all(is_right), "{kind} cut at {length}: {places:?}");
        }
    }
}

#[test]
#[ignore = "needs llvm-symbolizer and llvm-objdump"]
fn every_instruction_gets_the_lines_that_llvm_reads_from_the_dwarf() {
    let workshop = Workshop::with("symbols");
    for (binary, compact) in
        [("sanitizers/clang/uaf", "asan/uaf"), ("matrix/gcc-O2-pie/libwork.so", "pie/libwork.so")]
    {
        let lines = |tool: &str, file: &str| {
            let script = format!(
                r"ln -sf $(command -v symbolize) llvm-symbolizer
                llvm-objdump -d -j .text {} | grep -v 'nop\|int3' | sed -n 's/^ *\([0-9a-f]*\):.*/0x\1/p' |
                {tool} -a --basenames --functions=none --obj {} | sed 's/:[0-9]*$//'",
                testdata(binary).display(),
                testdata(file).display()
            );
            let output = workshop.shell(&script);
            output.text().split("\n\n").map(str::to_owned).collect::<Vec<_>>()
        };
        let expected = lines("llvm-symbolizer", binary);
        for kind in KINDS {
            let pairs = expected
                .iter()
                .zip(lines("./llvm-symbolizer", &format!("symbols/{compact}.{kind}")));
            let pairs: Vec<_> =
                pairs.filter(|(theirs, _)| !theirs.lines().any(|it| it.ends_with(":0"))).collect();
            let different: Vec<_> = pairs.iter().filter(|(theirs, ours)| *theirs != ours).collect();
            assert!(pairs.len() > 40 && different.is_empty(), "{compact}.{kind}: {different:?}");
        }
    }
}

#[test]
#[ignore = "needs llvm-symbolizer and strip"]
fn the_stand_in_finds_a_gsym_file_where_llvm_does() {
    let workshop = Workshop::with("symbols");
    workshop.shell(&format!(
        "ln -s $(command -v symbolize) llvm-symbolizer; strip {} -o uaf; install -D {} kept/uaf.gsym",
        testdata("sanitizers/clang/uaf").display(),
        testdata("symbols/asan/uaf.gsym").display()
    ));
    for (step, flags, has_line) in [
        (":", "", false),
        (":", "--gsym-file-directory kept", true),
        ("cp kept/uaf.gsym .", "", true),
        (":", "--disable-gsym", false),
    ] {
        let ask = |tool| workshop.shell(&format!("{step}; {tool} {flags} --obj uaf 0x2659"));
        let ours = ask("./llvm-symbolizer");
        assert_eq!(ours.text(), ask("llvm-symbolizer").text(), "{step} {flags}");
        assert_eq!(ours.text().contains("uaf.c"), has_line);
    }
}
