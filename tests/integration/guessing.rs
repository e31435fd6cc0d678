//! Traces in formats that nobody has described.

use regex::Regex;

use crate::support::{
    Workshop, assert_resolves, expected_places, places_in_json, places_in_text, read, symbolize,
    symbolize_json,
};

const CALLERS: &str = "fail_calls_poke require_calls_fail<check_calls_require<parse_calls_check load_calls_parse \
    work_calls_load run_calls_work enter_calls_run";
const PLUGIN: &str = "servers/libplugin.so";

/// The real addresses in `libplugin.so` of a fault and its callers, each with its offset there.
fn stack() -> Vec<(u64, u64)> {
    let frame = Regex::new(r"libplugin\.so\((\S+)\) \[0x(\w+)\]").unwrap();
    let log = read("servers/logs/ucx.log");
    let hex = |text: &str| u64::from_str_radix(text.trim_start_matches("+0x"), 16).ok();
    let frames: Vec<_> =
        frame.captures_iter(&log).map(|it| (hex(&it[2]).unwrap(), hex(&it[1]))).collect();
    let base = frames.iter().find_map(|&(address, offset)| Some(address - offset?)).unwrap();
    frames.into_iter().map(|(address, _)| (address, address - base)).collect()
}

fn spelled(line: impl Fn(usize, u64, u64) -> String) -> String {
    let lines: String = stack()
        .into_iter()
        .enumerate()
        .map(|(index, (address, offset))| line(index, address, offset))
        .collect();
    format!("fault at 0x0 in thread 4312\n{lines}carrying on\n")
}

fn spellings() -> Vec<String> {
    vec![
        spelled(|index, address, _| {
            format!("depth={index} sp={:x} ip={address:x}\n", 0x7ffd1c40 + 48 * index)
        }),
        spelled(|index, _, offset| {
            format!("23:59:59.00{index} W [libplugin.so] <{offset:#x}> tid 4312\n    (no source)\n")
        }),
        spelled(|index, address, _| {
            format!("  at {:016X} in /opt/libplugin.so\n", address - u64::from(index > 0))
        }),
        spelled(|_, _, offset| format!("{{\"m\":\"frame {offset:08x}\",\"pid\":7}}\n")),
        spelled(|index, address, _| {
            format!(
                "{}{address:#x}{}",
                if index == 0 { "callers: " } else { "" },
                if index == 6 { "\n" } else { ", " }
            )
        }),
        // These brackets hold a module, not a launcher's tag.
        spelled(|index, _, offset| format!("  [libplugin] {index} <{offset:#x}>\n")),
        // glibc's format takes each of these for a trace of its own.
        spelled(|index, address, _| {
            format!("frame{} unknown [{address:#x}]\n", char::from(b'a' + index as u8))
        }),
    ]
}

#[test]
fn invented_formats_resolve_and_keep_their_lines() {
    let added = Regex::new(r" (\[inlined )?in \w+ /src/[\w/.]+:\d+:\d+\]?").unwrap();
    for log in spellings() {
        eprintln!("{log}");
        let text = assert_resolves("servers", &[PLUGIN], &log, &format!("poke_faults {CALLERS}"));

        let mut lines: Vec<_> = text.lines().map(|line| added.replace_all(line, "")).collect();
        lines.dedup();
        assert_eq!(lines, log.lines().collect::<Vec<_>>());

        let output = symbolize_json(&["servers"], &log);
        assert!(output.json().iter().any(|trace| trace["dialect"] == "guessed"));
        assert_eq!(
            output.stderr.matches("-:2: the format of these frames was guessed").count(),
            1,
            "{}",
            output.stderr
        );
        assert_eq!(symbolize([PLUGIN, "--no-guess"], &log).text(), log);
    }
}

#[test]
fn two_traces_stay_apart_where_a_part_of_their_rows_looks_like_a_tag() {
    let trace =
        spelled(|_, address, _| format!("T4312 | at {address:#x}\n")) + &"carrying on\n".repeat(5);
    let log: String = trace.repeat(2).lines().map(|line| format!("[worker 3] {line}\n")).collect();
    let traces = symbolize_json(&[PLUGIN], log).json();
    let lengths: Vec<_> = traces.iter().map(|it| it["frames"].as_array().unwrap().len()).collect();
    assert_eq!(lengths, [stack().len(); 2]);
}

