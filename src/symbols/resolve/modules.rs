//! The files that a `Symbolizer` has opened, each as one module however it was reached.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;

use super::candidates::{Builds, Candidates};
use super::context::ModuleContext;
use super::managed::Managed;
use super::module::{Module, ModuleId};
use crate::model::answer::Unresolved;
use crate::model::error::Error;
use crate::model::frame::{Arch, ModuleRef};
use crate::model::settings::Settings;
use crate::symbols::image::Image;
use crate::symbols::locate::{FoundImages, Tier, is_same_build};
use crate::symbols::names::path_map::PathMap;
use crate::symbols::names::runtime::SystemBy;
use crate::util::limits;
use crate::util::parallel::{Memo, lock};

pub struct Modules {
    pub settings: Settings,
    pub context: Arc<ModuleContext>,
    pub managed: Managed,
    by_image: Mutex<HashMap<ModuleId, Arc<Module>>>,
    candidates: Memo<ModuleRef, Arc<Candidates>>,
    candidates_made: AtomicU64,
    operands: OnceLock<Builds>,
    in_folders: OnceLock<Builds>,
    largest_given: OnceLock<u64>,
}

/// Why `Modules::open` has no module.
pub enum OpenFailure {
    Missing,
    Refused(Unresolved),
    /// It is a fat binary, and none or several of its slices are for the processor asked for.
    NoSlice,
    SeveralSlices,
}

impl Modules {
    pub fn new(settings: Settings, path_map: PathMap) -> Result<Self, Error> {
        let context = ModuleContext::new(&settings, path_map);
        Ok(Self::with(Managed::new(&settings.jit_maps, &context)?, settings, context))
    }

    /// The same settings, with nothing known of any file.
    pub fn afresh(&self) -> Self {
        let context = ModuleContext::new(&self.settings, self.context.path_map.clone());
        context.locator.watched.inherit(&self.context.locator.watched);
        Self::with(self.managed.afresh(&context), self.settings.clone(), context)
    }

    fn with(managed: Managed, settings: Settings, context: Arc<ModuleContext>) -> Self {
        Self {
            managed,
            settings,
            context,
            by_image: Mutex::default(),
            candidates: Memo::with_capacity(limits::OPEN_FILES),
            candidates_made: AtomicU64::new(0),
            operands: OnceLock::new(),
            in_folders: OnceLock::new(),
            largest_given: OnceLock::new(),
        }
    }

    /// The module in the very file at `path`. `arch` chooses among the slices of a fat binary.
    pub fn open(&self, path: &Path, arch: Option<Arch>) -> Result<Arc<Module>, OpenFailure> {
        let images = self.context.locator.open(path).map_err(OpenFailure::Refused)?;
        let is_fat = images.len() > 1;
        let mut fitting = images.iter().filter(|image| !is_fat || Some(image.arch) == arch);
        match (fitting.next(), fitting.next()) {
            (Some(only), None) => Ok(self.module(only))
                .inspect(|it| it.has_been_of_use.store(true, Ordering::Relaxed)),
            (Some(_), Some(_)) => Err(OpenFailure::SeveralSlices),
            (None, _) if is_fat => Err(OpenFailure::NoSlice),
            (None, _) => Err(OpenFailure::Missing),
        }
    }

    pub fn module(&self, image: &Arc<Image>) -> Arc<Module> {
        let new = || Arc::new(Module::new(Arc::clone(image), Arc::clone(&self.context)));
        Arc::clone(lock(&self.by_image).entry(ModuleId(image.serial)).or_insert_with(new))
    }

    pub fn candidates(&self, module: &ModuleRef) -> Arc<Candidates> {
        self.candidates.get_or_compute(module, || {
            let id = self.candidates_made.fetch_add(1, Ordering::Relaxed);
            let system_by = self.context.locator.system_by(&module.path);
            if let Some(by) = system_by {
                let clue = if by == SystemBy::Name { "name" } else { "folder" };
                self.context
                    .diagnostics
                    .explain(|| format!("{module}: taken for a system library, by its {clue}"));
            }
            Arc::new(Candidates::new(id, module.clone(), system_by.is_some()))
        })
    }

