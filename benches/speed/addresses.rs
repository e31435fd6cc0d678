//! Lists of addresses, against the other symbolizers.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use object::{Object, ObjectSection};

use crate::binaries;
use crate::common::{Contender, LLVM, OURS, Sink, contender, output, report, scratch, text};
use crate::large_program;
use crate::making::our_output;

/// The addresses of a first trace.
const FRAMES: usize = 30;

fn libjvm() -> PathBuf {
    binaries::debug_files().into_iter().find(|(name, _)| *name == "libjvm").unwrap().1
}

/// Each with names, inlined frames and demangling.
fn symbolizers(file: &Path) -> [Contender; 3] {
    let crate_binary = scratch("bin/addr2line");
    [
        contender("ours", &[OURS, text(file)]),
        contender("llvm-symbolizer", &[LLVM, "--inlines", "--demangle", "--obj", text(file)]),
        contender("addr2line crate", &[text(&crate_binary), "-f", "-i", "-C", "-e", text(file)]),
    ]
}

/// `count` addresses in `file`, for which both programs do the same work: they give as many frames.
fn checked_addresses(file: &Path, count: usize) -> PathBuf {
    let list = binaries::addresses(file, count);
    let ours = our_output(&[text(file)], &list).lines().filter(|it| it.contains(" at ")).count();
    let mut llvm = Command::new(LLVM);
    llvm.args(["--pretty-print", "--obj", text(file)]).stdin(fs::File::open(&list).unwrap());
    let has_file = |line: &&str| line.contains(" at ") && !line.contains(" at ??:");
    let theirs = output(&mut llvm).lines().filter(has_file).count();
    assert!(theirs >= count && ours.abs_diff(theirs) <= theirs / 20, "{ours} and {theirs} frames");
    list
}

fn first_trace(name: &str, file: &Path, rounds: usize) {
    let work = format!("{FRAMES} addresses, {name}");
    report(&work, &symbolizers(file), &checked_addresses(file, FRAMES), Sink::Pipe, rounds);
}

pub fn compressed() {
    for (name, file) in binaries::debug_files() {
        first_trace(name, &file, if matches!(name, "libjvm" | "ceph-osd") { 3 } else { 15 });
        println!("| inflating .debug_info alone, {name} | {:.4} s |", seconds_to_inflate(&file));
    }
}

pub fn uncompressed() {
    let file = binaries::uncompressed(&libjvm());
    first_trace("libjvm, uncompressed", &file, 41);
    first_trace("libjvm, without .debug_aranges", &binaries::without_aranges(&file), 5);
    if let Some(kernel) = std::env::var_os("VMLINUX") {
        first_trace("vmlinux", Path::new(&kernel), 5);
    }
}

pub fn clang() {
    first_trace("a C++ program from clang and lld", &large_program::for_linux(), 11);
}

pub fn pdb() {
    const BASE: u64 = 0x1_4000_0000;
    let program = large_program::for_windows();
    let list = checked_addresses(&program, FRAMES);
    // pdb-addr2line takes the PDB itself, and offsets from the program's base.
    let offset = |line: &str| format!("{:#x}", u64::from_str_radix(&line[2..], 16).unwrap() - BASE);
    let offsets: Vec<String> = fs::read_to_string(&list).unwrap().lines().map(offset).collect();
    let (tool, pdb) = (scratch("bin/pdb-addr2line"), program.with_extension("pdb"));
    let mut words = vec![text(&tool), "-f", "-i", "-C", "-e", text(&pdb)];
    words.extend(offsets.iter().map(String::as_str));
    assert!(output(Command::new(&tool).args(&words[1..])).matches("unit_0").count() >= FRAMES);
    let [ours, llvm, _] = symbolizers(&program);
    let peers = [ours, llvm, contender("pdb-addr2line", &words)];
    report(&format!("{FRAMES} addresses, its PDB"), &peers, &list, Sink::Pipe, 11);
}

pub fn bulk() {
    let file = libjvm();
    let list = checked_addresses(&file, 100_000);
    report("100,000 addresses, libjvm", &symbolizers(&file), &list, Sink::File, 3);
}

pub fn tenfold() {
    let file = libjvm();
    for count in [100_000, 1_000_000] {
        let (ours, list) =
            (contender("ours", &[OURS, text(&file)]), binaries::addresses(&file, count));
        report(&format!("{count} addresses, libjvm"), &[ours], &list, Sink::Pipe, 1);
    }
}

pub fn gsym() {
    let file = libjvm();
    let (gsym, addresses) = (binaries::gsym(&file), binaries::addresses(&file, FRAMES));
    assert!(our_output(&[text(&gsym)], &addresses).matches(" at ").count() >= FRAMES);
    let list = fs::read_to_string(&addresses).unwrap();
    let flags: Vec<_> = list.lines().map(|it| format!("--address={it}")).collect();
    let mut theirs = vec!["llvm-gsymutil-22", text(&gsym)];
    theirs.extend(flags.iter().map(String::as_str));
    let peers = [contender("ours", &[OURS, text(&gsym)]), contender("llvm-gsymutil", &theirs)];
    report(&format!("{FRAMES} addresses, libjvm's GSYM"), &peers, &addresses, Sink::Pipe, 51);
}

/// The floor: one thread, into a buffer that is used again and again.
fn seconds_to_inflate(path: &Path) -> f64 {
    let bytes = fs::read(path).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let section = file.section_by_name(".debug_info").unwrap().compressed_data().unwrap();
    let time = |_| {
        let (start, mut buffer) = (Instant::now(), vec![0; 256 << 10]);
        let mut stream = flate2::bufread::ZlibDecoder::new(io::Cursor::new(section.data));
        while stream.read(&mut buffer).unwrap() > 0 {}
        start.elapsed().as_secs_f64()
    };
    (0..3).map(time).fold(f64::INFINITY, f64::min)
}
