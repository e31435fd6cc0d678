//! Core dumps and minidumps, which the tests make, and on which debuggers are the judges.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod anonymous;
mod cores;
mod damage;
mod identity;
mod minidumps;
mod reports;

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use regex::Regex;
use serde_json::Value;

use crate::support::{Output, PROGRAM, Workshop, expected_places, places_in_json, run};

/// The markers of the thread that `crash.c` faults in.
const POKE: &str = "store<poke [hand_on] choose main";
const BUILD: &str = "gcc -g -O2 -pthread crash.c -o app";

/// Each function runs a program to its death, and leaves its core at `$1`. The kernel writes that of
/// `dump`, unless this machine has it send cores elsewhere.
const FUNCTIONS: &str = r#"
gdb_dump() { gdb -nx -batch -iex 'set debug-file-directory /none' -iex "${GDB:-echo}" -ex run -ex "gcore $1" --args "${@:2}" >gdb.log 2>&1; }
dump() {
    if grep -qx core /proc/sys/kernel/core_pattern && (ulimit -c unlimited; ! "${@:2}") >/dev/null 2>&1; then
        mv "$(ls core core.[0-9]* 2>/dev/null)" "$1"
    else
        GDB=${GDB:-} gdb_dump "$@"
    fi
}
arm_dump() {
    mkdir run; (cd run; ulimit -c "$(ulimit -Hc)"; ! qemu-aarch64 -L /usr/aarch64-linux-gnu "../$2" "${@:3}") >/dev/null 2>&1
    mv run/qemu_*.core "$1"; rm -r run
}
"#;

/// A workshop in which programs may dump core.
struct Morgue(Workshop);

impl Morgue {
    #[track_caller]
    fn after(script: &str) -> Self {
        let morgue = Self(Workshop::with("dumps"));
        morgue.shell(script);
        morgue
    }

    fn try_shell(&self, script: &str) -> Output {
        let ours = Path::new(PROGRAM).parent().unwrap().display();
        let mut shell = Command::new("bash");
        shell.args(["-ec", &format!("PATH={ours}:/usr/lib/llvm-22/bin:$PATH{FUNCTIONS}{script}")]);
        let output = run(shell.current_dir(self.0.path("")).env_remove("DEBUGINFOD_URLS"), "");
        assert!(!output.stderr.contains("panicked"), "{}", output.stderr);
        output
    }

    #[track_caller]
    fn shell(&self, script: &str) -> Output {
        let output = self.try_shell(script);
        assert_eq!(output.code, Some(0), "{script}\n{}", output.stderr);
        output
    }

    #[track_caller]
    fn text(&self, arguments: &str) -> String {
        self.shell(&format!("symbolize {arguments}")).text().to_owned()
    }

    /// One for each thread.
    #[track_caller]
    fn traces(&self, arguments: &str) -> Vec<Value> {
        self.shell(&format!("symbolize --format json {arguments}")).json()
    }

    /// Asserts that the first thread passes through exactly the markers of `chain`, and returns all threads.
    #[track_caller]
    fn assert_crashed_in(&self, arguments: &str, chain: &str) -> Vec<Value> {
        let traces = self.traces(arguments);
        let found = places_in_json("dumps", &traces[..1]);
        assert_eq!(found, expected_places("dumps", chain), "{}", self.text(arguments));
        traces
    }

    /// The addresses of each stack that `script` prints. A thread starts at `#0`.
    #[track_caller]
    fn judged(&self, script: &str) -> BTreeSet<Vec<u64>> {
        let frame = Regex::new(r"(?m)^[ *]*(?:frame )?#(\d+):? +0x([0-9a-f]+)(.*)").unwrap();
        let (output, mut stacks) = (self.shell(script), Vec::new());
        let mut follows_inlined = false;
        for (_, [number, address, rest]) in
            frame.captures_iter(output.text()).map(|it| it.extract())
        {
            if number == "0" {
                stacks.push(Vec::new());
                follows_inlined = false;
            }
            // lldb gives tail calls frames of their own, and a true address to only the innermost inlined function.
            if !follows_inlined && !rest.contains("artificial]") {
                stacks.last_mut().unwrap().push(u64::from_str_radix(address, 16).unwrap());
            }
            follows_inlined = rest.contains("[inlined]");
        }
        assert!(!stacks.is_empty(), "{script}");
        stacks.into_iter().collect()
    }

    #[track_caller]
    fn eu_stack(&self, core: &str) -> BTreeSet<Vec<u64>> {
        self.judged(&format!("eu-stack -q -n 0 --core {core}"))
    }
}

fn field<'a>(trace: &'a Value, name: &str) -> Vec<&'a str> {
    let frames = trace["frames"].as_array().unwrap();
    frames.iter().map(|frame| frame[name].as_str().unwrap_or_default()).collect()
}

fn addresses(trace: &Value) -> Vec<u64> {
    let number = |text: &str| u64::from_str_radix(&text[2..], 16).unwrap();
    field(trace, "address").into_iter().map(number).collect()
}

fn stacks(traces: &[Value]) -> BTreeSet<Vec<u64>> {
    traces.iter().map(addresses).collect()
}
