//! Gathers the events of one process into traces, and those into reports.
//!
//! `assembler` keeps the reports that are `open`, and `trace` alone decides whether a frame goes on
//! with the trace before it. `torn` tells it whether an unread line between them is what is left
//! of a frame. `modules` has the process's map, and `unread` holds the lines that may be a trace in an
//! unknown format. What comes out is a `draft`: a report whose frames have no answers yet.

mod assembler;
mod draft;
mod modules;
mod open;
mod preamble;
mod registers;
mod torn;
mod trace;
mod unread;

pub use self::assembler::Assembler;
pub use self::draft::{Draft, FramePlace, HeldTrace};
pub use self::open::Source;
pub use self::torn::is_fragment_of;
pub use self::unread::{Gatherer, UnreadLines};
