//! Sanitizers and other checkers of memory and threads.

pub mod compute_sanitizer;
pub mod device_sanitizer;
pub mod markup;
pub mod sanitizer;
pub mod sanitizer_report;
pub mod valgrind;
