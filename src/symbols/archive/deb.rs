//! Debian's packages: an `ar` archive in which `data.tar` holds the files.

use std::io::{self, Read};

use super::entry::{Exactly, damaged, skip_rest};
use crate::util::number::parse;

/// Reads up to the start of `data.tar`, which may be compressed, and returns that.
pub fn data(mut reader: impl Read) -> io::Result<impl Read> {
    skip_rest(Exactly(&mut reader, b"!<arch>\n".len() as u64))?;
    loop {
        let mut header = [0; 60];
        reader.read_exact(&mut header)?;
        let size = parse(header[48..58].trim_ascii(), 10)
            .ok_or_else(|| damaged("a member has no size"))?;
        if header.starts_with(b"data.tar") {
            return Ok(Exactly(reader, size));
        }
        skip_rest(Exactly(&mut reader, size.next_multiple_of(2)))?;
    }
}