#[test]
fn other_binaries_change_nothing() {
    for log in spellings() {
        for other in ["producers/shared/libchain.so", "matrix", "sanitizers"] {
            let alias = format!("--module=libplugin.so={other}");
            let flags = if other.ends_with(".so") {
                vec![other, &alias, "--no-verify"]
            } else {
                vec![other]
            };
            assert_eq!(symbolize(flags, &log).text(), log, "{other}");
        }
    }
}

#[test]
fn explain_gives_a_pattern_that_reads_the_same() {
    let flags = Regex::new(r"--pattern '(.+)'(.*)").unwrap();
    for log in &spellings()[..5] {
        let stderr = symbolize([PLUGIN, "--explain"], log).stderr;
        let found = flags.captures(&stderr).expect(&stderr);
        let arguments: Vec<_> = [PLUGIN, "--no-guess", "--pattern", &found[1]]
            .into_iter()
            .chain(found[2].split_whitespace())
            .collect();
        let places = places_in_json("servers", &symbolize_json(&arguments, log).json());
        assert!(places.ends_with(&expected_places("servers", CALLERS)), "{stderr}{places:?}");
    }
}

#[test]
fn the_outermost_frame_may_come_first_and_processes_may_interleave() {
    let line = |rank: u64, (address, _): (u64, u64)| {
        format!("<rank{rank}> called from {:#x}\n", address - (rank << 32))
    };
    let places = |log: String| places_in_json("servers", &symbolize_json(&[PLUGIN], log).json());
    let expected = expected_places("servers", &format!("poke_faults {CALLERS}"));
    assert_eq!(places(stack().into_iter().rev().map(|it| line(0, it)).collect()), expected);
    assert_eq!(
        places(stack().into_iter().map(|it| line(1, it) + &line(2, it)).collect()),
        [expected.clone(), expected].concat()
    );
}

/// Where two functions call each other, their calls fit either order.
#[test]
fn recursion_does_not_turn_a_stack_around() {
    const PROGRAM: &str = r#"
        #include <execinfo.h>
        #include <stdio.h>
        void print(void) {
            void *frames[10];
            for (int at = backtrace(frames, 10); at-- > 0;) printf("called from %p\n", frames[at]);
        }
        void (*volatile next)(void);
        void third(void) { next = print; next(); }
        void second(void) { next = third; next(); }
        void first(void) { next = second; next(); }
        void even(int);
        void odd(int depth) { even(depth - 1); }
        void even(int depth) { if (depth) odd(depth - 1); else { next = first; next(); } }
        int main(void) { even(20); }
    "#;
    let workshop = Workshop::with("matrix");
    std::fs::write(workshop.path("turns.c"), PROGRAM).unwrap();
    let script = "cc -g -o turns turns.c; ./turns | symbolize turns -r --format json";
    let frames = workshop.shell(script).frames_in("turns");
    let names = frames.iter().map(|frame| frame["symbols"][0]["function"].as_str().unwrap());
    let expected =
        ["print", "third", "second", "first", "even", "odd", "even", "odd", "even", "odd"];
    assert_eq!(names.collect::<Vec<_>>(), expected);
}

#[test]
fn a_first_frame_that_may_be_a_fault_or_a_return_address_is_left() {
    let log: String =
        stack()[1..].iter().map(|(address, _)| format!("ip {address:#x}\n")).collect();
    let all = expected_places("servers", CALLERS);
    let output = symbolize_json(&[PLUGIN], &log);
    assert_eq!(places_in_json("servers", &output.json()), all[1..]);
    assert!(output.stderr.contains("pass -r"), "{}", output.stderr);
    assert_eq!(places_in_json("servers", &symbolize_json(&[PLUGIN, "-r"], &log).json()), all);
}

#[test]
fn a_guessed_stack_belongs_to_the_crash_above_it() {
    let log = format!("Caught signal 11\n{}", spellings()[0]);
    let summary = symbolize([PLUGIN, "--format", "github"], log);
    assert_eq!(
        places_in_text("servers", summary.text())[0],
        expected_places("servers", "poke_faults")[0]
    );
}

#[test]
fn frames_that_cannot_be_read_get_one_line_and_ordinary_text_none() {
    let output = symbolize([""; 0], spellings()[2].repeat(2));
    assert_eq!(output.stderr.lines().count(), 1, "{}", output.stderr);
    assert!(output.stderr.contains("-:2: these lines look like frames"), "{}", output.stderr);
    let text = read("producers/ordinary.txt");
    let output = symbolize(["producers/nopie/crash"], &text);
    assert_eq!((output.text(), &*output.stderr), (&*text, ""));
}

