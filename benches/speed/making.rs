//! Workloads are seeded, and made once. They are checked against their descriptions in every run.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::common::{OURS, output, scratch};

pub fn source(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

pub fn made_once(name: &str, make: impl FnOnce(&Path)) -> PathBuf {
    let (path, unfinished) = (scratch(name), scratch("unfinished"));
    if !path.exists() {
        make(&unfinished);
        fs::rename(unfinished, &path).unwrap();
    }
    path
}

pub fn written_once(name: &str, write: impl FnOnce(&mut BufWriter<File>)) -> PathBuf {
    made_once(name, |path| write(&mut BufWriter::new(File::create(path).unwrap())))
}

/// How many lines of `file` pass `test`, and how many it has.
pub fn count_lines(file: &Path, test: impl Fn(&str) -> bool) -> (usize, usize) {
    let (mut passing, mut all) = (0, 0);
    for line in BufReader::new(File::open(file).unwrap()).lines() {
        passing += usize::from(test(&line.unwrap()));
        all += 1;
    }
    (passing, all)
}

/// What `symbolize` makes of `input`.
pub fn our_output(arguments: &[&str], input: &Path) -> String {
    output(Command::new(OURS).args(arguments).stdin(File::open(input).unwrap()))
}
