//! The files in the given folders, by name, and which of them are binaries.

use std::hash::{BuildHasher, Hasher};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use walkdir::WalkDir;

use super::files::Glance;
use super::names::{file_name, is_source_like, may_be_binary, stem};
use crate::model::diagnostic::Diagnostics;
use crate::symbols::archive::has_archive_name;
use crate::util::limits;

#[derive(Default)]
pub struct Folders {
    /// Sorted by the hash of each file's stem.
    files: Vec<(u64, PathBuf)>,
    binaries: OnceLock<Vec<(PathBuf, Glance)>>,
}

impl Folders {
    pub fn of(paths: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut folders = Self::default();
        folders.add(paths);
        folders
    }

    pub fn add(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        self.files.extend(paths.into_iter().map(|path| (key(file_name(&path)), path)));
        self.files.sort_unstable_by_key(|(key, _)| *key);
    }

    pub fn walk(roots: &[PathBuf], wants_source_like: bool, diagnostics: &Diagnostics) -> Self {
        let mut files = Vec::new();
        let mut budget = limits::FOLDER_ENTRIES;
        for root in roots.iter().filter(|root| !root.is_file()) {
            for entry in WalkDir::new(root) {
                let Some(left) = budget.checked_sub(1) else {
                    let (root, limit) = (root.display(), limits::FOLDER_ENTRIES);
                    let advice = "pass a smaller folder";
                    diagnostics.warn(format!(
                        "{root}: stopped at the limit of {limit} folder entries; {advice}"
                    ));
                    break;
                };
                budget = left;
                match entry {
                    Ok(entry) if entry.file_type().is_dir() => {}
                    // One such link, as in a Wine prefix, can lead through the whole machine.
                    Ok(entry) if entry.path_is_symlink() && !entry.path().is_file() => {
                        let path = entry.path().display();
                        diagnostics
                            .explain(|| format!("skipped: {path} is a link, and not to a file"));
                    }
                    Ok(entry) => {
                        if is_source_like(file_name(entry.path())) == wants_source_like {
                            files.push(entry.into_path());
                        }
                    }
                    Err(error) => diagnostics.explain(|| format!("skipped: {error}")),
                }
            }
        }
        Self::of(files)
    }

    /// The files whose names have the stem that `name` has, in a repeatable order.
    pub fn like(&self, name: &[u8]) -> Vec<&Path> {
        let wanted = key(name);
        let first = self.files.partition_point(|(key, _)| *key < wanted);
        let alike = self.files[first..].iter().take_while(|(key, _)| *key == wanted);
        sorted(alike.map(|(_, path)| path.as_path()))
    }

    /// The binaries and debug files, as `glance` tells them.
    pub fn binaries(&self, glance: impl Fn(&Path) -> Option<Glance>) -> &[(PathBuf, Glance)] {
        self.binaries.get_or_init(|| {
            self.matching(may_be_binary)
                .into_iter()
                .filter_map(|path| Some((path.to_owned(), glance(path)?)))
                .collect()
        })
    }

    pub fn archives(&self) -> Vec<&Path> {
        sorted(
            self.files.iter().map(|(_, path)| path.as_path()).filter(|path| has_archive_name(path)),
        )
    }

    /// The files whose names pass `wanted`, in a repeatable order.
    pub fn matching(&self, wanted: impl Fn(&[u8]) -> bool) -> Vec<&Path> {
        let paths = self.files.iter().map(|(_, path)| path.as_path());
        sorted(paths.filter(|path| wanted(file_name(path))))
    }
}

fn sorted<'a>(paths: impl Iterator<Item = &'a Path>) -> Vec<&'a Path> {
    let mut paths: Vec<&Path> = paths.collect();
    paths.sort_unstable_by_key(|path| path.as_os_str());
    paths
}

fn key(name: &[u8]) -> u64 {
    let mut hasher = foldhash::quality::FixedState::default().build_hasher();
    stem(name).for_each(|byte| hasher.write_u8(byte));
    hasher.finish()
}
