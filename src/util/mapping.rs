//! Maps files into memory, and keeps the process alive when one is truncated, as `cp` does to the
//! file that it overwrites.
//!
//! To read a page past a file's end raises `SIGBUS`. The handler puts zeros in the place of the whole
//! mapping, and the reading goes on as it would in a damaged file. Whoever installs the handler has
//! to throw away what was read meanwhile, and learns of that from `truncations`.

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use memmap2::Mmap;

use super::parallel::lock;

/// Each mapping's length and inode, by its address. No mapped byte is read while this is locked, so
/// the handler never finds it held by its own thread.
static MAPPINGS: Mutex<BTreeMap<usize, (usize, u64)>> = Mutex::new(BTreeMap::new());
static TRUNCATIONS: AtomicU64 = AtomicU64::new(0);

/// How many mappings have become zeros so far.
pub fn truncations() -> u64 {
    TRUNCATIONS.load(Ordering::SeqCst)
}

pub fn is_mapped(inode: u64) -> bool {
    lock(&MAPPINGS).values().any(|&(_, own)| own == inode)
}

#[cfg(unix)]
pub fn inode(metadata: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(metadata)
}

/// It is not known here, so all files count as one.
#[cfg(not(unix))]
pub fn inode(_: &Metadata) -> u64 {
    0
}

/// A mapping that the handler knows.
pub struct MappedFile(Mmap);

impl MappedFile {
    pub fn new(file: &File) -> io::Result<Self> {
        let inode = inode(&file.metadata()?);
        // SAFETY: sound while no other process changes the file. If one does, its bytes are read as
        // those of a damaged file, and `Watched` says that what came of them is void.
        let map = unsafe { Mmap::map(file) }?;
        lock(&MAPPINGS).insert(map.as_ptr().addr(), (map.len(), inode));
        Ok(Self(map))
    }
}

impl AsRef<[u8]> for MappedFile {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for MappedFile {
    fn drop(&mut self) {
        lock(&MAPPINGS).remove(&self.0.as_ptr().addr());
    }
}

/// Installs the handler, which only the owner of a process may do. Windows needs none, since it lets
/// nobody truncate a mapped file.
#[cfg(feature = "cli")]
pub fn survive_truncation() {
    #[cfg(unix)]
    // SAFETY: zeros are a valid `sigaction`, and the handler has the form that `SA_SIGINFO` asks for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_bus_error as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGBUS, &raw const action, std::ptr::null_mut());
    }
}

#[cfg(all(unix, feature = "cli"))]
extern "C" fn on_bus_error(signal: libc::c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    // SAFETY: the system passes a valid `siginfo_t`.
    let address = unsafe { (*info).si_addr() };
    let mappings = lock(&MAPPINGS);
    let mapping = mappings.range(..=address.addr()).next_back();
    if let Some((&start, &(length, _))) =
        mapping.filter(|&(start, (length, _))| address.addr() - start < *length)
    {
        // It is counted first, since another thread may read the zeros at once.
        TRUNCATIONS.fetch_add(1, Ordering::SeqCst);
        let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANON;
        // SAFETY: the range is a mapping of ours, which stays one while `mappings` is held.
        let zeros =
            unsafe { libc::mmap(address.with_addr(start), length, libc::PROT_READ, flags, -1, 0) };
        if zeros != libc::MAP_FAILED {
            return;
        }
    }
    // SAFETY: both calls are allowed in a handler. The process ends as it would without one.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
