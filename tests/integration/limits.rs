//! Hostile and enormous inputs cost only their own frames, under a cap on memory.

#![cfg(target_os = "linux")]

use std::fs;
use std::process::Command;

use object::{Object, ObjectSection};

use crate::support::{Output, PROGRAM, folder_with, path_in, read, run, symbolize, testdata, tool};

const BUILD: &str = "matrix/gcc-O2-pie";

/// Runs the program with at most `mebibytes` of heap and anonymous mappings.
fn capped(mebibytes: u32, arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
    let folder = tempfile::tempdir().unwrap();
    fs::write(path_in(&folder, "log"), input).unwrap();
    let script = format!("ulimit -d {} && exec \"$0\" \"$@\"", mebibytes << 10);
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, PROGRAM]).args(arguments).arg(path_in(&folder, "log"));
    let output = run(shell.current_dir(testdata("")), "");
    assert_eq!(output.code, Some(0), "{}", output.stderr);
    output
}

/// Compiles `source` into `name` in a new folder.
fn compiled(name: &str, source: &str, flags: &[&str]) -> (tempfile::TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = path_in(&folder, name);
    tool(Command::new("cc").args(["-x", "c", "-", "-o", &path]).args(flags), source);
    (folder, path)
}

fn section_range(bytes: &[u8], name: &str) -> std::ops::Range<usize> {
    let file = object::File::parse(bytes).unwrap();
    let (start, size) = file.section_by_name(name).unwrap().file_range().unwrap();
    start as usize..(start + size) as usize
}

#[test]
fn a_200_megabyte_line_goes_through_whole() {
    let log = read(&format!("{BUILD}/iree-2026.log"));
    let clean = symbolize([BUILD], &log);
    let line = "0x1234 <".repeat(25_000_000) + "\n";
    let output = capped(100, &[BUILD], format!("{log}{line}{log}"));
    assert!(output.text() == format!("{0}{line}{0}", clean.text()));
    assert!(output.stderr.contains("limit on line length"), "{}", output.stderr);
}

#[test]
fn a_trace_of_a_million_frames_resolves_in_flat_memory() {
    let log = read(&format!("{BUILD}/symbols.log"));
    let frame = log.lines().find(|line| line.starts_with("./app")).unwrap().to_owned() + "\n";
    let resolved = symbolize([BUILD], &frame);
    assert!(resolved.text().contains(" in launch "));
    let output = capped(100, &[BUILD], frame.repeat(1_000_000));
    assert!(output.text() == resolved.text().repeat(1_000_000));
}

#[test]
fn two_hundred_thousand_prefixes_and_modules_give_a_short_summary() {
    let line = |n| format!("job{n}: /absent/lib{n}.so(+0x1234) [0x7f0000001234]\n");
    let log: String = (0..200_000).map(line).collect();
    let output = capped(200, &[], &log);
    assert!(output.text() == log);
    assert_eq!(output.stderr.lines().count(), 51);
    assert!(
        output.stderr.contains("199950 frames not symbolized in other modules"),
        "{}",
        output.stderr
    );
}

#[test]
fn a_section_that_claims_a_terabyte_is_refused_by_name() {
    let folder = folder_with(&[("elf/zlib/app", "app")]);
    let mut bytes = fs::read(path_in(&folder, "app")).unwrap();
    let size_field = section_range(&bytes, ".debug_info").start + 8;
    bytes[size_field..][..8].copy_from_slice(&(1_u64 << 40).to_le_bytes());
    fs::write(path_in(&folder, "app"), bytes).unwrap();
    let log = read("elf/zlib/app.log")
        + &read(&format!("{BUILD}/symbols.log")).replace("./app", "./other");
    let output = capped(1024, &[&path_in(&folder, "app"), &format!("{BUILD}/libwork.so")], log);
    assert!(output.stderr.contains("limit on inflated section size"), "{}", output.stderr);
    assert!(output.text().contains(" in outer\n") && output.text().contains(" in give_up /src/"));
}

#[test]
fn a_name_nested_5000_deep_is_shorter_or_stays_mangled() {
    let names = [
        format!("_Z1f{}i", "P".repeat(5000)),
        format!("_Z1fI{}i{}Evv", "1aI".repeat(5000), "E".repeat(5000)),
        format!("_RINvC1a1f{}uE", "R".repeat(5000)),
    ];
    for (name, shown) in names.iter().zip(["f(...)", &names[1], &names[2]]) {
        let source = format!(
            "void f(void) __asm__(\"\\\"{name}\\\"\"); void f(void) {{}} int main(void) {{}}"
        );
        let (_folder, program) = compiled("app", &source, &[]);
        let output = symbolize([program, format!("{name}+0x1")], "");
        assert!(output.text() == format!("{name}+0x1: {shown}\n"), "{}", output.stderr);
    }
}

