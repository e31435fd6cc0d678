//! The class files in a jar.
//!
//! Jars inside a jar are not read.

use std::io::Read;

use rawzip::{CompressionMethod, ZipArchive, ZipArchiveEntryWayfinder};

use super::class_file::ClassError;
use crate::util::limits::CLASS_BYTES;

pub struct JarEntry {
    pub path: Vec<u8>,
    position: ZipArchiveEntryWayfinder,
    is_stored: bool,
    checksum: u32,
}

/// Reads only the jar's directory.
pub fn classes(jar: &[u8]) -> Result<Vec<JarEntry>, rawzip::Error> {
    let mut entries = Vec::new();
    for record in ZipArchive::from_slice(jar)?.entries() {
        let record = record?;
        let path = record.file_path();
        if path.as_ref().ends_with(b".class") {
            entries.push(JarEntry {
                path: path.as_ref().to_vec(),
                position: record.wayfinder(),
                is_stored: record.compression_method() == CompressionMethod::STORE,
                checksum: record.crc32(),
            });
        }
    }
    Ok(entries)
}

impl JarEntry {
    pub fn extract(&self, jar: &[u8]) -> Result<Vec<u8>, ClassError> {
        let size = usize::try_from(self.position.uncompressed_size_hint()).ok();
        let size = size.filter(|&size| size <= CLASS_BYTES).ok_or(ClassError::TooLarge)?;
        let archive = ZipArchive::from_slice(jar)?;
        let packed = archive.get_entry(self.position)?.data();
        let bytes =
            if self.is_stored { packed.get(..size).map(Vec::from) } else { inflate(packed, size) };
        let sound = bytes.filter(|bytes| crc32fast::hash(bytes) == self.checksum);
        sound.ok_or(ClassError::DamagedEntry)
    }
}

fn inflate(packed: &[u8], size: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0; size];
    flate2::bufread::DeflateDecoder::new(packed).read_exact(&mut bytes).ok()?;
    Some(bytes)
}
