//! Only the build that ran is used, wherever it lies.

use super::{BUILD, Morgue, POKE, addresses, field};

const EDIT: &str = "sed -i 's/poke/innocent/g; s/steps++/steps += 300, steps ^= 7/' crash.c";

#[track_caller]
fn assert_refused(morgue: &Morgue, arguments: &str) {
    let output = morgue.try_shell(&format!("symbolize --fail-on crash {arguments}"));
    assert_eq!(output.code, Some(1), "{}", output.stderr);
    assert!(!output.text().contains("crash.c"), "{}", output.text());
    assert!(output.text().contains("ends here: it takes the build of app that ran"));
    assert_eq!(field(&morgue.traces(arguments)[0], "reason"), ["wrong_build"]);
}

#[test]
#[ignore = "needs gdb"]
fn a_rebuilt_program_is_not_used_and_the_one_that_ran_is_found_or_fetched() {
    let morgue = Morgue::after(&format!(
        "{BUILD}; dump c ./app; id=$(readelf -n app | sed -n 's/.*Build ID: //p')
        mkdir -p kept/v1 server/buildid/$id; cp app kept/v1/renamed; cp app server/buildid/$id/executable
        {EDIT}; {BUILD}"
    ));
    assert_refused(&morgue, "app c");
    let traces = morgue.assert_crashed_in("kept c", POKE);
    assert_eq!(field(&traces[0], "verified_by")[0], "build_id");
    let fetched = morgue.shell(
        "DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/cache symbolize --fetch --format json c",
    );
    assert_eq!(addresses(&fetched.json()[0]), addresses(&traces[0]));
}

#[test]
#[ignore = "needs gdb, qemu-user and a compiler for AArch64"]
fn without_a_build_id_the_dumps_memory_tells_the_builds_apart() {
    let arm = "aarch64-linux-gnu-gcc -g -O2 -pthread crash.c -o app";
    for (build, dump) in [
        (format!("{BUILD} -Wl,--build-id=none"), "dump c ./app"),
        (arm.to_owned(), "arm_dump c app"),
        (format!("{arm} -static"), "arm_dump c app"),
    ] {
        // The rebuild is made to look older than the dump, so that its time gives nothing away.
        let morgue = Morgue::after(&format!(
            "{build}; {dump}; mkdir kept; cp -p app kept; {EDIT}; {build}; touch -r kept/app app"
        ));
        assert_refused(&morgue, "app c");
        morgue.assert_crashed_in("kept c", POKE);
        morgue.assert_crashed_in(". c", POKE);
        let both = morgue.text("app kept c");
        assert!(both.contains(" in poke ") || !both.contains("crash.c"), "{both}");
        // Only its time tells of a rebuild whose lines have moved, and whose code has not.
        morgue.shell("cp kept/app app; touch -d '1 hour ago' c");
        assert_refused(&morgue, "app c");
    }
}
