//! Functions and places in the source.

use std::sync::Arc;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct SourceFile {
    /// Safe to print.
    pub path: String,
    /// Where in `path` the part below the compilation folder starts.
    pub relative_from: usize,
    /// The checksum of the text that was compiled.
    pub md5: Option<[u8; 16]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub file: Arc<SourceFile>,
    /// 0 where the compiler kept no line.
    pub line: u32,
    /// 0 where there is no column.
    pub column: u32,
    pub discriminator: u32,
}

impl Location {
    pub fn new(path: impl Into<String>, line: u32, column: u32) -> Self {
        let file = Arc::new(SourceFile { path: path.into(), ..SourceFile::default() });
        Self { file, line, column, discriminator: 0 }
    }
}

/// One function at an address. Its strings are safe to print.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourceFrame {
    pub function: Option<Arc<str>>,
    /// The linker's name, where `function` was demangled from it.
    pub mangled: Option<Arc<str>>,
    pub location: Option<Location>,
    /// Inlined into the frame that follows.
    pub inlined: bool,
    /// Missing from the trace because it ended in a tail call.
    pub tail_call: bool,
    /// One of several functions that share this code.
    pub folded: bool,
}
