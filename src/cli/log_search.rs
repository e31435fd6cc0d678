//! `--logs`: finds the logs in a folder, and those that cannot be read.

use std::path::{Path, PathBuf};

use foldhash::HashSet;
use walkdir::WalkDir;

use super::backups::is_backup;
use super::config::Log;
use super::failure::Failure;
use super::magic::{has_log_name, is_text, why_skipped};
use crate::dump::is_dump;
use crate::symbols::archive::{is_archive, unpacked_head};
use crate::triage::output::html;
use crate::util::limits;

#[derive(Default)]
pub struct FoundLogs {
    /// The text files, the dumps and the archives, in the order of their names.
    pub logs: Vec<Log>,
    /// What may hold a log and is left out, each with the cause.
    pub skipped: Vec<Failure>,
}

/// Links in `root` are not followed. One that leads into any of `roots` needs no word, since those are all read.
pub fn logs_in(
    root: &Path,
    roots: &[PathBuf],
    is_wanted: impl Fn(&Path) -> bool,
) -> Result<FoundLogs, Failure> {
    let roots: Vec<PathBuf> = roots.iter().filter_map(|root| root.canonicalize().ok()).collect();
    let mut found = FoundLogs::default();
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
        if !is_wanted(path) {
            continue;
        }
        let is_link = entry.path_is_symlink() && entry.depth() > 0;
        if is_link && leads_to_other_logs(path, &roots) {
            let cause =
                "it is a symbolic link, and those are not followed; give it a --logs of its own";
            found.skipped.push(Failure::reading(path.display(), cause));
        } else if !is_link && path.is_file() {
            found.add(path);
        }
    }
    found.drop_backups();
    Ok(found)
}

fn leads_to_other_logs(link: &Path, roots: &[PathBuf]) -> bool {
    match link.canonicalize() {
        Ok(target) if roots.iter().any(|root| target.starts_with(root)) => false,
        Ok(target) if target.is_dir() => true,
        Ok(target) => unpacked_head(&target).is_ok_and(|head| {
            (is_text(&head) && !head.is_empty())
                || is_dump(&head)
                || why_skipped(link, &head).is_some()
                || is_archive(&target)
        }),
        Err(_) => has_log_name(link),
    }
}

impl FoundLogs {
    fn add(&mut self, path: &Path) {
        let Ok(head) = unpacked_head(path) else {
            // Reading it will say what is wrong.
            self.logs.push(Log::File(path.into()));
            return;
        };
        let is_empty = path.metadata().is_ok_and(|it| it.len() == 0);
        if is_empty || head.starts_with(html::START.as_bytes()) {
            return;
        }
        if is_dump(&head) || is_text(&head) {
            self.logs.push(Log::File(path.into()));
        } else if is_archive(path) {
            self.logs.push(Log::Archive(path.into()));
        } else if let Some(cause) = why_skipped(path, &head) {
            self.skipped.push(Failure::reading(path.display(), cause));
        }
    }

    fn drop_backups(&mut self) {
        let files = self.logs.iter().filter_map(Log::file);
        let paths: HashSet<&Path> = files.clone().collect();
        let backups: HashSet<PathBuf> =
            files.filter(|path| is_backup(path, &paths)).map(Into::into).collect();
        self.logs.retain(|log| log.file().is_none_or(|path| !backups.contains(path)));
    }
}
