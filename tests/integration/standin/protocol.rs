//! Replies whose lines come from the fixtures' markers.

use object::{Object, ObjectSymbol};
use regex::Regex;

use super::links::{Links, stand_in};
use crate::support::{self, expected_places, places_in_text, read, testdata};

pub const APP: &str = "elf/zlib/app";

/// The calls of the chain that `folder`'s log has, innermost first.
pub fn calls(folder: &str) -> Vec<u64> {
    let log = read(&format!("{folder}/app.log"));
    let offsets = Regex::new(r"app\(\+0x(\w+)\)").unwrap();
    let call = |found: regex::Captures<'_>| u64::from_str_radix(&found[1], 16).unwrap() - 1;
    offsets.captures_iter(&log).map(call).collect()
}

/// The call in `inner`, which is inlined into `middle` and that into `outer`.
pub fn inlined_call() -> u64 {
    calls("elf/zlib")[1]
}

fn symbol_address(file: &str, name: &str) -> u64 {
    let bytes = std::fs::read(testdata(file)).unwrap();
    object::File::parse(&*bytes).unwrap().symbol_by_name(name).unwrap().address()
}

fn without_columns(text: &str) -> String {
    Regex::new(r"(:\d+):\d+\n").unwrap().replace_all(text, "$1\n").into_owned()
}

#[test]
fn each_name_selects_its_protocol() {
    let [inner, middle, outer] = &expected_places("elf", "inner middle outer")[..] else {
        panic!()
    };
    let llvm = format!("inner\n{inner}\nmiddle\n{middle}\nouter\n{outer}\n\n");
    for (names, expected) in [
        ("llvm-symbolizer llvm-symbolizer-22 llvm-symbolizer19 llvm-symbolizer.exe", llvm),
        ("llvm-addr2line-3.8 addr2line arm-none-eabi-addr2line.exe", format!("{inner}\n")),
    ] {
        for name in names.split(' ') {
            let output = stand_in(&format!("{name} -se {APP} {:#x}", inlined_call()), "");
            assert_eq!(without_columns(output.text()), expected, "{name}");
        }
    }
    assert!(stand_in("myaddr2line --help", "").text().contains("--sysroot"));
}

#[test]
fn flags_combine_and_the_last_one_wins() {
    let [inner, middle, outer] = &expected_places("elf", "inner middle outer")[..] else {
        panic!()
    };
    let call = inlined_call();
    let pretty = format!(
        "inner at {inner}\n (inlined by) middle at {middle}\n (inlined by) outer at {outer}\n"
    );
    for (line, expected) in [
        ("addr2line -aifCpse", format!("{call:#018x}: {pretty}")),
        ("addr2line --inl --func --pretty --basenames --exe", pretty.clone()),
        ("llvm-addr2line -aifCpse", format!("{call:#x}: {pretty}")),
        ("llvm-addr2line -sf=short -i --no-inlines -e", format!("inner\n{inner}\n")),
        ("llvm-symbolizer -s --inlining=false --obj", format!("outer\n{inner}\n\n")),
        ("llvm-symbolizer -ps --no-inlines -i --output-style=GNU -e", pretty),
        ("llvm-symbolizer -s --relativenames -f=none --no-inlines -e", format!("{inner}\n\n")),
    ] {
        let output = stand_in(&format!("{line} {APP}"), format!("{call:#x}\r\n"));
        assert_eq!(without_columns(output.text()), expected, "{line}");
    }
}

#[test]
fn hidden_debug_information_is_found() {
    let expected = expected_places("elf", "trace inner middle outer main");
    for folder in ["debuglink", "build-id", "zlib-gnu", "dwo-gcc-5", "dwp-clang-5", "dwz", "dwz-5"]
    {
        let request = |call| format!("CODE \"elf/{folder}/app:x86_64\" {call:#x}\n");
        let input: String = calls(&format!("elf/{folder}")).into_iter().map(request).collect();
        let output = stand_in("llvm-symbolizer --debug-file-directory=elf/build-id/debug", input);
        assert_eq!(places_in_text("elf", output.text()), expected, "{folder}");
        assert!(output.text().contains("\nmiddle\n"), "{folder}");
    }
}

#[test]
fn a_build_id_names_a_file() {
    let (id, call) = ("4aa0e968089e99bd7ac6323fb6db254c4d8a663a", calls("elf/build-id")[0]);
    let tool = "llvm-symbolizer --debug-file-directory elf/build-id/debug";
    for output in [
        stand_in(tool, format!("BUILDID:{id} {call}")),
        stand_in(&format!("{tool} --build-id={id} {call}"), ""),
    ] {
        assert_eq!(places_in_text("elf", output.text()), expected_places("elf", "trace"));
    }
}

#[test]
fn a_debug_file_of_another_build_is_not_used() {
    let files = [("elf/debuglink/app", "app"), ("elf/zstd/app", "app.debug")];
    let folder = support::folder_with(&files);
    let links = Links::new();
    let output = support::run(
        links.command("addr2line -e").arg(folder.path().join("app")),
        format!("{:x}", inlined_call()),
    );
    assert!(output.text().starts_with("??:"), "{}", output.text());
    assert!(output.stderr.contains("app.debug: not used"), "{}", output.stderr);
}

