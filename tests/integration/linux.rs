//! Real logs of Linux programs resolve to the markers in their sources.

use crate::support::{self, assert_resolves, read, symbolize, symbolize_json};

const STACK: &str = "fail give_up work_check scan_inner<scan_middle<scan_outer<parse work_run \
    launch submit stage_inner<stage_middle<stage_outer<prepare dispatch start main";

fn assert_build_resolves(build: &str) {
    let build = format!("matrix/{build}");
    for log in ["symbols", "symbols-fd", "iree-2023", "iree-2026"] {
        assert_resolves("matrix", &[&build], &read(&format!("{build}/{log}.log")), STACK);
    }
    for log in ["device", "device-2026"] {
        let chain = format!("{STACK} work_release main_release");
        assert_resolves("matrix", &[&build], &read(&format!("{build}/{log}.log")), &chain);
    }
}

#[test]
fn every_form_resolves_in_gcc_builds() {
    ["gcc-O0-pie", "gcc-O0-nopie", "gcc-O2-pie", "gcc-O2-nopie"]
        .into_iter()
        .for_each(assert_build_resolves);
}

#[test]
fn every_form_resolves_in_clang_builds() {
    ["clang-O0-pie", "clang-O0-nopie", "clang-O2-pie", "clang-O2-nopie"]
        .into_iter()
        .for_each(assert_build_resolves);
}

#[test]
fn without_the_minus_one_the_lines_are_wrong() {
    let log = read("matrix/gcc-O0-pie/symbols.log");
    let places = |flags: &[&str]| {
        let output = symbolize_json(&[&["matrix/gcc-O0-pie"], flags].concat(), &log);
        support::places_in_json("matrix", &output.json())
    };
    let expected = support::expected_places("matrix", STACK);
    assert_eq!(places(&["-r"]), expected);
    let uncorrected = places(&["--pc-type", "calls"]);
    assert!(uncorrected.len() > 5 && uncorrected != expected, "{uncorrected:?}");
    let first_exact = places(&["--pc-type", "returns"]);
    assert_eq!((&first_exact[0], &first_exact[1..]), (&uncorrected[0], &expected[1..]));
}

#[test]
fn a_symbol_that_names_the_next_function_is_put_right() {
    let log = read("matrix/gcc-O0-pie/symbols.log");
    assert!(log.contains("(work_check+0)"));
    let output = symbolize(["matrix/gcc-O0-pie"], log);
    let line = output.text().lines().find(|line| line.contains(" in give_up ")).unwrap();
    assert!(line.contains("(give_up+0x"), "{line}");
}

#[test]
fn device_sanitizer_frames_are_numbered_on_and_device_frames_stay() {
    let log = read("matrix/gcc-O2-nopie/device.log");
    let output = symbolize(["matrix/gcc-O2-nopie"], &log);
    let text = output.text();
    assert!(text.starts_with(&log[..log.find("allocated here:").unwrap()]));
    let stack = text.split("allocated here:\n").nth(1).unwrap().split("\n\n").next().unwrap();
    for (number, line) in stack.lines().enumerate() {
        assert!(line.starts_with(&format!("  #{number} ")), "{stack}");
    }
    assert!(stack.starts_with("  #0 in fail /src/matrix/work.c:"), "{stack}");
    let start = log.lines().find(|line| line.contains("#13 ./app() [")).unwrap();
    let address = start.split(['[', ']']).nth(1).unwrap();
    assert!(stack.ends_with(&format!(" in _start (./app+{address})")), "{stack}");
}

#[test]
fn a_false_name_is_replaced() {
    let log = read("matrix/gcc-O2-pie/device-2026.log");
    let lying = log.replace("in ?? (./app", "in _end (./app").replace("in ?? (/ci", "in puts (/ci");
    let chain = format!("{STACK} work_release main_release");
    assert_resolves("matrix", &["matrix/gcc-O2-pie"], &lying, &chain);
}

#[test]
fn iree_frames_keep_their_addresses_and_the_end_mark_stays() {
    let log = read("matrix/gcc-O2-pie/iree-2026.log");
    let output = symbolize(["matrix/gcc-O2-pie"], &log);
    let addresses = |text: &str| {
        let frames = text.lines().filter(|line| line.starts_with("  0x"));
        let mut addresses: Vec<String> = frames.map(|line| line[..20].to_owned()).collect();
        addresses.dedup();
        addresses
    };
    assert_eq!(addresses(output.text()), addresses(&log));
    assert!(output.text().ends_with("  0xffffffffffffffff ??? <???>\n; running the work\n"));
    assert!(output.text().contains(" libwork.so <scan_inner> (/src/matrix/work.c:"));
    assert!(output.text().contains(" libwork.so <parse+0x"));
}

#[test]
fn iree_frames_without_a_module_are_placed_among_the_binaries() {
    let frame = regex::Regex::new(r"(0x\w{16}) .*").unwrap();
    for build in ["matrix/gcc-O2-pie", "matrix/clang-O2-nopie"] {
        let log = read(&format!("{build}/iree-2023.log"));
        let log = frame.replace_all(&log, "$1 ???");
        let files = [format!("{build}/app"), format!("{build}/libwork.so")];
        assert_resolves("matrix", &[&files[0], &files[1]], &log, STACK);
        assert_resolves("matrix", &[build], &log, STACK);
    }
}

#[test]
fn dwarf_2_to_5_from_both_compilers() {
    for compiler in ["gcc", "clang"] {
        for version in 2..=5 {
            let log = read(&format!("languages/c-{compiler}-dwarf{version}.log"));
            assert_resolves(
                "languages",
                &["languages"],
                &log,
                "trace c_inner<c_middle<c_outer c_main",
            );
        }
    }
}

#[test]
fn cpp_rust_and_fortran_names_are_demangled() {
    const CPP: &str = "trace cpp_touch<cpp_operator cpp_measure cpp_lambda<cpp_apply cpp_survey \
        cpp_constructor cpp_main";
    const RUST: &str = "rust_trace rust_touch<rust_draw rust_closure<rust_apply rust_main";
    for (name, chain, function) in [
        ("cpp-gcc", CPP, " in geo::Grid<long, 3>::operator()(long) const /src/"),
        ("cpp-clang", CPP, " in geo::(anonymous namespace)::survey() /src/"),
        ("rust-legacy", RUST, " in walk::geo::apply /src/"),
        ("rust-v0", RUST, " in <walk::geo::Grid<u8>>::touch /src/"),
    ] {
        let log = read(&format!("languages/{name}.log"));
        let text = assert_resolves("languages", &["languages"], &log, chain);
        assert!(text.contains(function), "{text}");
    }
    for (log, chain) in [
        ("gfortran", "trace print_trace fortran_inner fortran_boom fortran_survey fortran_program"),
        ("flang", "trace print_trace fortran_inner fortran_boom fortran_survey fortran_program"),
        ("flang.runtime", "fortran_backtrace fortran_boom fortran_survey fortran_program"),
    ] {
        let output = symbolize(["languages"], read(&format!("languages/fortran-{log}.log")));
        let places = support::places_in_text("languages", output.text());
        // The compiler's own `main` follows, on no line of ours.
        assert_eq!(places[..places.len() - 1], support::expected_places("languages", chain));
        assert!(output.text().contains("in geo::boom /src/"), "{}", output.text());
    }
}