#[test]
fn return_addresses_in_a_dump_of_the_stack_are_no_trace() {
    let dump = |index: usize, address: u64, step: usize| {
        format!("{:#x}: {address:#018x}\n", 0x7ffd_1c40 + step * index)
    };
    // The same lines are read as frames when their first numbers are not those of adjacent words.
    let frames = spelled(|index, address, _| dump(index, address, 48));
    assert_ne!(symbolize([PLUGIN], &frames).text(), frames);
    for text in [
        spelled(|index, address, _| dump(index, address, 8)),
        spelled(|index, address, _| format!("stack at sp + {index} slots: {address:#018x}\n")),
    ] {
        let output = symbolize([PLUGIN], &text);
        assert_eq!((output.text(), &*output.stderr), (&*text, ""));
    }
}

#[test]
fn a_list_is_read_whole_and_without_the_numbers_before_it() {
    let items = |item: &dyn Fn(u64) -> String| {
        stack().iter().skip(1).map(|&(_, offset)| item(offset)).collect::<Vec<_>>().join(" ")
    };
    // This process id is also an address in the library's code.
    let log =
        format!("app[{:x}]: callers: {}\n", stack()[0].1, items(&|it| format!("app+{it:08x}")));
    let places = places_in_json("servers", &symbolize_json(&[PLUGIN, "-r"], &log).json());
    assert_eq!(places, expected_places("servers", CALLERS));
    let traces = symbolize_json(&[PLUGIN], &log).json();
    assert!(
        !places_in_json("servers", &traces).contains(&expected_places("servers", "poke_faults")[0])
    );

    // Alone on a line, the last of these would be a frame as Windows prints them.
    let log = format!("callers: {}\n", items(&|it| format!("app+{:#x}", it + 0xa00)));
    assert_eq!(symbolize(["matrix/gcc-O2-pie/app"], &log).text(), log);
}

#[test]
fn an_operand_that_was_of_no_use_is_named() {
    let stderr =
        symbolize(["producers/pie/crash", "runners"], read("matrix/gcc-O2-pie/iree-2026.log"))
            .stderr;
    assert!(
        stderr.contains("producers/pie/crash and 1 other operand held none of the log's modules"),
        "{stderr}"
    );
}

#[test]
#[ignore = "needs gcc"]
fn a_crash_of_gcc_is_a_crash_and_its_frames_with_lines_stay_as_they_are() {
    let workshop = Workshop::with("servers");
    let plugin = "int plugin_is_GPL_compatible; void enter(void); int plugin_init(void) { enter(); return 0; }";
    std::fs::write(workshop.path("init.c"), plugin).unwrap();
    workshop.shell("gcc -g -O1 -shared -fPIC init.c plugin.c chain.c -o kept.so");
    workshop.shell("! gcc -fplugin=./kept.so -c init.c 2>kept.log; grep -F chain.c: kept.log");
    let output =
        workshop.shell("symbolize kept.so kept.log | cmp - kept.log; symbolize kept.log --summary");
    assert!(output.text().contains("1  internal-compiler-error"), "{}", output.text());
}

/// The shape is that of Xvfb 21.1's log.
#[test]
fn xorgs_nearest_exports_count_for_nothing() {
    let row = |(index, (address, _)): (usize, &(u64, u64))| {
        format!("(EE) {index}: /opt/libplugin.so (enter+0x9999) [{address:#x}]\n")
    };
    let log: String = stack().iter().skip(1).enumerate().map(row).collect();
    assert_resolves("servers", &[PLUGIN], &log, CALLERS);
}

/// These logs were written from each producer's source.
#[test]
fn mozilla_seastar_and_envoy_need_no_pattern() {
    let chain = CALLERS.replace("enter_calls_run", "crash_calls_run");
    for name in ["mozilla-KIND", "seastar-KIND", "seastar-KIND-line", "envoy-KIND"] {
        for kind in ["pie", "nopie"] {
            let (folder, log) = (
                format!("producers/{kind}"),
                read(&format!("producers/logs/{}.log", name.replace("KIND", kind))),
            );
            let flags = if name == "mozilla-KIND" { vec![&*folder, "-r"] } else { vec![&*folder] };
            assert_resolves("producers", &flags, &log, &chain);
        }
    }
}
