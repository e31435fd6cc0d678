//! Go programs that were linked with `-s -w`.

use std::io::Read;

use bstr::ByteSlice;

use super::{bytes_of, survives_damage};
use crate::support::{
    Workshop, assert_resolves, expected_places, path_in, places_in_text, read, symbolize,
};

const FOLDER: &str = "go";
const CHAIN: &str = "pay check<total<order main";

/// The committed program, which has the table of Go 1.20 and later.
fn program() -> Vec<u8> {
    let mut bytes = Vec::new();
    liblzma::read::XzDecoder::new(&bytes_of("go/app.xz")[..]).read_to_end(&mut bytes).unwrap();
    bytes
}

#[test]
fn a_log_and_single_addresses_resolve_with_their_inlined_frames() {
    let folder = tempfile::tempdir().unwrap();
    let (app, log) = (path_in(&folder, "app"), read("go/app.log"));
    std::fs::write(&app, program()).unwrap();
    assert_resolves(FOLDER, &[&app], &log, CHAIN);

    let addresses = log.split_whitespace().filter(|word| word.starts_with("0x"));
    let output = symbolize([&app, "-r"].into_iter().chain(addresses), "");
    assert_eq!(
        places_in_text(FOLDER, output.text()),
        expected_places(FOLDER, &CHAIN.replace('<', " "))
    );
    for function in ["main.pay", "main.check", "main.total", "main.order", "runtime.main"] {
        assert!(output.text().contains(function), "{}", output.text());
    }
    assert!(symbolize([&app, "main.order+0x0"], "").text().contains("main.go:"));
}

#[test]
fn a_damaged_table_causes_no_panic() {
    let program = program();
    let header = program.find(b"\xf1\xff\xff\xff\0\0\x01\x08").unwrap();
    for part in [header + 8..header + 72, header..program.len()] {
        survives_damage(&program, part, "app", &read("go/app.log"));
    }
}

/// The build that has kept its DWARF is the witness, through llvm-symbolizer.
#[test]
#[ignore = "needs Go and llvm-symbolizer"]
fn every_kind_of_build_agrees_with_its_own_dwarf() {
    let workshop = Workshop::with(FOLDER);
    for (system, flags) in
        [("GOOS=linux", ""), ("GOOS=linux", "-buildmode=pie"), ("GOOS=windows", "")]
    {
        let output = workshop.shell(&format!(
            r#"export GOCACHE=$PWD/cache GOFLAGS=-buildvcs=false GOTOOLCHAIN=local CGO_ENABLED=0 {system}
            go build {flags} -ldflags=-compressdwarf=false -o full main.go
            go build {flags} -ldflags='-s -w' -o app main.go
            llvm-objdump -d --no-show-raw-insn full | awk '/^[0-9a-f]+ </ {{ inside = /<_?main\.(pay|order|main)>/ }}
                inside && /call/ && !/morestack/ {{ sub(":", "", $1); print "0x" $1 }}' >calls
            llvm-symbolizer --obj=full <calls; echo '='; symbolize app $(cat calls)"#
        ));
        let (expected, got) = output.text().split_once("\n=\n").unwrap();
        let expected = places_in_text(FOLDER, expected);
        assert!(expected.contains(&expected_places(FOLDER, "total")[0]), "{system} {expected:?}");
        assert_eq!(places_in_text(FOLDER, got), expected, "{system} {flags}");
    }
}
