//! What speaks against a file besides its calls, and what must not.

use std::fs::File;
use std::time::{Duration, SystemTime};

use crate::support::{Workshop, expected_places};

const CHAIN: &str = "inner middle outer main";
const NOTHING: [&str; 0] = [];

fn places(chain: &str) -> Vec<String> {
    expected_places("trust", chain)
}

/// Makes it seem that the files were written that many hours ago.
fn age(workshop: &Workshop, hours: u64, names: &[&str]) {
    for name in names {
        let file = File::options().write(true).open(workshop.path(name)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(3600 * hours)).unwrap();
    }
}

fn assert_own_line_is_a_clue(compiler: &str) {
    for level in ["-O0", "-O2", "-Os"] {
        let workshop = Workshop::with("trust");
        let build = format!("{compiler} -g {level} -Wl,--build-id=none checks.c report.c -o app");
        workshop.shell(&format!("{build}; for n in 1 2 3; do ./app $n 2>$n.log; done"));
        for (log, check) in [(1, "first_check"), (2, "second_check"), (3, "long_check")] {
            let found = workshop.places(&format!(". {log}.log"));
            assert!(
                found.ends_with(&places(&format!("{check} checks_main"))),
                "{build}: {found:?}"
            );
        }
        // The calls stay where they were, and so only the assertion's own line can tell.
        workshop.shell(&format!("sed -i '1i // One more line.' checks.c; {build}; touch *.log"));
        let output = workshop.shell("symbolize . 1.log");
        assert!(!output.text().contains(" in check"), "{build}: {}", output.text());
        assert!(
            output.stderr.contains("the log names line 15, and it has that frame on"),
            "{}",
            output.stderr
        );
    }
}

#[test]
fn an_assertions_line_has_to_agree_with_its_frame() {
    assert_own_line_is_a_clue("cc");
}

#[test]
#[ignore = "needs clang"]
fn an_assertion_of_several_lines_agrees_with_its_frame() {
    assert_own_line_is_a_clue("clang");
}

#[test]
#[ignore = "needs UBSan"]
fn ubsans_line_has_to_agree_with_its_frame() {
    for compiler in ["gcc", "clang"] {
        let workshop = Workshop::with("trust");
        let build = format!(
            "{compiler} -g -fsanitize=undefined -Wl,--build-id=none checks.c report.c -o app"
        );
        workshop
            .shell(&format!("{build}; UBSAN_OPTIONS=symbolize=0:print_stacktrace=1 ./app 4 2>log"));
        workshop.assert_resolves(". log", "overflow checks_main");
        workshop.shell(&format!("sed -i 1d checks.c; {build}; touch log"));
        assert_eq!(workshop.places(". log"), NOTHING, "{compiler}");
    }
}

#[test]
fn a_rebuild_that_only_moved_comments_answers_with_its_own_lines() {
    let workshop = Workshop::with("trust");
    workshop.shell("sed 1d chain.c >old.c; cc -g old.c report.c -o app; ./app 2>log; cc -g chain.c report.c -o app");
    age(&workshop, 1, &["log"]);
    assert_eq!(workshop.places(". log"), places(CHAIN));
}

#[test]
fn a_debug_file_alone_is_checked_by_its_call_sites() {
    let workshop = Workshop::with("trust");
    workshop.shell(
        r#"build() { cc -g -O2 -Wl,--build-id=none $2 report.c -o app; mkdir $1; objcopy --only-keep-debug app $1/app.debug; }
        build right chain.c; ./app 2>log
        sed 's/report(); /steps = 7, steps = 8, steps = 9, report(); /' chain.c >edited.c
        build wrong edited.c; rm app; touch log"#,
    );
    workshop.assert_resolves("right log", CHAIN);
    assert!(!workshop.shell("symbolize right log").stderr.contains("unverified"));
    let wrong = workshop.shell("symbolize wrong log");
    assert!(!wrong.text().contains("edited.c"), "{}", wrong.text());
    assert!(wrong.stderr.contains("wrong/app.debug is not the build that ran"), "{}", wrong.stderr);
}

/// A program at fixed addresses, and gdb's line for a stop `distance` bytes into its function `inner`.
#[cfg(target_arch = "x86_64")]
fn stop_in_inner(distance: u64) -> Workshop {
    let workshop = Workshop::with("trust");
    workshop.shell(&format!(
        r#"cc -g -no-pie -fcf-protection=none chain.c report.c -o app
        printf 'Program received signal SIGSEGV, Segmentation fault.\n0x%016x in ?? ()\n' \
            $((0x$(nm app | awk '$3 == "inner" {{ print $1 }}') + {distance})) >log"#
    ));
    workshop
}

