//! `--baseline`, `--ignore-frames` and `--config`: what a team keeps beside its code.

use std::fs;

use crate::support::sarif::entries_in;
use crate::support::{self, Output, expected_places, path_in, read, symbolize};

const LOGS: [&str; 3] =
    ["sanitizers/clang", "sanitizers/clang/uaf.offline.log", "sanitizers/clang/segv.offline.log"];

/// Runs on a use after free in `peek` and a fault in `poke`. `FILE` in `flags` holds `text`.
fn with_file(text: impl AsRef<[u8]>, flags: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let path = path_in(&folder, "known");
    fs::write(&path, text).unwrap();
    let flags = flags.split(' ').map(|flag| if flag == "FILE" { &path } else { flag });
    symbolize(LOGS.into_iter().chain(flags), "")
}

fn gate(entries: &str, flags: &str) -> Output {
    with_file(
        format!("# symbolize baseline v1\n{entries}"),
        &format!("--baseline FILE --fail-on new {flags}"),
    )
}

#[test]
fn a_baseline_is_written_and_read() {
    let entries = ["SEGV | poke | segv.c", "heap-use-after-free | peek | uaf.c"];
    let written = with_file("", "--format baseline");
    assert!(written.text().starts_with("# symbolize baseline v2\n"));
    assert_eq!(
        written.text().lines().filter(|it| !it.starts_with('#')).collect::<Vec<_>>(),
        entries
    );
    let saved_on_windows = format!("\u{feff}{}", written.text().replace('\n', "\r\n"));
    for text in [written.text(), &saved_on_windows] {
        assert_eq!(with_file(text, "--baseline FILE --fail-on new").code, Some(0));
        assert_eq!(with_file(text, "--baseline FILE --fail-on crash").code, Some(1));
    }
}

#[test]
fn only_a_crash_that_no_entry_matches_fails() {
    for (entries, code) in [
        ("* | p* | *.c", 0),
        ("SEGV | poke | segv.c", 1),
        ("* | peek | uaf.c\n\n# until the driver is mended\nSEGV | * | *", 0),
        ("* | * | * | SomeDeathTest.*", 1),
        ("* | * | other.c", 1),
    ] {
        assert_eq!(gate(entries, "-q").code, Some(code), "{entries}");
    }
    let folder = tempfile::tempdir().unwrap();
    let path = path_in(&folder, "known");
    fs::write(&path, "# symbolize baseline v1\n* | * | * | *DeathTest.*\n").unwrap();
    for (test, code) in [("BankDeathTest.Overdraft", 0), ("Bank.Overdraft", 1)] {
        let log = format!("[ RUN      ] {test}\napp: io.c:12: load: Assertion `n' failed.\n");
        assert_eq!(symbolize(["--baseline", &path, "--fail-on", "new"], log).code, Some(code));
    }
}

#[test]
fn reports_say_what_is_new_what_is_known_and_what_is_gone() {
    let entries = "SEGV | poke | segv.c\nassertion | mended | old.c\n";
    let states = entries_in(gate(entries, "--format sarif").text());
    let states: Vec<_> = states.iter().map(|it| (&*it.kind, it.state.as_deref())).collect();
    assert_eq!(states, [("heap-use-after-free", Some("new")), ("SEGV", Some("unchanged"))]);
    for flags in ["--summary", "--format github", "--format markdown", "--format sarif"] {
        assert!(gate(entries, flags).text().contains("assertion | mended | old.c"), "{flags}");
    }
    let summary = gate(entries, "--summary");
    assert!(summary.text().contains("new: heap-use") && summary.text().contains("known: SEGV"));
    let stderr = gate(entries, "--color never").stderr;
    assert!(stderr.contains("not in the baseline: heap-use-after-free | peek | uaf.c"), "{stderr}");
}

#[test]
fn a_line_that_cannot_be_read_is_named() {
    for (text, flag, line) in [
        ("# symbolize baseline v1\n\nSEGV | poke\n", "--baseline", "known:3: "),
        ("# symbolize baseline v3\n", "--baseline", "known:1: "),
        ("# symbolize baseline v1\nSEGV | poke | segv.c | * | why\n", "--baseline", "known:2: "),
        ("SEGV | poke | segv.c\n", "--baseline", "known:1: "),
        ("# flags\n--summary\n--no-such-flag\n", "--config", "known:3: "),
        ("--config=other\n", "--config", "known:1: "),
    ] {
        let output = with_file(text, &format!("{flag} FILE"));
        assert!(output.code == Some(2) && output.stderr.contains(line), "{text}{}", output.stderr);
    }
    assert_eq!(with_file("", "--fail-on new").code, Some(2), "it needs a baseline");
}

