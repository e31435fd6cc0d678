//! A log inside JSON, XML or another envelope gives what the plain log gives, and still parses.

use std::process::Command;

use serde_json::json;

use crate::support::sarif::entries_in;
use crate::support::{
    expected_places, places_in_text, read, symbolize, symbolize_json, testdata, tool,
};

/// Every source path gets the bytes that envelopes have to escape.
const AWKWARD: &str = r#"/src=/a<b>&"c"\d,'e'"#;

/// Each with what resolves it.
const LOGS: [(&str, &str); 7] = [
    ("matrix/gcc-O2-pie", "matrix/gcc-O2-pie/iree-2026.log"),
    ("matrix/gcc-O2-pie", "matrix/gcc-O2-pie/symbols.log"),
    ("sanitizers/clang", "sanitizers/clang/uaf.offline.log"),
    ("producers/pie/crash", "producers/logs/gdb-pie.log"),
    ("producers/pie/fortran", "producers/logs/gfortran-pie.log"),
    ("servers", "servers/logs/python.log"),
    ("servers", "servers/logs/ucx.log"),
];

fn script(arguments: &[&str], input: &str) -> String {
    let mut python = Command::new("python3");
    tool(python.arg(testdata("envelopes/envelopes.py")).args(arguments), input).text().to_owned()
}

