//! The man page, the completions and the manual stay in step with the program.

use std::fs;
use std::path::{Path, PathBuf};

use clap_complete::Shell;

use crate::support;

const MAN_PAGE_END: &str = r#".SH "EXIT STATUS"
.TP
0
The log went through, even if some frames were not symbolized.
.TP
1
A \fB\-\-fail\-on\fR condition held, or an address operand had no answer.
.TP
2
Bad usage, or a file could not be read or written.
.SH ENVIRONMENT
.TP
SYMBOLIZE_CONFIG
A file of flags, as for \fB\-\-config\fR.
.TP
NO_COLOR
Turns off \fB\-\-color auto\fR.
.TP
LD_LIBRARY_PATH
Searched for a library that a log names without its folder.
.TP
DEBUGINFOD_CACHE_PATH, XDG_CACHE_HOME, HOME
Lead to debuginfod's local cache.
.TP
DEBUGINFOD_URLS, _NT_SYMBOL_PATH
The servers that \fB\-\-fetch\fR asks. Without that flag, nothing is fetched.
.TP
TMPDIR
Where a member of an archive is unpacked to, in a file that has no name.
.SH "SEE ALSO"
.BR addr2line (1),
.BR llvm\-symbolizer (1)
"#;

fn project(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// With `UPDATE_MAN=1`, a file that is out of step is written anew, and the test still fails.
fn is_in_step(relative: &str, made: &[u8]) -> bool {
    let is_same = fs::read(project(relative)).is_ok_and(|kept| kept == made);
    if !is_same && std::env::var_os("UPDATE_MAN").is_some() {
        fs::write(project(relative), made).unwrap();
    }
    is_same
}

#[test]
fn the_man_page_and_the_completions_match_the_flags() {
    let mut page = Vec::new();
    clap_mangen::Man::new(trace_symbolizer::command()).render(&mut page).unwrap();
    page.extend(MAN_PAGE_END.bytes());
    let mut in_step = is_in_step("man/symbolize.1", &page);
    for (shell, name) in [
        (Shell::Bash, "symbolize.bash"),
        (Shell::Zsh, "_symbolize"),
        (Shell::Fish, "symbolize.fish"),
    ] {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut trace_symbolizer::command(), "symbolize", &mut script);
        in_step &= is_in_step(&format!("man/completions/{name}"), &script);
    }
    assert!(in_step, "man/ is out of date; run: UPDATE_MAN=1 cargo test manual");
}

#[test]
fn the_manual_has_every_flag() {
    let manual = fs::read_to_string(project("docs/usage.md")).unwrap();
    for flag in trace_symbolizer::command().get_arguments().filter_map(clap::Arg::get_long) {
        assert!(manual.contains(&format!("`--{flag}")), "--{flag}");
    }
}

#[test]
fn the_help_fits_a_screen() {
    let help = support::symbolize(["--help"], "");
    assert!(help.text().lines().count() <= 55 && help.text().contains("Examples:"));
}

/// Runs each `$ ` line of a `console` block, and expects the lines that follow it. A line
/// that is only `…` stands for any lines.
#[cfg(unix)]
#[test]
fn every_example_prints_what_the_docs_show() {
    let pages = fs::read_dir(project("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|page| page.extension().is_some_and(|it| it == "md"));
    let path = std::env::join_paths([
        Path::new(support::PROGRAM).parent().unwrap(),
        Path::new("/usr/bin"),
        Path::new("/bin"),
    ])
    .unwrap();
    let mut examples = 0;
    for page in pages.chain([project("README.md")]) {
        let text = fs::read_to_string(&page).unwrap();
        for block in text.split("```console").skip(1).map(|rest| rest.split("```").next().unwrap())
        {
            for (command, shown) in block
                .split("\n$ ")
                .skip(1)
                .map(|example| example.split_once('\n').unwrap_or((example, "")))
            {
                let mut shell = std::process::Command::new("sh");
                shell
                    .args(["-c", &format!("exec 2>&1; {command}")])
                    .env("PATH", &path)
                    .current_dir(project(""));
                let printed = support::run(&mut shell, "");
                let line = |line| {
                    if line == "…" { "(?:.*\n)*".into() } else { regex::escape(line) + "\n" }
                };
                let pattern = format!("^{}$", shown.lines().map(line).collect::<String>());
                assert!(
                    regex::Regex::new(&pattern).unwrap().is_match(printed.text()),
                    "{}: {command}\n{}",
                    page.display(),
                    printed.text()
                );
                examples += 1;
            }
        }
    }
    assert!(examples >= 5);
}
