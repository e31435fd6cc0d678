//! The plain types that the other modules hand to each other. None of them reads or writes a file.

pub mod answer;

pub mod clue;
pub mod diagnostic;
pub mod distance;
pub mod error;
pub mod frame;
pub mod headline;
pub mod module_map;
pub mod prefix;
pub mod report;
pub mod servers;
pub mod settings;
pub mod source;
pub mod test_mark;
