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
//! The formats have read each headline into a typed `Headline`, so nothing here looks at a log's text.
//!
//! 1. `cases` opens a `case` for the first headline, which comes from the program's runtime. It alone
//!    decides whose crash each report is.
//! 2. `duplicate` sees that a handler's `SIGABRT` and then a shell's are what follows a failed
//!    assertion. They join the case's `crash`, and so does the handler's trace.
//! 3. `stack` finds the in-app frames of that trace: those below the handler and `abort`, that
//!    `blame` takes for no runtime's. The first of them is to blame.
//! 4. `signature` hashes the kind, the expression and the first three in-app functions.
//! 5. `running` names the test that was running, and `baseline` says whether the crash is known.
//! 6. `groups` counts the crashes that share a signature and a guilty line, over all the logs of a run.
//! 7. `verdicts` finds the failed tests and the unfinished runs that no crash explains.

mod baseline;
mod blame;
mod case;
mod cases;
mod crash;
mod duplicate;
mod echo;
#[cfg(feature = "cli")]
mod groups;
mod orphans;
#[cfg(feature = "cli")]
pub mod output;
mod partners;
mod running;
mod setback;
mod signature;
mod stack;
mod suspects;
mod verdicts;

pub use self::baseline::{Baseline, BaselineError};
pub use self::blame::Blame;
pub use self::cases::{Cases, Membership};
pub use self::crash::Crash;
#[cfg(feature = "cli")]
pub use self::groups::{Group, Groups, Hits, folder_of};
pub use self::partners::Partners;
pub use self::setback::Setback;
pub use self::signature::Signature;
pub use self::stack::{Stack, StackFrame};
