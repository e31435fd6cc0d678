//! Compares lines with independent tools, on large programs that we did not build.

use std::process::Command;

use regex::Regex;
use serde_json::Value;

use crate::support::{self, symbolize_json, tool};

/// 2,000 addresses that follow a call, as GNU's disassembler sees it.
fn return_addresses(binary: &str) -> Vec<u64> {
    let listing =
        tool(Command::new("objdump").args(["-d", "-j", ".text", "--no-show-raw-insn", binary]), "");
    let after_call = Regex::new(r"\tcall .*\n *([0-9a-f]+):").unwrap();
    let address = |found: regex::Captures<'_>| u64::from_str_radix(&found[1], 16).unwrap();
    let all = after_call.captures_iter(listing.text()).map(address);
    let chosen = fastrand::Rng::with_seed(1).choose_multiple(all, 2000);
    assert_eq!(chosen.len(), 2000);
    chosen
}

fn chain(symbols: &Value, [file, line]: [&str; 2]) -> Vec<(String, u64)> {
    let place = |symbol: &Value| {
        Some((symbol[file].as_str()?.to_owned(), symbol[line].as_u64().filter(|&line| line > 0)?))
    };
    symbols.as_array().unwrap().iter().filter_map(place).collect()
}

#[test]
#[ignore = "needs llvm-symbolizer-22, libc6-dbg and python3.11-dbg"]
fn return_addresses_in_libc_and_python_have_llvm_symbolizers_lines() {
    for binary in ["/lib/x86_64-linux-gnu/libc.so.6", "/usr/bin/python3.11"] {
        let addresses = return_addresses(binary);
        let listed = |back: u64| -> String {
            addresses.iter().map(|address| format!("{:#x}\n", address - back)).collect()
        };
        let ours = symbolize_json(&[binary, "-r"], listed(0)).json();
        let mut llvm = Command::new("llvm-symbolizer-22");
        let theirs = tool(llvm.args(["--output-style=JSON", "--obj", binary]), listed(1)).json();
        assert_eq!((ours.len(), theirs.len()), (2000, 2000));
        let mut same = 0;
        for (ours, theirs) in ours.iter().zip(&theirs) {
            let expected = chain(&theirs["Symbol"], ["FileName", "Line"]);
            if !expected.is_empty()
                && chain(&ours["frames"][0]["symbols"], ["file", "line"]) == expected
            {
                same += 1;
            } else {
                println!("{ours}\n{theirs}");
            }
        }
        println!("{binary}: {same} of 2000 have the same chain of lines");
        assert!(same >= 1990);
    }
}

#[test]
#[ignore = "needs libc6-dbg"]
fn the_addr2line_crate_finds_the_same_lines_in_libc() {
    let binary = "/lib/x86_64-linux-gnu/libc.so.6";
    let bytes = std::fs::read(binary).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let id = hex::encode(object::Object::build_id(&file).unwrap().unwrap());
    let debug_file = format!("/usr/lib/debug/.build-id/{}/{}.debug", &id[..2], &id[2..]);
    let folder = tempfile::tempdir().unwrap();
    let plain = support::path_in(&folder, "libc.debug");
    tool(Command::new("objcopy").args(["--decompress-debug-sections", &debug_file, &plain]), "");
    let bytes = std::fs::read(plain).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let dwarf = gimli::Dwarf::load(|id| {
        let data = object::Object::section_by_name(&file, id.name())
            .map_or(Ok(&[][..]), |section| object::ObjectSection::data(&section));
        data.map(|data| gimli::EndianSlice::new(data, gimli::LittleEndian))
    });
    let context = addr2line::Context::from_dwarf(dwarf.unwrap()).unwrap();

    let addresses = return_addresses(binary);
    let listed: String = addresses.iter().map(|address| format!("{address:#x}\n")).collect();
    let ours = symbolize_json(&[binary, "-r"], listed).json();
    assert_eq!(ours.len(), addresses.len());
    for (ours, address) in ours.iter().zip(addresses) {
        let (mut frames, mut expected) =
            (context.find_frames(address - 1).skip_all_loads().unwrap(), Vec::new());
        while let Some(frame) = frames.next().unwrap() {
            expected.extend(frame.location.and_then(|location| location.line).map(u64::from));
        }
        let lines: Vec<u64> = chain(&ours["frames"][0]["symbols"], ["file", "line"])
            .into_iter()
            .map(|(_, line)| line)
            .collect();
        assert_eq!(lines, expected, "{ours}");
    }
}
