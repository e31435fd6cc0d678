//! Paths as reports show them: tidy, and from the working folder.

use std::path::{Path, PathBuf};

use crate::util::text::{is_absolute, is_windows_path};

/// The names of the working folder, each with its last slash.
pub(super) fn working_folders() -> Vec<String> {
    let current = std::env::current_dir().ok();
    // The shell's name for it may lead through a link, and compilers record that name.
    let resolved = |path: &Path| path.canonicalize().ok();
    let by_shell = std::env::var_os("PWD").map(PathBuf::from);
    let by_shell = by_shell.filter(|path| resolved(path) == current.as_deref().and_then(resolved));
    let name = |path: PathBuf| Some(tidy(path.to_str()?).trim_end_matches('/').to_owned() + "/");
    let mut names: Vec<String> = current.into_iter().chain(by_shell).filter_map(name).collect();
    // Bazel builds in a sandbox, and records this name for the workspace.
    names.push("/proc/self/cwd/".into());
    names
}

/// `path` with forward slashes, and without `.` and `..` where they can go.
pub(super) fn tidy(path: &str) -> String {
    let is_windows = cfg!(windows) || is_windows_path(path.as_bytes());
    let path = if is_windows { path.replace('\\', "/") } else { path.to_owned() };
    let is_rooted = is_absolute(path.as_bytes());
    let mut parts: Vec<&str> = Vec::new();
    for (index, part) in path.split('/').enumerate() {
        match part {
            "" if index == 0 => parts.push(part),
            "" | "." => {}
            ".." if is_rooted && parts.len() == 1 => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
