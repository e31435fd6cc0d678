//! Puts a download into a cache whole or not at all, and keeps debuginfod's record of misses.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::path::Path;

use super::error::FetchError;
use crate::model::frame::BuildId;
use crate::symbols::image::{Image, map_file, map_open_file};

/// elfutils' default for its control file `cache_miss_s`.
const MISS_SECONDS: u64 = 600;

fn make_folder_for(target: &Path) -> io::Result<&Path> {
    let (mut builder, folder) = (DirBuilder::new(), target.parent().unwrap_or(target));
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).map(|()| folder)
}

fn check(bytes: &bytes::Bytes, id: &BuildId) -> Result<(), FetchError> {
    let has_id = Image::parse(Path::new(""), bytes)?.iter().any(|image| image.has_id(id));
    if has_id { Ok(()) } else { Err(FetchError::OtherBuild) }
}

pub fn holds(target: &Path, id: &BuildId) -> bool {
    map_file(target).is_ok_and(|bytes| check(&bytes, id).is_ok())
}

/// Keeps what `download` writes as `target`, if it is a file with `id`.
pub fn store(
    target: &Path,
    id: &BuildId,
    download: impl FnOnce(&mut File) -> Result<(), FetchError>,
) -> Result<(), FetchError> {
    // The whole error would name the temporary file, which means nothing to the user.
    let unwritable = |error: io::Error| FetchError::Unwritable {
        path: target.into(),
        error: error.kind().into(),
    };
    let folder = make_folder_for(target).map_err(unwritable)?;
    let outcome =
        tempfile::NamedTempFile::new_in(folder).map_err(unwritable).and_then(|mut file| {
            download(file.as_file_mut())?;
            check(&map_open_file(file.as_file()).unwrap_or_default(), id)?;
            file.as_file().sync_all().map_err(unwritable)?;
            file.persist(target).map(drop).map_err(|it| unwritable(it.error))
        });
    if outcome.is_err() {
        let _only_if_empty = fs::remove_dir(folder);
    }
    outcome
}

/// elfutils notes a miss as an empty file, which counts for as long as `cache_miss_s` says.
pub fn is_recent_miss(root: &Path, target: &Path) -> bool {
    let age = target
        .metadata()
        .ok()
        .filter(|it| it.len() == 0)
        .and_then(|it| it.modified().ok()?.elapsed().ok());
    let seconds =
        || fs::read_to_string(root.join("cache_miss_s")).ok().and_then(|it| it.trim().parse().ok());
    age.is_some_and(|age| age.as_secs() < seconds().unwrap_or(MISS_SECONDS))
}

pub fn remember_miss(target: &Path) {
    if target.metadata().is_ok_and(|it| it.len() == 0) {
        let _made_anew_below = fs::remove_file(target);
    }
    let _asked_again_next_time = make_folder_for(target).and_then(|_| File::create_new(target));
}
