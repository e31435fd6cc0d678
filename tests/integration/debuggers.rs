//! What the installed debuggers print for a stripped program, and what LLVM makes of markup.

use std::process::Command;

use crate::support::{assert_resolves, folder_with, path_in, read, run, symbolize, testdata, tool};

const CRASH: &str = "poke_faults fail_calls_poke require_calls_fail<check_calls_require<\
    parse_calls_check load_calls_parse work_calls_load run_calls_work crash_calls_run";

/// Runs a fresh stripped program under `debugger`, and gives only its unstripped copy.
fn assert_live_log_resolves(debugger: &[&str], chain: &str) {
    for kind in [["-fPIE", "-pie"], ["-fno-PIE", "-no-pie"]] {
        let (built, shipped) = (folder_with(&[]), folder_with(&[]));
        let (unstripped, stripped) = (path_in(&built, "crash"), path_in(&shipped, "crash"));
        let mut compiler = Command::new("gcc");
        compiler.args(["-O1", "-g", "-fno-optimize-sibling-calls", "crash.c", "chain.c"]);
        tool(compiler.args(kind).args(["-o", &unstripped]).current_dir(testdata("producers")), "");
        tool(Command::new("strip").args([&unstripped, "-o", &stripped]), "");
        let mut command = Command::new(debugger[0]);
        command.args(&debugger[1..]).arg(&stripped).current_dir(&shipped);
        let output = run(command.env_remove("DEBUGINFOD_URLS"), "");
        let log = output.text().to_owned() + &output.stderr;
        assert!(!log.contains("chain.c"), "{log}");
        assert_resolves("producers", &[&unstripped], &log, chain);
    }
}

#[test]
#[ignore = "needs gdb"]
fn gdb() {
    let gdb = ["gdb", "-nx", "-batch", "-ex", "run", "-ex", "bt"];
    assert_live_log_resolves(&gdb, CRASH);
}

#[test]
#[ignore = "needs LLDB"]
fn lldb() {
    let setting = "settings set target.disable-aslr false";
    let lldb = ["lldb-22", "-x", "-b", "-O", setting, "-o", "run", "-k", "bt", "-k", "kill"];
    assert_live_log_resolves(&[&lldb[..], &["-k", "quit"]].concat(), CRASH);
}

#[test]
#[ignore = "needs valgrind"]
fn valgrind() {
    // When it chases calls, valgrind blames the caller for a fault on a first instruction.
    let valgrind = ["valgrind", "--vgdb=no", "--vex-guest-chase=no"];
    assert_live_log_resolves(&valgrind, &format!("{CRASH} {CRASH}"));
}

/// Only in a static program is the trampoline known, which elsewhere makes the next frame exact.
#[test]
#[ignore = "needs gdb and a static libc"]
fn after_abseils_signal_trampoline_comes_a_caller() {
    let folder = folder_with(&[]);
    let program = path_in(&folder, "crash");
    let mut compiler = Command::new("gcc");
    compiler.args(["-O0", "-g", "-static", "crash.c", "chain.c", "-o", &program]);
    tool(compiler.current_dir(testdata("producers")), "");
    let commands = ["run", "p/x $pc", "p/x (long) &__restore_rt", "up", "p/x $pc"];
    let mut gdb = Command::new("gdb");
    gdb.args(["-nx", "-batch", &program]).args(commands.iter().flat_map(|step| ["-ex", step]));
    let session = tool(&mut gdb, "");
    let values = session.text().lines().filter(|line| line.starts_with('$'));
    let addresses = values.map(|line| line.rsplit(' ').next().unwrap());
    let line = |(lead, address)| format!("{lead}@ {address:>18}  (unknown)  (unknown)\n");
    let log: String = ["PC: ", "    ", "    "].into_iter().zip(addresses).map(line).collect();
    assert_resolves("producers", &[&program], &log, "poke_faults fail_calls_poke");
}

/// The lines about `source` that this program and LLVM's filter make of `log`.
fn both_filters(binary: &str, source: &str, log: &str) -> [Vec<String>; 2] {
    let id = log.split(":elf:").nth(1).unwrap().split('}').next().unwrap();
    let store = folder_with(&[(binary, &format!(".build-id/{}/{}.debug", &id[..2], &id[2..]))]);
    let mut llvm = Command::new("llvm-symbolizer-22");
    llvm.args(["--filter-markup", "--no-debuginfod", "--debug-file-directory"]).arg(store.path());
    [symbolize([binary], log), tool(&mut llvm, log)].map(|output| {
        let is_frame = |line: &&str| line.contains(source) && !line.contains("SUMMARY");
        output.text().lines().filter(is_frame).map(String::from).collect()
    })
}

#[test]
#[ignore = "needs LLVM"]
fn markup_comes_out_as_from_llvm_symbolizer() {
    let context = "{{{reset}}}\n\
        {{{module:0:crash:elf:6b76b60bab77a7e6ba7b56c093907ac5449c6de5}}}\n\
        {{{mmap:0x10000:0x5000:load:0:rwx:0}}}\n";
    let elements = "{{{bt:0:0x11192:pc}}}\n{{{bt:1:0x111dc:ra}}}\n{{{bt:12:0x11208}}}\n\
        at {{{pc:0x11192}}} from {{{pc:0x111c4:ra}}}: {{{data:0x14030}}}, {{{symbol:_Z1fv}}}\n";
    let markup = read("producers/logs/llvm-pie-markup.log");
    // LLVM takes the faulting address for a return address.
    let marked = markup.replace("{{{bt:4:0x000000110797d0}}}", "{{{bt:4:0x000000110797d0:pc}}}");
    for (binary, source, log, count) in [
        ("producers/pie/crash", "chain.c", format!("{context}{elements}"), 6),
        ("producers/pie/llvm", "/src/producers", marked, 9),
        ("sanitizers/clang/race", "race.c", read("sanitizers/clang/race.markup.log"), 5),
    ] {
        let [ours, theirs] = both_filters(binary, source, &log);
        assert_eq!((ours.len(), &ours), (count, &theirs));
    }
}

#[test]
#[ignore = "needs LLVM"]
fn llvm_symbolizer_loses_the_faulting_frame_of_asan_markup() {
    let log = read("sanitizers/clang/segv.markup.log");
    let [ours, theirs] = both_filters("sanitizers/clang/segv", "#0 ", &log);
    assert!(ours[0].contains(" poke ") && !theirs[0].contains(" poke "), "{ours:?} {theirs:?}");
}
