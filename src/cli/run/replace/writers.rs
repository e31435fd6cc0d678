//! Whether a program still has a log open for writing.
//!
//! Such a program would go on writing to the old file after the log was replaced. Writing the new
//! text into the old file would be no better: the program's next line would land in the middle of it.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::Duration;

/// A program that is just ending, such as the `tee` of `app > >(tee log)`, is waited for this long.
const TRIES: u32 = 10;
const BETWEEN_TRIES: Duration = Duration::from_millis(20);

#[derive(Debug, PartialEq, Eq)]
enum Writers {
    None,
    Some,
    /// The log is another user's, whose programs this user cannot see.
    #[cfg(unix)]
    Hidden,
}

/// `has_backup` says that the old file stays under another name, with whatever is still written to it.
pub fn check_is_closed(path: &Path, has_backup: bool) -> io::Result<()> {
    let mut found = writers(path)?;
    for _ in 1..TRIES {
        if found == Writers::Some {
            std::thread::sleep(BETWEEN_TRIES);
            found = writers(path)?;
        }
    }
    if found == Writers::Some {
        let problem = "a program still has it open for writing; try again when that has ended";
        return Err(io::Error::other(problem));
    }
    if found != Writers::None && !has_backup {
        return Err(io::Error::other(
            "it is another user's, whose program may still be writing it; run as that user, or keep the old file with --in-place=.orig",
        ));
    }
    Ok(())
}

#[cfg(unix)]
fn writers(path: &Path) -> io::Result<Writers> {
    use std::os::unix::fs::MetadataExt;

    let file = File::open(path)?;
    #[cfg(target_os = "linux")]
    if let Some(writers) = by_lease(&file) {
        return Ok(writers);
    }
    if by_lsof(path) {
        return Ok(Writers::Some);
    }
    // SAFETY: it takes no argument, and cannot fail.
    let user = unsafe { libc::geteuid() };
    Ok(if user == 0 || user == file.metadata()?.uid() { Writers::None } else { Writers::Hidden })
}

/// Linux grants a read lease only while nobody has the file open for writing, be it in another
/// container. `None` if this user or this file system has no leases.
#[cfg(target_os = "linux")]
fn by_lease(file: &File) -> Option<Writers> {
    use std::os::fd::AsRawFd;

    const F_SETSIG: libc::c_int = 10;
    /// NFS, CIFS and SMB2 also refuse a lease whenever their server has not granted one.
    const REMOTE: [u32; 3] = [0x6969, 0xff53_4d42, 0xfe53_4d42];
    if REMOTE.contains(&(rustix::fs::fstatfs(file).ok()?.f_type as u32)) {
        return None;
    }
    // SAFETY: the file is open, and each command takes a number.
    let is_granted = unsafe {
        // The lease ends when the file is closed. A writer who comes before then causes a signal,
        // and unlike the usual one, this one does not end the process.
        libc::fcntl(file.as_raw_fd(), F_SETSIG, libc::SIGURG) == 0
            && libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_RDLCK) == 0
    };
    if is_granted {
        return Some(Writers::None);
    }
    (io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock).then_some(Writers::Some)
}

/// macOS always has `lsof`. It prints `aw` or `au` for each descriptor that can write.
#[cfg(unix)]
fn by_lsof(path: &Path) -> bool {
    let program = if cfg!(target_os = "macos") { "/usr/sbin/lsof" } else { "lsof" };
    let listing =
        std::process::Command::new(program).args(["-wnP", "-Fa", "--"]).arg(path).output();
    listing.is_ok_and(|it| {
        it.stdout.split(|&byte| byte == b'\n').any(|it| matches!(it, b"aw" | b"au"))
    })
}

/// Windows does not open a file for a reader who will not share it with the writers that it has.
#[cfg(windows)]
fn writers(path: &Path) -> io::Result<Writers> {
    use std::os::windows::fs::OpenOptionsExt;

    use windows_sys::Win32::Storage::FileSystem::{FILE_SHARE_DELETE, FILE_SHARE_READ};

    const SHARING_VIOLATION: i32 = 32;
    match File::options().read(true).share_mode(FILE_SHARE_READ | FILE_SHARE_DELETE).open(path) {
        Err(error) if error.raw_os_error() == Some(SHARING_VIOLATION) => Ok(Writers::Some),
        opened => opened.map(|_| Writers::None),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    #[cfg(unix)]
    #[ignore = "needs lsof"]
    fn lsof_tells_a_writer_from_a_reader() {
        let (writer, path) = tempfile::NamedTempFile::new().unwrap().into_parts();
        let _reader = super::File::open(&path).unwrap();
        assert!(super::by_lsof(&path));
        drop(writer);
        // A child that another test is starting holds a copy of the descriptor for a moment.
        assert!((0..20).any(|_| !super::by_lsof(&path)));
    }
}
