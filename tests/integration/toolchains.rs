//! The binary that ran is accepted and read rightly, whatever linked, patched or renamed it.

use crate::support::{Workshop, assert_resolves, read, symbolize, symbolize_json};

const CHAIN: &str = "inner middle outer main";
/// Leaves of glibc's lines only the addresses, in glog's form.
const AS_GLOG: &str = r"sed -E 's/.*\[(0x\w+)\]/\1/' log | xargs printf '    @ %18s (unknown)\n'";

fn after(script: &str) -> Workshop {
    let workshop = Workshop::with("trust");
    workshop.shell(script);
    workshop
}

#[test]
#[ignore = "needs clang, lld and mold"]
fn maps_place_the_code_of_any_linker_also_without_the_other_segments() {
    for flags in [
        "-fuse-ld=bfd",
        "-fuse-ld=lld",
        "-fuse-ld=mold",
        "-fuse-ld=lld -Wl,-z,max-page-size=0x800000",
    ] {
        let workshop = after(&format!(
            "clang -O1 -g {flags} chain.c report.c -o app; MAPS=1 ./app 2>log >maps; {AS_GLOG} >bare; grep r-xp maps >code"
        ));
        for maps in ["maps", "code"] {
            workshop.assert_resolves(&format!("--maps {maps} bare"), CHAIN);
        }
        workshop.shell("mkdir kept; objcopy --only-keep-debug app kept/app.debug; rm app");
        workshop.assert_resolves("kept --maps code bare", CHAIN);
    }
}

#[test]
#[ignore = "needs patchelf"]
fn a_debug_file_outlasts_patchelf() {
    let workshop = after(&format!(
        "cc -O1 -g -no-pie chain.c report.c -o app; mkdir kept; objcopy --only-keep-debug app kept/app.debug; strip app
        patchelf --set-rpath /$(printf 'x%.0s' {{1..5000}}) app; MAPS=1 ./app 2>log >maps; {AS_GLOG} >bare"
    ));
    workshop.assert_resolves("kept --maps maps bare", CHAIN);
    workshop.shell("rm app");
    workshop.assert_resolves("kept --maps maps bare", CHAIN);
}

/// The line is written as Linux 6.1 prints it, with the numbers of a real run.
#[test]
#[ignore = "needs clang, BOLT and gdb"]
fn the_size_of_a_mapping_tells_which_of_bolts_segments_faulted() {
    let workshop = after(
        r#"echo 'void padding(void) { __asm__(".skip 1 << 16, 0x90"); }' >padding.c
        clang -w -O1 -fno-inline -g -Wl,-q signal.c padding.c -o plain
        llvm-bolt plain -o app -update-debug-sections -lite=0 -skip-funcs=padding
        gdb -nx -batch -ex 'run midway' -ex 'printf "%ld\n", $pc' -ex 'info proc mappings' app >stop
        pc=$(grep -E '^[0-9]+$' stop)
        grep 'r-xp.*/app' stop | while read -r start end size _; do
            ((pc < start || pc >= end)) || printf 'app[7]: segfault at 0 ip %016x sp 0 error 6 in app[%x+%x]\n' $pc $start $size
        done >log"#,
    );
    workshop.assert_resolves("app log", "midway");
}

#[test]
#[ignore = "needs gcc and mold"]
fn a_tail_call_behind_molds_stub_is_restored() {
    let workshop = after(
        r#"echo 'void outer(void); void hop(void) { outer(); }' >hop.c; echo 'void hop(void); int main(void) { hop(); return 3; }' >m.c
        gcc -O2 -g -Dmain=unused -fPIC -shared hop.c chain.c report.c -o libhop.so; gcc -O2 -g -fuse-ld=mold m.c $PWD/libhop.so -o app; ./app 2>log"#,
    );
    assert!(
        workshop
            .shell("symbolize log")
            .text()
            .lines()
            .any(|it| it.contains(" in hop ") && it.ends_with("[tail call]"))
    );
}

#[test]
#[ignore = "needs clang and lld"]
fn a_function_that_clang_split_into_sections_has_its_lines() {
    let workshop = after(
        "sed -i 's,^    middle(); //,    if (steps < 9) middle(); //,' chain.c
        clang -O2 -g -gdwarf-aranges -fbasic-block-sections=all -ffunction-sections -fuse-ld=lld chain.c report.c -o app; ./app 2>log",
    );
    workshop.assert_resolves("log", CHAIN);
}

#[test]
#[ignore = "needs gcc, gold, lld and mold"]
fn discarded_code_never_names_live_code() {
    let at_zero = "-static -Wl,-T,zero.ld,--no-eh-frame-hdr";
    for flags in [
        format!("-fuse-ld=bfd {at_zero}"),
        format!("-fuse-ld=lld {at_zero}"),
        "-fuse-ld=gold -pie".into(),
        "-fuse-ld=mold -pie".into(),
    ] {
        let workshop = after(&format!(
            "echo 'SECTIONS {{ .text 0 : {{ KEEP(*(.vectors)) *(.text*) }} .bss 0x10000 : {{ *(.bss*) }} }}' >zero.ld
            gcc -B/usr/lib/llvm-22/bin -O1 -g -ffunction-sections -fno-asynchronous-unwind-tables -nostdlib -Wl,--gc-sections,-e,reset,--build-id=none {flags} discarded.c -o firmware"
        ));
        workshop.assert_resolves("firmware used+4", "used");
        let every_byte = "nm -S firmware | while read -r at size kind _; do [[ $kind != [Tt] ]] || seq $((0x$at)) $((0x$at + 0x$size - 1)); done";
        let output = workshop
            .try_shell(&format!("symbolize firmware $({every_byte} | xargs printf '%#x ')"));
        assert!(
            output.text().contains(": reset at ") && !output.text().contains("unused"),
            "{flags}: {}",
            output.text()
        );
    }
}

