//! The paths that have been looked at, and what was there, so that a change can be noticed.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use foldhash::HashMap;

use crate::util::parallel::lock;
use crate::util::{limits, mapping};

#[derive(PartialEq, Eq)]
struct Stamp {
    length: u64,
    modified: Option<SystemTime>,
    inode: u64,
    /// When the inode last changed. No tool can set that, as it can a file's own time.
    changed: (i64, i64),
}

pub struct Watched {
    /// `None` where there was no file.
    stamps: Mutex<HashMap<PathBuf, Option<Stamp>>>,
    /// How many mapped files had been truncated when the watching began.
    truncations: u64,
}

impl Default for Watched {
    fn default() -> Self {
        Self { stamps: Mutex::default(), truncations: mapping::truncations() }
    }
}

impl Watched {
    /// To be called before the file is opened.
    pub fn add(&self, path: &Path) {
        let mut stamps = lock(&self.stamps);
        if !stamps.contains_key(path) {
            let stamp = stamp(path);
            // A log can name any number of files that are not there.
            let room = limits::OPEN_FILES * if stamp.is_some() { 4 } else { 1 };
            if stamps.len() < room && path.as_os_str().len() <= limits::PATH_BYTES {
                stamps.insert(path.to_owned(), stamp);
            }
        }
    }

    pub fn has_changed(&self) -> bool {
        self.truncations != mapping::truncations()
            || lock(&self.stamps).iter().any(|(path, known)| stamp(path) != *known)
    }

    /// Names a file whose bytes have changed under its mapping. One that has been removed, or
    /// replaced by a new file, keeps its bytes there.
    pub fn overwritten(&self) -> Option<String> {
        for (path, known) in lock(&self.stamps).iter() {
            if let Some(known) = known
                && let Some(now) = stamp(path)
                && now.inode == known.inode
                && (now.length, now.modified) != (known.length, known.modified)
                && mapping::is_mapped(now.inode)
            {
                return Some(path.display().to_string());
            }
        }
        (self.truncations != mapping::truncations()).then(|| "a binary".into())
    }

    /// Goes on watching the files of `earlier` that are gone, since a linker may be about to write them.
    pub fn inherit(&self, earlier: &Self) {
        lock(&earlier.stamps).keys().filter(|path| !path.exists()).for_each(|path| self.add(path));
    }
}

fn stamp(path: &Path) -> Option<Stamp> {
    let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    #[cfg(unix)]
    let changed = {
        use std::os::unix::fs::MetadataExt;
        (metadata.ctime(), metadata.ctime_nsec())
    };
    #[cfg(not(unix))]
    let changed = (0, 0);
    let (length, modified) = (metadata.len(), metadata.modified().ok());
    Some(Stamp { length, modified, inode: mapping::inode(&metadata), changed })
}
