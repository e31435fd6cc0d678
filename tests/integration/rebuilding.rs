//! A filter or a stand-in that runs for long follows its binaries as they are rebuilt.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::support::{PROGRAM, Workshop};

/// Each leaves a new `app` whose `middle` is called `NAME`.
const REBUILDS: [&str; 4] = [
    "cc -g -no-pie -Dmiddle=NAME chain.c report.c -o app",
    "cc -g -no-pie -Dmiddle=NAME chain.c report.c -o new; cp -p new app",
    "cc -g -no-pie -Dmiddle=NAME chain.c report.c -o new; mv new app",
    "cc -g -no-pie -Dmiddle=NAME chain.c report.c -o NAME; ln -sf NAME app",
];

struct Running {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Running {
    fn start(command: &mut Command, workshop: &Workshop) -> Self {
        let command = command.current_dir(workshop.path("")).stderr(Stdio::null());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { output: BufReader::new(child.stdout.take().unwrap()), child }
    }

    /// What it prints for `input`, up to the next empty line.
    fn answer(&mut self, input: &str) -> String {
        self.child.stdin.as_mut().unwrap().write_all(input.as_bytes()).unwrap();
        let lines = (&mut self.output).lines().map(Result::unwrap);
        lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
    }
}

/// `request` gives the input that asks about the running build's function of that name.
fn assert_follows(
    command: impl Fn(&Workshop) -> Command,
    request: impl Fn(&Workshop, &str) -> String,
) {
    let workshop = Workshop::with("trust");
    workshop.shell(&REBUILDS[0].replace("NAME", "original"));
    let mut running = Running::start(&mut command(&workshop), &workshop);
    assert!(running.answer(&request(&workshop, "original")).contains("original"));
    for (rebuild, name) in REBUILDS.iter().zip(["rebuilt", "copied", "moved", "linked"]) {
        workshop.shell(&rebuild.replace("NAME", name));
        let input = request(&workshop, name);
        assert!(running.answer(&input).contains(name), "{name}");
        if name == "copied" {
            // A mapped file that has shrunk kills whoever reads it.
            for damage in [": >app; rm new", "rm app"] {
                workshop.shell(damage);
                assert!(!running.answer(&input).contains(name));
            }
        }
    }
    drop(running.child.stdin.take());
    assert!(running.child.wait().unwrap().success());
}

#[test]
fn the_filter_follows_a_rebuilt_binary() {
    let filter = |_: &Workshop| {
        let mut command = Command::new(PROGRAM);
        command.arg(".");
        command
    };
    assert_follows(filter, |workshop, _| {
        workshop.shell(r"./app 2>&1 | grep app | sed 's,^\./,/ci/,'; echo").text().to_owned()
    });
}

#[test]
fn the_filter_survives_a_jit_map_that_is_emptied() {
    let workshop = Workshop::with("trust");
    workshop.shell("echo '7f0000001000 20 compiled' >perf.map");
    let mut running =
        Running::start(Command::new(PROGRAM).args(["--jit-map", "perf.map"]), &workshop);
    assert!(running.answer("[0x7f0000001008]\n\n").contains("compiled"));
    workshop.shell(": >perf.map");
    assert!(running.answer("[0x7f0000001010]\n\n").contains("compiled"));
    drop(running.child.stdin.take());
    assert!(running.child.wait().unwrap().success());
}

#[cfg(unix)]
#[test]
fn the_stand_in_follows_a_rebuilt_binary() {
    let stand_in = |workshop: &Workshop| {
        std::os::unix::fs::symlink(PROGRAM, workshop.path("llvm-symbolizer")).unwrap();
        Command::new(workshop.path("llvm-symbolizer"))
    };
    assert_follows(stand_in, |workshop, name| {
        workshop
            .shell(&format!(r"nm app | sed -En 's/^(\w+) T {name}$/app 0x\1/p'"))
            .text()
            .to_owned()
    });
}
