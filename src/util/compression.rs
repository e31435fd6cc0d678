//! gzip, xz and zstd, known by their first bytes and read as streams.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::GzDecoder;
use liblzma::bufread::XzDecoder;
use liblzma::stream::Stream;

use super::limits;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Xz,
    Zstd,
}

impl Compression {
    const MAGIC: [(&[u8], Self); 4] = [
        (b"\x1f\x8b\x08", Self::Gzip),
        (b"\xfd7zXZ\0", Self::Xz),
        (b"\x28\xb5\x2f\xfd", Self::Zstd),
        // pzstd starts with a frame that holds no data.
        (b"\x50\x2a\x4d\x18", Self::Zstd),
    ];

    pub fn of(head: &[u8]) -> Option<Self> {
        Self::MAGIC.iter().find(|(magic, _)| head.starts_with(magic)).map(|(_, kind)| *kind)
    }

    /// Whether more bytes after `head` could still show a compression.
    pub fn may_follow(head: &[u8]) -> bool {
        Self::MAGIC.iter().any(|(magic, _)| magic.len() > head.len() && magic.starts_with(head))
    }

    /// It reads on through streams that were joined with `cat`, and through the zeros with which
    /// tar and `dd` fill their last block.
    pub fn decoder<'a>(self, packed: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
        let first = StreamDecoder::new(self, BufReader::with_capacity(64 << 10, packed))?;
        Ok(Box::new(JoinedStreams { compression: self, current: Some(first) }))
    }
}

/// Reads one stream, and no byte after it.
enum StreamDecoder<R: BufRead> {
    Gzip(GzDecoder<R>),
    Xz(XzDecoder<R>),
    Zstd(zstd::Decoder<'static, R>),
}

impl<R: BufRead> StreamDecoder<R> {
    fn new(compression: Compression, packed: R) -> io::Result<Self> {
        Ok(match compression {
            Compression::Gzip => Self::Gzip(GzDecoder::new(packed)),
            Compression::Xz => {
                let stream = Stream::new_stream_decoder(1 << limits::WINDOW_BITS, 0)?;
                Self::Xz(XzDecoder::new_stream(packed, stream))
            }
            Compression::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(packed)?.single_frame();
                decoder.window_log_max(limits::WINDOW_BITS)?;
                Self::Zstd(decoder)
            }
        })
    }

    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Gzip(decoder) => decoder.read(room),
            Self::Xz(decoder) => decoder.read(room),
            Self::Zstd(decoder) => decoder.read(room),
        }
    }

    fn into_rest(self) -> R {
        match self {
            Self::Gzip(decoder) => decoder.into_inner(),
            Self::Xz(decoder) => decoder.into_inner(),
            Self::Zstd(decoder) => decoder.finish(),
        }
    }
}

struct JoinedStreams<R: BufRead> {
    compression: Compression,
    /// `None` after the last stream.
    current: Option<StreamDecoder<R>>,
}

impl<R: BufRead> Read for JoinedStreams<R> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = &mut self.current {
            let count = decoder.read(room)?;
            if count > 0 || room.is_empty() {
                return Ok(count);
            }
            if let Some(mut rest) = self.current.take().map(StreamDecoder::into_rest)
                && skip_padding(&mut rest)?
            {
                self.current = Some(StreamDecoder::new(self.compression, rest)?);
            }
        }
        Ok(0)
    }
}

/// Returns whether anything follows the zeros.
fn skip_padding(packed: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let block = match packed.fill_buf() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            block => block?,
        };
        match block.iter().take_while(|&&byte| byte == 0).count() {
            0 => return Ok(!block.is_empty()),
            zeros => packed.consume(zeros),
        }
    }
}
