//! Counts the crashes in logs, and tells distinct ones apart.
//!
//! One crash is often reported several times. These lines are one crash, not three:
//!
//! ```text
//! app: io.c:12: load: Assertion `size > 0' failed.
//! Caught signal 6
//! ./app(+0x1189) [0x55b544015189]
//! ./app(+0x11d8) [0x55b5440151d8]
//! run.sh: line 3:  712 Aborted      ./app
//! ```
//!
//! The formats have read each headline into a typed `Crash`, so nothing here looks at a log's text.
//!
//! 1. `incidents` opens an `Incident` for the first headline, which comes from the program's runtime.
//! 2. `duplicate` sees that a handler's `SIGABRT` and then a shell's are what follows a failed
//!    assertion. They join the incident, and so does the handler's trace.
//! 3. `stack` finds the in-app frames of that trace: those below the handler and `abort`, that
//!    `blame` takes for no runtime's. The first of them is to blame.
//! 4. `signature` hashes the kind, the expression and the first three in-app functions.
//! 5. `running` names the test that was running, and `baseline` says whether the crash is known.
//! 6. `groups` counts the incidents that share a signature and a guilty line, over all the logs of a run.

mod baseline;
mod blame;
mod duplicate;
mod groups;
mod incident;
mod incidents;
pub mod output;
mod running;
mod signature;
mod stack;

pub use self::baseline::Baseline;
pub use self::blame::Blame;
pub use self::groups::{Group, Groups};
pub use self::incident::Incident;
pub use self::incidents::Incidents;
pub use self::signature::Signature;
pub use self::stack::{Stack, StackFrame};
