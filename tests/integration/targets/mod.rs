//! Firmware, WebAssembly, Dart, Go, GPU hosts and stack walkers.

mod cuda;
mod dart;
mod firmware;
mod folders;
mod go;
mod walkers;
mod wasm;

use std::fs;

use crate::support::sarif::entries_in;
use crate::support::{expected_places, path_in, places_in_text, symbolize, testdata};

/// Asserts that `log` has one crash, which is of `kind` and blamed on the line with `marker`.
#[track_caller]
fn assert_crash(folder: &str, operands: &[&str], log: &str, (kind, marker): (&str, &str)) {
    let rewritten = symbolize(operands, log);
    for log in [log, rewritten.text()] {
        let output = symbolize([operands, &["--format", "sarif"]].concat(), log);
        let places: Vec<String> =
            entries_in(output.text()).into_iter().map(|it| it.place).collect();
        assert_eq!(places, expected_places(folder, marker), "{log}");
        let summary = symbolize([operands, &["--format", "summary"]].concat(), log);
        assert!(
            summary.text().starts_with("1 crash") && summary.text().contains(kind),
            "{}",
            summary.text()
        );
    }
}

/// Asserts that `log` stays as it is, and that a message says `why`.
#[track_caller]
fn assert_refused(folder: &str, operands: &[&str], log: &str, why: &str) {
    let output = symbolize(operands, log);
    assert_eq!(places_in_text(folder, output.text()), [""; 0], "{}", output.text());
    assert_eq!(output.text(), log);
    assert!(output.stderr.contains(why), "{operands:?}: {}", output.stderr);
}

/// Whether all lines of `log` are in `output`, unchanged and in their order.
fn keeps_lines(output: &str, log: &str) -> bool {
    let mut lines = output.split_inclusive('\n');
    log.split_inclusive('\n').all(|line| lines.any(|it| it == line))
}

/// Runs `log` against copies of `whole` in which bytes of `part` are changed at random. No run may
/// panic or lose a line.
fn survives_damage(whole: &[u8], part: std::ops::Range<usize>, name: &str, log: &str) {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(28));
    let path = path_in(&folder, name);
    for round in 0..40 {
        let mut bytes = whole.to_vec();
        for _ in 0..=round % 8 * part.len().div_ceil(2000) {
            bytes[random.usize(part.clone())] = [0, 0xff, random.u8(..)][round % 3];
        }
        fs::write(&path, bytes).unwrap();
        let output = symbolize([&path], log);
        assert!(matches!(output.code, Some(0 | 2)), "{}", output.stderr);
        assert!(output.code == Some(2) || output.stdout.len() >= log.len());
    }
}

fn bytes_of(relative: &str) -> Vec<u8> {
    fs::read(testdata(relative)).unwrap()
}
