//! One binary or debug file: its identity, layout, code, symbols and debug information.

pub mod call;
mod code;
mod compact;
mod debug_info;
mod dwarf;
mod elf;
mod error;
mod file;
mod inflate;
mod layout;
mod macho;
mod pdb;
mod pe;
mod plt;
mod relocate;
mod section;
mod section_table;
mod source;
mod symbols;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use bstr::BString;
use bytes::Bytes;
use object::Architecture;

pub use self::code::Code;
pub use self::debug_info::{CallSite, Callee, Companions, DebugInfo, Listed, Scope};
pub use self::error::{Damage, ImageError};
pub use self::file::{Pages, map_file, map_open_file};
pub use self::layout::Layout;
pub use self::section::Section;
pub use self::section_table::SectionTable;
use self::source::Recognizer;
pub use self::source::{DebugFileSearch, Platform, SymbolSource};
#[cfg(test)]
pub use self::symbols::Entries;
pub use self::symbols::{Symbol, SymbolTable};
use crate::model::frame::{Arch, BuildId};

/// Every kind of symbol source. Where two would take a file, the earlier one does.
const SOURCES: &[Recognizer] = &[
    Recognizer::of::<elf::ElfSource>(),
    Recognizer::of::<pe::PeSource>(),
    Recognizer::of::<pdb::PdbSource>(),
    Recognizer::of::<macho::MachOSource>(),
    Recognizer::of::<macho::DebugMapSource>(),
    Recognizer::of::<compact::gsym::GsymSource>(),
    Recognizer::of::<compact::breakpad::BreakpadSource>(),
];

/// A file's kind has to show within this many bytes.
const MAGIC_BYTES: usize = 32;

/// A separate file that an image names as the holder of its debug information.
pub struct DebugLink {
    pub path: BString,
    /// Of the whole file. Without one, the ids must match.
    pub crc: Option<u32>,
}

pub struct Image {
    /// Tells it from the other images of its `Symbolizer`: its file's number, and its slice's.
    pub serial: (usize, usize),
    pub path: PathBuf,
    /// When its file was last written. A member of an archive has no time.
    pub written_at: Option<SystemTime>,
    pub source: Box<dyn SymbolSource>,
    pub arch: Arch,
    pub id: Option<BuildId>,
    /// The time stamp in the header of a Windows image.
    pub link_time: Option<u32>,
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
    pub bytes: Bytes,
    pub pages: Pages,
    crc: OnceLock<u32>,
}

impl Image {
    /// An image of which nothing is known yet. Its source fills in what the file says.
    pub fn new(source: impl SymbolSource + 'static, path: &Path, bytes: &Bytes) -> Self {
        Self {
            serial: (0, 0),
            path: path.to_owned(),
            written_at: None,
            source: Box::new(source),
            arch: Arch::Other,
            id: None,
            link_time: None,
            layout: Layout::default(),
            code: Code::default(),
            soname: None,
            debug_link: None,
            has_debug_info: false,
            has_all_symbols: false,
            may_fold: false,
            bytes: bytes.clone(),
            pages: Pages::default(),
            crc: OnceLock::new(),
        }
    }

    /// The images in a file: one, or one for each slice of a fat binary.
    pub fn parse(path: &Path, bytes: &Bytes) -> Result<Vec<Self>, ImageError> {
        match SOURCES.iter().find(|source| (source.is_worth_parsing)(bytes)) {
            Some(source) => (source.parse)(path, bytes).map_err(ImageError::Damaged),
            None if bytes.starts_with(b"BSJB") => Err(ImageError::DotNetPdb),
            None => Err(ImageError::UnknownKind),
        }
    }

    /// Whether a file that starts with `head` is one that `parse` would try.
    pub fn has_magic(head: &[u8]) -> bool {
        let head = &head[..head.len().min(MAGIC_BYTES)];
        SOURCES.iter().any(|source| (source.has_magic)(head))
    }

    /// The id of a file that starts with `head`, if it shows there.
    pub fn id_in_head(head: &[u8]) -> Option<BuildId> {
        SOURCES.iter().find_map(|source| (source.id_in_head)(head))
    }

    /// Whether `id`, as a log or another file has it, is this image's.
    pub fn has_id(&self, id: &BuildId) -> bool {
        self.id.as_ref().is_some_and(|own| self.source.is_same_id(own, id))
    }

    pub fn has_lines(&self) -> bool {
        self.has_debug_info || self.source.has_only_lines()
    }

    /// This debug file with what only `binary` knows, if it lacks anything.
    pub fn completed_by(&self, binary: &Self) -> Option<Self> {
        self.source.completed_by(self, binary)
    }

    /// This binary as its own debug file, if it carries another source, such as a debug map.
    pub fn inner_source(&self) -> Option<Self> {
        SOURCES.iter().find_map(|source| (source.inside)(self))
    }

    /// `None` if its sections are so far apart that the index would be larger than the file.
    pub fn index_returns(&self) -> Option<call::ReturnIndex> {
        let most_bytes = 8 * self.bytes.len() as u64;
        let release = |read: &[u8]| self.pages.release_part(read);
        let index = call::ReturnIndex::new(self.arch, &self.code, most_bytes, release);
        self.pages.release();
        index
    }

    pub fn crc(&self) -> u32 {
        *self.crc.get_or_init(|| {
            let crc = crc32fast::hash(&self.bytes);
            self.pages.release();
            crc
        })
    }

    pub fn has_same_bytes(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }

    pub fn symbols(&self) -> SymbolTable {
        self.source.symbols(self)
    }

    /// The stubs that lead to other files' functions, each under that function's name.
    pub fn stubs(&self) -> SymbolTable {
        self.source.stubs(self)
    }

    pub fn debug_info(&self, companions: Arc<dyn Companions>) -> Option<Box<dyn DebugInfo>> {
        self.source.debug_info(self, companions)
    }

    pub fn debug_file_search(&self) -> DebugFileSearch<'_> {
        self.source.debug_file_search(self)
    }

    /// The DWARF in its own sections. `live_symbols` are needed where the DWARF of discarded code
    /// may lie on top of live code.
    fn dwarf(
        &self,
        live_symbols: Option<SymbolTable>,
        companions: Arc<dyn Companions>,
    ) -> Option<Box<dyn DebugInfo>> {
        let live = dwarf::LiveCode::new(self.code.ranges(), live_symbols, self.may_fold);
        Some(Box::new(dwarf::Dwarf::new(&self.path, (&self.bytes, &self.pages), live, companions)?))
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
