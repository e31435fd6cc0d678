//! The traps of one module, as Node, Chromium, Firefox and Wasmtime have printed them.

use super::{assert_crash, assert_refused, bytes_of, survives_damage};
use crate::support::{
    Workshop, assert_resolves, expected_places, folder_with, path_in, places_in_text, read,
    symbolize,
};

const FOLDER: &str = "wasm";
const CHAIN: &str = "poke check<middle outer run";
const LOGS: [&str; 6] = ["node", "node-named", "chromium", "firefox", "wasmtime", "wasmtime-named"];

fn log(name: &str) -> String {
    read(&format!("wasm/logs/{name}.log"))
}

#[test]
fn each_runtimes_frames_resolve_and_are_a_crash() {
    for name in LOGS {
        assert_resolves(FOLDER, &["wasm/app.wasm"], &log(name), CHAIN);
        assert_crash(FOLDER, &["wasm/app.wasm"], &log(name), ("wasm-trap", "poke"));
    }
}

#[test]
fn frames_of_javascript_may_lie_between_a_modules() {
    assert_resolves(FOLDER, &["wasm/app.wasm"], &log("node-detour"), &format!("{CHAIN} detour"));
}

#[test]
fn a_rebuilt_module_is_refused() {
    for name in LOGS {
        assert_refused(FOLDER, &["wasm/rebuilt/app.wasm"], &log(name), "is not the build that ran");
    }
}

#[test]
fn each_frames_index_and_instruction_have_to_fit() {
    let whole = log("node");
    // Another index, an offset inside the store, the instruction before a call, and a call to another function.
    let skipped: String = whole.split_inclusive('\n').filter(|it| !it.contains("[3]")).collect();
    for log in [
        whole.replace("[2]", "[3]"),
        whole.replace(":0x81", ":0x82"),
        whole.replace(":0xc8", ":0xc6"),
        skipped,
    ] {
        assert_ne!(log, whole);
        assert_refused(FOLDER, &["wasm/app.wasm"], &log, "does not fit its code");
    }
}

#[test]
fn a_separate_debug_file_serves_only_its_own_module() {
    for name in LOGS {
        assert_resolves(FOLDER, &["wasm/split"], &log(name), CHAIN);
        assert_resolves(
            FOLDER,
            &["wasm/split/app.wasm", "wasm/split/app.debug.wasm"],
            &log(name),
            CHAIN,
        );
    }
    let stale = folder_with(&[
        ("wasm/split/app.wasm", "app.wasm"),
        ("wasm/rebuilt/app.debug.wasm", "app.debug.wasm"),
    ]);
    assert_refused(FOLDER, &[&path_in(&stale, "")], &log("firefox"), "is stripped");
    assert_refused(FOLDER, &["wasm/split/app.debug.wasm"], &log("firefox"), "pass the module too");
}

#[test]
fn the_build_that_ran_is_found_among_others() {
    for name in LOGS {
        assert_resolves(FOLDER, &[FOLDER], &log(name), CHAIN);
    }
}

#[test]
fn a_single_address_is_an_offset_in_the_file() {
    let output = symbolize(["wasm/app.wasm", "0x81"], "");
    assert_eq!(places_in_text(FOLDER, output.text()), expected_places(FOLDER, "poke"));
}

#[test]
fn pythons_error_of_the_same_name_is_no_trap() {
    let log = "RuntimeError: index out of bounds\ndone\n";
    assert_eq!(symbolize(["--fail-on", "crash"], log).code, Some(0));
}

#[test]
fn a_damaged_module_causes_no_panic() {
    let module = bytes_of("wasm/app.wasm");
    survives_damage(&module, 8..module.len(), "app.wasm", &log("firefox"));
}

#[test]
#[ignore = "needs clang, wasm-ld and node"]
fn each_kind_of_trap_resolves_at_each_level_of_optimization() {
    let workshop = Workshop::with(FOLDER);
    for level in ["-O0", "-O2 -msimd128", "-Os -gdwarf-5"] {
        for trap in
            ["__builtin_trap()", "counter = 7 / (counter - 3)", "((void (*)(void))pointer)()"]
        {
            workshop.shell(&format!(
                "sed 's|[*](volatile int [*])pointer = 1|{trap}|' trap.c >edited
                 mkdir -p build; mv edited build/trap.c
                 clang --target=wasm32 -g {level} -nostdlib -Wl,--no-entry,--build-id build/trap.c -o built.wasm
                 llvm-strip built.wasm -o shipped.wasm
                 ! node run.js shipped.wasm run 2>log"
            ));
            workshop.assert_resolves("built.wasm <log", CHAIN);
        }
    }
}
