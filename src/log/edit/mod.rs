//! From answers to changes in the log.

pub mod color;
mod editor;
pub mod rewrite;
mod source_context;

pub use self::editor::Editor;
pub use self::source_context::SourceContext;
