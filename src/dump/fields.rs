//! The little-endian fields of a dump's records. One that lies past a record's end reads as zero.

use std::io;

fn field<const N: usize>(record: &[u8], at: usize) -> [u8; N] {
    record.get(at..).and_then(<[u8]>::first_chunk).copied().unwrap_or([0; N])
}

pub fn u16_at(record: &[u8], at: usize) -> u16 {
    u16::from_le_bytes(field(record, at))
}

pub fn u32_at(record: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(field(record, at))
}

pub fn u64_at(record: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(field(record, at))
}

/// The bytes before the first NUL.
pub fn c_string(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

pub fn damaged_dump(problem: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("the dump is damaged: {problem}"))
}

pub fn other_processor() -> io::Error {
    io::Error::other(
        "only dumps of x86-64 and AArch64 are read; have a debugger print its stacks, and pipe those in",
    )
}
