//! From a log's bytes to reports, and back.

pub mod envelope;
pub mod filter;
pub mod formats;
pub mod guess;
pub mod parse;
