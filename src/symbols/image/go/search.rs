//! Finds Go's table in an ELF, PE or Mach-O file.
//!
//! The table has a section of its own only in some kinds of build, so it is found by its header. The
//! runtime's `moduledata` record points to that header, and says where the code and the trees of
//! inlined calls start.

use bstr::ByteSlice;
use bytes::Bytes;
use foldhash::HashMap;
use gimli::{Endianity, RunTimeEndian};
use memchr::memmem;
use object::{File, Object, ObjectSection, RelocationTarget, SectionKind};

use super::table::{GoTable, word_size_in};

/// A Windows program has this near the start of its data, in place of a section for it.
const BUILD_INFO: &[u8] = b"\xff Go buildinf:";
const BUILD_INFO_REACH: usize = 64 << 10;
/// A program may embed others, or only hold the same bytes by chance.
const HEADERS_TRIED: usize = 16;

/// The places of words in `moduledata`. That of `gofunc` moves whenever a release adds a field.
const NAMES_WORD: u64 = 1;
const TEXT_WORD: u64 = 22;
const GOFUNC_WORDS: std::ops::Range<u64> = 38..48;

pub fn table_in(bytes: &Bytes) -> Option<GoTable> {
    let file = File::parse(&**bytes).ok().filter(is_go)?;
    let memory = LoadedSections::new(&file, bytes);
    let mut headers = memory.headers().take(HEADERS_TRIED);
    headers.find_map(|address| {
        let mut table = GoTable::new(memory.from(address)?, memory.endian)?;
        let names = address.checked_add(table.names_offset())?;
        let record =
            memory.pointers_to(address).find(|&at| memory.word(at, NAMES_WORD) == Some(names))?;
        table.text = memory.word(record, TEXT_WORD)?;
        let mut candidates = GOFUNC_WORDS.filter_map(|at| memory.from(memory.word(record, at)?));
        table.trees = candidates.find(|trees| table.fits_trees(trees)).unwrap_or_default();
        Some(table)
    })
}

fn is_go(file: &File<'_>) -> bool {
    file.sections().any(|section| match section.name() {
        Ok(".go.buildinfo" | "__go_buildinfo") => true,
        Ok(".data") if file.format() == object::BinaryFormat::Pe => {
            let data = section.data().unwrap_or_default();
            data[..data.len().min(BUILD_INFO_REACH)].contains_str(BUILD_INFO)
        }
        _ => false,
    })
}

/// The binary's data as the loader would leave it, at the binary's own addresses.
struct LoadedSections {
    /// Those that are named after the table come first.
    sections: Vec<(u64, Bytes)>,
    /// Pointers that some linkers write only into their relocations, by their addresses.
    relocated: HashMap<u64, u64>,
    endian: RunTimeEndian,
    word_size: usize,
}

impl LoadedSections {
    fn new(file: &File<'_>, bytes: &Bytes) -> Self {
        let mut sections: Vec<_> = file.sections().filter(|it| it.address() != 0).collect();
        sections.sort_by_key(|it| {
            (
                !it.name().is_ok_and(|name| name.ends_with("gopclntab")),
                it.kind() == SectionKind::Text,
            )
        });
        let contents =
            |it: &object::Section<'_, '_>| Some((it.address(), bytes.slice_ref(it.data().ok()?)));
        let relocations = file.dynamic_relocations().into_iter().flatten();
        let relative = relocations.filter(|(_, it)| {
            it.target() == RelocationTarget::Absolute && !it.has_implicit_addend()
        });
        Self {
            sections: sections.iter().filter_map(contents).collect(),
            relocated: relative.map(|(at, it)| (at, it.addend().cast_unsigned())).collect(),
            endian: if file.is_little_endian() {
                RunTimeEndian::Little
            } else {
                RunTimeEndian::Big
            },
            word_size: if file.is_64() { 8 } else { 4 },
        }
    }

    /// The bytes from `address` to the end of its section.
    fn from(&self, address: u64) -> Option<Bytes> {
        self.sections.iter().find_map(|(start, bytes)| {
            let distance = usize::try_from(address.checked_sub(*start)?).ok()?;
            (distance < bytes.len()).then(|| bytes.slice(distance..))
        })
    }

    /// The word at `index` in the record at `address`.
    fn word(&self, address: u64, index: u64) -> Option<u64> {
        let address = address.checked_add(index * self.word_size as u64)?;
        let stored = || Some(self.decode(self.from(address)?.get(..self.word_size)?));
        self.relocated.get(&address).copied().or_else(stored)
    }

    fn decode(&self, word: &[u8]) -> u64 {
        let mut endian = self.endian;
        endian.read_uint(word)
    }

    /// The addresses of what look like headers of the table.
    fn headers(&self) -> impl Iterator<Item = u64> {
        self.sections.iter().flat_map(move |(start, bytes)| {
            // Both magic numbers have these bytes, and two zeros follow them.
            let (part, before): (&[u8], usize) = match self.endian {
                RunTimeEndian::Little => (b"\xff\xff\xff\0\0", 1),
                RunTimeEndian::Big => (b"\xff\xff\xff", 0),
            };
            let is_header =
                move |at: &usize| word_size_in(&bytes[*at..], self.endian) == Some(self.word_size);
            let places =
                memmem::find_iter(bytes, part).filter_map(move |at| at.checked_sub(before));
            places.filter(is_header).map(|at| start.wrapping_add(at as u64))
        })
    }

    /// The addresses of the words that hold `target`.
    fn pointers_to(&self, target: u64) -> impl Iterator<Item = u64> {
        let relocated = self.relocated.iter().filter(move |(_, to)| **to == target);
        let stored = self.sections.iter().flat_map(move |(start, bytes)| {
            let words = bytes.chunks_exact(self.word_size).enumerate();
            let pointers = words.filter(move |(_, word)| self.decode(word) == target);
            pointers.map(|(index, _)| start.wrapping_add((index * self.word_size) as u64))
        });
        relocated.map(|(at, _)| *at).chain(stored)
    }
}
