//! How many lines may lie between things that belong together.
//!
//! Each counts the lines of the process concerned, so that what others print makes no difference.

/// Lines that follow at once, as the rows of a trace in an unknown format do.
pub const ADJACENT: u64 = 4;
/// Lines that belong to one event, with a little other text between them.
pub const CLOSE: u64 = 10;
/// A report may go on for this many lines after the last one that was understood.
pub const REPORT: u64 = 100;
/// A headline waits this long for its stack.
pub const INTRODUCTION: u64 = 2 * REPORT;
/// Some reports go on with a memory map or a server's state.
pub const LONG_REPORT: u64 = 10_000;
