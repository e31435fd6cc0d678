//! Speed and memory against the peers. `docs/performance.md` has the method and the figures.

mod addresses;
mod binaries;
#[path = "../common/mod.rs"]
mod common;
mod dumps;
mod filtering;
mod large_program;
mod logs;
mod making;

/// By the names that ask for them on the command line.
const PARTS: [(&str, fn()); 17] = [
    ("compressed", addresses::compressed),
    ("uncompressed", addresses::uncompressed),
    ("clang", addresses::clang),
    ("pdb", addresses::pdb),
    ("bulk", addresses::bulk),
    ("gsym", addresses::gsym),
    ("asan", filtering::asan),
    ("asan", filtering::asan_in_ci),
    ("pass", filtering::pass),
    ("empty", filtering::empty),
    ("folder", filtering::folder),
    ("package", filtering::package),
    ("unnamed", filtering::unnamed),
    ("stand-in", filtering::stand_in),
    ("dumps", dumps::compare),
    ("tenfold", addresses::tenfold),
    ("tenfold", filtering::tenfold),
];

fn main() {
    for (name, run) in PARTS {
        if common::is_wanted(name) {
            run();
        }
    }
}
