//! A large C++ program as clang builds it and lld links it, for Linux and for Windows.
//!
//! Compiling a real one would take an hour. So `unit.cpp` is compiled once, and its object file is
//! copied with the namespace renamed. What it shares with its copies is the standard library's code,
//! of which the linker keeps one copy and discards the rest, as in any program.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;

use crate::binaries::section;
use crate::common::{output, text};
use crate::making::{made_once, source};

const UNITS: usize = 400;

pub fn for_linux() -> PathBuf {
    let program =
        made_once("clang", |folder| build(folder, &[], &["-o", "large-elf"])).join("large-elf");
    assert!(section(&program, ".debug_info").unwrap().1 > 100_000_000);
    assert!(section(&program, ".debug_aranges").is_none());
    let comment = output(Command::new("readelf").args(["-p", ".comment", text(&program)]));
    assert!(comment.contains("clang version") && comment.contains("LLD"));
    program
}

/// The program, with its PDB beside it.
pub fn for_windows() -> PathBuf {
    let flags = ["--target=x86_64-w64-mingw32", "-gcodeview"];
    let folder = made_once("windows", |folder| {
        build(folder, &flags, &["-o", "large.exe", "-s", "-Wl,--pdb=large.pdb"])
    });
    assert!(fs::metadata(folder.join("large.pdb")).unwrap().len() > 100_000_000);
    folder.join("large.exe")
}

fn build(folder: &Path, flags: &[&str], linker_flags: &[&str]) {
    fs::create_dir(folder).unwrap();
    let clang = || {
        let mut clang = Command::new("clang++-22");
        clang.current_dir(folder).args(["-std=c++17", "-O2", "-g"]).args(flags);
        clang
    };
    output(clang().args(["-c", "-o", "unit.o"]).arg(source("benches/speed/unit.cpp")));
    let object = fs::read(folder.join("unit.o")).unwrap();
    let copies: Vec<PathBuf> = (0..UNITS).map(|unit| folder.join(format!("{unit}.o"))).collect();
    for (unit, copy) in copies.iter().enumerate() {
        fs::write(copy, object.replace("unit_0000", format!("unit_{unit:04}"))).unwrap();
    }
    fs::write(folder.join("main.cpp"), "int main() {}").unwrap();
    output(clang().args(["-fuse-ld=lld", "main.cpp"]).args(linker_flags).args(&copies));
    copies.iter().for_each(|copy| fs::remove_file(copy).unwrap());
}