/// The entries are written as a real kernel prints them; `benches/kernel` boots one.
#[test]
#[ignore = "needs gcc for x86-64"]
fn a_kernel_prints_the_distance_to_the_next_symbol_and_patches_its_calls() {
    let workshop = after(
        r#"sed -i 's,^    middle(); //,    void (*volatile call)(void) = middle; call(); //,' chain.c; echo 'int steps; void report(void) {}' >rest.c
        gcc -O1 -g -fno-toplevel-reorder -falign-functions=64 -mindirect-branch=thunk -fno-pic -mcmodel=kernel -c chain.c rest.c
        ld -Ttext=0xffffffff81000000 -e main chain.o rest.o -o vmlinux
        entry() {
            read -r start next < <(nm -n vmlinux | grep -A1 " $1\$" | cut -c9-16 | xargs)
            after=$(objdump -d --no-show-raw-insn --disassemble=$1 vmlinux | grep -A1 call | tail -1 | cut -c9-16)
            printf ' %s+%#x/%#x\n' $1 $((0x$after - 0x$start - $2)) $((0x$next - 0x$start))
        }
        { echo 'Call Trace:'; entry inner 0; echo ' ? spare+0x40/0x40'; entry middle 0; entry outer 3; entry main 0; } >log"#,
    );
    workshop.assert_resolves("vmlinux log", CHAIN);
    assert_eq!(workshop.places("vmlinux <(sed 's,/0x40,/0x50,' log)"), [""; 0]);
}

#[test]
#[ignore = "needs clang"]
fn a_relaxable_loongarch_module_has_lines() {
    let workshop = after(
        "clang --target=loongarch64-linux-gnu -mrelax -O1 -g -ffunction-sections -c chain.c -o demo.ko",
    );
    let call = workshop.shell(r#"llvm-readelf -r demo.ko | sed -n '/rela.text.outer/,/^$/p' | awk '$5 == "middle" { print $1 }'"#);
    workshop.assert_resolves(&format!("demo.ko outer+0x{}", call.text().trim()), "outer");
}

#[test]
#[ignore = "needs qemu and gcc for big-endian PowerPC"]
fn offsets_from_a_function_descriptor_are_understood() {
    let build = "powerpc64-linux-gnu-gcc -O1 -g -rdynamic -fasynchronous-unwind-tables chain.c report.c -o app";
    after(&format!(
        "{build}; qemu-ppc64 -L /usr/powerpc64-linux-gnu ./app 2>log; grep -q -- -0x log"
    ))
    .assert_resolves("app log", CHAIN);
}

/// A kernel with 39-bit addresses leaves bits 39 to 54 to the signature.
#[test]
fn a_signature_may_reach_down_to_bit_39() {
    let mut step = 0;
    let sign = |found: &regex::Captures<'_>| {
        step += 0x35;
        format!("{:#018x}", u64::from_str_radix(&found[1], 16).unwrap() | step << 39)
    };
    let log = read("elf/aarch64-pac/iree.log");
    let log =
        regex::Regex::new(r"0x(000000[0-7]\w{9})").unwrap().replace_all(&log, sign).into_owned();
    assert!(step > 0);
    let chain = "cross_capture cross_fifth cross_inner<cross_fourth cross_third cross_second cross_first cross_main";
    assert_resolves("elf", &["elf/aarch64-pac"], &log, chain);
}

#[test]
#[ignore = "needs clang and lli"]
fn llvms_jitdump_has_its_lines_shifted() {
    let workshop = after(
        r#"echo 'int printf(const char *, ...); volatile int steps; void report(void) { printf("[%p]\n", __builtin_return_address(0)); }' >print.c
        sed -i 's/^    steps = 1;/    steps = 1;steps = 2;steps = 3;steps = 4;steps = 5;steps = 6;steps = 7;/' chain.c
        clang -g -c -emit-llvm chain.c print.c; llvm-link chain.bc print.bc -o all.bc; JITDUMPDIR=$PWD lli --jit-kind=mcjit all.bc >log || true"#,
    );
    workshop.assert_resolves("--jit-map $(find . -name 'jit-*.dump') log", "inner");
}

#[test]
fn a_module_is_found_however_its_name_is_respelled() {
    let workshop =
        after("mkdir bin; cc -g chain.c report.c -o test.cpp; ./test.cpp 2>log; mv test.cpp bin");
    workshop.assert_resolves("bin log", CHAIN);
    let workshop = after(
        "cc -g -shared -fPIC chain.c report.c -Wl,-soname,libw.so.1 -o libw.so.1; cc ./libw.so.1 -Wl,-rpath,$PWD -o app; ./app 2>log
        mkdir kept; objcopy --only-keep-debug libw.so.1 kept/libw.so.1.2.3.debug; rm libw.so.1",
    );
    workshop.assert_resolves("kept log", CHAIN);

    let has_lines = |operand: &str, log: String| symbolize([operand], log).text().contains("/src/");
    assert!(has_lines(
        "producers/pie",
        read("producers/logs/systemd-pie.log").replace("crash + 0x", "crash (deleted) + 0x")
    ));
    let asan = read("sanitizers/clang/uaf.offline.log");
    assert!(has_lines("sanitizers/clang", asan.replace("uaf+0x", "uaf (deleted)+0x")));
    let padded = regex::Regex::new(r"(BuildId: \w+)").unwrap().replace_all(&asan, "${1}00000000");
    assert!(
        symbolize_json(&["sanitizers/clang"], &*padded)
            .frames_in("uaf")
            .iter()
            .all(|it| it["verified_by"] == "build_id")
    );
}
