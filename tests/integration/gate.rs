//! The manual's CI recipes, followed to the letter on a real CMake project.

use std::process::Command;

use crate::support::sarif::entries_in;
use crate::support::{Output, Workshop, downloaded, expected_places, tool};

/// Each planted bug's marker, and how often a run meets it.
const PLANTED: [(&str, u64); 5] = [
    ("use_after_free", 3),
    ("rank_faults", 2),
    ("first_overflow", 1),
    ("second_overflow", 1),
    ("assertion", 1),
];

/// The first block of code after `title` in the manual.
fn recipe(title: &str) -> String {
    let (_, rest) = include_str!("../../docs/ci.md").split_once(title).expect(title);
    rest.split("```").nth(1).unwrap().split_once('\n').unwrap().1.to_owned()
}

/// The shell scripts that the Python expression `scripts` finds in a YAML recipe called `it`.
fn scripts_in(yaml: &str, scripts: &str) -> Vec<String> {
    let program = format!(
        "import json, sys, ruamel.yaml\nit = ruamel.yaml.YAML().load(sys.stdin)\nprint(json.dumps({scripts}))"
    );
    let output = tool(Command::new(downloaded("python/bin/python")).args(["-c", &program]), yaml);
    serde_json::from_str(output.text()).unwrap()
}

fn place(marker: &str) -> String {
    expected_places("gate", marker).remove(0)
}

struct Project(Workshop);

impl Project {
    fn built_with(flags: &str) -> Self {
        let project = Self(Workshop::with("gate"));
        project.rebuild(flags);
        project
    }

    fn rebuild(&self, flags: &str) {
        self.0.shell(&format!(
            "cmake -B build -DCMAKE_CXX_FLAGS='{flags}' && cmake --build build -j2"
        ));
    }

    /// CI services run a script with `-e`, as this does.
    fn run(&self, script: &str) -> Output {
        let jq = downloaded("conda/bin");
        self.0.try_shell(&format!(
            "export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 GITHUB_STEP_SUMMARY=step.md\n\
             PATH={}:$PATH\n{script}",
            jq.display()
        ))
    }

    /// Whether the job passes, and what it prints. Every step runs, as `!cancelled()` has it.
    fn github(&self) -> (bool, String) {
        let steps = "[step['run'] for step in it['jobs']['test']['steps'] if 'run' in step]";
        let steps = scripts_in(&recipe("### GitHub Actions"), steps);
        let outputs: Vec<Output> = steps.iter().map(|step| self.run(step)).collect();
        (outputs.iter().all(|it| it.code == Some(0)), outputs.iter().map(Output::text).collect())
    }

    fn gitlab(&self) -> Output {
        self.run(&scripts_in(&recipe("### GitLab"), "it['test']['script']").join("\n"))
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path(name)).unwrap()
    }
}

/// Each row of a summary: its place, its count, and the word before its kind.
fn rows(output: &Output) -> Vec<(String, u64, String)> {
    let row = regex::Regex::new(r"(?m)^ +(\d+)  (?:(new|known): )?.*\n {8}source +(\S+)").unwrap();
    let state = |found: &regex::Captures<'_>| found.get(2).map_or("", |it| it.as_str()).to_owned();
    let rows = row.captures_iter(output.text());
    rows.map(|found| (found[3].to_owned(), found[1].parse().unwrap(), state(&found))).collect()
}

fn planted_rows(state: &str) -> Vec<(String, u64, String)> {
    PLANTED.map(|(marker, count)| (place(marker), count, state.to_owned())).into()
}

/// ctest's order of tests decides among rows of one count.
fn sorted<T: Ord>(mut rows: Vec<T>) -> Vec<T> {
    rows.sort();
    rows
}

#[test]
#[ignore = "needs actionlint and the validator from .ci/reports.sh"]
fn the_workflows_in_the_manual_are_valid() {
    tool(Command::new(downloaded("conda/bin/actionlint")).arg("-"), recipe("### GitHub Actions"));
    let mut validator = Command::new(downloaded("python/bin/check-jsonschema"));
    validator.args(["--builtin-schema", "gitlab-ci", "--default-filetype", "yaml", "-"]);
    tool(&mut validator, recipe("### GitLab"));
}

