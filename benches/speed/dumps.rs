//! Every thread's stack from a core, against gdb and eu-stack.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::common::{OURS, Sink, contender, output, report, scratch, text};
use crate::logs;
use crate::making::our_output;

const THREADS: &str = "import os, threading, time
for _ in range(199): threading.Thread(target=time.sleep, args=[99]).start()
os.abort()";

/// The core that `script` leaves. `/proc/sys/kernel/core_pattern` has to be `core`.
fn core(name: &str, script: &str) -> PathBuf {
    let path = scratch(name);
    if !path.exists() {
        let mut shell = Command::new("bash");
        shell.args(["-c", &format!("ulimit -c unlimited; {script}; mv core {name}")]);
        shell.env("SOURCES", Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/dumps"));
        output(shell.current_dir(scratch("")));
    }
    path
}

pub fn compare() {
    let empty = &logs::empty();
    let small = core("small.core", "cc -g -O2 -pthread $SOURCES/crash.c -o crash; ./crash");
    let python = core("python.core", &format!("/usr/bin/python3 -c '{THREADS}'"));
    let jvm = core("jvm.core", "java -Xmx128m $SOURCES/Crash.java");
    let java = fs::canonicalize("/usr/bin/java").unwrap();
    assert!(fs::metadata(&jvm).unwrap().len() >= 300_000_000);
    for (work, program, core, threads, rounds) in [
        ("a core of three threads", scratch("crash"), &small, 3..4, 21),
        ("Python's core, 200 threads", "/usr/bin/python3".into(), &python, 200..201, 3),
        ("a JVM's core", java, &jvm, 10..100, 3),
    ] {
        let (program, core) = (text(&program), text(core));
        assert!(threads.contains(&our_output(&[core], empty).matches("#0 ").count()), "{work}");
        // eu-stack fails if any stack ends early.
        let eu_stack = format!("eu-stack -s -i -n 0 --core {core} -e {program} || true");
        let peers = [
            contender("ours", &[OURS, core]),
            contender(
                "gdb",
                &["gdb", "-nx", "-batch", "-ex", "thread apply all bt", program, core],
            ),
            contender("eu-stack", &["sh", "-c", &eu_stack]),
        ];
        report(work, &peers, empty, Sink::Pipe, rounds);
    }
    let large = "import os; data = os.urandom(1 << 20) * 1024; os.abort()";
    let large = core("large.core", &format!("/usr/bin/python3 -c '{large}'"));
    assert!(fs::metadata(&large).unwrap().len() >= 1 << 30);
    let packed = scratch("large.core.zst");
    output(Command::new("zstd").args(["-qf", text(&large)]));
    for (work, core) in [("Python's core of 1 GB", large), ("the same with zstd", packed)] {
        report(work, &[contender("ours", &[OURS, text(&core)])], empty, Sink::Pipe, 3);
    }
}
