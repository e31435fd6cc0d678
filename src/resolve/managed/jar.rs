//! The class files in a jar.

use std::ffi::c_int;

use libz_rs_sys as zlib;
use rawzip::{CompressionMethod, ZipArchive, ZipArchiveEntryWayfinder};

use super::class_file::too_large;
use crate::limits::CLASS_BYTES;

pub struct Entry {
    pub path: Vec<u8>,
    position: ZipArchiveEntryWayfinder,
    is_stored: bool,
    checksum: u32,
}

/// Reads only the jar's directory.
pub fn classes(jar: &[u8]) -> Result<Vec<Entry>, rawzip::Error> {
    let mut entries = Vec::new();
    for record in ZipArchive::from_slice(jar)?.entries() {
        let record = record?;
        let path = record.file_path();
        if path.as_ref().ends_with(b".class") {
            entries.push(Entry {
                path: path.as_ref().to_vec(),
                position: record.wayfinder(),
                is_stored: record.compression_method() == CompressionMethod::STORE,
                checksum: record.crc32(),
            });
        }
    }
    Ok(entries)
}

impl Entry {
    pub fn extract(&self, jar: &[u8]) -> Result<Vec<u8>, String> {
        let size = usize::try_from(self.position.uncompressed_size_hint()).ok();
        let size = size.filter(|&size| size <= CLASS_BYTES).ok_or_else(too_large)?;
        let archive = ZipArchive::from_slice(jar).map_err(|error| error.to_string())?;
        let packed = archive.get_entry(self.position).map_err(|error| error.to_string())?.data();
        let bytes =
            if self.is_stored { packed.get(..size).map(Vec::from) } else { inflate(packed, size) };
        let sound = bytes.filter(|bytes| crc32fast::hash(bytes) == self.checksum);
        sound.ok_or_else(|| "it is damaged, or packed in a way that Java cannot read".into())
    }
}

/// A jar's streams lack the zlib header that those of debug sections have.
fn inflate(packed: &[u8], size: usize) -> Option<Vec<u8>> {
    const HEADERLESS: c_int = -15;
    let mut bytes = vec![0; size];
    let mut stream = zlib::z_stream::default();
    (stream.next_in, stream.avail_in) = (packed.as_ptr(), packed.len().try_into().ok()?);
    (stream.next_out, stream.avail_out) = (bytes.as_mut_ptr(), size.try_into().ok()?);
    let (stream, stream_size) = (&raw mut stream, size_of::<zlib::z_stream>() as c_int);
    // SAFETY: the stream stays in place, its buffers are as long as it was told, and it is
    // used only between a successful start and its end.
    let status = unsafe {
        if zlib::inflateInit2_(stream, HEADERLESS, zlib::zlibVersion(), stream_size) != zlib::Z_OK {
            return None;
        }
        let status = zlib::inflate(stream, zlib::Z_FINISH);
        zlib::inflateEnd(stream);
        status
    };
    (status == zlib::Z_STREAM_END).then_some(bytes)
}
