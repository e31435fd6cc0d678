//! The servers that debug files can come from, and where their own tools keep what they have fetched.

use std::path::PathBuf;
use std::time::Duration;

use crate::model::frame::BuildId;

/// One file that a server may have.
pub enum Wanted<'a> {
    Executable(&'a BuildId),
    DebugFile(&'a BuildId),
    Pdb(&'a str, &'a BuildId),
}

/// One element of `_NT_SYMBOL_PATH`.
#[derive(Clone, Default)]
pub struct SymbolServer {
    /// Folders with the layout `NAME/KEY/NAME`. A download goes to the first.
    pub stores: Vec<PathBuf>,
    pub url: Option<String>,
}

#[derive(Clone, Default)]
pub struct Servers {
    pub debuginfod: Vec<String>,
    /// Where downloads from those go.
    pub debuginfod_cache: Option<PathBuf>,
    pub symbol_servers: Vec<SymbolServer>,
    /// How long a server may take for each 100 KiB.
    pub timeout: Option<Duration>,
    /// How long a whole download may take, and how large it may be.
    pub most_time: Option<Duration>,
    pub most_bytes: Option<u64>,
    pub retries: u64,
    pub headers_file: Option<PathBuf>,
    /// A proxy is set for HTTPS alone.
    pub has_no_http_proxy: bool,
}

impl Servers {
    pub fn has_any(&self) -> bool {
        !self.debuginfod.is_empty() || self.symbol_servers.iter().any(|it| it.url.is_some())
    }
}

/// What a symbol store files a PDB under: its GUID, then its age without leading zeros.
pub fn store_key(id: &BuildId) -> String {
    let id = id.to_string().to_ascii_uppercase();
    let (guid, age) = id.split_at(id.len().min(32));
    format!("{guid}{:0>1}", age.trim_start_matches('0'))
}
