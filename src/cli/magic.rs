//! Tells logs from the files that hold code and from other data, by their first bytes.

use std::io;
use std::path::Path;

use crate::symbols::archive::{ArchiveKind, unpacked_head};
use crate::symbols::image::Image;
use crate::util::encoding::marked_utf16;

/// Archives of objects, class files, and the PDBs of .NET code.
const OTHER_MODULES: [&[u8]; 4] = [b"!<arch>\n", b"!<thin>\n", b"\xca\xfe\xba\xbe", b"BSJB"];

/// A binary, a debug file, or an archive that may hold some.
pub fn starts_like_module(head: &[u8]) -> bool {
    Image::has_magic(head)
        || OTHER_MODULES.iter().any(|magic| head.starts_with(magic))
        || ArchiveKind::of(head).is_some()
}

/// For a process's memory: what it is, and the command that prints its stacks.
pub fn dump_advice(head: &[u8], name: &str) -> Option<String> {
    let name = format!("'{}'", name.replace('\'', r"'\''"));
    let lldb = || format!("lldb --batch PROGRAM --core {name} -o 'bt all'");
    let (kind, command) = match (head, head.get(12..16), head.get(16..18)) {
        ([0x7f, b'E', b'L', b'F', _, 1, ..], _, Some([4, 0]))
        | ([0x7f, b'E', b'L', b'F', _, 2, ..], _, Some([0, 4])) => {
            ("core dump", format!("gdb --batch -ex 'thread apply all bt' PROGRAM {name}"))
        }
        ([0xce | 0xcf, 0xfa, 0xed, 0xfe, ..], Some([4, 0, 0, 0]), _) => ("core dump", lldb()),
        ([b'M', b'D', b'M', b'P', 0x93, 0xa7, ..], ..) => ("minidump", lldb()),
        _ => return None,
    };
    Some(format!("a {kind}, not a log; this turns it into a trace: {command} | symbolize"))
}

/// Fails for a regular file that is no text, and says what to do instead.
pub fn check_is_log(path: &Path) -> io::Result<()> {
    let head = unpacked_head(path)?;
    let problem =
        "it is neither text nor a binary that symbolize knows; if it is a log, pipe it in";
    if is_text(&head) { Ok(()) } else { Err(io::Error::other(problem)) }
}

pub fn is_text(head: &[u8]) -> bool {
    let head = &head[..head.len().min(512)];
    // A crash can leave a long run of NULs in a log, so it is the runs that are counted.
    let is_control = |byte: &u8| matches!(byte, 0..=6 | 0x10..=0x1a | 0x1c..=0x1f);
    let runs = head
        .chunk_by(|one, next| is_control(one) == is_control(next))
        .filter(|run| is_control(&run[0]))
        .count();
    let is_utf16 = marked_utf16(head).is_some();
    !starts_like_module(head) && (is_utf16 || runs <= 2 || runs * 32 <= head.len())
}
