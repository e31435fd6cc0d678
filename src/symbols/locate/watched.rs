//! The paths that have been looked at, and what was there, so that a change can be noticed.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use foldhash::HashMap;

use crate::util::limits;
use crate::util::parallel::lock;

/// A file's size and times, or `None` if there is none.
type Stamp = Option<(u64, Option<SystemTime>, Identity)>;

/// Its inode, and when that last changed. No tool can set either, as it can a file's own time.
type Identity = (u64, i64, i64);

#[derive(Default)]
pub struct Watched(Mutex<HashMap<PathBuf, Stamp>>);

impl Watched {
    /// To be called before the file is opened.
    pub fn add(&self, path: &Path) {
        let mut stamps = lock(&self.0);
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
        lock(&self.0).iter().any(|(path, known)| stamp(path) != *known)
    }

    /// Goes on watching the files of `earlier` that are gone, since a linker may be about to write them.
    pub fn inherit(&self, earlier: &Self) {
        lock(&earlier.0).keys().filter(|path| !path.exists()).for_each(|path| self.add(path));
    }
}

fn stamp(path: &Path) -> Stamp {
    let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    #[cfg(unix)]
    let identity = {
        use std::os::unix::fs::MetadataExt;
        (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
    };
    #[cfg(not(unix))]
    let identity = Identity::default();
    Some((metadata.len(), metadata.modified().ok(), identity))
}
