//! The settings that decide the answers.

use std::path::PathBuf;
use std::sync::Arc;

use bstr::BString;

use crate::model::diagnostic::Diagnostics;
use crate::model::frame::{Arch, PcKind};
use crate::model::module_map::ModuleMap;
use crate::model::servers::{Servers, Wanted};

/// Where binaries and debug files are looked for.
#[derive(Clone, Default)]
pub struct SearchPaths {
    pub files: Vec<PathBuf>,
    /// Archives too.
    pub folders: Vec<PathBuf>,
    /// `--module NAME=PATH`
    pub aliases: Vec<(BString, PathBuf)>,
    pub sysroot: Option<PathBuf>,
    pub arch: Option<Arch>,
    /// Folders laid out like `/usr/lib/debug`, besides that one.
    pub debug_roots: Vec<PathBuf>,
    /// Where the dynamic loader would look first, as `LD_LIBRARY_PATH` says.
    pub library_folders: Vec<PathBuf>,
    pub debuginfod_caches: Vec<PathBuf>,
    pub servers: Servers,
    /// Gets a file from those into its cache. Without it, nothing is fetched.
    pub fetch: Option<Arc<Fetch>>,
    pub ignores_gsym: bool,
}

pub type Fetch = dyn Fn(&Wanted<'_>) -> Option<PathBuf> + Send + Sync;

impl SearchPaths {
    /// Whether a server could be asked, and is not.
    pub fn could_fetch(&self) -> bool {
        cfg!(feature = "fetch") && self.fetch.is_none() && self.servers.has_any()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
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

#[derive(Clone, Default)]
pub struct Settings {
    pub search: SearchPaths,
    pub load_addresses: Vec<LoadAddress>,
    /// From `--maps`.
    pub maps: ModuleMap,
    pub jit_maps: Vec<PathBuf>,
    pub pc_type: PcType,
    pub no_tail_calls: bool,
    pub no_verify: bool,
    pub short_names: bool,
    pub diagnostics: Diagnostics,
}
