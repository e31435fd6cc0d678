//! Windows programs and libraries.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;
use bytes::Bytes;
use object::read::pe::{ImageNtHeaders, ImageOptionalHeader, PeFile};
use object::{Architecture, File, LittleEndian as LE, Object, ObjectSection, ObjectSymbol, pe};

use super::layout::Segment;
use super::symbols::{Entries, Starts};
use super::{
    Code, Companions, Damage, DebugFileSearch, DebugInfo, DebugLink, Image, Layout, Platform,
    SymbolSource, SymbolTable, arch_of,
};
use crate::model::frame::{Arch, BuildId};
use crate::util::fields::swap_guid_fields;

/// Windows loads images at multiples of this.
const ALLOCATION_GRANULARITY: u64 = 0x1_0000;
/// In x86-64's unwind information: this code goes on with the function of another entry.
const CHAINED: u32 = 4 << 3;

/// The sizes of functions, by their addresses.
pub type Sizes = BTreeMap<u64, u64>;

pub struct PeSource;

impl SymbolSource for PeSource {
    /// A log may start with `MZ` too, but has no NUL.
    fn has_magic(head: &[u8]) -> bool {
        head.starts_with(b"MZ") && head.contains(&0)
    }

    fn is_worth_parsing(bytes: &[u8]) -> bool {
        bytes.starts_with(b"MZ")
    }

    fn parse(path: &Path, bytes: &Bytes) -> Result<Vec<Image>, Damage> {
        match File::parse(&**bytes)? {
            File::Pe32(file) => Ok(vec![image(path, bytes, &file)?]),
            File::Pe64(file) => Ok(vec![image(path, bytes, &file)?]),
            _ => Err(Damage::NoHeader { format: "PE" }),
        }
    }

    fn symbols(&self, image: &Image) -> SymbolTable {
        let mut entries = Entries::default();
        match File::parse(&*image.bytes) {
            Ok(File::Pe32(file)) if image.has_all_symbols => add_symbols(&mut entries, &file),
            Ok(File::Pe64(file)) if image.has_all_symbols => add_symbols(&mut entries, &file),
            Ok(File::Pe32(file)) => drop(add_exports(&mut entries, &file, &image.code)),
            Ok(File::Pe64(file)) => drop(add_exports(&mut entries, &file, &image.code)),
            _ => {}
        }
        SymbolTable::new(entries, 0)
    }

    fn debug_info(
        &self,
        image: &Image,
        companions: Arc<dyn Companions>,
    ) -> Option<Box<dyn DebugInfo>> {
        image.dwarf(None, companions)
    }

    fn platform(&self) -> Platform {
        Platform::Windows
    }

    /// MinGW's debug link has a checksum, and the path of a PDB has none.
    fn debug_file_search<'a>(&self, image: &'a Image) -> DebugFileSearch<'a> {
        match &image.debug_link {
            Some(DebugLink { path, crc: None }) => DebugFileSearch::Pdb(path),
            _ => DebugFileSearch::Gnu,
        }
    }
}

/// A GUID as it is printed, then the age.
pub fn build_id(guid: [u8; 16], age: u32) -> BuildId {
    BuildId([&guid[..], &age.to_be_bytes()].concat())
}

pub fn layout(base: u64, size: u64, arch: Arch, code: &Code) -> Layout {
    let text_start = code.ranges().next().map_or(base, |range| range.start);
    Layout {
        extent: base..base.saturating_add(size),
        page_size: ALLOCATION_GRANULARITY,
        address_bits: if arch == Arch::Arm64 { 47 } else { 64 },
        code_pages: std::iter::once(text_start..text_start).collect(),
        text_start,
        ..Layout::default()
    }
}

fn image<Pe: ImageNtHeaders>(
    path: &Path,
    bytes: &Bytes,
    file: &PeFile<'_, Pe>,
) -> Result<Image, Damage> {
    let (arch, headers) = (arch_of(file.architecture()), file.nt_headers());
    let (mut code, mut segments) = (Vec::new(), Vec::new());
    for section in file.sections() {
        let address = section.address();
        if is_code(section.pe_section()) {
            let data = section.data().map_err(|_| Damage::CodePastEnd)?;
            code.push((address..address.saturating_add(section.size()), bytes.slice_ref(data)));
        }
        let in_file = section.file_range().map(|(offset, size)| offset..offset + size);
        segments.extend(in_file.map(|in_file| Segment { address, in_file }));
    }
    let code = Code::new(code);
    let record = file.pdb_info().ok().flatten();
    let pdb = record.map(|record| record.path()).filter(|path| !path.is_empty());
    let pdb = pdb.map(|path| DebugLink { path: path.into(), crc: None });
    let size = headers.optional_header().size_of_image().into();
    let flags = headers.file_header().characteristics.get(LE);
    Ok(Image {
        arch,
        id: record.map(|record| build_id(in_printed_order(record.guid()), record.age())),
        link_time: Some(headers.file_header().time_date_stamp.get(LE)),
        layout: Layout {
            is_fixed: flags.contains(pe::IMAGE_FILE_RELOCS_STRIPPED),
            segments,
            ..layout(file.relative_address_base(), size, arch, &code)
        },
        code,
        debug_link: gnu_debug_link(file).or(pdb),
        has_debug_info: file.section_by_name(".debug_info").is_some(),
        has_all_symbols: file.symbols().any(|symbol| symbol.section_index().is_some()),
        may_fold: true,
        ..Image::new(PeSource, path, bytes)
    })
}

