//! Logs that gzip, xz and zstd have compressed.

use crate::support::Workshop;

#[test]
#[ignore = "needs gzip, xz and zstd"]
fn a_compressed_log_is_read_from_a_file_or_a_pipe_and_written_back_compressed() {
    let workshop = Workshop::with("sanitizers/clang");
    workshop.shell("cat uaf.offline.log segv.offline.log >both; symbolize . both >expected; grep -q uaf.c: expected");
    for tool in ["gzip", "xz", "zstd"] {
        workshop.shell(&format!(
            "{tool} <uaf.offline.log >packed; {tool} <segv.offline.log >>packed
            symbolize . packed | cmp - expected
            (cat packed; head -c 999 /dev/zero) | symbolize . | cmp - expected
            (cat packed; echo 'not packed, and so not read') >mixed
            (head -c 3 packed; sleep 0.3; head -c 40 packed | tail -c +4; sleep 0.3; tail -c +41 packed) | symbolize . | cmp - expected
            head -c 300 packed >cut; cp cut cut.before; cp mixed mixed.before
            symbolize -i . packed; {tool} -d <packed | cmp - expected
            tar c both | {tool} >archive; cp archive archive.before"
        ));
        for name in ["cut", "archive", "mixed"] {
            assert_eq!(
                workshop.try_shell(&format!("symbolize -i . {name}")).code,
                Some(2),
                "{tool} {name}"
            );
            workshop.shell(&format!("cmp {name} {name}.before"));
        }
    }
}
