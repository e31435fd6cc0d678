//! What a log says about a frame.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use bstr::{BString, ByteSlice};

use crate::model::source::SourceFrame;
use crate::util::text::{base_name, printable};

/// The most that any producer takes off an address.
pub const LARGEST_ADJUSTMENT: u64 = 4;

/// How an address relates to the instruction that it stands for.
///
/// A stack holds *return addresses*, each of which points to the instruction after a call. That
/// instruction may belong to the next line or even the next function, so one is taken off a return
/// address before it is looked up. Some producers have done that already, and the address at which
/// a program faulted must not be changed at all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PcKind {
    /// The instruction itself, as for a fault.
    #[default]
    Exact,
    /// The instruction after a call, as `backtrace` and most unwinders give it.
    Return,
    /// A return address that the producer has adjusted, so that it lies inside the call.
    Adjusted,
    /// A return address that may have been adjusted. The calls in the binary tell which it is.
    ReturnOrAdjusted,
}

impl PcKind {
    /// The address to look up for a `printed` one. This is the only place that takes one off.
    pub(crate) fn lookup_address(self, printed: u64, arch: Arch) -> u64 {
        // On Arm the low bit of an address that is jumped to marks Thumb code.
        let instruction = printed & !u64::from(arch == Arch::Arm);
        match self {
            Self::Exact => instruction,
            Self::Adjusted => printed,
            Self::Return | Self::ReturnOrAdjusted => instruction.wrapping_sub(1),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arch {
    X86,
    X86_64,
    Arm,
    Arm64,
    RiscV32,
    RiscV64,
    Xtensa,
    Wasm,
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

    /// Whether this id from a log stands for a file's `own`. Some producers pad it with zeros.
    pub fn stands_for(&self, own: &Self) -> bool {
        self.0.strip_prefix(&own.0[..]).is_some_and(|padding| padding.iter().all(|&byte| byte == 0))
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
        // The kernel adds this to the path of a file that was removed or replaced while it was mapped.
        let path = path.strip_suffix(b" (deleted)").unwrap_or(path);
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
    /// From the start of an executable mapping of `size` bytes.
    InCodeMapping { distance: u32, size: u32 },
    /// From the start of the `.text` section.
    FromText(u64),
}

/// `name+offset`, as in `run+0x1c`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SymbolOffset {
    /// Mangled or not.
    pub name: BString,
    pub offset: u64,
    /// The symbol's size, or the distance to the next symbol, where the producer prints it.
    pub size: Option<u64>,
}

impl SymbolOffset {
    pub fn new(name: &[u8], offset: u64) -> Self {
        Self { name: name.into(), offset, size: None }
    }
}

/// The instructions around a fault, as the kernel prints them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeBytes {
    pub bytes: Vec<u8>,
    /// How many of them come before the faulting address.
    pub before: usize,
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
}

impl FrameState {
    pub fn symbolized_if(is_symbolized: bool) -> Self {
        if is_symbolized { Self::Symbolized } else { Self::Raw }
    }
}

/// How a frame is related to the one above it in its trace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Link {
    /// It called that frame, or was interrupted if that is a signal trampoline.
    #[default]
    Adjacent,
    /// Its producer lists no interrupted frame, so it is a caller even after a signal trampoline.
    Caller,
    /// Something lies between them, so nothing shows that they are caller and callee. A first
    /// frame with this link may not be the first of its stack.
    Gap,
    /// A frame is missing above it, since its line was torn or left out.
    Hole,
}

impl Link {
    pub fn is_broken(self) -> bool {
        matches!(self, Self::Gap | Self::Hole)
    }
}

/// What else than a position in its module's code a frame's address may be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reliability {
    /// Nothing else, so it is evidence for or against a file.
    #[default]
    Sound,
    /// It may be data in a register, or code in a ROM. Outside a file's functions, it is no evidence.
    MayLieOutside,
    /// It is a word from the stack that looks like an address. It counts only if it follows a call.
    Scanned,
}

/// What a WebAssembly runtime says of a frame, besides its offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WasmFrame {
    /// The index of its function. Some runtimes print only a name if the module has one.
    pub function: Option<u32>,
}

