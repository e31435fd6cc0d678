//! The settings of a `Symbolizer`, as a caller gives them.

use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;

use super::environment;
use super::symbolizer::Symbolizer;
use crate::log::formats;
use crate::model::diagnostic::Diagnostic;
use crate::model::error::Error;
use crate::model::frame::Arch;
use crate::model::module_map::ModuleMap;
use crate::model::settings::{LoadAddress, Settings};
use crate::symbols::archive::is_archive;
use crate::symbols::locate::dsym_files;
use crate::symbols::names::path_map::PathMap;
use crate::symbols::resolve::{CurrentModules, Modules};
use crate::util::encoding::open_text;
use crate::util::limits;

impl Symbolizer {
    /// Starts with the default settings, which need no change if the binaries are still at the
    /// paths that the frames name.
    pub fn builder() -> Builder {
        Builder::default()
    }
}

/// The settings for a [`Symbolizer`].
///
/// A module's file is looked for among the given files, then in the given folders, and then at the
/// path that the frame names. Debug files are also found beside their binaries and in
/// `/usr/lib/debug`. No connection is opened unless you ask for it.
#[derive(Default)]
#[must_use]
#[non_exhaustive]
pub struct Builder {
    pub(crate) settings: Settings,
    path_map: PathMap,
    maps: Option<PathBuf>,
    arch: Option<String>,
    pub(crate) fetches: bool,
}

impl Builder {
    /// Adds a binary, a debug file, a jar or a class file. Frames that name no module are tried
    /// in the binaries given here. An archive or a package counts as a folder.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        if is_archive(&path) {
            self.settings.search.folders.push(path);
        } else {
            self.settings.search.files.push(path);
        }
        self
    }

    /// Adds a folder or an archive to search at any depth. A `.dSYM` bundle stands for the debug files in it.
    pub fn search_dir(mut self, path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let files = dsym_files(&path);
        if files.is_empty() {
            self.settings.search.folders.push(path);
        } else {
            self.settings.search.files.extend(files);
        }
        self
    }

    /// Uses the file at `path` for the module that frames call `name`.
    pub fn module(mut self, name: &str, path: impl Into<PathBuf>) -> Self {
        self.settings.search.aliases.push((name.into(), path.into()));
        self
    }

    /// Looks for absolute paths under this copy of another machine's files first.
    pub fn sysroot(mut self, path: impl Into<PathBuf>) -> Self {
        self.settings.search.sysroot = Some(path.into());
        self
    }

    /// Adds a folder that is laid out like `/usr/lib/debug`.
    pub fn debug_dir(mut self, path: impl Into<PathBuf>) -> Self {
        self.settings.search.debug_roots.push(path.into());
        self
    }

    /// Chooses the slice of fat binaries: `x86`, `x86_64`, `arm`, `arm64`, `riscv32` or `riscv64`.
    pub fn arch(mut self, name: &str) -> Self {
        self.arch = Some(name.into());
        self
    }

    /// Says where the first byte of `module` was mapped. `None` stands for any module that is no
    /// system library.
    pub fn load_address(mut self, module: Option<&str>, address: u64) -> Self {
        self.settings.load_addresses.push(LoadAddress { module: module.map(Into::into), address });
        self
    }

    /// Takes the modules and their load addresses from a saved copy of `/proc/PID/maps`.
    pub fn maps(mut self, path: impl Into<PathBuf>) -> Self {
        self.maps = Some(path.into());
        self
    }

    /// Adds a perf map or a jitdump, which names the code that a JIT compiler made.
    pub fn jit_map(mut self, path: impl Into<PathBuf>) -> Self {
        self.settings.jit_maps.push(path.into());
        self
    }

    /// Replaces the folder `from` at the start of source paths by `to`. The last that fits wins.
    pub fn map_source_path(mut self, from: &str, to: &str) -> Self {
        self.path_map.0.push((from.into(), to.into()));
        self
    }

    /// Whether functions are named without return type, parameters and template arguments, as in
    /// `fleet::Depot<…>::dispatch`. This is off by default.
    pub fn short_names(mut self, yes: bool) -> Self {
        self.settings.short_names = yes;
        self
    }

    /// Whether to restore the functions that left the stack by a tail call. This is on by default.
    pub fn tail_calls(mut self, yes: bool) -> Self {
        self.settings.no_tail_calls = !yes;
        self
    }

    /// Whether to refuse a file that does not fit the trace. This is on by default. Without it, a
    /// binary that has been rebuilt gives wrong lines.
    pub fn verify(mut self, yes: bool) -> Self {
        self.settings.no_verify = !yes;
        self
    }

    /// Also looks where the environment says, as the `symbolize` program does: for libraries in
    /// `LD_LIBRARY_PATH`, and for debug files in debuginfod's local cache and in the folders of
    /// `_NT_SYMBOL_PATH`. Otherwise only the place for temporary files is taken from it.
    pub fn read_environment(mut self) -> Self {
        environment::read(&mut self.settings.search);
        self
    }

    /// Whether to download missing files from the servers in `DEBUGINFOD_URLS` and `_NT_SYMBOL_PATH`.
    /// This is off by default, and needs [`read_environment`](Self::read_environment).
    #[cfg(feature = "fetch")]
    pub fn fetch(mut self, yes: bool) -> Self {
        self.fetches = yes;
        self
    }

    /// Sets the function that gets warnings and progress. Without one they are dropped. It may be
    /// called from several threads at once, and must not use the `Symbolizer`.
    pub fn on_diagnostic(
        mut self,
        callback: impl Fn(Diagnostic<'_>) + Send + Sync + 'static,
    ) -> Self {
        self.settings.diagnostics.callback = Some(Arc::new(callback));
        self
    }

    /// Whether that function is also told where files were looked for, and which were used.
    pub fn explain(mut self, yes: bool) -> Self {
        self.settings.diagnostics.explains = yes;
        self
    }

    /// Makes the `Symbolizer`. No binary is opened and no folder is searched until a frame needs it.
    ///
    /// # Errors
    ///
    /// [`Error::File`] if the maps or a JIT map cannot be read, and [`Error::UnknownArch`].
    pub fn build(self) -> Result<Symbolizer, Error> {
        let Self { mut settings, path_map, maps, arch, fetches } = self;
        if fetches {
            start_fetching(&mut settings);
        }
        if let Some(name) = arch {
            let arch = Arch::from_name(name.as_bytes());
            settings.search.arch = Some(arch.ok_or(Error::UnknownArch(name))?);
        }
        if let Some(path) = maps {
            settings.maps = read_maps(&path)?;
        }
        Ok(Symbolizer { modules: CurrentModules::new(Modules::new(settings, path_map)?) })
    }
}

