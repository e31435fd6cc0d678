//! A dump is to reports, gates and the library what a log is.

use std::fs;

use trace_symbolizer::Symbolizer;

use super::{BUILD, Morgue};
use crate::support::expected_places;

#[test]
#[ignore = "needs gdb"]
fn the_text_reads_back_as_the_same_crash() {
    let morgue = Morgue::after(BUILD);
    for how in ["poke", "handler", "null", "generated", "vdso", "overflow"] {
        morgue.shell(&format!(
            "ulimit -s 512; GDB='handle SIGSEGV {}' dump c ./app {how}; symbolize c >text",
            if how == "handler" { "nostop pass" } else { "stop" }
        ));
        assert_eq!(morgue.text("text"), fs::read_to_string(morgue.0.path("text")).unwrap());
        let crash = morgue.traces("c")[0]["crash"].clone();
        assert!(crash["signature"].is_string());
        assert_eq!(
            morgue.shell("mv app away; symbolize --format json text; mv away app").json()[0]["crash"],
            crash,
            "{how}"
        );
    }
}

#[test]
#[ignore = "needs gdb"]
fn gates_and_the_library_take_a_dump_and_nothing_overwrites_it() {
    let morgue = Morgue::after(&format!(
        "{BUILD}; mkdir logs; dump logs/c ./app; dump other ./app null; gzip -1 logs/c; cp logs/c.gz kept
        symbolize --logs logs --format baseline -o known >/dev/null"
    ));
    let status =
        |arguments: &str| morgue.try_shell(&format!("symbolize {arguments}")).code.unwrap();
    assert_eq!(status("logs/c.gz --baseline known --fail-on new"), 0);
    assert_eq!(status("other --baseline known --fail-on new"), 1);
    assert_eq!(status("-i --logs logs --fail-on crash"), 1);
    assert_eq!([status("logs/c.gz -o logs/c.gz"), status("other -o logs/c.gz")], [2, 2]);
    morgue.shell("cmp kept logs/c.gz");

    let symbolizer = Symbolizer::builder().build().unwrap();
    let log = symbolizer.unwind_dump(morgue.0.path("kept")).unwrap();
    let [crash] = &symbolizer.filter().crashes(log.as_bytes()).unwrap()[..] else {
        panic!("{log}")
    };
    let line = crash.blamed_frame().unwrap().line().unwrap();
    assert_eq!([format!("crash.c:{line}")], expected_places("dumps", "store")[..]);
    assert_eq!(morgue.traces("kept")[0]["crash"]["signature"], crash.signature().to_string());
}

#[test]
#[ignore = "needs gdb"]
fn a_dump_of_a_living_process_is_no_crash() {
    let morgue = Morgue::after(&format!(
        "{BUILD}; gdb -nx -batch -ex 'break choose' -ex run -ex 'signal SIGSTOP' -ex 'gcore c' app >/dev/null 2>&1"
    ));
    assert!(morgue.text("c --fail-on crash").lines().next().unwrap().ends_with("no crash"));
}

#[test]
#[ignore = "needs gdb and elfutils"]
fn a_death_in_a_log_and_the_core_of_that_process_are_one_crash() {
    let morgue =
        Morgue::after(&format!("{BUILD}; dump a ./app; dump b ./app null; dump c ./app assert"));
    let death = |core: &str, words: &str| {
        let notes = morgue.shell(&format!("eu-readelf -n {core} | grep -m1 -oP ' pid: \\K[0-9]+'"));
        format!("run.sh: line 3: {} {words}      (core dumped) ./app\n", notes.text().trim())
    };
    let summary = |log: &str, cores: &str| {
        fs::write(morgue.0.path("log"), log).unwrap();
        morgue.text(&format!("{cores} log --format summary"))
    };
    let [a, b] = ["a", "b"].map(|core| death(core, "Segmentation fault"));
    let nameless = "Segmentation fault (core dumped)\n";
    for (log, cores, count) in [
        (&*format!("{a}{b}"), "b a", "2 crashes"),
        (nameless, "a", "1 crash"),
        // Another process, another signal, and a death that either core may be of.
        (&a, "b", "2 crashes"),
        (nameless, "c", "2 crashes"),
        (nameless, "a b", "3 crashes"),
    ] {
        assert!(summary(log, cores).starts_with(count), "{log}{}", summary(log, cores));
    }
    let assertion =
        morgue.try_shell("ulimit -c 0; exec ./app assert").stderr + &death("c", "Aborted");
    let told = summary(&assertion, "c");
    assert!(told.starts_with("1 crash") && told.contains("assertion (strcmp"), "{told}");
    assert!(morgue.text("c log --format markdown").contains(&expected_places("dumps", "main")[0]));
    // A log that has the stack already does not count twice.
    let by_gdb = morgue.shell("gdb -nx -batch -ex run -ex bt --args app null 2>&1");
    assert!(summary(by_gdb.text(), "b").starts_with("1 crash"));
}

#[test]
#[ignore = "needs gdb and CMake"]
fn the_manuals_recipe_gives_a_test_its_cores_stack() {
    let (_, rest) = include_str!("../../../docs/ci.md").split_once("### Core dumps").unwrap();
    let recipe = rest.split("```").nth(1).unwrap().strip_prefix("sh").unwrap();
    let morgue = Morgue::after(&format!(
        "mkdir build; {BUILD}; mv app build
        echo \"add_test(loads $PWD/build/app)\" >build/CTestTestfile.cmake
        grep -qx core /proc/sys/kernel/core_pattern || gdb_dump build/core build/app"
    ));
    let output = morgue.try_shell(recipe);
    let text = output.text();
    let (_, summary) = text.split_once("\n1 crash").expect(text);
    assert_eq!(output.code, Some(1));
    assert!(
        summary.contains("loads") && summary.contains(&expected_places("dumps", "store")[0]),
        "{summary}"
    );
}
