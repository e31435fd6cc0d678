//! Function names are right or shorter, whole where the debug information allows, and short on request.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::support::{Workshop, expected_places, places_in_json, symbolize};

/// A name without the blanks, tags and spellings of numbers that demanglers differ in.
fn plain(name: &str) -> String {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\((?:unsigned )?(?:long long|long|int)\)(-?\d+)|\b(\d+)u?l*\b|\[abi:\w+\]| ")
            .unwrap()
    });
    NOISE.replace_all(name, "$1$2").into_owned()
}

fn is_whole(ours: &str, right: &str) -> bool {
    // The operands of an expression may or may not be put in parentheses.
    plain(ours).replace(['(', ')'], "") == plain(right).replace(['(', ')'], "")
}

/// Whether `right` starts with `ours`, in which `<…>` and `(...)` stand for any such brackets.
fn starts_alike(mut ours: &str, mut right: &str) -> bool {
    while let Some(next) = ours.chars().next() {
        let gap = [("<…>", '>'), ("(...)", ')')].into_iter().find(|(gap, _)| ours.starts_with(gap));
        let mut depth = 0;
        let mut closes = |close, it| {
            depth += i32::from(it == next) - i32::from(it == close);
            depth == 0
        };
        let lengths = match gap {
            _ if !right.starts_with(next) => None,
            Some((gap, close)) => right.find(|it| closes(close, it)).map(|at| (gap.len(), at + 1)),
            None => Some((next.len_utf8(), next.len_utf8())),
        };
        let Some(lengths) = lengths else { return false };
        (ours, right) = (&ours[lengths.0..], &right[lengths.1..]);
        if gap.is_some_and(|(_, close)| close == ')') {
            right = right.trim_start_matches("const");
        }
    }
    true
}

/// Whether `ours` is a part of `right` that leaves its parameters out.
fn is_shorter(ours: &str, right: &str) -> bool {
    let (ours, right) = (plain(ours), plain(right));
    ours.ends_with("(...)") && right.char_indices().any(|(at, _)| starts_alike(&ours, &right[at..]))
}

/// The shares of wrong and of whole names, among the functions that `nm` lists with `arguments`
/// and on which c++filt and llvm-cxxfilt agree. A name that stays mangled is neither.
fn shares(workshop: &Workshop, arguments: &str) -> (f64, f64) {
    workshop.shell(&format!(
        r"nm --defined-only {arguments} | sed -En 's/^\w+ [TtWw] (_Z[^@]+).*/\1/p' | sort -u >mangled"
    ));
    let [mangled, gnu, llvm, ours] =
        ["cat", "c++filt", "llvm-cxxfilt", "sed 's/.*/{{{symbol:&}}}/' | symbolize"]
            .map(|filter| workshop.shell(&format!("cat mangled | {filter}")).text().to_owned());
    let (mut agreed, mut wrong, mut whole) = (0, 0, 0);
    for (((mangled, gnu), llvm), ours) in
        mangled.lines().zip(gnu.lines()).zip(llvm.lines()).zip(ours.lines())
    {
        if gnu == mangled || plain(gnu) != plain(llvm) {
            continue;
        }
        agreed += 1;
        if is_whole(ours, gnu) {
            whole += 1;
        } else if ours != mangled && !is_shorter(ours, gnu) {
            wrong += 1;
            println!("{mangled}\n  ours:  {ours}\n  right: {gnu}");
        }
    }
    println!("{arguments}: of {agreed} names, {whole} are whole and {wrong} are wrong");
    assert!(agreed > 2000);
    (f64::from(wrong) / f64::from(agreed), f64::from(whole) / f64::from(agreed))
}

#[test]
fn the_judge_of_names_tells_wrong_from_shorter() {
    let right = "void n::Box<int, a<b> >::put<4u>(long, n::Node const*) const";
    assert!(is_whole(
        "void n::Box<int, a<b>>::put<(unsigned int)4>(long, n::Node const*) const",
        right
    ));
    assert!(!is_whole("void n::Box<int, a<b> >::put<4u>(long, n const::Node*) const", right));
    assert!(is_shorter("n::Box<…>::put<…>(...)", right));
    for wrong in ["n::Box<int>::put<…>(...)", "n::Box::put<…>(...)", "n::Box<…>::get<…>(...)"]
    {
        assert!(!is_shorter(wrong, right), "{wrong}");
    }
}

