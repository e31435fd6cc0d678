//! Finds the files that may be a log's module, and the debug files that go with them.

mod companion;
mod files;
mod folders;
mod host;
mod names;
mod opened;
mod packed;
mod platform;
mod servers;
mod watched;

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

use bstr::ByteSlice;

pub use self::companion::is_same_build;
use self::files::{FileStore, Glance};
use self::folders::Folders;
use self::host::Host;
pub use self::names::{file_name, is_library_name};
use self::opened::OpenedFiles;
pub use self::platform::dsym_files;
use self::watched::Watched;
use crate::model::answer::{Reason, Unresolved};
use crate::model::diagnostic::Diagnostics;
use crate::model::frame::{BuildId, ModuleRef};
use crate::model::settings::SearchPaths;
use crate::symbols::image::Image;
use crate::symbols::names::runtime::{SystemBy, system_library};
use crate::util::limits;
use crate::util::parallel::Memo;

/// The places to look in, in the order in which they win.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tier {
    Operands,
    Folders,
    Host,
    /// Every binary in the given folders, for one with the log's build id.
    Renamed,
    /// The archives that lie in the given folders.
    Packed,
    /// The servers, if fetching is on.
    Fetched,
}

impl Tier {
    pub const ALL: [Self; 6] =
        [Self::Operands, Self::Folders, Self::Host, Self::Renamed, Self::Packed, Self::Fetched];
    /// Those that cost no unpacking or download that was not asked for.
    pub const NEAR: [Self; 4] = [Self::Operands, Self::Folders, Self::Host, Self::Renamed];
}

/// What one tier holds for a module.
#[derive(Default)]
pub struct FoundImages {
    pub images: Vec<Arc<Image>>,
    /// Why the first file that was turned down was.
    pub unresolved: Option<Unresolved>,
}

impl FoundImages {
    fn turn_down(&mut self, why: Unresolved) {
        self.unresolved.get_or_insert(why);
    }
}

pub struct Locator {
    search: SearchPaths,
    host: Host,
    diagnostics: Diagnostics,
    files: FileStore,
    opened: OpenedFiles,
    pub watched: Watched,
    folders: OnceLock<Folders>,
    /// The files that `folders` leaves out.
    source_like: OnceLock<Folders>,
    folder_images: OnceLock<Vec<Arc<Image>>>,
    /// The members of the packages, and of the other archives, that lie in `folders`.
    packed: [OnceLock<Folders>; 2],
    /// How much has been unpacked from those.
    unpacked: AtomicU64,
    /// By binary: why its debug file was turned down.
    refusals: Memo<PathBuf, Unresolved>,
}

impl Locator {
    pub fn new(search: SearchPaths, diagnostics: Diagnostics) -> Self {
        Self {
            host: Host::new(&search),
            search,
            diagnostics,
            files: FileStore::default(),
            opened: OpenedFiles::default(),
            packed: Default::default(),
            unpacked: AtomicU64::new(0),
            watched: Watched::default(),
            folders: OnceLock::new(),
            source_like: OnceLock::new(),
            folder_images: OnceLock::new(),
            refusals: Memo::default(),
        }
    }

    pub fn open(&self, path: &Path) -> Result<Vec<Arc<Image>>, Unresolved> {
        self.watched.add(path);
        self.opened.open(path, &self.files, &self.diagnostics)
    }

    /// From now on, opening the path of `image` gives it, although no file is there.
    #[cfg(test)]
    pub fn pretend(&self, image: Image) {
        self.files.pretend(&image.path);
        self.opened.pretend(image);
    }

    /// Whether, and why, the module at `path` is the system's. A program may be installed in a
    /// system folder, so a file that the user gave is theirs, unless its name is a system library's.
    pub fn system_by(&self, path: &[u8]) -> Option<SystemBy> {
        let is_given = || {
            let module = ModuleRef::new(path);
            self.alias(&module).is_some()
                || self.search.files.iter().any(|it| self.is_named(it, &module))
        };
        system_library(path).filter(|&by| by == SystemBy::Name || !is_given())
    }

    pub fn find(&self, module: &ModuleRef, tier: Tier) -> FoundImages {
        let found = self.find_named(module, tier);
        if found.images.is_empty()
            && tier != Tier::Host
            && self.alias(module).is_none()
            && let Some(name) = names::before_packaging(&module.path)
        {
            let other = self.find_named(&ModuleRef { path: name.into(), ..module.clone() }, tier);
            return FoundImages { unresolved: found.unresolved.or(other.unresolved), ..other };
        }
        found
    }

