//! Checks an RPM package's payload against its digest. zstd, as rpm runs it, has no checksum of its own.

use std::io::{self, Read};

use md5::Md5;
use sha2::Sha256;
use sha2::digest::DynDigest;

use super::entry::{damaged, skip_rest};

pub struct PayloadDigest {
    hasher: Box<dyn DynDigest>,
    /// Any of these is right.
    expected: Vec<Vec<u8>>,
}

impl PayloadDigest {
    pub fn sha256(expected: Vec<Vec<u8>>) -> Self {
        Self { hasher: Box::new(Sha256::default()), expected }
    }

    /// Before RPM 4.14, there was only one digest for the header and the payload together.
    pub fn md5(header: &[&[u8]], expected: &[u8]) -> Self {
        let mut hasher = Box::new(Md5::default());
        header.iter().for_each(|part| hasher.update(part));
        Self { hasher, expected: vec![expected.to_vec()] }
    }
}

/// A payload that is hashed as it is read, if its package has a digest.
pub struct Payload<R>(pub R, pub Option<PayloadDigest>);

impl<R: Read> Payload<R> {
    pub fn check(mut self) -> io::Result<()> {
        skip_rest(&mut self)?;
        let Some(PayloadDigest { hasher, expected }) = self.1 else { return Ok(()) };
        if expected.contains(&hasher.finalize().into_vec()) {
            return Ok(());
        }
        Err(damaged("its files do not match their digest"))
    }
}

impl<R: Read> Read for Payload<R> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(room)?;
        if let Some(digest) = &mut self.1 {
            digest.hasher.update(&room[..count]);
        }
        Ok(count)
    }
}
