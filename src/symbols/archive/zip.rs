//! Zip files, which wheels, APKs and conda packages are too.

use std::io::{self, Read};

use rawzip::{CompressionMethod, ZipArchive};

use super::budget::Budget;
use super::entry::{Content, OnEntry, damaged, read_bounded};
use crate::util::compression::Compression;
use crate::util::limits;

/// Only the members whose names pass `is_wanted` are opened.
pub fn read(
    bytes: &[u8],
    budget: &Budget,
    is_wanted: &dyn Fn(&[u8]) -> bool,
    on_entry: OnEntry<'_>,
) -> io::Result<()> {
    let problem = |error: rawzip::Error| damaged(&error.to_string());
    let archive = ZipArchive::from_slice(bytes).map_err(problem)?;
    for record in archive.entries() {
        let record = record.map_err(problem)?;
        let (name, size) = (record.file_path(), record.uncompressed_size_hint());
        if record.is_dir() || !is_wanted(name.as_ref()) {
            continue;
        }
        let entry = archive.get_entry(record.wayfinder()).map_err(problem)?;
        if record.flags().is_encrypted() {
            return Err(io::Error::other("it is encrypted; unpack it first"));
        }
        let unpacked: Box<dyn Read> = match record.compression_method() {
            CompressionMethod::STORE => Box::new(entry.data()),
            CompressionMethod::DEFLATE => {
                Box::new(flate2::bufread::DeflateDecoder::new(entry.data()))
            }
            CompressionMethod::ZSTD => Compression::Zstd.decoder(entry.data())?,
            CompressionMethod::XZ => Compression::Xz.decoder(entry.data())?,
            _ => {
                return Err(io::Error::other(
                    "it is packed in a way that is not read; unpack it first",
                ));
            }
        };
        let mut content = budget.counting(entry.verifying_reader(unpacked));
        if record.mode().is_symlink() {
            let target = read_bounded(content, size, limits::PATH_BYTES as u64)?;
            on_entry(name.as_ref(), 0, Content::Link(&target))?;
        } else {
            on_entry(name.as_ref(), size, Content::File(&mut content))?;
        }
    }
    Ok(())
}
