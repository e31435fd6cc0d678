//! A file's new text, which takes its place whole or not at all.

mod attributes;
mod writers;

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use self::attributes::copy_attributes;
use self::writers::check_is_closed;
use super::files::Status;

/// A shorter log that turns out unchanged is never written at all.
const BUFFER_BYTES: usize = 1 << 20;

/// How a file was when its reading began.
pub struct Original {
    pub metadata: Metadata,
    pub status: Option<Status>,
}

impl Original {
    pub fn of(file: &File) -> io::Result<Self> {
        Ok(Self { metadata: file.metadata()?, status: Status::of(file) })
    }
}

/// Writing to it never fails: an error matters only if the text is committed.
pub struct Replacement<'a> {
    path: &'a Path,
    buffer: Vec<u8>,
    /// A file without a name, of which nothing is left if the process is killed.
    spool: io::Result<Option<File>>,
}

impl<'a> Replacement<'a> {
    pub fn new(path: &'a Path) -> Self {
        Self { path, buffer: Vec::new(), spool: Ok(None) }
    }

    fn spill(&mut self) {
        self.spool = std::mem::replace(&mut self.spool, Ok(None)).and_then(|spool| {
            let mut spool = match spool {
                Some(spool) => spool,
                None => tempfile::tempfile_in(folder(self.path))?,
            };
            spool.write_all(&self.buffer)?;
            Ok(Some(spool))
        });
        self.buffer.clear();
    }

    pub fn commit(mut self, before: &Original, backup_suffix: Option<&OsStr>) -> io::Result<()> {
        self.spill();
        let mut spool = self.spool?.ok_or(io::ErrorKind::NotFound)?;
        spool.rewind()?;
        let new = copy_beside(self.path, &mut spool)?;
        let backup = backup_suffix.map(|suffix| back_up(self.path, suffix)).transpose()?;
        let replaced = check_is_closed(self.path, backup.is_some())
            .and_then(|()| check_unchanged(self.path, before))
            .and_then(|()| new.persist(self.path).map_err(|failure| failure.error));
        if let (Err(_), Some(backup)) = (&replaced, backup) {
            let _the_first_error_matters = fs::remove_file(backup);
        }
        replaced.map(drop)
    }
}

impl Write for Replacement<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.buffer.extend_from_slice(bytes);
        if self.buffer.len() >= BUFFER_BYTES {
            self.spill();
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new("."))
}

/// A copy of `text` that is on the disk, with the attributes of the file at `path`.
fn copy_beside(path: &Path, text: &mut File) -> io::Result<NamedTempFile> {
    let mut copy = tempfile::Builder::new().prefix(".symbolize-").tempfile_in(folder(path))?;
    io::copy(text, copy.as_file_mut())?;
    copy_attributes(path, &copy)?;
    copy.as_file().sync_all()?;
    Ok(copy)
}

fn check_unchanged(path: &Path, before: &Original) -> io::Result<()> {
    let state = |file: &Metadata| (file.len(), file.modified().ok());
    if state(&fs::metadata(path)?) == state(&before.metadata)
        && before.status.is_none_or(|it| it.is_named_by(path))
    {
        return Ok(());
    }
    Err(io::Error::other("it changed while it was read; try again when its program has ended"))
}

fn back_up(path: &Path, suffix: &OsStr) -> io::Result<PathBuf> {
    let backup = PathBuf::from([path.as_os_str(), suffix].join(OsStr::new("")));
    // Not every file system has hard links. Neither way replaces a file.
    let made = fs::hard_link(path, &backup).or_else(|error| {
        if error.kind() == io::ErrorKind::AlreadyExists {
            return Err(error);
        }
        let copy = copy_beside(path, &mut File::open(path)?)?;
        copy.persist_noclobber(&backup)?;
        Ok(())
    });
    let name = backup.file_name().unwrap_or_default().display();
    match made {
        Ok(()) => Ok(backup),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            Err(io::Error::other(format!("{name} exists; move it away, or give another suffix")))
        }
        Err(error) => Err(io::Error::other(format!("cannot keep it as {name}: {error}"))),
    }
}
