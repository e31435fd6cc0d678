//! Dumps that are cut short or garbled.

use std::fs;

use trace_symbolizer::Symbolizer;

use super::{BUILD, Morgue, addresses};

#[test]
#[ignore = "needs qemu-user, a compiler for AArch64 and zstd"]
fn a_truncated_core_gives_what_it_holds_and_says_so() {
    // qemu puts the notes first, as the kernel does.
    let morgue = Morgue::after(
        "aarch64-linux-gnu-gcc -g -O2 -pthread -static crash.c -o app; arm_dump c app
        head -c 1000000 c >cut; zstd -q c; head -c -200 c.zst >cut.zst; head -c 300 c >stump",
    );
    let whole = addresses(&morgue.traces("app c")[0]);
    for core in ["cut", "cut.zst"] {
        let output = morgue.try_shell(&format!("symbolize app {core} --fail-on crash"));
        assert_eq!(output.code, Some(1), "{}", output.stderr);
        assert!(output.text().contains("truncated") && output.stderr.contains("truncated"));
        assert!(whole.starts_with(&addresses(&morgue.traces(&format!("app {core}"))[0])));
    }
    assert!(morgue.text("app cut").contains("ends here: the dump lacks the memory"));
    let output = morgue.try_shell("symbolize app stump");
    assert!(output.code == Some(2) && output.stderr.contains("the dump is damaged"));
}

#[test]
#[ignore = "needs gdb and lldb"]
fn garbled_dumps_give_an_error_or_a_log() {
    let morgue = Morgue::after(&format!(
        "{BUILD}; dump c ./app; head -c 65536 c >head
        lldb --batch -o run -k 'process save-core --plugin-name=minidump --style=stack m' -k quit app >/dev/null"
    ));
    let (symbolizer, mut random) =
        (Symbolizer::builder().build().unwrap(), fastrand::Rng::with_seed(1));
    let (mut logs, mut errors) = (0, 0);
    for name in ["head", "m"] {
        let whole = fs::read(morgue.0.path(name)).unwrap();
        for _ in 0..150 {
            let mut bytes = whole.clone();
            for _ in 0..random.usize(1..20) {
                let reach = 1 << random.u32(6..14);
                let at = random.usize(..reach.min(bytes.len() - 8)) & !3;
                let value =
                    [0, u64::MAX, 1 << 63, random.u64(..), random.u64(..256)][random.usize(..5)];
                bytes[at..at + 8].copy_from_slice(&value.to_le_bytes());
            }
            fs::write(morgue.0.path("garbled"), bytes).unwrap();
            match symbolizer.unwind_dump(morgue.0.path("garbled")) {
                Ok(log) => logs += usize::from(log.starts_with("Dump of ")),
                Err(_) => errors += 1,
            }
        }
    }
    assert!(logs > 0 && errors > 0 && logs + errors == 300);
}
