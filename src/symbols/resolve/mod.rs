//! Owns the opened modules, and goes from an address in one of them to its source frames.

mod candidates;
mod context;
mod current;
mod lookup;
mod machine_code;
#[cfg(test)]
pub mod made_up;
mod managed;
mod module;
mod modules;
mod named;
mod naming;
mod reach;
mod results;

pub use self::candidates::{Builds, Candidates};
pub use self::current::CurrentModules;
#[cfg(feature = "fuzzing")]
pub use self::managed::fuzz as fuzz_managed;
pub use self::module::{Module, ModuleId};
pub use self::modules::{Modules, OpenFailure};
pub use self::results::{Lookup, enclosing};
