//! Which addresses in a producer's output are frames, and of which kind.

use crate::support::{
    Workshop, assert_resolves, expected_places, places_in_text, read, symbolize, symbolize_json,
};

/// `adjusted.c` at fixed addresses, with the stack of its fault in `stack`: the handler, the
/// trampoline, the faulting address and its callers.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn faulted() -> (Workshop, Vec<u64>) {
    let workshop = Workshop::with("trust");
    let script = r"cc -g -O1 -no-pie -fno-optimize-sibling-calls adjusted.c -o app; FAULT=1 LESS=0 FORMAT=$'%lx\n' ./app";
    let stack = workshop
        .shell(script)
        .stderr
        .lines()
        .map(|it| u64::from_str_radix(it, 16).unwrap())
        .collect();
    (workshop, stack)
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod written {
    use super::*;

    const FAULT: &str = "adjusted_store adjusted_fault adjusted_dispatch adjusted_main";

    fn shown(workshop: &Workshop, log: &str) -> String {
        let app = workshop.path("app");
        let once = symbolize([&app], log).text().to_owned();
        assert_eq!(symbolize([&app], &once).text(), once);
        once
    }

    #[track_caller]
    fn assert_shows(workshop: &Workshop, log: &str, chain: &str) {
        let text = shown(workshop, log);
        assert_eq!(places_in_text("trust", &text), expected_places("trust", chain), "{text}");
    }

    #[test]
    fn recent_perf_prints_run_time_addresses() {
        let (workshop, stack) = faulted();
        for offset in [false, true] {
            let line = |at: &u64| {
                if offset {
                    format!("\t{at:16x} [unknown] (/ci/app+{:#x})\n", at - 0x40_0000)
                } else {
                    format!("\t{at:16x} [unknown] (/ci/app)\n")
                }
            };
            assert_shows(&workshop, &stack[2..6].iter().map(line).collect::<String>(), FAULT);
        }
    }

    #[test]
    fn in_a_tombstone_the_frame_that_a_signal_interrupted_is_exact() {
        let (workshop, stack) = faulted();
        for trampoline in
            ["[vdso]", "[vdso] (__kernel_rt_sigreturn+0)", "/apex/lib64/libc.so (__restore_rt)"]
        {
            let own = |number: usize, less: u64| {
                format!("  #{number:02} pc {:016x}  /data/app\n", stack[number] - less)
            };
            // The first frame is exact, and here it is the start of the handler's call.
            let mut log =
                format!("{}  #01 pc 00000000000008b4  {trampoline}\n{}", own(0, 5), own(2, 0));
            log.extend((3..6).map(|number| own(number, 1)));
            assert_shows(&workshop, &log, &format!("adjusted_print {FAULT}"));
        }
    }

    #[test]
    fn an_address_in_a_headline_is_no_frame() {
        let (workshop, stack) = faulted();
        // The program has tried to write to its own code, at a place that even follows a call.
        let data = stack[0];
        let frames: String = stack[2..6].iter().map(|at| format!("at {at:#x}\n")).collect();
        assert_shows(&workshop, &format!("caught signal 11 at {data:#x}\n{frames}"), FAULT);
        let list: String = stack[2..6].iter().map(|at| format!(" {at:#x}")).collect();
        assert_shows(&workshop, &format!("SIGSEGV at {data:#x} with stack{list}\n"), FAULT);
    }

    #[test]
    fn in_a_dump_of_registers_pc_is_exact_and_lr_is_a_return_address() {
        let (workshop, stack) = faulted();
        let (pc, lr, data) = (stack[2], stack[3], stack[4]);
        assert_shows(
            &workshop,
            &format!("r0 = {data:#x}\nPC = {pc:#x}\nLR = {lr:#x}\n"),
            "adjusted_store adjusted_fault",
        );
        assert_shows(
            &workshop,
            &format!("ra: {lr:#x} mtval: {data:#x} mepc: {pc:#x}\n"),
            "adjusted_store adjusted_fault",
        );
        assert_shows(
            &workshop,
            &format!("r14/lr: 0xfffffff9\n(r15/pc): {pc:#x}\n"),
            "adjusted_store",
        );
        assert_shows(&workshop, &format!("PC = {pc:#x}\nLR = {:#x}\n", lr + 1), "");
        // Where every frame of a stack has a `pc`, most are return addresses.
        let rows: String = stack[2..6].iter().map(|at| format!("frame pc={at:#x}\n")).collect();
        assert_shows(&workshop, &rows, FAULT);
    }

    #[test]
    fn glogs_pc_is_the_first_frame_if_the_stack_does_not_repeat_it() {
        let (workshop, stack) = faulted();
        let row = |at: &u64| format!("    @ {at:#18x} (unknown)\n");
        let headline =
            "*** SIGSEGV (@0x0) received by PID 7 (TID 0x7f00) from PID 0; stack trace: ***\n";
        let rows: String = [0, 1, 3, 4, 5].iter().map(|&it| row(&stack[it])).collect();
        let log = format!("PC: {}{headline}{rows}", row(&stack[2]).trim_start());
        assert_shows(&workshop, &log, &FAULT.replacen(' ', " adjusted_print ", 1));
        let summary = symbolize([workshop.path("app").to_str().unwrap(), "--summary"], &log);
        assert!(summary.text().contains("SIGSEGV in store"), "{}", summary.text());
    }

    #[test]
    fn gdbs_stop_line_is_not_named_from_another_programs_load_address() {
        let workshop = Workshop::with("trust");
        let stack = workshop.shell("cc -g chain.c report.c -o app; ./app").stderr;
        let offsets =
            stack.lines().filter_map(|line| line.strip_prefix("./app(+0x")?.split(')').next());
        // gdb loads every program at the same address.
        let addresses: Vec<u64> =
            offsets.map(|it| 0x5555_5555_4000 + u64::from_str_radix(it, 16).unwrap()).collect();
        let row = |(at, number): (&u64, u32)| format!("#{number}  {at:#018x} in ?? ()\n");
        let stop = format!("{:#018x} in ?? ()\n", addresses[1] - 5);
        let other = format!(
            "Program received signal SIGSEGV, Segmentation fault.\n{stop}#0  {stop}#1  0x0000555555559001 in ?? ()\n"
        );
        let log = addresses.iter().zip(1..).map(row).collect::<String>() + "\n" + &other;
        let text = shown(&workshop, &log);
        assert_eq!(
            places_in_text("trust", &text),
            expected_places("trust", "inner middle outer main"),
            "{text}"
        );
    }
}