#[test]
fn a_name_from_a_binary_cannot_start_a_line_or_drive_the_terminal() {
    let folder = folder_with(&[("matrix/gcc-O2-pie/app", "app")]);
    let bytes = fs::read(path_in(&folder, "app")).unwrap();
    fs::write(
        path_in(&folder, "app"),
        bstr::ByteSlice::replace(&bytes[..], "dispatch", "\n::e\x1b[2J"),
    )
    .unwrap();
    let output = symbolize([path_in(&folder, "app")], read(&format!("{BUILD}/symbols.log")));
    assert!(output.text().contains(r" in \n::e\u{1b}[2J /src/"), "{}", output.text());
}

#[test]
fn a_cycle_of_dwarf_references_costs_only_its_own_name() {
    let mut bytes = fs::read(testdata("matrix/gcc-O2-pie/app")).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let dwarf = gimli::Dwarf::load(|id| {
        let data = file.section_by_name(id.name()).map_or(Ok(&[][..]), |section| section.data());
        data.map(|data| gimli::EndianSlice::new(data, gimli::LittleEndian))
    });
    let dwarf = dwarf.unwrap();
    let unit = dwarf.unit(dwarf.units().next().unwrap().unwrap()).unwrap();
    let (mut entries, mut inlined) = (unit.entries(), Vec::new());
    while let Some(entry) = entries.next_dfs().unwrap() {
        if entry.tag() == gimli::DW_TAG_inlined_subroutine {
            assert_eq!(entry.attrs()[0].name(), gimli::DW_AT_abstract_origin);
            inlined.push(entry.offset().0);
        }
    }
    let info = section_range(&bytes, ".debug_info").start;
    for entry in inlined {
        // The reference follows the entry's one-byte code, and now points at the entry itself.
        bytes[info + entry + 1..][..4].copy_from_slice(&(entry as u32).to_le_bytes());
    }
    let folder = tempfile::tempdir().unwrap();
    fs::write(path_in(&folder, "app"), bytes).unwrap();
    let output = capped(1024, &[&path_in(&folder, "app")], read(&format!("{BUILD}/symbols.log")));
    assert!(!output.text().contains("stage_inner") && output.text().contains(" in prepare /src/"));
}

#[test]
fn cycles_of_folders_and_debug_links_end() {
    let folder = folder_with(&[
        ("elf/debuglink/app", "a/app"),
        ("matrix/gcc-O2-pie/libwork.so", "b/libwork.so"),
    ]);
    for (target, link) in [
        ("app", "a/app.debug"),
        ("..", "a/up"),
        ("../b", "a/b"),
        ("../b/libwork.so", "a/libwork.so"),
        ("../a", "b/a"),
        ("loop", "a/loop"),
        ("/", "a/root"),
    ] {
        std::os::unix::fs::symlink(target, path_in(&folder, link)).unwrap();
    }
    let log = read("elf/debuglink/app.log")
        + "\n"
        + &read(&format!("{BUILD}/symbols.log")).replace("./app", "./other");
    let output = capped(1024, &[&path_in(&folder, "a")], log);
    assert!(output.text().contains(" in give_up /src/") && !output.text().contains("steps.h"));
}

#[test]
fn a_binary_with_random_damage_never_panics_or_loses_a_line() {
    let mut random = fastrand::Rng::with_seed(9);
    let folder = tempfile::tempdir().unwrap();
    for build in ["zlib", "zstd", "dwz", "minidebuginfo", "dwo-gcc-5"] {
        let whole = fs::read(testdata(&format!("elf/{build}/app"))).unwrap();
        let log = read(&format!("elf/{build}/app.log")).replace("libc.so", "libC.so");
        for _ in 0..30 {
            let mut bytes = whole.clone();
            for _ in 0..random.usize(1..40) {
                bytes[random.usize(4..whole.len())] = random.u8(..);
            }
            fs::write(path_in(&folder, "app"), bytes).unwrap();
            let output = symbolize([folder.path()], &log);
            assert_eq!(output.code, Some(0));
            let address =
                |line: &str| line[line.find('[').unwrap()..=line.find(']').unwrap()].to_owned();
            assert!(log.lines().all(|line| output.text().contains(&address(line))));
        }
    }
}
