//! A log's bytes as they arrive, and the pauses between them.

use std::io::{self, Cursor, ErrorKind, Read};

use crate::log::text::LineBuffer;
use crate::util::encoding::marked_utf16;
use crate::util::utf16::Utf16Log;

/// What a pipe holds, so that a write returns while the next program still reads.
const STORED_READ_BYTES: usize = 256 << 10;
/// A live reader may have fallen behind, and catches up faster in large steps.
const LIVE_READ_BYTES: usize = 512 << 10;
const LONG_BYTES: usize = 64 << 10;
const SHORT_READS: usize = 4;
/// The length of UTF-16's byte order mark.
const MARK_BYTES: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    Bytes,
    Pause,
    End,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// The whole log is there. It never pauses, so its output is repeatable.
    Stored,
    /// The log is still being written. A read that times out is a pause, not an error.
    Live,
}

pub struct Input<'a> {
    reader: Box<dyn Read + 'a>,
    pace: Pace,
}

impl<'a> Input<'a> {
    /// UTF-16 with a byte order mark becomes UTF-8; all else stays as it is.
    pub fn new(mut reader: impl Read + 'a, pace: Pace) -> io::Result<Self> {
        // To wait for two bytes in any case would hold back a live log's first one.
        let (mut head, mut length) = ([0; MARK_BYTES], 0);
        let may_be_marked = |head: &[u8]| matches!(head, [] | [0xfe | 0xff, ..]);
        while length < MARK_BYTES && may_be_marked(&head[..length]) {
            match reader.read(&mut head[length..]) {
                Ok(0) => {
                    // A terminal would wait for more if it were read again.
                    let all = Cursor::new(head[..length].to_vec());
                    return Ok(Self { reader: Box::new(all), pace });
                }
                Ok(count) => length += count,
                Err(error) if error.kind() == ErrorKind::Interrupted || is_pause(&error, pace) => {}
                Err(error) => return Err(error),
            }
        }
        let whole = Cursor::new(head[..length].to_vec()).chain(reader);
        let reader: Box<dyn Read> = match marked_utf16(&head[..length]) {
            Some(encoding) => Box::new(Utf16Log::new(whole, encoding)),
            None => Box::new(whole),
        };
        Ok(Self { reader, pace })
    }

    /// Like `read_into`, for the log's start. Looking for magic numbers has cut that into a few
    /// short reads, and a stored log's are joined again, so that `buffer` shows whether it is long.
    pub fn read_start(&mut self, buffer: &mut LineBuffer) -> io::Result<Arrival> {
        let mut arrival = self.read_at_most(LONG_BYTES, buffer)?;
        for _ in 0..SHORT_READS {
            if self.pace == Pace::Stored && arrival == Arrival::Bytes && !is_long(buffer) {
                arrival = self.read_at_most(LONG_BYTES, buffer)?;
            }
        }
        Ok(arrival)
    }

    /// Adds what has arrived to `buffer`.
    pub fn read_into(&mut self, buffer: &mut LineBuffer) -> io::Result<Arrival> {
        self.read_at_most(usize::MAX, buffer)
    }

    pub fn read_at_most(&mut self, most: usize, buffer: &mut LineBuffer) -> io::Result<Arrival> {
        let room = if self.pace == Pace::Live { LIVE_READ_BYTES } else { STORED_READ_BYTES };
        loop {
            return match buffer.fill(room.min(most), |room| self.reader.read(room)) {
                Ok(0) => Ok(Arrival::End),
                Ok(_) => Ok(Arrival::Bytes),
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) if is_pause(&error, self.pace) => Ok(Arrival::Pause),
                Err(error) => Err(error),
            };
        }
    }
}

/// Whether a stored log that starts with `buffer` is worth a second thread.
pub fn is_long(buffer: &LineBuffer) -> bool {
    buffer.bytes().len() >= LONG_BYTES
}

/// A socket's read timeout is `WouldBlock` on Unix and `TimedOut` on Windows.
fn is_pause(error: &io::Error, pace: Pace) -> bool {
    pace == Pace::Live && matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::WouldBlock)
}
