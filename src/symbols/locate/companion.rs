//! The other files of a build: a binary's debug file, and what that refers to.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use bytes::Bytes;

use super::files::Glance;
use super::folders::Folders;
use super::names::{file_name, is_symbol_file, stem};
use super::{Locator, filed_by_id};
use crate::model::answer::{Reason, Unresolved};
use crate::model::frame::BuildId;
use crate::model::servers::Wanted;
use crate::symbols::image::{Companions, DebugFileSearch, Image, Platform};
use crate::util::text::{base_name, may_leave_machine, printable};

/// Whether two files came out of one run of the linker.
pub fn is_same_build(one: &Image, other: &Image) -> bool {
    if let (Some(own), Some(others)) = (&one.id, &other.id) {
        return one.has_id(others) || other.has_id(own);
    }
    // Equal code can still come from other lines, so two files with debug information differ.
    let is_stripped_copy =
        one.has_debug_info != other.has_debug_info && one.code.has_same_bytes(&other.code);
    one.arch == other.arch
        && (is_stripped_copy
            || one.has_same_bytes(other)
            || is_debug_file_of(one, other)
            || is_debug_file_of(other, one))
}

/// For files of which one has no id.
fn is_debug_file_of(debug: &Image, binary: &Image) -> bool {
    if !debug.has_debug_info && !debug.has_all_symbols {
        return false;
    }
    if debug.source.describes(debug, binary) {
        return true;
    }
    match &binary.debug_link {
        Some(link) => link.crc.is_some_and(|crc| crc == debug.crc()),
        None => {
            !debug.code.has_bytes()
                && debug.id == binary.id
                && debug.code.ranges().eq(binary.code.ranges())
                && stem(file_name(&debug.path)).eq(stem(file_name(&binary.path)))
        }
    }
}

/// `debug`, with what only its `binary` can add to it.
fn completed(debug: Arc<Image>, binary: &Image) -> Arc<Image> {
    debug.completed_by(binary).map_or(debug, Arc::new)
}

/// Whether a debug file that cannot be read gets a warning when it is met. On other platforms it
/// becomes the reason that `binary`'s frames have no answer.
fn warns_at_once(binary: &Image) -> bool {
    binary.source.platform() == Platform::Unix
}

impl Locator {
    /// The file of `binary`'s build that has its debug information, or at least its symbols.
    pub fn debug_file(&self, binary: &Image) -> Option<Arc<Image>> {
        let mut with_symbols = None;
        let mut choose = |candidates: &[Arc<Image>]| {
            let mut same = candidates.iter().filter(|image| is_same_build(binary, image));
            if with_symbols.is_none() {
                with_symbols = same.clone().find(|image| image.has_all_symbols).cloned();
            }
            same.find(|image| image.has_debug_info).cloned()
        };
        let named = || {
            let paths = self.debug_paths(binary);
            paths.iter().find_map(|path| self.try_debug_file(binary, path))
        };
        let is_system = self.is_system(&binary.path);
        let in_folders =
            || if is_system { Vec::new() } else { self.of_same_build(self.folders(), binary) };
        let found = choose(&self.operand_images().images)
            .or_else(|| choose(named().as_slice()))
            .or_else(|| choose(&in_folders()))
            .map(|debug| completed(debug, binary));
        if let DebugFileSearch::Pdb(pdb) = binary.debug_file_search()
            && found.is_none()
        {
            let (path, pdb) = (binary.path.display(), printable(base_name(pdb)));
            let advice = format!("{path} needs {pdb}; pass it, or the folder that holds it");
            self.refusals
                .get_or_compute(&binary.path, || Unresolved::new(Reason::NoSymbol, advice));
        }
        let found = found.or_else(|| {
            let inner = binary.inner_source()?;
            self.say_refusal(binary);
            Some(Arc::new(inner))
        });
        let found = found.or_else(|| self.symbol_file(binary, is_system)).or(with_symbols);
        self.diagnostics.explain(|| match &found {
            Some(debug) => {
                format!("{}: the debug file of {}", debug.path.display(), binary.path.display())
            }
            None => format!("{}: no debug file found", binary.path.display()),
        });
        found
    }

