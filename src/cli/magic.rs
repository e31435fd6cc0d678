//! Tells the files that hold code from logs, by their first bytes.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::image::Image;

/// Archives of objects, jars, class files, and the PDBs of .NET code.
const OTHER_MODULES: [&[u8]; 5] =
    [b"!<arch>\n", b"!<thin>\n", b"PK\x03\x04", b"\xca\xfe\xba\xbe", b"BSJB"];

pub fn head(path: &Path) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    File::open(path)?.take(32).read_to_end(&mut head)?;
    Ok(head)
}

pub fn starts_like_module(head: &[u8]) -> bool {
    Image::has_magic(head) || OTHER_MODULES.iter().any(|magic| head.starts_with(magic))
}
