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

/// A function as its debug information describes it. The names are safe to print.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Function {
    pub linkage_name: Option<Arc<str>>,
    pub name: Option<Arc<str>>,
    pub declared_at: Option<Location>,
}

impl Function {
    /// The name that the symbol table would have for it.
    pub fn symbol_name(&self) -> Option<&Arc<str>> {
        self.linkage_name.as_ref().or(self.name.as_ref())
    }
}

/// One function at an address, with the place in its source.
///
/// Control characters in its names and paths are spelled out, so they are safe to print.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceFrame {
    pub(crate) function: Option<Arc<str>>,
    pub(crate) mangled: Option<Arc<str>>,
    /// What tells the function from others and goes into signatures, where `function` has been
    /// shortened or completed for the reader.
    pub(crate) compared_as: Option<Arc<str>>,
    pub(crate) location: Option<Location>,
    /// What the debug information says of the function, if it has any.
    pub(crate) described: Option<Arc<Function>>,
    /// Where this copy of the function starts, as the debug information has it.
    pub(crate) entry: Option<u64>,
    pub(crate) inlined: bool,
    pub(crate) tail_call: bool,
    pub(crate) folded: bool,
}

impl SourceFrame {
    /// Ends the name of a stub that only leads to the function of that name.
    pub(crate) const STUB_MARK: &str = "@plt";

    pub(crate) fn named(function: Arc<str>) -> Self {
        Self { function: Some(function), ..Self::default() }
    }

    pub(crate) fn compared_name(&self) -> Option<&str> {
        self.compared_as.as_deref().or(self.function())
    }

    /// Shows the function as `name`, and goes on comparing it as before.
    pub(crate) fn show_as(&mut self, name: Arc<str>) {
        let earlier = self.function.replace(name);
        self.compared_as = self.compared_as.take().or(earlier);
    }

    /// The function's name, demangled. Code written in assembly may have lines but no name.
    ///
    /// A C++ name has `(...)` and `<…>` in place of whatever could not be demangled for sure.
    pub fn function(&self) -> Option<&str> {
        self.function.as_deref()
    }

    /// The linker's name for the function, if [`function`](Self::function) was demangled from it.
    pub fn mangled_name(&self) -> Option<&str> {
        self.mangled.as_deref()
    }

    /// The path of the source file, as the host that built the binary wrote it.
    pub fn file(&self) -> Option<&str> {
        self.location.as_ref().map(|location| location.file.path.as_str())
    }

    /// The line, counting from 1.
    pub fn line(&self) -> Option<u32> {
        self.location.as_ref().map(|location| location.line).filter(|&line| line > 0)
    }

    /// The column, counting from 1.
    pub fn column(&self) -> Option<u32> {
        self.location.as_ref().map(|location| location.column).filter(|&column| column > 0)
    }

    /// Whether the compiler inlined this function into the one that follows it in the answer.
    pub fn is_inlined(&self) -> bool {
        self.inlined
    }

    /// Whether this function was missing from the trace because it ended in a tail call.
    pub fn is_tail_call(&self) -> bool {
        self.tail_call
    }

    /// Whether the linker gave several functions this code, and the trace does not tell which ran.
    pub fn is_folded(&self) -> bool {
        self.folded
    }
}
