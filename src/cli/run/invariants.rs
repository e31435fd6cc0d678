//! What must hold for any log. A property test here and the fuzzer both check it.

use std::io::{self, Read};

use bstr::{BString, ByteSlice};

use super::observer::LogName;
use super::session::Session;
use crate::api::Symbolizer;
use crate::cli::config::{Config, FailOn, OutputFormat};
use crate::cli::messages::Messages;
use crate::log::Pace;
use crate::triage::output::crash_list::CrashList;
use crate::triage::output::sarif;

/// Panics unless `log` comes out the same with and without the shortcuts, with and without the
/// report flags, and however it is cut into reads.
pub fn check_log(symbolizer: &Symbolizer, log: &[u8]) {
    let plain = Config::plain(Messages::new(true));
    let reporting = Config {
        format: OutputFormat::Json,
        summary: true,
        fail_on: vec![FailOn::Crash, FailOn::Unresolved],
        ..Config::plain(Messages::new(true))
    };
    let usual = outcome(symbolizer, &reporting, true, log);
    let unfiltered = outcome(symbolizer, &reporting, false, log);
    assert_same(&usual.text, &unfiltered.text, "a shortcut changed the text");
    assert_same(&usual.reports, &unfiltered.reports, "a shortcut changed the reports");
    let unreported = outcome(symbolizer, &plain, true, InSips(log));
    assert_same(&usual.text, &unreported.text, "a report flag, or the size of reads, changed it");
    // UTF-16 comes out as UTF-8.
    if !matches!(log, [0xfe | 0xff, ..]) {
        assert!(usual.is_changed || usual.text == log, "bytes outside frames changed");
        assert!(usual.text.lines().count() >= log.lines().count(), "a line was lost");
    }
}

fn assert_same(one: &[u8], other: &[u8], fault: &str) {
    let difference = || one.lines().zip(other.lines()).find(|(one, other)| one != other);
    assert!(
        one == other,
        "{fault}: {:?}",
        difference().map(|(one, other)| [one, other].map(BString::from))
    );
}

struct Outcome {
    text: BString,
    is_changed: bool,
    /// Every trace as JSON, then every crash as SARIF.
    reports: BString,
}

fn outcome(
    symbolizer: &Symbolizer,
    config: &Config,
    takes_shortcuts: bool,
    log: impl Read,
) -> Outcome {
    let mut session = Session::new(symbolizer, config).expect("there is no pattern");
    session.filter.takes_shortcuts = takes_shortcuts;
    let (mut text, mut reports) = (Vec::new(), Vec::new());
    let name = LogName { index: 0, name: "-", is_counted: true, written_at: None };
    let totals = session.filter(name, (log, Pace::Stored), &mut text, Some(&mut reports));
    let is_changed = totals.expect("memory can be read and written").is_changed;
    sarif::write(&CrashList::new(&session.finish().crashes, None), &mut reports)
        .expect("so can this");
    Outcome { text: text.into(), is_changed, reports: reports.into() }
}

/// Gives its bytes a few at a time, so that lines and literals lie across reads.
struct InSips<'a>(&'a [u8]);