#[test]
#[ignore = "needs cmake, GoogleTest, Open MPI and the tools from .ci/reports.sh"]
fn a_green_run_with_death_tests_passes_every_recipe() {
    let project = Project::built_with("");
    for output in [project.run(&recipe("### ctest")), project.gitlab()] {
        assert_eq!(output.code, Some(0), "{}{}", output.text(), output.stderr);
        assert!(output.text().contains("No crashes"), "{}", output.text());
    }
    assert!(project.read("test.log").contains("[       OK ] BankDeathTest.Overrun"));
    let (passes, printed) = project.github();
    assert!(passes && !printed.contains("::error"), "{printed}");
}

#[test]
#[ignore = "needs cmake, GoogleTest, Open MPI and the tools from .ci/reports.sh"]
fn each_planted_bug_is_reported_once_and_a_baseline_lets_only_a_new_one_fail() {
    let project = Project::built_with("-DPLANTED");
    for output in [project.run(&recipe("### ctest")), project.gitlab()] {
        assert_eq!(output.code, Some(1), "{}", output.stderr);
        assert_eq!(sorted(rows(&output)), sorted(planted_rows("")), "{}", output.text());
        assert!(output.text().contains("tests      Cart.Price, Prices.Again, Prices.First\n"));
    }

    let (passes, printed) = project.github();
    assert!(!passes);
    let results = entries_in(&project.read("crashes.sarif"));
    for (marker, count) in PLANTED {
        let place = place(marker);
        let annotation = format!("::error file={},", place.replace(':', ",line="));
        assert_eq!(printed.matches(&annotation).count(), 1, "{printed}");
        for table in ["step.md", "crashes.md"].map(|name| project.read(name)) {
            assert_eq!(table.matches(&format!("| `{place}` |")).count(), 1, "{table}");
        }
        let counts = results.iter().filter(|it| it.place == place).map(|it| it.count);
        assert_eq!(counts.sum::<u64>(), count, "{place}");
    }

    // ctest cuts the output of a test that passes, where the overflows are, unless it is told not to.
    project.run("ASAN_OPTIONS=symbolize=0 ctest --test-dir build --output-junit ../junit.xml --test-output-size-passed 99999");
    let junit = project.run("symbolize -i build/ junit.xml --summary && xmllint --noout junit.xml");
    assert_eq!((junit.code, rows(&junit).len()), (Some(0), PLANTED.len()), "{}", junit.text());
    assert!(project.read("junit.xml").contains("std::allocator&lt;int&gt;"));

    let shard = recipe("### A large archive");
    project.run(&format!(
        "mkdir logs; cp test.log logs/a; cp test.log logs/b; JOBS=3; for JOB in 0 1 2; do\n{shard}done"
    ));
    assert!(project.run(&recipe("a last job adds the counts up")).text().starts_with("4\t"));

    assert_eq!(project.run(&recipe("Write the baseline once")).code, Some(0));
    let gate = recipe("In each later run");
    let known = project.run(&gate);
    assert_eq!((known.code, sorted(rows(&known))), (Some(0), sorted(planted_rows("known"))));

    project.0.shell("sed -i '1i // Every line moves down.' halo.cpp");
    project.rebuild("-DPLANTED -DONE_MORE");
    let one_more = project.run(&gate);
    let new: Vec<_> = rows(&one_more).into_iter().filter(|(.., state)| state == "new").collect();
    assert_eq!((one_more.code, new), (Some(1), vec![(place("newly_planted"), 1, "new".into())]));
}

/// A project that needs no compiler of CMake's, with `tests` in its `CMakeLists.txt`.
fn configured(workshop: &Workshop, tests: &str) {
    let start = "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\nenable_testing()";
    std::fs::write(workshop.path("CMakeLists.txt"), format!("{start}\n{tests}\n")).unwrap();
    workshop.shell("rm -rf build; cmake -B build");
}

