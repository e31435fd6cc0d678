//! The bytes that have been read and are still needed. Positions count from the log's start.

use std::io;
use std::ops::Range;

#[derive(Default)]
pub struct LineBuffer {
    /// Only the first `length` bytes are the log's; the rest is room to read into.
    buffer: Vec<u8>,
    length: usize,
    /// The position of the buffer's first byte.
    start: u64,
}

impl LineBuffer {
    pub fn end(&self) -> u64 {
        self.start + self.length as u64
    }

    pub fn get(&self, range: Range<u64>) -> &[u8] {
        &self.buffer[(range.start - self.start) as usize..(range.end - self.start) as usize]
    }

    /// All that it holds.
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[..self.length]
    }

    pub fn append(&mut self, bytes: &[u8]) {
        self.room(bytes.len()).copy_from_slice(bytes);
        self.length += bytes.len();
    }

    fn room(&mut self, size: usize) -> &mut [u8] {
        let end = self.length + size;
        if self.buffer.len() < end {
            self.buffer.resize(end, 0);
        }
        &mut self.buffer[self.length..end]
    }

    pub fn fill(
        &mut self,
        room: usize,
        read: impl FnOnce(&mut [u8]) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let count = read(self.room(room))?;
        self.length += count;
        Ok(count)
    }

    pub fn forget_until(&mut self, position: u64) {
        let count = (position - self.start) as usize;
        if count > 0 {
            self.buffer.copy_within(count..self.length, 0);
            self.length -= count;
            self.start = position;
        }
    }
}