    fn find_named(&self, module: &ModuleRef, tier: Tier) -> FoundImages {
        let mut found = FoundImages::default();
        let alias = self.alias(module);
        let paths = self.paths(module, tier, alias);
        self.files.prepare(&paths.iter().map(PathBuf::as_path).collect::<Vec<_>>());
        for path in paths {
            let is_named = alias.is_some() || tier == Tier::Host || self.is_named(&path, module);
            match self.open(&path) {
                Ok(images) => {
                    for image in images {
                        self.consider(image, module, is_named, &mut found);
                    }
                }
                Err(unresolved) if is_named => found.turn_down(unresolved),
                Err(_) => {}
            }
        }
        if module.build_id.is_none() {
            self.drop_stale_debug_files(&mut found.images);
        }
        found
    }

    fn alias(&self, module: &ModuleRef) -> Option<&Path> {
        let mut aliases = self.search.aliases.iter().rev();
        let alias = aliases.find(|(name, _)| *name == module.path || name == module.name());
        alias.map(|(_, path)| path.as_path())
    }

    fn paths(&self, module: &ModuleRef, tier: Tier, alias: Option<&Path>) -> Vec<PathBuf> {
        let (name, id) = (module.name(), module.build_id.as_ref());
        if let Some(path) = alias {
            return if tier == Tier::Operands { vec![path.into()] } else { Vec::new() };
        }
        match tier {
            Tier::Operands => self.search.files.clone(),
            Tier::Folders if names::is_source_like(name) => {
                self.named_in(self.source_like(), module)
            }
            Tier::Folders => self.named_in(self.folders(), module),
            Tier::Host => {
                let mut paths = self.host.recorded(&module.path);
                if name == module.path && name.contains_str(".so") {
                    paths.extend(self.host.library(name));
                }
                if let Some(id) = id {
                    paths.extend(self.host.by_id(id));
                    paths.extend(self.in_symbol_stores(&names::default_pdb_name(name), id));
                }
                paths
            }
            Tier::Renamed if self.system_by(&module.path).is_some() => Vec::new(),
            Tier::Renamed => id.map(|id| self.with_id(self.folders(), id)).unwrap_or_default(),
            Tier::Packed => {
                let mut paths = Vec::new();
                for members in self.packed(self.system_by(&module.path).is_some()) {
                    paths.extend(self.named_in(members, module));
                    if let Some(id) = id {
                        paths.extend(self.with_id(members, id));
                    }
                }
                paths
            }
            Tier::Fetched => self.fetch_module(module).into_iter().collect(),
        }
    }

    /// The files of `folders` that have the module's name, or its id for a name.
    fn named_in(&self, folders: &Folders, module: &ModuleRef) -> Vec<PathBuf> {
        let name = module.name();
        let mut paths = if names::may_be_cut(name) {
            folders.matching(|file| names::serves(file, name))
        } else {
            folders.like(name)
        };
        // Where a name's dots have become underscores, its stem is not the file's.
        if paths.is_empty() && name.contains(&b'_') && name == module.path {
            paths = folders.matching(|file| names::serves(file, name));
        }
        // A library's file may carry more of its version than the name it is loaded by.
        paths.retain(|path| self.is_named(path, module) || file_name(path).contains_str(".so"));
        let by_id = module.build_id.iter().flat_map(|id| filed_by_id(folders, id));
        paths.into_iter().map(Path::to_owned).chain(by_id).collect()
    }

    /// The files of `folders` that have this id, whatever they are called.
    fn with_id(&self, folders: &Folders, id: &BuildId) -> Vec<PathBuf> {
        let may_have_it = |glance: &Glance| glance.id.as_ref().is_none_or(|own| id.stands_for(own));
        let images = self.open_all(folders, may_have_it);
        images.iter().filter(|image| image.has_id(id)).map(|image| image.path.clone()).collect()
    }

    fn is_named(&self, path: &Path, module: &ModuleRef) -> bool {
        names::serves(file_name(path), &module.path)
    }

    fn consider(
        &self,
        image: Arc<Image>,
        module: &ModuleRef,
        is_named: bool,
        found: &mut FoundImages,
    ) {
        let path = image.path.display();
        let has_id = module.build_id.as_ref().is_some_and(|logged| image.has_id(logged));
        // A debug file has lost its SONAME, and is called as the library's file is.
        let is_named = is_named
            || (image.soname.is_none()
                && names::has_fuller_version(file_name(&image.path), module.name()));
        if !has_id && !is_named && image.soname.as_ref().is_none_or(|name| name != module.name()) {
            self.diagnostics
                .explain(|| format!("{path}: not used for {module}: it has another name"));
            return;
        }
        let objection = match (&module.build_id, &image.id, module.arch.or(self.search.arch)) {
            _ if has_id => None,
            (Some(wanted), Some(actual), _) => {
                Some(format!("has build id {actual}, the log {wanted}"))
            }
            (Some(wanted), None, _) => Some(format!("has no build id, the log has {wanted}")),
            (.., Some(arch)) if arch != image.arch => Some("is for another processor".into()),
            _ => None,
        };
        if let Some(objection) = objection {
            self.diagnostics.explain(|| format!("{path}: not used for {module}: it {objection}"));
            let advice = format!("{path} {objection}; pass the build that ran");
            found.turn_down(Unresolved::new(Reason::WrongBuild, advice));
        } else if found.images.iter().all(|known| known.serial != image.serial) {
            self.diagnostics.explain(|| format!("{path}: a candidate for {module}"));
            found.images.push(image);
        }
    }

