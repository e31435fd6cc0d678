//! The formats do not disturb each other, nor text that is no trace.

use std::process::Command;

use crate::support::{read, symbolize, testdata, tool};

/// Each format's log, with `KIND` for `pie` and `nopie`.
const LOGS: [&str; 27] = [
    "producers/logs/gdb-KIND-mappings.log",
    "producers/logs/gfortran-KIND.log",
    "producers/logs/lldb-KIND-images.log",
    "producers/logs/systemd-KIND.log",
    "producers/logs/glog-KIND.log",
    "producers/logs/valgrind-KIND-verbose.log",
    "producers/logs/llvm-KIND-markup.log",
    "producers/logs/rust-KIND.log",
    "producers/logs/llvm-KIND-plain.log",
    "macos/logs/backtrace-arm64.log",
    "producers/logs/abseil-KIND.log",
    "producers/logs/llvm-KIND.log",
    "producers/logs/gdb-KIND-signal.log",
    "producers/logs/lldb-history-KIND-calls.log",
    "producers/logs/dmesg-KIND.log",
    "producers/logs/kernel.log",
    "producers/logs/android-logcat.log",
    "sanitizers/clang/race.markup.log",
    "sanitizers/clang/uaf.offline.log",
    "matrix/gcc-O2-KIND/symbols.log",
    "matrix/gcc-O2-KIND/iree-2026.log",
    "matrix/gcc-O2-KIND/device.log",
    "jvm/logs/hs_err-mixed.log",
    "windows/logs/debugger-x64-rva.log",
    "windows/logs/wine-crash.log",
    "macos/logs/report-arm64-macos.crash",
    "macos/logs/report-arm64.ips",
];

const FOLDERS: [&str; 8] = [
    "producers/KIND",
    "producers/kernel",
    "producers/android",
    "sanitizers/clang",
    "matrix/gcc-O2-KIND",
    "jvm",
    "windows/x64",
    "macos/arm64",
];

fn assert_parts_resolve_as_alone(kind: &str, prefix: &str) {
    let folders = FOLDERS.map(|folder| folder.replace("KIND", kind));
    let rewrite = |log: &str| symbolize(&folders, log).text().to_owned();
    let mut parts = Vec::new();
    for name in LOGS.iter().filter(|name| prefix.is_empty() || !name.ends_with(".ips")) {
        let log = read(&name.replace("KIND", kind));
        let log: String = log.lines().map(|line| format!("{prefix}{line}\n")).collect();
        let alone = rewrite(&log);
        assert_ne!(alone, log, "{name}");
        parts.push((name, log, alone));
    }
    for _ in ["forwards", "backwards"] {
        let whole = rewrite(&parts.iter().map(|(_, log, _)| log.as_str()).collect::<String>());
        let mut lines = whole.lines();
        for (name, _, alone) in &parts {
            for line in alone.lines() {
                assert_eq!(lines.next(), Some(line), "{name}");
            }
        }
        assert_eq!(lines.next(), None);
        for (second, first) in rewrite(&whole).lines().zip(whole.lines()) {
            assert_eq!(second, first, "the second pass");
        }
        parts.reverse();
    }
}

#[test]
fn one_log_of_every_format_resolves_as_its_parts_do() {
    assert_parts_resolve_as_alone("pie", "");
}

#[test]
fn so_it_does_where_all_programs_share_their_addresses_and_a_prefix() {
    assert_parts_resolve_as_alone("nopie", "12: ");
}

/// `text` comes out as it is, with no message, with and without the binary that it is about.
#[track_caller]
fn assert_untouched(text: &str) {
    assert!(text.contains("0x") || text.contains("0000"), "{text}");
    for operands in [&[][..], &["producers/nopie/crash"], &["producers/nopie", "producers/kernel"]]
    {
        let output = symbolize(operands, text);
        for (after, before) in output.text().lines().zip(text.lines()) {
            assert_eq!(after, before);
        }
        assert_eq!((output.text(), &*output.stderr, output.code), (text, "", Some(0)));
    }
}

#[test]
fn ordinary_text_full_of_hex_is_untouched() {
    assert_untouched(&read("producers/ordinary.txt"));
    assert_untouched(" 0190 61b8420b 11011207 58210159 00000000  a.B.....X!.Y....\n");
}

#[test]
#[ignore = "needs binutils, LLVM, gdb, LLDB and strace"]
fn so_is_what_the_tools_print_today() {
    let script = r#"
        for tool in 'objdump -d -r -s -x --prefix-addresses' 'objdump -dlF --dwarf' 'readelf -a -w' \
            'llvm-objdump-22 -d -x' llvm-dwarfdump-22 'llvm-readobj-22 --all' 'nm -S' 'od -Ax -tx1z'
        do $tool crash; done
        ldd /bin/sh
        strace -f -i /bin/sh -c true
        gdb -nx -batch -ex 'disassemble /r main' -ex 'x/20i main' -ex 'x/16ga main' \
            -ex 'info files' -ex 'info functions' -ex 'info line main' -ex 'maint info sections' crash
        lldb-22 -x -b -o 'disassemble -n main' -o 'image dump symtab crash' \
            -o 'image dump sections crash' -o 'image lookup -v -n main' crash
        cc -v -Wl,-M -o /dev/null ../crash.c ../chain.c
    "#;
    let mut shell = Command::new("sh");
    shell.args(["-ec", &format!("exec 2>&1; {script}")]).current_dir(testdata("producers/nopie"));
    assert_untouched(&String::from_utf8_lossy(&tool(&mut shell, "").stdout));
}
