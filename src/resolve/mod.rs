//! Owns the opened modules, and answers for one address at a time.

mod candidates;
mod lookup;
mod managed;
mod module;
mod named;
mod spelling;

use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;

pub use self::candidates::{Builds, Candidates};
pub use self::lookup::Lookup;
use self::managed::Managed;
#[cfg(feature = "fuzzing")]
pub use self::managed::fuzz as fuzz_managed;
pub use self::module::{Module, ModuleId};
pub use self::spelling::Spelling;
use crate::image::Image;
use crate::locate::Locator;
use crate::model::config::Settings;
use crate::model::error::Error;
use crate::model::frame::{Arch, ModuleRef, PcKind};
use crate::util::parallel::{Memo, lock};

/// The address to look up for a printed one. This is the only place that takes one off.
pub fn lookup_address(printed: u64, pc: PcKind, arch: Arch) -> u64 {
    // On Arm the low bit of an address that is jumped to marks Thumb code.
    let instruction = printed & !u64::from(arch == Arch::Arm);
    match pc {
        PcKind::Exact => instruction,
        PcKind::Adjusted => printed,
        PcKind::Return | PcKind::ReturnOrAdjusted => instruction.wrapping_sub(1),
    }
}

/// Shared by all the logs of a run, so that each file is opened once.
pub struct Modules {
    pub settings: Settings,
    pub managed: Managed,
    locator: Arc<Locator>,
    spelling: Arc<Spelling>,
    modules: Mutex<HashMap<ModuleId, Arc<Module>>>,
    candidates: Memo<ModuleRef, Arc<Candidates>>,
    operands: OnceLock<Builds>,
    in_folders: OnceLock<Builds>,
}

impl Modules {
    pub fn new(settings: Settings) -> Result<Self, Error> {
        let locator = Arc::new(Locator::new(settings.search.clone(), settings.messages.clone()));
        let spelling = Arc::new(Spelling::new(settings.path_map.clone()));
        Ok(Self {
            managed: Managed::new(&settings, &locator, &spelling)?,
            settings,
            locator,
            spelling,
            modules: Mutex::default(),
            candidates: Memo::with_capacity(crate::util::limits::OPEN_FILES),
            operands: OnceLock::new(),
            in_folders: OnceLock::new(),
        })
    }

    pub fn locator(&self) -> &Locator {
        &self.locator
    }

    pub fn module(&self, image: &Arc<Image>) -> Arc<Module> {
        let mut modules = lock(&self.modules);
        let module = modules.entry(ModuleId::of(image)).or_insert_with(|| {
            let (locator, spelling) = (Arc::clone(&self.locator), Arc::clone(&self.spelling));
            Arc::new(Module::new(
                Arc::clone(image),
                locator,
                spelling,
                self.settings.messages.clone(),
            ))
        });
        Arc::clone(module)
    }

    pub fn candidates(&self, module: &ModuleRef) -> Arc<Candidates> {
        self.candidates.get_or_compute(module, || Arc::new(Candidates::new(module.clone())))
    }

    /// The builds that were given by hand.
    pub fn operands(&self) -> &Builds {
        self.operands.get_or_init(|| self.builds(self.locator.operand_images(), |_| None))
    }

    /// The builds in the given folders. This opens every one.
    pub fn in_folders(&self) -> &Builds {
        self.in_folders.get_or_init(|| {
            let images = self.locator.folder_images().to_vec();
            self.builds(crate::locate::Found { images, unresolved: None }, |_| None)
        })
    }
}
