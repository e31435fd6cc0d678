//! Gives a log's replacement all that the log has besides its text.

use std::fs::File;
use std::io;
use std::path::Path;

use tempfile::NamedTempFile;

/// Fails if anyone would gain access, or an attribute would be lost.
///
/// The time of the last change is kept too, since it is evidence of which build wrote the log.
pub fn copy_attributes(log: &Path, copy: &NamedTempFile) -> io::Result<()> {
    let (model, file) = (File::open(log)?, copy.as_file());
    let metadata = model.metadata()?;
    file.set_modified(metadata.modified()?)?;
    #[cfg(unix)]
    copy_owner(&metadata, file)?;
    #[cfg(unix)]
    let copied = copy_extended(&model, file);
    #[cfg(windows)]
    let copied = copy_access_list(log, copy.path());
    copied.map_err(|error| {
        io::Error::other(format!(
            "its access control list or its attributes cannot be kept: {error}"
        ))
    })?;
    file.set_permissions(metadata.permissions())
}

/// The owner is kept as far as this user may.
#[cfg(unix)]
fn copy_owner(model: &std::fs::Metadata, file: &File) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};

    let _checked_below = fchown(file, Some(model.uid()), Some(model.gid()))
        .or_else(|_| fchown(file, None, Some(model.gid())));
    let (of_group, of_others) = (model.mode() >> 3 & 0o7, model.mode() & 0o7);
    if file.metadata()?.gid() != model.gid() && of_group != of_others {
        return Err(io::Error::other(
            "you are not in its group, so another would get that one's rights",
        ));
    }
    Ok(())
}

/// Linux keeps an access control list as an extended attribute.
#[cfg(target_os = "linux")]
fn copy_extended(model: &File, file: &File) -> io::Result<()> {
    use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fremovexattr, fsetxattr};
    use rustix::io::Errno;

    const ACCESS_LIST: &[u8] = b"system.posix_acl_access";
    /// These vouch for the old text.
    const DIGESTS: [&[u8]; 2] = [b"security.ima", b"security.evm"];
    /// Neither a value nor the list of names can be longer.
    const MOST_BYTES: usize = 64 << 10;

    let (mut names, mut value, mut own) =
        (vec![0; MOST_BYTES], vec![0; MOST_BYTES], vec![0; MOST_BYTES]);
    let length = match flistxattr(model, &mut names[..]) {
        Err(Errno::NOTSUP) => return Ok(()),
        length => length?,
    };
    let mut names: Vec<&[u8]> = names[..length].split(|&byte| byte == 0).collect();
    names.retain(|name| !name.is_empty() && !DIGESTS.contains(name));
    // The list may take away the right to set the others.
    names.sort_by_key(|name| *name == ACCESS_LIST);
    // A new file gets the default list of its folder.
    if fgetxattr(file, ACCESS_LIST, &mut own[..]).is_ok() {
        fremovexattr(file, ACCESS_LIST)?;
    }
    for name in names {
        let length = fgetxattr(model, name, &mut value[..])?;
        // As a rule an SELinux label is right already, and may not be set.
        if !fgetxattr(file, name, &mut own[..]).is_ok_and(|it| own[..it] == value[..length]) {
            fsetxattr(file, name, &value[..length], XattrFlags::empty())?;
        }
    }
    Ok(())
}

#[cfg(target_os = "macos")]
fn copy_extended(model: &File, file: &File) -> io::Result<()> {
    use std::os::fd::AsRawFd;

    let (from, to, parts) =
        (model.as_raw_fd(), file.as_raw_fd(), libc::COPYFILE_ACL | libc::COPYFILE_XATTR);
    // SAFETY: both files are open, and the state may be null.
    if unsafe { libc::fcopyfile(from, to, std::ptr::null_mut(), parts) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}

#[cfg(all(unix, not(any(target_os = "linux", target_os = "macos"))))]
fn copy_extended(_: &File, _: &File) -> io::Result<()> {
    Ok(())
}

#[cfg(windows)]
fn copy_access_list(model: &Path, file: &Path) -> io::Result<()> {
    use std::os::windows::ffi::OsStrExt;

    use windows_sys::Win32::Security::{
        DACL_SECURITY_INFORMATION, GetFileSecurityW, SetFileSecurityW,
    };

    /// A list is at most 64 KiB long.
    const MOST_BYTES: u32 = 128 << 10;
    let wide = |path: &Path| path.as_os_str().encode_wide().chain([0]).collect::<Vec<u16>>();
    let (model, file) = (wide(model), wide(file));
    let (mut room, mut length) = (vec![0_u32; MOST_BYTES as usize / 4], 0);
    let (list, part) = (room.as_mut_ptr().cast(), DACL_SECURITY_INFORMATION);
    // SAFETY: both names end in a zero, and `list` is aligned and has the size that is given.
    let has_failed = unsafe {
        // A file system that has no lists fails to give one.
        GetFileSecurityW(model.as_ptr(), part, list, MOST_BYTES, &raw mut length) != 0
            && SetFileSecurityW(file.as_ptr(), part, list) == 0
    };
    if has_failed { Err(io::Error::last_os_error()) } else { Ok(()) }
}
