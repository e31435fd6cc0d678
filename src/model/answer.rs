//! What is found out about a frame.

use std::fmt;
use std::sync::Arc;

use crate::model::frame::PcKind;
use crate::model::source::SourceFrame;

/// The symbol that holds an address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EnclosingSymbol {
    /// As the linker has it.
    pub name: Arc<str>,
    pub address: u64,
    pub size: u64,
    pub is_global: bool,
}

/// How a module's load address came to be known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BaseSource {
    Log,
    Fixed,
    Symbol,
    Option,
    Inferred,
}

impl BaseSource {
    pub fn name(self) -> &'static str {
        match self {
            Self::Log => "log",
            Self::Fixed => "fixed",
            Self::Symbol => "symbol",
            Self::Option => "option",
            Self::Inferred => "inferred",
        }
    }
}

/// How far the file that answered a frame can be trusted to be the one that ran, from the least to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trust {
    /// There was nothing to check, as for a single address.
    #[default]
    Unchecked,
    /// It answered a frame of a stack, and nothing in the log speaks for or against it.
    Unverified,
    /// Another of this machine's libraries has shown that the log is from a system like it.
    Vouched,
    /// Its symbols lie where the log says.
    Symbols,
    /// Its code fits the log.
    Code,
    /// Its code fits so many frames that luck cannot explain it.
    Proved,
    BuildId,
}

impl Trust {
    /// What has shown that the file ran, by the name that JSON has for it.
    pub fn verified_by(self) -> Option<&'static str> {
        match self {
            Self::Unchecked | Self::Unverified | Self::Vouched => None,
            Self::Symbols => Some("symbols"),
            Self::Code | Self::Proved => Some("code"),
            Self::BuildId => Some("build_id"),
        }
    }

    pub fn is_verified(self) -> bool {
        self >= Self::Symbols
    }
}

/// Why a frame was not symbolized.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// No file was found for the frame's module.
    NotFound,
    /// A file was found, but it is damaged or cannot be opened.
    Unreadable,
    /// The file that was found is not the build that ran.
    WrongBuild,
    /// Several files or functions fit, and they would give different answers.
    Ambiguous,
    /// The module's load address is not known, and the trace is not enough to work it out.
    UnknownBase,
    /// The file fits, but nothing in it names the address.
    NoSymbol,
    /// A limit on untrusted input was reached.
    Limit,
    /// Too little shows that the file is the one that ran, and there is cause for doubt: it is one of
    /// this machine's system libraries, it is newer than the log, or it lists no call at the address.
    Unverified,
}

impl Reason {
    /// The name that JSON output has for it, such as `wrong_build`.
    pub fn name(self) -> &'static str {
        match self {
            Self::NotFound => "not_found",
            Self::Unreadable => "unreadable",
            Self::WrongBuild => "wrong_build",
            Self::Ambiguous => "ambiguous",
            Self::UnknownBase => "unknown_base",
            Self::NoSymbol => "no_symbol",
            Self::Limit => "limit",
            Self::Unverified => "unverified",
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotFound => "no file was found for its module",
            Self::Unreadable => "its module's file cannot be read",
            Self::WrongBuild => "the file is not the build that ran",
            Self::Ambiguous => "several files or functions fit",
            Self::UnknownBase => "its module's load address is not known",
            Self::NoSymbol => "nothing in the file names the address",
            Self::Limit => "a limit was reached",
            Self::Unverified => "too little shows that the file is the one that ran",
        })
    }
}

/// A setting that would get a frame answered. Only the command line knows its flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    ChooseSlice,
    GiveLoadAddress,
    GiveOtherBinariesOrMaps,
    GiveBuildOrTrust,
    GiveSysrootOrTrust,
    MarkExactOrTrust,
    GiveBuildIfRebuilt,
    GiveCalleeOrPcType,
    GivePcType,
    Fetch,
}

/// Why a frame has no answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unresolved {
    pub reason: Reason,
    /// What happened, and which file would help. It names no flag.
    pub message: Arc<str>,
    pub remedy: Option<Remedy>,
}

impl Unresolved {
    pub fn new(reason: Reason, message: impl Into<Arc<str>>) -> Self {
        Self { reason, message: message.into(), remedy: None }
    }

    pub fn remedied_by(self, remedy: Remedy) -> Self {
        Self { remedy: Some(remedy), ..self }
    }
}

/// What was found out about one [`Frame`](crate::Frame): its functions, or the reason why not.
///
/// A frame that a log had symbolized already gets an answer with neither.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Answer {
    pub(crate) symbols: Arc<[SourceFrame]>,
    pub(crate) enclosing: Option<EnclosingSymbol>,
    pub(crate) module: Option<Arc<str>>,
    pub(crate) in_system: bool,
    pub(crate) offset: Option<u64>,
    pub(crate) pc: PcKind,
    /// How much was taken off `offset` for the lookup.
    pub(crate) adjustment: u64,
    pub(crate) base_source: Option<BaseSource>,
    /// A single address that was taken as exact lies just after a call instruction.
    pub(crate) follows_call: bool,
    pub(crate) unresolved: Option<Unresolved>,
    pub(crate) trust: Trust,
    /// The path of the file that answered, if its trust is `Unverified`.
    pub(crate) unverified_file: Option<Arc<str>>,
    /// The name that the log has for the frame is that of a function in the file.
    pub(crate) knows_logged_name: bool,
}

impl Answer {
    /// The functions at the address, innermost first. After the function that really holds the
    /// code come those that reached it by tail calls. Empty if the frame was not symbolized.
    pub fn source_frames(&self) -> &[SourceFrame] {
        &self.symbols
    }

    /// Why the frame was not symbolized.
    pub fn reason(&self) -> Option<Reason> {
        self.unresolved.as_ref().map(|unresolved| unresolved.reason)
    }

    /// The [`reason`](Self::reason) in words, with the files concerned. The wording may change.
    pub fn explanation(&self) -> Option<&str> {
        self.unresolved.as_ref().map(|unresolved| &*unresolved.message)
    }

    /// The module's path as the frame gives it, or as it was found if the frame names none.
    pub fn module(&self) -> Option<&str> {
        self.module.as_deref()
    }

    /// The frame's address as the module's own file counts it, before any adjustment.
    pub fn offset(&self) -> Option<u64> {
        self.offset
    }

    /// How the address was taken in the end. A signal, for one, makes a return address exact.
    pub fn pc_kind(&self) -> PcKind {
        self.pc
    }

    /// Whether a build id, the code or the symbols showed that the file is the one that ran. A file
    /// with nothing to check it by still answers, unless it is one of this machine's system libraries.
    pub fn is_verified(&self) -> bool {
        self.trust.is_verified()
    }

    /// Whether the module belongs to the operating system or to a compiler's runtime.
    pub fn is_in_system_library(&self) -> bool {
        self.in_system
    }

    /// How far the printed address lies into its symbol.
    pub(crate) fn offset_in_symbol(&self) -> Option<u64> {
        self.offset?.checked_sub(self.enclosing.as_ref()?.address)
    }
}
