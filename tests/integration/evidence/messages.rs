//! What is said about frames and files is true, and nothing that matters goes unsaid.

use crate::support::{Workshop, read, symbolize};

fn said(workshop: &Workshop, arguments: &str) -> String {
    workshop.shell(&format!("symbolize {arguments}")).stderr
}

#[test]
fn a_wrong_build_is_called_one_also_where_no_frame_names_its_module() {
    let workshop = Workshop::with("trust");
    workshop.shell(
        r##"cc -g chain.c report.c -o app; mkdir rebuilt; cc -g -O1 chain.c report.c -o rebuilt/app
        ./app 2>&1 | sed -E 's/.*\[0x(.*)\]/\1/' | awk '{ printf "#%d  0x0000%s in ?? ()\n", NR, $1 }' >log"##,
    );
    for given in ["rebuilt/app", "rebuilt"] {
        let message = said(&workshop, &format!("{given} log"));
        assert!(message.contains("rebuilt/app is not the build that ran"), "{message}");
    }
    // What lies beyond `main` is the system's, and no loss.
    assert_eq!(said(&workshop, "app log"), "");
}

#[test]
fn a_file_that_gave_answers_is_not_called_unused() {
    let workshop = Workshop::with("trust");
    workshop.shell(
        r"cc -g -Wl,--build-id chain.c report.c -o full; strip full -o app; ./app 2>log
        echo '/ci/libgone.so(+0x1234)[0x7f0000001234]' | cat - log >both",
    );
    workshop.assert_resolves("full both", "inner middle outer main");
    let message = said(&workshop, "full both");
    assert!(message.contains("libgone.so") && !message.contains("held none"), "{message}");
}

#[test]
fn a_stripped_system_library_is_mentioned_only_if_nothing_else_was_symbolized() {
    let workshop = Workshop::with("trust");
    workshop.shell(
        "cc -g -shared -fPIC -s chain.c report.c -o libstdc++.so.6; cc -g report.c chain.c -o app
        cc -L. -l:libstdc++.so.6 -o host; LD_LIBRARY_PATH=. ./host 2>&1 | grep stdc >system; ./app 2>own
        sed -i -n '/(+0x/p' system; echo | cat system - own >both",
    );
    assert!(said(&workshop, ". system").contains("libstdc++.so.6 is stripped"));
    assert!(!said(&workshop, ". both").contains("libstdc++"));
}

#[test]
fn a_trace_whose_binaries_are_all_missing_is_not_passed_in_silence() {
    let logs = ["envoy-pie", "seastar-pie", "seastar-pie-line", "esp-idf"]
        .map(|name| read(&format!("producers/logs/{name}.log")));
    let others = [
        read("ada/list.log"),
        read("jvm/logs/console.log"),
        "0> app+0x1036\n1> app+0x1080\n2> app+0x105D\n".into(),
    ];
    for log in logs.iter().chain(&others) {
        let message = symbolize([""; 0], log).stderr;
        assert!(["; pass the", ": pass the"].iter().any(|it| message.contains(it)), "{log}");
    }
}

#[test]
#[ignore = "needs gdb"]
fn gdbs_tables_and_dumps_do_not_look_like_frames() {
    let workshop = Workshop::with("trust");
    workshop.shell("cc -g chain.c report.c -o app");
    for command in [
        "info files",
        "maint info sections",
        "x/64gx $sp",
        "x/64a $sp",
        "x/40i main",
        "info sharedlibrary",
    ] {
        workshop.shell(&format!(
            "gdb -q -batch -ex 'break report' -ex run -ex '{command}' app >log 2>&1"
        ));
        let output = workshop.shell("symbolize app <log | cmp - log");
        assert_eq!(output.stderr, "", "{command}");
    }
}