#[cfg(feature = "fetch")]
fn start_fetching(Settings { search, diagnostics, .. }: &mut Settings) {
    if !search.servers.has_any() {
        diagnostics.warn(
            "there is no server to fetch from; set DEBUGINFOD_URLS or _NT_SYMBOL_PATH".into(),
        );
    }
    let fetcher = crate::symbols::fetch::Fetcher::new(search.servers.clone(), diagnostics.clone());
    search.fetch = Some(Arc::new(move |wanted| fetcher.fetch(wanted)));
}

#[cfg(not(feature = "fetch"))]
fn start_fetching(settings: &mut Settings) {
    settings
        .diagnostics
        .warn("nothing is fetched, since this build lacks the feature `fetch`".into());
}

fn read_maps(path: &Path) -> Result<ModuleMap, Error> {
    let mut text = Vec::new();
    open_text(path)
        .and_then(|file| file.take(limits::HELD_BYTES).read_to_end(&mut text))
        .map_err(|error| Error::file(path, error))?;
    let mut mappings =
        text.lines().filter_map(|line| formats::mapping(line.trim_ascii_end())).peekable();
    if mappings.peek().is_none() {
        return Err(Error::unfit_file(path, "it maps no file; pass a copy of /proc/PID/maps"));
    }
    let mut process = ModuleMap::default();
    for (_, mapping) in mappings {
        process.announce(mapping);
    }
    Ok(process)
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").finish_non_exhaustive()
    }
}
