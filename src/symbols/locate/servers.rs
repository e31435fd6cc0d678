//! Which file to ask the servers for, and what Windows' symbol stores on this machine already hold.

use std::path::PathBuf;

use bstr::ByteSlice;

use super::Locator;
use super::names::default_pdb_name;
use crate::model::frame::{BuildId, ModuleRef};
use crate::model::servers::{Wanted, store_spellings};
use crate::symbols::image::{DebugFileSearch, Image};
use crate::util::text::{base_name, may_leave_machine};

/// No linker makes a longer id.
const LONGEST_ID: usize = 64;

impl Locator {
    pub fn could_fetch(&self) -> bool {
        self.search.could_fetch()
    }

    pub(super) fn fetch(&self, wanted: &Wanted<'_>) -> Option<PathBuf> {
        let fetch = self.search.fetch.as_ref()?;
        if wanted.id().0.len() > LONGEST_ID {
            return None;
        }
        fetch(wanted)
    }

    /// A binary leads to its debug file, so it is asked for first.
    pub(super) fn fetch_module(&self, module: &ModuleRef) -> Option<PathBuf> {
        let id = module.build_id.as_ref()?;
        let name = module.name().to_ascii_lowercase();
        if [".exe", ".dll", ".sys", ".pdb"].iter().any(|it| name.ends_with_str(it)) {
            return self.fetch(&Wanted::Pdb(plain_name(&default_pdb_name(module.name()))?, id));
        }
        self.fetch(&Wanted::Executable(id)).or_else(|| self.fetch(&Wanted::DebugFile(id)))
    }

    pub(super) fn fetch_debug_file(&self, binary: &Image) -> Option<PathBuf> {
        let id = binary.id.as_ref()?;
        match binary.debug_file_search() {
            DebugFileSearch::Pdb(path) => {
                self.fetch(&Wanted::Pdb(plain_name(base_name(path))?, id))
            }
            _ if binary.source.is_served_by_debuginfod() => self.fetch(&Wanted::DebugFile(id)),
            _ => None,
        }
    }

    /// The copies of this PDB in the folders of `_NT_SYMBOL_PATH`.
    pub(super) fn in_symbol_stores(&self, name: &[u8], id: &BuildId) -> Vec<PathBuf> {
        let Some(name) = plain_name(name) else { return Vec::new() };
        let stores = self.search.servers.symbol_servers.iter().flat_map(|it| &it.stores);
        let is_share = |store: &PathBuf| may_leave_machine(store.as_os_str().as_encoded_bytes());
        let stores = stores.filter(|store| self.search.fetch.is_some() || !is_share(store));
        let mut paths = Vec::new();
        for store in stores {
            let mut filed = store_spellings(name, id).into_iter().flat_map(|(name, key)| {
                let filed = PathBuf::from_iter([&name, &key, &name]);
                // A large store has a further level, named for the first two letters.
                let tier: String = name.chars().take(2).collect();
                [store.join(&filed), store.join(tier).join(&filed)]
            });
            paths.extend(filed.find(|path| path.is_file()));
            let unfiled = store.join(name);
            if unfiled.is_file() {
                paths.push(unfiled);
            }
        }
        paths
    }
}

/// A name from a log or a binary, if it can only ever be one part of a path.
fn plain_name(name: &[u8]) -> Option<&str> {
    let is_plain = |it: char| !it.is_control() && !r#"/\:*?"<>|"#.contains(it);
    let name = name.to_str().ok()?;
    (name.chars().all(is_plain) && (1..256).contains(&name.len()) && !name.starts_with('.'))
        .then_some(name)
}
