//! Unwinding ELF cores.

use super::{BUILD, Morgue, POKE, addresses, field, stacks};
use crate::support::{expected_places, places_in_json};

const ARM: &str = "aarch64-linux-gnu-gcc -g -O2 -pthread crash.c -o app";
const SYSROOT: &str = "--sysroot /usr/aarch64-linux-gnu";

#[test]
#[ignore = "needs gdb and elfutils"]
fn every_thread_has_the_frames_that_eu_stack_finds() {
    let morgue = Morgue::after(&format!(
        "{BUILD}; dump by-kernel ./app; gdb_dump by-gdb ./app; dump vdso ./app vdso
        GDB='handle SIGSEGV nostop pass' dump handler ./app handler"
    ));
    let handled = format!("on_fault {POKE}");
    for (core, chain) in
        [("by-kernel", POKE), ("by-gdb", POKE), ("vdso", "ask_time main"), ("handler", &handled)]
    {
        let traces = morgue.assert_crashed_in(core, chain);
        assert_eq!(stacks(&traces), morgue.eu_stack(core), "{core}");
        assert_eq!(places_in_json("dumps", &traces[1..]), expected_places("dumps", "idle idle"));
        assert_eq!([0, 1].map(|at| traces[at]["crash"]["role"].clone()), ["fault", "thread"]);
        assert!(!morgue.text(core).contains("ends here"));
    }
    assert_eq!(field(&morgue.traces("vdso")[0], "module")[0], "linux-vdso.so.1");
    let trace = &morgue.traces("handler")[0];
    let interrupted = field(trace, "found_by").iter().position(|it| *it == "signal").unwrap();
    assert_eq!(field(trace, "pc_kind")[interrupted..][..2], ["exact", "return"]);
}

#[test]
#[ignore = "needs gdb, zstd and xz"]
fn a_compressed_piped_or_archived_core_gives_the_same_stacks() {
    let morgue = Morgue::after(&format!(
        "{BUILD}; dump c ./app; zstd -q c; gzip -1k c; xz -0k c; tar cf artifact.tar c.zst"
    ));
    let plain = morgue.text("c");
    for way in ["c.zst", "c.gz", "c.xz", "<c", "< <(cat c.zst)", "--logs artifact.tar"] {
        assert_eq!(morgue.text(way), plain, "{way}");
    }
}

#[test]
#[ignore = "needs gdb"]
fn a_call_through_a_null_pointer_is_blamed_on_its_caller() {
    let morgue = Morgue::after(&format!("{BUILD}; dump c ./app null"));
    let traces = morgue.assert_crashed_in("c", "call_back main");
    let by_gdb = morgue.judged("gdb -nx -batch -ex bt app c").pop_last().unwrap();
    assert_eq!(addresses(&traces[0])[..3], by_gdb);
    assert_eq!(field(&traces[0], "found_by")[..3], ["registers", "call", "cfi"]);
    assert!(morgue.text("c --format summary").contains("SIGSEGV in choose"));
}

#[test]
#[ignore = "needs gdb and elfutils"]
fn without_eh_frame_the_debug_frame_or_a_sure_frame_pointer_serves() {
    let build = "gcc -pthread -O2 -fno-asynchronous-unwind-tables crash.c";
    let morgue = Morgue::after(&format!(
        "{build} -g -gz -o full; objcopy --only-keep-debug full app.debug; strip full -o app; rm full
        {build} -O0 -o framed; {build} -o bare
        dump a ./app; dump f ./framed; dump b ./bare"
    ));
    let traces = morgue.assert_crashed_in("app.debug a", POKE);
    assert_eq!(field(&traces[0], "found_by")[..3], ["registers", "cfi", "cfi"]);

    let traces = morgue.traces("f");
    assert!(morgue.judged("eu-stack -q --core f || true").contains(&addresses(&traces[0])));
    assert_eq!(field(&traces[0], "found_by")[1..5], ["frame_pointer"; 4]);

    assert_eq!(addresses(&morgue.traces("b")[0]).len(), 1);
    assert!(morgue.text("b").contains("ends here: this code has no unwind information"));
}

#[test]
#[ignore = "needs gdb"]
fn a_stack_overflow_is_folded_and_has_one_signature_wherever_it_ends() {
    let morgue = Morgue::after(&format!(
        "{BUILD}; (ulimit -s 2048; dump deep ./app overflow); (ulimit -s 256; dump less ./app overflow)"
    ));
    let text = morgue.text("deep");
    let (before, _) = text.split_once(" frames repeat the 2 above").expect(&text);
    assert!(before.rsplit('(').next().unwrap().parse::<u32>().unwrap() > 100_000);
    assert!(
        text.lines().count() < 100
            && text.contains("(stack overflow)")
            && text.contains(" in main ")
    );
    let traces = morgue.traces("deep");
    let by_gdb = morgue.judged(
        "gdb -nx -batch -ex 'set print frame-info location-and-address' -ex 'bt 60' app deep",
    );
    assert!(by_gdb.contains(&addresses(&traces[0])[..60]));
    assert_eq!(traces[0]["crash"], morgue.traces("less")[0]["crash"]);
}

#[test]
#[ignore = "needs gdb"]
fn a_stack_ends_at_a_return_address_that_was_overwritten() {
    let morgue = Morgue::after(&format!("{BUILD}; dump c ./app smash"));
    let traces = morgue.assert_crashed_in("c", "store<poke smash");
    assert_eq!(addresses(&traces[0]).len(), 2);
    assert!(morgue.text("c").contains("ends here: the next return address follows no call"));
}

#[test]
#[ignore = "needs qemu-user and a compiler for AArch64"]
fn qemus_cores_are_unwound_through_signed_return_addresses() {
    let morgue = Morgue::after(&format!(
        "{ARM} -mbranch-protection=pac-ret
        for how in handler null generated; do arm_dump $how app $how; done"
    ));
    let handled = format!("on_fault {POKE}");
    for (core, chain) in
        [("handler", &*handled), ("null", "call_back main"), ("generated", "call_back main")]
    {
        let traces = morgue.assert_crashed_in(&format!("{SYSROOT} app {core}"), chain);
        assert_eq!(places_in_json("dumps", &traces[1..]), expected_places("dumps", "idle idle"));
    }
    // This machine's own C library does not stand in for the guest's.
    assert_eq!(addresses(&morgue.traces("app handler")[0]).len(), 1);
}

#[test]
#[ignore = "needs qemu-user, a compiler for AArch64 and lldb"]
fn a_core_and_a_minidump_of_aarch64_have_the_frames_that_lldb_finds() {
    let morgue = Morgue::after(&format!("{ARM} -static; arm_dump c app"));
    let by_lldb = morgue.judged(
        "lldb --batch app --core c -o bt -o 'process save-core --plugin-name=minidump --style=stack m'",
    );
    for dump in ["app c", "app m"] {
        let traces = morgue.assert_crashed_in(dump, POKE);
        assert!(by_lldb.contains(&addresses(&traces[0])), "{by_lldb:x?}");
    }
}
