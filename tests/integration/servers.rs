//! The stacks of real servers, runtimes and libraries resolve to the markers in a library of ours.

use crate::support::sarif::entries_in;
use crate::support::{
    Workshop, assert_resolves, expected_places, places_in_json, places_in_text, read, symbolize,
    symbolize_json,
};

const PLUGIN: &str = "servers/libplugin.so";
const INLINED: &str = "require_calls_fail<check_calls_require<parse_calls_check";
const FAULT: &str = "poke_faults fail_calls_poke";
const REPORT: &str = "fail_calls_report";

fn chain(top: &str) -> String {
    format!("{top} {INLINED} load_calls_parse work_calls_load run_calls_work enter_calls_run ")
}

fn log(name: &str) -> String {
    read(&format!("servers/logs/{name}.log"))
}

/// Each crash's count and guilty line.
fn blamed(log: &str) -> Vec<(u64, String)> {
    let entries = entries_in(symbolize([PLUGIN, "--format", "sarif"], log).text());
    entries.into_iter().map(|entry| (entry.count, entry.place)).collect()
}

fn place(marker: &str) -> String {
    expected_places("servers", marker).remove(0)
}

#[test]
fn each_log_resolves_to_its_markers() {
    let in_thread = |top| chain(top) + "thread_calls_enter ";
    for (name, chain) in [
        ("python", chain(FAULT)),
        ("ruby", chain(FAULT)),
        ("ucx", chain(FAULT)),
        ("open-mpi", chain(FAULT).repeat(3)),
        ("redis", in_thread(FAULT) + "poke_faults"),
        ("mysql", in_thread(FAULT)),
        ("ceph", format!("{INLINED} thread_calls_enter ").repeat(2)),
        ("node", in_thread(REPORT)),
        ("postgres", chain(REPORT)),
        ("cpptrace", chain(REPORT)),
        ("pytorch-error", chain(REPORT)),
        ("pytorch-captured", chain(REPORT)),
        ("eu-stack", chain(REPORT)),
        ("perf", chain(REPORT).repeat(2)),
    ] {
        eprintln!("{name}");
        // Redis prints the faulting address first, and it is answered after its stack.
        if name == "redis" {
            let in_json = places_in_json("servers", &symbolize_json(&[PLUGIN], log(name)).json());
            assert_eq!(in_json, expected_places("servers", &chain));
            continue;
        }
        assert_resolves("servers", &[PLUGIN], &log(name), &chain);
        let dressed: String = log(name).lines().map(|line| format!("[job 7] {line}\r\n")).collect();
        assert_resolves("servers", &[PLUGIN], &dressed, &chain);
    }
}

#[test]
fn backward_is_read_from_its_last_line_up() {
    let output = symbolize([PLUGIN], log("backward"));
    let expected = format!(
        "enter_calls_run run_calls_work work_calls_load load_calls_parse {} fail_calls_poke poke_faults",
        INLINED.replace('<', " ")
    );
    assert_eq!(places_in_text("servers", output.text()), expected_places("servers", &expected));
    assert_eq!(symbolize([PLUGIN], output.text()).text(), output.text());
}

#[test]
fn functions_that_share_their_frames_line_are_all_read_back() {
    let is_chain = |log: &str| {
        let rewritten = symbolize([PLUGIN], log);
        assert!(rewritten.text().contains(" [inlined in parse "), "{}", rewritten.text());
        let places = places_in_json("servers", &symbolize_json(&[], rewritten.text()).json());
        let expected = expected_places("servers", INLINED);
        assert!(places.windows(expected.len()).any(|it| it == expected), "{places:?}");
    };
    is_chain(&log("backward"));
    is_chain(&log("open-mpi").replace("[ 3] ", "[ 3] [node01:1] "));
    // This line is written, with the call in the inlined function as its faulting instruction.
    is_chain(
        "host[7]: segfault at 0 ip 00007f33dd4ad79b sp 0 error 6 in libplugin.so[79b,7f33dd4ad000+1000]\n",
    );
}

