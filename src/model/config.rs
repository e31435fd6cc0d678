//! The settings of a run, validated.

use std::ffi::OsString;
use std::path::PathBuf;

use bstr::BString;
use clap::ValueEnum;

use crate::model::frame::{Arch, PcKind};
use crate::model::message::Messages;
use crate::model::process::Process;

/// Where binaries and debug files are looked for.
#[derive(Clone, Default)]
pub struct SearchPaths {
    pub files: Vec<PathBuf>,
    pub folders: Vec<PathBuf>,
    /// `--module NAME=PATH`
    pub aliases: Vec<(BString, PathBuf)>,
    pub sysroot: Option<PathBuf>,
    pub arch: Option<Arch>,
    /// Folders laid out like `/usr/lib/debug`, besides that one.
    pub debug_roots: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum PcType {
    #[default]
    Auto,
    Returns,
    ReturnsNoZeroth,
    Calls,
}

impl PcType {
    /// What this says of the frame at `depth` in its trace.
    pub fn kind_at(self, depth: usize) -> Option<PcKind> {
        match self {
            Self::Auto => None,
            Self::Returns if depth == 0 => Some(PcKind::Exact),
            Self::Returns | Self::ReturnsNoZeroth => Some(PcKind::Return),
            Self::Calls => Some(PcKind::Adjusted),
        }
    }
}

#[derive(Clone)]
pub struct LoadAddress {
    pub module: Option<BString>,
    pub address: u64,
}

/// Whatever decides the answers.
#[derive(Clone, Default)]
pub struct Settings {
    pub search: SearchPaths,
    pub load_addresses: Vec<LoadAddress>,
    /// From `--maps`.
    pub maps: Process,
    pub jit_maps: Vec<PathBuf>,
    pub pc_type: PcType,
    pub path_map: Vec<(String, String)>,
    pub no_tail_calls: bool,
    pub no_verify: bool,
    pub messages: Messages,
}

/// How rewritten frames look.
#[derive(Default)]
pub struct Style {
    pub keep_addresses: bool,
    pub color: bool,
    pub source_context: Option<u32>,
    /// For the source of frames that came symbolized.
    pub path_map: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum OutputFormat {
    #[default]
    Text,
    Json,
    Sarif,
    Github,
    Markdown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum FailOn {
    Unresolved,
    Crash,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Log {
    StandardInput,
    File(PathBuf),
}

/// An address operand.
#[derive(Clone)]
pub enum Query {
    Address(u64),
    Symbol { name: BString, offset: u64 },
}

pub enum Job {
    Filter(Vec<Log>),
    InPlace { logs: Vec<PathBuf>, backup_suffix: Option<OsString> },
    OneShot(Vec<Query>),
}

pub struct Config {
    pub job: Job,
    pub settings: Settings,
    pub patterns: Vec<String>,
    pub style: Style,
    pub format: OutputFormat,
    pub output: Option<PathBuf>,
    pub summary: bool,
    pub fail_on: Vec<FailOn>,
}
