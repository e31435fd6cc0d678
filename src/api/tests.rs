//! What holds for every log in `testdata/`, whatever else is printed among its lines and whenever its
//! pipe pauses. The random choices are seeded.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use fastrand::Rng;
use regex::bytes::Regex;

use super::{Builder, Symbolizer};
use crate::log::Pace;
use crate::model::report::{Finding, TraceKind};
use crate::triage::Crash;

struct Sample {
    name: String,
    /// The folder that has its binaries.
    folder: PathBuf,
    lines: Vec<BString>,
}

fn samples() -> Vec<Sample> {
    let testdata = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata");
    let files = walkdir::WalkDir::new(&testdata).sort_by_file_name().into_iter();
    let is_log = |path: &PathBuf| {
        ["log", "crash", "ips"].iter().any(|it| path.extension() == Some(it.as_ref()))
    };
    let sample = |path: PathBuf| {
        let folder = path.ancestors().skip(1).find(|it| !it.ends_with("logs")).unwrap().to_owned();
        // Reading this machine's libraries would take most of the time.
        let text = std::fs::read(&path)
            .unwrap()
            .replace("/lib/", "/absent/")
            .replace("libc.so", "libC.so");
        let name = path.strip_prefix(&testdata).unwrap().display().to_string();
        Sample { name, folder, lines: text.lines().map(BString::from).collect() }
    };
    let samples: Vec<_> =
        files.map(|entry| entry.unwrap().into_path()).filter(is_log).map(sample).collect();
    assert!(samples.len() > 250);
    samples
}

fn symbolizer(samples: &[&Sample]) -> Symbolizer {
    let folders: BTreeSet<_> = samples.iter().map(|sample| &sample.folder).collect();
    folders.into_iter().fold(Symbolizer::builder(), Builder::search_dir).build().unwrap()
}

fn joined<'a>(lines: impl IntoIterator<Item = &'a BString>) -> Vec<u8> {
    lines.into_iter().flat_map(|line| [line, &b"\n"[..]].concat()).collect()
}

fn run(symbolizer: &Symbolizer, log: impl Read, pace: Pace) -> (Vec<BString>, Vec<Crash>) {
    let (mut text, mut crashes) = (Vec::new(), Vec::new());
    symbolizer
        .filter()
        .follow_crashes((log, pace), &mut text, |crash| crashes.push(crash))
        .unwrap();
    (text.lines().map(BString::from).collect(), crashes)
}

fn blame(crash: &Crash) -> Option<String> {
    crash.blamed_frame().map(|it| format!("{:?} {:?}:{:?}", it.function(), it.file(), it.line()))
}

/// The file instead, where the crash shows no function.
fn blamed_function(crash: &Crash) -> Option<String> {
    crash.blamed_frame().and_then(|it| it.function().or(it.file()).map(str::to_owned))
}

fn described<'a>(crashes: impl IntoIterator<Item = &'a Crash>) -> Vec<String> {
    let line =
        |it: &Crash| format!("{} {} {:?} {:?}", it.kind(), it.signature(), blame(it), it.test());
    crashes.into_iter().map(line).collect()
}

/// Fails with all the faults that were found, since one cause often shows in many logs.
#[track_caller]
fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
}

fn difference(got: &[BString], expected: &[BString]) -> Option<String> {
    let place = (0..got.len().max(expected.len())).find(|&at| got.get(at) != expected.get(at))?;
    Some(format!("\n  got      {:?}\n  expected {:?}", got.get(place), expected.get(place)))
}

/// What launchers and log collectors put before the lines of the process `N`.
const PREFIXES: [&str; 6] = [
    "N: ",
    "[rank N] ",
    "web-N  | ",
    "[1,N]<stdout>:",
    "2026-01-31T23:59:59.9Z [job] [wN] ",
    "Jan 31 23:59:59 host app[71N]: ",
];

fn prefixed(sample: &Sample, prefix: &str) -> Vec<BString> {
    sample.lines.iter().map(|line| [prefix.as_bytes(), line].concat().into()).collect()
}

/// The lines of `logs` in a random order that keeps each log's own.
fn interleaved<'a>(logs: &'a [Vec<BString>], random: &mut Rng) -> Vec<&'a BString> {
    let longest_turn = [1, 3, 40][random.usize(..3)];
    let mut rests: Vec<&[BString]> = logs.iter().map(Vec::as_slice).collect();
    let mut mixed = Vec::new();
    while !rests.is_empty() {
        let rest = random.choice(&mut rests).unwrap();
        mixed.extend(rest.split_off(..random.usize(1..=longest_turn).min(rest.len())).unwrap());
        rests.retain(|rest| !rest.is_empty());
    }
    mixed
}

