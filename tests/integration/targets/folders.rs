//! A search stays inside the folder that was given.
#![cfg(unix)]

use std::os::unix::fs::symlink;

use super::assert_refused;
use crate::support::{assert_resolves, path_in, read, testdata};

#[test]
fn a_link_to_a_file_is_followed_and_one_to_a_folder_is_not() {
    let (prefix, log) = (tempfile::tempdir().unwrap(), read("walkers/logs/rust-minidump.log"));
    let (root, chain) = (path_in(&prefix, ""), "poke check<middle outer main");
    symlink(testdata("walkers"), path_in(&prefix, "z:")).unwrap();
    assert_refused("walkers", &[&root], &log, "not found");
    assert_resolves("walkers", &[&path_in(&prefix, "z:")], &log, chain);
    symlink(testdata("walkers/crash"), path_in(&prefix, "crash")).unwrap();
    assert_resolves("walkers", &[&root], &log, chain);
}
