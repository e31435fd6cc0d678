//! The man page, the completions and the manual stay in step with the program.

use std::fs;
use std::path::{Path, PathBuf};

use clap_complete::Shell;
use regex::Regex;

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

pub fn text_of(relative: &str) -> String {
    fs::read_to_string(project(relative)).expect(relative)
}

pub fn page(name: &str) -> String {
    text_of(&format!("docs/{name}.md"))
}

/// The README and the pages under `docs/`.
fn pages() -> Vec<PathBuf> {
    let files = fs::read_dir(project("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = files.filter(|page| page.extension().is_some_and(|it| it == "md"));
    pages.chain([project("README.md")]).collect()
}

fn whole_manual() -> String {
    pages().iter().map(|page| fs::read_to_string(page).unwrap()).collect()
}

/// The text of a page without its blocks of code.
fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

/// The anchors that GitHub gives to the headings of a page.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let title = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.chars().filter(|&it| it.is_alphanumeric() || "-_".contains(it)).collect()
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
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
    let manual = whole_manual();
    for flag in trace_symbolizer::command().get_arguments().filter_map(clap::Arg::get_long) {
        assert!(manual.contains(&format!("`--{flag}")), "--{flag}");
    }
}

/// Words are counted as `wc -w` counts them.
#[test]
fn the_manual_has_at_most_18_000_words() {
    let words = whole_manual().split_whitespace().count();
    assert!(words <= 18_000, "{words} words");
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let mut links = 0;
    for page in pages().into_iter().chain([project("CHANGELOG.md")]) {
        for found in link.captures_iter(&prose(&page)) {
            let target = match &found[1] {
                "" => page.clone(),
                path => page.with_file_name(path),
            };
            let has_anchor = |it: regex::Match<'_>| anchors(&target).contains(&it.as_str().into());
            let is_sound = target.exists() && found.get(2).is_none_or(has_anchor);
            assert!(is_sound, "{}: {}", page.display(), &found[0]);
            links += 1;
        }
    }
    assert!(links > 50);
}

#[test]
fn the_readme_lists_every_page() {
    let readme = text_of("README.md");
    for page in pages().iter().filter(|page| !page.ends_with("README.md")) {
        let name = page.file_stem().unwrap().to_str().unwrap();
        assert!(readme.contains(&format!("| [{name}](docs/{name}.md) |")), "{name}");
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
    let path = std::env::join_paths([
        Path::new(support::PROGRAM).parent().unwrap(),
        Path::new("/usr/bin"),
        Path::new("/bin"),
    ])
    .unwrap();
    let mut examples = 0;
    for page in pages() {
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
                    Regex::new(&pattern).unwrap().is_match(printed.text()),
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
