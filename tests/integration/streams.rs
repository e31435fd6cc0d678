//! Logs as people really save and pipe them. The random choices are seeded.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};

use bstr::ByteSlice;
use fastrand::Rng;
use regex::Regex;

use crate::support::{command, read, symbolize};

const BUILD: &str = "matrix/gcc-O2-pie";
const LOGS: [(&str, &str); 8] = [
    (BUILD, "symbols.log"),
    (BUILD, "iree-2026.log"),
    (BUILD, "device.log"),
    (BUILD, "device-2026.log"),
    ("sanitizers/clang", "uaf.offline.log"),
    ("sanitizers/gcc", "race.offline.log"),
    ("languages", "fortran-flang.runtime.log"),
    ("inference/gcc-dwarf5", "chain.log"),
];

/// Each log with its folder and its result when clean.
fn samples() -> impl Iterator<Item = (&'static str, String, String)> {
    LOGS.into_iter().map(|(folder, name)| {
        // libc is left out: reading its debug file would be most of the work.
        let log = read(&format!("{folder}/{name}")).replace("libc.so", "libC.so");
        let clean = symbolize([folder], &log).text().to_owned();
        assert!(clean.contains("/src/"));
        (folder, log, clean)
    })
}

fn each_line(text: &str, mut change: impl FnMut(&str) -> String) -> String {
    text.lines().map(|line| change(line) + "\n").collect()
}

#[test]
fn line_endings_and_encodings_do_not_change_the_answers() {
    for (folder, log, clean) in samples() {
        let crlf = log.replace('\n', "\r\n");
        assert_eq!(symbolize([folder], &crlf).text(), clean.replace('\n', "\r\n"));
        assert_eq!(
            symbolize([folder], log.trim_end_matches('\n')).text(),
            clean.trim_end_matches('\n')
        );
        assert_eq!(
            symbolize([folder], format!("\u{feff}{log}")).text(),
            format!("\u{feff}{clean}")
        );
        for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            let wide: Vec<u8> =
                format!("\u{feff}{crlf}").encode_utf16().flat_map(to_bytes).collect();
            assert_eq!(symbolize([folder], wide).text(), clean.replace('\n', "\r\n"));
        }
    }
}

#[test]
fn a_prefix_is_kept_on_every_line_and_its_time_does_not_split_a_trace() {
    let prefixes = [
        "12: ",
        "[rank 3] ",
        "2026-01-31T23:59:NN.1234567Z ",
        "01-31 23:59:NN.123  712  712 E app : ",
        "#12 0.NN ",
        "[  1.0000NN] ",
        "web-1  | ",
    ];
    for (folder, log, clean) in samples() {
        for prefix in prefixes {
            let mut second = 0;
            let prefixed = each_line(&log, |line| {
                second = (second + 1) % 60;
                prefix.replace("NN", &format!("{second:02}")) + line
            });
            let pattern =
                Regex::new(&format!("^{}", regex::escape(prefix).replace("NN", r"\d\d"))).unwrap();
            let bare = each_line(symbolize([folder], prefixed).text(), |line| {
                assert!(pattern.is_match(line), "{line}");
                pattern.replace(line, "").into_owned()
            });
            assert_eq!(bare, clean, "{prefix}");
        }
    }
}

#[test]
fn colour_codes_anywhere_are_kept_and_do_not_change_the_answers() {
    let (mut random, code) = (Rng::with_seed(2), Regex::new("\x1b\\[\\d+m").unwrap());
    for (folder, log, clean) in samples() {
        let coloured = each_line(&log, |line| {
            let mut line = line.to_owned();
            let mut places = [random.usize(..=line.len()), random.usize(..=line.len())];
            places.sort_unstable();
            line.insert_str(places[1], "\x1b[0m");
            line.insert_str(places[0], "\x1b[31m");
            line
        });
        let output = symbolize([folder], coloured);
        assert_eq!(code.replace_all(output.text(), ""), clean);
        for line in output.text().lines() {
            assert_eq!(
                code.find_iter(line).map(|code| code.as_str()).collect::<Vec<_>>(),
                ["\x1b[31m", "\x1b[0m"]
            );
        }
    }
}

#[test]
fn interleaved_processes_keep_their_own_traces() {
    let mut random = Rng::with_seed(3);
    let samples: Vec<_> = samples().filter(|(folder, ..)| *folder == BUILD).collect();
    for _ in 0..4 {
        let mut queues: Vec<_> = samples.iter().map(|(_, log, _)| log.lines()).zip(1..).collect();
        let mut mixed = String::new();
        while !queues.is_empty() {
            let chosen = random.usize(..queues.len());
            match queues[chosen].0.next() {
                Some(line) => mixed += &format!("{}: {line}\n", queues[chosen].1),
                None => drop(queues.remove(chosen)),
            }
        }
        let output = symbolize([BUILD], mixed);
        for ((_, _, clean), process) in samples.iter().zip(1..) {
            let own =
                output.text().lines().filter_map(|line| line.strip_prefix(&format!("{process}: ")));
            assert_eq!(own.collect::<Vec<_>>(), clean.lines().collect::<Vec<_>>());
        }
    }
}

