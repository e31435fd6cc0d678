//! A log inside JSON, XML or another envelope gives what the plain log gives, and still parses.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::json;

use crate::support::sarif::entries_in;
use crate::support::{
    Workshop, expected_places, places_in_text, read, symbolize, symbolize_json, testdata, tool,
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

fn script(arguments: &[&str], input: impl AsRef<[u8]>) -> Vec<u8> {
    // It is started hundreds of times, and `python3` may be a slow wrapper.
    static PYTHON: LazyLock<String> = LazyLock::new(|| {
        let code = "import sys; print(sys.executable, end='')";
        tool(Command::new("python3").args(["-c", code]), "").text().to_owned()
    });
    let mut python = Command::new(&*PYTHON);
    tool(python.arg("-S").arg(testdata("envelopes/envelopes.py")).args(arguments), input).stdout
}

#[test]
#[ignore = "needs Python"]
fn every_envelope_gives_what_the_plain_log_gives() {
    let mut faults = Vec::new();
    for (operand, name) in LOGS {
        // Reading this machine's libraries would take most of the time.
        let log = read(name).replace("/lib/", "/absent/");
        let run = |log: &[u8]| symbolize([operand, "--path-map", AWKWARD], log).stdout;
        let crashes = |log: &[u8]| {
            let entries = entries_in(symbolize([operand, "--format", "sarif"], log).text());
            entries.into_iter().map(|it| (it.signature, it.count)).collect::<Vec<_>>()
        };
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let (plain, plain_crashes) = (text(run(log.as_bytes())), crashes(log.as_bytes()));
        assert!(plain.contains(r#"/a<b>&"c"\d"#), "{name}");
        for envelope in text(script(&["list"], "")).split_whitespace() {
            let wrapped = script(&["wrap", envelope], &log);
            let output = run(&wrapped);
            let unwrapped = text(script(&["unwrap", envelope], &output));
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

/// The record that `line` would be in Docker's log, or in the CRI log of Kubernetes.
fn container_record(is_docker: bool, stream: &str, text: &str, ends_line: bool) -> String {
    let time = "2026-01-31T23:59:59.000000001Z";
    if !is_docker {
        return format!("{time} {stream} {} {text}\n", if ends_line { 'F' } else { 'P' });
    }
    let text = json!(format!("{text}{}", if ends_line { "\n" } else { "" }));
    format!("{{\"log\":{text},\"stream\":\"{stream}\",\"time\":\"{time}\"}}\n")
}

/// What `docker logs` or `kubectl logs` would print of standard error.
fn container_text(is_docker: bool, log: &str) -> String {
    let text = |record: &str| {
        if is_docker {
            let record: serde_json::Value = serde_json::from_str(record).unwrap();
            return record["log"].as_str().unwrap().to_owned();
        }
        match record.splitn(4, ' ').collect::<Vec<_>>()[2..] {
            ["P", text] => text.to_owned(),
            ["F", text] => format!("{text}\n"),
            _ => panic!("{record}"),
        }
    };
    log.lines().filter(|record| record.contains("stderr")).map(text).collect()
}

/// These records are written, in the form of each runtime's.
#[test]
fn a_line_is_read_whole_wherever_a_container_has_split_it() {
    let (operand, frame) = ("sanitizers/clang", read("sanitizers/clang/uaf.offline.log"));
    let frame = frame.lines().find(|line| line.contains("#0 0x")).unwrap();
    let plain = symbolize([operand], format!("{frame}\n\n")).text().to_owned();
    assert_eq!(places_in_text("sanitizers", &plain).len(), 3);
    for is_docker in [false, true] {
        let record =
            |stream, text: &str, ends_line| container_record(is_docker, stream, text, ends_line);
        let split = |at| {
            let (head, tail) = frame.split_at(at);
            [
                record("stderr", head, false),
                record("stdout", "busy", true),
                record("stderr", tail, true),
            ]
            .concat()
                + &record("stderr", "", true)
        };
        let output = symbolize([operand], (0..=frame.len()).map(split).collect::<String>());
        assert_eq!(container_text(is_docker, output.text()), plain.repeat(frame.len() + 1));
        assert_eq!(output.text().matches("busy").count(), frame.len() + 1);

        // The log ends before the line does, and a prompt on the other stream never ends.
        let busy = record("stderr", "", true).repeat(40);
        let log = [
            record("stderr", "", true),
            record("stdout", "> ", false),
            busy,
            record("stderr", frame, false),
        ];
        let output = symbolize([operand], log.concat());
        assert_eq!(container_text(is_docker, output.text()).trim(), plain.trim());
    }
}

#[test]
fn a_trace_in_a_line_of_json_that_docker_has_split_is_read() {
    let line = json!({"context": "x".repeat((16 << 10) - 200), "stack": iree()}).to_string();
    let (head, tail) = line.split_at(16 << 10);
    let log = container_record(true, "stderr", head, false)
        + &container_record(true, "stderr", tail, true);
    let output = symbolize([BUILD], log);
    assert_eq!(output.text().lines().count(), 2);
    let record: serde_json::Value =
        serde_json::from_str(&container_text(true, output.text())).unwrap();
    assert_eq!(record["stack"], symbolize([BUILD], iree()).text());
}

#[test]
fn a_shippers_records_that_only_look_like_dockers_are_not_joined() {
    let wrap = |log: &str| {
        log.lines().map(|it| container_record(true, "stderr", it, false)).collect::<String>()
    };
    assert_eq!(symbolize([BUILD], wrap(&iree())).text(), wrap(symbolize([BUILD], iree()).text()));
}

#[test]
fn a_line_of_records_keeps_its_processes_apart_and_gains_records() {
    let wrap = |log: &str, workers: &[u32]| {
        let records =
            log.lines().flat_map(|line| workers.iter().map(move |it| json!({"b": it, "c": line})));
        json!({"records": records.collect::<Vec<_>>()}).to_string()
    };
    assert_eq!(sizes(&wrap(&iree(), &[1, 2])), sizes(&iree()).repeat(2));
    let plain = symbolize([BUILD], iree());
    assert_eq!(symbolize([BUILD], wrap(&iree(), &[1])).text(), wrap(plain.text(), &[1]));
}

#[test]
fn the_commas_and_brackets_of_a_plain_log_make_no_envelope() {
    let plain = symbolize([BUILD], iree());
    for prefix in
        ["2026-01-31 23:59:59,999 ERROR ", "[1,0] ", "6,339,5140900,-;", "Sat, 31 Jan ", "<info> "]
    {
        let wrap =
            |log: &str| log.lines().map(|line| format!("{prefix}{line}\n")).collect::<String>();
        let output = symbolize([BUILD], format!("{prefix}start\n{}", wrap(&iree())));
        assert_eq!(output.text(), format!("{prefix}start\n{}", wrap(plain.text())));
    }
}

/// A field of journald's export format in the form that has a length.
fn counted_field(name: &str, value: &[u8]) -> Vec<u8> {
    [name.as_bytes(), b"\n", &(value.len() as u64).to_le_bytes(), value, b"\n"].concat()
}

#[test]
fn a_journals_core_dump_stays_and_its_message_gets_a_new_length() {
    let (log, plain) = (iree(), symbolize([BUILD], iree()).stdout);
    for copies in [1, 3000] {
        let core = [b"\0\n", log.repeat(copies).as_bytes()].concat();
        let entry = |message: &[u8]| {
            let (core, message) =
                (counted_field("COREDUMP", &core), counted_field("MESSAGE", message));
            [b"__CURSOR=s=1\n", &core[..], &message, b"_PID=7\n\n"].concat().repeat(2)
        };
        let output = symbolize([BUILD, "--color=always", "--summary"], entry(log.as_bytes()));
        assert!(output.stdout == entry(&plain), "{copies}");
        assert!(
            output.stderr.contains("2 crashes") && !output.stderr.contains("unread"),
            "{}",
            output.stderr
        );
    }
}

#[test]
#[ignore = "needs journalctl and systemd-journal-remote"]
fn systemd_reads_its_own_export_back() {
    let workshop = Workshop::with(BUILD);
    let log = iree();
    let mut export = Vec::new();
    // Two processes log a line at a time, and a third all of it at once.
    let messages = log.lines().flat_map(|line| [(1, line), (2, line)]).chain([(3, log.trim_end())]);
    for ((process, message), time) in messages.zip(1_767_600_000_000_000_u64..) {
        let boot = "0123456789abcdef0123456789abcdef";
        export.extend(format!("__REALTIME_TIMESTAMP={time}\n__MONOTONIC_TIMESTAMP={time}\n_BOOT_ID={boot}\n_PID={process}\n").bytes());
        export.extend(counted_field("MESSAGE", message.as_bytes()).into_iter().chain(*b"\n"));
    }
    std::fs::write(workshop.path("written"), export).unwrap();
    workshop.shell(
        "/lib/systemd/systemd-journal-remote -o $PWD/before.journal written
        journalctl --file before.journal -o export >export; symbolize . export >rewritten
        /lib/systemd/systemd-journal-remote -o $PWD/after.journal rewritten",
    );
    for process in 1..=3 {
        let text =
            workshop.shell(&format!("journalctl --file after.journal -a -o cat _PID={process}"));
        assert_eq!(text.text().trim_end(), symbolize([BUILD], &log).text().trim_end(), "{process}");
    }
}

#[test]
#[ignore = "needs conmon"]
fn the_log_that_conmon_writes_for_cri_o_and_podman_is_read() {
    let workshop = Workshop::with("sanitizers/clang");
    // The script stands in for the container, and writes its report a little at a time.
    workshop.shell(
        r#"split -b 57 uaf.offline.log part.
        printf '#!/bin/sh\n(for part in %s/part.*; do cat $part >&2; sleep 0.01; done) &\nprintf $! >%s/pid' "$PWD" "$PWD" >runtime
        chmod +x runtime
        conmon --sync -c c0ffee -u c0ffee -n app -r $PWD/runtime -b $PWD -p $PWD/pid -l k8s-file:$PWD/cri.log \
            --socket-dir-path $PWD --full-attach
        grep -q 'stderr P' cri.log"#,
    );
    let plain = workshop.shell("symbolize . uaf.offline.log");
    assert!(plain.text().contains(&expected_places("sanitizers", "uaf_peek")[0]));
    assert_eq!(container_text(false, workshop.shell("symbolize . cri.log").text()), plain.text());
}

/// A log that pauses once, between its two parts.
struct Pausing<'a>(&'a [u8], Option<&'a [u8]>);

impl std::io::Read for Pausing<'_> {
    fn read(&mut self, room: &mut [u8]) -> std::io::Result<usize> {
        if let Some(rest) = self.1.take_if(|_| self.0.is_empty()) {
            self.0 = rest;
            return Err(std::io::ErrorKind::TimedOut.into());
        }
        self.0.read(room)
    }
}

#[test]
fn a_pause_anywhere_leaves_the_records_valid() {
    let builder = trace_symbolizer::Symbolizer::builder().search_dir(testdata("sanitizers/clang"));
    let (symbolizer, log) = (builder.build().unwrap(), read("sanitizers/clang/uaf.offline.log"));
    let frame = log.lines().find(|line| line.contains("#0 0x")).unwrap();
    let plain = symbolize(["sanitizers/clang"], frame).text().to_owned();
    let outputs = |log: &[u8]| -> BTreeSet<Vec<u8>> {
        let run = |cut| {
            let mut output = Vec::new();
            symbolizer
                .filter()
                .run_live(Pausing(&log[..cut], Some(&log[cut..])), &mut output)
                .unwrap();
            output
        };
        (0..=log.len()).map(run).collect()
    };
    let entry = |text: &str| {
        [b"__CURSOR=1\n", &counted_field("MESSAGE", text.as_bytes())[..], b"\n"].concat()
    };
    assert_eq!(outputs(&entry(frame)), [entry(frame), entry(&plain)].into());
    for is_docker in [false, true] {
        let record = |text, ends_line| container_record(is_docker, "stderr", text, ends_line);
        let log = record(&frame[..30], false) + &record(&frame[30..], true);
        let texts = outputs(log.as_bytes())
            .into_iter()
            .map(|it| container_text(is_docker, str::from_utf8(&it).unwrap()));
        assert_eq!(
            texts.collect::<BTreeSet<_>>(),
            [format!("{frame}\n"), format!("{plain}\n")].into()
        );
    }
}
