//! Tells logs from the files that hold code and from other data, by their first bytes.

use std::io;
use std::path::Path;

use crate::dump::is_dump;
use crate::symbols::archive::{ArchiveKind, unpacked_head};
use crate::symbols::image::Image;
use crate::util::compression::Compression;
use crate::util::encoding::marked_utf16;

/// Archives of objects, class files, and the PDBs of .NET code.
const OTHER_MODULES: [&[u8]; 4] = [b"!<arch>\n", b"!<thin>\n", b"\xca\xfe\xba\xbe", b"BSJB"];

/// How the compressed files start that are not read, and what each is.
const UNREAD_COMPRESSIONS: [(&[u8], &str); 5] = [
    (b"\x04\x22\x4d\x18", "lz4"),
    (b"\x1f\x9d", "compress"),
    (b"7z\xbc\xaf\x27\x1c", "7-Zip"),
    (b"LZIP\x01", "lzip"),
    (b"\x5d\0\0", "lzma"),
];

/// So many of a file's first bytes are judged.
pub const HEAD_BYTES: usize = 512;
pub const UNMARKED_UTF16: &str = "UTF-16 without a byte order mark; convert it with iconv first";

/// A binary, a debug file, or an archive that may hold some.
pub fn starts_like_module(head: &[u8]) -> bool {
    Image::has_magic(head)
        || OTHER_MODULES.iter().any(|magic| head.starts_with(magic))
        || ArchiveKind::of(head).is_some()
}

/// For a core of macOS, which is not read: the command that prints its stacks.
pub fn dump_advice(head: &[u8], name: &str) -> Option<String> {
    const MH_CORE: &[u8] = &[4, 0, 0, 0];
    let is_mach_o = matches!(head, [0xce | 0xcf, 0xfa, 0xed, 0xfe, ..]);
    if !is_mach_o || head.get(12..16) != Some(MH_CORE) {
        return None;
    }
    let name = name.replace('\'', r"'\''");
    let command = format!("lldb --batch PROGRAM --core '{name}' -o 'bt all' | symbolize");
    Some(format!("a core dump of macOS, which is not read; this turns it into a trace: {command}"))
}

/// Whether it is a regular file that holds a core dump or a minidump.
pub fn holds_dump(path: &Path) -> bool {
    unpacked_head(path).is_ok_and(|head| is_dump(&head))
}

/// Fails for a regular file that is neither text nor a dump, and says what to do instead.
pub fn check_is_log(path: &Path) -> io::Result<()> {
    let head = unpacked_head(path)?;
    if is_text(&head) || is_dump(&head) {
        return Ok(());
    }
    let problem =
        "it is neither text nor a binary that symbolize knows; if it is a log, pipe it in";
    Err(io::Error::other(why_unread(&head).unwrap_or(problem.into())))
}

/// Why the filter would see none of the text in a log that starts with `head`.
pub fn why_unread(head: &[u8]) -> Option<String> {
    if let Some(name) = unread_compression(head) {
        Some(format!("it is compressed with {name}; unpack it first"))
    } else if Compression::of(head).is_some() {
        Some("it is compressed twice; unpack it first".into())
    } else if ArchiveKind::of(head).is_some() {
        Some("it is an archive; pass it with --logs".into())
    } else if is_unmarked_utf16(head) {
        Some(format!("it is {UNMARKED_UTF16}"))
    } else {
        None
    }
}

/// The name of its compression, if that is one which is not read.
pub fn unread_compression(head: &[u8]) -> Option<&'static str> {
    // The byte between these gives the size of a block.
    if head.starts_with(b"BZh") && head.get(4..10) == Some(b"1AY&SY") {
        return Some("bzip2");
    }
    let (_, name) = UNREAD_COMPRESSIONS.iter().find(|(magic, _)| head.starts_with(magic))?;
    Some(name)
}

/// Most of a log's characters are ASCII, and so have a zero for one of their two bytes.
fn is_unmarked_utf16(head: &[u8]) -> bool {
    let is_wide = |pair: &&[u8; 2]| matches!(pair, [0, byte] | [byte, 0] if is_plain(*byte));
    let pairs = head[..head.len().min(HEAD_BYTES)].as_chunks().0;
    pairs.len() >= 4
        && 4 * pairs.iter().filter(is_wide).count() >= 3 * pairs.len()
        && marked_utf16(head).is_none()
}

/// Why a file among logs is not read, if it is no text and yet may well be a log.
pub fn why_skipped(path: &Path, head: &[u8]) -> Option<String> {
    if starts_like_module(head) {
        return None;
    }
    let by_name = || "it starts with binary data; if it is a log, pipe it in".into();
    why_unread(head).or_else(|| has_log_name(path).then(by_name))
}

/// Whether it is called `a.log`, `a.txt.1`, `a.log.br` or the like.
pub fn has_log_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.split('.')
        .skip(1)
        .any(|ending| ["log", "txt", "out", "err", "stdout", "stderr"].contains(&ending))
}

fn is_plain(byte: u8) -> bool {
    byte.is_ascii_graphic() || byte.is_ascii_whitespace()
}

/// Looks for a line of UTF-16 anywhere in a stream, as PowerShell's `>>` adds them to a log.
#[derive(Default)]
pub struct WideText {
    /// How many of the latest bytes were text and zeros in turn, and whether the last was a zero.
    run: usize,
    follows_zero: bool,
    pub is_found: bool,
}

impl WideText {
    /// No line that tells of a crash is shorter.
    const BYTES: usize = 2 * "Killed\n".len() - 1;

    pub fn see(&mut self, bytes: &[u8]) {
        let has_zero = self.follows_zero || memchr::memchr(0, bytes).is_some();
        let bytes = if has_zero { bytes } else { &bytes[bytes.len().saturating_sub(2)..] };
        for &byte in bytes {
            let goes_on = if self.follows_zero { is_plain(byte) } else { byte == 0 };
            self.run = if goes_on { self.run + 1 } else { 1 };
            self.follows_zero = byte == 0;
            self.is_found |= byte == b'\n' && self.run >= Self::BYTES;
        }
    }
}

pub fn is_text(head: &[u8]) -> bool {
    let head = &head[..head.len().min(HEAD_BYTES)];
    // A crash can leave a long run of NULs in a log, so it is the runs that are counted.
    let is_control = |byte: &u8| matches!(byte, 0..=6 | 0x10..=0x1a | 0x1c..=0x1f);
    let runs = head
        .chunk_by(|one, next| is_control(one) == is_control(next))
        .filter(|run| is_control(&run[0]))
        .count();
    let is_utf16 = marked_utf16(head).is_some();
    !starts_like_module(head)
        && !is_dump(head)
        && why_unread(head).is_none()
        && (is_utf16 || runs <= 2 || runs * 32 <= head.len())
}
