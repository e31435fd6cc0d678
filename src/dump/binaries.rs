//! Whose code lies at an address of a dump, and the verified file that has it.

use std::cell::{OnceCell, RefCell};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use foldhash::HashMap;

use super::elf_core::VDSO;
use super::identity::{has_code, is_file_of, is_replaced};
use super::is_dump;
use super::memory::{Region, holding};
use super::snapshot::{DumpedModule, Snapshot};
use crate::model::frame::ModuleRef;
use crate::symbols::image::{Image, map_file};
use crate::symbols::locate::{Tier, is_same_build};
use crate::symbols::resolve::{Module, Modules};
use crate::util::limits;

/// The vDSO has a few pages.
const VDSO_BYTES: usize = 1 << 20;
/// No system maps the first pages.
const NULL_BYTES: u64 = 0x1_0000;

/// A module of the dump, with what has been found of it.
pub struct LoadedModule {
    pub dumped: DumpedModule,
    pub file: Option<VerifiedFile>,
    pub proof: FileProof,
}

/// The file that a module was loaded from.
pub struct VerifiedFile {
    pub image: Arc<Image>,
    /// `None` for the vDSO, which is read from the dump itself.
    pub module: Option<Arc<Module>>,
    /// What the loader has added to the image's own addresses.
    pub bias: u64,
}

/// What shows which file a module is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileProof {
    /// The dump's own words identify the file, as far as anything does.
    Stated,
    /// Its code lies in anonymous memory.
    Code,
    /// There are files of its name, and the dump's memory shows that none is the one that ran.
    Refuted,
}

/// What lies at an address that may be one of code.
#[derive(Clone)]
pub enum CodePlace {
    Module(Rc<LoadedModule>),
    /// Executable memory that is no file's, as a JIT compiler makes it.
    Generated,
    /// The dump does not say what was mapped there.
    Unknown,
    NoCode,
}

/// Looks for a module's file only when a stack first passes through it.
pub struct DumpBinaries<'a> {
    snapshot: &'a Snapshot,
    modules: &'a Modules,
    /// By the start of a module, or of a region of anonymous code.
    places: RefCell<HashMap<u64, CodePlace>>,
    given: OnceCell<Vec<Arc<Module>>>,
}

impl<'a> DumpBinaries<'a> {
    pub fn new(snapshot: &'a Snapshot, modules: &'a Modules) -> Self {
        Self { snapshot, modules, places: RefCell::default(), given: OnceCell::new() }
    }

    pub fn place(&self, address: u64) -> CodePlace {
        let memory = &self.snapshot.memory;
        let mut places = self.places.borrow_mut();
        let region = memory.region(address);
        let place = match (holding(&self.snapshot.modules, address, |it| &it.addresses), region) {
            (_, Some(region)) if !region.is_executable => return CodePlace::NoCode,
            (Some(module), _) => places
                .entry(module.addresses.start)
                .or_insert_with(|| CodePlace::Module(self.load(module).into())),
            (None, Some(region)) => {
                places.entry(region.addresses.start).or_insert_with(|| self.recognize(region))
            }
            (None, None) if memory.regions.is_empty() && address >= NULL_BYTES => {
                return CodePlace::Unknown;
            }
            (None, None) => return CodePlace::NoCode,
        };
        match place {
            CodePlace::Module(loaded) if !loaded.dumped.addresses.contains(&address) => {
                CodePlace::Generated
            }
            place => place.clone(),
        }
    }

    fn load(&self, dumped: &DumpedModule) -> LoadedModule {
        let mut loaded =
            LoadedModule { dumped: dumped.clone(), file: None, proof: FileProof::Stated };
        let verified = |image: Arc<Image>, module| {
            let bias = dumped.addresses.start.wrapping_sub(image.layout.extent.start);
            VerifiedFile { image, module, bias }
        };
        if dumped.name.path == VDSO {
            loaded.file = self.vdso(dumped).map(|image| verified(image.into(), None));
            return loaded;
        }
        let (found, is_any_refuted) = self.search(dumped);
        let Some(module) = found else {
            if is_any_refuted {
                loaded.proof = FileProof::Refuted;
            }
            return loaded;
        };
        // The frames have to be named from this very file, and not from a namesake.
        let name = &mut loaded.dumped.name;
        if name.build_id.is_none() && !module.in_system && dumped.link_time.is_none() {
            name.path = module.path.as_bytes().into();
        }
        if is_any_refuted {
            name.build_id.clone_from(&module.image.id);
        }
        module.has_been_of_use.store(true, Ordering::Relaxed);
        loaded.file = Some(verified(Arc::clone(&module.image), Some(module)));
        loaded
    }