#[test]
fn perfs_symbols_place_a_short_stack_of_run_time_addresses() {
    let log = read("servers/logs/perf.log");
    let row = |line: &str| {
        let (offset, rest) = line.trim().split_once(' ').unwrap();
        format!("\t{:16x} {rest}\n", 0x7f12_3456_7000 + u64::from_str_radix(offset, 16).unwrap())
    };
    let rows: String = log.lines().skip(1).take(2).map(row).collect();
    assert_resolves("servers", &["servers/libplugin.so"], &rows, "fail_calls_report");
}

#[test]
#[ignore = "needs a JDK"]
fn after_a_call_through_a_null_pointer_hotspots_first_frame_is_a_return_address() {
    let workshop = Workshop::with("trust");
    workshop.shell(
        r#"cc -g -O1 -fno-omit-frame-pointer -shared -fPIC null_call.c -o libnull.so
        java -Xmx32m -XX:ErrorFile=log -XX:-CreateCoredumpOnCrash NullCall.java "$PWD/libnull.so" || true"#,
    );
    let output = workshop.shell("symbolize log");
    assert_eq!(
        places_in_text("trust", output.text()),
        expected_places("trust", "null_call null_call null_call_entry")
    );
    assert!(!output.stderr.contains("look like frames"), "{}", output.stderr);
}