/// One frame of a trace, before it is symbolized.
///
/// Say what you know of it, and the rest is worked out from the other frames and the binaries.
///
/// ```
/// use trace_symbolizer::{Frame, PcKind};
///
/// // What glibc prints as `libwork.so(work_run+0x9) [0x7fa3e87c62a9]`.
/// let frame = Frame::new(PcKind::Return)
///     .with_module("libwork.so")
///     .with_symbol("work_run", 0x9)
///     .with_address(0x7fa3e87c62a9);
/// assert_eq!(frame.address(), Some(0x7fa3e87c62a9));
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Frame {
    pub(crate) module: Option<ModuleRef>,
    /// Its module's place in the report's list of them, whose entry then replaces `module`.
    pub(crate) module_index: Option<usize>,
    /// The address at run time.
    pub(crate) address: Option<u64>,
    pub(crate) offset: Option<Offset>,
    /// That number may instead be the address at run time, as releases of its producer differ.
    pub(crate) offset_may_be_address: bool,
    /// Only where the producer's word can be trusted, since it is evidence against a file.
    pub(crate) symbol: Option<Box<SymbolOffset>>,
    /// A symbol before the address, which fixes its place but need not be the function that holds it.
    pub(crate) nearest: Option<Box<SymbolOffset>>,
    pub(crate) pc: PcKind,
    pub(crate) link: Link,
    /// How a dump's stack was unwound to it, by the name that JSON has for that.
    pub(crate) found_by: Option<&'static str>,
    /// It is a bare address, which the ones after it may show to be a return address.
    pub(crate) may_be_return: bool,
    /// A kernel rewrites many of its calls when it starts, so they differ from its file's.
    pub(crate) is_in_kernel: bool,
    /// It points at a function as a whole, and perhaps into the middle of an instruction.
    pub(crate) is_approximate: bool,
    pub(crate) code: Option<Box<CodeBytes>>,
    /// When its module was linked, as a Windows image's header has it.
    pub(crate) link_time: Option<u32>,
    /// The first hex digits of the SHA-256 hash of its module's file.
    pub(crate) file_hash: Option<Arc<str>>,
    pub(crate) wasm: Option<WasmFrame>,
    pub(crate) reliability: Reliability,
    pub(crate) subject: Subject,
    /// The function and place that the line already shows.
    pub(crate) symbolized: Option<Box<SourceFrame>>,
    /// The functions around that one, where an earlier pass has put them on the same line.
    pub(crate) symbolized_outer: Box<[SourceFrame]>,
    pub(crate) state: FrameState,
    /// Ordinary text can look like this, so it is worth no message if it stays unresolved.
    pub(crate) doubtful: bool,
    /// Another writer's text may be in its line, so its module or its name may be misread.
    pub(crate) may_be_torn: bool,
}

impl Frame {
    /// A frame of which only the kind of its address is known so far.
    pub fn new(pc: PcKind) -> Self {
        Self { pc, ..Self::default() }
    }

    /// Sets the address that the code had in the running process.
    #[must_use]
    pub fn with_address(self, address: u64) -> Self {
        Self { address: Some(address), ..self }
    }

    /// Sets the address as the module's own file counts it, which is what `addr2line` takes.
    #[must_use]
    pub fn with_offset(self, offset: u64) -> Self {
        Self { offset: Some(Offset::Address(offset)), ..self }
    }

    /// Sets the program or library that holds the code, by its path or only its file name.
    #[must_use]
    pub fn with_module(mut self, path: impl AsRef<Path>) -> Self {
        let path = path.as_ref().as_os_str().as_encoded_bytes();
        self.module.get_or_insert_default().path = path.into();
        self
    }

    /// Sets the module's ELF build id or Mach-O UUID. No file with another id is then used.
    #[must_use]
    pub fn with_build_id(mut self, id: &[u8]) -> Self {
        if !id.is_empty() {
            self.module.get_or_insert_default().build_id = Some(BuildId(id.into()));
        }
        self
    }

    /// Sets the function, mangled or not, and how many bytes into it the address lies.
    #[must_use]
    pub fn with_symbol(self, name: &str, offset: u64) -> Self {
        Self { symbol: Some(SymbolOffset::new(name.as_bytes(), offset).into()), ..self }
    }

    /// The address that the code had in the running process, if that is known.
    pub fn address(&self) -> Option<u64> {
        self.address
    }

    /// Notes what the line already shows. With a source file, the frame needs no answer.
    pub(crate) fn symbolized_as(mut self, logged: SourceFrame) -> Self {
        if logged.location.is_some() || logged.tail_call {
            self.settle(FrameState::Symbolized);
        }
        self.symbolized = Some(logged.into());
        self
    }

    /// The functions that the line already shows, the innermost first.
    pub(crate) fn logged_symbols(&self) -> impl Iterator<Item = &SourceFrame> {
        self.symbolized.as_deref().into_iter().chain(&self.symbolized_outer)
    }

    /// The function's name, if the log itself gives one.
    pub(crate) fn logged_name(&self) -> Option<&str> {
        self.symbolized.as_ref()?.function()
    }

    pub(crate) fn is_raw(&self) -> bool {
        self.state == FrameState::Raw
    }

    /// Gives a raw frame another state. A frame that has one already keeps it.
    pub(crate) fn settle(&mut self, state: FrameState) {
        if self.is_raw() {
            self.state = state;
        }
    }

    /// Whether the log itself names the function.
    pub(crate) fn is_named(&self) -> bool {
        self.symbol.is_some() || self.symbolized.as_ref().is_some_and(|s| s.function.is_some())
    }
}
