//! What any kind of debug information answers.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;

use super::symbols::Symbol;
use crate::model::frame::BuildId;
use crate::model::source::{Function, Location};

/// One level of inlining at an address.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// `None` for code that has lines only, such as assembly.
    pub function: Option<Arc<Function>>,
    /// Where this copy of the function, or of the lines, starts.
    pub entry: Option<u64>,
    pub location: Option<Location>,
}

#[derive(Clone, Debug)]
pub struct Callee {
    pub function: Arc<Function>,
    /// Known if the caller's own unit holds its code.
    pub entry: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct CallSite {
    /// An address inside the call or jump instruction.
    pub pc: u64,
    /// `None` for a call through a pointer.
    pub callee: Option<Callee>,
}

/// What a function's list of call sites says of an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listed {
    Yes,
    No,
    /// It is not in a list that claims to be complete, from a compiler that leaves some calls out.
    Unlikely,
    Unknown,
}

/// Addresses are the image's own, and exact.
pub trait DebugInfo: Send + Sync {
    /// The functions at `address`, innermost first. Empty if nothing is known.
    fn scopes(&self, address: u64) -> Vec<Scope>;

    /// The name of the function of `scopes(address)[depth]` with its namespaces and classes.
    /// That takes longer, so it is asked for only where a linker name does not have them.
    fn qualified_name(&self, _address: u64, _depth: usize) -> Option<Arc<str>> {
        None
    }

    /// The function that holds `address`, for a file that has no table of symbols beside its functions.
    fn symbol_at(&self, _address: u64) -> Option<Symbol<'_>> {
        None
    }

    /// Whether the function at `address` is known to stand for several that the linker has folded.
    fn is_folded(&self, _address: u64) -> bool {
        false
    }

    /// Loads what `addresses` will need, faster than asking for them one by one would.
    fn prepare(&self, _addresses: &[u64]) {}

    /// Where the variable that starts at `address` is declared.
    fn variable_declaration(&self, _address: u64) -> Option<Location> {
        None
    }

    /// The scopes of the function named `symbol`, which was folded into the one at `address`.
    /// `None` if nothing shows that it ever had code of its own.
    fn folded_scopes(&self, _address: u64, _symbol: &str) -> Option<Vec<Scope>> {
        None
    }

    /// The function that the call before `return_address` names.
    fn callee(&self, _return_address: u64) -> Option<Callee> {
        None
    }

    /// Whether a call site ends at `return_address`.
    fn lists_call(&self, _return_address: u64) -> Listed {
        Listed::Unknown
    }

    /// Each place in the source that has code in `function`, with an address of that code.
    fn places_in(&self, _function: Range<u64>) -> Vec<(u64, Location)> {
        Vec::new()
    }

    /// Every tail call in the function at `entry`, or `None` if they are not all known.
    fn tail_calls(&self, _entry: u64) -> Option<Vec<CallSite>> {
        None
    }
}

/// How debug information reaches the other files that it is spread over.
pub trait Companions: Send + Sync {
    /// The existing files that may be the one that `owner` refers to as `recorded`.
    fn find(&self, owner: &Path, recorded: &[u8], id: Option<&BuildId>) -> Vec<PathBuf>;

    /// The bytes of such a file, which may lie in an archive.
    fn read(&self, path: &Path) -> io::Result<Bytes>;

    /// Tells the user that a part of the debug information is missing or damaged.
    fn warn(&self, message: String);
}
