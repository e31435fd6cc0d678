//! How much one archive may unpack to, so that a small file cannot cause endless work.

use std::cell::{Cell, OnceCell};
use std::io::{self, Read};

use super::entry::Repeating;
use crate::util::limits;

pub struct Budget {
    most: u64,
    /// `most` is what the archive's own size allows, and not a smaller bound.
    is_by_ratio: bool,
    unpacked: Cell<u64>,
    members: Cell<u64>,
    path_bytes: Cell<u64>,
    exceeded: OnceCell<String>,
}

impl Budget {
    /// For a file of `size` bytes, of which no more than `bound` are to be unpacked.
    pub fn new(size: u64, bound: Option<u64>) -> Self {
        let by_ratio =
            size.saturating_mul(limits::UNPACKING_RATIO).saturating_add(limits::UNPACKED_BYTES);
        let most = by_ratio.min(bound.unwrap_or(u64::MAX));
        Self {
            most,
            is_by_ratio: most == by_ratio,
            unpacked: Cell::new(0),
            members: Cell::new(0),
            path_bytes: Cell::new(0),
            exceeded: OnceCell::new(),
        }
    }

    pub fn unpacked(&self) -> u64 {
        self.unpacked.get()
    }

    /// Which limit has been passed. After that, nothing more is read.
    pub fn exceeded(&self) -> Option<&str> {
        self.exceeded.get().map(String::as_str)
    }

    /// Fails if `bytes` more would be too many.
    pub fn expect(&self, bytes: u64) -> io::Result<()> {
        if self.unpacked.get().saturating_add(bytes) <= self.most {
            return Ok(());
        }
        if !self.is_by_ratio {
            let limit = "it is past the limit for archives that only lie in a folder";
            return Err(self.exceed(format!("{limit}; pass it as an operand")));
        }
        let limit =
            format!("{} MiB and {} times", limits::UNPACKED_BYTES >> 20, limits::UNPACKING_RATIO);
        Err(self.exceed(format!("it unpacks to more than the limit, {limit} its own size")))
    }

    /// Counts `bytes` as unpacked.
    pub fn spend(&self, bytes: u64) -> io::Result<()> {
        self.unpacked.update(|sum| sum.saturating_add(bytes));
        self.expect(0)
    }

    pub fn add_member(&self, path_bytes: usize) -> io::Result<()> {
        self.members.update(|count| count + 1);
        self.path_bytes.update(|sum| sum + path_bytes as u64);
        if self.members.get() > limits::MEMBERS || self.path_bytes.get() > limits::MEMBER_PATH_BYTES
        {
            return Err(self.exceed("it has more members than the limit".into()));
        }
        Ok(())
    }

    /// The first limit to be passed is the one that every later error names.
    fn exceed(&self, limit: String) -> io::Error {
        io::Error::other(self.exceeded.get_or_init(|| limit).clone())
    }

    /// Counts what `unpacker` gives. Once that has failed, every read fails in the same way.
    pub fn counting<R: Read>(&self, unpacker: R) -> impl Read {
        Counted(Repeating::new(unpacker), self)
    }
}

struct Counted<'a, R>(R, &'a Budget);

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(room)?;
        self.1.spend(count as u64)?;
        Ok(count)
    }
}
