//! The Windows build of the program, run under Wine. `.ci/windows.sh` builds it.

#![cfg(target_os = "linux")]

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::support::{self, Output, folder_with, places_in_text, read, symbolize, testdata};

const BUILD: &str = "matrix/gcc-O2-pie";
const LOG: &str = "matrix/gcc-O2-pie/iree-2026.log";

fn built(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("target/ci/hosts").join(relative)
}

/// A shell script in which `$SYMBOLIZE` is the Windows program, and `$BUILD` has the binaries of `LOG`.
fn shell(folder: &Path, script: &str) -> Command {
    let mut shell = Command::new("bash");
    shell.args(["-c", script]).current_dir(folder).env_remove("NO_COLOR");
    shell.env("SYMBOLIZE", format!("wine {}", built("bin/symbolize.exe").display()));
    // Wine says nothing but why it could not start.
    shell.env("WINEPREFIX", built("wine")).env("WINEDEBUG", "-all,err+virtual");
    shell.env("BUILD", testdata(BUILD)).env("LANG", "C.UTF-8").env("TERM", "xterm");
    shell
}

fn run(folder: &Path, script: &str) -> Output {
    support::run(&mut shell(folder, script), "")
}

fn rewritten() -> String {
    symbolize([BUILD], read(LOG)).text().to_owned()
}

#[test]
#[ignore = "needs Wine"]
fn the_main_formats_get_the_lines_that_they_get_on_linux() {
    for (build, log) in [
        (BUILD, LOG),
        (BUILD, "matrix/gcc-O2-pie/device-2026.log"),
        (BUILD, "matrix/gcc-O2-pie/symbols.log"),
        ("sanitizers/clang", "sanitizers/clang/uaf.offline.log"),
        ("sanitizers/clang", "sanitizers/clang/race.markup.log"),
        ("windows/x64", "windows/logs/asan-x64.log"),
        ("windows/x64", "windows/logs/iree-x64-bare.log"),
        ("windows/x64", "windows/logs/debugger-x64-rva.log"),
        ("windows/x64", "windows/logs/wine-crash.log"),
        ("macos/arm64", "macos/logs/report-arm64-macos.crash"),
    ] {
        let sources = build.split('/').next().unwrap();
        let output = run(&testdata(""), &format!("$SYMBOLIZE {} {log}", build.replace('/', r"\\")));
        let places = places_in_text(sources, output.text());
        assert_eq!(places, places_in_text(sources, symbolize([build, log], "").text()), "{log}");
        assert!(places.len() > places_in_text(sources, &read(log)).len(), "{}", output.stderr);
    }
}

#[test]
#[ignore = "needs Wine"]
fn logs_that_a_wildcard_names_are_rewritten_in_place() {
    let folder = folder_with(&[(LOG, "logs/a.log"), (LOG, "logs/b.log"), (LOG, "logs/c.txt")]);
    let output = run(folder.path(), r"$SYMBOLIZE --in-place=.old $BUILD 'logs\*.log'");
    assert_eq!(output.code, Some(0), "{}", output.stderr);
    let text = |name| fs::read_to_string(folder.path().join("logs").join(name)).unwrap();
    assert_eq!([text("a.log"), text("b.log")], [rewritten(), rewritten()]);
    assert_eq!([text("a.log.old"), text("c.txt")], [read(LOG), read(LOG)]);
}

#[test]
#[ignore = "needs Wine"]
fn no_name_of_the_input_is_taken_as_the_output() {
    let folder = folder_with(&[(LOG, "a.log")]);
    fs::hard_link(folder.path().join("a.log"), folder.path().join("twin.log")).unwrap();
    for rest in ["-o a.log < a.log", "-o A.LOG a.log", "-o twin.log a.log", "a.log >> a.log"] {
        let output = run(folder.path(), &format!("$SYMBOLIZE $BUILD {rest}"));
        assert!(output.code == Some(2) && output.stderr.contains("it is also"), "{rest}");
        assert_eq!(fs::read_to_string(folder.path().join("a.log")).unwrap(), read(LOG));
    }
}