fn is_code(section: &pe::ImageSectionHeader) -> bool {
    section.characteristics.get(LE).contains(pe::IMAGE_SCN_MEM_EXECUTE)
}

fn in_printed_order(mut guid: [u8; 16]) -> [u8; 16] {
    swap_guid_fields(&mut guid);
    guid
}

/// MinGW's `objcopy --add-gnu-debuglink`.
fn gnu_debug_link<Pe: ImageNtHeaders>(file: &PeFile<'_, Pe>) -> Option<DebugLink> {
    let data = file.section_by_name(".gnu_debuglink")?.data().ok()?;
    let (name, _) = data.split_once_str("\0")?;
    let crc = data.get((name.len() + 1).next_multiple_of(4)..)?.first_chunk()?;
    Some(DebugLink { path: name.into(), crc: Some(u32::from_le_bytes(*crc)) })
}

/// What follows an export may be a static function, so only unwind data can give it a size.
fn add_exports<Pe: ImageNtHeaders>(
    entries: &mut Entries,
    file: &PeFile<'_, Pe>,
    code: &Code,
) -> Option<()> {
    let (table, sizes) = (file.export_table().ok()??, unwound_sizes(file));
    for (name, index) in table.name_iter() {
        let (Ok(name), Ok(rva)) = (table.name_from_pointer(name), table.address_by_index(index))
        else {
            continue;
        };
        let address = address_of(file, rva);
        if code.contains(address) && !table.is_forward(rva) {
            entries.add_function(name, address, sizes.get(&address).copied().unwrap_or(0), true);
        }
    }
    Some(())
}

/// The COFF symbol table, which MinGW keeps.
fn add_symbols<Pe: ImageNtHeaders>(entries: &mut Entries, file: &PeFile<'_, Pe>) {
    let (arch, sizes) = (arch_of(file.architecture()), unwound_sizes(file));
    let defined = || file.symbols().filter(|symbol| symbol.section_index().is_some());
    let has_statics = defined().any(|symbol| !symbol.is_global());
    let starts: Starts = defined().map(|symbol| symbol.address()).collect();
    for symbol in defined() {
        let section = symbol.section_index().and_then(|index| file.section_by_index(index).ok());
        let (Some(section), Ok(name)) = (section, symbol.name_bytes()) else { continue };
        let is_label = symbol.coff_symbol().storage_class == pe::IMAGE_SYM_CLASS_LABEL;
        if is_label || name.starts_with(b".") || name.starts_with(b"$") {
            continue;
        }
        let (name, address) = (undecorated(name, arch), symbol.address());
        let to_next = starts.size_at(address, section.address().saturating_add(section.size()));
        let size = sizes.get(&address).copied().or(has_statics.then_some(to_next)).unwrap_or(0);
        let add =
            if is_code(section.pe_section()) { Entries::add_function } else { Entries::add_data };
        add(entries, name, address, size, symbol.is_global());
    }
}

/// On x86 a C name tells its calling convention: `_name`, `_name@4` or `@name@4`.
pub fn undecorated(name: &[u8], arch: Arch) -> &[u8] {
    let [b'_' | b'@', plain @ ..] = name else { return name };
    let is_size = |digits: &[u8]| digits.iter().all(u8::is_ascii_digit);
    match plain.rsplit_once_str("@") {
        _ if arch != Arch::X86 => name,
        Some((plain, size)) if is_size(size) => plain,
        _ => plain,
    }
}

/// The functions that the image in `bytes` has unwind data for. x86 has none.
pub fn function_sizes(bytes: &[u8]) -> Sizes {
    match File::parse(bytes) {
        Ok(File::Pe64(file)) => unwound_sizes(&file),
        _ => Sizes::new(),
    }
}

fn address_of<Pe: ImageNtHeaders>(file: &PeFile<'_, Pe>, rva: u32) -> u64 {
    file.relative_address_base().wrapping_add(rva.into())
}

fn unwound_sizes<Pe: ImageNtHeaders>(file: &PeFile<'_, Pe>) -> Sizes {
    let (data, sections) = (file.data(), file.section_table());
    let directory = file.data_directory(pe::IMAGE_DIRECTORY_ENTRY_EXCEPTION);
    let table = directory.and_then(|directory| directory.data(data, &sections).ok());
    let words = table.unwrap_or_default().as_chunks().0;
    let words: Vec<u32> = words.iter().copied().map(u32::from_le_bytes).collect();
    let word_at =
        |rva| sections.pe_data_at(data, rva)?.first_chunk().copied().map(u32::from_le_bytes);
    let mut functions: Vec<(u32, u32)> = Vec::new();
    match file.architecture() {
        Architecture::X86_64 => {
            for &[start, end, unwind] in words.as_chunks().0 {
                let is_chained =
                    unwind & 1 == 1 || word_at(unwind).is_some_and(|w| w & CHAINED != 0);
                match functions.last_mut() {
                    Some((_, last_end)) if is_chained && *last_end == start => *last_end = end,
                    _ => functions.push((start, end)),
                }
            }
        }
        Architecture::Aarch64 => {
            for &[start, unwind] in words.as_chunks().0 {
                let instructions = match unwind & 3 {
                    0 => word_at(unwind).unwrap_or(0) & 0x3_ffff,
                    _packed => unwind >> 2 & 0x7ff,
                };
                functions.push((start, start.saturating_add(4 * instructions)));
            }
        }
        _ => {}
    }
    let sized =
        |(start, end): (u32, u32)| (address_of(file, start), end.saturating_sub(start).into());
    functions.into_iter().map(sized).collect()
}
