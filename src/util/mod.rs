//! Small tools that know nothing about logs or binaries.

pub mod compression;
pub mod encoding;
pub mod fields;
pub mod guard;
pub mod limits;
pub mod mapping;
pub mod number;
pub mod parallel;
pub mod range_map;
pub mod search;
pub mod text;
pub mod upcoming;
pub mod utf16;
