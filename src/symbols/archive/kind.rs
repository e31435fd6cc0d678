//! Tells archives by their first bytes, and by their names where nothing is to be opened.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use bstr::ByteSlice;

use crate::util::compression::Compression;
use crate::util::number::parse;

/// A tar file's header. It is also enough to tell text from other data.
pub const TAR_HEADER_BYTES: usize = 512;
const TAR_CHECKSUM: Range<usize> = 148..156;
const ENDINGS: [&str; 14] = [
    ".zip", ".whl", ".apk", ".aab", ".conda", ".nupkg", ".tar", ".tgz", ".txz", ".deb", ".ddeb",
    ".udeb", ".rpm", ".vmfb",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ArchiveKind {
    Zip,
    Tar,
    Deb,
    Rpm,
}

impl ArchiveKind {
    pub fn of(head: &[u8]) -> Option<Self> {
        match head {
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Some(Self::Zip),
            [0xed, 0xab, 0xee, 0xdb, ..] => Some(Self::Rpm),
            _ if head.starts_with(b"!<arch>\ndebian-binary") => Some(Self::Deb),
            _ => is_tar(head).then_some(Self::Tar),
        }
    }
}

/// Every kind of tar file starts with a header that holds the sum of its own bytes.
fn is_tar(head: &[u8]) -> bool {
    let Some(head) = head.get(..TAR_HEADER_BYTES) else { return false };
    let digits = head[TAR_CHECKSUM].split(|&byte| byte == 0).next().unwrap_or_default();
    let byte = |(at, &byte)| u64::from(if TAR_CHECKSUM.contains(&at) { b' ' } else { byte });
    parse(digits.trim_ascii(), 8) == Some(head.iter().enumerate().map(byte).sum())
}

/// The first bytes of what a regular file holds once it is unpacked. Reading it will say if it is damaged.
pub fn unpacked_head(path: &Path) -> io::Result<Vec<u8>> {
    Ok(read_head(path)?.0)
}

/// Also says whether damage has cut the head short.
fn read_head(path: &Path) -> io::Result<(Vec<u8>, bool)> {
    let mut head = Vec::new();
    if path.is_file() {
        File::open(path)?.take(TAR_HEADER_BYTES as u64).read_to_end(&mut head)?;
    }
    let Some(compression) = Compression::of(&head) else { return Ok((head, false)) };
    head.clear();
    let mut unpacked = compression.decoder(File::open(path)?)?.take(TAR_HEADER_BYTES as u64);
    let is_damaged = unpacked.read_to_end(&mut head).is_err();
    Ok((head, is_damaged))
}

/// Whether it is compressed, and so damaged that nothing shows what it holds.
pub fn is_unreadable(path: &Path) -> bool {
    read_head(path).is_ok_and(|(head, is_damaged)| is_damaged && head.is_empty())
}

/// A jar is a zip file too, but it is a module of its own. Where a download has stopped before the
/// first header was whole, only the name can tell.
pub fn is_archive(path: &Path) -> bool {
    let Ok((head, is_damaged)) = read_head(path) else { return false };
    let is_cut =
        is_damaged || (head.len() < TAR_HEADER_BYTES && path.is_file() && has_ending(path));
    !is_jar(path) && (ArchiveKind::of(&head).is_some() || (is_cut && has_archive_name(path)))
}

pub fn is_jar(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "jar" || it == "war")
}

pub fn has_archive_name(path: &Path) -> bool {
    has_ending(path) || is_blob(path)
}

/// The layers and manifests of a container image have no ending, and lie in `blobs/sha256`.
pub fn is_blob(path: &Path) -> bool {
    path.parent().is_some_and(|it| it.ends_with("blobs/sha256"))
}

fn has_ending(path: &Path) -> bool {
    let name = without_compression(path.as_os_str().as_encoded_bytes());
    ENDINGS.iter().any(|it| name.ends_with_str(it))
}

/// `x.ko` for `x.ko.xz`.
pub fn without_compression(name: &[u8]) -> &[u8] {
    [".gz", ".xz", ".zst"].iter().find_map(|it| name.strip_suffix(it.as_bytes())).unwrap_or(name)
}