#[test]
fn data_names_a_global_with_its_size_and_declaration() {
    let file = "sanitizers/clang/race";
    let start = symbol_address(file, "counter");
    let place = &expected_places("sanitizers", "race_counter")[0];
    let input = format!("DATA {file} {}\nDATA {file} 1\nFRAME {file} 1\n", start + 3);
    let expected =
        format!("counter\n{start} 4\n/src/sanitizers/{place}\n\n??\n0 0\n??:?\n\n??\n\n");
    assert_eq!(stand_in("llvm-symbolizer", input).text(), expected);
}

#[test]
fn json_is_an_array_for_operands_and_lines_for_input() {
    let tool = format!("llvm-symbolizer --output-style=JSON -s --adjust-vma=0x100 -e {APP}");
    let request = format!("{:#x}", inlined_call() + 0x100);
    let object = stand_in(&tool, &request).json().remove(0);
    assert_eq!(stand_in(&format!("{tool} {request}"), "").json()[0][0], object);
    assert_eq!(object["Address"], request);
    let frames = object["Symbol"].as_array().unwrap().iter();
    let found: Vec<_> =
        frames.map(|f| format!("{}:{}", f["FileName"].as_str().unwrap(), f["Line"])).collect();
    assert_eq!(found, expected_places("elf", "inner middle outer"));
}

#[test]
fn sections_and_symbols_reach_into_a_relocatable_file() {
    let log = read("elf/module/demo.log");
    let offset = &Regex::new(r"init_module\+0x(\w+)").unwrap().captures(&log).unwrap()[1];
    let call = u64::from_str_radix(offset, 16).unwrap() - 1;
    let expected =
        format!("{call:#018x}: init_module at {}\n", expected_places("elf", "module_init")[0]);
    for request in [format!("-j .init.text {call:x}"), format!("init_module+{call}")] {
        let output = stand_in(&format!("addr2line -afps -e elf/module/demo.ko {request}"), "");
        assert_eq!(output.text(), expected);
    }
    let past_the_end = stand_in("addr2line -e elf/module/demo.ko -j .init.text 1000", "");
    assert_eq!(past_the_end.text(), "??:0\n");
}

#[test]
fn the_end_marks_of_perf_and_the_sanitizers_have_no_answer() {
    // This file has code at address 0, which is what GNU reads a comma as.
    let output = stand_in("addr2line -e elf/module/demo.ko -a -i -f", ",\nffffffffffffffff\n");
    assert_eq!(output.text(), "0x0000000000000000\n??\n??:0\n0xffffffffffffffff\n??\n??:0\n");
    assert_eq!(stand_in("addr2line -ap -e elf/i386/bare ,", "").text(), "0x00000000: ??:0\n");
}

#[test]
fn discarded_code_and_the_nearest_symbol_are_not_named() {
    let live = symbol_address("traps/discarded", "main");
    let output = stand_in(&format!("addr2line -fi -e traps/discarded {live:x}"), "");
    assert!(output.text().starts_with("main\n"), "{}", output.text());

    let log = read("traps/nearest.log");
    let hidden = &Regex::new(r"libnearest.so\(\+(\w+)").unwrap().captures(&log).unwrap()[1];
    let output = stand_in(&format!("addr2line -f -e traps/libnearest.so {hidden}"), "");
    assert_eq!(output.text(), "??\n??:0\n");
}

#[test]
fn names_are_demangled_on_request() {
    let file = "traps/minimal-gcc";
    let (mangled, readable) = ("_ZN3geo4Grid4drawEi", "geo::Grid::draw(int)");
    let address = symbol_address(file, mangled);
    for (tool, name) in [
        ("llvm-symbolizer", readable),
        ("llvm-symbolizer -demangle=false", mangled),
        ("llvm-addr2line -f", mangled),
        ("addr2line -f", mangled),
        ("addr2line -f --demangle=gnu-v3", readable),
    ] {
        let output = stand_in(&format!("{tool} -i -e {file} {address:#x}"), "");
        assert!(output.text().lines().any(|line| line == name), "{tool}: {}", output.text());
    }
}

#[test]
fn markup_is_filtered_with_files_found_by_build_id() {
    let log = read("sanitizers/clang/race.markup.log");
    let id = &Regex::new(r"race:elf:(\w+)").unwrap().captures(&log).unwrap()[1];
    let in_tree = format!(".build-id/{}/{}.debug", &id[..2], &id[2..]);
    let (folder, links) =
        (support::folder_with(&[("sanitizers/clang/race", &in_tree)]), Links::new());
    let mut command = links.command("llvm-symbolizer --filter-markup --debug-file-directory");
    let output = support::tool(command.arg(folder.path()), &log);
    let expected = expected_places("sanitizers", "race_reset race_main race_bump race_worker");
    assert!(
        places_in_text("sanitizers", output.text()).starts_with(&expected),
        "{}",
        output.text()
    );
}

#[test]
fn flags_come_from_the_environment_and_from_files() {
    let folder = support::folder_with(&[(APP, "my app")]);
    std::fs::write(folder.path().join("flags"), "-e 'my app'\n--no-inlines").unwrap();
    let links = Links::new();
    let mut command = links.command("llvm-symbolizer @flags");
    command.current_dir(&folder).env("LLVM_SYMBOLIZER_OPTS", "-i --output-style=GNU -s -f=none");
    let output = support::tool(&mut command, inlined_call().to_string());
    assert_eq!(output.text(), format!("{}\n", expected_places("elf", "inner")[0]));
}
