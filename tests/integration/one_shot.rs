//! `symbolize BINARY ADDRESS…`, and the flags that shape a rewritten frame.

use crate::support::{
    expected_places, places_in_json, places_in_text, read, symbolize, symbolize_json,
};

const APP: &str = "matrix/gcc-O0-pie/app";

/// The offset and the run-time address of the call in `prepare`, from a real backtrace.
fn return_address() -> (String, u64) {
    let log = read("matrix/gcc-O0-pie/symbols.log");
    let line = log.lines().filter(|line| line.starts_with("./app")).nth(2).unwrap();
    let parts: Vec<&str> = line.split(['+', ')', '[', ']']).collect();
    (parts[1].to_owned(), u64::from_str_radix(&parts[3][2..], 16).unwrap())
}

fn chain() -> Vec<String> {
    expected_places("matrix", "stage_inner stage_middle stage_outer prepare")
}

#[test]
fn an_address_gets_a_line_for_each_inlined_function() {
    let (offset, _) = return_address();
    for spelling in [&offset[..], &offset[2..]] {
        let output = symbolize([APP, "-r", spelling], "");
        assert_eq!((places_in_text("matrix", output.text()), output.code), (chain(), Some(0)));
        let lines: Vec<&str> = output.text().lines().collect();
        assert!(lines[0].starts_with(&format!("{offset}: stage_inner at /src/matrix/app.c:")));
        assert!(lines[0].ends_with(" (inlined)") && !lines[3].ends_with(" (inlined)"));
        assert_eq!(output.stderr, "");
    }
}

#[test]
fn an_address_after_a_call_is_not_corrected_but_gets_a_hint() {
    let output = symbolize([APP, &return_address().0], "");
    assert_ne!(places_in_text("matrix", output.text()), chain());
    assert!(output.stderr.contains("pass -r"), "{}", output.stderr);
}

#[test]
fn a_symbol_and_offset_is_an_address_too() {
    let output = symbolize(["matrix/gcc-O2-pie/libwork.so", "-r", "work_run+0x9"], "");
    assert!(read("matrix/gcc-O2-pie/symbols.log").contains("(work_run+0x9)"));
    assert_eq!(places_in_text("matrix", output.text()), expected_places("matrix", "work_run"));
}

#[test]
fn a_load_address_makes_them_run_time_addresses() {
    let (offset, address) = return_address();
    let base = format!("{:#x}", address - u64::from_str_radix(&offset[2..], 16).unwrap());
    let (address, flags) = (format!("{address:#x}"), [APP, "-r", "--load-address", &base]);
    assert_eq!(
        places_in_text("matrix", symbolize([&flags[..], &[&address]].concat(), "").text()),
        chain()
    );
    assert_eq!(places_in_text("matrix", symbolize(flags, address).text()), chain());
}

#[test]
fn addresses_on_standard_input_are_answered_and_other_lines_stay() {
    let (offset, _) = return_address();
    let answer = symbolize([APP, "-r", &offset], "");
    let output = symbolize([APP, "-r"], format!("0xdeadbeef\n{offset}\n1234\n"));
    assert_eq!(output.text(), format!("0xdeadbeef\n{}1234\n", answer.text()));
    assert_eq!((output.code, output.stderr.as_str()), (Some(0), ""));
}

#[test]
fn an_address_without_an_answer_exits_with_1() {
    let output = symbolize_json(&[APP, "-r", &return_address().0, "0xdeadbeef"], "");
    let calls = output.json();
    assert_eq!((calls.len(), output.code), (1, Some(1)));
    assert_eq!(places_in_json("matrix", &calls).len(), 4);
    assert_eq!(calls[0]["frames"][1]["reason"], "no_symbol");
}

#[test]
fn paths_are_mapped_by_whole_components() {
    let log = read("matrix/gcc-O0-pie/symbols.log");
    let mapped = |map: &str| symbolize([APP, "--path-map", map], &log).text().to_owned();
    assert!(mapped("/src/matrix=/home/me").contains(" in main /home/me/app.c:"));
    assert!(mapped("/src/=").contains(" in main matrix/app.c:"));
    assert!(mapped("/src/mat=/x").contains(" in main /src/matrix/app.c:"));
    assert!(
        symbolize([APP, "--path-map=/src=/x", &return_address().0], "")
            .text()
            .contains(" at /x/matrix/app.c:")
    );
}

#[test]
fn keep_addresses_ends_each_frame_with_its_module_and_offset() {
    let (offset, _) = return_address();
    let output = symbolize([APP, "--keep-addresses", &offset], "");
    assert!(output.text().lines().all(|line| line.ends_with(&format!("app+{offset})"))));
    for (build, log, ending) in [
        ("matrix/gcc-O0-pie", "device.log", format!(" (./app+{offset})")),
        ("matrix/gcc-O0-pie", "iree-2023.log", format!(" (app+{offset})")),
        ("sanitizers/gcc", "segv.offline.log", ")".to_owned()),
    ] {
        let output = symbolize([build, "--keep-addresses"], read(&format!("{build}/{log}")));
        let is_wanted = |line: &&str| line.contains("stage_") || line.contains("segv.c");
        let lines: Vec<&str> = output.text().lines().filter(is_wanted).collect();
        assert!(lines.len() >= 3 && lines.iter().all(|line| line.ends_with(&ending)), "{lines:?}");
        assert_eq!(symbolize([build, "--keep-addresses"], output.text()).text(), output.text());
    }
}

#[test]
fn bad_usage_exits_with_2_and_says_what_to_do() {
    for (arguments, advice) in [
        (&["0x1234"][..], "symbolize BINARY ADDRESS"),
        (&["no-such-program", "0x1234"], "cannot read no-such-program"),
        (&["--load-address", "app=banana"], "hex address"),
        (&["--maps", "matrix/app.c"], "/proc/PID/maps"),
    ] {
        let output = symbolize(arguments, "");
        assert_eq!((output.code, output.text()), (Some(2), ""));
        assert!(output.stderr.contains(advice), "{}", output.stderr);
    }
}

#[test]
fn addresses_on_standard_input_are_placed_as_operands_are() {
    let (offset, address) = return_address();
    let base = format!("{:#x}", address - u64::from_str_radix(&offset[2..], 16).unwrap());
    let address = format!("{address:#x}");
    for placing in [["--maps", "matrix/gcc-O0-pie/maps"], ["--load-address", &base]] {
        let flags = [&[APP, "-r"][..], &placing].concat();
        let from_operand = symbolize([&flags[..], &[&address]].concat(), "");
        assert_eq!(places_in_text("matrix", from_operand.text()), chain());
        assert_eq!(symbolize(flags, format!("{address}\n")).text(), from_operand.text());
    }
}
