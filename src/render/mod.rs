//! Answers as people and programs read them.

pub mod color;
mod github;
pub mod json;
mod markdown;
pub mod report;
mod sarif;
pub mod source;
mod summary;
pub mod text;
