//! Tar files.

use std::io::{self, Read};

use tar::{Archive, EntryType, PaxExtensions};

use super::budget::Budget;
use super::entry::{Content, Exactly, OnEntry, damaged, read_bounded, skip_rest};
use crate::util::limits;

pub fn read(reader: &mut dyn Read, budget: &Budget, on_entry: OnEntry<'_>) -> io::Result<()> {
    let mut archive = Archive::new(reader);
    let (mut name, mut target) = (None, None);
    // The crate would read a long name into memory whatever its length, so such entries are taken raw.
    for entry in archive.entries()?.raw(true) {
        let Ok(mut entry) = entry else { return Err(why_no_header(archive.into_inner())) };
        let (header, size) = (entry.header().clone(), entry.size());
        budget.expect(size)?;
        let mut text = || {
            let text = read_bounded(&mut entry, size, limits::PATH_BYTES as u64)?;
            io::Result::Ok(text.split(|&byte| byte == 0).next().map(<[u8]>::to_vec))
        };
        match header.entry_type() {
            EntryType::GNULongName => name = text()?,
            EntryType::GNULongLink => target = text()?,
            EntryType::XHeader => {
                for field in
                    PaxExtensions::new(&read_bounded(entry, size, limits::ARCHIVE_HEADER_BYTES)?)
                        .flatten()
                {
                    match field.key_bytes() {
                        b"path" => name = Some(field.value_bytes().to_vec()),
                        b"linkpath" => target = Some(field.value_bytes().to_vec()),
                        _ => {}
                    }
                }
            }
            kind => {
                let name = name.take().unwrap_or_else(|| header.path_bytes().into());
                let target = target
                    .take()
                    .unwrap_or_else(|| header.link_name_bytes().unwrap_or_default().into());
                match kind {
                    EntryType::Regular | EntryType::Continuous => {
                        let mut content = Exactly(entry, size);
                        on_entry(&name, size, Content::File(&mut content))?;
                        skip_rest(content)?;
                    }
                    EntryType::Symlink => on_entry(&name, 0, Content::Link(&target))?,
                    EntryType::Link => on_entry(&name, 0, Content::HardLink(&target))?,
                    _ => {}
                }
            }
        }
    }
    Ok(())
}

/// The crate's own error quotes the garbled header, and does not tell whether the stream or the
/// header was at fault. A stream that has failed or ended does so again.
fn why_no_header(reader: &mut dyn Read) -> io::Error {
    reader.read_exact(&mut [0]).err().unwrap_or_else(|| damaged("a member's header cannot be read"))
}
