//! Why a file is not believed to be the one that ran.

use std::fmt;
use std::sync::Arc;

use crate::model::answer::{Reason, Remedy, Unresolved};
use crate::model::frame::BuildId;
use crate::symbols::resolve::Module;

/// How a file and a log disagree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Objection {
    OtherProcessor,
    /// It is linked to fixed addresses, and the log has it elsewhere.
    NotRelocatable,
    NoFunction(String),
    SymbolElsewhere {
        name: String,
        offset: u64,
    },
    NoLoadAddress,
    NoCalls {
        astray: usize,
        all: usize,
    },
    /// Only one address follows no call. At an end of its trace, an unwinder may have made it up.
    OneStray {
        is_innermost: bool,
        is_at_end: bool,
    },
    /// An exact address lies inside an instruction, as after a wild jump.
    InsideInstruction,
    NoCallSites {
        astray: usize,
        all: usize,
    },
    OtherLine {
        logged: u32,
        own: u32,
    },
    /// It was written after the log, and the trace does not prove it.
    Newer,
    OtherId(BuildId),
    OtherHash(Arc<str>),
    /// WebAssembly's instruction at this offset is not one that the frame can stand at.
    OtherInstruction(u64),
    /// It is a debug file of WebAssembly, whose addresses mean nothing without the module.
    NoCode,
    /// It is a cubin, and the frame has no symbol.
    NoAddresses,
    OtherLinkTime,
    OtherCode,
    OtherMappingSize(u32),
    CannotLead {
        called: String,
        found: String,
    },
    EarlierTrace,
}

impl Objection {
    /// Whether the file is surely another build.
    pub fn refutes(&self) -> bool {
        !matches!(self, Self::OneStray { .. } | Self::InsideInstruction | Self::Newer)
    }

    /// Whether it holds however many other addresses fit.
    pub fn stands_alone(&self) -> bool {
        !matches!(self, Self::OneStray { is_at_end: true, .. } | Self::InsideInstruction)
    }

    /// What a frame that `module` would have answered gets instead.
    pub fn against(&self, module: &Module) -> Unresolved {
        let path = &module.path;
        let (message, remedy) = match *self {
            Self::Newer => {
                let message = format!("cannot tell whether {path} is the build that ran: {self}");
                return Unresolved::new(Reason::Unverified, message)
                    .remedied_by(Remedy::GiveBuildIfRebuilt);
            }
            Self::NoCode | Self::NoAddresses => {
                return Unresolved::new(Reason::UnknownBase, format!("{path}: {self}"));
            }
            Self::InsideInstruction => (
                format!("cannot tell whether {path} is the build that ran: {self}"),
                Remedy::GiveBuildIfRebuilt,
            ),
            Self::OneStray { is_innermost, .. } => (
                format!("cannot tell whether {path} is the build that ran: {self}"),
                remedy_for_stray(is_innermost),
            ),
            _ => (
                format!("{path} is not the build that ran: {self}"),
                if module.in_system {
                    Remedy::GiveSysrootOrTrust
                } else {
                    Remedy::GiveBuildOrTrust
                },
            ),
        };
        Unresolved::new(Reason::WrongBuild, message).remedied_by(remedy)
    }
}

/// Only the first frame of a trace can be declared exact.
pub fn remedy_for_stray(is_innermost: bool) -> Remedy {
    if is_innermost { Remedy::MarkExactOrTrust } else { Remedy::GiveBuildIfRebuilt }
}

impl fmt::Display for Objection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OtherProcessor => f.write_str("it is for another processor"),
            Self::NotRelocatable => f.write_str("it cannot be loaded at the log's addresses"),
            Self::NoFunction(name) => write!(f, "it has no function {name}"),
            Self::SymbolElsewhere { name, offset } => {
                write!(f, "the log's {name}+{offset:#x} does not fit its {name}")
            }
            Self::NoLoadAddress => {
                f.write_str("at no load address do the return addresses follow calls")
            }
            Self::NoCalls { astray, all } => {
                write!(f, "return addresses that follow no call: {astray} of {all}")
            }
            Self::OneStray { .. } => f.write_str("one address follows no call there"),
            Self::InsideInstruction => {
                f.write_str("no instruction begins at an address that is exact")
            }
            Self::NoCallSites { astray, all } => {
                write!(f, "return addresses at which it lists no call: {astray} of {all}")
            }
            Self::OtherLine { logged, own } => {
                write!(f, "the log names line {logged}, and it has that frame on line {own}")
            }
            Self::Newer => f.write_str("it is newer than the log, and the trace does not prove it"),
            Self::OtherId(logged) => write!(f, "the log names the build id {logged}"),
            Self::OtherHash(logged) => write!(f, "the log names the SHA-256 hash {logged}"),
            Self::OtherInstruction(offset) => {
                write!(f, "the log's frame at {offset:#x} does not fit its code there")
            }
            Self::NoCode => f.write_str("it has no code; pass the module too"),
            Self::NoAddresses => {
                f.write_str("each of its kernels starts at address 0; ask for KERNEL+OFFSET")
            }
            Self::OtherLinkTime => f.write_str("its time stamp is not the log's"),
            Self::OtherCode => f.write_str("its code is not that of the log's Code: line"),
            Self::OtherMappingSize(size) => {
                write!(
                    f,
                    "the log's mapping has {size:#x} bytes of code, and the file another amount"
                )
            }
            Self::CannotLead { called, found } => {
                write!(
                    f,
                    "the call to {called} cannot lead to {found}, where the frame above it lies"
                )
            }
            Self::EarlierTrace => f.write_str("an earlier trace did not fit it"),
        }
    }
}
