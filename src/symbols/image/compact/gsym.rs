//! GSYM, as `llvm-gsymutil --convert` writes it. Its tables are sorted, so a lookup reads only one function.

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use gimli::{EndianSlice, Reader as _, RunTimeEndian};

use super::InlinedCall;
use crate::model::frame::BuildId;
use crate::model::settings::SearchPaths;
use crate::model::source::Location;
use crate::symbols::image::file::part;
use crate::symbols::image::{
    Companions, Damage, DebugInfo, Image, Platform, Scope, Symbol, SymbolSource, SymbolTable,
};
use crate::util::limits;
use crate::util::text::{is_windows_path, printable};

const VERSION: u16 = 1;
const HEADER_BYTES: usize = 48;
const LINE_TABLE: u32 = 1;
const INLINE_TREE: u32 = 2;

/// The operations of a line table. Each special one advances both the address and the line.
const END_SEQUENCE: u8 = 0;
const SET_FILE: u8 = 1;
const ADVANCE_PC: u8 = 2;
const ADVANCE_LINE: u8 = 3;
const FIRST_SPECIAL: u8 = 4;

type GsymReader<'a> = EndianSlice<'a, RunTimeEndian>;

pub struct GsymSource;

impl SymbolSource for GsymSource {
    fn has_magic(head: &[u8]) -> bool {
        matches!(head, [b'M', b'Y', b'S', b'G', _, 0, ..] | [b'G', b'S', b'Y', b'M', 0, _, ..])
    }

    fn parse(path: &Path, bytes: &Bytes) -> Result<Vec<Image>, Damage> {
        Ok(vec![image(path, bytes)?])
    }

    fn symbols(&self, image: &Image) -> SymbolTable {
        Gsym::new(&image.bytes).map(|gsym| gsym.symbols()).unwrap_or_default()
    }

    fn debug_info(&self, image: &Image, _: Arc<dyn Companions>) -> Option<Box<dyn DebugInfo>> {
        Some(Box::new(Gsym::new(&image.bytes)?))
    }

    /// The file does not say, and most are made from ELF files.
    fn platform(&self) -> Platform {
        Platform::Unix
    }

    fn is_disabled_by(&self, search: &SearchPaths) -> bool {
        search.ignores_gsym
    }

    fn has_symbol_table(&self) -> bool {
        false
    }

    fn has_only_lines(&self) -> bool {
        true
    }

    fn knows_processor(&self) -> bool {
        false
    }

    fn knows_segments(&self) -> bool {
        false
    }
}

struct Gsym {
    bytes: Bytes,
    endian: RunTimeEndian,
    /// The width of each function's distance from `base`.
    width: usize,
    base: u64,
    count: usize,
    strings: Bytes,
    id: Vec<u8>,
}

fn image(path: &Path, bytes: &Bytes) -> Result<Image, Damage> {
    let gsym = Gsym::new(bytes).ok_or(Damage::WrongHeader { version: VERSION })?;
    let last = gsym.count.checked_sub(1).and_then(|last| gsym.function(last));
    let (first, (last, _)) = gsym.address(0).zip(last).ok_or(Damage::NoLastFunction)?;
    let (mut layout, code) =
        super::layout(gsym.base, first..last.address.saturating_add(last.size.max(1)));
    // An ELF file that can be loaded anywhere starts at 0, and a Mach-O program at 4 GiB.
    layout.is_fixed = (1..1 << 32).contains(&gsym.base);
    Ok(Image {
        id: (!gsym.id.is_empty()).then_some(BuildId(gsym.id)),
        layout,
        code,
        ..Image::new(GsymSource, path, bytes)
    })
}

impl Gsym {
    fn new(bytes: &Bytes) -> Option<Self> {
        let endian =
            if bytes.starts_with(b"MYSG") { RunTimeEndian::Little } else { RunTimeEndian::Big };
        let mut header = GsymReader::new(bytes.get(4..HEADER_BYTES)?, endian);
        let version = header.read_u16().ok()?;
        let width = header.read_u8().ok()?;
        let id_length = header.read_u8().ok()?;
        let base = header.read_u64().ok()?;
        let count = header.read_u32().ok()? as usize;
        let strings_start = header.read_u32().ok()?;
        let strings_size = header.read_u32().ok()?;
        let strings = part(bytes, strings_start.into(), strings_size.into())?;
        let id = header.slice().get(..id_length.into())?.to_vec();
        let is_sound =
            version == VERSION && matches!(width, 1 | 2 | 4 | 8) && count <= bytes.len() / 4;
        is_sound.then(|| Self {
            bytes: bytes.clone(),
            endian,
            width: width.into(),
            base,
            count,
            strings,
            id,
        })
    }

    fn symbols(&self) -> SymbolTable {
        super::table((0..self.count).filter_map(|index| Some(self.function(index)?.0)))
    }