fn rounds(usual: u64) -> u64 {
    std::env::var("PROPERTY_ROUNDS").map_or(usual, |rounds| rounds.parse().unwrap())
}

#[test]
fn each_of_several_interleaved_processes_gets_what_it_gets_alone() {
    let (samples, mut random, mut faults) = (samples(), Rng::with_seed(23), Vec::new());
    for (sample, round) in
        (0..rounds(2)).flat_map(|round| samples.iter().map(move |it| (it, round)))
    {
        // A copy of itself is what a log is most easily confused with.
        let mut chosen =
            vec![sample, if round % 2 == 0 { sample } else { random.choice(&samples).unwrap() }];
        chosen.extend((0..random.usize(..3)).map(|_| random.choice(&samples).unwrap()));
        let (symbolizer, style) = (symbolizer(&chosen), random.choice(PREFIXES).unwrap());
        let prefixes: Vec<String> =
            (1..=chosen.len()).map(|it| style.replace('N', &it.to_string())).collect();
        let logs: Vec<_> =
            chosen.iter().zip(&prefixes).map(|(it, prefix)| prefixed(it, prefix)).collect();
        let mixed = interleaved(&logs, &mut random);
        let (text, crashes) = run(&symbolizer, &joined(mixed.iter().copied())[..], Pace::Stored);
        for ((sample, prefix), log) in chosen.iter().zip(&prefixes).zip(&logs) {
            let (alone, crashes_alone) = run(&symbolizer, &joined(log)[..], Pace::Stored);
            let own: Vec<BString> =
                text.iter().filter(|line| line.starts_with_str(prefix)).cloned().collect();
            let own_crashes =
                crashes.iter().filter(|it| mixed[it.line() as usize - 1].starts_with_str(prefix));
            let (got, expected) = (described(own_crashes), described(&crashes_alone));
            let fault = difference(&own, &alone)
                .or((got != expected).then(|| format!("{got:?} {expected:?}")));
            faults.extend(fault.map(|fault| format!("{} under {prefix:?}: {fault}", sample.name)));
        }
    }
    assert_none(&faults);
}

#[test]
fn a_prefix_changes_no_answer_and_no_crash() {
    let mut faults = Vec::new();
    for (sample, turn) in samples().iter().zip(0..) {
        let symbolizer = symbolizer(&[sample]);
        let (bare, crashes) = run(&symbolizer, &joined(&sample.lines)[..], Pace::Stored);
        for style in PREFIXES.iter().cycle().skip(turn).take(rounds(2).min(6) as usize) {
            let prefix = style.replace('N', "1");
            let (text, got) =
                run(&symbolizer, &joined(&prefixed(sample, &prefix))[..], Pace::Stored);
            // A frame's number that has grown takes a blank before it, unless that is the only one.
            let own = |line: &BString| {
                line.strip_prefix(prefix.as_bytes()).unwrap_or(line).trim_ascii_start().into()
            };
            let text: Vec<BString> = text.iter().map(own).collect();
            let bare: Vec<BString> =
                bare.iter().map(|line| line.trim_ascii_start().into()).collect();
            let (got, expected) = (described(&got), described(&crashes));
            let fault = difference(&text, &bare)
                .or((got != expected).then(|| format!("{got:?} {expected:?}")));
            faults.extend(fault.map(|fault| format!("{} under {prefix:?}: {fault}", sample.name)));
        }
    }
    assert_none(&faults);
}

/// Gives its parts one by one, and times out between them.
struct Pausing<'a> {
    parts: Vec<&'a [u8]>,
}

impl Read for Pausing<'_> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        match &mut self.parts[..] {
            [] | [[]] => Ok(0),
            [[], ..] => {
                self.parts.remove(0);
                Err(io::ErrorKind::TimedOut.into())
            }
            [part, ..] => part.read(room),
        }
    }
}

