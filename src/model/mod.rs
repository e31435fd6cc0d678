//! The plain types that the other modules hand to each other. None of them reads or writes a file.

pub mod answer;
pub mod crash;
pub mod diagnostic;
pub mod error;
pub mod frame;
pub mod process;
pub mod servers;
pub mod settings;
pub mod source;
pub mod test_mark;
pub mod trace;
