//! Tar files.

use std::cell::Cell;
use std::io::{self, Read};

use tar::{Archive, Entry, EntryType};

use super::budget::Budget;
use super::entry::{Content, Exactly, OnEntry, damaged};
use super::sparse::PaxSparse;
use crate::util::limits;

/// What one piece of a sparse file takes in a header of GNU's own format.
const MAP_ENTRY_BYTES: u64 = 24;

/// How far the archive has been read, and how far it may be.
///
/// The crate keeps a long name or an extended header in memory whatever its length. So the stream
/// fails where the headers of the next member would pass their limit.
#[derive(Default)]
struct Fence {
    position: Cell<u64>,
    end: Cell<u64>,
}

struct Fenced<'a>(&'a mut dyn Read, &'a Fence);

impl Read for Fenced<'_> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let Self(reader, fence) = self;
        if fence.position.get() > fence.end.get() {
            return Err(damaged("a name or a header is longer than the limit"));
        }
        let count = reader.read(room)?;
        fence.position.update(|position| position + count as u64);
        Ok(count)
    }
}

pub fn read(reader: &mut dyn Read, budget: &Budget, on_entry: OnEntry<'_>) -> io::Result<()> {
    let fence = Fence { end: limits::ARCHIVE_HEADER_BYTES.into(), ..Fence::default() };
    let mut archive = Archive::new(Fenced(reader, &fence));
    let mut member_end = None;
    for entry in archive.entries()? {
        let Ok(mut entry) = entry else {
            let is_after_member = member_end == Some(fence.position.get());
            return end_without_header(&mut archive.into_inner(), is_after_member);
        };
        let kind = entry.header().entry_type();
        let stored = if kind.is_gnu_sparse() { entry.header().entry_size()? } else { entry.size() };
        budget.expect(stored)?;
        // What is not read of this member is passed over on the way to the next.
        let start = fence.position.get();
        member_end = Some(start.saturating_add(stored));
        fence.end.set(start.saturating_add(stored).saturating_add(limits::ARCHIVE_HEADER_BYTES));
        let (name, size) = (entry.path_bytes().into_owned(), entry.size());
        match kind {
            EntryType::Regular | EntryType::Continuous => match PaxSparse::of(&mut entry)? {
                Some(sparse) => {
                    let (name, size) = (sparse.name.clone().unwrap_or(name), sparse.size);
                    let mut content = budget.counting(sparse.content(Exactly(entry, stored))?);
                    on_entry(&name, size, Content::File(&mut content))?;
                }
                None => on_entry(&name, size, Content::File(&mut Exactly(entry, size)))?,
            },
            EntryType::GNUSparse => {
                let pieces = start.saturating_sub(entry.raw_file_position()) / MAP_ENTRY_BYTES;
                on_entry(&name, size, Content::File(&mut gnu_sparse(entry, pieces, budget)?))?;
            }
            EntryType::Symlink => {
                on_entry(&name, 0, Content::Link(&entry.link_name_bytes().unwrap_or_default()))?
            }
            EntryType::Link => {
                on_entry(&name, 0, Content::HardLink(&entry.link_name_bytes().unwrap_or_default()))?
            }
            _ => {}
        }
    }
    Ok(())
}

/// The time that the crate takes to fill in the holes grows with the square of their number.
fn gnu_sparse<'a>(
    entry: Entry<'a, impl Read>,
    pieces: u64,
    budget: &'a Budget,
) -> io::Result<Box<dyn Read + 'a>> {
    struct Refused;
    impl Read for Refused {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("it has more holes than the limit; unpack it first"))
        }
    }
    if pieces > limits::HOLES {
        return Ok(Box::new(Refused));
    }
    budget.spend(pieces * pieces)?;
    let size = entry.size();
    Ok(Box::new(budget.counting(Exactly(entry, size))))
}

/// The crate's own error quotes the garbled header, and does not tell whether the stream or the
/// header was at fault. A stream that has failed or ended does so again.
fn end_without_header(reader: &mut dyn Read, is_after_member: bool) -> io::Result<()> {
    match reader.read(&mut [0])? {
        // umoci does not fill a layer's last block, and container runtimes accept that.
        0 if is_after_member => Ok(()),
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        _ => Err(damaged("a member's header cannot be read")),
    }
}
