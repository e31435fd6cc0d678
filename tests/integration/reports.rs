//! `--summary`, `--fail-on` and the report formats.

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::support::{downloaded, expected_places, path_in, read, symbolize, testdata, tool};

const UAF: &str = "sanitizers/clang/uaf.offline.log";
const SEGV: &str = "sanitizers/clang/segv.offline.log";

/// Each field of this report tries to end itself, and to start a command or markup.
const HOSTILE: &str = "==7==ERROR: AddressSanitizer: a%0A::x,line=9|`<b> on ##[error] ``` \r::stop\n\
    \x20   #0 0x55d0c41b2000 in ::warning::[x](y)\\|``{0} /a,b:c %0A/##vso[x]#?.c:3:1\n";

/// Three logs, whose sources lie in the working folder.
fn report(flags: &[&str]) -> String {
    let map = format!("/src={}", testdata("").display());
    let arguments = [&["sanitizers/clang", SEGV, UAF, UAF, "--path-map", &map], flags].concat();
    let output = symbolize(arguments, "");
    assert_eq!(output.code, Some(0), "{}", output.stderr);
    output.text().to_owned()
}

fn place(marker: &str) -> String {
    format!("sanitizers/{}", expected_places("sanitizers", marker)[0])
}

fn format_of(format: &str, log: &str) -> String {
    symbolize(["--format", format], log).text().to_owned()
}

#[test]
fn the_summary_follows_the_log_with_the_most_frequent_first() {
    let text = report(&["--summary"]);
    let summary = text.strip_prefix(&report(&[])).unwrap();
    let lines = summary.lines().filter(|line| !line.is_empty() && !line.contains("signature"));
    let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    let expected = [
        "3 crashes, 2 distinct",
        "2 heap-use-after-free in peek",
        &format!("source {}", place("uaf_peek")),
        &format!("first {UAF}:2"),
        &format!("logs {UAF}:2, {UAF}:2"),
        "1 SEGV in poke",
        &format!("source {}", place("segv_poke")),
        &format!("first {SEGV}:3"),
    ];
    assert_eq!(lines.map(words).collect::<Vec<_>>(), expected);
    assert_eq!(format_of("github", summary), "", "a summary is no crash");
}

#[test]
fn reports_point_at_the_users_line_from_the_working_folder() {
    let (file, line) =
        place("uaf_peek").split_once(':').map(|(a, b)| (a.into(), b.into())).unwrap();
    let (file, line): (String, String) = (file, line);
    let github = report(&["--format", "github"]);
    assert!(github.starts_with(&format!("::error file={file},line={line},")), "{github}");
    assert_eq!(github.lines().count(), 2);
    let row = format!("| 2 | `heap-use-after-free in peek` | `{file}:{line}` | `{UAF}:2` |");
    assert!(report(&["--format", "markdown"]).contains(&row));

    let sarif: Value = serde_json::from_str(&report(&["--format", "sarif"])).unwrap();
    let result = &sarif["runs"][0]["results"][0];
    let physical = &result["locations"][0]["physicalLocation"];
    assert_eq!(physical["artifactLocation"]["uri"], *file);
    assert_eq!(physical["region"]["startLine"].to_string(), line);
    let stacks = result["stacks"].as_array().unwrap();
    let roles: Vec<_> = stacks.iter().map(|stack| &stack["message"]["text"]).collect();
    assert_eq!(roles, ["fault", "freed", "allocated"]);
}

#[test]
fn with_a_report_in_a_file_the_log_goes_to_standard_output() {
    let folder = tempfile::tempdir().unwrap();
    let file = path_in(&folder, "report");
    for format in ["json", "sarif", "github", "markdown", "html"] {
        assert_eq!(report(&["--format", format, "-o", &file]), report(&[]));
        assert_eq!(fs::read_to_string(&file).unwrap(), report(&["--format", format, "--summary"]));
    }
}

#[test]
fn fail_on_sets_the_exit_status() {
    let code = |arguments: &[&str]| symbolize(arguments, "").code;
    let (build, bare) = ("matrix/gcc-O0-pie", "matrix/gcc-O0-pie/symbols.log");
    assert_eq!(code(&["--fail-on", "crash", UAF]), Some(1));
    assert_eq!(code(&["--fail-on", "crash", bare]), Some(0));
    assert_eq!(code(&["--fail-on", "crash", "--fail-on", "unresolved", bare]), Some(1));
    assert_eq!(code(&["--fail-on", "unresolved", build, bare]), Some(0));
    assert_eq!(code(&["--fail-on", "crash", UAF, "gone.log"]), Some(2));
}

