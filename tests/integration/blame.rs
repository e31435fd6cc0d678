//! A crash is blamed on the frame that failed, and on no handler, caller or runtime in its place.

use trace_symbolizer::{Baseline, Symbolizer};

use crate::support::sarif::entries;
use crate::support::{expected_places, read, symbolize, symbolize_json, testdata};

fn place(marker: &str) -> String {
    expected_places("deaths", marker).remove(0)
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn a_programs_own_handler_is_never_blamed() {
    use crate::support::Workshop;
    use crate::support::sarif::entries_in;

    let workshop = Workshop::with("deaths");
    workshop.shell("cc -g -O1 handler.c -o app");
    let blamed = |script: &str| {
        let found = entries_in(workshop.shell(&format!("{script} --format sarif")).text());
        let [entry] = &found[..] else { panic!("{script}: {found:?}") };
        (entry.place.clone(), entry.signature.clone())
    };
    let run = |style: &str| {
        blamed(&format!("./app {style} 2>{style}.log || true; symbolize app {style}.log"))
    };
    let right = run("glibc");
    assert_eq!(right.0, place("handled_fault"));
    for style in ["mute", "skip", "bare", "bare-skip", "offsets", "offsets-skip"] {
        assert_eq!(run(style), right, "{style}");
    }
    assert_eq!(blamed("symbolize app mute.log >done.log; rm app; symbolize done.log"), right);
}

#[test]
fn pythons_own_frames_are_the_stack_if_there_is_no_other() {
    let log = read("deaths/logs/python-price.log") + &read("deaths/logs/python-weight.log");
    let [price, weight] = &entries(&[], &log)[..] else { panic!() };
    assert_eq!([&price.place, &weight.place], [&place("python_price"), &place("python_weight")]);
    assert_ne!(price.signature, weight.signature);
    assert_eq!(symbolize([""; 0], &log).text(), log);
}

#[test]
fn pythons_own_frames_give_way_to_the_c_stack() {
    let log = read("servers/logs/python.log");
    let native: String =
        log.split_inclusive('\n').filter(|line| !line.starts_with("  File ")).collect();
    assert_ne!(log, native);
    assert_eq!(entries(&["servers"], &log), entries(&["servers"], &native));
    let traces = symbolize_json(&["servers"], &log).json();
    assert_eq!(
        traces.iter().map(|it| &it["crash"]["role"]).collect::<Vec<_>>(),
        ["other", "fault"]
    );
    assert_eq!(traces[0]["crash"]["signature"], traces[1]["crash"]["signature"]);
}

#[test]
fn a_go_method_keeps_its_name() {
    for (name, method, marker) in [
        ("index", "main.(*Cart).Price", "go_indexes"),
        ("shelf", "main.(*Shelf).Price", "go_shelf"),
    ] {
        let summary =
            symbolize(["--format", "summary"], read(&format!("deaths/logs/go-{name}.log")));
        assert!(summary.text().contains(&format!("panic in {method}\n")), "{}", summary.text());
        assert!(summary.text().contains(&place(marker)));
    }
    // The signature is the one that version 0.2.0 gives.
    let log = "==7==ERROR: AddressSanitizer: SEGV on unknown address 0x10\n    #0 0x55d0c41b2000 in main.(*Cart).Price /a/shop.go:3\n";
    let summary = symbolize(["--format", "summary"], log);
    assert!(summary.text().contains("SEGV in main.(*Cart).Price\n"), "{}", summary.text());
    assert_eq!(entries(&[], log)[0].signature, "ee6603cdb6119eb3");
}

#[test]
fn a_first_frame_that_is_refused_does_not_pass_the_blame_to_its_caller() {
    let log = |module: &str| {
        format!(
            "==7==ERROR: AddressSanitizer: SEGV on unknown address 0x10\n    \
             #0 0x7f0000001200  (/ci/{module}+0x1200) (BuildId: 00112233445566778899aabbccddeeff00112233)\n    \
             #1 0x55d0c41b2000 in main /a/main.c:9:1\n"
        )
    };
    let summary = |module| {
        symbolize(["matrix/gcc-O0-pie", "--format", "summary"], log(module)).text().to_owned()
    };
    assert!(
        summary("libwork.so").contains("SEGV in libwork.so+0x1200\n"),
        "{}",
        summary("libwork.so")
    );
    let symbolizer = Symbolizer::builder().search_dir(testdata("matrix/gcc-O0-pie"));
    let crashes =
        symbolizer.build().unwrap().filter().crashes(log("libwork.so").as_bytes()).unwrap();
    let written_before: Baseline = "# symbolize baseline v1\nSEGV | main | main.c".parse().unwrap();
    assert!(written_before.contains(&crashes[0]));
    // Of a library that is not at hand, the caller is the most that can be said.
    assert!(summary("libvendor.so").contains("SEGV in main\n"));
}
