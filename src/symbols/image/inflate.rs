//! zlib streams, read from the start or at any position.

use std::ffi::c_int;
use std::ops::Range;

use bytes::Bytes;
use libz_rs_sys as zlib;

/// Small enough to stay in the processor's cache.
const WINDOW_BYTES: usize = 256 << 10;
/// A checkpoint costs 45 KiB, and spares going back further than this many windows.
const WINDOWS_PER_CHECKPOINT: usize = 4;

/// A position in a stream. zlib's C interface is used because only it can copy one.
pub struct Inflater {
    stream: Box<zlib::z_stream>,
    input: Bytes,
    consumed: usize,
    finished: bool,
}

// SAFETY: the stream owns its state, and its buffer pointers are set anew before every use.
unsafe impl Send for Inflater {}

impl Inflater {
    pub fn new(input: Bytes) -> Option<Self> {
        let mut stream = Box::<zlib::z_stream>::default();
        // A stream without buffers cannot be copied, though empty ones will do.
        (stream.next_in, stream.next_out) = (std::ptr::dangling(), std::ptr::dangling_mut());
        let size = size_of::<zlib::z_stream>() as c_int;
        // SAFETY: `stream` is a fresh stream that stays at its address.
        let status = unsafe { zlib::inflateInit_(&raw mut *stream, zlib::zlibVersion(), size) };
        (status == zlib::Z_OK).then(|| Self { stream, input, consumed: 0, finished: false })
    }

    fn try_clone(&self) -> Option<Self> {
        let mut stream = Box::<zlib::z_stream>::default();
        // SAFETY: both point to streams, and the source is initialised.
        let status = unsafe { zlib::inflateCopy(&raw mut *stream, &raw const *self.stream) };
        (status == zlib::Z_OK).then(|| Self { stream, input: self.input.clone(), ..*self })
    }

    /// Fills `output`, or fails because the stream is damaged or shorter.
    pub fn fill(&mut self, mut output: &mut [u8]) -> Option<()> {
        while !output.is_empty() {
            let written = self.step(output).filter(|&written| written > 0)?;
            output = &mut output[written..];
        }
        Some(())
    }

    /// Succeeds if the stream ends here, with the right checksum.
    pub fn finish(&mut self) -> Option<()> {
        let excess = if self.finished { 0 } else { self.step(&mut [0])? };
        (excess == 0 && self.finished).then_some(())
    }

    fn step(&mut self, output: &mut [u8]) -> Option<usize> {
        let input = &self.input[self.consumed..];
        let offered = u32::try_from(input.len()).unwrap_or(u32::MAX);
        let room = u32::try_from(output.len()).unwrap_or(u32::MAX);
        (self.stream.next_in, self.stream.avail_in) = (input.as_ptr(), offered);
        (self.stream.next_out, self.stream.avail_out) = (output.as_mut_ptr(), room);
        // SAFETY: the stream is initialised, and both buffers are as long as it was just told.
        let status = unsafe { zlib::inflate(&raw mut *self.stream, zlib::Z_NO_FLUSH) };
        self.consumed += (offered - self.stream.avail_in) as usize;
        self.finished = status == zlib::Z_STREAM_END;
        (self.finished || status == zlib::Z_OK).then_some((room - self.stream.avail_out) as usize)
    }
}

impl Drop for Inflater {
    fn drop(&mut self) {
        // SAFETY: the stream is initialised and is not used again.
        unsafe { zlib::inflateEnd(&raw mut *self.stream) };
    }
}

/// Reads parts of a stream without keeping the rest. Going forward inflates once; going back
/// starts from a checkpoint.
pub struct SeekingInflater {
    checkpoints: Vec<Inflater>,
    inflater: Inflater,
    /// The window that `inflater` yields next. `window` holds the one before it.
    next_window: usize,
    window: Vec<u8>,
    size: usize,
    damaged: bool,
}

impl SeekingInflater {
    pub fn new(input: Bytes, size: usize) -> Option<Self> {
        Some(Self {
            checkpoints: Vec::new(),
            inflater: Inflater::new(input)?,
            next_window: 0,
            window: Vec::new(),
            size,
            damaged: false,
        })
    }

    pub fn read(&mut self, mut range: Range<usize>) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        if self.damaged || range.end > self.size || bytes.try_reserve_exact(range.len()).is_err() {
            return None;
        }
        while !range.is_empty() {
            self.damaged = self.load_window(range.start / WINDOW_BYTES).is_none();
            if self.damaged {
                return None;
            }
            let rest = &self.window[range.start % WINDOW_BYTES..];
            let length = rest.len().min(range.len());
            bytes.extend_from_slice(&rest[..length]);
            range.start += length;
        }
        Some(bytes)
    }

    fn load_window(&mut self, wanted: usize) -> Option<()> {
        if self.next_window == wanted + 1 {
            return Some(());
        }
        let nearest = (wanted / WINDOWS_PER_CHECKPOINT).min(self.checkpoints.len().max(1) - 1);
        let nearest_window = nearest * WINDOWS_PER_CHECKPOINT;
        if !(nearest_window..=wanted).contains(&self.next_window) {
            self.inflater = self.checkpoints.get(nearest)?.try_clone()?;
            self.next_window = nearest_window;
        }
        while self.next_window <= wanted {
            if self.next_window == self.checkpoints.len() * WINDOWS_PER_CHECKPOINT {
                self.checkpoints.push(self.inflater.try_clone()?);
            }
            let remaining = self.size - self.next_window * WINDOW_BYTES;
            self.window.resize(remaining.min(WINDOW_BYTES), 0);
            self.inflater.fill(&mut self.window)?;
            if remaining <= WINDOW_BYTES {
                self.inflater.finish()?;
            }
            self.next_window += 1;
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn deflated(plain: &[u8]) -> Bytes {
        let mut packed = vec![0; plain.len() + 4096];
        let mut length = packed.len() as _;
        let (target, source) = (packed.as_mut_ptr(), plain.as_ptr());
        // SAFETY: both buffers are as long as stated.
        let status = unsafe { zlib::compress2(target, &mut length, source, plain.len() as _, 1) };
        assert_eq!(status, zlib::Z_OK);
        packed.truncate(length as usize);
        packed.into()
    }

    #[test]
    fn any_order_of_reads_gives_the_original_bytes() {
        let mut random = fastrand::Rng::with_seed(7);
        let plain: Vec<u8> = (0..3_000_001_u32).map(|n| (n / 97 % 251) as u8).collect();
        let mut seeker = SeekingInflater::new(deflated(&plain), plain.len()).unwrap();
        for _ in 0..12 {
            let start = random.usize(..plain.len());
            let range = start..plain.len().min(start + random.usize(..600_000));
            assert!(seeker.read(range.clone()).unwrap() == plain[range]);
        }
        assert_eq!(seeker.read(plain.len() - 1..plain.len() + 1), None);
    }

    #[test]
    fn a_stream_shorter_than_it_claims_is_refused() {
        let mut seeker = SeekingInflater::new(deflated(b"short"), 100).unwrap();
        assert_eq!(seeker.read(0..3), None);
    }
}
