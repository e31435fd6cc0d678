//! The tools that the program can be started as.

use std::ffi::OsStr;

use bstr::ByteSlice;

use crate::util::text::base_name;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tool {
    #[default]
    LlvmSymbolizer,
    LlvmAddr2line,
    GnuAddr2line,
}

impl Tool {
    /// Reads `[TARGET-]NAME[[-]VERSION][.exe]`.
    pub fn named(program: &OsStr) -> Option<Self> {
        let name = base_name(program.as_encoded_bytes()).to_ascii_lowercase();
        let name = name.strip_suffix(b".exe").unwrap_or(&name);
        let name = name.trim_end_with(|c| c.is_ascii_digit() || c == '.');
        let name = name.strip_suffix(b"-").unwrap_or(name);
        [Self::LlvmSymbolizer, Self::LlvmAddr2line, Self::GnuAddr2line].into_iter().find(|tool| {
            let target = name.strip_suffix(tool.name().as_bytes());
            target.is_some_and(|target| target.is_empty() || target.ends_with(b"-"))
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::LlvmSymbolizer => "llvm-symbolizer",
            Self::LlvmAddr2line => "llvm-addr2line",
            Self::GnuAddr2line => "addr2line",
        }
    }
}
