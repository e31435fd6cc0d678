//! The trace of a Dart program whose symbols were split off.

use regex::Regex;

use super::{assert_crash, assert_refused};
use crate::support::{assert_resolves, read};

const FOLDER: &str = "dart";
const SYMBOLS: &str = "dart/shop.symbols";
const CHAIN: &str = "price total<order later main";

#[test]
fn a_trace_resolves_from_the_file_with_its_build_id() {
    let log = read("dart/shop.log");
    for operand in [SYMBOLS, FOLDER] {
        assert_resolves(FOLDER, &[operand], &log, CHAIN);
        assert_crash(FOLDER, &[operand], &log, ("uncaught-exception", "price"));
    }
}

#[test]
fn another_builds_symbols_are_refused() {
    let log = read("dart/shop.log");
    let other = Regex::new("build_id: '....").unwrap().replace(&log, "build_id: '0000");
    assert_refused(FOLDER, &[SYMBOLS], &other, "has build id");
}

/// These lines are written, from the captured ones.
#[test]
fn flutters_log_resolves_on_android_and_without_the_files_own_addresses() {
    let log = read("dart/shop.log");
    let lead = "[ERROR:flutter/runtime/dart_vm_initializer.cc(41)] Unhandled Exception: ";
    let log = log.replace("Unhandled exception:\n", lead);
    let android: String = log.lines().map(|line| format!("E/flutter ( 4312): {line}\n")).collect();
    let apple = Regex::new(" virt [0-9a-f]+").unwrap().replace_all(&log, "").into_owned();
    for log in [android, apple] {
        assert_resolves(FOLDER, &[SYMBOLS], &log, CHAIN);
        assert_crash(FOLDER, &[SYMBOLS], &log, ("uncaught-exception", "price"));
    }
}

#[test]
fn a_trace_that_the_program_prints_itself_is_no_crash() {
    let log = read("dart/shop.log").replace("Unhandled exception:\n", "");
    assert_resolves(FOLDER, &[SYMBOLS, "--fail-on", "crash"], &log, CHAIN);
}
