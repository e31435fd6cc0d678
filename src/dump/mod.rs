//! From a core dump or a minidump to the text of its stacks.
//!
//! 1. `elf_core` or `minidump` reads the file into a `Snapshot`: threads, modules and memory.
//! 2. `binaries` finds the file of each module that a stack passes through, and verifies it.
//! 3. `unwind` goes from a thread's registers to its frames.
//! 4. `text` writes those as a log, with an address, a module and a build id for each.
//!
//! That log then takes the way of any other, so nothing here names a function or knows of reports.

mod binaries;
mod elf_core;
mod errors;
mod file;
mod identity;
mod link_map;
mod memory;
mod minidump;
mod registers;
mod snapshot;
mod text;
mod unwind;

use std::io;

use self::binaries::DumpBinaries;
pub use self::file::DumpFile;
use crate::symbols::resolve::Modules;

/// So many of a file's first bytes show whether it is a dump.
pub const HEAD_BYTES: usize = 18;

/// Whether a file that starts with `head` is a core dump or a minidump.
pub fn is_dump(head: &[u8]) -> bool {
    elf_core::has_magic(head) || head.starts_with(minidump::MAGIC)
}

/// Whether more bytes after `head` could still show a dump.
pub fn may_follow(head: &[u8]) -> bool {
    let agrees = |magic: &&[u8]| magic.iter().zip(head).all(|(one, other)| one == other);
    head.len() < HEAD_BYTES && [elf_core::MAGIC, minidump::MAGIC].iter().any(agrees)
}

/// The log of the dump's stacks. Warnings call the dump `name`.
pub fn stacks(file: DumpFile, name: &str, modules: &Modules) -> io::Result<String> {
    let snapshot = match file.bytes(0, HEAD_BYTES as u64) {
        Some(head) if elf_core::has_magic(&head) => elf_core::read(file)?,
        Some(head) if head.starts_with(minidump::MAGIC) => minidump::read(file)?,
        _ => return Err(io::Error::other("it is no core dump or minidump")),
    };
    let warn = |message| modules.context.diagnostics.warn(format!("{name}: {message}"));
    Ok(text::write(&snapshot, &DumpBinaries::new(&snapshot, modules), warn))
}