    /// The same from the archives that lie in the given folders, or else from a server.
    pub fn distant_debug_file(&self, binary: &Image) -> Option<Arc<Image>> {
        let mut packed: Vec<_> = self
            .packed(self.is_system(&binary.path))
            .flat_map(|members| self.of_same_build(members, binary))
            .collect();
        packed.retain(|image| image.has_lines());
        let found = packed.into_iter().min_by_key(|image| !image.has_debug_info);
        let found = found.or_else(|| self.try_debug_file(binary, &self.fetch_debug_file(binary)?));
        let Some(found) = found else {
            self.say_refusal(binary);
            return None;
        };
        self.diagnostics.explain(|| {
            format!("{}: the debug file of {}", found.path.display(), binary.path.display())
        });
        Some(completed(found, binary))
    }

    /// Frames that get their names from the binary are not left, so nothing else would tell.
    fn say_refusal(&self, binary: &Image) {
        let goes_unsaid = binary.has_all_symbols && !warns_at_once(binary);
        if goes_unsaid
            && let Some(refusal) = self.refusals.get(&binary.path)
            && refusal.reason != Reason::NoSymbol
        {
            self.diagnostics.warn(refusal.message.to_string());
        }
    }

    fn is_system(&self, path: &Path) -> bool {
        self.system_by(path.as_os_str().as_encoded_bytes()).is_some()
    }

    /// Of two files of one build, both have its id or neither has any.
    fn of_same_build(&self, folders: &Folders, binary: &Image) -> Vec<Arc<Image>> {
        let may_be =
            |glance: &Glance| glance.id.is_none() || binary.id.is_none() || glance.id == binary.id;
        let mut images = self.open_all(folders, may_be);
        images.retain(|image| is_same_build(binary, image));
        images
    }

    /// A file of `binary`'s build that has only lines, as GSYM's and Breakpad's do.
    fn symbol_file(&self, binary: &Image, is_system: bool) -> Option<Arc<Image>> {
        let name = file_name(&binary.path);
        let mut paths: Vec<PathBuf> =
            self.folders().like(name).into_iter().map(Path::to_owned).collect();
        for ending in [".gsym", ".sym"] {
            paths.extend(self.host.beside(&binary.path, &[name, ending.as_bytes()].concat()));
        }
        paths
            .retain(|path| is_symbol_file(file_name(path)) && self.files.real_path(path).is_some());
        let named = paths.iter().flat_map(|path| self.open(path).unwrap_or_default());
        let mut near = self.operand_images().images.into_iter().chain(named);
        let is_wanted = |image: &Arc<Image>| {
            image.source.has_only_lines()
                && !image.source.is_disabled_by(&self.search)
                && is_same_build(binary, image)
        };
        let found = match near.find(is_wanted) {
            Some(found) => found,
            None if is_system => return None,
            None => self.of_same_build(self.folders(), binary).into_iter().find(is_wanted)?,
        };
        Some(completed(found, binary))
    }

    fn debug_paths(&self, binary: &Image) -> Vec<PathBuf> {
        match binary.debug_file_search() {
            DebugFileSearch::Gnu => self.gnu_paths(binary),
            DebugFileSearch::Pdb(recorded) => self.pdb_paths(binary, recorded),
            DebugFileSearch::Dsym => self.dsym_paths(binary),
        }
    }

    fn gnu_paths(&self, binary: &Image) -> Vec<PathBuf> {
        let own_name = file_name(&binary.path);
        let link = binary.debug_link.as_ref().map(|link| base_name(&link.path));
        let conventional = [own_name, b".debug"].concat();
        let mut paths = binary.id.as_ref().map(|id| self.by_id(id)).unwrap_or_default();
        for name in link.into_iter().chain([conventional.as_slice()]) {
            paths.extend(self.in_folders_named(name));
            paths.extend(self.host.beside(&binary.path, name));
        }
        paths.extend(self.in_folders_named(own_name));
        paths
    }

