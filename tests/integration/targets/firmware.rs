//! Dumps of registers and backtraces from a serial line. `testdata/firmware/recipe.sh` says which logs are written.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use regex::Regex;

use super::{assert_crash, assert_refused, keeps_lines};
use crate::support::{
    assert_resolves, command, expected_places, places_in_json, places_in_text, read, symbolize,
    symbolize_json,
};

const FOLDER: &str = "firmware";
const REGISTERS: &str = "poke check<middle";
const STACK: &str = "poke check<middle outer run";
const APPLICATION: &str = "8aaaf200-2450-11e4-abe2-0002a5d5c51b";

/// Each log with its firmware, its kind of crash and its frames.
const DUMPS: [(&str, &str, &str, &str); 13] = [
    ("cortex-m", "cortex-m", "cpu-exception", REGISTERS),
    ("riscv", "riscv", "cpu-exception", REGISTERS),
    ("aarch64", "aarch64", "cpu-exception", REGISTERS),
    ("written-zephyr-cortex-m", "cortex-m", "zephyr-fatal-error", REGISTERS),
    ("written-zephyr-riscv", "riscv", "zephyr-fatal-error", STACK),
    ("written-zephyr-aarch64", "aarch64", "zephyr-fatal-error", REGISTERS),
    ("written-u-boot-arm", "cortex-m", "cpu-exception", REGISTERS),
    ("written-u-boot-riscv", "riscv", "cpu-exception", REGISTERS),
    ("written-u-boot-aarch64", "aarch64", "cpu-exception", REGISTERS),
    ("written-esp-idf-riscv", "riscv", "cpu-exception", REGISTERS),
    ("written-esp-idf-xtensa", "xtensa", "cpu-exception", STACK),
    ("written-op-tee-core", "aarch64", "cpu-exception", STACK),
    ("written-op-tee-application", APPLICATION, "cpu-exception", STACK),
];

fn log(name: &str) -> String {
    read(&format!("firmware/logs/{name}.log"))
}

fn shown(firmware: &str, log: &str) -> Vec<String> {
    let mut places =
        places_in_text(FOLDER, symbolize([format!("firmware/{firmware}.elf")], log).text());
    places.sort();
    places
}

fn places(markers: &str) -> Vec<String> {
    let mut places = expected_places(FOLDER, markers);
    places.sort();
    places
}

fn replaced(log: &str, pattern: &str, text: &str) -> String {
    let changed = Regex::new(pattern).unwrap().replace(log, text).into_owned();
    assert_ne!(changed, log);
    changed
}

#[test]
fn every_dump_keeps_its_lines_and_gets_answers_below_them() {
    for (name, firmware, _, chain) in DUMPS {
        let (operand, log) = (format!("firmware/{firmware}.elf"), log(name));
        let traces = symbolize_json(&[&operand], &log).json();
        assert_eq!(places_in_json(FOLDER, &traces), expected_places(FOLDER, chain), "{name}");
        let output = symbolize([&operand], &log);
        assert_eq!(output.stderr, "", "{name}");
        let text = output.text().to_owned();
        assert_eq!(symbolize([&operand], &text).text(), text, "the second pass");
        let mut distinct = shown(firmware, &log);
        distinct.dedup();
        assert_eq!(distinct, places(&chain.replace('<', " ")), "{text}");
        assert!(keeps_lines(&text, &log), "{text}");
        // Some of the other registers hold addresses of code too. Xtensa's two repeat its backtrace.
        let answers = chain.split(' ').count() + if firmware == "xtensa" { 2 } else { 0 };
        assert_eq!(text.lines().count(), log.lines().count() + answers, "{text}");
    }
}

#[test]
fn every_dump_is_one_crash_that_is_blamed_on_its_faulting_line() {
    for (name, firmware, kind, _) in DUMPS {
        assert_crash(FOLDER, &[&format!("firmware/{firmware}.elf")], &log(name), (kind, "poke"));
    }
}

#[test]
fn a_dump_with_colours_and_crlf_keeps_them() {
    for (name, firmware, ..) in DUMPS {
        let saved: String =
            log(name).lines().map(|it| format!("\x1b[1;31m{it}\x1b[0m\r\n")).collect();
        let output = symbolize([format!("firmware/{firmware}.elf")], &saved);
        assert!(keeps_lines(output.text(), &saved), "{}", output.text());
        assert_eq!(shown(firmware, &saved), shown(firmware, &log(name)), "{name}");
    }
}

#[test]
fn a_rebuilt_firmware_is_refused() {
    for (name, firmware, ..) in DUMPS.iter().filter(|it| it.1 != APPLICATION) {
        let operand = format!("firmware/rebuilt/{firmware}.elf");
        assert_refused(FOLDER, &[&operand], &log(name), "the build that ran");
    }
}

#[test]
fn a_link_register_that_holds_no_return_address_gets_nothing() {
    // They are EXC_RETURN, a variable's address, and nothing at all.
    for value in ["fffffff9", "20000001", "00000000"] {
        let log = replaced(&log("cortex-m"), "LR   = 0x.*", &format!("LR   = 0x{value}"));
        assert_eq!(shown("cortex-m", &log), places("poke"), "{value}");
        assert_crash(FOLDER, &["firmware/cortex-m.elf"], &log, ("cpu-exception", "poke"));
    }
}

