//! The flags and requests that only Mach-O and PE files need.

use regex::Regex;

use super::links::stand_in;
use crate::support::{expected_places, places_in_text, read};

const CHAIN: &str = "poke_faults fail_calls_poke require_calls_fail check_magic_calls_require \
    parse_header_calls_check_magic read_calls_parse_header open_one_calls_read \
    load_calls_open_one run_calls_load main_calls_run";

/// The addresses of an ASan log's first stack, counted from `base`.
pub fn requests(folder: &str, log: &str, base: u64) -> String {
    let log = read(&format!("{folder}/logs/{log}.log"));
    let frames = Regex::new(r"#\d.*app[\w.:]*\+0x(\w+)\)").unwrap();
    let address = |frame: regex::Captures<'_>| u64::from_str_radix(&frame[1], 16).unwrap();
    frames.captures_iter(&log).map(|frame| format!("{:#x}\n", address(frame) - base)).collect()
}

#[track_caller]
fn assert_chain(folder: &str, flags: &str, input: &str) -> String {
    let output = stand_in(&format!("llvm-symbolizer {flags}"), input);
    assert_eq!(places_in_text(folder, output.text()), expected_places(folder, CHAIN), "{flags}");
    output.text().to_owned()
}

#[test]
fn the_request_or_else_the_flag_chooses_a_slice() {
    for (arch, other) in [("arm64", "x86_64"), ("x86_64", "arm64")] {
        let input = requests("macos", &format!("asan-{arch}-vaddr"), 0);
        assert_chain("macos", &format!("--default-arch={arch} -e macos/fat/app"), &input);
        let named = input.replace("0x", &format!("CODE \"macos/fat/app:{arch}\" 0x"));
        assert_chain("macos", &format!("--default-arch={other}"), &named);
    }
    let output = stand_in("llvm-symbolizer", "macos/fat/app 0x100000398");
    assert_eq!(output.text(), "??\n??:0:0\n\n");
    assert!(output.stderr.contains("architecture"), "{}", output.stderr);
}

#[test]
fn a_hinted_dsym_is_used_if_it_is_of_the_same_build() {
    let input = requests("macos", "asan-arm64-vaddr", 0);
    let flags = "-e macos/stripped/app --dsym-hint=macos/rebuilt/app.dSYM";
    assert!(!stand_in(&format!("llvm-symbolizer {flags}"), &input).text().contains(".cpp"));
    assert_chain("macos", &format!("{flags} --dsym-hint=macos/arm64/app.dSYM"), &input);
}

#[test]
fn relative_addresses_count_from_the_image_base() {
    for (arch, base) in [("x64", 0x1_4000_0000), ("x86", 0x40_0000), ("mingw", 0x1_4000_0000)] {
        let (log, file) = (format!("asan-{arch}"), format!("-e windows/{arch}/app.exe"));
        let absolute = assert_chain("windows", &file, &requests("windows", &log, 0));
        let flags = format!("{file} --relative-address");
        assert_eq!(assert_chain("windows", &flags, &requests("windows", &log, base)), absolute);
        assert!(absolute.contains("\nstore::Reader::read(int)\n"), "{absolute}");
    }
}