#[test]
#[ignore = "needs binutils and LLVM"]
fn nearly_all_of_llvms_names_are_whole_and_right() {
    for library in ["*/libLLVM.so.22.*", "llvm-22/lib/libclang-cpp.so.22.*"] {
        let (wrong, whole) = shares(&Workshop::with("names"), &format!("-D /usr/lib/{library}"));
        assert!(wrong <= 0.0005 && whole >= 0.95, "{library}: {wrong} wrong, {whole} whole");
    }
}

/// The functions of every frame.
fn symbols(traces: &[Value]) -> impl Iterator<Item = &Value> {
    let frames = traces.iter().flat_map(|trace| trace["frames"].as_array().unwrap());
    frames.flat_map(|frame| frame["symbols"].as_array().unwrap())
}

fn functions(traces: &[Value]) -> Vec<&str> {
    symbols(traces).filter_map(|symbol| symbol["function"].as_str()).collect()
}

#[test]
#[ignore = "needs g++, clang and LLVM"]
fn a_cpp20_programs_names_are_right_and_none_stays_mangled() {
    for compiler in ["g++", "clang++"] {
        let workshop = Workshop::with("names");
        workshop.shell(&format!("{compiler} -w -std=c++20 -g fleet.cpp -o fleet"));
        let (wrong, whole) = shares(&workshop, "fleet");
        assert!(wrong <= 0.01 && whole >= 0.7, "{compiler}: {wrong} wrong, {whole} whole");
        let script =
            r"nm fleet | sed -En 's/^(\w+) [TtWw] _Z.*/0x\1/p' | symbolize fleet --format json";
        let traces = workshop.shell(script).json();
        assert!(symbols(&traces).count() > 2000);
        for symbol in symbols(&traces) {
            let (name, mangled) = (symbol["function"].as_str().unwrap(), &symbol["mangled"]);
            assert!(!name.starts_with("_Z") && mangled.is_string(), "{symbol}");
        }
        // Where the demangler is not sure of template arguments, the compiler's are taken.
        let depot = "fleet::Depot<std::";
        assert!(
            functions(&traces).iter().any(|it| it.starts_with(depot) && it.contains(">::Depot<"))
        );
    }
}

#[test]
#[ignore = "needs clang"]
fn reports_of_a_crash_among_templates_fit_a_terminal() {
    let workshop = Workshop::with("names");
    workshop.shell("clang++ -w -std=c++20 -g -fsanitize=address fleet.cpp -o fleet");
    workshop.shell("! ASAN_OPTIONS=symbolize=0 ./fleet past 2>log");
    let report =
        |flags: &str| workshop.shell(&format!("symbolize -q log {flags}")).text().to_owned();
    let (summary, markdown) = (report("--summary | tail -5"), report("--format markdown"));
    let [dispatch, run] = expected_places("names", "dispatch run").try_into().unwrap();
    let title = "heap-buffer-overflow in fleet::Depot<…>::dispatch<…>";
    assert!(summary.contains(&format!("{title}\n        source     {dispatch}\n")), "{summary}");
    for text in [&markdown, &report("--format github").replace("%0A", "\n")] {
        assert!(text.contains(&format!("main::$_0::operator() {run}\n")), "{text}");
        assert!(text.contains(" more runtime frames\n") && !text.contains("/../"), "{text}");
    }
    let frames = markdown.lines().filter(|line| line.starts_with("  "));
    assert!(summary.lines().chain(frames).all(|line| line.chars().count() <= 100), "{markdown}");

    assert!(
        report("").contains(" in void fleet::Depot<std::")
            || report("").contains(" in fleet::Depot<std::")
    );
    assert!(report("--names short").contains(" in fleet::Depot<…>::dispatch<…> /"));
    assert!(report("--names short --summary").ends_with(&summary));
    let signature = summary.lines().last().unwrap();
    assert!(report("--names short | symbolize -q --summary").contains(signature));
}

