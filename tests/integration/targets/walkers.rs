//! The text of the stack walkers for minidumps. rust-minidump's is captured, and Breakpad's is written.

use super::{assert_crash, assert_refused};
use crate::support::{assert_resolves, read};

const FOLDER: &str = "walkers";

/// Both logs have frames that a scan of the stack has made up, and those get no line.
#[test]
fn both_walkers_frames_resolve_and_are_a_crash() {
    for name in ["rust-minidump", "written-breakpad"] {
        let log = read(&format!("walkers/logs/{name}.log"));
        for operand in ["walkers/crash", FOLDER] {
            assert_resolves(FOLDER, &[operand], &log, "poke check<middle outer main");
            assert_crash(FOLDER, &[operand], &log, ("SIGSEGV", "poke"));
        }
    }
}

#[test]
fn a_rebuild_is_refused_by_its_id_or_by_its_calls() {
    for (name, why) in
        [("rust-minidump", "the build that ran"), ("written-breakpad", "has build id")]
    {
        let log = read(&format!("walkers/logs/{name}.log"));
        assert_refused(FOLDER, &["walkers/rebuilt/crash"], &log, why);
    }
}
