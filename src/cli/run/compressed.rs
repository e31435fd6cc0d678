//! Compressed logs: unpacked as they are read, and packed again when they are rewritten in place.

use std::io::{self, Cursor, ErrorKind, Read, Write};

use crate::log::Pace;
use crate::util::compression::Compression;

/// The log's text, and how it was compressed.
pub fn unpacked<'a>(
    log: impl Read + 'a,
    pace: Pace,
) -> io::Result<(Box<dyn Read + 'a>, Option<Compression>)> {
    let (head, whole) = peek_while(log, pace, Compression::may_follow)?;
    let compression = Compression::of(&head);
    match compression {
        Some(kind) => Ok((kind.decoder(Patient(whole, pace))?, compression)),
        None => Ok((whole, None)),
    }
}

/// The first bytes of `log`, for as long as they are `undecided`, and all of it. A live log is
/// not waited for any longer than that.
pub fn peek_while<'a>(
    mut log: impl Read + 'a,
    pace: Pace,
    undecided: fn(&[u8]) -> bool,
) -> io::Result<(Vec<u8>, Box<dyn Read + 'a>)> {
    let mut head = Vec::new();
    while undecided(&head) {
        let mut byte = [0];
        match log.read(&mut byte) {
            // A terminal would wait for more if it were read again.
            Ok(0) => return Ok((head.clone(), Box::new(Cursor::new(head)))),
            Ok(_) => head.extend(byte),
            Err(error) if error.kind() == ErrorKind::Interrupted || is_pause(&error, pace) => {}
            Err(error) => return Err(error),
        }
    }
    Ok((head.clone(), Box::new(Cursor::new(head).chain(log))))
}

fn is_pause(error: &io::Error, pace: Pace) -> bool {
    pace == Pace::Live && error.kind() == ErrorKind::TimedOut
}

/// Waits out a pipe's pauses, since a decoder cannot go on after an error.
pub struct Patient<R>(pub R, pub Pace);

impl<R: Read> Read for Patient<R> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.0.read(room) {
                Err(error) if is_pause(&error, self.1) => {}
                outcome => return outcome,
            }
        }
    }
}

/// Gives `write` a writer that packs what it gets into `out`.
pub fn packing<T>(
    compression: Option<Compression>,
    out: &mut dyn Write,
    write: impl FnOnce(&mut dyn Write) -> T,
) -> io::Result<T> {
    // The filter writes in many small pieces.
    fn through<W: Write, T>(
        encoder: W,
        write: impl FnOnce(&mut dyn Write) -> T,
        finish: impl FnOnce(W) -> io::Result<()>,
    ) -> io::Result<T> {
        let mut buffered = io::BufWriter::new(encoder);
        let outcome = write(&mut buffered);
        finish(buffered.into_inner()?).map(|()| outcome)
    }
    match compression {
        None => Ok(write(out)),
        Some(Compression::Gzip) => through(
            flate2::write::GzEncoder::new(out, flate2::Compression::default()),
            write,
            |it| it.finish().map(drop),
        ),
        Some(Compression::Xz) => {
            through(liblzma::write::XzEncoder::new(out, 3), write, |it| it.finish().map(drop))
        }
        Some(Compression::Zstd) => {
            through(zstd::Encoder::new(out, 0)?, write, |it| it.finish().map(drop))
        }
    }
}
