//! Each figure that the manual quotes is the one in the code.

use std::collections::BTreeSet;

use regex::Regex;

use crate::manual::{page, text_of};
use crate::support::{symbolize_json, testdata};

#[allow(dead_code, reason = "the manual leaves out the limits that only damaged input reaches")]
#[path = "../../src/util/limits.rs"]
mod limits;

/// A figure that `limits` does not have: its page, its words there, and the code under `src/` that sets it.
const QUOTED: &[(&str, &str, &str, &str)] = &[
    ("formats", "no frame for 200 ms", "log/pipeline.rs", "Duration::from_millis(200)"),
    ("ci", "first three functions", "triage/signature.rs", "NAMED_FRAMES: usize = 3;"),
    ("symbols", "each 100 KiB", "symbols/fetch/download.rs", "LEAST_BYTES: u64 = 100 << 10;"),
    ("symbols", "KiB | 90 |", "api/environment.rs", "TIMEOUT_SECONDS: i64 = 90;"),
    ("symbols", "repeated | 2 |", "api/environment.rs", "RETRIES: i64 = 2;"),
    ("symbols", "again | 600 |", "symbols/fetch/cache.rs", "MISS_SECONDS: u64 = 600;"),
    ("symbols", "may have | 16 GiB |", "util/limits.rs", "INFLATED_BYTES: u64 = 16 << 30;"),
    ("limits", "each other | 3 |", "log/envelope/mod.rs", "DEPTH: usize = 3;"),
    ("limits", "| 5 in a summary", "triage/output/summary.rs", "LOGS: usize = 5;"),
    ("limits", " 10 in an annotation", "triage/output/github.rs", "LOGS: usize = 10;"),
    ("limits", " 50 in Markdown", "triage/output/markdown.rs", "LOGS: usize = 50;"),
    ("limits", " 100 in HTML", "triage/output/html.rs", "LOGS: usize = 100;"),
    ("limits", " 1,000 in SARIF", "triage/output/sarif.rs", "LOGS: usize = 1000;"),
];

/// The numbers in `text`, with sizes in bytes.
fn numbers(text: &str) -> Vec<u64> {
    let number = Regex::new(r"(\d[\d,]*)( [MG]iB)?").unwrap();
    let value = |found: regex::Captures<'_>| {
        let unit = match found.get(2).map(|unit| unit.as_str()) {
            Some(" GiB") => 1 << 30,
            Some(_) => 1 << 20,
            None => 1,
        };
        found[1].replace(',', "").parse::<u64>().unwrap() * unit
    };
    number.captures_iter(text).map(value).collect()
}

#[test]
fn each_row_of_the_limits_has_the_values_in_the_code() {
    use limits::*;
    let rows: &[(&str, &[u64])] = &[
        ("length of a line", &[LINE_BYTES as u64]),
        ("symbolized at once", &[HELD_FRAMES as u64]),
        ("text that is held", &[HELD_LINES, HELD_BYTES]),
        ("processes of a log", &[PROCESSES as u64]),
        ("get a message", &[MESSAGES as u64]),
        ("distinct crashes", &[DISTINCT_CRASHES as u64]),
        ("One crash", &[REPORTED_FRAMES as u64, REPORTED_TESTS as u64]),
        ("that are open", &[OPEN_FILES as u64]),
        ("entries in the folders", &[FOLDER_ENTRIES as u64]),
        ("binaries that are tried", &[TRIED_BINARIES as u64]),
        ("debug section", &[ALWAYS_INFLATED_BYTES, INFLATION_RATIO, INFLATED_BYTES]),
        ("Java class", &[CLASS_BYTES as u64]),
        ("JIT map", &[JIT_MAP_BYTES]),
        ("baseline", &[SETTINGS_BYTES]),
        ("source file", &[SOURCE_BYTES]),
        ("size of an archive", &[UNPACKED_BYTES, UNPACKING_RATIO]),
        ("members of an archive", &[MEMBERS]),
        ("Archives inside", &[ARCHIVE_DEPTH as u64]),
        ("lie in folders", &[SEARCHED_ARCHIVES as u64, SEARCHED_BYTES]),
        ("piped dump", &[DUMP_BYTES]),
        ("threads of a dump", &[DUMP_THREADS as u64, DUMP_FRAMES as u64]),
    ];
    let text = page("limits");
    let mut checked = 0;
    for line in text.lines().filter(|line| line.starts_with("| ")).skip(1) {
        if QUOTED.iter().any(|(page, words, ..)| *page == "limits" && line.contains(words)) {
            continue;
        }
        let cells: Vec<&str> = line.split('|').collect();
        let (_, values) = rows.iter().find(|(words, _)| cells[1].contains(words)).expect(line);
        assert_eq!(numbers(cells[2]), *values, "{line}");
        checked += 1;
    }
    assert_eq!(checked, rows.len());
}

#[test]
fn the_other_figures_are_those_in_the_code() {
    for (name, words, file, code) in QUOTED {
        let text = page(name).split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(text.contains(words), "{name}.md no longer says: {words}");
        assert!(text_of(&format!("src/{file}")).contains(code), "{name}.md relies on: {code}");
    }
}

#[test]
fn the_readme_asks_for_the_rust_that_the_crate_needs() {
    let version = concat!("Rust ", env!("CARGO_PKG_RUST_VERSION"), " ");
    assert!(text_of("README.md").contains(version));
}

#[test]
fn the_page_of_formats_has_every_dialect_of_the_fixtures() {
    let files = walkdir::WalkDir::new(testdata("")).into_iter().map(|it| it.unwrap().into_path());
    let logs: Vec<_> = files.filter(|it| it.extension().is_some_and(|it| it == "log")).collect();
    let logs: Vec<&str> = logs.iter().map(|log| log.to_str().unwrap()).collect();
    let traces = symbolize_json(&logs, "").json();
    let dialects: BTreeSet<_> = traces.iter().map(|it| it["dialect"].as_str().unwrap()).collect();
    assert!(dialects.len() > 40, "{dialects:?}");
    let text = page("formats");
    for dialect in dialects {
        assert!(text.contains(&format!("`{dialect}`")), "{dialect}");
    }
}