#[test]
fn bytes_outside_frames_are_unchanged_and_a_second_pass_changes_nothing() {
    let mut random = Rng::with_seed(4);
    let mut noise = || -> Vec<u8> {
        let pieces: [&[u8]; 9] =
            [b"0x", b"#1 ", b"\0", b"\xff\xfe", b"\x1b[", b"\r", b"(+0x10) [", b"\n", b"caf\xe9 "];
        let mut noise: Vec<u8> = b"noise ".to_vec();
        for _ in 0..300 {
            noise.extend(*random.choice(&pieces).unwrap());
            noise.push(random.u8(..));
        }
        [&noise[..], b"\n\n"].concat()
    };
    for (folder, log, clean) in samples() {
        let (before, after) = (noise(), noise());
        let output = symbolize([folder], [&before, log.as_bytes(), &after].concat());
        assert_eq!(output.stdout.as_bstr(), [&before, clean.as_bytes(), &after].concat().as_bstr());
        assert_eq!(symbolize([folder], &output.stdout).stdout.as_bstr(), output.stdout.as_bstr());
    }
}

#[test]
fn where_the_input_is_cut_into_reads_does_not_matter() {
    // A stored log is read 64 KiB at a time, so padding moves the cut through the sample.
    const READ: usize = 64 << 10;
    let mut random = Rng::with_seed(5);
    for (folder, log, clean) in samples() {
        let (mut input, mut expected) = (String::new(), String::new());
        for _ in 0..12 {
            let padding = READ - (input.len() + random.usize(..log.len())) % READ;
            let padding =
                "\n".repeat(padding % 1000) + &format!("{:999}\n", "").repeat(padding / 1000);
            input += &(padding.clone() + &log);
            expected += &(padding + &clean);
        }
        assert!(symbolize([folder], input).text() == expected, "{folder}");
    }
}

#[cfg(unix)]
#[test]
fn a_path_may_hold_blanks_parentheses_plus_signs_and_any_byte() {
    use std::os::unix::ffi::OsStrExt;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(std::ffi::OsStr::from_bytes(b"c++ (caf\xe9) app"));
    std::fs::copy(crate::support::testdata("matrix/gcc-O2-pie/app"), &path).unwrap();
    for name in ["symbols.log", "symbols-fd.log", "device.log", "device-2026.log"] {
        let log = read(&format!("{BUILD}/{name}"))
            .into_bytes()
            .replace("./app", path.as_os_str().as_bytes());
        let output = symbolize(["-"], log);
        assert!(
            output.stdout.contains_str("in dispatch /src/matrix/app.c:"),
            "{name}: {}",
            output.stderr
        );
    }
}

#[test]
fn a_report_flag_does_not_change_the_rewritten_log() {
    let folder = "matrix/gcc-O2-pie";
    let log = read(&format!("{folder}/iree-2026.log"));
    let mut lines: Vec<&str> = log.split_inclusive('\n').collect();
    lines.insert(2, "    Start 2: save\n");
    let plain = symbolize([folder], lines.concat());
    assert!(plain.text().contains("<fail+0x14> (/src/matrix/work.c:"), "{}", plain.text());
    assert!(symbolize([folder, "--summary"], lines.concat()).text().starts_with(plain.text()));
}

#[test]
fn an_earlier_trace_does_not_decide_which_lines_are_read() {
    let log = read("jvm/logs/harmony-threads.log");
    let frames =
        |log: &str| symbolize(["--format", "json"], log).text().matches("\"address\"").count();
    assert!(frames(&log) > 0);
    let bare = log.replace("0x", "");
    assert_eq!(frames(&bare), frames(&format!("x; stack:\n{bare}")));
}

fn spawn(arguments: &[&str]) -> Child {
    command(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

/// Holding anything back would leave this waiting for ever.
#[test]
fn a_live_pipe_gets_everything_once_it_pauses_and_its_trace_carries_on() {
    let log = read("matrix/gcc-O2-pie/device-2026.log").replace("libc.so", "libC.so");
    let whole = symbolize([BUILD], &log).text().to_owned();
    let mut child = spawn(&[BUILD]);
    let (mut input, mut output) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
    let (first, rest) = log.split_at(log.find(" #10 ").unwrap());
    input.write_all(first.as_bytes()).unwrap();
    let mut seen = String::new();
    while !seen.contains(" in start ") {
        assert!(output.read_line(&mut seen).unwrap() > 0);
    }
    input.write_all(format!("{rest}? ").as_bytes()).unwrap();
    let mut remainder = vec![0; whole.len() + 2 - seen.len()];
    output.read_exact(&mut remainder).unwrap();
    assert_eq!(seen + remainder.to_str().unwrap(), whole + "? ");
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_closed_output_ends_it_quietly() {
    let mut child = spawn(&[]);
    drop(child.stdout.take());
    let mut input = child.stdin.take().unwrap();
    while input.write_all(b"a line that nobody will read\n").is_ok() {}
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr.as_bstr()), (Some(0), b"".as_bstr()));
}

#[cfg(unix)]
#[test]
fn a_pipe_that_was_not_read_is_mentioned() {
    let output = crate::support::run(&mut command(["matrix/app.c"]), "");
    assert!(output.stderr.contains("standard input was not read"), "{}", output.stderr);
}
