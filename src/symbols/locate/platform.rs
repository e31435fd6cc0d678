//! Where Windows builds keep their PDBs, and Apple's their dSYM bundles.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Locator;
use super::names::{default_pdb_name, file_name};
use crate::model::servers::store_key;
use crate::symbols::image::Image;
use crate::util::text::base_name;

/// From a program up to its bundle: `App.app/Contents/MacOS/App`, `A.framework/Versions/A/A`.
const BUNDLE_DEPTH: usize = 4;
const IN_BUNDLE: &str = "Contents/Resources/DWARF";

impl Locator {
    /// A PDB or dSYM cannot be checked against a trace, so it never competes with a binary.
    pub(super) fn drop_stale_debug_files(&self, images: &mut Vec<Arc<Image>>) {
        let is_binary = |image: &Image| !image.source.often_lacks_id() && image.code.has_bytes();
        let binaries: Vec<Arc<Image>> = images.iter().filter(|it| is_binary(it)).cloned().collect();
        images.retain(|image| {
            let is_stale = !image.source.often_lacks_id()
                && binaries.iter().any(|binary| binary.arch == image.arch)
                && binaries.iter().all(|binary| binary.id != image.id);
            if is_stale {
                let path = image.path.display();
                self.diagnostics.explain(|| format!("{path}: not used: its binary is not here"));
            }
            !is_stale
        });
    }

    pub(super) fn pdb_paths(&self, binary: &Image, recorded: &[u8]) -> Vec<PathBuf> {
        let Some(id) = &binary.id else {
            return Vec::new();
        };
        let default_name = default_pdb_name(file_name(&binary.path));
        let names = [base_name(recorded), &default_name];
        let is_named =
            |path: &PathBuf| names.iter().any(|name| file_name(path).eq_ignore_ascii_case(name));
        let in_folders = names.iter().flat_map(|name| self.folders().like(name));
        let mut paths = self.search.files.clone();
        paths.extend(entries(binary.path.parent().unwrap_or(Path::new(""))));
        paths.extend(in_folders.map(Path::to_owned));
        paths.retain(is_named);
        // A symbol store holds every build's PDB, each in a folder named for its id.
        let key = store_key(id);
        let is_filed = |path: &Path| file_name(path).eq_ignore_ascii_case(key.as_bytes());
        paths.sort_by_key(|path| !path.parent().is_some_and(is_filed));
        paths.extend(self.in_symbol_stores(base_name(recorded), id));
        paths.extend(self.host.recorded(recorded));
        paths
    }

    pub(super) fn dsym_paths(&self, binary: &Image) -> Vec<PathBuf> {
        let name = file_name(&binary.path);
        let mut paths = self.search.files.clone();
        paths.retain(|path| file_name(path) == name);
        let real = binary.path.canonicalize().unwrap_or_default();
        for path in [&binary.path, &real] {
            let bundles = path.ancestors().take(BUNDLE_DEPTH).skip(1);
            for owner in
                [path.as_path()].into_iter().chain(bundles.filter(|it| it.extension().is_some()))
            {
                paths.extend(dsym_files(&owner.with_added_extension("dSYM")));
            }
        }
        let is_in_bundle = |path: &PathBuf| path.parent().is_some_and(|it| it.ends_with(IN_BUNDLE));
        paths.extend(self.in_folders_named(name).filter(is_in_bundle));
        paths
    }
}

/// The debug files in a `.dSYM` bundle. Empty for anything else.
pub fn dsym_files(bundle: &Path) -> Vec<PathBuf> {
    let mut files = entries(&bundle.join(IN_BUNDLE));
    // Archivers add `._NAME` for a file's attributes.
    files.retain(|path| !file_name(path).starts_with(b"."));
    files
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let listed = Path::new(".").join(folder).read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = listed.map(|entry| folder.join(entry.file_name())).collect();
    paths.sort();
    paths
}
