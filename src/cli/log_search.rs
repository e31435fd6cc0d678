//! `--logs`: finds the logs in a folder.

use std::path::Path;

use walkdir::WalkDir;

use super::config::Log;
use super::failure::Failure;
use super::magic::is_text;
use crate::symbols::archive::{is_archive, unpacked_head};
use crate::util::limits;

/// The text files and the archives at `root`, in the order of their names. Links in it are not followed.
pub fn logs_in(root: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<Log>, Failure> {
    let mut logs = Vec::new();
    for (count, entry) in WalkDir::new(root).sort_by_file_name().into_iter().enumerate() {
        if count > limits::FOLDER_ENTRIES {
            return Err(Failure::reading(
                root.display(),
                format!("it has more than {} entries", limits::FOLDER_ENTRIES),
            ));
        }
        let entry = entry.map_err(|error| {
            let path = error.path().unwrap_or(root).display().to_string();
            Failure::reading(path, error.io_error().map_or(error.to_string(), ToString::to_string))
        })?;
        let path = entry.path();
        if (entry.path_is_symlink() && entry.depth() > 0) || !path.is_file() || !is_wanted(path) {
            continue;
        }
        // Reading a file that cannot be opened will say so.
        match unpacked_head(path) {
            Ok(_) if path.metadata().is_ok_and(|it| it.len() == 0) => {}
            Ok(head) if !is_text(&head) => {
                logs.extend(is_archive(path).then(|| Log::Archive(path.into())))
            }
            _ => logs.push(Log::File(path.into())),
        }
    }
    Ok(logs)
}
