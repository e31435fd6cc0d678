//! The line tables of a file, read without the units that they belong to.
//!
//! `nvcc -lineinfo` writes no units at all.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;
use gimli::{AttributeValue, DebugLine, DebugLineOffset, LineProgramHeader, RunTimeEndian};
use object::Object;

use super::basics::Slice;
use super::files::join;
use crate::model::source::{Location, SourceFile};
use crate::symbols::image::section::Section;
use crate::symbols::image::{DebugInfo, Scope};
use crate::util::limits;
use crate::util::range_map::RangeMap;
use crate::util::text::printable;

#[derive(Default)]
pub struct BareLines {
    /// Each sequence's rows, by their addresses.
    sequences: RangeMap<Vec<(u64, Option<Location>)>>,
}

impl BareLines {
    /// The tables are read up to the first that is damaged.
    pub fn new(bytes: &Bytes) -> Option<Self> {
        let file = object::File::parse(&**bytes).ok()?;
        let section = Section::find(&file, bytes, ".debug_line");
        let endian =
            if file.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
        let tables = DebugLine::new(section.whole().ok()?, endian);
        let (mut sequences, mut offset) = (Vec::new(), 0);
        let address_size = if file.is_64() { 8 } else { 4 };
        let mut room = limits::COPIED_NAME_BYTES;
        while let Ok(program) = tables.program(DebugLineOffset(offset), address_size, None, None) {
            let header = program.header();
            offset += header.unit_length() + usize::from(header.format().initial_length_size());
            let (mut rows, mut sequence) = (program.rows(), Vec::new());
            let mut files = HashMap::default();
            while let Ok(Some((header, row))) = rows.next_row() {
                let file = files.entry(row.file_index()).or_insert_with(|| {
                    let file = source_file(header, row.file_index())?;
                    // Any number of files can be in one folder with a long name.
                    room = room.saturating_sub(file.path.len() as u64);
                    Some(Arc::new(file))
                });
                let line = row.line().and_then(|line| line.get().try_into().ok()).unwrap_or(0);
                let location = |file| Location { file, line, column: 0, discriminator: 0 };
                sequence.push((row.address(), file.clone().map(location)));
                if room == 0 {
                    return None;
                } else if row.end_sequence() {
                    sequences.push((sequence[0].0..row.address(), std::mem::take(&mut sequence)));
                }
            }
        }
        Some(Self { sequences: sequences.into_iter().collect() })
    }

    pub fn sequences(&self) -> impl Iterator<Item = &Range<u64>> {
        self.sequences.iter().map(|(range, _)| range)
    }
}

fn source_file(header: &LineProgramHeader<Slice<'_>>, index: u64) -> Option<SourceFile> {
    let text = |value: AttributeValue<Slice<'_>>| match value {
        AttributeValue::String(text) => Some(text.slice().to_vec()),
        _ => None,
    };
    let file = header.file(index)?;
    let folder = file.directory(header).and_then(text).unwrap_or_default();
    let path = printable(&join(&folder, &text(file.path_name())?)).into_owned();
    Some(SourceFile { path, ..SourceFile::default() })
}

impl DebugInfo for BareLines {
    fn scopes(&self, address: u64) -> Vec<Scope> {
        let scope = self.sequences.covering(address).next().and_then(|(range, rows)| {
            let (_, location) = rows[..rows.partition_point(|(at, _)| *at <= address)].last()?;
            Some(Scope { function: None, entry: Some(range.start), location: location.clone() })
        });
        scope.into_iter().collect()
    }
}
