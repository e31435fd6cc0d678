//! macOS logs resolve to the markers in their sources, on any host.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::support::{
    assert_resolves, expected_places, folder_with, path_in, places_in_json, places_in_text, read,
    symbolize, symbolize_json, testdata,
};

const CHAIN: &str = "fail_calls_poke \
    require_calls_fail<check_magic_calls_require<parse_header_calls_check_magic \
    read_calls_parse_header open_one_calls_read<load_calls_open_one run_calls_load main_calls_run";
const DWARF: &str = "app.dSYM/Contents/Resources/DWARF/app";

fn log(name: &str) -> String {
    read(&format!("macos/logs/{name}"))
}

fn fault() -> String {
    format!("poke_faults {CHAIN}")
}

/// The first UUID that a report lists, without dashes.
fn uuid(report: &str) -> String {
    log(report).split(['<', '>']).nth(1).unwrap().replace('-', "")
}

/// A copy of a build with a debug map. Git does not keep the times of its files.
fn copy_of(build: &str) -> tempfile::TempDir {
    let folder = folder_with(&[]);
    for entry in fs::read_dir(testdata(&format!("macos/{build}"))).unwrap().map(Result::unwrap) {
        fs::write(folder.path().join(entry.file_name()), fs::read(entry.path()).unwrap()).unwrap();
        set_age(&path_in(&folder, entry.file_name().to_str().unwrap()), 1000);
    }
    folder
}

fn set_age(path: &str, seconds: u64) {
    let time = SystemTime::now() - Duration::from_secs(seconds);
    File::options().write(true).open(path).unwrap().set_modified(time).unwrap();
}

fn document(report: &str) -> Value {
    let (metadata, document) = report.split_once('\n').unwrap();
    serde_json::from_str::<Value>(metadata).unwrap();
    serde_json::from_str(document).unwrap_or_else(|error| panic!("{error}: {report}"))
}

/// The places that a report's frames carry, as `expected_places` writes them.
fn places_in_frames(frames: &Value) -> Vec<String> {
    let place = |frame: &Value| {
        let file = frame["sourceFile"].as_str()?.rsplit('/').next()?;
        assert!(frame["symbol"].is_string() && frame["imageIndex"] == 0, "{frame}");
        Some(format!(
            "{file}:{}{}",
            frame["sourceLine"],
            if frame["inline"] == true { "<" } else { "" }
        ))
    };
    let with_inlined = |frame: &Value| {
        let inlined = frame["inlinedFrames"].as_array().into_iter().flatten();
        inlined.chain([frame]).filter_map(place).collect::<Vec<_>>()
    };
    frames.as_array().unwrap().iter().flat_map(with_inlined).collect()
}

/// Asserts that `report` only gains text, and that its first thread resolves.
#[track_caller]
fn assert_report_resolves(arguments: &[&str], report: &str) -> Value {
    let output = symbolize(arguments, report);
    let mut gained = output.text().bytes();
    assert!(report.bytes().all(|byte| gained.any(|other| other == byte)), "{}", output.text());
    assert_eq!(symbolize(arguments, output.text()).text(), output.text(), "the second pass");
    let document = document(output.text());
    assert_eq!(
        places_in_frames(&document["threads"][0]["frames"]),
        expected_places("macos", &fault()),
        "{}",
        output.stderr
    );
    document
}

#[test]
fn every_form_resolves_in_thin_and_fat_files() {
    for arch in ["arm64", "x86_64"] {
        for build in [format!("macos/{arch}"), format!("macos/{arch}/app"), "macos/fat".into()] {
            for name in ["iree-ARCH.log", "backtrace-ARCH.log", "backtrace-ARCH-stripped.log"] {
                assert_resolves("macos", &[&build], &log(&name.replace("ARCH", arch)), CHAIN);
            }
            for name in ["asan-ARCH-vaddr.log", "asan-ARCH-offset.log", "report-ARCH-macos.crash"] {
                assert_resolves("macos", &[&build], &log(&name.replace("ARCH", arch)), &fault());
            }
            assert_report_resolves(&[&build], &log(&format!("report-{arch}.ips")));
        }
    }
}

#[test]
fn a_dsym_alone_is_enough() {
    let dsym = ["macos/fat/app.dSYM"];
    for name in ["report-arm64-ios.crash", "report-x86_64-macos.crash", "asan-x86_64-vaddr.log"] {
        assert_resolves("macos", &dsym, &log(name), &fault());
    }
    assert_resolves("macos", &["macos/arm64/app.dSYM"], &log("iree-arm64.log"), CHAIN);
}

