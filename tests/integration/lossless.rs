//! No byte of a log is lost, whatever shares a line with a frame and whatever file is given.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use bstr::ByteSlice;
use serde_json::Value;
use trace_symbolizer::Symbolizer;

use crate::support::sarif::entries_in;
use crate::support::{
    self, Workshop, expected_places, places_in_text, read, symbolize, symbolize_json, testdata,
};

/// What another thread, or a wrapper, may write after a line. `N` becomes a number of its own.
const MARKS: [&str; 10] = [
    " worker 3: KEEPN this",
    "KEEPN",
    " KEEPN",
    " KEEPN(x)",
    " (KEEPN)",
    " [KEEPN]",
    " KEEPN + 4",
    " <KEEPN>",
    "\\n\",\"stream\":\"KEEPN\"}",
    "    @     0x55e748b47762 KEEPN",
];

#[test]
fn text_after_any_line_of_any_test_log_is_still_there() {
    let logs = walkdir::WalkDir::new(testdata(""))
        .sort_by_file_name()
        .into_iter()
        .map(|it| it.unwrap().into_path());
    let is_log = |path: &std::path::PathBuf| {
        ["log", "crash"].iter().any(|it| path.extension() == Some(it.as_ref()))
    };
    let (mut random, mut rewritten, mut lost) = (fastrand::Rng::with_seed(13), 0, Vec::new());
    let number = regex::bytes::Regex::new(r"KEEP\d+").unwrap();
    for path in logs.filter(is_log) {
        let folder = path.parent().unwrap();
        let folder = if folder.ends_with("logs") { folder.parent().unwrap() } else { folder };
        let kind = ["nopie", "pie", "shared"]
            .into_iter()
            .find(|it| path.to_str().unwrap().contains(it) && folder.join(it).is_dir());
        let symbolizer =
            Symbolizer::builder().search_dir(folder.join(kind.unwrap_or(""))).build().unwrap();
        // Reading this machine's libraries would take most of the time.
        let log =
            fs::read(&path).unwrap().replace("/lib/", "/absent/").replace("libc.so", "libC.so");
        for mark in MARKS.iter().flat_map(|mark| [mark; 2]) {
            let mut marks = Vec::new();
            let mut marked = Vec::new();
            for (index, line) in log.lines().enumerate() {
                marked.extend(line);
                if random.u8(..3) == 0 {
                    marks.push((format!("KEEP{index}"), [line, mark.as_bytes()].concat()));
                    marked.extend(mark.replace('N', &index.to_string()).bytes());
                }
                marked.push(b'\n');
            }
            let mut output = Vec::new();
            symbolizer.filter().run(&marked[..], &mut output).unwrap();
            rewritten += usize::from(output != marked);
            let found: Vec<&[u8]> = number.find_iter(&output).map(|it| it.as_bytes()).collect();
            let missing = marks.iter().filter(|(mark, _)| !found.contains(&mark.as_bytes()));
            lost.extend(missing.map(|(_, line)| line.to_str_lossy().into_owned()));
        }
    }
    assert!(rewritten > 3000, "only {rewritten} logs were rewritten at all");
    assert!(lost.is_empty(), "{} marks were lost:\n{}", lost.len(), lost.join("\n"));
}

#[test]
fn a_frame_with_other_text_after_it_gets_its_answer_appended_once() {
    let place = &expected_places("producers", "load_calls_parse")[0];
    for (name, program) in [("glog", "glog"), ("valgrind", "crash"), ("lldb", "crash")] {
        let operand = format!("producers/nopie/{program}");
        let log = read(&format!("producers/logs/{name}-nopie.log"));
        let log: String = log
            .lines()
            .map(|line| {
                format!(
                    "{line}{}\n",
                    if line.contains("0x") && !line.contains("***") { " t3: busy" } else { "" }
                )
            })
            .collect();
        let once = symbolize([&operand], &log);
        assert!(
            once.text().contains(&format!(" t3: busy in load /src/producers/{place}")),
            "{}",
            once.text()
        );
        assert_eq!(symbolize([&operand], once.text()).text(), once.text());
    }
}

