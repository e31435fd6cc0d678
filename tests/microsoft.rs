//! PDBs from Microsoft's own linker, against llvm-symbolizer.

mod support;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use support::{symbolize_json, tool};

const ENOUGH_IN_PERCENT: usize = 98;

/// The images that `.ci/platforms.sh` downloads.
fn images() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/ci/microsoft");
    let paths = folder.read_dir().expect("run .ci/platforms.sh").map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|it| it == "dll" || it == "exe")).collect()
}

fn return_addresses(image: &Path) -> Vec<u64> {
    let listing =
        tool(Command::new("llvm-objdump-22").args(["-d", "--no-show-raw-insn"]).arg(image), "");
    let instructions: Vec<(u64, &str)> = (listing.text().lines())
        .filter_map(|line| line.trim().split_once(':'))
        .filter_map(|(address, text)| Some((u64::from_str_radix(address, 16).ok()?, text.trim())))
        .collect();
    instructions
        .windows(2)
        .filter(|pair| pair[0].1.starts_with("call"))
        .map(|pair| pair[1].0)
        .collect()
}

/// `FILE:LINE` of each function that has one, innermost first.
fn chain(symbols: &Value, [file, line]: [&str; 2]) -> Vec<String> {
    let with_lines = symbols.as_array().unwrap().iter().filter(|it| it[line].as_u64() > Some(0));
    with_lines.map(|it| format!("{}:{}", it[file].as_str().unwrap(), it[line])).collect()
}

#[test]
#[ignore = "needs LLVM 22 and .ci/platforms.sh"]
fn return_addresses_have_the_lines_that_llvm_symbolizer_gives() {
    let images = images();
    assert!(images.len() >= 6, "{images:?}");
    let (mut same, mut all, mut inlined) = (0, 0, 0);
    for image in images {
        let addresses = return_addresses(&image);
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
            if ours != theirs {
                println!("{} {address:#x}\n  ours {ours:?}\n  llvm {theirs:?}", image.display());
            }
            all += 1;
            same += usize::from(ours == theirs);
            inlined += usize::from(ours.len() > 1);
        }
    }
    println!("{same} of {all} return addresses agree; {inlined} lie in inlined code");
    assert!(inlined > 100 && 100 * same >= ENOUGH_IN_PERCENT * all);
}
