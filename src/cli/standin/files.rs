//! From the name in a request to an opened binary.

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use bstr::ByteSlice;

use super::binary::ServedBinary;
use super::target::RequestTarget;
use crate::model::answer::{Reason, Unresolved};
use crate::model::frame::{Arch, BuildId, ModuleRef};
use crate::symbols::resolve::{Module, ModuleId, Modules, OpenFailure};
use crate::util::limits::{self, PATH_BYTES};
use crate::util::parallel::Memo;

/// Why a request's file cannot be opened, in LLVM's words, which its JSON carries.
#[derive(Debug, thiserror::Error)]
pub enum TargetError {
    #[error("File name too long")]
    NameTooLong,
    #[error("could not find build ID")]
    UnknownBuildId,
    #[error("Is a directory")]
    Folder,
    #[error("The file was not recognized as a valid object file")]
    NoObjectFile,
    #[error("No object file for requested architecture")]
    NoSlice,
    #[error("Several object files for requested architecture")]
    SeveralSlices,
    #[error("{}", .0.message)]
    PastLimit(Unresolved),
    #[error("{}", without_error_number(.0))]
    Unreadable(io::Error),
}

pub type OpenedTarget = Result<Arc<ServedBinary>, TargetError>;

pub struct ServedFiles {
    pub modules: Arc<Modules>,
    default_arch: Option<Arch>,
    /// A file that is missing is looked for again, and takes up no room here.
    by_name: Memo<RequestTarget, Arc<ServedBinary>>,
    by_module: Memo<ModuleId, Arc<ServedBinary>>,
}

impl ServedFiles {
    pub fn new(modules: Arc<Modules>, default_arch: Option<Arch>) -> Self {
        Self {
            modules,
            default_arch,
            by_name: Memo::with_capacity(limits::OPEN_FILES),
            by_module: Memo::default(),
        }
    }

    pub fn open(&self, target: &RequestTarget) -> OpenedTarget {
        if let Some(binary) = self.by_name.get(target) {
            return Ok(binary);
        }
        let module = match target {
            RequestTarget::Path(path) if path.len() > PATH_BYTES => Err(TargetError::NameTooLong),
            RequestTarget::Path(path) => self.at_path(path),
            RequestTarget::BuildId(id) if id.0.len() > PATH_BYTES => {
                Err(TargetError::UnknownBuildId)
            }
            RequestTarget::BuildId(id) => self.with_id(id).ok_or(TargetError::UnknownBuildId),
        }?;
        let binary = self.by_module.get_or_compute(&module.id(), || {
            if let Unresolved { reason: Reason::WrongBuild, message, .. } = module.nameless() {
                self.modules.context.diagnostics.warn(message.to_string());
            }
            Arc::new(ServedBinary::new(module))
        });
        Ok(self.by_name.get_or_compute(target, || binary))
    }

    fn at_path(&self, name: &[u8]) -> Result<Arc<Module>, TargetError> {
        let (path, arch) = if let Some((path, suffix)) = name.rsplit_once_str(":")
            && let Some(arch) = arch_named(suffix)
            && !name.to_path_lossy().exists()
        {
            (path, Some(arch))
        } else {
            (name, self.default_arch)
        };
        let path = path.to_path_lossy();
        self.modules.open(&path, arch).map_err(|failure| match failure {
            OpenFailure::Refused(why) if why.reason == Reason::Limit => TargetError::PastLimit(why),
            OpenFailure::Missing | OpenFailure::Refused(_) => why_unreadable(&path),
            OpenFailure::NoSlice => TargetError::NoSlice,
            OpenFailure::SeveralSlices => TargetError::SeveralSlices,
        })
    }

    fn with_id(&self, id: &BuildId) -> Option<Arc<Module>> {
        let wanted = ModuleRef { build_id: Some(id.clone()), ..ModuleRef::default() };
        let candidates = self.modules.candidates(&wanted);
        self.modules.tiers(&candidates).find_map(|builds| builds.modules.first().cloned())
    }
}

/// The sanitizers append the processor's name to a path, for some that only ELF has too.
fn arch_named(name: &[u8]) -> Option<Arch> {
    let others = ["hexagon", "loongarch", "mips", "powerpc", "ppc", "s390", "sparc"];
    let is_other = others.iter().any(|family| name.starts_with_str(family));
    Arch::from_name(name).or(is_other.then_some(Arch::Other))
}

fn why_unreadable(path: &Path) -> TargetError {
    match fs::metadata(path) {
        Err(error) => TargetError::Unreadable(error),
        Ok(metadata) if metadata.is_dir() => TargetError::Folder,
        // To open a pipe would be to wait for its writer.
        Ok(metadata) if !metadata.is_file() => TargetError::NoObjectFile,
        Ok(_) => match fs::File::open(path) {
            Err(error) => TargetError::Unreadable(error),
            Ok(_) => TargetError::NoObjectFile,
        },
    }
}

fn without_error_number(error: &io::Error) -> String {
    error.to_string().split(" (os error").take(1).collect()
}