/// Each with what resolves it, and whether its frames end in a bracket.
const INTERRUPTED: [(&str, &str, bool); 13] = [
    ("matrix/gcc-O2-pie", "matrix/gcc-O2-pie/iree-2026.log", true),
    ("matrix/gcc-O2-pie", "matrix/gcc-O2-pie/symbols.log", true),
    ("matrix/gcc-O0-pie", "matrix/gcc-O0-pie/device.log", true),
    ("sanitizers/gcc", "sanitizers/gcc/segv.offline.log", true),
    ("sanitizers/clang", "sanitizers/clang/segv.offline.log", true),
    ("producers/nopie", "producers/logs/gdb-nopie.log", true),
    ("producers/nopie", "producers/logs/strace-nopie.log", true),
    ("producers/nopie", "producers/logs/systemd-nopie.log", true),
    ("producers/nopie", "producers/logs/valgrind-nopie.log", true),
    ("servers", "servers/logs/open-mpi.log", true),
    ("servers", "servers/logs/perf.log", true),
    ("windows/x64", "windows/logs/debugger-x64-rva.log", false),
    ("macos/arm64", "macos/logs/report-arm64-ios.crash", false),
];

#[test]
fn text_after_one_frame_changes_no_answer_in_its_trace() {
    for (operand, name, has_brackets) in INTERRUPTED {
        let sources = operand.split('/').next().unwrap();
        let symbolizer = Symbolizer::builder().search_dir(testdata(operand)).build().unwrap();
        let run = |log: &str| {
            let mut output = Vec::new();
            symbolizer.filter().run(log.as_bytes(), &mut output).unwrap();
            String::from_utf8(output).unwrap()
        };
        // Reading this machine's libraries would take most of the time.
        let log = read(name).replace("/lib/", "/absent/").replace("libc.so", "libC.so");
        let plain = run(&log);
        // The tests of each format compare these with the markers.
        let places = places_in_text(sources, &plain);
        let frames = log.lines().filter(|&it| !plain.lines().any(|kept| kept == it));
        let frames: Vec<&str> = frames.filter(|it| !it.contains("SUMMARY")).take(5).collect();
        assert!(frames.len() >= 3 && places.len() >= 3, "{name}");
        for (frame, text) in frames.into_iter().zip([" t3: busy", "Waiting"].iter().cycle()) {
            let output = run(&log.replacen(frame, &format!("{frame}{text}"), 1));
            let found = places_in_text(sources, &output);
            if has_brackets {
                assert_eq!(found, places, "{output}");
                assert!(output.contains(&format!("{text} in ")), "{output}");
            } else {
                let mut all = places.iter();
                assert!(found.iter().all(|place| all.any(|it| it == place)), "{output}");
                assert!(!found.is_empty() && found.len() < places.len(), "{output}");
            }
            assert_eq!(run(&output), output, "the second pass");
        }
    }
}

/// These lines are written, in the form of Go's crash under cgo. The goroutine's has a bracket before its end.
#[test]
fn looking_for_a_frames_end_does_not_disturb_another_report() {
    let log = "SIGSEGV: segmentation violation\nPC=0x47e5c0 m=0 sigcode=1\n\n\
        goroutine 1 gp=0xc0000061c0 m=0 mp=0x532400 [syscall]:\nmain.price()\n\tshop/price.go:7\n";
    let crashes = entries_in(symbolize(["--format", "sarif"], log).text());
    assert_eq!(crashes.iter().map(|it| &*it.place).collect::<Vec<_>>(), ["price.go:7"]);
}

#[test]
fn no_answer_is_appended_after_a_source_line_or_another_address() {
    let log = read("matrix/gcc-O2-pie/symbols.log");
    let frame = log.lines().find(|line| line.contains("libwork.so")).unwrap();
    for text in [" at work.c:3", " /src/work.c:3", " (work.c:3)", " freed 0x602010"] {
        let line = format!("{frame}{text}");
        let output = symbolize(["matrix/gcc-O2-pie"], log.replacen(frame, &line, 1));
        assert!(output.text().lines().any(|it| it == line), "{}", output.text());
    }
}