#[test]
fn text_from_a_log_stays_in_its_field() {
    let github = format_of("github", HOSTILE);
    let (properties, _) = github.strip_prefix("::error ").unwrap().split_once("::").unwrap();
    let names = properties.split(',').map(|property| property.split('=').next().unwrap());
    assert_eq!(names.collect::<Vec<_>>(), ["file", "line", "col", "title"]);
    assert!(github.lines().count() == 1 && github.contains("a%250A"), "{github}");

    let markdown = format_of("markdown", HOSTILE);
    let row = markdown.lines().find(|line| line.starts_with("| 1 ")).unwrap();
    assert_eq!(row.replace(r"\\", "").replace(r"\|", "").matches('|').count(), 6, "{row}");
    let fences: Vec<_> = markdown.lines().filter(|line| line.starts_with('`')).collect();
    assert_eq!(fences, ["````text", "````"]);

    let summary = symbolize(["--summary", "--format", "json"], HOSTILE);
    let [sarif, html] = ["sarif", "html"].map(|format| format_of(format, HOSTILE));
    let others = [markdown, sarif, html, summary.text().into(), summary.stderr];
    for text in others.iter().chain([&github]) {
        assert!(
            !text.contains("##[") && !text.contains("##vso[") && !text.contains('\r'),
            "{text}"
        );
    }
    assert!(!others.concat().lines().any(|line| line.trim_start().starts_with("::")));
}

#[test]
#[ignore = "needs the schema and the validator from .ci/reports.sh"]
fn sarif_fits_its_schema() {
    let producers = fs::read_dir(testdata("producers/logs")).unwrap();
    let logs = producers.map(|entry| fs::read(entry.unwrap().path()).unwrap());
    let many = String::from_utf8_lossy(&logs.collect::<Vec<_>>().concat()).into_owned();
    let logs = [HOSTILE, "", "Aborted\n", &read("sanitizers/gcc/race.online.log"), &many];
    let reports = logs.map(|log| format_of("sarif", log));
    let with_baseline = ["--format", "sarif", "--baseline", "released/baseline.txt"];
    let failed = symbolize(with_baseline, read("verdicts/logs/ctest-both.log")).text().to_owned();
    for sarif in reports.into_iter().chain([report(&["--format", "sarif"]), failed]) {
        let mut validator = Command::new(downloaded("python/bin/check-jsonschema"));
        // One of the schema's patterns has a stray bracket, which JavaScript's rules refuse.
        validator.args(["--regex-variant", "python"]);
        tool(validator.arg("--schemafile").arg(downloaded("sarif-schema.json")).arg("-"), sarif);
    }
}

#[test]
fn the_summary_can_be_had_without_the_log() {
    let summary = report(&["--format", "summary"]);
    assert!(summary.starts_with("3 crashes, 2 distinct\n"), "{summary}");
    assert_eq!(report(&["--summary"]), format!("{}\n{summary}", report(&[])));
}

#[test]
fn each_bug_lists_the_logs_that_hit_it() {
    let folder = tempfile::tempdir().unwrap();
    let crash = read("sanitizers/gcc/uaf.online.log");
    for (name, log) in
        [("one", crash.clone()), ("quiet", "fine\n".into()), ("two", format!("\n{crash}{crash}"))]
    {
        fs::write(folder.path().join(format!("{name}.log")), log).unwrap();
    }
    let report = |format| {
        let mut command = crate::support::command(["--logs", ".", "--format", format]);
        tool(command.current_dir(&folder), "").text().to_owned()
    };
    for format in ["summary", "github", "markdown", "html"] {
        let text = report(format);
        assert!(text.contains("one.log:2") && text.contains("two.log:3"), "{text}");
        assert!(!text.contains("quiet.log"), "{text}");
    }
    let sarif: Value = serde_json::from_str(&report("sarif")).unwrap();
    assert_eq!(
        sarif["runs"][0]["results"][0]["properties"]["logs"],
        serde_json::json!([{"uri": "one.log", "line": 2, "count": 1}, {"uri": "two.log", "line": 3, "count": 2}])
    );
}

#[test]
fn the_markdown_report_fits_githubs_limit_and_says_what_it_left_out() {
    let long = "x".repeat(480);
    let crash = |number: usize, depth: usize| {
        let frame = |at| {
            format!("    #{at} 0x55d0c41b2000 in f{number}_{at}{long} /{long}/a{number}.c:1\n")
        };
        format!(
            "==7==ERROR: AddressSanitizer: SEGV on 0x10\n{}\n",
            (0..depth).map(frame).collect::<String>()
        )
    };
    let log: String =
        (0..2000).map(|number| crash(number, if number < 60 { 16 } else { 1 })).collect();
    let folder = tempfile::tempdir().unwrap();
    let known = path_in(&folder, "known");
    let absent: String = (0..200).map(|number| format!("panic | {long} | b{number}.c\n")).collect();
    let entries: String = (0..1999).map(|number| format!("SEGV | * | a{number}.c\n")).collect();
    fs::write(&known, format!("# symbolize baseline v2\n{entries}{absent}")).unwrap();
    let output = symbolize(["--format", "markdown", "--baseline", &known], log);
    let text = output.text();
    assert!((900 << 10..1 << 20).contains(&text.len()), "{}", text.len());
    let (rows, stacks) = (text.matches("\n| 1 | ").count(), text.matches("\n### ").count());
    assert!(text.contains(&format!("The table leaves out {} more bugs", 2000 - rows)));
    assert!(text.contains(&format!("The stacks of {} more bugs are left out", 2000 - stacks)));
    assert!(text.contains(&format!("- and {} more, ", 200 - text.matches("\n- `panic").count())));
    assert_eq!(text.matches(" | new |\n").count(), 1, "the new bug is the last, and is kept");
    assert!(text.contains("\n### `SEGV in f1999_"));
}
