//! What the flags of any of the tools come to.

use std::ffi::OsString;
use std::path::PathBuf;

use bstr::BString;
use clap::{ColorChoice, ValueEnum};

use super::target::RequestTarget;
use super::tool::Tool;
use crate::model::frame::Arch;

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum FunctionNames {
    #[default]
    None,
    Short,
    Linkage,
}

#[derive(Clone, Copy, Default)]
pub enum Paths {
    #[default]
    Whole,
    Relative,
    BaseNames,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "UPPER")]
pub enum ReplyStyle {
    Llvm,
    #[default]
    Gnu,
    Json,
}

#[derive(Default)]
pub struct Options {
    pub tool: Tool,
    /// The file that all requests are about. Without it, each names its own.
    pub target: Option<RequestTarget>,
    /// Requests. Without any, standard input has them.
    pub operands: Vec<OsString>,
    pub folders: Vec<PathBuf>,
    pub fetches: bool,
    pub ignores_gsym: bool,
    pub debug_dirs: Vec<PathBuf>,
    pub default_arch: Option<Arch>,
    pub filter_markup: Option<ColorChoice>,

    pub section: Option<BString>,
    pub adjust_vma: u64,
    pub relative_address: bool,
    pub keep_tags: bool,

    pub style: ReplyStyle,
    pub functions: FunctionNames,
    pub paths: Paths,
    pub addresses: bool,
    pub demangle: bool,
    pub inlines: bool,
    pub pretty: bool,
    pub verbose: bool,
}
