//! The plain types that the other modules hand to each other. None of them reads or writes a file.

pub mod answer;
pub mod config;
pub mod error;
pub mod frame;
pub mod message;
pub mod process;
pub mod source;
pub mod trace;