impl Read for InSips<'_> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let length = room.len().min(97);
        self.0.read(&mut room[..length])
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use fastrand::Rng;

    use super::*;

    /// Lines that other threads and processes print, and ordinary text that resembles a title.
    const INTRUDERS: [&str; 16] = [
        "    Start 2: save",
        "1/3 Test #1: load .....***Exception: SegFault  0.01 sec",
        "2/3 Test #2: save .....   Passed    0.01 sec",
        "app: io.c:12: load: Assertion `size > 0' failed.",
        "Caught signal 11",
        "[ RUN      ] Cart.Add",
        "test cart::add ... ",
        "cart.py::test_add PASSED",
        "panic: no cart",
        "goroutine 1 [running]:",
        "due to a fatal error condition:",
        "Aborted (core dumped)",
        "thread 'main' panicked at src/io.rs:12:9:",
        "Files created by this step:",
        "    ┆ main at io.c:13",
        "",
    ];

    fn test_logs() -> (Symbolizer, Vec<Vec<u8>>) {
        let testdata = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata");
        let files = walkdir::WalkDir::new(&testdata).sort_by_file_name().into_iter();
        let paths = files.map(|entry| entry.unwrap().into_path());
        let is_log = |path: &Path| {
            ["log", "crash", "ips"].iter().any(|it| path.extension() == Some(it.as_ref()))
        };
        // Reading this machine's libraries would take most of the time.
        let read = |path| std::fs::read(path).unwrap().replace("/lib/", "/absent/");
        let logs: Vec<_> = paths.filter(|path| is_log(path)).map(read).collect();
        assert!(logs.len() > 200);
        let folders = [
            "matrix/gcc-O2-pie",
            "sanitizers/clang",
            "producers/pie",
            "jvm",
            "windows/x64",
            "macos/arm64",
        ];
        let builder = folders
            .iter()
            .fold(Symbolizer::builder(), |it, folder| it.search_dir(testdata.join(folder)));
        (builder.build().unwrap(), logs)
    }

    fn mutated(line: &[u8], random: &mut Rng) -> Vec<u8> {
        let (head, tail) = line.split_at(random.usize(..=line.len()));
        match random.u8(..24) {
            0 => line.replace("0x", ""),
            1 => [head, tail.get(1..).unwrap_or_default()].concat(),
            2 => [head, b"\x1b[1m", tail].concat(),
            3 => head.to_vec(),
            4 => tail.to_vec(),
            5 => line.replace("  ", " "),
            6 => [line, b"\n", INTRUDERS[random.usize(..INTRUDERS.len())].as_bytes()].concat(),
            // Enough ordinary text for the filter to start skipping, or nearly enough.
            7 => ["compiling\n".repeat(random.usize(60..70)).as_bytes(), line].concat(),
            _ => line.to_vec(),
        }
    }

    /// What comes before each line, and after it.
    const ENVELOPES: [(&str, &str); 8] = [
        ("{\"n\":7,\"log\":\"", "\\n\"}\n"),
        ("{\"log\":\"\\u0020", "\\nAborted\\n\\t\\/\"}\n"),
        ("<testsuite><l>", "</l></testsuite>\n"),
        ("7,\"", "\",a\n"),
        ("at=1 msg=\"", "\" host=a\n"),
        ("", " host=a\n"),
        ("", "#012"),
        ("", "\r"),
    ];

    #[test]
    fn they_hold_for_every_test_log() {
        let (symbolizer, logs) = test_logs();
        logs.iter().for_each(|log| check_log(&symbolizer, log));
    }

    #[test]
    fn they_hold_for_a_log_that_is_long_enough_for_a_second_thread() {
        let (symbolizer, logs) = test_logs();
        let is_text = |log: &&Vec<u8>| log.len() < 20_000 && log.is_ascii();
        let log: Vec<u8> = logs.iter().filter(is_text).flatten().copied().collect();
        assert!(log.len() > 400_000);
        check_log(&symbolizer, &log);
    }

    #[test]
    fn they_hold_for_stray_numbers_around_a_trace_in_an_unknown_format() {
        const FRAMES: [&str; 4] =
            ["at 0x7fa3e87c6205", "at 0x7fa3e87c6229", "at 0x7fa3e87c624b", "at 0x7fa3e87c62a9"];
        const OTHERS: [&str; 6] =
            ["mask 0x1f3c", "\tio.c:12", "step 1205", "a=1 b=2", "", "id 11c4"];
        let ((symbolizer, _), mut random) = (test_logs(), Rng::with_seed(29));
        let mut answered = 0;
        for round in 0..200 {
            let (mut log, mut frames) = (Vec::new(), FRAMES.iter().cycle());
            for _ in 0..60 {
                let text = match random.usize(..16) {
                    0..5 => frames.next().unwrap(),
                    kind => OTHERS.get(kind - 5).unwrap_or(&"compiling"),
                };
                let is_other = round % 3 == 0 && random.u8(..4) == 0;
                let tag = match (round % 4, is_other) {
                    (1, false) => "1: ",
                    (1 | 2, true) => "2: ",
                    _ => "",
                };
                let (text, stream) =
                    (format!("{tag}{text}\n"), if is_other { "stdout" } else { "stderr" });
                let record = format!(
                    "{{\"log\":{text:?},\"stream\":\"{stream}\",\"time\":\"2026-01-31T23:59:59Z\"}}\n"
                );
                log.extend(if round % 5 < 2 { record } else { text }.bytes());
            }
            check_log(&symbolizer, &log);
            answered += usize::from(
                outcome(&symbolizer, &Config::plain(Messages::new(true)), true, &log[..])
                    .is_changed,
            );
        }
        assert!(answered > 20, "{answered}");
    }

    /// The records of a line, in an envelope that takes several of the log's lines for one.
    fn spread(line: &[u8], kind: usize, random: &mut Rng) -> Vec<u8> {
        let (head, tail) = line.split_at(random.usize(..=line.len()));
        let stream = if random.u8(..9) == 0 { "stdout" } else { "stderr" };
        let cri = |tag, text| {
            [format!("2026-01-31T23:59:59Z {stream} {tag} ").as_bytes(), text, b"\n"].concat()
        };
        let docker = |text: &[u8], ending| {
            let text = serde_json::json!(text.to_str_lossy() + ending);
            format!("{{\"log\":{text},\"stream\":\"{stream}\"}}\n").into_bytes()
        };
        let length = (line.len() as u64).to_le_bytes();
        match (kind, random.u8(..12)) {
            (0, 0) => cri('P', line),
            (0, 1..6) => [cri('P', head), cri('F', tail)].concat(),
            (0, _) => cri('F', line),
            (1, 0) => docker(line, ""),
            (1, 1..6) => [docker(head, ""), docker(tail, "\n")].concat(),
            (1, _) => docker(line, "\n"),
            (2, 0..6) => [b"__CURSOR=1\nMESSAGE\n", &length[..], line, b"\nN=7\n\n"].concat(),
            (2, _) => [b"__CURSOR=1\nMESSAGE=", line, b"\n\n"].concat(),
            _ => [b"7,", line, b",a\n"].concat(),
        }
    }

    #[test]
    fn they_hold_for_logs_whose_records_depend_on_each_other() {
        let ((symbolizer, logs), mut random) = (test_logs(), Rng::with_seed(25));
        for round in 0..160 {
            let mut log = spread(b"start", round % 4, &mut random);
            for line in logs[random.usize(..logs.len())].lines().take(60) {
                for line in mutated(line, &mut random).lines() {
                    log.extend(spread(line, round % 4, &mut random));
                }
            }
            log.truncate(log.len() - random.usize(..9));
            check_log(&symbolizer, &log);
        }
    }

    #[test]
    fn they_hold_for_damaged_parts_of_logs_in_any_order() {
        let ((symbolizer, logs), mut random) = (test_logs(), Rng::with_seed(12));
        for _ in 0..400 {
            let mut log = Vec::new();
            for _ in 0..6 {
                let lines: Vec<&[u8]> = logs[random.usize(..logs.len())].lines().collect();
                let prefix = ["", "", "", "[rank 1] ", "2026-01-31T23:59:59Z "][random.usize(..5)];
                let (before, after) = ENVELOPES.get(random.usize(..24)).unwrap_or(&("", "\n"));
                let start = if random.bool() { 0 } else { random.usize(..=lines.len()) };
                for line in lines[start..].iter().take(random.usize(1..30)) {
                    log.extend(
                        [
                            before.as_bytes(),
                            prefix.as_bytes(),
                            &mutated(line, &mut random),
                            after.as_bytes(),
                        ]
                        .concat(),
                    );
                }
            }
            check_log(&symbolizer, &log);
        }
    }
}