    fn at(&self, position: usize) -> Option<GsymReader<'_>> {
        Some(GsymReader::new(self.bytes.get(position..)?, self.endian))
    }

    fn address(&self, index: usize) -> Option<u64> {
        self.base
            .checked_add(self.at(HEADER_BYTES + index * self.width)?.read_uint(self.width).ok()?)
    }

    /// A word of the table of functions' positions, which the table of files follows.
    fn word(&self, index: usize) -> Option<u32> {
        let start = (HEADER_BYTES + self.count * self.width).next_multiple_of(4);
        self.at(start.checked_add(index.checked_mul(4)?)?)?.read_u32().ok()
    }

    fn string(&self, position: u32) -> &[u8] {
        let rest = self.strings.get(position as usize..).unwrap_or_default();
        let rest = &rest[..rest.len().min(limits::NAME_BYTES)];
        &rest[..memchr::memchr(0, rest).unwrap_or(rest.len())]
    }

    fn location(&self, file: u64, line: u64) -> Option<Location> {
        let file_count = self.word(self.count)?.into();
        if file == 0 || file >= file_count {
            return None;
        }
        let [folder, name] = [1, 2]
            .map(|field| Some(self.string(self.word(self.count + field + 2 * file as usize)?)));
        let (folder, name) = (folder?, name?);
        let separator: &[u8] = match folder {
            [] | [.., b'/'] => b"",
            _ if is_windows_path(folder) && !folder.contains(&b'/') => b"\\",
            _ => b"/",
        };
        let path = [folder, separator, name].concat();
        Some(Location::new(printable(&path), line.try_into().ok()?, 0))
    }

    /// With the records that follow it.
    fn function(&self, index: usize) -> Option<(Symbol<'_>, GsymReader<'_>)> {
        let mut reader = self.at(self.word(index)? as usize)?;
        let (size, name) = (reader.read_u32().ok()?, reader.read_u32().ok()?);
        Some((super::symbol(self.string(name), self.address(index)?, size.into()), reader))
    }

    fn function_at(&self, address: u64) -> Option<(Symbol<'_>, GsymReader<'_>)> {
        let (mut low, mut high) = (0, self.count);
        while low < high {
            let middle = low.midpoint(high);
            if self.address(middle)? <= address {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        // Functions of several sizes can start at one address, and the last is the longest.
        self.function(low.checked_sub(1)?)
            .filter(|(it, _)| address.wrapping_sub(it.address) < it.size.max(1))
    }

    fn line(&self, mut table: GsymReader<'_>, start: u64, address: u64) -> Option<Location> {
        let (least, most) = (table.read_sleb128().ok()?, table.read_sleb128().ok()?);
        let steps = most.checked_sub(least)?.checked_add(1).filter(|&it| it > 0)?;
        let mut line = table.read_uleb128().ok()?;
        let mut at = start;
        let mut file = 1;
        let mut found = None;
        loop {
            let advance = match table.read_u8().ok()? {
                END_SEQUENCE => break,
                SET_FILE => {
                    file = table.read_uleb128().ok()?;
                    continue;
                }
                ADVANCE_PC => table.read_uleb128().ok()?,
                ADVANCE_LINE => {
                    line = line.wrapping_add_signed(table.read_sleb128().ok()?);
                    continue;
                }
                special => {
                    let special = i64::from(special - FIRST_SPECIAL);
                    line = line.wrapping_add_signed(least.wrapping_add(special % steps));
                    (special / steps).cast_unsigned()
                }
            };
            at = at.checked_add(advance)?;
            if at > address {
                break;
            }
            found = Some((file, line));
        }
        found.and_then(|(file, line)| self.location(file, line))
    }

    /// The tree's root is the function itself. Each node's ranges count from its parent's first one.
    fn calls(
        &self,
        mut tree: GsymReader<'_>,
        start: u64,
        address: u64,
    ) -> Option<Vec<InlinedCall<'_>>> {
        let mut calls = Vec::new();
        let mut bases = vec![start];
        while let Some(&base) = bases.last()
            && bases.len() > calls.len()
            && !tree.is_empty()
        {
            let count = tree.read_uleb128().ok()?;
            let mut first = None;
            let mut holds = false;
            for _ in 0..count {
                let from = base.wrapping_add(tree.read_uleb128().ok()?);
                holds |= address.wrapping_sub(from) < tree.read_uleb128().ok()?;
                first.get_or_insert(from);
            }
            let Some(entry) = first else {
                bases.pop();
                continue;
            };
            let (has_children, name) = (tree.read_u8().ok()? != 0, tree.read_u32().ok()?);
            let (file, line) = (tree.read_uleb128().ok()?, tree.read_uleb128().ok()?);
            if holds && bases.len() == calls.len() + 1 {
                calls.push(InlinedCall {
                    name: self.string(name),
                    entry,
                    site: self.location(file, line),
                });
            }
            if has_children {
                bases.push(entry);
            }
            if bases.len() > limits::INLINE_DEPTH {
                return None;
            }
        }
        Some(calls.into_iter().skip(1).collect())
    }

    fn read(&self, address: u64) -> Option<Vec<Scope>> {
        let (function, mut records) = self.function_at(address)?;
        let (mut place, mut calls) = (None, Vec::new());
        while let kind @ 1.. = records.read_u32().ok()? {
            let length = records.read_u32().ok()?;
            match (kind, records.split(length as usize).ok()?) {
                (LINE_TABLE, table) => place = self.line(table, function.address, address),
                (INLINE_TREE, tree) => calls = self.calls(tree, function.address, address)?,
                _ => {}
            }
        }
        Some(super::scopes(function, calls, place))
    }
}

impl DebugInfo for Gsym {
    fn scopes(&self, address: u64) -> Vec<Scope> {
        self.read(address).unwrap_or_default()
    }

    fn symbol_at(&self, address: u64) -> Option<Symbol<'_>> {
        Some(self.function_at(address)?.0)
    }
}
