//! Gives a stream's bytes a place where they can be read in any order.

use std::io::{self, BufWriter, Read, Write};

use bytes::Bytes;

use crate::symbols::image::map_open_file;

/// The temporary file has no name, so it is gone when the bytes are dropped, or the process is killed.
pub fn spool(reader: &mut dyn Read) -> io::Result<Bytes> {
    let file = tempfile::tempfile().map_err(|error| {
        io::Error::other(format!(
            "cannot make a temporary file in {}: {}",
            std::env::temp_dir().display(),
            error.kind()
        ))
    })?;
    let mut writer = BufWriter::with_capacity(256 << 10, &file);
    let length = io::copy(reader, &mut writer)?;
    writer.flush()?;
    if length == 0 { Ok(Bytes::new()) } else { map_open_file(&file) }
}
