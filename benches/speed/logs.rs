//! The logs that are filtered.

use std::collections::HashSet;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use regex::Regex;

use crate::common::{output, scratch, text};
use crate::making::{count_lines, source, written_once};

pub fn empty() -> PathBuf {
    written_once("empty.log", |_| {})
}

/// glog's traces, which name no module. They are random, so no two are alike.
pub fn unnamed_traces(count: u64) -> PathBuf {
    written_once(&format!("unnamed-{count}.log"), |out| {
        for trace in 0..count {
            let mut random = fastrand::Rng::with_seed(trace);
            let base = random.u64(0x5_5000_0000..0x5_6000_0000) << 12;
            writeln!(out, "*** Check failure stack trace: ***").unwrap();
            for _ in 0..8 {
                writeln!(out, "    @     {:#x}  (unknown)", base + random.u64(..0x8000)).unwrap();
            }
        }
    })
}

/// One real report again and again, as if from many runs: each has its own addresses.
pub fn asan_reports(count: usize) -> PathBuf {
    let log = written_once(&format!("asan-{count}.log"), |out| {
        let program = scratch("uaf");
        let mut compile = Command::new("clang-22");
        output(
            compile
                .args([
                    "-O1",
                    "-g",
                    "-fsanitize=address",
                    "-fno-omit-frame-pointer",
                    "-o",
                    text(&program),
                ])
                .arg(source("testdata/sanitizers/uaf.c")),
        );
        let report =
            Command::new(program).env("ASAN_OPTIONS", "symbolize=0").output().unwrap().stderr;
        let report = String::from_utf8(report).unwrap();
        let frame = Regex::new(r"(#\d+ )0x(\w+)").unwrap();
        for run in 0..count as u64 {
            let slide = |found: &regex::Captures<'_>| {
                format!(
                    "{}{:#x}",
                    &found[1],
                    u64::from_str_radix(&found[2], 16).unwrap() + (run << 12)
                )
            };
            out.write_all(frame.replace_all(&report, slide).as_bytes()).unwrap();
        }
    });
    let log_text = fs::read_to_string(&log).unwrap();
    assert_eq!(log_text.matches("ERROR: AddressSanitizer").count(), count);
    let first_frames: HashSet<&str> = log_text.lines().filter(|it| it.contains("#0 0x")).collect();
    assert_eq!(
        first_frames.len(),
        3 * count,
        "each report has three stacks, at addresses of its own"
    );
    log
}

/// The same reports from so many ranks at once. Each line has a time and its rank before it, and
/// follows a line of another rank.
pub fn asan_reports_of_ranks(count: usize, ranks: usize) -> PathBuf {
    let plain = fs::read_to_string(asan_reports(count)).unwrap();
    let lines: Vec<&str> = plain.lines().collect();
    let length = lines.len() / count;
    let mut text = String::new();
    for reports in lines.chunks(ranks * length) {
        for row in 0..length {
            for (rank, report) in reports.chunks(length).enumerate() {
                text += &format!("{} [rank {rank}] {}\n", time(text.len()), report[row]);
            }
        }
    }
    let rank_of = |line| str::split(line, ['[', ']']).nth(1).unwrap();
    let order: Vec<&str> = text.lines().map(rank_of).collect();
    assert_eq!(order.len(), lines.len());
    assert_eq!(order.iter().collect::<HashSet<_>>().len(), ranks);
    assert!(order.array_windows().all(|[one, next]| one != next));
    let log = scratch("asan-ranks.log");
    fs::write(&log, text).unwrap();
    log
}

/// Lines from `line` up to that size. It is given a seeded generator, and the size so far.
fn of_size(
    name: &str,
    megabytes: usize,
    line: impl Fn(&mut fastrand::Rng, usize) -> String,
) -> PathBuf {
    let log = written_once(&format!("{name}-{megabytes}.log"), |out| {
        let (mut random, mut size) = (fastrand::Rng::with_seed(6), 0);
        while size < megabytes * 1_000_000 {
            let text = line(&mut random, size);
            size += text.len();
            out.write_all(text.as_bytes()).unwrap();
        }
    });
    assert_eq!(fs::metadata(&log).unwrap().len() / 1_000_000, megabytes as u64);
    log
}

/// Compiler command lines, progress and warnings. One line in 20 holds a `0x` number.
fn build_line(random: &mut fastrand::Rng) -> String {
    let (step, unit, line) = (random.u32(..9000), random.u32(..4000), random.u32(1..900));
    match random.u32(..20) {
        0 => format!(
            "src/part{unit}.cpp:{line}:9: note: the mask {:#x} is wider than its field\n",
            random.u32(..)
        ),
        1..3 => format!(
            "src/part{unit}.cpp:{line}:13: warning: unused variable 'result' [-Wunused-variable]\n"
        ),
        3..9 => format!(
            "/usr/bin/c++ -DNDEBUG -Iinclude -Ithird_party/include -O2 -g -std=c++20 -fPIC -MD -o obj/part{unit}.cpp.o -c src/part{unit}.cpp\n"
        ),
        _ => format!(
            "[{step}/9000] Building CXX object lib/CMakeFiles/core.dir/src/part{unit}.cpp.o\n"
        ),
    }
}

fn assert_hex_in_one_line_of_20(log: &Path) {
    let (with_hex, lines) = count_lines(log, |line| line.contains(" 0x"));
    assert_eq!((lines as f64 / with_hex as f64).round(), 20.0);
}

pub fn build_log(megabytes: usize) -> PathBuf {
    let log = of_size("build", megabytes, |random, _| build_line(random));
    assert_hex_in_one_line_of_20(&log);
    log
}

/// The same lines as Docker's JSON records.
pub fn docker_log(megabytes: usize) -> PathBuf {
    let log = of_size("docker", megabytes, |random, size| {
        let (text, time) = (build_line(random), time(size));
        format!("{{\"log\":{text:?},\"stream\":\"stdout\",\"time\":\"{time}\"}}\n")
    });
    assert_hex_in_one_line_of_20(&log);
    let is_record = |line: &str| {
        serde_json::from_str::<serde_json::Value>(line).is_ok_and(|it| it["log"].is_string())
    };
    assert_eq!(count_lines(&log, |line| !is_record(line)).0, 0);
    log
}

/// Requests, each with the random ids of its trace and its span, as OpenTelemetry makes them.
pub fn service_log(megabytes: usize) -> PathBuf {
    let log = of_size("service", megabytes, |random, size| {
        let (trace, span, order) = (random.u128(..), random.u64(..), random.u32(..100_000));
        let level = if random.u32(..50) == 0 { "WARN" } else { "INFO" };
        format!(
            "{} {level} trace_id={trace:032x} span_id={span:016x} GET /api/orders/{order} status=200 took={}ms\n",
            time(size),
            random.u32(1..900)
        )
    });
    let ids = Regex::new(" trace_id=[0-9a-f]{32} span_id=[0-9a-f]{16} ").unwrap();
    assert_eq!(count_lines(&log, |line| !ids.is_match(line)).0, 0);
    log
}

/// A time that rises with the size of the log.
fn time(size: usize) -> String {
    format!("2026-01-31T10:00:00.{:09}Z", size / 4)
}