#[test]
fn the_uuid_picks_one_build_of_many() {
    assert_resolves("macos", &["macos"], &log("report-arm64-macos.crash"), &fault());
    let renamed = folder_with(&[(&format!("macos/fat/{DWARF}"), "symbols/other")]);
    assert_report_resolves(&[&path_in(&renamed, "")], &log("report-x86_64.ips"));
}

#[test]
fn a_dsym_is_found_beside_the_bundle() {
    let folder = folder_with(&[
        ("macos/stripped/app", "App.app/Contents/MacOS/app"),
        (&format!("macos/arm64/{DWARF}"), "App.app.dSYM/Contents/Resources/DWARF/app"),
    ]);
    let program = path_in(&folder, "App.app/Contents/MacOS/app");
    assert_resolves("macos", &[&program], &log("backtrace-arm64-stripped.log"), CHAIN);
}

#[test]
fn a_slice_is_never_guessed() {
    let output = symbolize(["macos/fat/app", "0x1000003f4"], "");
    assert!(output.code == Some(1) && output.stderr.contains("--arch"), "{}", output.stderr);
    let output = symbolize(["macos/fat/app", "--arch", "arm64", "0x1000003f4"], "");
    assert_eq!(places_in_text("macos", output.text()), expected_places("macos", "fail_calls_poke"));
}

#[test]
fn a_wrong_dsym_is_refused_with_both_ids() {
    let (wanted, actual) = (uuid("report-arm64-macos.crash"), uuid("report-x86_64-macos.crash"));
    let output = symbolize(["macos/x86_64/app.dSYM"], log("report-arm64-macos.crash"));
    assert_eq!(output.text(), log("report-arm64-macos.crash"));
    assert!(
        output.stderr.contains(&wanted) && output.stderr.contains(&actual),
        "{}",
        output.stderr
    );

    for binary in ["macos/stripped/app", "macos/arm64/app"] {
        let folder = folder_with(&[(binary, "app"), (&format!("macos/rebuilt/{DWARF}"), DWARF)]);
        let output = symbolize([path_in(&folder, "")], log("backtrace-arm64-stripped.log"));
        assert_eq!(places_in_text("macos", output.text()), [""; 0]);
        assert!(output.stderr.contains(&format!("the binary {wanted}")), "{}", output.stderr);
    }
}

#[test]
fn a_stripped_program_names_nothing() {
    let frames =
        symbolize_json(&["macos/stripped"], log("backtrace-arm64-stripped.log")).frames_in("app");
    assert!(frames.iter().all(|frame| frame["reason"] == "no_symbol"), "{frames:?}");
}

#[test]
fn the_debug_map_leads_into_objects_and_archives() {
    for name in ["objects", "archive"] {
        let build = copy_of(name);
        let program = path_in(&build, "app");
        assert_resolves("macos", &[&program], &log(&format!("iree-{name}.log")), CHAIN);
        assert_report_resolves(&[&program], &log(&format!("report-{name}.ips")));
    }
}

#[test]
fn an_object_that_changed_gives_no_lines() {
    let edit_code = |object: &str| {
        let mut bytes = fs::read(object).unwrap();
        let ret = bytes.windows(4).position(|word| word == 0xd65f_03c0_u32.to_le_bytes()).unwrap();
        bytes[ret] ^= 0x20;
        fs::write(object, bytes).unwrap();
        set_age(object, 1000);
    };
    let changes: [&dyn Fn(&str); 3] =
        [&edit_code, &|object| set_age(object, 0), &|object| fs::remove_file(object).unwrap()];
    for change in changes {
        let build = copy_of("objects");
        change(&path_in(&build, "store.o"));
        let output = symbolize_json(&[&path_in(&build, "")], log("iree-objects.log"));
        let in_main = "open_one_calls_read<load_calls_open_one run_calls_load main_calls_run";
        assert_eq!(places_in_json("macos", &output.json()), expected_places("macos", in_main));
        assert_eq!(output.frames_in("app")[0]["symbols"][0]["function"], "store::fail(int)");
        assert_eq!(output.stderr.matches("store.o").count(), 1, "{}", output.stderr);
    }
}

#[test]
fn a_report_gets_apple_s_own_form() {
    let text = assert_resolves("macos", &["macos/arm64"], &log("report-arm64-ios.crash"), &fault());
    for line in [
        "\n1   app                           \t0x0000000104a5c3f8 store::fail(int) + 36 (/src/macos/store.cpp:15)\n",
        "\n2   app                           \t0x0000000104a5c44c store::require(int) (/src/macos/store.cpp:20) [inlined]\n",
        "\n10  dyld                          \t0x000000018dd61058 start + 2224\n",
    ] {
        assert!(text.contains(line), "{line}{text}");
    }
}

