//! The bytes of a file that a log or a binary named.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use bytes::Bytes;

use crate::util::mapping::MappedFile;

/// Maps a regular file. Anything else is refused unopened, since opening a FIFO blocks.
pub fn map_file(path: &Path) -> io::Result<Bytes> {
    let metadata = fs::metadata(path)?;
    if metadata.is_dir() {
        return Err(io::Error::other("it is a folder"));
    } else if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    } else if metadata.len() == 0 {
        return Err(io::Error::other("it is empty"));
    }
    map_open_file(&File::open(path)?)
}

pub fn map_open_file(file: &File) -> io::Result<Bytes> {
    MappedFile::new(file).map(Bytes::from_owner)
}

/// `size` bytes from `offset`, if `bytes` has them all.
pub fn part(bytes: &Bytes, offset: u64, size: u64) -> Option<Bytes> {
    let start = usize::try_from(offset).ok()?;
    let end = start.checked_add(usize::try_from(size).ok()?)?;
    (end <= bytes.len()).then(|| bytes.slice(start..end))
}

/// A handle on a mapped file, by which its pages can be taken out of this process's resident memory.
/// They stay in the system's cache, and come back when they are read. The default one does nothing.
#[derive(Clone, Default)]
pub struct Pages(Bytes);

impl Pages {
    /// # Safety
    ///
    /// `mapped` is what `map_open_file` returned. Other memory would lose its contents.
    pub unsafe fn of(mapped: Bytes) -> Self {
        Self(mapped)
    }

    pub fn release(&self) {
        self.release_part(&self.0);
    }

    #[cfg(target_os = "linux")]
    pub fn release_part(&self, part: &[u8]) {
        if self.0.as_ptr_range().contains(&part.as_ptr()) {
            let skew = part.as_ptr().addr() % rustix::param::page_size();
            let start = part.as_ptr().wrapping_sub(skew).cast_mut().cast();
            let advice = rustix::mm::Advice::LinuxDontNeed;
            // SAFETY: a mapping starts on a page, and this one is of a file and is never written to.
            let _only_a_hint = unsafe { rustix::mm::madvise(start, skew + part.len(), advice) };
        }
    }

    #[cfg(not(target_os = "linux"))]
    pub fn release_part(&self, _: &[u8]) {}
}
