//! Logs that several processes write at once, and reports that are judged whole. The properties that
//! hold for every log are in `src/api/tests.rs`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::support::sarif::entries_in;
use crate::support::{command, expected_places, places_in_text, read, symbolize};

const GCC: &str = "sanitizers/gcc";

/// How often each crash occurs, its kind, and the place that is blamed or else its line in the log.
fn crashes(folder: &str, log: &str) -> Vec<(u64, String, String)> {
    let entries = entries_in(symbolize([folder, "--format", "sarif"], log).text());
    entries.into_iter().map(|entry| (entry.count, entry.kind, entry.place)).collect()
}

fn prefixed(prefix: &str, text: &str) -> Vec<String> {
    text.lines().map(|line| format!("{prefix}{line}\n")).collect()
}

/// A line of each in turn.
fn alternating(one: &[String], other: &[String]) -> String {
    let turns = 0..one.len().max(other.len());
    turns.flat_map(|turn| [one.get(turn), other.get(turn)]).flatten().cloned().collect()
}

#[test]
fn one_debuggers_signal_frame_does_not_change_anothers_next_frame() {
    let logs =
        ["gdb-pie-signal", "gdb-nopie"].map(|name| read(&format!("producers/logs/{name}.log")));
    // Any of the second's frames may come just after the first's `<signal handler called>`.
    for delay in 0..8 {
        let [one, other] =
            [prefixed("1: ", &logs[0]), prefixed("2: ", &("\n".repeat(delay) + &logs[1]))];
        let mixed = symbolize(["producers"], alternating(&one, &other));
        for (prefix, lines) in [("1: ", one), ("2: ", other)] {
            let own = mixed.text().split_inclusive('\n').filter(|line| line.starts_with(prefix));
            let alone = symbolize(["producers"], lines.concat());
            assert!(!places_in_text("producers", alone.text()).is_empty());
            assert_eq!(own.collect::<String>(), alone.text());
        }
    }
}

#[test]
fn a_later_trace_of_a_report_refutes_the_file_for_its_first() {
    let log = read(&format!("{GCC}/uaf.offline.log"));
    let (first, later) = log.split_once("freed by").unwrap();
    assert!(!places_in_text("sanitizers", symbolize([GCC], first).text()).is_empty());

    // In the build that ran, the functions of the other two stacks lay two bytes further on.
    let frame = Regex::new(r"0x(\w+)(\s+\(\S+/uaf\+)0x(\w+)").unwrap();
    let later = frame.replace_all(later, |found: &Captures<'_>| {
        let [address, offset] = [1, 3].map(|at| u64::from_str_radix(&found[at], 16).unwrap() + 2);
        format!("{address:#x}{}{offset:#x}", &found[2])
    });
    let output = symbolize([GCC], format!("{first}freed by{later}"));
    assert_eq!(places_in_text("sanitizers", output.text()), [""; 0]);
    assert!(output.stderr.contains("is not the build that ran"), "{}", output.stderr);
}

#[test]
fn two_reports_that_are_mixed_without_prefixes_get_their_files_and_only_their_own_lines() {
    let [one, other] = ["uaf", "segv"].map(|name| read(&format!("{GCC}/{name}.offline.log")));
    let alone = places_in_text("sanitizers", symbolize([GCC], format!("{one}{other}")).text());
    for [first, second] in [[&one, &other], [&other, &one]] {
        let output = symbolize([GCC], alternating(&prefixed("", first), &prefixed("", second)));
        let places = places_in_text("sanitizers", output.text());
        let is_refusal = |line: &str| line.starts_with("uaf: ") || line.starts_with("segv: ");
        assert!(!output.stderr.lines().any(is_refusal), "{}", output.stderr);
        assert!(places.iter().all(|place| alone.contains(place)), "{places:?}");
        for marker in ["uaf_peek", "segv_poke"] {
            assert!(places.contains(&expected_places("sanitizers", marker)[0]), "{places:?}");
        }
    }
}

