//! The bytes that have been read and are still needed. Positions count from the log's start.

use std::io;
use std::ops::Range;

/// The room that a block has before its bytes. Few reports are longer.
const HEADROOM: usize = 16 << 10;

#[derive(Default)]
pub struct LineBuffer {
    buffer: Vec<u8>,
    /// The part of `buffer` that is the log's. The rest is room to read into.
    held: Range<usize>,
    /// The position of the first byte that it holds.
    start: u64,
}

impl LineBuffer {
    pub fn end(&self) -> u64 {
        self.start + self.held.len() as u64
    }

    pub fn get(&self, range: Range<u64>) -> &[u8] {
        &self.bytes()[(range.start - self.start) as usize..(range.end - self.start) as usize]
    }

    /// All that it holds.
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.held.clone()]
    }

    pub fn append(&mut self, bytes: &[u8]) {
        self.room(bytes.len()).copy_from_slice(bytes);
        self.held.end += bytes.len();
    }

    fn room(&mut self, size: usize) -> &mut [u8] {
        // Moving no more than has been forgotten keeps the time linear, however much is held.
        if self.held.start > HEADROOM + self.held.len() {
            self.buffer.copy_within(self.held.clone(), 0);
            self.held = 0..self.held.len();
        }
        let end = self.held.end + size;
        if self.buffer.len() < end {
            self.buffer.resize(end, 0);
        }
        &mut self.buffer[self.held.end..end]
    }

    pub fn fill(
        &mut self,
        room: usize,
        read: impl FnOnce(&mut [u8]) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let count = read(self.room(room))?;
        self.held.end += count;
        Ok(count)
    }

    pub fn forget_until(&mut self, position: u64) {
        self.held.start += (position - self.start) as usize;
        self.start = position;
    }

    /// Moves its bytes from the index `at` on into `next`, in place of what that holds.
    pub fn split_into(&mut self, at: usize, next: &mut Self) {
        next.buffer.resize(next.buffer.len().max(HEADROOM), 0);
        next.held = HEADROOM..HEADROOM;
        next.append(&self.bytes()[at..]);
        self.held.end = self.held.start + at;
    }

    /// Appends the bytes of `block`, and then calls `work`, which is likely to forget most of them.
    ///
    /// So they are not copied if it can be helped. The few that this holds go before them instead.
    pub fn continue_with<T>(&mut self, block: &mut Self, work: impl FnOnce(&mut Self) -> T) -> T {
        let Some(first) = block.held.start.checked_sub(self.held.len()) else {
            self.append(block.bytes());
            return work(self);
        };
        let own = block.held.clone();
        block.buffer[first..own.start].copy_from_slice(self.bytes());
        (block.held.start, block.start) = (first, self.start);
        let result = work(block);
        (self.held, self.start) = (0..0, block.start);
        self.append(block.bytes());
        block.held = own;
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_holds_the_logs_bytes_however_much_is_kept_between_blocks() {
        let mut random = fastrand::Rng::with_seed(29);
        let log: Vec<u8> = (0..3_000_000).map(|_| random.u8(..)).collect();
        let (mut buffer, mut block, mut next) = <(LineBuffer, LineBuffer, LineBuffer)>::default();
        let (mut read, mut forgotten) = (0, 0);
        while let Some(more) = log.get(read..read + random.usize(..2 * HEADROOM)) {
            block.append(more);
            read += more.len();
            block.split_into(random.usize(..=block.bytes().len()), &mut next);
            let (end, own) = (read - next.bytes().len(), block.bytes().to_vec());
            buffer.continue_with(&mut block, |buffer| {
                assert!(buffer.get(forgotten as u64..buffer.end()) == &log[forgotten..end]);
                forgotten = random.usize(forgotten..=end);
                buffer.forget_until(forgotten as u64);
            });
            assert!(block.bytes() == own);
            std::mem::swap(&mut block, &mut next);
        }
    }
}