/// The first line of `text` that has an answer which none of `known` has. A frame that stays as it
/// was gets no lines for inlined functions, so frame numbers do not count.
fn strange_line<'a>(text: &'a [BString], known: [&[BString]; 2]) -> Option<&'a BString> {
    let number = Regex::new(r"^[^0-9a-z]*(frame #)?[0-9a-f]{1,3}\b[ :#]*|#\d+").unwrap();
    let unnumbered = |line: &BString| number.replace_all(line, b"").into_owned();
    let lines: BTreeSet<_> = known.concat().iter().map(unnumbered).collect();
    // A line with a list of frames may have only some of its answers.
    let parts = |line: &[u8]| -> Vec<Vec<u8>> {
        line.split_str("}").flat_map(|it| it.split_str(" 0x")).map(Vec::from).collect()
    };
    let all_parts: BTreeSet<_> = lines.iter().flat_map(|line| parts(line)).collect();
    let is_list =
        |line: &[u8]| parts(line).len() > 4 && parts(line).iter().all(|it| all_parts.contains(it));
    text.iter().find(|line| !lines.contains(&unnumbered(line)) && !is_list(&unnumbered(line)))
}

#[test]
fn a_pause_may_leave_a_frame_as_it_was_and_changes_nothing_else() {
    let (samples, mut random, mut faults) = (samples(), Rng::with_seed(24), Vec::new());
    for (sample, next) in samples.iter().zip(samples.iter().cycle().skip(6)) {
        let log = joined(&sample.lines);
        let ends: Vec<usize> = log.find_iter("\n").map(|at| at + 1).collect();
        // The folder of a nearby log often has another build of the same program.
        for symbolizer in [symbolizer(&[sample]), symbolizer(&[next])] {
            let (whole, crashes) = run(&symbolizer, &log[..], Pace::Stored);
            let mut trials: Vec<Vec<&[u8]>> =
                vec![log.lines_with_terminator().take(ends.len()).collect()];
            for _ in 0..rounds(2) {
                let places = [*random.choice(&ends).unwrap(), random.usize(..log.len())];
                trials.extend(places.map(|at| vec![&log[..at], &log[at..]]));
            }
            for parts in trials.into_iter().filter(|parts| parts.len() < 100) {
                let place = if parts.len() == 2 {
                    parts[0].lines().count().to_string()
                } else {
                    "each".into()
                };
                let (text, got) = run(&symbolizer, Pausing { parts }, Pace::Live);
                let (got, expected) = (described(&got), described(&crashes));
                let fault =
                    strange_line(&text, [&sample.lines, &whole]).map(|line| format!("{line:?}"));
                let fault = fault.or((got != expected).then(|| format!("{got:?} {expected:?}")));
                faults.extend(
                    fault.map(|fault| format!("{}, pause at line {place}: {fault}", sample.name)),
                );
            }
        }
    }
    assert_none(&faults);
}

#[test]
fn a_pause_lets_no_line_out_of_a_file_that_the_rest_of_a_sanitizers_report_refutes() {
    let all = samples();
    let sample = all.iter().find(|it| it.name.ends_with("sanitizers/gcc/uaf.offline.log")).unwrap();
    let (symbolizer, log) = (symbolizer(&[sample]), joined(&sample.lines));
    let (first, later) = log.split_at(log.find("freed by").unwrap());
    let has_line = |parts| {
        run(&symbolizer, Pausing { parts }, Pace::Live).0.iter().any(|it| it.contains_str("uaf.c:"))
    };
    assert!(has_line(vec![first, later]));

    // In the build that ran, the functions of the other two stacks lay two bytes further on.
    let frame = regex::Regex::new(r"0x(\w+)(\s+\(\S+/uaf\+)0x(\w+)").unwrap();
    let later = frame.replace_all(later.to_str().unwrap(), |found: &regex::Captures<'_>| {
        let [address, offset] = [1, 3].map(|at| u64::from_str_radix(&found[at], 16).unwrap() + 2);
        format!("{address:#x}{}{offset:#x}", &found[2])
    });
    assert!(
        !run(&symbolizer, Pausing { parts: vec![first, later.as_bytes()] }, Pace::Live)
            .0
            .iter()
            .any(|it| it.contains_str("uaf.c:"))
    );
}

#[test]
fn a_whole_log_is_answered_at_the_pause_after_it() {
    let mut faults = Vec::new();
    // The kernel's `Code:` line may still come, and refute the file.
    let awaits_code =
        |sample: &Sample| sample.lines.last().is_some_and(|it| it.contains_str(": segfault at "));
    for sample in samples().into_iter().filter(|sample| !awaits_code(sample)) {
        let (symbolizer, log) = (symbolizer(&[&sample]), joined(&sample.lines));
        let (whole, _) = run(&symbolizer, &log[..], Pace::Stored);
        let (text, _) = run(&symbolizer, Pausing { parts: vec![&log, b"", b""] }, Pace::Live);
        faults.extend(difference(&text, &whole).map(|fault| format!("{}: {fault}", sample.name)));
    }
    assert_none(&faults);
}

