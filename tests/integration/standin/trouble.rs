//! Bad requests, missing files and refused flags.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use super::links::{Links, stand_in};
use super::protocol::{APP, inlined_call};

const UNKNOWN: &str = "??\n??:0:0\n\n";

/// Each of the `count` lines of `bad` gets the reply for an unknown address, and the next
/// request is answered.
#[track_caller]
fn assert_survives(bad: &[u8], count: usize) -> String {
    let good = format!("{APP} {}\n", inlined_call());
    let output = stand_in("llvm-symbolizer", [bad, good.as_bytes()].concat());
    let rest = output.text().strip_prefix(&UNKNOWN.repeat(count)).expect("one reply for each");
    assert!(rest.starts_with("inner\n"), "{rest}");
    assert_eq!(output.code, Some(0));
    output.stderr
}

#[test]
fn a_bad_request_gets_the_reply_for_an_unknown_address() {
    let bad = b"\njunk\n\"open 1\na\0b 1\n\xff\xfe 1\n. 1\nREADME.md 1\n\x1b[2J\na 99999999999999999999\n";
    let messages = assert_survives(bad, 9);
    assert!(messages.contains("'.': Is a directory"), "{messages}");
    assert!(!messages.contains('\x1b'));
}

#[test]
fn a_line_of_100_mb_gets_one_reply() {
    let line = [&vec![b'a'; 100 << 20][..], b" 1\n"].concat();
    let messages = assert_survives(&line, 1);
    assert!(messages.contains("limit on line length") && messages.len() < 1000);
}

#[test]
fn missing_files_do_not_use_up_the_limit_on_open_ones() {
    let requests: String = (0..20_000).map(|number| format!("missing/{number} 1\n")).collect();
    assert_survives(requests.as_bytes(), 20_000);
}

#[cfg(unix)]
#[test]
fn a_fifo_is_not_opened() {
    let folder = tempfile::tempdir().unwrap();
    let fifo = folder.path().join("fifo");
    crate::support::tool(std::process::Command::new("mkfifo").arg(&fifo), "");
    assert_survives(format!("\"{}\" 1\n", fifo.display()).as_bytes(), 1);
}

#[test]
fn a_useless_file_in_the_flags_fails_the_run_but_leaves_no_caller_waiting() {
    for tool in
        ["addr2line -e missing", "llvm-addr2line -e missing", "addr2line -e elf/zlib/app -j .no"]
    {
        let output = stand_in(tool, "1\n2\n");
        assert_eq!((output.text(), output.code), ("??:0\n??:0\n", Some(1)), "{tool}");
        assert_eq!(output.stderr.lines().count(), 1, "{}", output.stderr);
        let output = stand_in(&format!("{tool} 1"), "");
        assert_eq!((output.text(), output.code), ("", Some(1)), "{tool}");
    }
}

#[test]
fn an_unsupported_flag_is_refused_by_name() {
    for line in ["llvm-symbolizer --dia", "llvm-addr2line -j", "addr2line --target"] {
        let output = stand_in(line, "");
        assert_eq!(output.code, Some(1));
        assert!(output.stderr.contains(line.split_once(' ').unwrap().1), "{}", output.stderr);
    }
}

#[test]
fn a_reply_does_not_wait_for_the_rest_of_the_next_request() {
    let links = Links::new();
    let mut command = links.command(&format!("addr2line -fp -e {APP}"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut requests = child.stdin.take().unwrap();
    let mut replies = BufReader::new(child.stdout.take().unwrap()).lines();
    for _ in 0..3 {
        requests.write_all(format!("{:x}\n0x", inlined_call()).as_bytes()).unwrap();
        assert!(replies.next().unwrap().unwrap().starts_with("inner at "));
    }
    drop(requests);
    assert!(child.wait().unwrap().success());
}
