//! Why a file, or one of its debug sections, cannot be read.

use std::error::Error;
use std::io;
use std::sync::Arc;

/// Why a file yields no image.
#[derive(Debug, thiserror::Error)]
pub enum ImageError {
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    #[error("it is not a binary or a debug file")]
    UnknownKind,
    #[error("it is a PDB for .NET code")]
    DotNetPdb,
    #[error("it is truncated or damaged ({0})")]
    Damaged(Damage),
}

/// What is wrong with a file that starts as one of a known kind does.
#[derive(Debug, thiserror::Error)]
pub enum Damage {
    #[error("no {format} header")]
    NoHeader { format: &'static str },
    #[error("its header is wrong, or of a version other than {version}")]
    WrongHeader { version: u16 },
    #[error("its first line is wrong")]
    WrongFirstLine,
    #[error("its id is wrong")]
    WrongId,
    #[error("its code lies past its end")]
    CodePastEnd,
    #[error("its slices lie past its end")]
    SlicesPastEnd,
    #[error("it has no function")]
    NoFunction,
    #[error("its last function is missing")]
    NoLastFunction,
    /// The crate that reads this kind of file has refused it.
    #[error(transparent)]
    Refused(Box<dyn Error + Send + Sync>),
}

impl From<object::Error> for Damage {
    fn from(error: object::Error) -> Self {
        Self::Refused(error.into())
    }
}

/// Why a debug section has no contents. A section remembers it, and gives each reader a copy.
#[derive(Clone, Debug, thiserror::Error)]
pub enum SectionError {
    #[error(transparent)]
    Header(#[from] object::Error),
    #[error("it lies past the end of the file")]
    PastEnd,
    #[error("a unit lies past its end")]
    UnitPastEnd,
    #[error("it claims {claimed} bytes, past the limit on inflated section size")]
    TooLarge { claimed: u64 },
    #[error("it cannot be inflated: {0}")]
    NoMemory(Arc<io::Error>),
    #[error("its kind of compression is unknown")]
    UnknownCompression,
    #[error("its compressed data is damaged")]
    DamagedCompression,
    #[error("a relocation at {offset:#x} cannot be applied")]
    Relocation { offset: u64 },
}