#[cfg(target_arch = "x86_64")]
#[test]
fn an_exact_address_has_to_begin_an_instruction() {
    // The function starts with `push %rbp`, of one byte, and `mov %rsp,%rbp`, of three.
    assert_eq!(stop_in_inner(4).places("app log"), places("inner"));
    let output = stop_in_inner(2).shell("symbolize app log");
    assert!(output.text().ends_with("in ?? ()\n"), "{}", output.text());
    assert!(output.stderr.contains("no instruction begins at"), "{}", output.stderr);
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_file_that_is_newer_than_its_log_has_to_be_proved() {
    let workshop = stop_in_inner(4);
    age(&workshop, 1, &["log"]);
    for arguments in ["app log", "app <log"] {
        let output = workshop.shell(&format!("symbolize {arguments}"));
        assert!(output.text().ends_with("in ?? ()\n"), "{}", output.text());
        assert!(output.stderr.contains("it is newer than the log"), "{}", output.stderr);
    }
    assert_eq!(workshop.places("app log --no-verify"), places("inner"));
    age(&workshop, 2, &["app"]);
    assert_eq!(workshop.places("app log"), places("inner"));

    workshop.shell("./app 2>whole; mkdir copy; mv app copy; touch copy/app");
    age(&workshop, 1, &["whole"]);
    assert_eq!(workshop.places("copy whole"), places(CHAIN));
}

#[test]
fn a_rebuild_in_a_folder_does_not_win_over_the_build_at_the_logs_own_path() {
    let workshop = Workshop::with("trust");
    workshop.shell(
        r#"mkdir ran newer; cc -g chain.c report.c -o ran/app; "$PWD/ran/app" 2>log
        cc -g -Dmiddle=innocent chain.c report.c -o newer/app"#,
    );
    let shown = |script: &str| workshop.shell(script).text().to_owned();
    let names = |text: String| [" in middle ", " in innocent "].map(|name| text.contains(name));
    age(&workshop, 2, &["ran/app"]);
    age(&workshop, 1, &["log"]);
    assert_eq!(names(shown("symbolize newer log")), [true, false]);
    // A pipe has no time, so nothing tells which of them ran.
    assert_eq!(names(shown("cat log | symbolize newer")), [false, false]);
    age(&workshop, 0, &["ran/app"]);
    age(&workshop, 2, &["newer/app"]);
    assert_eq!(names(shown("symbolize newer log")), [false, true]);
}

#[test]
fn a_build_id_above_a_trace_chooses_and_refuses_builds() {
    let workshop = Workshop::with("trust");
    workshop.shell(
        r#"mkdir ran other; cc -g -Wl,--build-id chain.c report.c -o ran/app
        cc -g -Wl,--build-id -Dmiddle=innocent chain.c report.c -o other/app
        echo "(version 2.1, build id: $(readelf -n ran/app | awk '/Build ID/ { print $3 }')) giving up" >id
        ran/app 2>&1 | sed s,^ran,/ci, >stack; cat id stack >named
        { cat id; sed -E 's/.*\[0x(.*)\]/depth \1/' stack; } >unknown"#,
    );
    for log in ["named", "unknown"] {
        assert_eq!(workshop.places(&format!("ran other {log}")), places(CHAIN), "{log}");
        assert_eq!(workshop.places(&format!("other {log}")), NOTHING, "{log}");
    }
    let traces = workshop.shell("symbolize ran named --format json");
    assert_eq!(traces.frames_in("app")[0]["verified_by"], "build_id");
}

#[test]
#[ignore = "needs g++ and its ASan"]
fn junk_at_the_end_of_a_stack_does_not_refuse_the_file() {
    let workshop = Workshop::with("trust");
    workshop.shell("g++ -g -O1 -fsanitize=address junk.cpp -o app; ASAN_OPTIONS=symbolize=0 ./app 2>log || true");
    let output = workshop.shell("symbolize . log");
    assert!(output.stderr.contains("no call comes before it"), "no junk: {}", output.text());
    assert_eq!(workshop.places(". log")[..2], places("junk_read junk_main"));
    let (_, allocation) = output.text().split_once("previously allocated").unwrap();
    assert!(allocation.contains("_M_realloc_insert"), "{allocation}");
}