#[test]
fn each_fault_is_one_crash_at_its_line() {
    for name in ["python", "ruby", "ucx", "redis", "mysql", "backward"] {
        assert_eq!(blamed(&log(name)), [(1, place("poke_faults"))], "{name}");
    }
    assert_eq!(blamed(&log("open-mpi")), [(3, place("poke_faults"))]);
    assert_eq!(blamed(&log("ceph")).len(), 1);
    for name in ["cpptrace", "eu-stack", "perf"] {
        assert_eq!(blamed(&log(name)), [], "{name}");
    }
}

#[test]
fn open_mpi_ranks_that_tear_each_others_lines_keep_their_own_stacks() {
    let (log, mut random) = (log("ucx"), fastrand::Rng::with_seed(16));
    let frame = regex::Regex::new(r"(?m)^ ?\d+  (\S+) \[0x(\w+)\]").unwrap();
    // A message is one write, and a frame's line is three.
    let writes = |rank: u64| {
        let tag = format!("[node01:{rank}] ");
        let frames = frame.captures_iter(&log).skip(3).zip(0..).flat_map(|(frame, number)| {
            let address = u64::from_str_radix(&frame[2], 16).unwrap() - (rank << 32);
            [tag.clone(), format!("[{number:2}] "), format!("{}[{address:#x}]\n", &frame[1])]
        });
        [format!("{tag}Signal: Segmentation fault (11)\n")]
            .into_iter()
            .chain(frames)
            .collect::<Vec<_>>()
            .into_iter()
    };
    for _ in 0..20 {
        let mut ranks: Vec<_> = (1..=3).map(writes).collect();
        let mut torn = String::new();
        while !ranks.is_empty() {
            let chosen = random.usize(..ranks.len());
            match ranks[chosen].next() {
                Some(part) => torn += &part,
                None => drop(ranks.remove(chosen)),
            }
        }
        let blamed = blamed(&torn);
        assert!(blamed.iter().all(|(_, at)| *at == place("poke_faults")), "{blamed:?}\n{torn}");
        assert_eq!(blamed.iter().map(|(count, _)| count).sum::<u64>(), 3);
    }
}

#[test]
fn a_frames_number_is_no_prefix_so_a_stale_library_is_refused_whole() {
    for name in ["ucx", "open-mpi"] {
        let output =
            symbolize_json(&["--module", "libplugin.so=producers/shared/libchain.so"], log(name));
        assert!(
            output.frames_in("libplugin.so").iter().all(|frame| frame["reason"] == "wrong_build"),
            "{name}"
        );
    }
}

#[test]
fn a_title_is_no_part_of_a_modules_name() {
    assert_eq!(symbolize_json(&[], log("postgres")).json().len(), 1);
    assert_eq!(symbolize_json(&[], log("postgres")).frames_in("postgres")[0]["module"], "postgres");
    let log = read("matrix/gcc-O2-pie/symbols.log");
    let places = |log: &str| places_in_text("matrix", symbolize(["matrix/gcc-O2-pie"], log).text());
    let module = regex::Regex::new(r"(?m)^\S*app\(").unwrap();
    assert!(module.is_match(&log));
    for title in
        ["./app *:6379(", "/proc/self/exe(", "nginx: worker process(", "postgres: checkpointer ("]
    {
        assert_eq!(places(&module.replace_all(&log, title)), places(&log), "{title}");
    }
}

#[test]
#[ignore = "needs Go"]
fn go_has_its_fault_in_c_code_named() {
    let workshop = Workshop::with("servers");
    workshop.shell("rm host.c report.cpp; echo 'module host' >go.mod; GOCACHE=$PWD/cache go build; ./host 2>log || true");
    workshop.assert_resolves("host log", "poke_faults");
    workshop.shell(
        "symbolize host log >once; symbolize host once | cmp - once; grep -q ' in poke ' once",
    );
}

#[test]
fn a_rust_backtrace_without_addresses_gets_advice() {
    let workshop = Workshop::with("runners");
    let script = "echo 'fn main() { panic!() }' | rustc -C strip=symbols -o stripped -; RUST_BACKTRACE=1 ./stripped 2>&1 | symbolize";
    assert!(workshop.shell(script).stderr.contains("RUST_BACKTRACE=full"));
}
