//! PDBs from Microsoft's own linker, against llvm-symbolizer and llvm-pdbutil.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use regex::Regex;
use serde_json::Value;

use crate::support::{symbolize_json, tool};

/// What Microsoft's compiler writes for a line where a debugger should step in.
const STEP_INTO: u64 = 0xf0_0f00;

/// The images that `.ci/platforms.sh` downloads.
fn images() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/ci/microsoft");
    let paths = folder.read_dir().expect("run .ci/platforms.sh").map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|it| it == "dll" || it == "exe")).collect()
}

/// Where the code starts, and the address after each call.
fn return_addresses(image: &Path) -> (u64, Vec<u64>) {
    let listing =
        tool(Command::new("llvm-objdump-22").args(["-d", "--no-show-raw-insn"]).arg(image), "");
    let instructions: Vec<(u64, &str)> = (listing.text().lines())
        .filter_map(|line| line.trim().split_once(':'))
        .filter_map(|(address, text)| Some((u64::from_str_radix(address, 16).ok()?, text.trim())))
        .collect();
    let calls = instructions.windows(2).filter(|pair| pair[0].1.starts_with("call"));
    (instructions[0].0, calls.map(|pair| pair[1].0).collect())
}

/// The inline sites of each function as llvm-pdbutil decodes them, outer sites first: the code that
/// each covers, from the start of the first section, and its line.
fn inlined_rows(pdb: &Path) -> Vec<Vec<(Range<u64>, u64)>> {
    let dump = tool(Command::new("llvm-pdbutil-22").args(["dump", "-il", "-symbols"]).arg(pdb), "");
    let facts = Regex::new(concat!(
        r"(?m)^ +0x(?<id>\w+) \| +(?<first_line>\d+) \||addr = 0001:(?<function>\d+), code size",
        r"|inlinee = 0x(?<inlinee>\w+)|(?:code 0x(?<start>\w+) \S+ ?)?line (?<line>-?\d+) \(",
        r"|code 0x(?<next>\w+)|code end 0x(?<end>\w+)",
    ));
    let (mut first_lines, mut rows) = (HashMap::new(), Vec::new());
    let (mut function, mut first_line, mut line, mut open) = (0, 0, 0, None);
    for fact in facts.unwrap().captures_iter(dump.text()) {
        let number =
            |name, radix| Some(i64::from_str_radix(fact.name(name)?.as_str(), radix).unwrap());
        first_lines.extend(number("id", 16).zip(number("first_line", 10)));
        if let Some(start) = number("function", 10) {
            function = start;
            rows.push(Vec::new());
        }
        if let Some(inlinee) = number("inlinee", 16) {
            (first_line, line, open) = (first_lines[&inlinee], 0, None);
        }
        line = number("line", 10).unwrap_or(line);
        let start = number("start", 16).or(number("next", 16));
        if let Some(at) = start.or(number("end", 16)).map(|offset| (function + offset) as u64) {
            rows.last_mut().unwrap().extend(open.map(|(from, line)| (from..at, line)));
            open = start.map(|_| (at, (first_line + line) as u64));
        }
    }
    rows
}

/// The file and line of each function, innermost first. Both are empty where there is no line.
fn chain(symbols: &Value, [file, line]: [&str; 2]) -> Vec<(String, u64)> {
    let place = |it: &Value| match it[line].as_u64().filter(|&line| line > 0) {
        Some(line) => (it[file].as_str().unwrap().to_owned(), line),
        None => Default::default(),
    };
    match symbols.as_array().unwrap() {
        symbols if symbols.is_empty() => vec![Default::default()],
        symbols => symbols.iter().map(place).collect(),
    }
}

/// llvm-symbolizer misreads some of Microsoft's inline sites and prints stepping marks as lines.
/// Where it differs, the inlined lines must be those that llvm-pdbutil decodes.
#[test]
#[ignore = "needs LLVM 22 and .ci/platforms.sh"]
fn return_addresses_have_the_lines_that_llvm_gives() {
    let images = images();
    assert!(images.len() >= 6, "{images:?}");
    let [mut same, mut marked, mut misread] = [0; 3];
    for image in images {
        let ((code, addresses), rows) =
            (return_addresses(&image), inlined_rows(&image.with_extension("pdb")));
        let lines =
            |back| addresses.iter().map(|at| format!("{:#x}\n", at - back)).collect::<String>();
        let mut peer = Command::new("llvm-symbolizer-22");
        let theirs =
            tool(peer.arg("--output-style=JSON").arg("--obj").arg(&image), lines(1)).json();
        let ours = symbolize_json(&["-r", image.to_str().unwrap()], lines(0)).json();
        assert_eq!((ours.len(), theirs.len()), (addresses.len(), addresses.len()), "{image:?}");
        for ((address, ours), theirs) in addresses.iter().zip(ours).zip(theirs) {
            let ours = chain(&ours["frames"][0]["symbols"], ["file", "line"]);
            let theirs = chain(&theirs["Symbol"], ["FileName", "Line"]);
            if ours == theirs {
                same += 1;
                continue;
            }
            let context = format!("{image:?} {address:#x}: {ours:?}, {theirs:?}");
            let ((own, inlined), outermost) =
                (ours.split_last().expect(&context), theirs.last().expect(&context));
            // Folded functions all describe the same code.
            let is_decoded = rows.iter().any(|rows| {
                let covering = rows.iter().filter(|(at, _)| at.contains(&(address - 1 - code)));
                covering.rev().map(|(_, line)| line).eq(inlined.iter().map(|(_, line)| line))
            });
            assert!(is_decoded && inlined.len() + 1 >= theirs.len(), "{context}");
            assert!(own == outermost || *outermost == (own.0.clone(), STEP_INTO), "{context}");
            *(if own == outermost { &mut misread } else { &mut marked }) += 1;
        }
    }
    println!("same: {same}, stepping marks: {marked}, misread inline sites: {misread}");
    assert!(same > 1000 && same >= 9 * (marked + misread));
}