#[test]
fn ignored_frames_pass_the_blame_to_their_caller() {
    let blamed = |flags: &str| {
        let entries = entries_in(with_file("", &format!("--format sarif{flags}")).text());
        entries.into_iter().map(|entry| entry.place).collect::<Vec<_>>()
    };
    let place = |marker| expected_places("sanitizers", marker).remove(0);
    assert_eq!(blamed(""), [place("uaf_peek"), place("segv_poke")]);
    assert_eq!(blamed(" --ignore-frames pe*"), [place("uaf_inspect"), place("segv_poke")]);

    let log = "==7==ERROR: AddressSanitizer: SEGV on unknown address 0x10\n\
        \x20   #0 0x55d0c41b2000 in copy /src/vendor/fast/copy.c:3:1\n\
        \x20   #1 0x55d0c41b2001 in core::Parser::next() /proc/self/cwd/src/parser.cc:9:1\n";
    let github = symbolize(["--format", "github", "--ignore-frames", "vendor/*"], log);
    assert!(github.text().starts_with("::error file=src/parser.cc,line=9,"), "{}", github.text());
}

#[test]
fn a_file_of_flags_is_read_only_when_asked_and_the_command_line_wins() {
    let flags = "# The team's gate.\n--fail-on=crash\n\n--format github\n--ignore-frames\npeek\n";
    let output = with_file(flags, "--config FILE");
    assert_eq!(output.code, Some(1));
    assert!(output.text().starts_with("::error ") && !output.text().contains("in peek"));
    assert!(with_file(flags, "--format markdown --config FILE").text().starts_with("## "));

    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(".symbolize"), flags).unwrap();
    let mut command = support::command([""; 0]);
    let log = "Aborted (core dumped)\n";
    assert_eq!(support::run(command.current_dir(&folder), log).code, Some(0));
    assert_eq!(support::run(command.env("SYMBOLIZE_CONFIG", ".symbolize"), log).code, Some(1));
}

#[test]
fn a_log_cannot_have_a_file_outside_the_given_folders_quoted() {
    let (outside, inside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let secret = path_in(&outside, "key.c");
    fs::write(&secret, "the secret\n").unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(&secret, inside.path().join("link.c")).unwrap();
    let climbing = format!("../{}/key.c", outside.path().file_name().unwrap().display());
    let is_quoted = |path: &str, more: &[&str]| {
        let mut command = support::command([&["--source-context", "1"], more].concat());
        let log = format!("    #0 0x55d0c41b2000 in main {path}:1:1\n");
        support::run(command.current_dir(&inside), log).text().contains("the secret")
    };
    for path in [&secret, &climbing, "link.c"] {
        assert!(!is_quoted(path, &[]), "{path}");
    }
    assert!(is_quoted(&secret, &["-", &path_in(&outside, "")]));
    assert!(is_quoted("/src/key.c", &["--path-map", &format!("/src={}", path_in(&outside, ""))]));
}

#[test]
fn a_data_race_is_known_by_both_of_its_sides_in_either_order() {
    let race = |last: &str, earlier: &str| {
        format!(
            "WARNING: ThreadSanitizer: data race (pid=7)\n  Write of size 4 at 0x1000 by thread T1:\n    #0 {last} (app+0x11)\n\n  \
             Previous write of size 4 at 0x1000 by main thread:\n    #0 {earlier} (app+0x22)\n\n"
        )
    };
    let (one, other) = ("reset /a/pool.c:5:1", "count /a/stats.c:9:1");
    let folder = tempfile::tempdir().unwrap();
    let known = path_in(&folder, "known");
    fs::write(&known, symbolize(["--format", "baseline"], race(one, other)).stdout).unwrap();
    let status = |log| symbolize(["--baseline", &known, "--fail-on", "new"], log).code;
    assert_eq!(status(race(other, one)), Some(0));
    assert_eq!(status(race(other, "grow /a/pool.c:20:1")), Some(1));
    let shares_a_side = race(one, "grow /a/pool.c:20:1");
    assert_eq!(status(shares_a_side.clone()), Some(1));
    assert!(passes("# symbolize baseline v1\ndata race | grow | pool.c\n", &shares_a_side));
    let both = symbolize(["--format", "sarif"], race(one, other) + &race(other, one));
    assert_eq!(entries_in(both.text()).iter().map(|it| it.count).collect::<Vec<_>>(), [2]);
}

fn passes(baseline: &str, log: &str) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let path = path_in(&folder, "known");
    fs::write(&path, baseline).unwrap();
    let output = symbolize(["--baseline", &path, "--fail-on", "new"], log);
    assert_ne!(output.code, Some(2), "{}", output.stderr);
    output.code == Some(0)
}

