//! What the reader of each kind of archive hands over.

use std::io::{self, Read};

pub enum Content<'a> {
    File(&'a mut dyn Read),
    /// A symbolic link, with its target as it is stored.
    Link(&'a [u8]),
    /// Another name for the member that has this name in the archive.
    HardLink(&'a [u8]),
}

/// Takes a member's name, its size and its content, of which it may read as much as it wants.
pub type OnEntry<'a> = &'a mut dyn FnMut(&[u8], u64, Content<'_>) -> io::Result<()>;

pub fn damaged(problem: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, problem)
}

/// The next `size` bytes of a stream, which is cut short if it has fewer.
pub struct Exactly<R>(pub R, pub u64);

impl<R: Read> Read for Exactly<R> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let wanted = usize::try_from(self.1).map_or(room.len(), |left| left.min(room.len()));
        if wanted == 0 {
            return Ok(0);
        }
        let count = self.0.read(&mut room[..wanted])?;
        if count == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        self.1 -= count as u64;
        Ok(count)
    }
}

/// Repeats the first error of an unpacker. The archive is read on after a member has failed, and
/// by then the unpacker itself no longer says what was wrong.
pub struct Repeating<R> {
    unpacker: R,
    failure: Option<(io::ErrorKind, String)>,
}

impl<R> Repeating<R> {
    pub fn new(unpacker: R) -> Self {
        Self { unpacker, failure: None }
    }
}

impl<R: Read> Read for Repeating<R> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        if let Some((kind, problem)) = &self.failure {
            return Err(io::Error::new(*kind, problem.as_str()));
        }
        self.unpacker.read(room).inspect_err(|error| {
            if error.kind() != io::ErrorKind::Interrupted {
                self.failure = Some((error.kind(), error.to_string()));
            }
        })
    }
}

pub fn skip_rest(mut reader: impl Read) -> io::Result<()> {
    io::copy(&mut reader, &mut io::sink()).map(drop)
}

/// Reads `size` bytes, and refuses more than `most`.
pub fn read_bounded(reader: impl Read, size: u64, most: u64) -> io::Result<Vec<u8>> {
    if size > most {
        return Err(damaged("a name or a header is longer than the limit"));
    }
    let mut bytes = Vec::new();
    Exactly(reader, size).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The first bytes of `reader`, and the whole of it.
pub fn peek<R: Read>(mut reader: R, length: u64) -> io::Result<(Vec<u8>, impl Read + use<R>)> {
    let mut head = Vec::with_capacity(length as usize);
    reader.by_ref().take(length).read_to_end(&mut head)?;
    Ok((head.clone(), io::Cursor::new(head).chain(reader)))
}
