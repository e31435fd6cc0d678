//! What the systems differ in: standard streams as files, and whether two files are one.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::Path;

#[cfg(unix)]
pub fn as_file(stream: impl std::os::fd::AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}

#[cfg(windows)]
pub fn as_file(stream: impl std::os::windows::io::AsHandle) -> io::Result<File> {
    stream.as_handle().try_clone_to_owned().map(File::from)
}

pub fn standard_input_is_pipe() -> bool {
    #[cfg(unix)]
    let is_pipe = |kind: fs::FileType| std::os::unix::fs::FileTypeExt::is_fifo(&kind);
    #[cfg(not(unix))]
    let is_pipe =
        |kind: fs::FileType| !kind.is_file() && !io::IsTerminal::is_terminal(&io::stdin());
    let metadata = as_file(io::stdin()).and_then(|file| file.metadata());
    metadata.is_ok_and(|metadata| is_pipe(metadata.file_type()))
}

/// What all names of one regular file have in common, where the system says.
pub fn identity(metadata: &Metadata) -> Option<(u64, u64)> {
    #[cfg(unix)]
    let identity = {
        use std::os::unix::fs::MetadataExt;
        Some((metadata.dev(), metadata.ino()))
    };
    #[cfg(not(unix))]
    let identity = None;
    identity.filter(|_| metadata.is_file())
}

/// Whether `path` names the regular file that `metadata` is of.
pub fn is_named_by(metadata: &Metadata, path: &Path) -> bool {
    identity(metadata)
        .is_some_and(|one| fs::metadata(path).is_ok_and(|m| identity(&m) == Some(one)))
}

pub fn link_count(metadata: &Metadata) -> u64 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::nlink(metadata);
    #[cfg(not(unix))]
    return u64::from(metadata.is_file());
}

/// Gives `file` the permissions of `model`, and its owner and group as far as this user may.
pub fn copy_access(model: &Metadata, file: &File) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let _as_far_as_allowed = fchown(file, Some(model.uid()), Some(model.gid()))
            .or_else(|_| fchown(file, None, Some(model.gid())));
    }
    file.set_permissions(model.permissions())
}