    /// Where the given folders and the host would file the build with this id.
    fn by_id(&self, id: &BuildId) -> Vec<PathBuf> {
        let mut paths = filed_by_id(self.folders(), id);
        paths.extend(self.host.by_id(id));
        paths
    }

    fn try_debug_file(&self, binary: &Image, path: &Path) -> Option<Arc<Image>> {
        let images = match self.open(path) {
            Ok(images) => images,
            Err(unresolved) => {
                if warns_at_once(binary) {
                    self.diagnostics.warn(unresolved.message.to_string());
                } else {
                    self.refusals.get_or_compute(&binary.path, || unresolved);
                }
                return None;
            }
        };
        let useful = || images.iter().filter(|it| it.has_debug_info && it.arch == binary.arch);
        if let Some(image) = useful().find(|image| is_same_build(binary, image)) {
            return Some(Arc::clone(image));
        }
        let image = useful().next()?;
        let why = match (&image.id, &binary.id) {
            (Some(actual), Some(wanted)) => {
                format!("it has build id {actual}, the binary {wanted}")
            }
            _ => "its checksum is not the one that the binary records".into(),
        };
        let message = format!("{}: not used for {}: {why}", path.display(), binary.path.display());
        self.diagnostics.explain(|| message.clone());
        let advice = format!("{message}; pass the debug file of this build");
        self.refusals.get_or_compute(&binary.path, || Unresolved::new(Reason::WrongBuild, advice));
        None
    }

    /// Why a debug file that was meant for `binary` was turned down.
    pub fn debug_file_refusal(&self, binary: &Image) -> Option<Unresolved> {
        self.refusals.get(&binary.path)
    }

    pub(super) fn in_folders_named(&self, name: &[u8]) -> impl Iterator<Item = PathBuf> {
        let alike = self.folders().like(name).into_iter();
        alike.filter(move |path| file_name(path) == name).map(Path::to_owned)
    }
}

impl Companions for Locator {
    fn find(&self, owner: &Path, recorded: &[u8], id: Option<&BuildId>) -> Vec<PathBuf> {
        let name = base_name(recorded);
        let operands = self.search.files.iter().filter(|path| file_name(path) == name);
        let mut paths: Vec<PathBuf> =
            operands.cloned().chain(self.in_folders_named(name)).collect();
        let real_owner = owner.canonicalize().unwrap_or_default();
        let folders = [owner, &real_owner].into_iter().filter_map(Path::parent);
        for folder in folders {
            // After a move, some tail of the recorded path still leads from the owner's folder.
            let tails = recorded.rfind_iter("/").map(|slash| &recorded[slash + 1..]);
            let whole = (!recorded.starts_with(b"/")).then_some(recorded);
            let tails = tails.take(8).chain(whole);
            let tails = tails.filter(|tail| !may_leave_machine(tail));
            paths.extend(tails.map(|tail| folder.join(tail.to_path_lossy())));
        }
        paths.extend(self.host.recorded(recorded));
        if let Some(id) = id {
            paths.extend(self.by_id(id));
        }
        paths.retain(|path| {
            self.watched.add(path);
            let exists = self.files.real_path(path).is_some() && !path.is_dir();
            let verdict = if exists { "a candidate" } else { "not there" };
            self.diagnostics
                .explain(|| format!("{}: {verdict}, for {}", path.display(), owner.display()));
            exists
        });
        if paths.is_empty() {
            let alike = self.packed(self.is_system(owner)).flat_map(|members| members.like(name));
            paths.extend(alike.filter(|path| file_name(path) == name).map(Path::to_owned));
        }
        if paths.is_empty()
            && let Some(id) = id
        {
            paths.extend(self.fetch(&Wanted::DebugFile(id)));
        }
        paths
    }

    fn read(&self, path: &Path) -> io::Result<Bytes> {
        self.files.read(path)
    }

    fn warn(&self, message: String) {
        self.diagnostics.warn(message);
    }
}
