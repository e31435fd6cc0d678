//! The address at which a signal struck is exact, or is left where that cannot be told.

use crate::support::{Workshop, expected_places};

const FAULTS: [(&str, &str); 4] = [
    ("after_call", "after_call choose_after_call signal_main"),
    ("first_byte", "first_byte choose_first_byte signal_main"),
    ("midway", "midway choose_midway signal_main"),
    ("cold", "cold choose_cold signal_main"),
];

fn built(compiler: &str) -> Workshop {
    let workshop = Workshop::with("trust");
    workshop.shell(&format!("{compiler} -O2 -g -fasynchronous-unwind-tables signal.c -o app"));
    workshop
}

/// The faulting frame has its line or no answer, and its callers have theirs.
#[track_caller]
fn assert_right_or_left(workshop: &Workshop, arguments: &str, chain: &str) {
    let output = workshop.shell(&format!("symbolize --format json {arguments}"));
    let (frames, expected) = (output.frames_in("app"), expected_places("trust", chain));
    let fault = &frames[1];
    let place = format!("signal.c:{}", fault["symbols"][0]["line"]);
    assert!(
        place == expected[0] || fault["reason"] == "ambiguous",
        "{chain}: {fault}\n{}",
        output.stderr
    );
    assert!(workshop.places(arguments).ends_with(&expected[1..]), "{chain}");
}

#[test]
#[ignore = "needs gcc for x86-64"]
fn a_fault_is_never_given_the_line_before_it_whether_or_not_libc_is_here() {
    let workshop = built("gcc");
    for (fault, chain) in FAULTS {
        workshop.shell(&format!(
            "./app {fault} 2>log; sed 's,^/.*/libc,/elsewhere/libc,' log >foreign"
        ));
        workshop.assert_resolves("log", chain);
        assert_right_or_left(&workshop, "foreign", chain);
    }
    // The caller's call settles whose first byte it is.
    workshop.assert_resolves("foreign", FAULTS[3].1);
}

#[test]
#[ignore = "needs gcc for x86-64"]
fn a_handler_may_put_the_faulting_address_into_its_trace() {
    let (workshop, (fault, chain)) = (built("gcc"), FAULTS[2]);
    for manner in ["over", "first", "list"] {
        let output = workshop.shell(&format!("./app {fault} {manner} 2>log; symbolize log"));
        workshop.assert_resolves("<(symbolize log)", chain);
        assert_eq!(output.text().matches(" in midway ").count(), 2, "{manner}: {}", output.stderr);
    }
}

#[test]
#[ignore = "needs qemu and gcc for AArch64 and s390x"]
fn other_processors_trampolines_are_known_or_suspected() {
    for processor in ["aarch64", "s390x"] {
        let (workshop, root) =
            (built(&format!("{processor}-linux-gnu-gcc")), format!("/usr/{processor}-linux-gnu"));
        for (fault, chain) in &FAULTS[..3] {
            workshop.shell(&format!("qemu-{processor} -L {root} ./app {fault} 2>log"));
            assert_right_or_left(&workshop, &format!("--sysroot {root} log"), chain);
            // qemu keeps its trampoline in a page without a name. A real kernel has it in the vdso.
            for name in ["linux-vdso.so.1(__kernel_rt_sigreturn+0)", "linux-vdso.so.1(+0x7fc)"] {
                workshop.assert_resolves(&format!("<(sed '2s/^/{name}/' log)"), chain);
            }
        }
    }
}
