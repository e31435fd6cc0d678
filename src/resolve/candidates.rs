//! The builds that a log's module may be.

use std::sync::{Arc, OnceLock};

use super::{Module, Modules};
use crate::image::Image;
use crate::locate::{Found, Tier, is_same_build, is_system};
use crate::model::answer::Unresolved;
use crate::model::frame::{Arch, ModuleRef};
use crate::util::text::printable;

/// One module for each distinct build among some files.
pub struct Builds {
    pub modules: Vec<Arc<Module>>,
    /// Why the first file that was turned down was.
    pub unresolved: Option<Unresolved>,
}

pub struct Candidates {
    pub wanted: ModuleRef,
    /// As the log gives it, safe to print.
    pub path: Arc<str>,
    pub in_system: bool,
    tiers: [OnceLock<Builds>; Tier::ALL.len()],
}

impl Candidates {
    pub(super) fn new(wanted: ModuleRef) -> Self {
        Self {
            path: printable(&wanted.path).into(),
            in_system: is_system(&wanted.path),
            wanted,
            tiers: Default::default(),
        }
    }

    /// The processor that all the best candidates are for.
    pub fn arch(&self, modules: &Modules) -> Option<Arch> {
        let (first, others) =
            self.tiers(modules).find_map(|builds| builds.modules.split_first())?;
        Some(first.image.arch).filter(|&arch| others.iter().all(|other| other.image.arch == arch))
    }

    /// Best first. A tier is searched only when the iterator reaches it.
    pub fn tiers(&self, modules: &Modules) -> impl Iterator<Item = &Builds> {
        let find = |tier| modules.locator.find(&self.wanted, tier);
        let binary_of = move |debug: &Image| {
            let mut images = Tier::ALL.into_iter().flat_map(|tier| find(tier).images);
            images.find(|image| image.code.has_bytes() && is_same_build(image, debug))
        };
        let tiers = self.tiers.iter().zip(Tier::ALL);
        tiers
            .map(move |(builds, tier)| builds.get_or_init(|| modules.builds(find(tier), binary_of)))
    }
}

impl Modules {
    /// A build is known by its binary where there is one, since only that can be checked.
    pub(super) fn builds(
        &self,
        found: Found,
        binary_of: impl Fn(&Image) -> Option<Arc<Image>>,
    ) -> Builds {
        let Found { mut images, unresolved } = found;
        images.sort_by_key(|image| (!image.code.has_bytes(), !image.has_debug_info));
        let mut distinct: Vec<Arc<Image>> = Vec::new();
        for image in images {
            if !distinct.iter().any(|known| is_same_build(known, &image)) {
                let binary = (!image.code.has_bytes()).then(|| binary_of(&image));
                distinct.push(binary.flatten().unwrap_or(image));
            }
        }
        let modules = distinct.iter().map(|image| self.module(image)).collect();
        Builds { modules, unresolved }
    }
}
