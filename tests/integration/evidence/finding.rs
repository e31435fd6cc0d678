//! A file is found by what it is, whatever it or the log's module is called.

use crate::support::{Workshop, expected_places};

const CHAIN: &str = "inner middle outer main";

#[test]
fn a_program_is_found_under_any_name() {
    let workshop = Workshop::with("trust");
    workshop.shell(
        "cc -g -O2 -Wl,--build-id=none chain.c report.c -o app; ./app 2>log; mkdir whole debug
        objcopy --only-keep-debug app debug/nightly-41.dbg; mv app whole/nightly-41; touch log",
    );
    for folder in ["whole", "debug"] {
        workshop.assert_resolves(&format!("{folder} log"), CHAIN);
    }
    for name in ["<unknown>", "???", "(null)"] {
        workshop.shell(&format!(r"sed 's,^\./app,{name},' log >nameless"));
        workshop.assert_resolves("whole nameless", CHAIN);
    }
}

#[test]
fn a_sibling_with_the_same_calls_is_not_taken_for_a_missing_program() {
    let workshop = Workshop::with("trust");
    workshop.shell("mkdir tests; cc -g chain.c report.c -o tests/chain; tests/chain 2>&1 | sed s,tests/chain,tests/other, >log");
    assert!(workshop.places("tests log").is_empty());
}

#[test]
fn a_library_is_found_for_a_copy_of_it_but_not_for_its_sibling() {
    let workshop = Workshop::with("trust");
    workshop.shell(
        "mkdir build; cc -g -shared -fPIC -Wl,-soname,libwork.so chain.c report.c -o build/libwork.so
        cc -Lbuild -lwork -o host; LD_LIBRARY_PATH=build ./host 2>log",
    );
    let places = |path: &str| {
        workshop.shell(&format!("sed -E 's,^build/libwork.so,{path},' log >renamed"));
        workshop.places("build renamed")
    };
    for copy in [
        "/tmp/libwork1846210.so",
        "/home/ci/.cache/jna92311.tmp",
        "/memfd:plugin (deleted)",
        "/data/app/x/base.apk",
    ] {
        assert_eq!(places(copy), expected_places("trust", CHAIN), "{copy}");
    }
    assert!(places("/opt/shop/libbilling.so").is_empty());
}

#[test]
fn a_library_is_found_by_its_code_in_the_package_that_it_was_mapped_from() {
    let workshop = Workshop::with("trust");
    workshop.shell(
        r#"mkdir -p lib/x86_64; cc -g -shared -fPIC -Wl,-Bsymbolic chain.c report.c -o lib/x86_64/libwork.so
        cc -Llib/x86_64 -lwork -o host; LD_LIBRARY_PATH=lib/x86_64 ./host 2>stack
        base=$(( $(sed -n '2s/.*\[\(.*\)\]/\1/p' stack) - $(sed -n '2s/.*(+\(.*\)).*/\1/p' stack) ))
        number=0
        for address in $(grep libwork stack | sed 's/.*\[\(.*\)\]/\1/'); do
            printf '  #%02d pc %016x  /data/app/shop/base.apk (offset 0x4000)\n' $((++number)) $((address - base - 1))
        done >log"#,
    );
    workshop.assert_resolves("lib log", CHAIN);
}