    /// The binaries and debug files that were given by hand.
    pub fn operand_images(&self) -> FoundImages {
        let mut found = FoundImages::default();
        let aliased = self.search.aliases.iter().map(|(_, path)| path);
        let is_native = |path: &&PathBuf| {
            let kind = path.extension().unwrap_or_default();
            !["class", "jar", "war"].iter().any(|java| kind == *java)
        };
        for path in self.search.files.iter().filter(is_native).chain(aliased) {
            match self.open(path) {
                Ok(images) => found.images.extend(images),
                Err(unresolved) => found.turn_down(unresolved),
            }
        }
        found.images.retain(|image| self.search.arch.is_none_or(|arch| arch == image.arch));
        found
    }

    /// Every binary and debug file in the given folders. This opens them, so it comes last.
    pub fn folder_images(&self) -> &[Arc<Image>] {
        self.folder_images.get_or_init(|| {
            let images = self.open_all(self.folders(), |_| true);
            if !images.is_empty() {
                return images;
            }
            self.packed(false).flat_map(|members| self.open_all(members, |_| true)).collect()
        })
    }

    fn open_all(&self, folders: &Folders, is_wanted: impl Fn(&Glance) -> bool) -> Vec<Arc<Image>> {
        let binaries = folders.binaries(|path| self.files.glance(path)).iter();
        let mut paths: Vec<&Path> =
            binaries.filter(|(_, glance)| is_wanted(glance)).map(|(path, _)| &**path).collect();
        let limit = limits::TRIED_BINARIES;
        if paths.len() > limit {
            paths.truncate(limit);
            let tried = format!("only the first {limit} binaries in the given folders were tried");
            let advice = "which is the limit; pass a smaller folder";
            self.diagnostics.warn(format!("{tried} for frames that name no file, {advice}"));
        }
        self.files.prepare(&paths);
        let images = paths.iter().flat_map(|path| self.open(path).unwrap_or_default());
        images.inspect(|image| image.pages.release()).collect()
    }

    /// Whether a message has said that this archive cannot be read.
    pub fn has_refused(&self, archive: &Path) -> bool {
        self.files.has_refused(archive)
    }

    /// Whether the given folders hold anything that could answer a frame.
    pub fn has_code_in_folders(&self) -> bool {
        let opened = || self.packed.iter().filter_map(OnceLock::get).chain([self.folders()]);
        opened().any(|it| !it.matching(names::is_part_of_build).is_empty())
            || opened()
                .flat_map(|it| it.matching(names::may_be_binary))
                .any(|path| self.files.glance(path).is_some())
    }

    /// The given files, and the files in the given folders, whose names pass `wanted`.
    pub fn given_files(&self, wanted: impl Fn(&[u8]) -> bool) -> Vec<&Path> {
        let operands = self.search.files.iter().map(PathBuf::as_path);
        let mut paths: Vec<&Path> = operands.filter(|path| wanted(file_name(path))).collect();
        paths.extend(self.folders().matching(wanted));
        paths
    }

    fn folders(&self) -> &Folders {
        self.folders.get_or_init(|| {
            let mut folders = Folders::walk(&self.search.folders, false, &self.diagnostics);
            for archive in self.search.folders.iter().filter(|path| path.is_file()) {
                self.watched.add(archive);
                folders.add(self.files.list(archive, None, &self.diagnostics).0);
            }
            folders
        })
    }

    fn source_like(&self) -> &Folders {
        self.source_like
            .get_or_init(|| Folders::walk(&self.search.folders, true, &self.diagnostics))
    }
}

/// The files that a `.build-id` tree would have for `id`.
fn filed_by_id(folders: &Folders, id: &BuildId) -> Vec<PathBuf> {
    let id = id.to_string();
    let paths = folders.like(id.get(2..).unwrap_or_default().as_bytes());
    paths.into_iter().map(Path::to_owned).collect()
}