#[test]
#[ignore = "needs cmake"]
fn the_baseline_recipe_fails_on_all_but_a_known_crash() {
    let workshop = Workshop::with("verdicts");
    workshop.shell("cc -g -fsanitize=address shop.c -o shop");
    let known = "add_test(NAME known COMMAND ${CMAKE_SOURCE_DIR}/shop freed)\n";
    configured(&workshop, known);
    workshop.try_shell(&recipe("### ctest"));
    workshop.shell(&recipe("Write the baseline once"));
    let gate = recipe("In each later run");
    workshop.shell(&gate);
    for (tests, cause) in [
        ("add_test(NAME t COMMAND false)", "test t failed"),
        (
            "add_test(NAME t COMMAND sleep 60)\nset_tests_properties(t PROPERTIES TIMEOUT 0.1)",
            "test t timed out",
        ),
        ("add_test(NAME t COMMAND no-such-program)", "test t could not be run"),
    ] {
        configured(&workshop, &format!("{known}{tests}"));
        let output = workshop.try_shell(&gate);
        assert!(
            output.code == Some(1) && output.text().contains(cause),
            "{tests}: {}",
            output.text()
        );
    }
    // Here ctest finds no tests, is killed by its test, finds no build, and prints nothing at all.
    configured(&workshop, "");
    assert_eq!(workshop.try_shell(&gate).code, Some(1));
    configured(&workshop, "add_test(NAME t COMMAND sh -c \"kill -KILL $PPID\")");
    for before in ["", "rm -r build; mkdir build", "rm -r build", "mkdir build; ctest() { true; }"]
    {
        assert_eq!(workshop.try_shell(&format!("{before}\n{gate}")).code, Some(1), "{before}");
    }
}

#[test]
#[ignore = "needs cmake and clang-22 with its sanitizers"]
fn a_projects_suppressions_work_under_the_recipes() {
    let manual = include_str!("../../docs/ci.md");
    assert!(manual.split("```").skip(1).step_by(2).all(|code| !code.contains("symbolize=0")));
    let workshop = Workshop::with("gate");
    workshop.shell("echo leak:vendor_cache >leaks; echo race:vendor_count >races");
    let suppress =
        "export LSAN_OPTIONS=suppressions=$PWD/leaks TSAN_OPTIONS=suppressions=$PWD/races";
    let tests = ["address", "thread"]
        .map(|it| format!("add_test(NAME {it} COMMAND ${{CMAKE_SOURCE_DIR}}/{it})\n"));
    configured(&workshop, &tests.concat());
    for compiler in ["gcc", "clang-22"] {
        workshop.shell(&format!(
            "for it in address thread; do {compiler} -g -fsanitize=$it vendor.c -o $it; done"
        ));
        let unsuppressed = workshop.try_shell(&recipe("### ctest"));
        for bug in ["memory-leak in vendor_cache", "data race in vendor_count"] {
            assert!(unsuppressed.text().contains(bug), "{compiler}: {}", unsuppressed.text());
        }
        let suppressed = workshop.shell(&format!("{suppress}\n{}", recipe("### ctest")));
        assert!(suppressed.text().contains("No crashes"), "{compiler}: {}", suppressed.text());
    }
}

#[test]
#[ignore = "needs pytest"]
fn the_pytest_recipe_keeps_asans_report_and_a_lost_one_still_counts() {
    let workshop = Workshop::with("verdicts");
    workshop.shell("mkdir build; gcc -g -fsanitize=address -shared -fPIC shop.c -o libshop.so");
    let run = |tests: &str, script: &str| {
        workshop.try_shell(&format!(
            "PATH=$PATH:/usr/bin; export PYTEST_ADDOPTS='-k {tests}'\n{script}"
        ))
    };
    let pytest = recipe("### pytest");
    assert_eq!(run("passes", &pytest).code, Some(0));
    assert_eq!(run("fails", &pytest).code, Some(1));
    let kept = run("freed", &pytest);
    assert_eq!(
        (kept.code, rows(&kept)),
        (Some(1), vec![(expected_places("verdicts", "freed").remove(0), 1, String::new())])
    );
    let (lost, twice) =
        (run("freed", &pytest.replace("--capture=sys", "")), run("faults", &pytest));
    for (output, kind, test) in [
        (kept, "heap-use-after-free", "freed"),
        (lost, "no-verdict", "freed"),
        (twice, "SIGSEGV", "faults"),
    ] {
        let text = output.text();
        assert!(text.starts_with("1 crash\n") && text.contains(&format!("1  {kind}")), "{text}");
        assert!(text.contains(&format!("tests      test_ways.py::test_{test}\n")), "{text}");
    }
}
