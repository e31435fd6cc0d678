//! A UTF-16 log becomes UTF-8 when it is rewritten. Which parts of it are not UTF-16 is a judgement,
//! and none to overwrite the only copy by.

use std::fs::File;
use std::io;
use std::path::Path;

use super::compressed::unpacked;
use crate::log::Pace;
use crate::symbols::archive::peek;
use crate::util::encoding::marked_utf16;
use crate::util::utf16::Utf16Log;

const MARK_BYTES: u64 = 2;

/// Fails if the file has a UTF-16 byte order mark, but another tool has added bytes of its own.
pub fn check_converts_whole(path: &Path) -> io::Result<()> {
    let (head, log) = peek(unpacked(File::open(path)?, Pace::Stored)?.0, MARK_BYTES)?;
    let Some(encoding) = marked_utf16(&head) else { return Ok(()) };
    let mut log = Utf16Log::new(log, encoding);
    io::copy(&mut log, &mut io::sink())?;
    if log.is_mixed {
        let problem = "only a part of it is UTF-16, and rewriting it could garble the rest";
        return Err(io::Error::other(problem));
    }
    Ok(())
}
