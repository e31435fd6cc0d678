//! What a log says about a frame.

use std::fmt;

use bstr::{BString, ByteSlice};

use crate::model::source::SourceFrame;
use crate::util::text::{base_name, printable};

/// How a printed address relates to the instruction that it stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PcKind {
    /// The instruction itself, as for a fault.
    #[default]
    Exact,
    /// The instruction after a call.
    Return,
    /// A return address that the producer has adjusted, so that it lies inside the call.
    Adjusted,
    /// One of the last two: the producer's releases differ and print the same text.
    ReturnOrAdjusted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arch {
    X86,
    X86_64,
    Arm,
    Arm64,
    RiscV32,
    RiscV64,
    Other,
}

impl Arch {
    /// Reads the names that Apple, LLVM, GNU and Microsoft use.
    pub fn from_name(name: &[u8]) -> Option<Self> {
        Some(match name.to_ascii_lowercase().as_slice() {
            b"x86" | b"i386" | b"i686" => Self::X86,
            b"x86_64" | b"x86-64" | b"x86_64h" | b"x64" | b"amd64" => Self::X86_64,
            b"arm" | b"armv6" | b"armv7" | b"armv7s" | b"armv7k" | b"thumb" => Self::Arm,
            b"arm64" | b"arm64e" | b"arm-64" | b"aarch64" => Self::Arm64,
            b"riscv32" => Self::RiscV32,
            b"riscv64" => Self::RiscV64,
            _ => return None,
        })
    }
}

/// An ELF build id, a Mach-O UUID, or a PDB's GUID and age, in the order that they are printed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BuildId(pub Vec<u8>);

impl BuildId {
    /// Reads hex digits, with or without dashes.
    pub fn from_hex(text: &[u8]) -> Option<Self> {
        let bytes = hex::decode(text).or_else(|_| hex::decode(text.replace("-", "")));
        bytes.ok().filter(|bytes| !bytes.is_empty()).map(Self)
    }
}

impl fmt::Display for BuildId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(&self.0))
    }
}

/// What a log says of a module.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ModuleRef {
    /// A path or only a file name, as the log's own host writes it.
    pub path: BString,
    pub build_id: Option<BuildId>,
    pub arch: Option<Arch>,
}

impl ModuleRef {
    pub fn new(path: &[u8]) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    pub fn name(&self) -> &[u8] {
        base_name(&self.path)
    }
}

impl fmt::Display for ModuleRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(self.name()))
    }
}

/// A position inside a module, in whichever way the producer counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offset {
    /// The file's own address, as its debug information has it.
    Address(u64),
    /// From the module's first mapped byte.
    FromBase(u64),
    /// The file's own address, unless it lies below the module's first byte.
    AddressOrFromBase(u64),
    /// From the start of the file.
    InFile(u64),
    /// From the first page of the executable segment.
    FromCodePage(u64),
    /// From the start of the `.text` section.
    FromText(u64),
}

/// `name+offset`, as in `run+0x1c`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SymbolOffset {
    /// Mangled or not.
    pub name: BString,
    pub offset: u64,
    /// The symbol's size, where the producer prints it.
    pub size: Option<u64>,
}

impl SymbolOffset {
    pub fn new(name: &[u8], offset: u64) -> Self {
        Self { name: name.into(), offset, size: None }
    }
}

/// What a frame points at.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Subject {
    #[default]
    Code,
    /// A global variable.
    Data,
    /// An instruction of an interpreted JVM method.
    Bytecode(Box<Bytecode>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bytecode {
    /// With dots, as in `pkg.Outer$Inner`.
    pub class: String,
    pub method: String,
    pub descriptor: String,
    pub index: u32,
}

/// Whether a frame is still to be looked up. In every state it counts as evidence and is renumbered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FrameState {
    /// It needs an answer.
    #[default]
    Raw,
    /// Its producer, or an earlier pass, has symbolized it already.
    Symbolized,
    /// No file has its code, as for a stub that a virtual machine generates.
    NoCode,
    /// A row that stands for no function: the mark at a stack's end, or `<signal handler called>`.
    Marker,
    /// Its line went out during a pause in the log, before the line was whole.
    TooLate,
}

impl FrameState {
    pub fn symbolized_if(is_symbolized: bool) -> Self {
        if is_symbolized { Self::Symbolized } else { Self::Raw }
    }
}

/// One frame of a log. A format fills in what it read and does no arithmetic.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    pub module: Option<ModuleRef>,
    /// Its module's place in the report's list of them, whose entry then replaces `module`.
    pub module_index: Option<usize>,
    /// The address at run time.
    pub address: Option<u64>,
    pub offset: Option<Offset>,
    /// Only where the producer's word can be trusted, since it is evidence against a file.
    pub symbol: Option<SymbolOffset>,
    pub pc: PcKind,
    /// Its producer lists no interrupted frame, so it is a caller even after a signal trampoline.
    pub is_caller: bool,
    pub subject: Subject,
    /// The function and place that the line already shows.
    pub symbolized: Option<SourceFrame>,
    pub state: FrameState,
    /// Ordinary text can look like this, so it is worth no message if it stays unresolved.
    pub doubtful: bool,
}

impl Frame {
    /// Notes what the line already shows. With a source file, the frame needs no answer.
    pub fn symbolized_as(mut self, logged: SourceFrame) -> Self {
        if logged.location.is_some() || logged.tail_call {
            self.settle(FrameState::Symbolized);
        }
        self.symbolized = Some(logged);
        self
    }

    pub fn is_raw(&self) -> bool {
        self.state == FrameState::Raw
    }

    /// Gives a raw frame another state. A frame that has one already keeps it.
    pub fn settle(&mut self, state: FrameState) {
        if self.is_raw() {
            self.state = state;
        }
    }

    /// Whether the log itself names the function.
    pub fn is_named(&self) -> bool {
        self.symbol.is_some() || self.symbolized.as_ref().is_some_and(|s| s.function.is_some())
    }
}