#[test]
#[ignore = "needs Wine"]
fn a_trace_comes_out_while_its_pipe_is_still_open() {
    // If the trace were held back, the time limit would end the output before it.
    let mut command = shell(&testdata(""), "exec timeout 120 $SYMBOLIZE -q $BUILD");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let start: String = read(LOG).split_inclusive('\n').take(5).collect();
    child.stdin.as_ref().unwrap().write_all(start.as_bytes()).unwrap();
    let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.nth(1).as_deref(), rewritten().lines().nth(1));
    assert!(child.wait().unwrap().success());
}

#[test]
#[ignore = "needs Wine"]
fn bytes_that_are_not_utf8_reach_a_pipe_unchanged_and_do_not_stop_a_console() {
    let folder = tempfile::tempdir().unwrap();
    let head = b"Gr\xf6\xdfe \xe2\x82\xac\r\n";
    fs::write(folder.path().join("a.log"), [head, read(LOG).as_bytes()].concat()).unwrap();
    let piped = run(folder.path(), "$SYMBOLIZE $BUILD a.log");
    assert_eq!(piped.stdout, [head, rewritten().as_bytes()].concat());

    let on_console = |flags| {
        let script =
            format!("script -qec \"stty cols 200; $SYMBOLIZE $BUILD a.log {flags}\" /dev/null");
        let output = run(folder.path(), &script);
        assert_eq!(output.code, Some(0), "{}", output.text());
        output.text().to_owned()
    };
    let plain = on_console("--color never");
    assert!(plain.contains("Gr\u{fffd}\u{fffd}e") && plain.contains('€'), "{plain}");
    assert_eq!(places_in_text("matrix", &plain), places_in_text("matrix", &rewritten()));
}

#[test]
#[ignore = "needs Wine"]
fn only_the_user_can_name_a_network_share() {
    // Wine takes this folder for the share \\server\share.
    let share = built("wine/dosdevices/unc/server/share");
    fs::create_dir_all(&share).unwrap();
    fs::copy(testdata("sanitizers/clang/uaf"), share.join("uaf")).unwrap();
    fs::copy(testdata("sanitizers/uaf.c"), share.join("uaf.c")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let output = |module: &str, arguments: &str| {
        let path = regex::Regex::new(r"\([^()]*/uaf\+").unwrap();
        let log = read("sanitizers/clang/uaf.offline.log");
        fs::write(folder.path().join("a.log"), &*path.replace_all(&log, format!("({module}+")))
            .unwrap();
        let output = run(folder.path(), &format!("$SYMBOLIZE a.log {arguments}"));
        assert_eq!(output.code, Some(0), "{}", output.stderr);
        output.text().to_owned()
    };
    let host_and_file = ["server", "share", "uaf"];
    for start in [r"\\", "//", r"/\", r"\/", r"\\?\UNC\", r"\\.\UNC\", r"\??\UNC\"] {
        let module = start.to_owned() + &host_and_file.join(r"\");
        assert!(!output(&module, "").contains("uaf.c:"), "{module}");
    }
    assert!(output(r"\\server\share\uaf", r"'\\server\share'").contains("uaf.c:"));

    let mapped = r"'\\server\share' --source-context 0 --path-map '/src/sanitizers=\\server\share'";
    assert!(output(r"\\server\share\uaf", mapped).contains("// @uaf_"));
    // The binary itself now says that its source is on the share.
    let binary = fs::read(share.join("uaf")).unwrap();
    let binary = bstr::ByteSlice::replace(&binary[..], "/src/sanitizers", "//server/share/");
    fs::write(folder.path().join("uaf"), binary).unwrap();
    let shown = output("uaf", "uaf --source-context 0");
    assert!(shown.contains("//server/share/") && !shown.contains("// @uaf_"), "{shown}");
}
