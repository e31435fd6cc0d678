//! Where a Unix system, or a copy of one under `--sysroot`, keeps libraries and debug files.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use bstr::ByteSlice;

use super::names::file_name;
use crate::model::frame::BuildId;
use crate::model::settings::SearchPaths;
use crate::util::text::may_leave_machine;

const LIBRARY_FOLDERS: [&str; 6] =
    ["lib", "lib64", "usr/lib", "usr/lib64", "usr/lib32", "usr/local/lib"];

pub struct Host {
    sysroot: Option<PathBuf>,
    debug_roots: Vec<PathBuf>,
    debuginfod_caches: Vec<PathBuf>,
    loader_path: Vec<PathBuf>,
    library_folders: OnceLock<Vec<PathBuf>>,
}

impl Host {
    pub fn new(search: &SearchPaths) -> Self {
        let mut debug_roots = search.debug_roots.clone();
        debug_roots.extend(search.sysroot.iter().map(|root| root.join("usr/lib/debug")));
        debug_roots.push("/usr/lib/debug".into());
        Self {
            sysroot: search.sysroot.clone(),
            debug_roots,
            debuginfod_caches: search.debuginfod_caches.clone(),
            loader_path: search.library_folders.clone(),
            library_folders: OnceLock::new(),
        }
    }

    /// Where the file that a log or a binary calls `path` is, if it has not moved.
    pub fn recorded(&self, path: &[u8]) -> Vec<PathBuf> {
        if may_leave_machine(path) {
            return Vec::new();
        }
        // `/proc/self/exe` was the log's own program, and would be ours here.
        let own = path.strip_prefix(b"/proc/self/").or(path.strip_prefix(b"/proc/thread-self/"));
        if own.is_some_and(|rest| !rest.starts_with(b"cwd/")) {
            return Vec::new();
        }
        let path = path.to_path_lossy();
        let under_sysroot = self.sysroot.as_ref().zip(path.strip_prefix("/").ok());
        let under_sysroot = under_sysroot.map(|(root, relative)| root.join(relative));
        under_sysroot.into_iter().chain([path.into_owned()]).collect()
    }

    /// Where the dynamic loader would look for a library.
    pub fn library(&self, name: &[u8]) -> Vec<PathBuf> {
        let folders = self.library_folders.get_or_init(|| self.list_library_folders());
        folders.iter().map(|folder| folder.join(name.to_path_lossy())).collect()
    }

    fn list_library_folders(&self) -> Vec<PathBuf> {
        let root = self.sysroot.as_deref().unwrap_or(Path::new("/"));
        let mut folders =
            if self.sysroot.is_none() { self.loader_path.clone() } else { Vec::new() };
        for folder in LIBRARY_FOLDERS.map(|folder| root.join(folder)) {
            let entries = folder.read_dir().into_iter().flatten().flatten().map(|e| e.path());
            let mut by_target: Vec<_> =
                entries.filter(|p| file_name(p).contains_str("-linux-")).collect();
            by_target.sort();
            folders.extend(by_target.into_iter().chain([folder]));
        }
        folders.retain(|folder| folder.is_dir());
        folders
    }

    /// The places that file a build under its id: `.build-id` trees and debuginfod's cache.
    pub fn by_id(&self, id: &BuildId) -> Vec<PathBuf> {
        let id = id.to_string();
        let (folder, name) = id.split_at(2.min(id.len()));
        let trees = self.debug_roots.iter().map(|root| root.join(".build-id").join(folder));
        let in_trees = trees.flat_map(|tree| [tree.join(format!("{name}.debug")), tree.join(name)]);
        let cached = self.debuginfod_caches.iter().map(|cache| cache.join(&id));
        let in_caches = cached.flat_map(|build| ["debuginfo", "executable"].map(|f| build.join(f)));
        // An empty file there only says that no server had it.
        in_trees
            .chain(in_caches.filter(|path| path.metadata().is_ok_and(|it| it.len() > 0)))
            .collect()
    }

    /// Where gdb would look for the debug file `name` of `binary`.
    pub fn beside(&self, binary: &Path, name: &[u8]) -> Vec<PathBuf> {
        let real = binary.canonicalize().unwrap_or_else(|_| binary.to_owned());
        let sysroot = self.sysroot.as_ref().and_then(|root| root.canonicalize().ok());
        let mut folders = Vec::new();
        for folder in [binary, &real].into_iter().filter_map(Path::parent) {
            folders.extend([folder.to_owned(), folder.join(".debug")]);
            let inside = sysroot.as_ref().and_then(|root| folder.strip_prefix(root).ok());
            if let Some(relative) = inside.or(folder.strip_prefix("/").ok()) {
                folders.extend(self.debug_roots.iter().map(|root| root.join(relative)));
            }
        }
        folders.iter().map(|folder| folder.join(name.to_path_lossy())).collect()
    }
}
