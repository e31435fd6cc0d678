//! From a log's bytes to reports, and back.
//!
//! Take these lines, in which two processes of one test run crash at the same time:
//!
//! ```text
//! 1  [rank 0] io.c:8: NOT_FOUND; no file; stack:
//! 2  [rank 0]   0x00007fa3e87c6204 libwork.so <???>
//! 3  [rank 1]   0x00007f11c02b1267 libwork.so <???>
//! 4  [rank 0]   0x00007fa3e87c6228 libwork.so <???>
//! 5  [rank 0] exiting
//! ```
//!
//! 1. `scan` cuts the bytes into lines, and takes each out of its `envelope` if it has one. Its
//!    prefilter skips the lines that nothing could read; that saves time and changes nothing.
//! 2. `process` decides who wrote each line, here `[rank 0]` or `[rank 1]`, and has that process's
//!    own `formats` read it. IREE's makes a headline of line 1, and a frame of lines 2, 3 and 4.
//! 3. `report` gathers each process's frames into traces, and those into reports. It holds a report
//!    until it has ended, and the lines stay in the buffer for as long.
//! 4. `judge` has the engine answer all of a report's traces together. Lines that no format has
//!    made anything of go to `guess`.
//! 5. `edit` turns each answer into edits. An edit replaces a span of bytes, and every other byte
//!    is copied as it came.
//!
//! `pipeline` runs these steps. When a live log pauses, it runs steps 3 to 5 on a copy, as if the log
//! had ended. What is sure by then goes out, and the reading goes on as if nothing had happened.

pub mod edit;
pub mod envelope;
pub mod filter;
pub mod formats;
pub mod guess;
mod judge;
mod outbox;
pub mod parse;
mod pipeline;
mod process;
mod report;
mod scan;
mod text;

pub use self::pipeline::{Observer, PAUSE, Totals};
pub use self::scan::Pace;
