//! Finds the files that may be a log's module, and the debug files that go with them.

mod companion;
mod folders;
mod host;
mod names;
mod opened;
mod platform;
mod watched;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use bstr::ByteSlice;

pub use self::companion::is_same_build;
use self::folders::Folders;
use self::host::Host;
pub use self::names::file_name;
use self::opened::Opened;
pub use self::platform::dsym_files;
use self::watched::Watched;
use crate::image::Image;
use crate::model::answer::{Reason, Unresolved};
use crate::model::diagnostic::Diagnostics;
use crate::model::frame::{BuildId, ModuleRef};
use crate::model::settings::SearchPaths;
use crate::names::runtime::{SystemBy, system_library};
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
}

impl Tier {
    pub const ALL: [Self; 4] = [Self::Operands, Self::Folders, Self::Host, Self::Renamed];
}

/// What one tier holds for a module.
#[derive(Default)]
pub struct Found {
    pub images: Vec<Arc<Image>>,
    /// Why the first file that was turned down was.
    pub unresolved: Option<Unresolved>,
}

pub struct Locator {
    search: SearchPaths,
    host: Host,
    diagnostics: Diagnostics,
    opened: Opened,
    pub watched: Watched,
    folders: OnceLock<Folders>,
    /// The files that `folders` leaves out.
    source_like: OnceLock<Folders>,
    folder_images: OnceLock<Vec<Arc<Image>>>,
    /// By binary: why its debug file was turned down.
    refusals: Memo<PathBuf, Unresolved>,
}

impl Locator {
    pub fn new(search: SearchPaths, diagnostics: Diagnostics) -> Self {
        Self {
            host: Host::new(&search),
            search,
            diagnostics,
            opened: Opened::default(),
            watched: Watched::default(),
            folders: OnceLock::new(),
            source_like: OnceLock::new(),
            folder_images: OnceLock::new(),
            refusals: Memo::default(),
        }
    }

