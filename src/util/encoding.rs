//! Text that may start with a byte order mark, as the tools of Windows write it.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// The text of a file, without its mark. UTF-16 becomes UTF-8, and all else stays as it is.
pub fn open_text(path: &Path) -> io::Result<impl Read + use<>> {
    let file = File::open(path)?;
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file))
}

/// The kind of UTF-16 whose mark `head` starts with.
pub fn marked_utf16(head: &[u8]) -> Option<&'static Encoding> {
    let (encoding, _) = Encoding::for_bom(head)?;
    (encoding != UTF_8).then_some(encoding)
}
