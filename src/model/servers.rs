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

impl Wanted<'_> {
    pub fn id(&self) -> &BuildId {
        let (Self::Executable(id) | Self::DebugFile(id) | Self::Pdb(_, id)) = self;
        id
    }
}

/// What the proxy variables say.
#[derive(Clone, Default)]
pub struct Proxies {
    pub http: Option<String>,
    pub https: Option<String>,
    /// The hosts that are reached without one.
    pub exempt: String,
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
    pub proxies: Proxies,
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

/// The names and keys that a PDB may be filed under, the usual one first. Windows does not tell them
/// apart, but a store on another system or in a bucket does.
pub fn store_spellings(name: &str, id: &BuildId) -> Vec<(String, String)> {
    let key = store_key(id);
    let (guid, age) = key.split_at(key.len().min(32));
    let mut spellings = Vec::new();
    for spelling in [
        (name.to_owned(), key.clone()),
        (name.to_owned(), guid.to_owned() + &age.to_lowercase()),
        (name.to_lowercase(), key.to_lowercase()),
        (name.to_owned(), key.to_lowercase()),
        (name.to_lowercase(), key.clone()),
    ] {
        if !spellings.contains(&spelling) {
            spellings.push(spelling);
        }
    }
    spellings
}
