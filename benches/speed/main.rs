//! Speed and memory against the peers. `docs/performance.md` has the method and the figures.

#[path = "../common/mod.rs"]
mod common;
mod dumps;
mod workloads;

use std::fs;
use std::io::{self, Read};
use std::path::Path;
use std::time::Instant;

use common::{Contender, LLVM, OURS, Sink, contender, is_wanted, report, scratch, text};
use object::{Object, ObjectSection};

const PYTHON: &str = "/usr/bin/python3";
const ASAN_SYMBOLIZE: &str = "/usr/bin/asan_symbolize-22";

fn main() {
    let mut binaries = workloads::debug_files();
    let libjvm = binaries.iter().find(|(name, _)| *name == "libjvm").unwrap().1.clone();
    let uncompressed = workloads::uncompressed(&libjvm);
    binaries.push(("libjvm, uncompressed", uncompressed.clone()));
    binaries.push(("libjvm, without .debug_aranges", workloads::without_aranges(&uncompressed)));
    binaries.extend(std::env::var_os("VMLINUX").map(|path| ("vmlinux", path.into())));
    let empty = scratch("empty.log");
    fs::write(&empty, "").unwrap();

    for (name, file) in binaries.iter().filter(|_| is_wanted("first")) {
        let rounds = if name.starts_with("libjvm") || name.starts_with("ceph") { 5 } else { 15 };
        report(
            &format!("30 addresses, {name}"),
            &symbolizers(file),
            &workloads::addresses(file, 30),
            Sink::Pipe,
            rounds,
        );
        if let Some(seconds) = seconds_to_inflate(file) {
            println!("| inflating .debug_info alone, {name} | {seconds:.4} s |");
        }
    }
    if is_wanted("bulk") {
        report(
            "100,000 addresses, libjvm",
            &symbolizers(&libjvm),
            &workloads::addresses(&libjvm, 100_000),
            Sink::File,
            3,
        );
    }
    if is_wanted("asan") {
        let llvm = "LLVM_SYMBOLIZER_PATH=/usr/bin/llvm-symbolizer-22";
        let peers = [
            contender("ours", &[OURS]),
            contender("asan_symbolize", &["env", llvm, PYTHON, ASAN_SYMBOLIZE, "-d"]),
        ];
        report("10,000 ASan reports", &peers, &workloads::asan_reports(10_000), Sink::Pipe, 3);
    }
    if is_wanted("pass") {
        let peers = [contender("ours", &[OURS]), contender("cat", &["cat"])];
        for (name, is_json) in [("build log", false), ("Docker's JSON lines", true)] {
            report(
                &format!("200 MB of {name}"),
                &peers,
                &workloads::build_log(200, is_json),
                Sink::Pipe,
                11,
            );
        }
    }
    if is_wanted("empty") {
        report(
            "an empty log",
            &[contender("ours", &[OURS]), contender("true", &["true"])],
            &empty,
            Sink::Pipe,
            201,
        );
    }
    if is_wanted("folder") {
        let (folder, log) = workloads::big_folder();
        let peers = [
            contender("ours", &[OURS, text(&folder)]),
            contender("find", &["find", text(&folder)]),
        ];
        report("a folder of 100,000 files", &peers, &log, Sink::Pipe, 11);
    }
    if is_wanted("unnamed") {
        unnamed();
    }
    if is_wanted("package") {
        let (package, log) = workloads::debug_package();
        let unpacked = scratch("unpacked");
        let peers = [
            contender("ours", &[OURS, text(&package)]),
            contender("dpkg -x", &["dpkg", "-x", text(&package), text(&unpacked)]),
        ];
        report("a trace from python3.11-dbg's package", &peers, &log, Sink::Pipe, 5);
    }
    if is_wanted("gsym") {
        let (gsym, addresses) = (workloads::gsym(&libjvm), workloads::addresses(&libjvm, 30));
        let list = fs::read_to_string(&addresses).unwrap();
        let flags: Vec<_> = list.lines().map(|it| format!("--address={it}")).collect();
        let mut theirs = vec!["llvm-gsymutil-22", text(&gsym)];
        theirs.extend(flags.iter().map(String::as_str));
        let peers = [contender("ours", &[OURS, text(&gsym)]), contender("llvm-gsymutil", &theirs)];
        report("30 addresses, libjvm's GSYM", &peers, &addresses, Sink::Pipe, 51);
    }
    if is_wanted("dumps") {
        dumps::compare(&empty);
    }
    if is_wanted("stand-in") {
        stand_in(&empty);
    }
    if is_wanted("tenfold") {
        let ours = |words: &[&str]| [contender("ours", words)];
        for count in [100_000, 1_000_000] {
            report(
                &format!("{count} addresses, libjvm"),
                &ours(&[OURS, text(&libjvm)]),
                &workloads::addresses(&libjvm, count),
                Sink::Pipe,
                1,
            );
        }
        for count in [10_000, 100_000] {
            report(
                &format!("{count} ASan reports"),
                &ours(&[OURS]),
                &workloads::asan_reports(count),
                Sink::Pipe,
                3,
            );
        }
        for megabytes in [200, 2000] {
            report(
                &format!("{megabytes} MB of build log"),
                &ours(&[OURS]),
                &workloads::build_log(megabytes, false),
                Sink::Pipe,
                3,
            );
        }
    }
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

/// Searches of the system's folders.
fn unnamed() {
    let many = workloads::system_binaries(1861);
    for (count, kinds, folder) in
        [(10, 1, "/usr/bin"), (100, 1, "/usr/bin"), (124, 124, text(&many))]
    {
        let peers = [contender("ours", &[OURS, folder])];
        let work = format!("{count} traces without a module, {kinds} different, in {folder}");
        report(&work, &peers, &workloads::unnamed_traces(count, kinds), Sink::Pipe, 1);
    }
}

/// The whole run of a program that ASan stops, with each symbolizer behind it.
fn stand_in(empty: &Path) {
    let program = workloads::large_asan_program();
    let link = scratch("llvm-symbolizer");
    fs::copy(OURS, &link).unwrap();
    let with = |name, symbolizer: &str| {
        let variable = format!("ASAN_SYMBOLIZER_PATH={symbolizer}");
        contender(
            name,
            &["env", "ASAN_OPTIONS=exitcode=0:handle_abort=1", &variable, text(&program)],
        )
    };
    let peers = [
        with("ours", text(&link)),
        with("llvm-symbolizer", "/usr/lib/llvm-22/bin/llvm-symbolizer"),
    ];
    report("one ASan report through libjvm", &peers, empty, Sink::Pipe, 5);
}

/// The floor: one thread, into a buffer that is used again and again.
fn seconds_to_inflate(path: &Path) -> Option<f64> {
    let bytes = fs::read(path).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let section = file.section_by_name(".debug_info").unwrap().compressed_data().unwrap();
    if section.format != object::CompressionFormat::Zlib {
        return None;
    }
    let time = |_| {
        let (start, mut buffer) = (Instant::now(), vec![0; 256 << 10]);
        let mut stream = flate2::bufread::ZlibDecoder::new(io::Cursor::new(section.data));
        while stream.read(&mut buffer).unwrap() > 0 {}
        start.elapsed().as_secs_f64()
    };
    (0..3).map(time).min_by(f64::total_cmp)
}