#[test]
fn an_entry_tells_its_assertion_or_panic_from_others_in_the_same_function() {
    let assertion = |line, test| format!("app: a.c:{line}: pay: Assertion `{test}' failed.\n");
    let check = |text| format!("F0131 23:59:59.9 7 io.cc:12] Check failed: {text}\n");
    let thrown = |name| format!("terminate called after throwing an instance of '{name}'\n");
    let log = |name| read(&format!("deaths/logs/{name}.log"));
    let (panic, unwrap, index) = (log("rust-panic"), log("rust-unwrap"), log("go-index"));
    // The known crash, the same bug after an edit or with other values, and another bug.
    for (known, same, other) in [
        (assertion(3, "n != 1"), assertion(30, "n != 1"), assertion(4, "n != 2")),
        (assertion(3, "*p || q"), assertion(9, "*p || q"), assertion(3, "a + p || q")),
        (check("n > 0 (0 vs. 0)"), check("n > 0 (-4 vs. 0)"), check("size > 0 (0 vs. 0)")),
        (thrown("Empty"), thrown("Empty"), thrown("Full")),
        (
            panic.clone(),
            panic.replace("5 items", "12 items").replace(":13:", ":99:"),
            unwrap.clone(),
        ),
        (panic.clone(), panic.replace('\n', "\r\n"), panic.replace("no price", "no weight")),
        (unwrap.clone(), unwrap.replace(":12:", ":2:"), unwrap.replace(":47:", ":20:")),
        (index.clone(), index.replace("[2]", "[70]"), log("go-panic")),
        (index.clone(), index.clone(), log("go-shelf")),
        (log("python-price"), log("python-price"), log("python-weight")),
        ("Segmentation fault\n".into(), "Segmentation fault\n".into(), log("python-price")),
    ] {
        let baseline = symbolize(["--format", "baseline"], &known);
        let stamped: String = same.lines().map(|it| format!("12: 23:59:59.9 {it}\n")).collect();
        assert!(passes(baseline.text(), &same), "{}{same}", baseline.text());
        assert!(passes(baseline.text(), &stamped), "{}{stamped}", baseline.text());
        assert!(!passes(baseline.text(), &other), "{}{other}", baseline.text());
    }
}

/// `released/baseline.txt` is what version 0.2.0 wrote for these logs.
#[test]
fn a_baseline_of_version_1_keeps_its_meaning_also_after_its_upgrade() {
    let logs = [
        "deaths/logs/go-index.log",
        "deaths/logs/python-price.log",
        "deaths/logs/rust-panic.log",
        "sanitizers/gcc/race.online.log",
        "sanitizers/gcc/uaf.online.log",
        "verdicts/logs/ctest-asserts.log",
    ];
    let (released, folder) = (read("released/baseline.txt"), tempfile::tempdir().unwrap());
    let path = path_in(&folder, "known");
    fs::write(&path, &released).unwrap();
    assert_eq!(
        symbolize([&logs[..], &["--baseline", &path, "--update-baseline"]].concat(), "").code,
        Some(0)
    );
    let upgraded = fs::read_to_string(&path).unwrap();
    assert!(
        released.starts_with("# symbolize baseline v1\n")
            && upgraded.starts_with("# symbolize baseline v2\n")
    );
    assert!(released.lines().skip(2).eq(upgraded.lines().skip(2)), "{upgraded}");
    for baseline in [&released, &upgraded] {
        // An entry without a detail stands for every panic in its file.
        for log in logs.into_iter().chain(["deaths/logs/rust-unwrap.log"]) {
            assert!(passes(baseline, &read(log)), "{log}");
        }
        assert!(!passes(baseline, &read("sanitizers/gcc/segv.online.log")));
    }
}

#[cfg(unix)]
#[test]
fn an_update_keeps_comments_and_entries_that_were_not_hit_unless_it_prunes() {
    let workshop = support::Workshop::with("sanitizers/gcc");
    let (comments, flaky) =
        ("# symbolize baseline v2\n# Until the driver is mended.\n", "SEGV  |  flaky | a.c\n");
    let (hit, new) = ("\n# Seen daily.\nSEGV | p* | *\n", "heap-use-after-free | peek | uaf.c\n");
    let after = |flags: &str| {
        fs::write(workshop.path("real"), [comments, flaky, hit].concat()).unwrap();
        let output = workshop.try_shell(&format!(
            "ln -sf real known; symbolize segv.online.log uaf.online.log --baseline known {flags}"
        ));
        assert!(workshop.path("known").is_symlink());
        (output.code, fs::read_to_string(workshop.path("real")).unwrap())
    };
    for flags in
        ["--update-baseline", "--format baseline -o known", "--format baseline >new; cp new real"]
    {
        assert_eq!(after(flags), (Some(0), [comments, flaky, hit, new].concat()), "{flags}");
    }
    assert_eq!(
        after("--update-baseline --prune-baseline"),
        (Some(0), [comments, hit, new].concat())
    );
    for flags in ["--update-baseline --prune-baseline gone.log", "--format baseline >>known"] {
        assert_eq!(after(flags), (Some(2), [comments, flaky, hit].concat()), "{flags}");
    }
    let emptied =
        workshop.try_shell("symbolize segv.online.log --baseline known --format baseline >known");
    assert!(
        emptied.code == Some(2) && emptied.stderr.contains("--update-baseline"),
        "{}",
        emptied.stderr
    );
    let made = workshop
        .shell("symbolize uaf.online.log --baseline made --update-baseline >/dev/null; cat made");
    assert!(made.text().ends_with(new));
}