#[test]
fn a_file_that_is_no_text_is_neither_rewritten_nor_copied() {
    let workshop = Workshop::with("matrix/gcc-O2-pie");
    let mut random = fastrand::Rng::with_seed(2);
    fs::write(workshop.path("noise"), (0..4000).map(|_| random.u8(..)).collect::<Vec<_>>())
        .unwrap();
    workshop.shell("tar cf new.tar symbols.log; tar --format=v7 -cf old.tar symbols.log; cat symbols.log >>noise");
    for name in ["new.tar", "old.tar", "noise"] {
        let before = fs::read(workshop.path(name)).unwrap();
        for flag in ["-i", ""] {
            let output = workshop.try_shell(&format!("symbolize {flag} . {name}"));
            // A tar file is a place to search, and without -i the log is standard input.
            let code = if flag.is_empty() && name != "noise" { 0 } else { 2 };
            assert_eq!((output.code, &output.stdout[..]), (Some(code), &b""[..]), "{name}");
            assert!(name != "noise" || output.stderr.contains(name));
            assert_eq!(fs::read(workshop.path(name)).unwrap(), before);
        }
    }
    // A log that was truncated while its writer went on starts with NULs.
    workshop.shell("{ head -c 300 /dev/zero; echo; cat symbols.log; } >holed; symbolize -i . holed; grep -aq work.c holed");
}

#[test]
fn a_utf16_log_with_plain_text_in_it_is_not_rewritten() {
    let workshop = Workshop::with("matrix/gcc-O2-pie");
    let wide = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let log = wide(&format!("\u{feff}{}", read("matrix/gcc-O2-pie/symbols.log")));
    let later = [&b"added in the middle\n"[..], &wide("上 end\n")].concat();
    for (tail, is_whole) in [
        (&b"end\n"[..], false),
        (b"odd", false),
        (b"\0\xd8a\0", false),
        (&later, false),
        (&wide("上下\n"), true),
    ] {
        let bytes = [&log[..], tail].concat();
        fs::write(workshop.path("wide.log"), &bytes).unwrap();
        let output = workshop.try_shell("symbolize -i . wide.log");
        let is_same = fs::read(workshop.path("wide.log")).unwrap() == bytes;
        assert_eq!(
            (output.code, is_same),
            (Some(if is_whole { 0 } else { 2 }), !is_whole),
            "{tail:?}"
        );
    }
}

#[test]
fn a_log_that_begins_as_utf16_keeps_the_plain_text_after_it() {
    let (build, log) = ("matrix/gcc-O2-pie", read("matrix/gcc-O2-pie/symbols.log"));
    let wide = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let mixed = [wide("\u{feff}starting 上\r\n"), log.clone().into(), wide("done\r\n")].concat();
    let plain = symbolize([build], &log);
    assert_ne!(plain.text(), log);
    assert_eq!(
        symbolize([build], mixed).text(),
        format!("starting 上\r\n{}done\r\n", plain.text())
    );
}

#[test]
fn an_ips_report_stays_json_under_every_flag() {
    let path_map = format!("--path-map=/src={}", testdata("").display());
    let flags = [
        "--source-context=1",
        "--color=always",
        "--keep-addresses",
        "--summary",
        "--names=short",
        &path_map,
    ];
    let output =
        symbolize([&["macos/arm64", "macos/logs/report-arm64.ips"][..], &flags].concat(), "");
    let documents = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    assert_eq!(documents.map(Result::unwrap).count(), 2);
    assert!(output.text().contains("sourceFile") && output.stderr.contains("1 crash"));
}

#[test]
fn frames_that_a_limit_cut_off_from_their_images_say_so() {
    let report = read("macos/logs/report-arm64.ips");
    let (head, body) = report.split_once('\n').unwrap();
    let mut body: Value = serde_json::from_str(body).unwrap();
    body["threads"] = std::iter::repeat_n(body["threads"][0].clone(), 600).collect();
    let output = symbolize_json(&["macos/arm64"], format!("{head}\n{body:#}\n"));
    assert_eq!(output.json()[0]["frames"][0]["reason"], "limit");
    assert!(output.stderr.contains("the limit on buffered text"), "{}", output.stderr);
}

#[test]
fn a_frame_that_a_pause_cut_in_two_says_so() {
    let log = read("sanitizers/gcc/uaf.offline.log");
    let (head, tail) = log.split_at(log.find("#0").unwrap() + 30);
    let mut command = support::command(["sanitizers/gcc", "--fail-on", "unresolved"]);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = child.stdin.take().unwrap();
    input.write_all(head.as_bytes()).unwrap();
    // The pause is over when the first half of the line has come out.
    let mut echoed = vec![0; head.len()];
    std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut echoed).unwrap();
    input.write_all(tail.as_bytes()).unwrap();
    drop(input);
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(output.stderr.contains_str("the log paused in the middle of its line"));
}
