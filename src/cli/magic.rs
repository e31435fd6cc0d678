//! Tells the files that hold code from logs, by their first bytes.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use crate::image::Image;
use crate::util::compression::Compression;
use crate::util::number::parse;

/// Archives of objects, jars, class files, and the PDBs of .NET code.
const OTHER_MODULES: [&[u8]; 5] =
    [b"!<arch>\n", b"!<thin>\n", b"PK\x03\x04", b"\xca\xfe\xba\xbe", b"BSJB"];

/// A tar file's header. It is also enough to tell text from other data.
const HEAD_BYTES: usize = 512;
const TAR_CHECKSUM: Range<usize> = 148..156;

pub fn head(path: &Path) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    File::open(path)?.take(HEAD_BYTES as u64).read_to_end(&mut head)?;
    Ok(head)
}

/// The first bytes of what the file holds, if it is compressed. Reading it will say if it is damaged.
fn unpacked_head(path: &Path) -> io::Result<Vec<u8>> {
    let stored = head(path)?;
    let Some(compression) = Compression::of(&stored) else { return Ok(stored) };
    let mut head = Vec::new();
    let _damage =
        compression.decoder(File::open(path)?)?.take(HEAD_BYTES as u64).read_to_end(&mut head);
    Ok(head)
}

pub fn starts_like_module(head: &[u8]) -> bool {
    Image::has_magic(&head[..head.len().min(32)])
        || OTHER_MODULES.iter().any(|magic| head.starts_with(magic))
}

/// Fails for a regular file that is no text, and says what to do instead.
pub fn check_is_log(path: &Path) -> io::Result<()> {
    let head = if path.is_file() { unpacked_head(path)? } else { Vec::new() };
    // A crash can leave a long run of NULs in a log, so it is the runs that are counted.
    let is_control = |byte: &u8| matches!(byte, 0..=6 | 0x10..=0x1a | 0x1c..=0x1f);
    let runs = head
        .chunk_by(|one, next| is_control(one) == is_control(next))
        .filter(|run| is_control(&run[0]))
        .count();
    let problem = match head[..] {
        _ if is_tar(&head) => {
            "it is an archive, not a log; unpack it, and pass the logs or the folder"
        }
        _ if starts_like_module(&head) => "it is a compressed binary; unpack it first",
        [0xfe, 0xff, ..] | [0xff, 0xfe, ..] => return Ok(()),
        _ if runs > 2 && runs * 32 > head.len() => {
            "it is neither text nor a binary that symbolize knows; if it is a log, pipe it in"
        }
        _ => return Ok(()),
    };
    Err(io::Error::other(problem))
}

/// Every kind of tar file starts with a header that holds the sum of its own bytes.
fn is_tar(head: &[u8]) -> bool {
    let stated = head
        .get(TAR_CHECKSUM)
        .and_then(|field| parse(field.split(|&byte| byte == 0).next()?.trim_ascii(), 8));
    let byte = |(at, &byte)| u64::from(if TAR_CHECKSUM.contains(&at) { b' ' } else { byte });
    head.len() == HEAD_BYTES && stated == Some(head.iter().enumerate().map(byte).sum())
}