#[test]
fn a_windows_event_has_an_exact_offset_and_a_time_stamp() {
    let image = std::fs::read(crate::support::testdata("windows/x64/app.exe")).unwrap();
    let word = |at: usize| u32::from_le_bytes(image[at..at + 4].try_into().unwrap());
    let stamp = word(word(0x3c) as usize + 8);
    let event = |stamp: u32| {
        format!(
            "Faulting application name: app.exe, version: 0.0.0.0, time stamp: {stamp:#010x}\r\n\
            Faulting module name: app.exe, version: 0.0.0.0, time stamp: {stamp:#010x}\r\n\
            Exception code: 0xc0000005\r\nFault offset: 0x0000000000001000\r\nFaulting process id: 0x1f4c\r\n"
        )
    };
    let in_debugger = symbolize_json(&["windows/x64"], read("windows/logs/debugger-x64-rva.log"))
        .frames_in("app");
    let frames = |stamp| symbolize_json(&["windows/x64"], event(stamp)).frames_in("app.exe");
    assert_eq!(frames(stamp)[0]["symbols"], in_debugger[0]["symbols"]);
    assert_eq!(frames(stamp)[0]["verified_by"], "code");
    assert_eq!(frames(stamp ^ 1)[0]["reason"], "wrong_build");
    assert_eq!(symbolize(["--fail-on", "crash"], event(stamp)).code, Some(1));
}

#[test]
fn apples_list_of_an_exceptions_frames_resolves_with_only_a_dsym() {
    let report = read("macos/logs/report-arm64-macos.crash");
    let is_frame =
        |line: &&str| line.starts_with(|it: char| it.is_ascii_digit()) && line.contains(" 0x");
    let callers = report.lines().filter(is_frame).skip(1).take(2);
    let addresses: Vec<&str> = callers
        .map(|line| line.split_whitespace().find(|it| it.starts_with("0x")).unwrap())
        .collect();
    let images = &report[report.find("Binary Images").unwrap()..];
    let log = format!(
        "Exception Type:  EXC_CRASH (SIGABRT)\n\nLast Exception Backtrace:\n({})\n\n{images}",
        addresses.join(" ")
    );
    let dsym = ["macos/arm64/app.dSYM"];
    let in_thread = symbolize_json(&dsym, &report).frames_in("app");
    let listed = symbolize_json(&dsym, &log).frames_in("app");
    assert_eq!(
        [&listed[0]["symbols"], &listed[1]["symbols"]],
        [&in_thread[1]["symbols"], &in_thread[2]["symbols"]]
    );
    let once = symbolize(dsym, &log).text().to_owned();
    assert!(once != log && symbolize(dsym, &once).text() == once, "{once}");
}

#[test]
#[ignore = "needs g++"]
fn a_literal_operator_is_named_as_cxxfilt_names_it() {
    let workshop = Workshop::with("trust");
    workshop.shell(
        r#"echo 'long operator"" _km(unsigned long long n) { return n; }
            namespace units { template <char...> int operator"" _bits() { return 0; } }
            int main() { using namespace units; return 1_bits; }' >units.cpp
        g++ units.cpp -o app; nm app | grep 'li[0-9]_' >symbols; test $(wc -l <symbols) = 2
        while read -r address _ name; do
            test "$(symbolize app 0x$address | cut -d' ' -f2-)" = "$(c++filt $name)"
        done <symbols"#,
    );
}

#[test]
#[ignore = "needs jemalloc and gperftools"]
fn a_heap_profile_comes_out_as_it_went_in() {
    let workshop = Workshop::with("trust");
    workshop.shell(
        "echo 'void *malloc(unsigned long), *volatile kept; volatile int steps; void report(void) { kept = malloc(4096); }' >grab.c
        cc -g -w -no-pie chain.c grab.c -o app
        LD_PRELOAD=libtcmalloc.so.4 HEAPPROFILE=tcmalloc ./app || true
        LD_PRELOAD=libjemalloc.so.2 MALLOC_CONF=prof:true,lg_prof_sample:0,prof_final:true,prof_prefix:jemalloc ./app || true",
    );
    for profile in ["tcmalloc.*.heap", "jemalloc.*.heap"] {
        let output = workshop.shell(&format!("symbolize app <{profile} | cmp - {profile}"));
        assert_eq!(output.stderr, "");
        // With words around them, the same addresses are for people to read.
        workshop.shell(&format!("grep -o '@ 0x.*' {profile} | sed 's/^/allocated /' >log"));
        assert!(workshop.shell("symbolize app log").text().contains(" in middle "));
    }
}
