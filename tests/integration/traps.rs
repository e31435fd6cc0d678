//! Cases that other symbolizers have got wrong.

use crate::support::{assert_resolves, read, symbolize, symbolize_json};

const PLAIN: &str = "trace plain_inner<plain_outer plain_entry host_main";

fn resolves(name: &str, chain: &str) -> String {
    assert_resolves("traps", &["traps"], &read(&format!("traps/{name}.log")), chain)
}

#[test]
fn the_frame_under_a_signal_trampoline_is_exact() {
    let chain = "trace signal_handler signal_poke signal_update signal_main";
    let log = read("traps/signal.log");
    // Without the libc that ran, the trampoline cannot be seen, only suspected.
    for log in [log.clone(), log.replace("/lib/x86_64-linux-gnu/", "/elsewhere/")] {
        assert_resolves("traps", &["traps"], &log, chain);
        let frames = symbolize_json(&["traps"], &log).frames_in("signal");
        let poke = frames.iter().find(|frame| frame["symbols"][0]["function"] == "poke").unwrap();
        assert_eq!(poke["pc_kind"], "exact");
    }
}

#[test]
fn file_offsets_and_link_addresses_are_read_as_what_they_are() {
    let only_addresses = regex::Regex::new(r"(?m)^.*\[(0x\w+)\]$").unwrap();
    for name in ["lld", "lld-nopie", "based-kept", "based-moved", "based-below"] {
        resolves(name, PLAIN);
        let log = read(&format!("traps/{name}.log"));
        let maps = format!("traps/{name}.maps");
        assert_resolves(
            "traps",
            &["traps", "--maps", &maps],
            &only_addresses.replace_all(&log, "[$1]"),
            PLAIN,
        );
    }
}

#[test]
fn discarded_code_does_not_shadow_live_code() {
    for name in ["discarded", "discarded-lld"] {
        assert!(!resolves(name, "trace discarded_live discarded_main").contains("dead"));
    }
}

#[test]
fn a_symbol_is_not_stretched_past_its_size() {
    let frames = symbolize_json(&["traps"], read("traps/nearest.log")).frames_in("libnearest.so");
    let names: Vec<_> =
        frames.iter().map(|frame| frame["symbols"][0]["function"].as_str()).collect();
    assert_eq!(names, [None, None, Some("entry")]);
    assert_eq!(frames[0]["reason"], "no_symbol");
}

#[test]
fn line_zero_gives_function_and_file() {
    let text = resolves("line0", "trace line0_report line0_main");
    assert!(text.contains(" in choose /src/traps/line0.c\n"), "{text}");
}

#[test]
fn a_cold_part_belongs_to_its_function() {
    let text = resolves("cold", "trace cold_complain cold_check<cold_process cold_main");
    assert!(text.contains(" in process /src/"), "{text}");
}

#[test]
fn names_are_found_across_units() {
    for name in ["lto-gcc", "lto-clang"] {
        let text = resolves(name, "trace unit_across<unit_caller unit_main");
        assert!(text.contains(" in across /src/") && text.contains(" in caller /src/"), "{text}");
    }
}

#[test]
fn file_zero_and_relative_folders_give_the_right_path() {
    for name in ["relative-gcc", "relative-clang"] {
        let text = resolves(name, "trace relative_step<relative_main");
        assert!(text.contains(" /src/traps/nested/include/step.h:"), "{text}");
        assert!(text.contains(" /src/traps/nested/relative.c:"), "{text}");
    }
}

#[test]
fn units_that_aranges_leaves_out_are_found() {
    for name in ["aranges-partial", "aranges-none"] {
        resolves(name, "trace unit_across unit_caller unit_main");
    }
}

#[test]
fn assembly_gets_its_name_from_the_symbol_table() {
    let text = resolves("assembly", "trace unit_across assembly_entry host_main");
    assert!(text.contains(" in entry /src/traps/assembly.S:"), "{text}");
}

#[test]
fn minimal_debug_information_still_gives_the_full_name() {
    for name in ["minimal-gcc", "minimal-clang"] {
        let text = resolves(name, "trace minimal_touch<minimal_draw minimal_main");
        assert!(text.contains(" in geo::Grid::draw(int) /src/"), "{text}");
    }
}

#[test]
fn two_statics_of_one_name_give_the_right_one_or_a_reason() {
    let output = symbolize(["traps/statics", "helper+0x30"], "");
    assert!(output.text().starts_with("helper+0x30: helper at /src/traps/statics_b.c:"));
    let output = symbolize_json(&["traps/statics", "helper+0x10"], "");
    assert_eq!(output.json()[0]["frames"][0]["reason"], "ambiguous");
    assert_eq!(output.code, Some(1));
}

#[test]
fn short_c_names_are_not_demangled() {
    let text = resolves("names", "trace names_f names_i names_main");
    assert!(text.contains(" in f /src/") && text.contains(" in i /src/"), "{text}");
}

#[test]
fn a_name_that_the_demangler_refuses_comes_from_the_debug_information() {
    let output = symbolize(["languages"], read("languages/cpp-clang.log"));
    let measure = output.text().lines().find(|line| line.contains("measure")).unwrap();
    assert!(measure.contains(" in geo::measure<long>(...) "), "{measure}");
}
