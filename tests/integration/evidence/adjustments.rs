//! What a producer has taken off its addresses is worked out from the binary.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use crate::support::{Workshop, assert_resolves, expected_places, places_in_text, read};

const CALLERS: &str = "adjusted_dispatch adjusted_main";

fn built(flags: &str) -> Workshop {
    let workshop = Workshop::with("trust");
    workshop.shell(&format!("cc -g -O1 -fno-optimize-sibling-calls {flags} adjusted.c -o app"));
    workshop
}

#[test]
fn gnat_takes_off_two() {
    let chain = "check_raises price_calls_check ship_calls_price orders_calls_ship";
    for name in ["ada/list", "ada/column"] {
        assert_resolves("ada", &[name], &read(&format!("{name}.log")), chain);
    }
}

#[test]
fn any_small_amount_is_worked_out_in_a_known_or_an_unknown_format() {
    for flags in ["", "-no-pie"] {
        let workshop = built(flags);
        for less in 0..=4 {
            for format in ["", "FORMAT=$'ip %p\\n'"] {
                workshop.shell(&format!("LESS={less} {format} ./app 2>log"));
                workshop.assert_resolves(
                    "app log",
                    &format!("adjusted_print adjusted_decide {CALLERS}"),
                );
            }
        }
    }
}

#[test]
fn the_adjustment_is_undone_for_the_frame_that_a_signal_interrupted() {
    // The fault is at the first byte of its function, so the byte before it lies in another.
    let workshop = built("-fcf-protection=none");
    for format in ["", "FORMAT=$'ip %p\\n'"] {
        workshop.shell(&format!("FAULT=1 LESS=1 {format} ./app 2>log"));
        workshop.assert_resolves("app log", &format!("adjusted_store adjusted_fault {CALLERS}"));
    }
}

#[test]
fn the_starts_of_calls_are_understood() {
    let workshop = built("-no-pie");
    workshop.shell(
        r#"objdump -d app --no-show-raw-insn | grep "^ " >code
        for address in $(LESS=0 FORMAT=$'%p\n' ./app 2>&1 | head -4); do
            grep -B1 ${address#0x}: code | awk 'NR == 1 { print $1 }' | sed 's/^/at 0x/; s/://'
        done >log"#,
    );
    workshop.assert_resolves("app log", &format!("adjusted_print adjusted_decide {CALLERS}"));
}

#[test]
fn a_column_of_bare_addresses_is_a_stack_only_if_the_binary_proves_it() {
    let workshop = built("-no-pie");
    workshop.shell(r"LESS=0 FORMAT=$'%p\n' ./app 2>log");
    let chain = expected_places("trust", &format!("adjusted_print adjusted_decide {CALLERS}"));
    let output = workshop.shell("symbolize app log");
    assert_eq!(places_in_text("trust", output.text()), chain);
    assert!(output.text().lines().next().unwrap().contains(": print at "), "{}", output.text());

    // Two of them prove nothing, so each is answered as it would be on the command line.
    let alone = workshop.shell("symbolize app $(head -2 log)").text().to_owned();
    assert_eq!(workshop.shell("head -2 log | symbolize app").text(), alone);
    assert_ne!(places_in_text("trust", &alone), chain[..2]);
}

#[test]
fn an_address_that_follows_no_call_is_answered_before_the_next_is_read() {
    /// Gives one line, and then expects its answer in the file.
    struct Asker(std::io::Cursor<String>, std::path::PathBuf);

    impl std::io::Read for Asker {
        fn read(&mut self, room: &mut [u8]) -> std::io::Result<usize> {
            let count = self.0.read(room)?;
            assert!(count > 0 || std::fs::read_to_string(&self.1)?.contains(": main at "));
            Ok(count)
        }
    }

    let workshop = built("-no-pie");
    let symbol = workshop.shell("nm app | grep ' main$'").text().to_owned();
    let address = u64::from_str_radix(&symbol[..16], 16).unwrap();
    let symbolizer =
        trace_symbolizer::Symbolizer::builder().file(workshop.path("app")).build().unwrap();
    let asker = Asker(std::io::Cursor::new(format!("{address:#x}\n")), workshop.path("answers"));
    symbolizer
        .filter()
        .run_live(asker, std::fs::File::create(workshop.path("answers")).unwrap())
        .unwrap();
}
