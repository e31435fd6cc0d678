//! gzip, xz and zstd, known by their first bytes and read as streams.

use std::io::{self, BufReader, Read};

use liblzma::stream::{CONCATENATED, Stream};

use super::limits;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Xz,
    Zstd,
}

impl Compression {
    const MAGIC: [(&[u8], Self); 3] = [
        (b"\x1f\x8b\x08", Self::Gzip),
        (b"\xfd7zXZ\0", Self::Xz),
        (b"\x28\xb5\x2f\xfd", Self::Zstd),
    ];

    pub fn of(head: &[u8]) -> Option<Self> {
        Self::MAGIC.iter().find(|(magic, _)| head.starts_with(magic)).map(|(_, kind)| *kind)
    }

    /// Whether more bytes after `head` could still show a compression.
    pub fn may_follow(head: &[u8]) -> bool {
        Self::MAGIC.iter().any(|(magic, _)| magic.len() > head.len() && magic.starts_with(head))
    }

    /// It reads on through streams that were joined with `cat`.
    pub fn decoder<'a>(self, packed: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
        let packed = BufReader::with_capacity(64 << 10, packed);
        Ok(match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
            Self::Xz => {
                let memory = u64::from(limits::WINDOW_KIB) << 10;
                let stream = Stream::new_stream_decoder(memory, CONCATENATED)?;
                Box::new(liblzma::bufread::XzDecoder::new_stream(packed, stream))
            }
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(packed)?),
        })
    }
}
