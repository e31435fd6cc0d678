//! Why a dump is refused.

use std::io;

pub fn damaged_dump(problem: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("the dump is damaged: {problem}"))
}

pub fn other_processor() -> io::Error {
    io::Error::other(
        "only dumps of x86-64 and AArch64 are read; have a debugger print its stacks, and pipe those in",
    )
}
