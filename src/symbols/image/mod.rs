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
mod symbols;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use bstr::BString;
use bytes::Bytes;
use object::{Architecture, FileKind};

pub use self::code::Code;
use self::compact::{breakpad, gsym};
pub use self::debug_info::{CallSite, Callee, Companions, DebugInfo, Scope};
pub use self::error::{Damage, ImageError};
pub use self::file::{Pages, map_file, map_open_file};
pub use self::layout::Layout;
pub use self::section_table::SectionTable;
pub use self::symbols::{Symbol, SymbolTable};
use crate::model::frame::{Arch, BuildId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FileFormat {
    #[default]
    Elf,
    Pe,
    Pdb,
    MachO,
    /// A Mach-O binary as the index of its objects' debug information.
    DebugMap,
    Gsym,
    Breakpad,
}

impl FileFormat {
    /// The format of the programs that files of this one go with.
    pub fn system(self) -> Self {
        match self {
            Self::Pdb => Self::Pe,
            Self::DebugMap => Self::MachO,
            Self::Gsym | Self::Breakpad => Self::Elf,
            program => program,
        }
    }
}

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
    pub format: FileFormat,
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
    pub pages: Pages,
    /// The binary that this is the debug file of, which knows where functions end.
    binary: Option<Bytes>,
    crc: OnceLock<u32>,
    pdb: OnceLock<Result<Arc<pdb::Contents>, pdb::PdbError>>,
}

impl Default for Image {
    fn default() -> Self {
        Self {
            serial: (0, 0),
            path: PathBuf::new(),
            format: FileFormat::default(),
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
            pages: Pages::default(),
            binary: None,
            crc: OnceLock::new(),
            pdb: OnceLock::new(),
        }
    }
}

impl Image {
    /// The images in a file: one, or one for each slice of a fat binary.
    pub fn parse(path: &Path, bytes: &Bytes) -> Result<Vec<Self>, ImageError> {
        let images = match FileKind::parse(&**bytes) {
            Ok(FileKind::Elf32 | FileKind::Elf64) => elf::parse(path, bytes).map(|elf| vec![elf]),
            _ if bytes.starts_with(b"MZ") => pe::parse(path, bytes).map(|pe| vec![pe]),
            _ if bytes.starts_with(pdb::MAGIC) => {
                pdb::parse(path, bytes, None).map(|pdb| vec![pdb])
            }
            _ if macho::has_magic(bytes) => macho::parse(path, bytes),
            _ if gsym::has_magic(bytes) => gsym::parse(path, bytes).map(|it| vec![it]),
            _ if breakpad::has_magic(bytes) => {
                breakpad::parse(path, bytes, None).map(|it| vec![it])
            }
            _ if bytes.starts_with(b"BSJB") => return Err(ImageError::DotNetPdb),
            _ => return Err(ImageError::UnknownKind),
        };
        images.map_err(ImageError::Damaged)
    }

    /// Whether a file that starts with `head` is one that `parse` would try.
    pub fn has_magic(head: &[u8]) -> bool {
        let head = &head[..head.len().min(32)];
        // A log may start with `MZ` too, but has no NUL.
        let is_pe = head.starts_with(b"MZ") && head.contains(&0);
        head.starts_with(b"\x7fELF")
            || is_pe
            || head.starts_with(pdb::MAGIC)
            || macho::has_magic(head)
            || gsym::has_magic(head)
            || breakpad::has_magic(head)
    }

    /// The id of a file that starts with `head`, if it shows there.
    pub fn id_in_head(head: &[u8]) -> Option<BuildId> {
        elf::id_in_head(head)
    }

    /// Whether `id`, as a log or another file has it, is this image's.
    pub fn has_id(&self, id: &BuildId) -> bool {
        // Without a `CODE_ID`, Breakpad has only 16 bytes of an id, cut or padded.
        let is_cut = |own: &BuildId| {
            self.format == FileFormat::Breakpad
                && own.0.len() == 16
                && (id.0.starts_with(&own.0) || own.stands_for(id))
        };
        self.id.as_ref().is_some_and(|own| id.stands_for(own) || is_cut(own))
    }

    /// It is a symbol file, which has lines but not all that `has_debug_info` stands for.
    pub fn is_compact(&self) -> bool {
        matches!(self.format, FileFormat::Gsym | FileFormat::Breakpad)
    }

    pub fn has_lines(&self) -> bool {
        self.has_debug_info || self.is_compact()
    }

    /// This debug file with what only `binary` knows, if it lacks anything.
    pub fn completed_by(&self, binary: &Self) -> Option<Self> {
        let alone = match (self.format, binary.format) {
            (FileFormat::Pdb, FileFormat::Pe) => {
                pdb::parse(&self.path, &self.bytes, Some(binary)).ok()?
            }
            (FileFormat::Breakpad, _) => {
                breakpad::parse(&self.path, &self.bytes, Some(binary)).ok()?
            }
            (FileFormat::MachO, _) => macho::parse(&self.path, &self.bytes).ok()?.pop()?,
            _ => return None,
        };
        Some(Self { binary: Some(binary.bytes.clone()), ..alone })
    }

    /// This binary as its own debug file, if it has a debug map.
    pub fn debug_map(&self) -> Option<Self> {
        (self.format == FileFormat::MachO && macho::has_debug_map(self)).then_some(())?;
        let binary = macho::parse(&self.path, &self.bytes).ok()?.pop()?;
        Some(Self { format: FileFormat::DebugMap, has_debug_info: true, ..binary })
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
        match self.format {
            FileFormat::Elf => elf::symbols(self),
            FileFormat::Pe => pe::symbols(self),
            FileFormat::Gsym => {
                gsym::Gsym::new(&self.bytes).map(|it| it.symbols()).unwrap_or_default()
            }
            FileFormat::Breakpad => breakpad::Breakpad::new(self).symbols(),
            FileFormat::Pdb => match self.pdb_contents() {
                Ok(contents) => contents.symbols(self, self.binary.as_deref()),
                Err(_) => SymbolTable::default(),
            },
            FileFormat::MachO | FileFormat::DebugMap => {
                macho::symbols(self, self.binary.as_deref())
            }
        }
    }

    /// The stubs that lead to other files' functions, each under that function's name.
    pub fn stubs(&self) -> SymbolTable {
        let stubs = (self.format == FileFormat::Elf).then(|| plt::stubs(&self.bytes, self.arch));
        stubs.flatten().unwrap_or_default()
    }

    pub fn debug_info(&self, companions: Arc<dyn Companions>) -> Option<Box<dyn DebugInfo>> {
        Some(match self.format {
            FileFormat::Pdb => Box::new(pdb::Pdb::new(self, companions)?),
            FileFormat::Gsym => Box::new(gsym::Gsym::new(&self.bytes)?),
            FileFormat::Breakpad => Box::new(breakpad::Breakpad::new(self)),
            FileFormat::DebugMap => Box::new(macho::DebugMap::new(self, companions)),
            FileFormat::Elf | FileFormat::Pe | FileFormat::MachO => {
                let symbols = elf::may_overlay_discarded_code(self).then(|| self.symbols());
                let live = dwarf::LiveCode::new(self.code.ranges(), symbols, self.may_fold);
                Box::new(dwarf::Dwarf::new(
                    &self.path,
                    (&self.bytes, &self.pages),
                    live,
                    companions,
                )?)
            }
        })
    }

    fn pdb_contents(&self) -> &Result<Arc<pdb::Contents>, pdb::PdbError> {
        self.pdb.get_or_init(|| pdb::Contents::read(self))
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