    /// The builds that `candidates` may be, best first. A tier is searched only when it is reached.
    pub fn tiers<'a>(&'a self, candidates: &'a Candidates) -> impl Iterator<Item = &'a Builds> {
        Tier::ALL.into_iter().map(|tier| self.tier(candidates, tier))
    }

    pub fn tier<'a>(&self, candidates: &'a Candidates, tier: Tier) -> &'a Builds {
        let find = |tier| self.context.locator.find(&candidates.wanted, tier);
        let binary_of = move |debug: &Image| {
            let mut images = Tier::NEAR
                .into_iter()
                .flat_map(|tier| find(tier).images)
                .filter(|image| is_same_build(image, debug));
            let mut full = None;
            let binary = images.find(|image| {
                if full.is_none() && image.has_debug_info && debug.source.has_only_lines() {
                    full = Some(Arc::clone(image));
                }
                image.code.has_bytes()
            });
            binary.or(full)
        };
        candidates.tiers[tier as usize].get_or_init(|| self.builds(find(tier), binary_of))
    }

    /// The processor that all the best of `candidates` are for.
    pub fn arch_of(&self, candidates: &Candidates) -> Option<Arch> {
        let (first, others) =
            self.tiers(candidates).find_map(|builds| builds.modules.split_first())?;
        let arch = first.image.arch;
        let is_agreed = others.iter().all(|other| other.image.arch == arch);
        (first.image.source.knows_processor() && is_agreed).then_some(arch)
    }

    /// The builds that were given by hand.
    pub fn operands(&self) -> &Builds {
        self.operands.get_or_init(|| self.builds(self.context.locator.operand_images(), |_| None))
    }

    /// The binaries and folders that were given, and have served no frame. Folders count only if none has a binary.
    pub fn unused(&self) -> Vec<String> {
        let has_served = |module: &Arc<Module>| module.has_been_of_use.load(Ordering::Relaxed);
        let used: Vec<Arc<Module>> =
            lock(&self.by_image).values().filter(|it| has_served(it)).cloned().collect();
        // An unstripped copy serves as the debug file of the binary that a log names.
        let is_unused = |module: &&Arc<Module>| {
            module.shows_calls()
                && !has_served(module)
                && !used.iter().any(|it| is_same_build(&it.image, &module.image))
        };
        let files =
            self.operands().modules.iter().filter(is_unused).map(|module| module.path.to_string());
        let locator = &self.context.locator;
        let folders = self
            .settings
            .search
            .folders
            .iter()
            .filter(|place| !locator.has_refused(place) && !locator.has_code_in_folders());
        files.chain(folders.map(|folder| folder.display().to_string())).collect()
    }

    /// The builds in the given folders. This opens every one.
    pub fn in_folders(&self) -> &Builds {
        self.in_folders.get_or_init(|| {
            let images = self.context.locator.folder_images().to_vec();
            self.builds(FoundImages { images, unresolved: None }, |_| None)
        })
    }

    /// How many addresses the largest of those takes up, or of the ones given by hand.
    pub fn largest_given(&self) -> u64 {
        *self.largest_given.get_or_init(|| {
            let given = self.operands().modules.iter().chain(&self.in_folders().modules);
            let extents = given.map(|module| &module.image.layout.extent);
            extents.map(|extent| extent.end.saturating_sub(extent.start)).max().unwrap_or(0)
        })
    }

    /// A build is known by its binary where there is one, since only that can be checked.
    fn builds(
        &self,
        found: FoundImages,
        binary_of: impl Fn(&Image) -> Option<Arc<Image>>,
    ) -> Builds {
        let FoundImages { mut images, unresolved } = found;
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
