//! `/tmp/perf-PID.map`: `START SIZE NAME` on each line, in hex with or without `0x`.

use std::ops::Range;

use bstr::ByteSlice;

use super::jitdump::JitCode;
use crate::util::number;

pub fn is_perf_map(bytes: &[u8]) -> bool {
    let head = &bytes[..bytes.len().min(4096)];
    head.trim_ascii().is_empty() || head.lines().any(|line| entry(line).is_some())
}

/// A last line without its ending may have been cut short, but it is still the only name there is.
pub fn read(bytes: &[u8]) -> impl Iterator<Item = (Range<u64>, JitCode<'_>)> {
    bytes.lines().filter_map(entry)
}

fn entry(line: &[u8]) -> Option<(Range<u64>, JitCode<'_>)> {
    let (start, rest) = hex(line)?;
    let (size, name) = hex(rest)?;
    let name = name.trim_ascii();
    if name.is_empty() {
        return None;
    }
    Some((start..start.checked_add(size)?, JitCode { name, lines: None }))
}

/// The number that starts `text`, and what follows it.
fn hex(text: &[u8]) -> Option<(u64, &[u8])> {
    let text = text.trim_ascii_start();
    let (word, rest) = text.split_at(text.find_byteset(" \t")?);
    Some((number::hex(word)?, rest))
}
