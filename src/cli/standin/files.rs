//! From the name in a request to an opened binary.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;

use super::binary::Binary;
use super::options::Options;
use super::request::Target;
use crate::model::answer::{Reason, Unresolved};
use crate::model::config::Settings;
use crate::model::error::Error;
use crate::model::frame::{Arch, BuildId, ModuleRef};
use crate::model::message::Messages;
use crate::resolve::{Module, ModuleId, Modules};
use crate::util::limits;
use crate::util::parallel::Memo;

/// No system opens a longer path, so a longer name is not worth remembering.
const PATH_BYTES: usize = 4096;
const NO_BUILD_ID: &str = "could not find build ID";

/// The binary, or what went wrong in LLVM's words, which its JSON carries.
pub type Opened = Result<Arc<Binary>, String>;

pub struct Files {
    symbolizer: Modules,
    default_arch: Option<Arch>,
    /// A file that is missing is looked for again, and takes up no room here.
    by_name: Memo<Target, Arc<Binary>>,
    by_module: Memo<ModuleId, Arc<Binary>>,
}

impl Files {
    pub fn new(options: &Options, messages: Messages) -> Result<Self, Error> {
        let settings = Settings { search: options.search.clone(), messages, ..Settings::default() };
        Ok(Self {
            symbolizer: Modules::new(settings)?,
            default_arch: options.default_arch,
            by_name: Memo::with_capacity(limits::OPEN_FILES),
            by_module: Memo::default(),
        })
    }

    pub fn open(&self, target: &Target) -> Opened {
        if let Some(binary) = self.by_name.get(target) {
            return Ok(binary);
        }
        let module = match target {
            Target::Path(path) if path.len() > PATH_BYTES => Err("File name too long".into()),
            Target::Path(path) => self.at_path(path),
            Target::BuildId(id) if id.0.len() > PATH_BYTES => Err(NO_BUILD_ID.into()),
            Target::BuildId(id) => self.with_id(id).ok_or(NO_BUILD_ID.into()),
        }?;
        let binary = self.by_module.get_or_compute(&module.id(), || {
            if let Unresolved { reason: Reason::WrongBuild, advice } = module.nameless() {
                self.symbolizer.settings.messages.warn(advice.to_string());
            }
            Arc::new(Binary::new(module))
        });
        Ok(self.by_name.get_or_compute(target, || binary))
    }

    fn at_path(&self, name: &[u8]) -> Result<Arc<Module>, String> {
        let with_arch = name.rsplit_once_str(":").filter(|_| !name.to_path_lossy().exists());
        let with_arch = with_arch.and_then(|(path, arch)| Some((path, Some(arch_named(arch)?))));
        let (path, arch) = with_arch.unwrap_or((name, self.default_arch));
        let path = path.to_path_lossy();
        let images = match self.symbolizer.locator().open(&path) {
            Err(Unresolved { reason: Reason::Limit, advice }) => return Err(advice.to_string()),
            images => images.unwrap_or_default(),
        };
        let image = match images.as_slice() {
            [] => return Err(why_unreadable(&path)),
            [only] => only,
            slices => {
                let mut fitting = slices.iter().filter(|image| Some(image.arch) == arch);
                match (fitting.next(), fitting.next()) {
                    (Some(only), None) => only,
                    (None, _) => return Err("No object file for requested architecture".into()),
                    _ => return Err("Several object files for requested architecture".into()),
                }
            }
        };
        Ok(self.symbolizer.module(image))
    }

    fn with_id(&self, id: &BuildId) -> Option<Arc<Module>> {
        let wanted = ModuleRef { build_id: Some(id.clone()), ..ModuleRef::default() };
        let candidates = self.symbolizer.candidates(&wanted);
        candidates.tiers(&self.symbolizer).find_map(|builds| builds.modules.first().cloned())
    }
}

/// The sanitizers append the processor's name to a path, for some that only ELF has too.
fn arch_named(name: &[u8]) -> Option<Arch> {
    let others = ["hexagon", "loongarch", "mips", "powerpc", "ppc", "s390", "sparc"];
    let is_other = others.iter().any(|family| name.starts_with_str(family));
    Arch::from_name(name).or(is_other.then_some(Arch::Other))
}

fn why_unreadable(path: &Path) -> String {
    let kind = fs::metadata(path).map(|metadata| metadata.file_type());
    match kind
        .and_then(|kind| if kind.is_file() { fs::File::open(path).map(|_| kind) } else { Ok(kind) })
    {
        Ok(kind) if kind.is_dir() => "Is a directory".into(),
        Ok(_) => "The file was not recognized as a valid object file".into(),
        Err(error) => error.to_string().split(" (os error").take(1).collect(),
    }
}
