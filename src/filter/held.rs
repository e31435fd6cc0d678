//! The bytes that have been read but not yet written, and the changes to be made to them.

use std::io::{self, Write};
use std::ops::Range;

/// Positions count from the start of the log.
pub struct Edit {
    pub range: Range<u64>,
    pub text: Vec<u8>,
}

#[derive(Default)]
pub struct Held {
    /// Only the first `length` bytes are the log's; the rest is room to read into.
    buffer: Vec<u8>,
    length: usize,
    /// The position of the buffer's first byte.
    start: u64,
    pub written: u64,
    pub edits: Vec<Edit>,
}

impl Held {
    pub fn end(&self) -> u64 {
        self.start + self.length as u64
    }

    pub fn get(&self, range: Range<u64>) -> &[u8] {
        &self.buffer[(range.start - self.start) as usize..(range.end - self.start) as usize]
    }

    pub fn fill(
        &mut self,
        room: usize,
        read: impl FnOnce(&mut [u8]) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let end = self.length + room;
        if self.buffer.len() < end {
            self.buffer.resize(end, 0);
        }
        let count = read(&mut self.buffer[self.length..end])?;
        self.length += count;
        Ok(count)
    }

    /// Writes what comes before `end`, with its edits.
    pub fn write_until(&mut self, end: u64, output: &mut dyn Write) -> io::Result<()> {
        let mut edits = std::mem::take(&mut self.edits);
        edits.sort_by_key(|edit| edit.range.start);
        let due = edits.partition_point(|edit| {
            edit.range.start < end || edit.range.end == end && end == self.end()
        });
        for edit in edits.drain(..due) {
            // What a pause has already let out cannot be changed.
            if edit.range.start >= self.written {
                output.write_all(self.get(self.written..edit.range.start))?;
                output.write_all(&edit.text)?;
                self.written = edit.range.end;
            }
        }
        self.edits = edits;
        if self.written < end {
            output.write_all(self.get(self.written..end))?;
            self.written = end;
        }
        Ok(())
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
