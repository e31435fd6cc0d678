//! A UTF-16 log becomes UTF-8 when it is rewritten, which would garble any part that is not UTF-16.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs::DecoderResult;

use super::compressed::unpacked;
use crate::log::Pace;
use crate::symbols::archive::peek;
use crate::util::encoding::marked_utf16;

/// Plain text this long in a row, and then a line's end, is hardly ever Chinese or Japanese.
const PLAIN_BYTES: usize = 8;
const MARK_BYTES: u64 = 2;
const BLOCK_BYTES: usize = 8 << 10;

/// Fails if the file has a UTF-16 byte order mark, but another tool has added bytes of its own.
pub fn check_converts_whole(path: &Path) -> io::Result<()> {
    if is_partly_utf16(unpacked(File::open(path)?, Pace::Stored)?.0)? {
        let problem = "only a part of it is UTF-16, and rewriting it would garble the rest";
        return Err(io::Error::other(problem));
    }
    Ok(())
}

fn is_partly_utf16(log: impl Read) -> io::Result<bool> {
    let (head, log) = peek(log, MARK_BYTES)?;
    let Some(encoding) = marked_utf16(&head) else { return Ok(false) };
    let mut log = BufReader::with_capacity(BLOCK_BYTES, log);
    // Two bytes of UTF-16 become at most three of UTF-8, so a whole block always fits.
    let (mut decoder, mut text) = (encoding.new_decoder(), vec![0; 2 * BLOCK_BYTES]);
    // Almost any pair of ASCII bytes is valid UTF-16 too, so runs of them are looked for as well.
    let mut plain = 0;
    loop {
        let block = log.fill_buf()?;
        let is_last = block.is_empty();
        let (outcome, taken, _) =
            decoder.decode_to_utf8_without_replacement(block, &mut text, is_last);
        if matches!(outcome, DecoderResult::Malformed(..)) {
            return Ok(true);
        } else if is_last {
            return Ok(plain >= 2);
        }
        for &byte in &block[..taken] {
            if plain >= PLAIN_BYTES && matches!(byte, b'\n' | b'\r') {
                return Ok(true);
            }
            plain = if byte.is_ascii() && byte != 0 { plain + 1 } else { 0 };
        }
        log.consume(taken);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_marked_log_with_other_bytes_in_it_is_partly_utf16() {
        let is_partly = |parts: &[&[u8]]| is_partly_utf16(&parts.concat()[..]).unwrap();
        assert!(!is_partly(&[b"a log without a mark\n"]));
        assert!(!is_partly(&[b"\xef\xbb\xbfa log in UTF-8\n"]));
        for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            let wide = |text: &str| text.encode_utf16().flat_map(to_bytes).collect::<Vec<u8>>();
            // It is long enough for the end of a block to cut a surrogate pair in two.
            let log = &wide(&format!("\u{feff}{}", "日本語 🦀\n".repeat(BLOCK_BYTES)))[..];
            assert!(!is_partly(&[log]));
            assert!(is_partly(&[log, b"an added line\n", &wide("more\n")]));
            assert!(is_partly(&[log, b"ok"]));
            assert!(is_partly(&[log, b"\xe9"]));
            assert!(is_partly(&[log, &to_bytes(0xd800), &wide("more\n")]));
        }
    }
}
