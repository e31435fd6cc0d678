//! What the systems differ in: standard streams as files, and whether two files are one.
//!
//! No crate answers the second question for every file that matters here. `same-file` opens a file
//! and keeps it open, so it fails for one that may not be read, and uses up a descriptor for each
//! log. `file-id` takes only a path, which a standard stream does not have.

use std::fs::File;
use std::io;
use std::path::Path;

pub use self::system::as_file;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    /// All of its bytes are there, so reading it never waits for another program.
    Regular,
    Pipe,
    Other,
}

#[derive(Clone, Copy)]
pub struct Status {
    pub kind: FileKind,
    /// The numbers of its device and of itself, which all its names have in common.
    pub identity: (u64, u64),
    pub links: u64,
}

impl Status {
    pub fn of(file: &File) -> Option<Self> {
        system::status(file).ok()
    }

    /// `None` unless it is a regular file.
    pub fn at(path: &Path) -> Option<Self> {
        system::status_at(path).filter(|it| it.kind == FileKind::Regular)
    }

    pub fn of_standard_input() -> Option<Self> {
        Self::of(&as_file(io::stdin()).ok()?)
    }

    /// Whether it is a regular file, and `path` is one of its names.
    pub fn is_named_by(self, path: &Path) -> bool {
        // Where the device is not known, as for a stream under Wine, it is safer to assume the same.
        let is_same = |(device, file): (u64, u64)| {
            file == self.identity.1 && (device == self.identity.0 || self.identity.0 == 0)
        };
        self.kind == FileKind::Regular
            && Self::at(path).is_some_and(|other| is_same(other.identity))
    }
}

#[cfg(unix)]
mod system {
    use std::fs::Metadata;
    use std::os::unix::fs::{FileTypeExt, MetadataExt};

    use super::{File, FileKind, Path, Status, io};

    pub fn as_file(stream: impl std::os::fd::AsFd) -> io::Result<File> {
        stream.as_fd().try_clone_to_owned().map(File::from)
    }

    pub fn status(file: &File) -> io::Result<Status> {
        file.metadata().map(from_metadata)
    }

    /// The file is not opened, since one that may not be read can still be overwritten.
    pub fn status_at(path: &Path) -> Option<Status> {
        path.metadata().ok().map(from_metadata)
    }

    fn from_metadata(metadata: Metadata) -> Status {
        let kind = match metadata.file_type() {
            kind if kind.is_file() => FileKind::Regular,
            kind if kind.is_fifo() => FileKind::Pipe,
            _ => FileKind::Other,
        };
        Status { kind, identity: (metadata.dev(), metadata.ino()), links: metadata.nlink() }
    }
}

#[cfg(windows)]
mod system {
    use std::os::windows::io::AsRawHandle;

    use windows_sys::Win32::Storage::FileSystem::{
        FILE_ID_INFO, FileIdInfo, GetFileInformationByHandleEx,
    };

    use super::{File, FileKind, Path, Status, io};

    pub fn as_file(stream: impl std::os::windows::io::AsHandle) -> io::Result<File> {
        stream.as_handle().try_clone_to_owned().map(File::from)
    }

    /// `Metadata::is_file` will not do here: it is true of pipes too.
    pub fn status(file: &File) -> io::Result<Status> {
        let kind = winapi_util::file::typ(file)?;
        if !kind.is_disk() {
            let kind = if kind.is_pipe() { FileKind::Pipe } else { FileKind::Other };
            return Ok(Status { kind, identity: (0, 0), links: 0 });
        }
        let (identity, links) = match winapi_util::file::information(file) {
            Ok(it) => ((it.volume_serial_number(), it.file_index()), it.number_of_links()),
            // Wine refuses that for a stream that a Unix shell has opened. It does answer a newer
            // query, which `winapi_util` does not offer.
            Err(_) => (identity(file)?, 1),
        };
        Ok(Status { kind: FileKind::Regular, identity, links })
    }

    pub fn status_at(path: &Path) -> Option<Status> {
        status(&File::open(Some(path).filter(|it| it.is_file())?).ok()?).ok()
    }

    fn identity(file: &File) -> io::Result<(u64, u64)> {
        let (mut id, size) = (FILE_ID_INFO::default(), size_of::<FILE_ID_INFO>() as u32);
        // SAFETY: the handle is open, and `id` is of the type and size that this query fills.
        match unsafe {
            GetFileInformationByHandleEx(
                file.as_raw_handle(),
                FileIdInfo,
                (&raw mut id).cast(),
                size,
            )
        } {
            0 => Err(io::Error::last_os_error()),
            _ => Ok((id.VolumeSerialNumber, u128::from_le_bytes(id.FileId.Identifier) as u64)),
        }
    }
}
