//! The stacks of real servers, runtimes and libraries resolve to the markers in a library of ours.

use std::collections::VecDeque;

use crate::support::sarif::entries_in;
use crate::support::{
    Workshop, assert_resolves, expected_places, places_in_json, places_in_text, read, symbolize,
    symbolize_json,
};

const PLUGIN: &str = "servers/libplugin.so";
const INLINED: &str = "require_calls_fail<check_calls_require<parse_calls_check";
const FAULT: &str = "poke_faults fail_calls_poke";
const REPORT: &str = "fail_calls_report";
/// `mpiexec` writes such lines wherever a rank has got to, even between a tag and its frame.
const BANNER: &str =
    "--------\nthe job has been aborted.\n[node01:5] 1 more process has sent help\n";
const MAY_BE_MIXED: &str = "their frames may be mixed up";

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
        ("xorg", in_thread(FAULT)),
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

/// What a rank of the real log writes: a message at once, and a frame's line in three parts. The rank
/// has its modules `shift` bytes lower, and lacks the `skipped` frames that follow the trampoline.
fn writes_of_rank(pid: u64, shift: u64, skipped: usize) -> VecDeque<String> {
    let (log, tag) = (log("open-mpi"), format!("[node01:{pid}] "));
    let first_rank = log.split_once("*** End").unwrap().0;
    let frames = first_rank.lines().filter_map(|it| it.rsplit_once("] ")?.1.split_once("[0x"));
    let kept = frames.enumerate().filter(|(depth, _)| !(1..=skipped).contains(depth));
    let mut writes = VecDeque::from([format!("{tag}Signal: Segmentation fault (11)\n")]);
    for (number, (_, (frame, address))) in kept.enumerate() {
        let address = u64::from_str_radix(address.trim_end_matches(']'), 16).unwrap() - shift;
        writes.extend([tag.clone(), format!("[{number:2}] "), format!("{frame}[{address:#x}]\n")]);
    }
    writes.push_back(format!("{tag}*** End of error message ***\n"));
    writes
}

/// The log of a job whose ranks write at once, and the quiet that ends it.
fn torn(mut ranks: Vec<VecDeque<String>>, random: &mut fastrand::Rng) -> String {
    let (mut log, longest_turn) = (String::new(), random.usize(1..10));
    while !ranks.is_empty() {
        let chosen = random.usize(..ranks.len());
        let turn = random.usize(1..=longest_turn).min(ranks[chosen].len());
        log.extend(ranks[chosen].drain(..turn));
        ranks.retain(|writes| !writes.is_empty());
    }
    log + &"\n".repeat(100)
}

/// A function on a line of its own does not say whether it was inlined.
fn unsigned(places: Vec<String>) -> Vec<String> {
    places.iter().map(|place| place.replace('<', "")).collect()
}

/// Each stack's places, the shortest stack first.
fn stacks(log: &str) -> Vec<Vec<String>> {
    let traces = symbolize_json(&[PLUGIN], log).json();
    let mut stacks: Vec<_> =
        traces.chunks(1).map(|it| unsigned(places_in_json("servers", it))).collect();
    stacks.sort_by_key(Vec::len);
    stacks
}

#[test]
fn open_mpi_ranks_that_tear_each_others_lines_keep_their_own_stacks() {
    let mut random = fastrand::Rng::with_seed(16);
    // Ranks share their addresses where load addresses are not random.
    for (count, spacing) in [(2, 1 << 32), (5, 1 << 32), (3, 0)] {
        let job = |job: u64| {
            let ranks = (0..count).map(|rank| writes_of_rank(job * 10 + rank, rank * spacing, 0));
            let launcher = vec![BANNER.to_owned(); 2].into();
            torn(ranks.chain([launcher]).collect(), &mut random)
        };
        let log: String = (100..130).map(job).collect();
        let expected = unsigned(expected_places("servers", &chain(FAULT)));
        let rewritten = symbolize([PLUGIN], &log);
        assert!(!rewritten.stderr.contains(MAY_BE_MIXED), "{}", rewritten.stderr);
        for log in [&log, rewritten.text()] {
            assert_eq!(stacks(log).into_iter().find(|stack| *stack != expected), None);
            assert_eq!(blamed(log), [(30 * count, place("poke_faults"))]);
        }
    }
}

#[test]
fn the_launchers_banner_in_the_middle_of_a_line_costs_no_frame() {
    let writes = writes_of_rank(7, 0, 0);
    let with_banner_at = |at: usize| {
        let mut writes = writes.clone();
        writes.insert(at, BANNER.to_owned());
        String::from_iter(writes) + &"\n".repeat(100)
    };
    let log: String = (0..writes.len()).map(with_banner_at).collect();
    let expected = unsigned(expected_places("servers", &chain(FAULT)));
    assert_eq!(stacks(&log), vec![expected; writes.len()]);
    assert_eq!(blamed(&log), [(writes.len() as u64, place("poke_faults"))]);
}

#[test]
fn open_mpi_ranks_whose_stacks_are_known_to_differ_are_told_apart_by_their_addresses() {
    let mut random = fastrand::Rng::with_seed(17);
    let job = |job: u64| {
        let mut ranks = [writes_of_rank(job * 10, 0, 0), writes_of_rank(job * 10 + 1, 1 << 32, 2)];
        // The signal and two frames of each come out whole.
        let whole: String = ranks.iter_mut().flat_map(|writes| writes.drain(..7)).collect();
        whole + &torn(ranks.into(), &mut random)
    };
    let log: String = (100..130).map(job).collect();
    assert_eq!(symbolize([PLUGIN], &log).stderr.matches(MAY_BE_MIXED).count(), 1);
    let mut stacks = stacks(&log);
    stacks.dedup();
    // The shorter stack starts with a return address that is taken for the faulting one.
    stacks[0].remove(0);
    let expected = ["", FAULT].map(|top| unsigned(expected_places("servers", &chain(top))));
    assert_eq!(stacks, [&expected[0][1..], &expected[1]]);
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