    pub fn open(&self, path: &Path) -> Result<Vec<Arc<Image>>, Unresolved> {
        self.watched.add(path);
        self.opened.open(path, &self.diagnostics)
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

    pub fn find(&self, module: &ModuleRef, tier: Tier) -> Found {
        let mut found = Found::default();
        let alias = self.alias(module);
        for path in self.paths(module, tier, alias) {
            let is_named = alias.is_some() || tier == Tier::Host || self.is_named(&path, module);
            match self.open(&path) {
                Ok(images) => {
                    for image in images {
                        self.consider(image, module, is_named, &mut found);
                    }
                }
                Err(unresolved) if is_named => drop(found.unresolved.get_or_insert(unresolved)),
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
        match tier {
            Tier::Operands => {
                alias.map_or_else(|| self.search.files.clone(), |path| vec![path.into()])
            }
            _ if alias.is_some() => Vec::new(),
            Tier::Folders => {
                let mut paths = match names::may_be_cut(name) {
                    true => self.folders().matching(|file| names::serves(file, name)),
                    false => self.folders().like(name),
                };
                // Where a name's dots have become underscores, its stem is not the file's.
                if paths.is_empty() && name.contains(&b'_') && name == module.path {
                    paths = self.folders().matching(|file| names::serves(file, name));
                }
                if Folders::skips(name) {
                    paths = self.source_like().like(name);
                }
                // A library's file may carry more of its version than the name it is loaded by.
                paths.retain(|path| {
                    self.is_named(path, module) || file_name(path).contains_str(".so")
                });
                let by_id = id.into_iter().flat_map(|id| self.in_folders_by_id(id));
                paths.into_iter().map(Path::to_owned).chain(by_id).collect()
            }
            Tier::Host => {
                let mut paths = self.host.recorded(&module.path);
                if name == module.path && name.contains_str(".so") {
                    paths.extend(self.host.library(name));
                }
                paths.extend(id.into_iter().flat_map(|id| self.host.by_id(id)));
                paths
            }
            Tier::Renamed if id.is_some() && self.system_by(&module.path).is_none() => {
                let images = self.folder_images().iter().filter(|image| image.id.as_ref() == id);
                images.map(|image| image.path.clone()).collect()
            }
            Tier::Renamed => Vec::new(),
        }
    }

    fn is_named(&self, path: &Path, module: &ModuleRef) -> bool {
        names::serves(file_name(path), &module.path)
    }

    fn consider(&self, image: Arc<Image>, module: &ModuleRef, is_named: bool, found: &mut Found) {
        let path = image.path.display();
        let has_id = module
            .build_id
            .as_ref()
            .zip(image.id.as_ref())
            .is_some_and(|(logged, own)| logged.stands_for(own));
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
            found.unresolved.get_or_insert(Unresolved::new(Reason::WrongBuild, advice));
        } else {
            self.diagnostics.explain(|| format!("{path}: a candidate for {module}"));
            found.images.push(image);
        }
    }

    /// The binaries and debug files that were given by hand.
    pub fn operand_images(&self) -> Found {
        let mut found = Found::default();
        let aliased = self.search.aliases.iter().map(|(_, path)| path);
        let is_native = |path: &&PathBuf| {
            let kind = path.extension().unwrap_or_default();
            !["class", "jar", "war"].iter().any(|java| kind == *java)
        };
        for path in self.search.files.iter().filter(is_native).chain(aliased) {
            match self.open(path) {
                Ok(images) => found.images.extend(images),
                Err(unresolved) => drop(found.unresolved.get_or_insert(unresolved)),
            }
        }
        found.images.retain(|image| self.search.arch.is_none_or(|arch| arch == image.arch));
        found
    }

    /// Every binary and debug file in the given folders. This opens them, so it comes last.
    pub fn folder_images(&self) -> &[Arc<Image>] {
        self.folder_images.get_or_init(|| {
            let paths = self.folders().matching(names::may_be_binary);
            let mut binaries = paths.into_iter().filter(|path| starts_like_image(path));
            let limit = limits::TRIED_BINARIES;
            let images = binaries
                .by_ref()
                .take(limit)
                .flat_map(|path| self.open(path).unwrap_or_default())
                .collect();
            if binaries.next().is_some() {
                let tried =
                    format!("only the first {limit} binaries in the given folders were tried");
                let advice = "which is the limit; pass a smaller folder";
                self.diagnostics.warn(format!("{tried} for frames that name no file, {advice}"));
            }
            images
        })
    }

    pub fn has_binaries_in_folders(&self) -> bool {
        self.folders().matching(names::may_be_binary).into_iter().any(starts_like_image)
    }

    /// The given files, and the files in the given folders, whose names pass `wanted`.
    pub fn given_files(&self, wanted: impl Fn(&[u8]) -> bool) -> Vec<&Path> {
        let operands = self.search.files.iter().map(PathBuf::as_path);
        let mut paths: Vec<&Path> = operands.filter(|path| wanted(file_name(path))).collect();
        paths.extend(self.folders().matching(wanted));
        paths
    }

    fn in_folders_by_id(&self, id: &BuildId) -> Vec<PathBuf> {
        let id = id.to_string();
        let paths = self.folders().like(id.get(2..).unwrap_or_default().as_bytes());
        paths.into_iter().map(Path::to_owned).collect()
    }

    fn folders(&self) -> &Folders {
        self.folders.get_or_init(|| Folders::walk(&self.search.folders, false, &self.diagnostics))
    }

    fn source_like(&self) -> &Folders {
        self.source_like
            .get_or_init(|| Folders::walk(&self.search.folders, true, &self.diagnostics))
    }
}

fn starts_like_image(path: &Path) -> bool {
    let mut head = [0; 32];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut head)).is_ok()
        && Image::has_magic(&head)
}