/// Each answered address, with its innermost function and line.
fn answers(symbolizer: &Symbolizer, log: &[u8]) -> BTreeSet<String> {
    let mut all = BTreeSet::new();
    let mut note = |finding: &Finding| {
        let Finding::Report(report) = finding else { return };
        for answer in
            report.traces.iter().filter(|it| it.kind != TraceKind::Query).flat_map(|it| &it.answers)
        {
            let first = answer.source_frames().first().filter(|it| !it.is_folded());
            all.extend(
                first.map(|it| {
                    format!("{:x?} {:?} {:?}", answer.offset(), it.function(), it.line())
                }),
            );
        }
    };
    symbolizer.filter().observe(log, Pace::Stored, None, &mut io::sink(), &mut note).unwrap();
    all
}

#[test]
fn a_torn_frame_brings_no_wrong_answer_and_no_blame_on_another() {
    /// Tears that chance seldom makes, each with its log and the text on either side of it.
    const HARD_TEARS: [(&str, &str, &str); 4] = [
        ("written-cuda-memcheck.log", "./crash [0x1", "18d]"),
        ("debugger-arm64-symbols.log", "0", "3 00000000`0014fe28"),
        ("debugger-x86-rva.log", "01 0", "014fdc8 "),
        ("debugger-x86-rva.log", "0", "2 0014fdf8"),
    ];
    let (mut random, mut faults) = (Rng::with_seed(25), Vec::new());
    let (mut tears, mut hard_tears) = (0, 0);
    // Abseil and the kernel print the faulting frame apart from the stack, each line in one write,
    // and nothing in the stack would show that it is missing. The detour's last frame is too short a
    // trace to find its module in a folder, so the whole log cannot confirm the answer that a tear gets it.
    let can_tear = |it: &&Sample| {
        ![".ips", "/abseil", "/kernel", "/node-detour"].iter().any(|name| it.name.contains(name))
    };
    for sample in samples().iter().filter(can_tear) {
        let (symbolizer, log) = (symbolizer(&[sample]), joined(&sample.lines));
        let ((whole, crashes), known) =
            (run(&symbolizer, &log[..], Pace::Stored), answers(&symbolizer, &log));

        let frames: Vec<usize> =
            (0..sample.lines.len()).filter(|&at| !whole.contains(&sample.lines[at])).collect();
        // A crash that has no stack to go by is blamed on the place in its headline.
        let rest = joined(sample.lines.iter().filter(|line| whole.contains(line)));
        let (_, without_frames) = run(&symbolizer, &rest[..], Pace::Stored);
        let blamed: Vec<_> = crashes.iter().chain(&without_frames).map(blamed_function).collect();
        // The first frames are the ones that decide the blame.
        let places = frames.iter().take(5).flat_map(|&place| (0..rounds(2)).map(move |_| place));
        let by_chance = places.map(|place| (place, random.usize(1..=sample.lines[place].len())));
        let chosen = HARD_TEARS.iter().filter(|(name, ..)| sample.name.ends_with(name)).map(
            |(_, head, tail)| {
                let in_line = |(place, line): (usize, &bstr::BString)| {
                    Some((place, line.find([*head, tail].concat())? + head.len()))
                };
                hard_tears += 1;
                sample.lines.iter().enumerate().find_map(in_line).unwrap()
            },
        );
        for (place, at) in by_chance.chain(chosen) {
            let mut lines = sample.lines.clone();
            lines[place].splice(at..at, *b"rank 3: step 40 done\n");
            let (torn, log) = (lines[place].clone(), joined(&lines));
            let wrong = answers(&symbolizer, &log).difference(&known).next().cloned();
            let (_, crashes) = run(&symbolizer, &log[..], Pace::Stored);
            let other =
                crashes.iter().map(blamed_function).find(|it| it.is_some() && !blamed.contains(it));
            faults.extend(
                wrong
                    .or(other.flatten())
                    .map(|fault| format!("{}: {torn:?}: {fault}", sample.name)),
            );
            tears += 1;
        }
    }
    assert!(tears > 1000 && hard_tears == HARD_TEARS.len());
    assert_none(&faults);
}
