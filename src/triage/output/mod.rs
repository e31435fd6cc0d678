//! Traces and crashes as JSON, SARIF, Markdown, HTML, annotations and a summary.

mod chart;
pub mod crash_list;
mod escape;
pub mod github;
pub mod html;
pub mod json;
pub mod markdown;
mod paths;
pub mod sarif;
pub mod summary;
