//! Byte for byte against the real tools, on fixtures where they are right.

use object::{Object, ObjectSymbol, SymbolKind};

use super::links::{Links, in_testdata};
use crate::support::{run, testdata};

/// Every byte of every symbol of `kind`, then some addresses outside the file.
fn addresses(file: &str, kind: SymbolKind) -> Vec<String> {
    let bytes = std::fs::read(testdata(file)).unwrap();
    let parsed = object::File::parse(&*bytes).unwrap();
    let symbols = parsed.symbols().filter(|symbol| symbol.kind() == kind);
    let inside = symbols.flat_map(|symbol| symbol.address()..symbol.address() + symbol.size());
    let addresses: Vec<_> = inside.chain([1, 2]).map(|address| format!("{address:#x}")).collect();
    assert!(addresses.len() > 2, "{file}");
    addresses
}

#[track_caller]
fn assert_same(tool: &str, arguments: &str, input: &str) {
    let real = run(&mut in_testdata(tool, arguments), input);
    let ours = run(&mut Links::new().command(&format!("{tool} {arguments}")), input);
    let lines = real.text().lines().zip(ours.text().lines());
    if let Some((number, (real, ours))) = lines.enumerate().find(|(_, (a, b))| a != b) {
        panic!("{tool} {arguments:.200}, line {number}:\nreal: {real}\nours: {ours}");
    }
    assert_eq!((ours.text(), ours.code), (real.text(), real.code), "{tool} {arguments:.200}");
}

/// Every way to take at most one flag from each group.
fn combinations(groups: &[&[&str]]) -> Vec<String> {
    groups.iter().fold(vec![String::new()], |lines, group| {
        let with = |line: &String| group.iter().map(|f| format!("{line} {f}")).collect::<Vec<_>>();
        lines.iter().flat_map(with).chain(lines.iter().cloned()).collect()
    })
}

fn assert_same_on(tool: &str, files: &[&str], flags: &[impl AsRef<str>]) {
    for file in files {
        let input = addresses(file, SymbolKind::Text).join("\n");
        for flags in flags {
            assert_same(tool, &format!("{} -e {file}", flags.as_ref()), &input);
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_symbolizer_over_its_flags() {
    let flags = combinations(&[
        &["--output-style=GNU", "--output-style=JSON", "--verbose"],
        &["--no-inlines"],
        &["-f=short", "--functions=none", "--no-demangle"],
        &["-ap"],
        &["-s", "--relativenames"],
    ]);
    assert_same_on("llvm-symbolizer-22", &["traps/minimal-clang", "traps/relative-clang"], &flags);
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_addr2line_over_its_flags() {
    let flags = combinations(&[&["-a"], &["-f"], &["-i"], &["-C"], &["-p"], &["-s"]]);
    assert_same_on("llvm-addr2line-22", &["traps/minimal-gcc"], &flags);
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_over_compilers_and_processors() {
    let files = "matrix/gcc-O0-nopie/app matrix/gcc-O2-pie/libwork.so matrix/clang-O2-pie/app \
        elf/aarch64/app elf/arm/app elf/riscv64/app elf/i386/bare elf/zstd/app elf/dwp-gcc-4/app \
        traps/assembly traps/cold traps/lto-gcc traps/lto-clang traps/statics languages/cpp-gcc";
    let files: Vec<&str> = files.split_whitespace().collect();
    assert_same_on("llvm-symbolizer-22", &files, &["", "--relative-address --default-arch=arm64"]);
    assert_same("llvm-symbolizer-22", "--adjust-vma=0x10000 -a -e elf/zstd/app 0x11060", "");
    assert_same_on("llvm-addr2line-22", &files, &["-afiC"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_data_requests() {
    for file in ["sanitizers/clang/race", "matrix/clang-O2-pie/libwork.so"] {
        let request = |address| format!("DATA {file} {address}\n");
        let input: String = addresses(file, SymbolKind::Data).iter().map(request).collect();
        for flags in ["", "-aps", "--output-style=GNU", "--output-style=JSON"] {
            assert_same("llvm-symbolizer-22", flags, &input);
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_odd_requests() {
    let file = "sanitizers/clang/race";
    let address = &addresses(file, SymbolKind::Text)[0];
    let lines = format!(
        "|,|CODE |CODE|\"open 1|FILE:FILE:a 1|BUILDID:xx 1|BUILDID:abcd 1|missing 1|\
         . 1|README.md 1|{file}|{file} {address} more|  '{file}'  {address}\r|\
         FILE:{file} 010|{file}:arm64 {address}|{file}:none 1|{file} 12z|{file} worker|\
         {file} worker+10|{file} nothing+z|FRAME 1|{address}|worker+0x4|DATA 1|DATA 0x"
    );
    let input = lines.replace('|', "\n");
    for tool in ["llvm-symbolizer-22", "llvm-addr2line-22"] {
        for flags in ["-a", "-fp", "--output-style=JSON"] {
            assert_same(tool, flags, &input);
            assert_same(tool, flags, &format!("DATA gone 1\nFRAME lost 1\nFRAME {file} 1"));
            assert_same(tool, &format!("{flags} -e {file}"), &input);
            assert_same(tool, &format!("{flags} -e {file} {address} 1 junk 1z"), "");
            assert_same(tool, &format!("{flags} -e missing 1"), "");
        }
    }
}

#[test]
#[ignore = "needs GNU binutils for x86-64"]
fn gnu_addr2line_over_its_flags() {
    let flags = combinations(&[&["-a"], &["-f"], &["-i"], &["-C"], &["-p"], &["-s"]]);
    let files = ["matrix/gcc-O2-pie/libwork.so", "inference/gcc-dwarf4/tail", "elf/i386/bare"];
    assert_same_on("addr2line", &files, &flags);
    let files = ["matrix/gcc-O0-nopie/app", "producers/pie/boost", "traps/assembly"];
    assert_same_on("addr2line", &files, &["-afi", "-afiC"]);
}

#[test]
#[ignore = "needs GNU binutils for x86-64"]
fn gnu_sections_and_odd_requests() {
    for section in ["", "-j .text", "--section=.init.text", "-j .debug_info", "-j .none"] {
        assert_same("addr2line", &format!("-afi -e elf/module/demo.ko {section} 0 4 c 1000"), "");
    }
    let input = "\n,\njunk\n0x\n12zz\n1ffffffffffffffff\nworker\nworker+10\n  1250 more\r\n0X1250";
    for flags in ["", "-afi", "-afip"] {
        assert_same("addr2line", &format!("{flags} -e sanitizers/clang/race"), input);
    }
    assert_same("addr2line", "-e missing 1", "");
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_on_macos_and_windows() {
    for (flags, folder, log, base) in [
        ("-e macos/fat/app:arm64", "macos", "asan-arm64-vaddr", 0),
        ("-e macos/fat/app --default-arch=x86_64", "macos", "asan-x86_64-vaddr", 0),
        ("-e windows/x64/app.exe", "windows", "asan-x64", 0),
        ("-e windows/x86/app.exe --relative-address", "windows", "asan-x86", 0x40_0000),
        ("-e windows/mingw/app.exe --relative-address", "windows", "asan-mingw", 0x1_4000_0000),
    ] {
        let input = super::platforms::requests(folder, log, base);
        for style in ["", "--output-style=GNU -ap"] {
            assert_same("llvm-symbolizer-22", &format!("{flags} {style}"), &input);
        }
    }
}