#[test]
fn the_caller_of_a_torn_first_frame_keeps_its_line_and_is_not_blamed() {
    let log = read(&format!("{GCC}/segv.offline.log"));
    let whole = places_in_text("sanitizers", symbolize([GCC], &log).text());
    assert_eq!(whole[0], expected_places("sanitizers", "segv_poke")[0]);
    let torn = Regex::new("#0 0x....").unwrap().replace(&log, "${0}rank 3: step 40 done\n");
    let rest = places_in_text("sanitizers", symbolize([GCC], &*torn).text());
    assert!(rest.contains(&expected_places("sanitizers", "segv_update")[0]), "{rest:?}");
    assert!(rest.iter().all(|place| whole.contains(place)), "{rest:?}");
    assert_eq!(crashes(GCC, &torn), [(1, "SEGV".into(), "-:3".into())]);
}

const STACKS: [&str; 2] = [
    "    #0 0x55d0c41b2100 in load /src/io.c:12\n    #1 0x55d0c41b2200 in main /src/m.c:1\n\n",
    "    #0 0x55d0c41b2300 in save /src/io.c:40\n    #1 0x55d0c41b2400 in main /src/m.c:2\n\n",
];
const HEADLINES: &str = "==7==ERROR: AddressSanitizer: SEGV on unknown address 0x10\n\
    ==8==ERROR: AddressSanitizer: FPE on unknown address 0x20\n";

#[test]
fn headlines_whose_stacks_could_be_each_others_get_none() {
    let found = crashes(GCC, &[HEADLINES, STACKS[0], STACKS[1]].concat());
    assert_eq!(found, [(1, "SEGV".into(), "-:1".into()), (1, "FPE".into(), "-:2".into())]);
}

#[test]
fn they_keep_them_where_both_are_the_same() {
    let found = crashes(GCC, &[HEADLINES, STACKS[0], STACKS[0]].concat());
    assert_eq!(found, [(1, "SEGV".into(), "io.c:12".into()), (1, "FPE".into(), "io.c:12".into())]);
}

#[test]
fn a_live_log_shows_its_trace_while_its_pipe_is_open() {
    let build = "matrix/gcc-O2-pie";
    let mut program = command([build, "--format", "json"]);
    let mut child = program.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let log = read(&format!("{build}/iree-2026.log"));
    input.write_all(log.as_bytes()).unwrap();
    let first = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let stored = symbolize([build, "--format", "json"], log).json().remove(0);
    assert_eq!(serde_json::from_str::<Value>(&first).unwrap(), stored);
    drop(input);
    child.wait().unwrap();
}

/// Written after what `mpiexec --tag-output` prints: it tags each write, and a frame takes three.
#[test]
fn ranks_whose_writes_are_tagged_keep_their_own_stacks_among_a_thirds_output() {
    let log = read("servers/logs/open-mpi.log");
    let own = log.lines().filter_map(|line| line.strip_prefix("[node01:29631] "));
    let mut mixed = String::new();
    for line in own {
        let writes = match line.split_inclusive("] ").collect::<Vec<_>>()[..] {
            [number, frame] => {
                vec!["[node01:7RANK] ".to_owned(), number.into(), format!("{frame}\n")]
            }
            _ => vec![format!("[node01:7RANK] {line}\n")],
        };
        for (write, rank) in writes.iter().flat_map(|write| [(write, "0"), (write, "1")]) {
            mixed += &format!("[1,{rank}]<stderr>:{}", write.replace("RANK", rank));
        }
        mixed += &"[1,2]<stdout>:step done\n".repeat(150);
    }
    mixed += "mpiexec noticed that process rank 0 with PID 0 on node node01 exited on signal 11 (Segmentation fault).\n";
    let place = expected_places("servers", "poke_faults").remove(0);
    assert_eq!(crashes("servers", &mixed), [(2, "SIGSEGV".into(), place)]);
}

#[test]
fn a_trace_that_ends_at_a_frame_behind_other_text_keeps_its_answers_in_a_long_log() {
    let log = read("producers/logs/strace-nopie.log");
    let (frames, _) = log.split_once(" > /usr/").unwrap();
    let whole = places_in_text("producers", symbolize(["producers"], frames).text());
    assert!(!whole.is_empty());
    for lines in 8..13 {
        let (between, after) = ("text\n".repeat(lines), format!("{}\n", "text ".repeat(200_000)));
        let log = format!("{frames}{between}more text /lib/libx.so(f+0x85) [0x27305]\n{after}");
        assert_eq!(places_in_text("producers", symbolize(["producers"], log).text()), whole);
    }
}