#[test]
fn a_report_may_call_an_image_by_its_bundle_or_a_cut_name() {
    let report = log("report-arm64-macos.crash");
    let by_bundle =
        report.replace("   app      ", "   org.a b.c").replace(" app (*)", " +org.a b.c (1.0 - 7)");
    for report in [by_bundle, report.replace("   app     ", "   a...pp  ")] {
        assert_resolves("macos", &["macos/arm64"], &report, &fault());
    }
}

#[test]
fn reports_of_two_builds_follow_one_another_behind_a_prefix() {
    let reports = log("report-arm64-macos.crash") + &log("report-x86_64-macos.crash");
    let prefixed: String =
        reports.lines().map(|line| format!("12:00:01 [mac 14] {line}\r\n")).collect();
    assert_resolves("macos", &["macos/fat"], &prefixed, &format!("{0} {0}", fault()));

    let reports = log("report-arm64.ips") + &log("report-x86_64.ips");
    let prefixed: String =
        reports.lines().map(|line| format!("12:00:01 [mac 14] {line}\r\n")).collect();
    let traces = symbolize_json(&["macos/fat"], prefixed).json();
    assert_eq!(
        places_in_json("macos", &traces),
        expected_places("macos", &format!("{0} {0}", fault()))
    );
    assert_eq!(traces[0]["crash"]["kind"], "EXC_BAD_ACCESS");
    assert_eq!(traces[0]["crash"]["role"], "fault");
}

#[test]
fn a_json_report_stays_valid_in_any_layout() {
    for name in ["report-arm64.ips", "report-arm64-symbols.ips"] {
        let report = log(name);
        let (metadata, parsed) = (report.lines().next().unwrap(), document(&report));
        // These layouts also sort the keys.
        for report in
            [report.clone(), format!("{metadata}\n{parsed}"), format!("{metadata}\n{parsed:#}\n")]
        {
            let arguments = ["macos/arm64", "--keep-addresses", "--source-context", "2"];
            let document = assert_report_resolves(&arguments, &report);
            assert_eq!(document["threads"][1], parsed["threads"][1]);
            if let Some(thrown) = document.get("lastExceptionBacktrace") {
                assert_eq!(places_in_frames(thrown), expected_places("macos", CHAIN));
            }
        }
    }
}

#[test]
fn text_in_a_json_report_is_not_rewritten() {
    let quoted = r##""note" : "#0 0x104a5c3c0  (app:arm64+0x3c0) \" {[ app[0x104a5c3f8] in x","##;
    let report = log("report-arm64.ips").replace("\"pid\" : 4312,", quoted);
    let path_map = r#"/src=C:\a "b""#;
    let output = symbolize(["macos/arm64", "--path-map", path_map], &report);
    assert!(output.text().contains(quoted), "{}", output.text());
    let frame = &document(output.text())["threads"][0]["frames"][0];
    assert_eq!(frame["sourceFile"], r#"C:\a "b"/macos/store.cpp"#);
}

#[test]
fn damaged_files_cost_only_their_own_frames() {
    let mut random = fastrand::Rng::with_seed(1);
    let files = [("archive", "app"), ("archive", "libstore.a"), ("objects", "main.o")];
    for (name, file) in files.into_iter().cycle().take(120) {
        let build = copy_of(name);
        let path = path_in(&build, file);
        let mut bytes = fs::read(&path).unwrap();
        let used: Vec<usize> = (0..bytes.len()).filter(|&at| bytes[at] != 0).collect();
        for _ in 0..4 {
            bytes[used[random.usize(..used.len())]] = [0, 0x7f, 0xff][random.usize(..3)];
        }
        fs::write(&path, bytes).unwrap();
        set_age(&path, 1000);
        let output = symbolize([path_in(&build, "")], log(&format!("iree-{name}.log")));
        assert_eq!(output.code, Some(0), "{}", output.stderr);
        assert!(output.text().ends_with("; reading the header; loading the store\n"));
    }
}

#[test]
fn a_sanitizer_may_print_more_bytes_than_the_uuid_has() {
    let report = log("report-arm64-macos.crash");
    let uuid = regex::Regex::new(r"<([\w-]+)> \S*/app\n").unwrap().captures(&report).unwrap()[1]
        .replace('-', "");
    let frames = regex::Regex::new(r"app:arm64\+0x\w+\)").unwrap();
    let padded = frames
        .replace_all(
            &log("asan-arm64-vaddr.log"),
            format!("$0 (BuildId: {uuid}{})", "32".repeat(16)),
        )
        .into_owned();
    let frames = symbolize_json(&["macos/arm64"], padded).frames_in("app");
    assert!(frames.iter().all(|frame| frame["verified_by"] == "build_id"), "{frames:?}");
}
