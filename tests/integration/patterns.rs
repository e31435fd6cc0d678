//! `--pattern`, and the recipes that the manual gives for it.

use crate::support::{assert_resolves, read, symbolize, symbolize_json};

const MANUAL: &str = include_str!("../../docs/patterns.md");
const CHAIN: &str = "require_calls_fail<check_calls_require<parse_calls_check load_calls_parse \
    work_calls_load run_calls_work";
const APP: &str = "producers/nopie/crash";
const ADDRESS: &str = "pc=(?<address>[0-9a-fx]+)";

/// The words of a command line, whose only quotes are single ones.
fn words(command: &str) -> Vec<&str> {
    let parts = command.split('\'').zip([false, true].into_iter().cycle());
    let split = |(part, is_quoted)| match is_quoted {
        true => vec![part],
        false => str::split_whitespace(part).collect(),
    };
    parts.flat_map(split).collect()
}

/// The manual's command for `producer`, with `app` as the program and the log left out.
fn recipe<'a>(producer: &str, app: &'a str) -> Vec<&'a str> {
    let (_, section) = MANUAL.split_once(&format!("### {producer}")).unwrap();
    let command = section.lines().find_map(|line| line.strip_prefix("symbolize app crash.log "));
    [vec![app], words(command.unwrap())].concat()
}

fn callers() -> String {
    format!("fail_calls_poke {CHAIN} crash_calls_run")
}

fn crash() -> String {
    format!("poke_faults {}", callers())
}

/// `flags` are given with the program that printed `log`.
fn assert_reads(flags: &str, log: &str) {
    let chain = &callers();
    for kind in ["pie", "nopie"] {
        let app = format!("producers/{kind}/crash");
        let log = read(&format!("producers/logs/{}.log", log.replace("KIND", kind)));
        assert_resolves("producers", &[vec![&*app], words(flags)].concat(), &log, chain);
        let dressed = log.lines().zip(10..).map(|(line, second)| {
            format!("2026-01-31T23:59:{second}Z [rank 3] \x1b[31m{line}\x1b[0m\r\n")
        });
        assert_resolves(
            "producers",
            &[vec![&*app], words(flags)].concat(),
            &dressed.collect::<String>(),
            chain,
        );
    }
}

/// The addresses of the fault and its callers in `APP`, as gdb found them.
fn addresses() -> Vec<String> {
    let log = read("producers/logs/gdb-nopie.log");
    let frames = log.lines().filter(|line| line.starts_with('#')).take(7);
    frames.map(|line| line.split_whitespace().nth(1).unwrap().to_owned()).collect()
}

fn lines(line: impl Fn(usize, &str) -> String) -> String {
    addresses().iter().enumerate().map(|(depth, address)| line(depth, address)).collect()
}

#[test]
fn each_kind_of_group_places_a_frame() {
    assert_reads(
        r"-r --pattern '#(?<number>\d+): .*\[(?<module>.+?) \+(?<from_base>0x[0-9a-f]+)\]'",
        "mozilla-KIND",
    );
    for log in ["seastar-KIND", "seastar-KIND-line"] {
        assert_reads(
            r"--pc-type calls --pattern '(?:(?<module>/\S+)\+)?\b(?<offset>0x[0-9a-f]+)\b'",
            log,
        );
    }
    assert_reads(
        r"-r --pattern '#(?<number>\d+): (?:(?<symbol>.+?) )?\[(?<address>0x[0-9a-f]+)\]'",
        "envoy-KIND",
    );
}

#[test]
fn the_esp_idf_recipe_resolves() {
    let log = read("producers/logs/esp-idf.log");
    assert_resolves("producers", &recipe("ESP-IDF", APP), &log, &crash());
}

#[test]
fn the_first_frame_of_each_trace_is_exact() {
    let one_line = lines(|_, address| format!(" pc={address}")) + "\n";
    let own_lines = lines(|_, address| format!("pc={address}\n")) + "\n";
    let unmatched_numbers = lines(|depth, address| format!("#{depth} pc={address}\n"));
    for log in [one_line.repeat(2), own_lines.repeat(2), (unmatched_numbers + "\n").repeat(2)] {
        let arguments = [APP, "--pattern", ADDRESS];
        assert_resolves("producers", &arguments, &log, &format!("{0} {0}", crash()));
        assert_eq!(symbolize_json(&arguments, log).json().len(), 2);
    }
}

