//! One binary or debug file: its identity, layout, code, symbols and debug information.

mod code;
mod debug_info;
mod dwarf;
mod elf;
mod file;
mod inflate;
mod layout;
mod outline;
mod relocate;
mod section;
mod symbols;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::BString;
use bytes::Bytes;
use object::{Architecture, FileKind};

pub use self::code::Code;
pub use self::debug_info::{CallSite, Callee, Companions, DebugInfo, Function, Scope};
pub use self::file::map_file;
pub use self::layout::Layout;
pub use self::outline::Outline;
pub use self::symbols::{Symbol, SymbolTable};
use crate::frame::{Arch, BuildId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Elf,
}

/// A separate file that an image names as the holder of its debug information.
pub struct DebugLink {
    pub path: BString,
    /// Of the whole file. Without one, the ids must match.
    pub crc: Option<u32>,
}

pub struct Image {
    pub path: PathBuf,
    pub format: Format,
    pub arch: Arch,
    pub id: Option<BuildId>,
    pub layout: Layout,
    pub code: Code,
    /// The name that programs load it by.
    pub soname: Option<BString>,
    pub debug_link: Option<DebugLink>,
    pub has_debug_info: bool,
    /// It names its own functions, not only those that it exports.
    pub has_all_symbols: bool,
    /// Its linker can give identical functions one address.
    pub may_fold: bool,
    bytes: Bytes,
}

impl Default for Image {
    fn default() -> Self {
        Self {
            path: PathBuf::new(),
            format: Format::default(),
            arch: Arch::Other,
            id: None,
            layout: Layout::default(),
            code: Code::default(),
            soname: None,
            debug_link: None,
            has_debug_info: false,
            has_all_symbols: false,
            may_fold: false,
            bytes: Bytes::new(),
        }
    }
}

impl Image {
    /// The images in a file: one, or one for each slice of a fat binary.
    pub fn open(path: &Path) -> Result<Vec<Self>, String> {
        let bytes = map_file(path).map_err(|error| error.to_string())?;
        Self::parse(path, &bytes)
    }

    pub fn parse(path: &Path, bytes: &Bytes) -> Result<Vec<Self>, String> {
        let images = match FileKind::parse(&**bytes) {
            Ok(FileKind::Elf32 | FileKind::Elf64) => elf::parse(path, bytes).map(|elf| vec![elf]),
            _ => return Err("it is not a binary or a debug file".into()),
        };
        images.map_err(|error| format!("it is truncated or damaged ({error})"))
    }

    /// Whether a file that starts with `head` is one that `open` would try.
    pub fn has_magic(head: &[u8]) -> bool {
        head.starts_with(b"\x7fELF")
    }

    pub fn crc(&self) -> u32 {
        crc32fast::hash(&self.bytes)
    }

    pub fn has_same_bytes(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }

    pub fn symbols(&self) -> SymbolTable {
        match self.format {
            Format::Elf => elf::symbols(self),
        }
    }

    pub fn debug_info(&self, companions: Arc<dyn Companions>) -> Option<Box<dyn DebugInfo>> {
        let ranges = self.code.ranges().collect();
        let dwarf = dwarf::Dwarf::new(&self.path, &self.bytes, ranges, companions)?;
        Some(Box::new(dwarf))
    }
}

fn arch_of(architecture: Architecture) -> Arch {
    match architecture {
        Architecture::I386 => Arch::X86,
        Architecture::X86_64 | Architecture::X86_64_X32 => Arch::X86_64,
        Architecture::Arm => Arch::Arm,
        Architecture::Aarch64 | Architecture::Aarch64_Ilp32 => Arch::Arm64,
        Architecture::Riscv32 => Arch::RiscV32,
        Architecture::Riscv64 => Arch::RiscV64,
        _ => Arch::Other,
    }
}