#[test]
fn a_handler_may_print_only_the_counter_or_no_0x_or_the_cause_last() {
    let whole = log("cortex-m");
    let untitled = whole.replace("HardFault\n", "");
    for (log, markers) in [
        (replaced(&whole, "LR .*\n", ""), "poke"),
        (whole.replace("0x", ""), "poke check middle"),
        (whole.replace("LR  ", "LR [R14]").replace("PC  ", "PC [R15]"), "poke check middle"),
        (untitled, "poke check middle"),
    ] {
        let twice = symbolize(["firmware/cortex-m.elf", "--format=summary"], log.repeat(2));
        assert!(twice.text().starts_with("2 crashes"), "{log}");
        assert_eq!(shown("cortex-m", &log), places(markers), "{log}");
        assert_crash(FOLDER, &["firmware/cortex-m.elf"], &log, ("cpu-exception", "poke"));
    }
}

#[test]
fn neither_a_title_nor_an_interrupt_is_a_crash() {
    let interrupt = log("riscv").replace("mcause=00000007", "mcause=80000007");
    for log in ["Installing the HardFault handler\nready\n", &interrupt] {
        assert_eq!(symbolize(["firmware/riscv.elf", "--fail-on", "crash"], log).code, Some(0));
    }
    assert_eq!(symbolize(["firmware/riscv.elf", "--fail-on", "crash"], log("riscv")).code, Some(1));
}

#[test]
fn two_dumps_are_two_crashes() {
    for (name, firmware, ..) in DUMPS {
        let output = symbolize(
            [&format!("firmware/{firmware}.elf"), "--format=summary"],
            log(name).repeat(2),
        );
        assert!(output.text().starts_with("2 crashes"), "{name}: {}", output.text());
        assert_eq!(
            shown(firmware, &log(name).repeat(2)).len(),
            2 * shown(firmware, &log(name)).len(),
            "{name}"
        );
    }
}

#[test]
fn esp_idfs_hash_decides_which_file_ran() {
    for (name, firmware) in
        [("written-esp-idf-xtensa", "xtensa"), ("written-esp-idf-riscv", "riscv")]
    {
        let other = replaced(&log(name), "SHA256: .*", "SHA256: 123456789");
        assert_refused(
            FOLDER,
            &[&format!("firmware/{firmware}.elf")],
            &other,
            "SHA-256 hash 123456789",
        );
        let unset = replaced(&log(name), "SHA256: .*", "SHA256: 0000000000000000");
        assert_eq!(shown(firmware, &unset), shown(firmware, &log(name)));
    }
}

#[test]
fn an_esp_dump_may_have_lost_its_padding_to_a_web_page() {
    let blanks = Regex::new(" +").unwrap();
    for (name, firmware) in
        [("written-esp-idf-xtensa", "xtensa"), ("written-esp-idf-riscv", "riscv")]
    {
        let pasted = blanks.replace_all(&log(name), " ").into_owned();
        assert_eq!(shown(firmware, &pasted), shown(firmware, &log(name)));
        assert_crash(
            FOLDER,
            &[&format!("firmware/{firmware}.elf")],
            &pasted,
            ("cpu-exception", "poke"),
        );
    }
}

#[test]
fn a_backtrace_line_is_enough_and_is_checked_by_its_calls() {
    let whole = log("written-esp-idf-xtensa");
    let line = whole.lines().find(|line| line.starts_with("Backtrace:")).unwrap();
    let line = format!("{line}\n");
    // The last has a frame in the chip's ROM, between the firmware's code and its data.
    for log in [
        line.clone(),
        line.replacen("e10 0x", "e100x", 1),
        line.replace(" |<", " 0x400e0000:0x3ffb5e10 |<"),
    ] {
        assert_resolves(FOLDER, &["firmware/xtensa.elf"], &log, STACK);
        assert_refused(FOLDER, &["firmware/rebuilt/xtensa.elf"], &log, "the build that ran");
    }
}

#[test]
fn a_very_long_prefix_is_not_repeated_for_each_frame_of_its_line() {
    let whole = log("written-esp-idf-xtensa");
    let line = whole.lines().find(|line| line.starts_with("Backtrace:")).unwrap();
    let log = format!("{}{line}\n", "1 ".repeat(50_000));
    let output = symbolize(["firmware/xtensa.elf"], &log);
    assert!(places_in_text(FOLDER, output.text()).contains(&places("poke")[0]));
    assert!(keeps_lines(output.text(), &log));
    assert!(output.stdout.len() < 2 * log.len(), "{} bytes", output.stdout.len());
}

#[test]
fn a_folder_is_searched_for_a_trusted_application() {
    assert_resolves(FOLDER, &[FOLDER], &log("written-op-tee-application"), STACK);
}

#[test]
fn a_dump_is_answered_while_the_serial_line_stays_open() {
    for (name, firmware, ..) in DUMPS {
        let mut command = command([format!("firmware/{firmware}.elf")]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut serial = child.stdin.take().unwrap();
        serial.write_all(log(name).as_bytes()).unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        let expected = symbolize([format!("firmware/{firmware}.elf")], log(name));
        // Each line is compared as it comes, so that a missing answer fails and does not wait.
        for line in expected.text().lines() {
            assert_eq!(output.next().as_deref(), Some(line), "{name}");
        }
        drop(serial);
        assert!(child.wait().unwrap().success());
    }
}
