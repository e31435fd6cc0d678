//! Puts a download into a cache whole or not at all, and keeps debuginfod's record of misses.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Seek};
use std::path::Path;

use super::error::FetchError;
use crate::model::servers::Wanted;
use crate::symbols::image::{Image, map_file, map_open_file};

/// elfutils' default for its control file `cache_miss_s`.
const MISS_SECONDS: u64 = 600;

fn make_folder(folder: &Path) -> io::Result<&Path> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    Ok(folder)
}

/// Other tools trust the cache, so a file must be what its name there says.
fn check(bytes: &bytes::Bytes, wanted: &Wanted<'_>) -> Result<(), FetchError> {
    let images = Image::parse(Path::new(""), bytes)?;
    let image = images.iter().find(|it| it.has_id(wanted.id())).ok_or(FetchError::OtherBuild)?;
    // The debug file of a program that was built without `-g` has only its symbols.
    let is_debug_file = image.has_lines() || (image.has_all_symbols && !image.code.has_bytes());
    match wanted {
        Wanted::DebugFile(_) if !is_debug_file => Err(FetchError::Stripped),
        Wanted::Executable(_) if !image.code.has_bytes() => Err(FetchError::NoCode),
        _ => Ok(()),
    }
}

pub fn holds(target: &Path, wanted: &Wanted<'_>) -> bool {
    map_file(target).is_ok_and(|bytes| check(&bytes, wanted).is_ok())
}

/// Keeps what `download` writes as `target` in the cache at `root`, if it is the file that is wanted.
/// Until then the file has no name, so nothing is left of it if the process is killed.
pub fn store(
    root: &Path,
    target: &Path,
    wanted: &Wanted<'_>,
    download: impl FnOnce(&mut File) -> Result<(), FetchError>,
) -> Result<(), FetchError> {
    // The whole error would name the temporary file, which means nothing to the user.
    let unwritable = |error: io::Error| FetchError::Unwritable {
        path: target.into(),
        error: error.kind().into(),
    };
    let mut file = make_folder(root).and_then(tempfile::tempfile_in).map_err(unwritable)?;
    download(&mut file)?;
    check(&map_open_file(&file).unwrap_or_default(), wanted)?;
    give_name(file, target).map_err(unwritable)
}

fn give_name(mut file: File, target: &Path) -> io::Result<()> {
    let folder = make_folder(target.parent().unwrap_or(target))?;
    #[cfg(target_os = "linux")]
    {
        use std::os::fd::AsRawFd;

        use rustix::fs::{AtFlags, CWD, linkat};
        file.sync_all()?;
        let _as_a_rule_there_is_none = fs::remove_file(target);
        let nameless = format!("/proc/self/fd/{}", file.as_raw_fd());
        if linkat(CWD, nameless, CWD, target, AtFlags::SYMLINK_FOLLOW).is_ok() {
            return Ok(());
        }
    }
    // Elsewhere, a file without a name cannot be given one.
    let mut copy = tempfile::NamedTempFile::new_in(folder)?;
    file.rewind()?;
    io::copy(&mut file, copy.as_file_mut())?;
    copy.as_file().sync_all()?;
    copy.persist(target)?;
    Ok(())
}

/// elfutils notes a miss as an empty file, which counts for as long as `cache_miss_s` says.
pub fn is_recent_miss(root: &Path, target: &Path) -> bool {
    if let Ok(metadata) = target.metadata()
        && metadata.len() == 0
        && let Ok(modified) = metadata.modified()
        && let Ok(age) = modified.elapsed()
    {
        let setting = fs::read_to_string(root.join("cache_miss_s")).unwrap_or_default();
        return age.as_secs() < setting.trim().parse().unwrap_or(MISS_SECONDS);
    }
    false
}

pub fn remember_miss(target: &Path) {
    if target.metadata().is_ok_and(|it| it.len() == 0) {
        let _made_anew_below = fs::remove_file(target);
    }
    let _asked_again_next_time =
        make_folder(target.parent().unwrap_or(target)).and_then(|_| File::create_new(target));
}
