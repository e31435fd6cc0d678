//! A dump's bytes, which are read in any order and never held or mapped as a whole.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::SystemTime;

use foldhash::HashMap;

use crate::util::compression::Compression;
use crate::util::limits;

const BLOCK_BYTES: usize = 16 << 10;
const CACHED_BLOCKS: usize = 256;

pub struct DumpFile {
    file: File,
    pub length: u64,
    pub written_at: Option<SystemTime>,
    /// For a stream, the number of each block that was stored, in order. The others are all zeros.
    stored: Option<Vec<u32>>,
    cache: RefCell<HashMap<u64, Vec<u8>>>,
}

impl DumpFile {
    /// Opens a dump that may be compressed.
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        let mut head = Vec::new();
        (&file).take(8).read_to_end(&mut head)?;
        let whole = head.as_slice().chain(&file);
        let dump = match Compression::of(&head) {
            Some(compression) => Self::spool(compression.decoder(whole)?, Some(metadata.len()))?,
            None if !metadata.is_file() => Self::spool(whole, None)?,
            None => Self::new(file, metadata.len(), None),
        };
        Ok(Self { written_at: metadata.modified().ok(), ..dump })
    }

    fn new(file: File, length: u64, stored: Option<Vec<u32>>) -> Self {
        Self { file, length, written_at: None, stored, cache: RefCell::default() }
    }

    /// Copies a stream to a temporary file that has no name, but for its zeros, which are most of a core.
    /// `packed` is the size of the compressed file that it comes from.
    pub fn spool(mut stream: impl Read, packed: Option<u64>) -> io::Result<Self> {
        let most = packed.map_or(u64::MAX, |packed| {
            packed.saturating_mul(limits::DUMP_RATIO).saturating_add(limits::UNPACKED_BYTES)
        });
        let file = tempfile::tempfile()?;
        let mut stored = Vec::new();
        let mut length = 0;
        let mut block = Vec::with_capacity(BLOCK_BYTES);
        for number in 0_u32.. {
            block.clear();
            let outcome = stream.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut block);
            length += block.len() as u64;
            if block[..] != [0; BLOCK_BYTES] {
                stored.push(number);
                (&file).write_all(&block)?;
            }
            if length > limits::DUMP_BYTES || stored.len() as u64 * BLOCK_BYTES as u64 > most {
                return Err(io::Error::other("it unpacks to more than the limit; unpack it first"));
            }
            match outcome {
                Ok(BLOCK_BYTES) => {}
                // A stream that is cut short gives what it holds. One that is garbled gives nothing.
                Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => return Err(error),
                _ => break,
            }
        }
        Ok(Self::new(file, length, Some(stored)))
    }

    /// A record or a table, if the file has all of it.
    pub fn bytes(&self, offset: u64, size: u64) -> Option<Vec<u8>> {
        if size > limits::DUMP_TABLE_BYTES || offset.checked_add(size)? > self.length {
            return None;
        }
        let mut bytes = vec![0; size as usize];
        self.fill(offset, &mut bytes)?;
        Some(bytes)
    }

    pub fn fill(&self, mut offset: u64, mut room: &mut [u8]) -> Option<()> {
        if offset.checked_add(room.len() as u64)? > self.length {
            return None;
        }
        let mut cache = self.cache.borrow_mut();
        while !room.is_empty() {
            let (number, within) = (offset / BLOCK_BYTES as u64, offset as usize % BLOCK_BYTES);
            if !cache.contains_key(&number) {
                if cache.len() >= CACHED_BLOCKS {
                    cache.clear();
                }
                cache.insert(number, self.block(number).ok()?);
            }
            let (part, rest) = room.split_at_mut(room.len().min(BLOCK_BYTES - within));
            part.copy_from_slice(cache[&number].get(within..within + part.len())?);
            offset += part.len() as u64;
            room = rest;
        }
        Some(())
    }

    fn block(&self, number: u64) -> io::Result<Vec<u8>> {
        let place = match self.stored.as_ref().map(|it| it.binary_search(&(number as u32))) {
            None => number,
            Some(Ok(place)) => place as u64,
            Some(Err(_)) => return Ok(vec![0; BLOCK_BYTES]),
        };
        let mut block = Vec::with_capacity(BLOCK_BYTES);
        (&self.file).seek(SeekFrom::Start(place * BLOCK_BYTES as u64))?;
        (&self.file).take(BLOCK_BYTES as u64).read_to_end(&mut block)?;
        Ok(block)
    }
}