#[test]
fn numbers_carry_a_trace_over_other_lines() {
    let log = lines(|depth, address| format!("frame {depth} pc={address}\nnoise\n"));
    let pattern = format!(r"frame (?<number>\d+) {ADDRESS}");
    assert_resolves("producers", &[APP, "--pattern", &pattern], &log, &crash());
}

#[test]
fn several_patterns_share_a_line() {
    let log = lines(|depth, address| format!(" {}={address}", ["pc", "lr"][depth % 2]));
    let arguments = [APP, "--pattern", ADDRESS, "--pattern", r"(?:lr|pc)=(?<offset>\w+)"];
    assert_resolves("producers", &arguments, &log, &crash());
}

#[test]
fn an_offset_counts_from_its_symbol() {
    let pattern = r"<(?:(?<module>\w+)!)?(?<symbol>\w+)\+(?<offset>\w+)>";
    for log in ["<poke+0>\n", "<crash!poke+0x0>\n"] {
        assert_resolves("producers", &[APP, "--pattern", pattern], log, "poke_faults");
    }
}

#[test]
fn a_second_pass_changes_nothing_whatever_the_pattern_takes_in() {
    let log = lines(|_, address| format!("pc={address} (user)\n"));
    for pattern in [r"pc=(?<address>\w+).*", r"\b(?<address>(0x)?[0-9a-f]+)\b", r"=(?<address>\w+)"]
    {
        assert_resolves("producers", &[APP, "--pattern", pattern], &log, &crash());
    }
    // Without a line, only the answer tells an earlier pass from the log's own words.
    let arguments = [APP, "--pattern", r"(?<symbol>_start)\+(?<offset>\w+)|pc=(?<address>\w+)"];
    let start = symbolize_json(&arguments, "_start+0").json()[0]["frames"][0]["offset"].clone();
    let frame = format!("pc={}", start.as_str().unwrap());
    let once = symbolize(arguments, format!("{frame} in thread 3\n"));
    assert_eq!(once.text(), format!("{frame} in _start in thread 3\n"));
    assert_eq!(symbolize(arguments, once.text()).text(), once.text());
}

#[test]
fn a_match_without_a_number_is_no_frame() {
    let log = b"pc=\npc=zz \xff\npc=123456789abcdef01\n\n";
    let output = symbolize([APP, "--pattern", r"(?:pc=(?<address>\w+))?"], log);
    assert_eq!((&output.stdout[..], output.stderr.as_str()), (&log[..], ""));
}

#[test]
fn a_line_may_hold_more_frames_than_are_held() {
    let log = format!("pc={} ", addresses()[3]).repeat(10_000);
    let output = symbolize([APP, "-r", "--pattern", ADDRESS], log);
    assert_eq!(output.text().matches(" in load ").count(), 10_000);
}

#[test]
fn a_bad_pattern_is_told_its_fault() {
    for (pattern, fault) in [
        ("(?<address>[0-9", "unclosed character class, at character 12"),
        ("(?<=pc)(?<address>.+)", "look-around"),
        ("(?<adress>.+)", "unknown group adress"),
        ("(?<address_plus_x>.+)", "unknown group address_plus_x"),
        ("(?<module>.+) (0x.+)", "no group is named address or offset"),
        ("(?<address>.)|(?<address>.)", "duplicate capture group name"),
        ("(?<address>a{9999}{9999})", "size limit"),
    ] {
        let output = symbolize(["--pattern", pattern], "text\n");
        assert_eq!((output.code, output.text()), (Some(2), ""));
        assert!(
            output.stderr.contains(pattern) && output.stderr.contains(fault),
            "{}",
            output.stderr
        );
        assert_eq!(output.stderr.lines().count(), 1);
    }
}
