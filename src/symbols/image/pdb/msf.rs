//! Reads a PDB's streams in place.
//!
//! A PDB is a small file system, whose streams lie scattered in pages. The `pdb` crate joins all of a
//! stream's pages before it reads a record. For the types of a large program that is hundreds of
//! megabytes, of which a trace needs a few bytes.

use std::borrow::Cow;

use bytes::Bytes;

use crate::util::fields::{u16_at, u32_at};

/// Where the file's header has the size of a page, that of the directory, and the pages that list the directory's.
const PAGE_SIZE_AT: usize = 32;
const DIRECTORY_SIZE_AT: usize = 44;
const DIRECTORY_LIST_AT: usize = 52;
/// The size of a stream that has been deleted.
const ABSENT: u32 = u32::MAX;

pub struct Msf {
    file: Bytes,
    page_size: usize,
    directory: Vec<u8>,
    /// The size of each stream, and where in the directory its pages are listed.
    streams: Vec<(usize, usize)>,
}

#[derive(Clone, Copy)]
pub struct Stream<'a> {
    file: &'a [u8],
    page_size: usize,
    /// Four bytes for each.
    pages: &'a [u8],
    pub size: usize,
}

/// A symbol or a type.
pub struct CodeViewRecord<'a> {
    pub kind: u16,
    pub body: Cow<'a, [u8]>,
    /// Where the next one starts.
    pub end: usize,
}

impl Msf {
    pub fn new(file: Bytes) -> Option<Self> {
        let page_size = u32_at(&file, PAGE_SIZE_AT) as usize;
        let size = u32_at(&file, DIRECTORY_SIZE_AT) as usize;
        if !page_size.is_power_of_two() || size > file.len() {
            return None;
        }
        let list_size = 4 * size.div_ceil(page_size);
        let list = Stream {
            file: &file,
            page_size,
            pages: file.get(DIRECTORY_LIST_AT..)?,
            size: list_size,
        };
        let pages = list.read(0, list_size)?;
        let directory = Stream { pages: &pages, size, ..list }.read(0, size)?.into_owned();

        let mut pages_at = (u32_at(&directory, 0) as usize).checked_mul(4)?.checked_add(4)?;
        let mut streams = Vec::new();
        for size in directory.get(4..pages_at)?.as_chunks().0 {
            let size = match u32::from_le_bytes(*size) {
                ABSENT => 0,
                size => size as usize,
            };
            streams.push((size, pages_at));
            pages_at = pages_at.saturating_add(4 * size.div_ceil(page_size));
        }
        Some(Self { file, page_size, directory, streams })
    }

    /// Empty if the file has no such stream.
    pub fn stream(&self, index: u16) -> Stream<'_> {
        let (size, pages_at) = self.streams.get(usize::from(index)).copied().unwrap_or_default();
        let pages = self.directory.get(pages_at..).unwrap_or_default();
        Stream {
            file: &self.file,
            page_size: self.page_size,
            pages,
            size: size.min(self.file.len()),
        }
    }
}

impl<'a> Stream<'a> {
    /// The bytes from `at` to the end of their page.
    fn rest_of_page(&self, at: usize) -> Option<&'a [u8]> {
        let index = at >> self.page_size.trailing_zeros();
        let page = u32::from_le_bytes(*self.pages.get(4 * index..)?.first_chunk()?);
        let page = self.file.get((page as usize).checked_mul(self.page_size)?..)?;
        page.get(at & (self.page_size - 1)..self.page_size)
    }

    /// They are copied only if they lie on more than one page.
    pub fn read(&self, at: usize, length: usize) -> Option<Cow<'a, [u8]>> {
        if at.checked_add(length)? > self.size {
            return None;
        } else if length == 0 {
            return Some(Cow::default());
        } else if let Some(bytes) = self.rest_of_page(at)?.get(..length) {
            return Some(bytes.into());
        }
        let mut bytes = Vec::with_capacity(length);
        while bytes.len() < length {
            let part = self.rest_of_page(at + bytes.len())?;
            bytes.extend_from_slice(&part[..part.len().min(length - bytes.len())]);
        }
        Some(bytes.into())
    }

    pub fn u32_at(&self, at: usize) -> Option<u32> {
        Some(u32_at(&self.read(at, 4)?, 0))
    }

    /// The record at `at`, with no more than `most` bytes of its body.
    pub fn record(&self, at: usize, most: usize) -> Option<CodeViewRecord<'a>> {
        let head = self.read(at, 4)?;
        // The length counts the kind, and not itself.
        let length = usize::from(u16_at(&head, 0).checked_sub(2)?);
        let body = self.read(at + 4, length.min(most))?;
        Some(CodeViewRecord { kind: u16_at(&head, 2), body, end: at + 4 + length })
    }
}