#[test]
#[ignore = "needs Python"]
fn every_envelope_gives_what_the_plain_log_gives() {
    let mut faults = Vec::new();
    for (operand, name) in LOGS {
        // Reading this machine's libraries would take most of the time.
        let log = read(name).replace("/lib/", "/absent/");
        let run = |log: &str| symbolize([operand, "--path-map", AWKWARD], log).text().to_owned();
        let crashes = |log: &str| {
            let entries = entries_in(symbolize([operand, "--format", "sarif"], log).text());
            entries.into_iter().map(|it| (it.signature, it.count)).collect::<Vec<_>>()
        };
        let (plain, plain_crashes) = (run(&log), crashes(&log));
        assert!(plain.contains(r#"/a<b>&"c"\d"#), "{name}");
        for envelope in script(&["list"], "").split_whitespace() {
            let wrapped = script(&["wrap", envelope], &log);
            let output = run(&wrapped);
            let unwrapped = script(&["unwrap", envelope], &output);
            let difference = unwrapped
                .lines()
                .zip(plain.lines())
                .find(|(one, other)| one.trim_end() != other.trim_end());
            let checks = [
                (
                    difference.is_none() && unwrapped.lines().count() == plain.lines().count(),
                    format!("{difference:?}"),
                ),
                (run(&output) == output, "the second pass".into()),
                (crashes(&wrapped) == plain_crashes, "its crashes".into()),
            ];
            faults.extend(
                checks
                    .into_iter()
                    .filter(|it| !it.0)
                    .map(|it| format!("{name} in {envelope}: {}", it.1)),
            );
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

const BUILD: &str = "matrix/gcc-O2-pie";

fn iree() -> String {
    read("matrix/gcc-O2-pie/iree-2026.log")
}

fn sizes(log: &str) -> Vec<usize> {
    symbolize_json(&[BUILD], log)
        .json()
        .iter()
        .map(|it| it["frames"].as_array().unwrap().len())
        .collect()
}

#[test]
fn counters_split_no_trace_and_processes_stay_apart_whatever_the_keys() {
    let (log, mut count) = (iree(), 0);
    let mut record = |line: &str, worker: u32| {
        count += 1;
        json!({"a": count, "b": worker, "c": line}).to_string() + "\n"
    };
    let mixed: String = log.lines().map(|line| record(line, 1) + &record(line, 2)).collect();
    assert_eq!(sizes(&mixed), sizes(&log).repeat(2));
}

#[test]
fn an_added_frame_is_a_record_of_its_own_and_no_other_byte_changes() {
    let record = |line: &str| {
        format!("{{\"t\": 1,\"log\":{}, \"\\u00e9\":[]}}\r\n", json!(format!("{line}\n")))
    };
    let wrap = |log: &str| log.lines().map(record).collect::<String>();
    let plain = symbolize([BUILD], iree());
    assert!(plain.text().lines().count() > iree().lines().count());
    let output = symbolize([BUILD, "--color", "always", "--summary"], wrap(&iree()));
    assert_eq!(output.text(), wrap(plain.text()));
    assert!(output.stderr.contains("1 crash"), "{}", output.stderr);
}

#[test]
fn a_summary_stays_out_of_json_that_has_a_line_for_each_field() {
    let record = |line| format!("{:#}\n", json!({"log": line, "pid": 7}));
    let output = symbolize([BUILD, "--summary"], iree().lines().map(record).collect::<String>());
    let mut records =
        serde_json::Deserializer::from_str(output.text()).into_iter::<serde_json::Value>();
    assert!(records.all(|it| it.is_ok()) && output.stderr.contains("1 crash"), "{}", output.text());
}

#[test]
fn a_record_that_is_cut_short_costs_only_itself() {
    let log = read("sanitizers/clang/uaf.offline.log");
    let mut records: Vec<String> =
        log.lines().map(|line| json!({"log": line}).to_string()).collect();
    let cut = records.iter().position(|record| record.contains("#1 0x")).unwrap();
    let end = records[cut].find("+0x").unwrap() + "+0x1".len();
    records[cut].truncate(end);
    let output = symbolize(["sanitizers/clang"], records.join("\n"));
    assert!(output.text().lines().any(|line| line == records[cut]));
    let places = places_in_text("sanitizers", output.text());
    let whole = places_in_text("sanitizers", symbolize(["sanitizers/clang"], log).text());
    let lost: Vec<_> = whole.into_iter().filter(|place| !places.contains(place)).collect();
    assert_eq!(lost, expected_places("sanitizers", "uaf_main_use"));
}

#[test]
fn crashes_in_one_line_are_counted_apart_at_that_line() {
    let logs = ["uaf", "segv"].map(|name| read(&format!("sanitizers/clang/{name}.offline.log")));
    let text = format!("start\n{}\n", json!({"out": logs.concat()}));
    let output = symbolize(["sanitizers/clang", "--format", "markdown"], text);
    assert_eq!(output.text().matches("| `-:2` |").count(), 2, "{}", output.text());
}

#[test]
fn a_report_that_is_json_itself_is_read_inside_an_envelope() {
    let report = read("macos/logs/report-arm64.ips");
    let wrap = |log: &str| {
        log.lines().map(|line| json!({"log": line}).to_string() + "\n").collect::<String>()
    };
    let plain = symbolize(["macos/arm64"], &report);
    assert_ne!(plain.text(), report);
    assert_eq!(symbolize(["macos/arm64"], wrap(&report)).text(), wrap(plain.text()));
}

#[test]
fn a_list_of_bytes_stays_json_wherever_its_text_changes() {
    let wrap = |text: &str| format!("{}\n", json!({"MESSAGE": text.as_bytes()}));
    let frame = "#0 0x4011ae  (/bin/crash+0x4011ae)";
    for text in ["0x4011c6".into(), format!("\n{frame}"), format!("\r\n{frame}\r\n{frame}\n")] {
        let run = |log: &str| symbolize(["producers/nopie/crash"], log).text().to_owned();
        let messages: Vec<String> = run(&wrap(&text))
            .lines()
            .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()["MESSAGE"].take())
            .map(|list| String::from_utf8(serde_json::from_value(list).unwrap()).unwrap())
            .collect();
        let plain = run(&text);
        assert!(plain.contains("chain.c:"), "{plain}");
        assert!(messages.join("\n").lines().eq(plain.lines()), "{messages:?}\n{plain}");
    }
}

#[test]
fn text_after_a_document_is_plain_again() {
    let log = format!("<?xml version=\"1.0\"?>\n<a>\n<b/>\n</a>\n{}", iree());
    assert!(symbolize([BUILD], log).text().ends_with(symbolize([BUILD], iree()).text()));
}
