//! A log's bytes as they arrive, and the pauses between them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::buffer::LineBuffer;

/// What a pipe holds, so that a write returns while the next program still reads.
const CHUNK_BYTES: usize = 64 << 10;
const CHUNKS_READ_AHEAD: usize = 8;
/// A live pipe that is quiet for this long gets what is held.
const PAUSE: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    Bytes,
    Pause,
    End,
}

pub enum Input {
    /// Never pauses, so that its output is repeatable.
    Stored(Box<dyn Read>),
    Live(Receiver<io::Result<Vec<u8>>>),
}

impl Input {
    pub fn from_file(file: File) -> io::Result<Self> {
        if file.metadata().is_ok_and(|metadata| metadata.is_file()) {
            return Self::stored(file);
        }
        let (sender, receiver) = mpsc::sync_channel(CHUNKS_READ_AHEAD);
        let pump = move || {
            let pump_all = || {
                let mut reader = BufReader::with_capacity(CHUNK_BYTES, decoded(file)?);
                loop {
                    let chunk = reader.fill_buf()?.to_vec();
                    reader.consume(chunk.len());
                    if chunk.is_empty() || sender.send(Ok(chunk)).is_err() {
                        return Ok(());
                    }
                }
            };
            if let Err(error) = pump_all() {
                let _unless_nobody_listens = sender.send(Err(error));
            }
        };
        thread::Builder::new().spawn(pump)?;
        Ok(Self::Live(receiver))
    }

    pub fn stored(reader: impl Read + 'static) -> io::Result<Self> {
        decoded(reader).map(Self::Stored)
    }

    pub fn is_live(&self) -> bool {
        matches!(self, Self::Live(_))
    }

    /// Adds what has arrived to `held`. It reports a pause only if that would release something.
    pub fn read_into(&mut self, buffer: &mut LineBuffer, is_holding: bool) -> io::Result<Arrival> {
        let receiver = match self {
            Self::Stored(reader) => {
                let count = buffer.fill(CHUNK_BYTES, |room| reader.read(room))?;
                return Ok(if count == 0 { Arrival::End } else { Arrival::Bytes });
            }
            Self::Live(receiver) => receiver,
        };
        let first = match receiver.recv_timeout(if is_holding { PAUSE } else { Duration::MAX }) {
            Ok(chunk) => chunk,

            Err(RecvTimeoutError::Timeout) => return Ok(Arrival::Pause),
            Err(RecvTimeoutError::Disconnected) => return Ok(Arrival::End),
        };
        for chunk in [first].into_iter().chain(receiver.try_iter().take(CHUNKS_READ_AHEAD)) {
            let chunk = chunk?;
            buffer.fill(chunk.len(), |room| chunk.as_slice().read(room))?;
        }
        Ok(Arrival::Bytes)
    }
}

/// UTF-16 with a byte order mark becomes UTF-8; all else stays as it is.
fn decoded(reader: impl Read + 'static) -> io::Result<Box<dyn Read>> {
    let mut reader = BufReader::new(reader);
    // The decoder waits for three bytes, which would hold back a live pipe's first ones.
    Ok(if matches!(reader.fill_buf()?, [0xfe | 0xff, ..]) {
        Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).build(reader))
    } else {
        Box::new(reader)
    })
}