    /// The file of `dumped`, and whether another of its name was refuted on the way.
    fn search(&self, dumped: &DumpedModule) -> (Option<Arc<Module>>, bool) {
        let candidates = self.modules.candidates(&dumped.name);
        let mut is_any_refuted = false;
        for builds in self.modules.tiers(&candidates) {
            let follows_refuted = is_any_refuted;
            let mut fitting = Vec::new();
            for module in &builds.modules {
                match self.is_file_of(module, dumped) {
                    Some(true) => fitting.push(module),
                    Some(false) => is_any_refuted = true,
                    None => {}
                }
            }
            let [first, others @ ..] = &fitting[..] else { continue };
            let is_agreed = others.iter().all(|it| it.image.code.has_same_bytes(&first.image.code));
            // Without an id, nothing in the log could keep the earlier namesake from being used.
            let is_hidden =
                follows_refuted && first.image.id.is_none() && dumped.link_time.is_none();
            if is_hidden {
                let advice =
                    "fits the dump, but another file of its name comes first; pass only this one";
                self.modules.context.diagnostics.warn(format!("{} {advice}", first.path));
            }
            let is_sure = dumped.name.build_id.is_some() || (is_agreed && !is_hidden);
            return (is_sure.then(|| Arc::clone(first)), is_any_refuted);
        }
        (None, is_any_refuted)
    }

    fn is_file_of(&self, module: &Module, dumped: &DumpedModule) -> Option<bool> {
        let image = &*module.image;
        if dumped.name.build_id.is_some() {
            // No file with another id is a candidate.
            return Some(true);
        } else if image.source.knows_processor() && image.arch != self.snapshot.arch {
            return Some(false);
        }
        let verdict = is_file_of(image, dumped, &self.snapshot.memory);
        if verdict != Some(false)
            && !module.in_system
            && !self.modules.settings.no_verify
            && is_replaced(image, dumped, &self.snapshot.memory)
        {
            let problem = "was written after the dump, which has no build id for it";
            let advice = "pass the build that ran, or --no-verify";
            let path = &module.path;
            self.modules.context.diagnostics.warn(format!("{path} {problem}; {advice}"));
            return Some(false);
        }
        verdict
    }

    fn vdso(&self, dumped: &DumpedModule) -> Option<Image> {
        let bytes = self.snapshot.memory.up_to(dumped.addresses.start, VDSO_BYTES)?;
        Image::parse(Path::new("vdso"), &bytes.into()).ok()?.pop()
    }

    fn given_binaries(&self) -> Vec<Arc<Module>> {
        let builds = [self.modules.operands(), self.modules.in_folders()];
        let mut all: Vec<_> = builds.into_iter().flat_map(|it| it.modules.clone()).collect();
        // Archives that only lie in a folder are opened for a name, and IREE's are worth asking for.
        let compiled = self.modules.context.locator.given_files(|name| name.ends_with(b".vmfb"));
        for name in compiled.into_iter().filter_map(kernel_names).flatten() {
            let candidates = self.modules.candidates(&ModuleRef::new(&name));
            all.extend(self.modules.tier(&candidates, Tier::Packed).modules.iter().cloned());
        }
        all.retain(|module| {
            module.image.arch == self.snapshot.arch && !is_dump(&module.image.bytes)
        });
        all
    }

    /// Looks among the given binaries for one that a loader of the program's own has put in `region`.
    fn recognize(&self, region: &Region) -> CodePlace {
        let given = self.given.get_or_init(|| self.given_binaries());
        let mut matches = given.iter().filter_map(|module| {
            let (image, layout) = (&module.image, &module.image.layout);
            // The region starts with the image's code, or holds the whole image.
            let starts =
                layout.code_pages.iter().map(|pages| pages.start).chain([layout.extent.start]);
            let mut biases = starts.map(|start| region.addresses.start.wrapping_sub(start));
            let bias =
                biases.find(|&bias| has_code(image, bias, &self.snapshot.memory) == Some(true))?;
            Some((module, bias))
        });
        let Some((module, bias)) = matches.next() else { return CodePlace::Generated };
        // Two builds with the same code may still come from other lines.
        if matches.any(|(other, _)| !is_same_build(&other.image, &module.image)) {
            let advice = "has the same code as another file; pass only the one that ran";
            self.modules.context.diagnostics.warn(format!("{} {advice}", module.path));
            return CodePlace::Generated;
        }
        let (image, extent) = (Arc::clone(&module.image), &module.image.layout.extent);
        let dumped = DumpedModule {
            addresses: extent.start.wrapping_add(bias)..extent.end.wrapping_add(bias),
            name: ModuleRef::new(module.path.as_bytes()),
            ..DumpedModule::default()
        };
        module.has_been_of_use.store(true, Ordering::Relaxed);
        let file = Some(VerifiedFile { image, module: Some(Arc::clone(module)), bias });
        CodePlace::Module(LoadedModule { dumped, file, proof: FileProof::Code }.into())
    }
}

impl LoadedModule {
    /// Its file, unless that is a debug file alone.
    pub fn file_with_code(&self) -> Option<&VerifiedFile> {
        self.file.as_ref().filter(|file| file.image.code.has_bytes())
    }
}

impl VerifiedFile {
    /// The file that has the debug information, which may be the binary itself.
    pub fn debug_image(&self) -> &Image {
        self.module.as_ref().map_or(&self.image, |module| module.debug_image())
    }
}

/// The libraries in a module that IREE has compiled, which is a zip file.
fn kernel_names(path: &Path) -> Option<Vec<Vec<u8>>> {
    let bytes = map_file(path).ok()?;
    let archive = rawzip::ZipArchive::from_slice(&bytes[..]).ok()?;
    let records = archive.entries().map_while(Result::ok).take(limits::DUMP_MODULES);
    let names = records.map(|record| record.file_path().as_ref().to_vec());
    Some(names.filter(|name| name.ends_with(b".so")).collect())
}
