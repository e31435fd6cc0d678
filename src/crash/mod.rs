//! Tells distinct crashes apart: their signatures, and the list of them.

mod duplicate;
mod groups;
mod incident;
mod incidents;

mod signature;
mod stack;

pub use self::groups::{Group, Groups};
pub use self::incident::Incident;
pub use self::incidents::Incidents;
pub use self::signature::Signature;
pub use self::stack::{Stack, StackFrame};
