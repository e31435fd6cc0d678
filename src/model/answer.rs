//! What is found out about a frame.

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    NotFound,
    Unreadable,
    WrongBuild,
    Ambiguous,
    UnknownBase,
    NoSymbol,
    Limit,
}

impl Reason {
    pub fn name(self) -> &'static str {
        match self {
            Self::NotFound => "not_found",
            Self::Unreadable => "unreadable",
            Self::WrongBuild => "wrong_build",
            Self::Ambiguous => "ambiguous",
            Self::UnknownBase => "unknown_base",
            Self::NoSymbol => "no_symbol",
            Self::Limit => "limit",
        }
    }
}

/// Why a frame has no answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unresolved {
    pub reason: Reason,
    /// What happened and what to do about it.
    pub advice: Arc<str>,
}

impl Unresolved {
    pub fn new(reason: Reason, advice: impl Into<Arc<str>>) -> Self {
        let advice = advice.into();
        Self { reason, advice }
    }
}

/// The outcome for one frame. A complete frame has neither symbols nor a miss.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    /// Innermost first, then the tail calls that led here.
    pub symbols: Arc<[SourceFrame]>,
    pub enclosing: Option<EnclosingSymbol>,
    /// The module's path as the log gives it, or as it was found if the log names none.
    pub module: Option<Arc<str>>,
    /// The module belongs to the operating system, not to the user.
    pub in_system: bool,
    /// The printed address in the module's own address space, before any correction.
    pub offset: Option<u64>,
    pub pc: PcKind,
    pub base_source: Option<BaseSource>,
    pub unresolved: Option<Unresolved>,
}

impl Answer {
    /// How far the printed address lies into its symbol.
    pub fn offset_in_symbol(&self) -> Option<u64> {
        self.offset?.checked_sub(self.enclosing.as_ref()?.address)
    }
}
