//! Real stacks from large programs, with the load addresses that they had.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::common::{output, scratch, text};

/// Keeps a compiler busy for a few seconds.
const HEAVY_SOURCE: &str = "#include <regex>\n#include <iostream>\n\
    int main(int, char **v) { std::cout << std::regex_replace(v[0], std::regex(v[1]), v[2]); }";

#[derive(Clone)]
pub struct Frame {
    pub module: String,
    /// In the module's own address space.
    pub offset: u64,
    pub bias: u64,
}

pub type Stack = Vec<Frame>;

/// Each stack starts with the sampler's handler, the signal trampoline and the interrupted frame.
fn sample(command: &mut Command) -> Vec<Stack> {
    let (sampler, file) = (scratch("libsampler.so"), scratch("stacks"));
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/inference/sampler.c");
    output(
        Command::new("cc").args(["-O1", "-g", "-shared", "-fPIC", "-o"]).args([&sampler, &source]),
    );
    fs::write(&file, "").unwrap();
    output(command.env("LD_PRELOAD", sampler).env("STACKS", &file));
    let frame = |text: &str| {
        let [address, bias, module] = text.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            panic!("{text}")
        };
        let [address, bias] =
            [address, bias].map(|number| u64::from_str_radix(number, 16).unwrap());
        Frame { module: module.to_owned(), offset: address - bias, bias }
    };
    let stack = |line: &str| line.split_terminator('\t').map(frame).collect();
    fs::read_to_string(file).unwrap().lines().map(stack).collect()
}

pub fn of_installed_programs() -> Vec<Stack> {
    let (source, code) = (scratch("heavy.cpp"), scratch("heavy.ll"));
    fs::write(&source, HEAVY_SOURCE).unwrap();
    let mut stacks = sample(
        Command::new("clang++-22")
            .args(["-O1", "-g", "-S", "-emit-llvm", "-o"])
            .args([&code, &source]),
    );
    stacks.extend(sample(Command::new("llc-22").args(["-O2", "-o", "/dev/null"]).arg(code)));
    let search =
        ["-batch", "-nx", "-readnow", "-ex", "info types ^PyObject$", "/usr/bin/python3.11d"];
    stacks.extend(sample(Command::new("gdb").args(search).env_remove("DEBUGINFOD_URLS")));
    stacks
}

/// The stacks of our own unoptimised build, and a rebuild of it with a few more bytes of data.
pub fn of_a_program_and_its_rebuild() -> (Vec<Stack>, PathBuf, PathBuf) {
    let (source, addition) = (scratch("addition.c"), scratch("addition.o"));
    fs::write(&source, "__attribute__((retain, used)) const char added[200] = \"added\";").unwrap();
    output(Command::new("cc").arg("-c").arg("-o").args([&addition, &source]));
    let build = |name: &str, flags: &[&str]| {
        let mut cargo = Command::new(env!("CARGO"));
        let messages = output(
            cargo
                .args(["rustc", "--bin", "symbolize", "--message-format", "json", "--"])
                .args(flags),
        );
        let executable = |line: &str| {
            Some(
                serde_json::from_str::<serde_json::Value>(line).ok()?["executable"]
                    .as_str()?
                    .to_owned(),
            )
        };
        fs::copy(messages.lines().find_map(executable).unwrap(), scratch(name)).unwrap();
        scratch(name)
    };
    let rebuilt = build("rebuilt", &[&format!("-Clink-arg={}", text(&addition))]);
    let original = build("original", &[]);
    let addresses: Vec<String> =
        (0..20_000).map(|step| format!("{:#x}", 0x43_0000 + step * 97)).collect();
    let list = scratch("python.addresses");
    fs::write(&list, addresses.join("\n")).unwrap();
    (sample(Command::new(&original).arg("/usr/bin/python3.11").arg(list)), original, rebuilt)
}
