//! A pipe or a terminal as a reader that times out, so that a pause in the log can be seen.

use std::fs::File;
use std::io::{self, Cursor, ErrorKind, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use crate::log::PAUSE;

const CHUNK_BYTES: usize = 64 << 10;
const CHUNKS_READ_AHEAD: usize = 8;

pub struct LivePipe {
    chunks: Receiver<io::Result<Vec<u8>>>,
    /// What has been received and not yet handed on.
    next: io::Result<Cursor<Vec<u8>>>,
    /// Nothing has come since the last timeout, so another would release nothing.
    is_idle: bool,
}

impl LivePipe {
    /// No system has a portable read with a timeout, so a thread waits for the pipe. It ends when
    /// the pipe does, or with the first bytes that come after this reader is gone.
    pub fn new(mut pipe: File) -> io::Result<Self> {
        let (sender, chunks) = mpsc::sync_channel(CHUNKS_READ_AHEAD);
        thread::Builder::new().spawn(move || {
            let mut room = vec![0; CHUNK_BYTES];
            loop {
                let chunk = match pipe.read(&mut room) {
                    Ok(0) => return,
                    Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                    count => count.map(|count| room[..count].to_vec()),
                };
                let is_last = chunk.is_err();
                if sender.send(chunk).is_err() || is_last {
                    return;
                }
            }
        })?;
        Ok(Self { chunks, next: Ok(Cursor::default()), is_idle: true })
    }
}

impl Read for LivePipe {
    /// Waits only for the first bytes, and adds to them whatever else has arrived.
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        loop {
            match &mut self.next {
                Ok(chunk) => filled += chunk.read(&mut room[filled..])?,
                Err(_) if filled > 0 => return Ok(filled),
                failed => return std::mem::replace(failed, Ok(Cursor::default())).map(|_| 0),
            }
            if filled == room.len() {
                return Ok(filled);
            }
            let patience = match (filled, self.is_idle) {
                (1.., _) => Duration::ZERO,
                (0, true) => Duration::MAX,
                (0, false) => PAUSE,
            };
            match self.chunks.recv_timeout(patience) {
                Ok(chunk) => (self.next, self.is_idle) = (chunk.map(Cursor::new), false),
                Err(RecvTimeoutError::Timeout) if filled == 0 => {
                    self.is_idle = true;
                    return Err(ErrorKind::TimedOut.into());
                }
                Err(_) => return Ok(filled),
            }
        }
    }
}
