//! The archives that only lie in the given folders. They are tried last, and within a bound.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use super::Locator;
use super::folders::Folders;
use crate::symbols::archive::{Manifests, is_archive};
use crate::util::limits;

impl Locator {
    /// Their members. A system's library is looked for only in a distribution's packages.
    pub(super) fn packed(&self, is_system: bool) -> impl Iterator<Item = &Folders> {
        let kinds = self.packed.iter().zip([true, false]).take(if is_system { 1 } else { 2 });
        kinds.map(|(members, is_package)| {
            members.get_or_init(|| Folders::of(self.list_lying(is_package)))
        })
    }

    fn list_lying(&self, wants_packages: bool) -> Vec<PathBuf> {
        let is_package = |path: &Path| {
            path.extension().is_some_and(|it| ["deb", "ddeb", "rpm"].iter().any(|own| it == *own))
        };
        // A member that is an archive has been gone through with its own, and has no size here.
        let lying = self.folders().archives();
        let manifests =
            if wants_packages { Manifests::default() } else { Manifests::around(&lying) };
        let sized = lying.iter().filter_map(|&path| Some((path.metadata().ok()?.len(), path)));
        let is_wanted = |&(_, path): &(u64, &Path)| {
            is_package(path) == wants_packages
                && !self.search.folders.iter().any(|given| given == path)
                && !manifests.is_link(path)
                && is_archive(path)
        };
        let mut archives: Vec<(u64, &Path)> = sized.collect();
        archives.sort_unstable();
        let mut members = Vec::new();
        for (index, (size, path)) in archives.into_iter().filter(is_wanted).enumerate() {
            let left = limits::SEARCHED_BYTES.saturating_sub(self.unpacked.load(Ordering::Relaxed));
            if index >= limits::SEARCHED_ARCHIVES || size > left {
                let limit = "past the limit for archives that only lie in a folder";
                let advice = "pass the one that is needed as an operand";
                let path = path.display();
                self.diagnostics
                    .warn(format!("{path} and any larger archive are {limit}; {advice}"));
                break;
            }
            self.watched.add(path);
            let (listed, unpacked) = self.files.list(path, Some(left), &self.diagnostics);
            self.unpacked.fetch_add(unpacked.max(size), Ordering::Relaxed);
            members.extend(listed);
        }
        manifests.visible(members, |path| self.files.glance(path)?.id)
    }
}
