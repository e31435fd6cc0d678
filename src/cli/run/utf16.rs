//! A UTF-16 log becomes UTF-8 when it is rewritten, which would garble any part that is not UTF-16.

use super::compressed::unpacked;
use crate::log::filter::Pace;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

/// Plain text this long in a row, and then a line's end, is hardly ever Chinese or Japanese.
const PLAIN_BYTES: usize = 8;

/// Fails if the file has a UTF-16 byte order mark, but another tool has added bytes of its own.
pub fn check_converts_whole(path: &Path) -> io::Result<()> {
    let mut reader = BufReader::new(unpacked(File::open(path)?, Pace::Stored)?.0);
    let mut is_odd = false;
    let mut next = || {
        let mut unit = [0; 2];
        reader.read_exact(&mut unit[..1]).ok()?;
        is_odd = reader.read_exact(&mut unit[1..]).is_err();
        Some(unit)
    };
    let to_unit = match next() {
        Some([0xff, 0xfe]) => u16::from_le_bytes,
        Some([0xfe, 0xff]) => u16::from_be_bytes,
        _ => return Ok(()),
    };
    let (mut plain, mut has_plain_line) = (0, false);
    let units = std::iter::from_fn(next).inspect(|unit| {
        for byte in unit {
            has_plain_line |= plain >= PLAIN_BYTES && matches!(byte, b'\n' | b'\r');
            plain = if byte.is_ascii() && *byte != 0 { plain + 1 } else { 0 };
        }
    });
    let is_valid = char::decode_utf16(units.map(to_unit)).all(|character| character.is_ok());
    if is_valid && !has_plain_line && plain < 2 && !is_odd {
        return Ok(());
    }
    Err(io::Error::other("only a part of it is UTF-16, and rewriting it would garble the rest"))
}
