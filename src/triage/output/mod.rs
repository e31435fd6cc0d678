//! Traces and crashes as JSON, SARIF, Markdown, annotations and a summary.

pub mod crash_list;
pub mod github;
pub mod json;
pub mod markdown;
pub mod sarif;
pub mod summary;
