//! Colour and source context.

use std::fs;

use crate::support::{self, expected_places, folder_with, path_in, read, symbolize};

const BUILD: &str = "sanitizers/clang";
const OFFLINE: &str = "sanitizers/clang/uaf.offline.log";
const CONTEXT: [&str; 4] = ["--source-context", "1", "--path-map", "/src=."];

fn text(flags: &[&str], log: &str) -> String {
    symbolize([&[BUILD, "matrix/gcc-O2-pie"], flags].concat(), log).text().to_owned()
}

fn without_color(text: &str) -> String {
    regex::Regex::new("\x1b\\[[0-9;]*m").unwrap().replace_all(text, "").into_owned()
}

#[test]
fn colour_sets_the_users_frames_off_and_changes_nothing_else() {
    for log in [read(OFFLINE), read("sanitizers/clang/uaf.online.log")] {
        let colored = text(&["--color", "always"], &log);
        assert_eq!(without_color(&colored), text(&[], &log));
        assert!(colored.contains("\x1b[1;33mpeek\x1b[0m"), "{colored}");
        assert!(colored.contains("\x1b[2m in _start"), "{colored}");
        assert_eq!(text(&["--color", "always"], &colored), colored);
    }
}

#[test]
fn source_is_shown_for_the_first_frames_of_each_trace() {
    for log in [read(OFFLINE), read("sanitizers/clang/uaf.online.log")] {
        let shown = text(&CONTEXT, &log);
        let marked = shown.lines().filter(|line| line.contains("┆ >"));
        let markers: Vec<_> = marked.map(|line| line.rsplit("@uaf_").next().unwrap()).collect();
        let expected = ["peek", "inspect", "use", "free", "main_release", "malloc", "main_acquire"];
        assert_eq!(markers, expected);
        assert_eq!(shown.matches('┆').count(), 4 * expected.len());
        let rest: String = shown.split_inclusive('\n').filter(|line| !line.contains('┆')).collect();
        assert_eq!(rest, text(&CONTEXT[2..], &log));
    }
}

#[test]
fn a_second_pass_over_source_context_changes_nothing() {
    let folder = "matrix/gcc-O2-pie";
    let others = ["symbols", "iree-2026", "device"].map(|log| format!("{folder}/{log}.log"));
    for name in
        others.iter().map(String::as_str).chain([OFFLINE, "sanitizers/clang/race.offline.log"])
    {
        let prefixed: String = read(name).lines().map(|line| format!("12: {line}\r\n")).collect();
        for color in ["never", "always"] {
            let flags = [&CONTEXT[..], &["--color", color]].concat();
            let first = text(&flags, &prefixed);
            assert!(first.contains("┆ >"), "{first}");
            let is_whole = |line: &str| line.starts_with("12: ") && line.ends_with("\r\n");
            assert!(first.split_inclusive('\n').all(is_whole), "{first}");
            assert_eq!(text(&flags, &first), first, "{name}");
        }
    }
}

#[test]
fn source_that_looks_like_a_report_stays_text() {
    let folder = tempfile::tempdir().unwrap();
    let source = path_in(&folder, "a.c");
    fs::write(&source, format!("// \x1b[2J ##[error]\n{}", read(OFFLINE))).unwrap();
    let given = path_in(&folder, "");
    let flags = ["--source-context", "9", "--fail-on", "crash", BUILD, &given];
    let first = symbolize(flags, format!("    #0 0x55d0c41b2000 in f {source}:1\n"));
    assert!(first.text().contains("AddressSanitizer"));
    assert!(!first.text().contains('\x1b') && !first.text().contains("##["));
    let second = symbolize(flags, first.text());
    assert_eq!((second.code, second.text()), (Some(0), first.text()));
}

#[test]
fn a_changed_or_irregular_file_is_not_shown() {
    let folder = folder_with(&[("sanitizers/uaf.c", "uaf.c")]);
    let (source, map) =
        (path_in(&folder, "uaf.c"), format!("/src/sanitizers={}", path_in(&folder, "")));
    let shown = || text(&["--source-context", "1", "--path-map", &map], &read(OFFLINE));
    assert!(shown().contains("@uaf_peek"));
    fs::write(&source, read("sanitizers/uaf.c") + "// edited\n").unwrap();
    assert!(!shown().contains('┆'));
    fs::remove_file(&source).unwrap();
    if cfg!(unix) {
        support::tool(std::process::Command::new("mkfifo").arg(&source), "");
    }
    assert!(
        !shown().contains('┆') && shown().contains(&expected_places("sanitizers", "uaf_peek")[0])
    );
}

#[test]
#[ignore = "needs util-linux's script"]
fn only_a_terminal_gets_colour_unasked() {
    let folder = folder_with(&[(OFFLINE, "a.log"), (OFFLINE, "b.log")]);
    let on_terminal = |variables: &str, arguments: &str| {
        let mut script = std::process::Command::new("script");
        let line = format!(r#"TERM=xterm {variables} "$PROGRAM" "$BUILD" {arguments}"#);
        script.args(["-qec", &line, "/dev/null"]).env_remove("NO_COLOR").current_dir(&folder);
        script.env("PROGRAM", support::PROGRAM).env("BUILD", support::testdata(BUILD));
        support::tool(&mut script, "").text().to_owned()
    };
    assert!(on_terminal("", "a.log").contains('\x1b'));
    assert!(!on_terminal("NO_COLOR=1", "a.log").contains('\x1b'));
    on_terminal("", "a.log -o c.log");
    on_terminal("", "-i a.log");
    on_terminal("", "-i --color always b.log");
    let has_color = |name| fs::read(path_in(&folder, name)).unwrap().contains(&0x1b);
    assert_eq!(["a.log", "b.log", "c.log"].map(has_color), [false, true, false]);
}