#[test]
#[ignore = "needs g++"]
fn a_function_without_a_linker_name_gets_its_scopes_and_keeps_its_signature() {
    for flags in ["", "-flto", "-gsplit-dwarf", "-gdwarf-4"] {
        let workshop = Workshop::with("names");
        workshop.shell(&format!(
            "g++ -O2 -g {flags} scopes.cpp -o app; echo Caught signal 11 >log; ./app 2>>log"
        ));
        let traces = workshop.shell("symbolize log --format json").json();
        let places = expected_places("names", "close<each<drain<stop scopes_main");
        assert!(places_in_json("names", &traces).ends_with(&places));
        let expected = [
            "report",
            "net::(anonymous namespace)::Session<int>::close(…)",
            "net::drain::{lambda}::operator()(…)",
            "net::drain(…)",
            "net::stop()",
        ];
        assert_eq!(functions(&traces)[..5], expected, "{flags}");

        // The bare names are what gcc's sanitizers and llvm-symbolizer print.
        let bare = r"symbolize log | sed -E 's/ in net::.*::(close|operator\(\))\(…\)| in net::(drain)\(…\)/ in \1\2/'";
        let signatures =
            ["cat log", "symbolize log", "symbolize log --names short", bare].map(|log| {
                let traces = workshop.shell(&format!("{log} | symbolize --format json")).json();
                traces[0]["crash"]["signature"].as_str().unwrap().to_owned()
            });
        assert!(signatures.iter().all(|it| *it == signatures[0]), "{signatures:?}");
    }
}

#[test]
fn a_rust_module_may_be_called_part() {
    let workshop = Workshop::with("names");
    let script = r"rustc -g part.rs -o app; nm app | sed -En 's/^(\w+) t .*Piece.*Run.*run.*/0x\1/p' | symbolize app --format json";
    let expected = "<part::part::Piece as part::part::Run>::run";
    assert_eq!(functions(&workshop.shell(script).json()), [expected]);
}

#[test]
fn cold_is_a_suffix_only_where_the_rest_is_a_function() {
    let workshop = Workshop::with("names");
    let function = |name: &str| {
        format!("void f{}(void) __asm__(\"{name}\"); void f{0}(void) {{}}\n", name.len())
    };
    let source = ["pkg.cold", "whole", "whole.cold"].map(function).concat();
    std::fs::write(workshop.path("go.c"), source).unwrap();
    let script = "cc -shared go.c -o go.so; symbolize go.so pkg.cold+1 whole.cold+1 --format json";
    assert_eq!(functions(&workshop.shell(script).json()), ["pkg.cold", "whole"]);
}

/// lld links for every processor. The stubs' addresses come from llvm-objdump.
#[test]
#[ignore = "needs gcc, clang, lld and LLVM"]
fn a_stub_is_named_after_its_target() {
    let with_lld = ["x86_64", "i686", "aarch64", "armv7a", "riscv64"]
        .map(|arch| format!("clang --target={arch}-linux-gnu -fuse-ld=lld"));
    let others = [
        "gcc",
        "gcc -fuse-ld=gold",
        "gcc -fcf-protection -Wl,-z,ibtplt",
        "clang --target=aarch64-linux-gnu -fuse-ld=lld -mbranch-protection=standard -Wl,-z,pac-plt",
    ];
    for compiler in with_lld.iter().map(String::as_str).chain(others) {
        let workshop = Workshop::with("names");
        workshop.shell(&format!("{compiler} -shared -fPIC -nostdlib stub.c -o stub.so"));
        let lister = if compiler.starts_with("gcc") { "objdump" } else { "llvm-objdump" };
        let listed = workshop
            .shell(&format!(r"{lister} -d stub.so | sed -En 's/^(\w+) <(\w+@plt)>:/\1 \2/p'"));
        assert_eq!(listed.text().lines().count(), 3, "{compiler}");
        for (start, name) in listed.text().lines().filter_map(|line| line.split_once(' ')) {
            let start = u64::from_str_radix(start, 16).unwrap();
            let script = format!("symbolize stub.so {start:#x} {:#x} --format json", start + 4);
            assert_eq!(functions(&workshop.shell(&script).json()), [name, name], "{compiler}");
        }
    }
}

#[test]
fn reports_shorten_the_names_and_paths_that_a_log_already_has() {
    let header = "/usr/lib/gcc/x86_64-linux-gnu/12/../../../../include/c++/12/bits/stl_vector.h";
    let log = format!(
        "{header}:9:2: runtime error: applying zero offset to null pointer\n    \
        #0 0x4011 in std::vector<int>::at(unsigned long) {header}:9:2\n    \
        #1 0x4022 in int io::Reader<char>::load<4>(int) const /src/io.cpp:12:3\n"
    );
    let markdown = symbolize(["--format", "markdown"], &log);
    assert!(
        markdown.text().contains("1. io::Reader<…>::load<…> /src/io.cpp:12\n"),
        "{}",
        markdown.text()
    );
    assert!(markdown.text().contains("> /usr/include/c++/12/bits/stl_vector.h:9:2: runtime error"));
    assert!(symbolize(["--format", "sarif"], &log).text().contains("load<4>(int) const"));
    assert_eq!(symbolize(["--names", "short"], &log).text(), log);
}
