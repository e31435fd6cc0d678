//! The table of functions in a Windows image, which leads to their unwind data.

use bytes::Bytes;
use object::pe::IMAGE_DIRECTORY_ENTRY_EXCEPTION;
use object::read::pe::PeFile64;

use crate::symbols::image::Image;
use crate::util::fields::u32_at;

pub struct FunctionTable {
    entries: Bytes,
}

impl FunctionTable {
    /// `None` unless `image` is a 64-bit Windows image.
    pub fn new(image: &Image) -> Option<Self> {
        let file = PeFile64::parse(&*image.bytes).ok()?;
        let directory = file.data_directory(IMAGE_DIRECTORY_ENTRY_EXCEPTION);
        let entries = directory.and_then(|it| it.data(file.data(), &file.section_table()).ok());
        Some(Self { entries: image.bytes.slice_ref(entries.unwrap_or_default()) })
    }

    /// The last entry that starts at `offset` or before it. Each has `N` bytes.
    pub fn entry_before<const N: usize>(&self, offset: u32) -> Option<&[u8]> {
        let entries = self.entries.as_chunks::<N>().0;
        let after = entries.partition_point(|it| u32_at(it, 0) <= offset);
        entries[..after].last().map(|entry| &entry[..])
    }
}

/// The rest of the section that lies `offset` bytes above the image's base.
pub fn data_at(image: &Image, offset: u32) -> Option<&[u8]> {
    let address = image.layout.extent.start.checked_add(offset.into())?;
    image.layout.segments.iter().find_map(|segment| {
        let start = segment.in_file.start.checked_add(address.checked_sub(segment.address)?)?;
        let range = usize::try_from(start).ok()?..usize::try_from(segment.in_file.end).ok()?;
        image.bytes.get(range).filter(|data| !data.is_empty())
    })
}
