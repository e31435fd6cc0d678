//! ELF executables, libraries, debug files and relocatable modules.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;
use bytes::Bytes;
use object::read::elf::{ElfFile, FileHeader, ProgramHeader, SectionHeader, Sym};
use object::{Architecture, Endianness, File, FileKind, Object, ObjectKind, ObjectSection, elf};

use super::dwarf::BareLines;
use super::file::part;
use super::layout::Segment;
use super::relocate::{is_cubin, needs_relocation, section_addresses};
use super::symbols::{Entries, SymbolBinding, SymbolEntry};
use super::{
    Code, Companions, Damage, DebugInfo, DebugLink, Image, Layout, Platform, SymbolSource,
    SymbolTable, arch_of, plt,
};
use crate::model::frame::{Arch, BuildId};
use crate::util::compression::Compression;
use crate::util::limits;

/// The smallest page of any system that loads ELF.
const PAGE_SIZE: u64 = 0x1000;

pub struct ElfSource;

impl SymbolSource for ElfSource {
    fn has_magic(head: &[u8]) -> bool {
        head.starts_with(b"\x7fELF") && !is_core(head)
    }

    fn is_worth_parsing(bytes: &[u8]) -> bool {
        matches!(FileKind::parse(bytes), Ok(FileKind::Elf32 | FileKind::Elf64)) && !is_core(bytes)
    }

    fn id_in_head(head: &[u8]) -> Option<BuildId> {
        id_in_notes::<elf::FileHeader64<Endianness>>(head)
            .or_else(|| id_in_notes::<elf::FileHeader32<Endianness>>(head))
    }

    fn parse(path: &Path, bytes: &Bytes) -> Result<Vec<Image>, Damage> {
        let file = File::parse(&**bytes)?;
        let addresses = section_addresses(&file);
        let mut image = match &file {
            File::Elf32(elf) => image(path, bytes, elf, &addresses)?,
            File::Elf64(elf) => image(path, bytes, elf, &addresses)?,
            _ => return Err(Damage::NoHeader { format: "ELF" }),
        };
        if is_cubin(&file) {
            image.layout.lacks_addresses = image.code.ranges().nth(1).is_some();
            image.has_debug_info |= file.section_by_name(".debug_line").is_some();
        }
        Ok(vec![image])
    }

    fn symbols(&self, image: &Image) -> SymbolTable {
        let mut entries = Entries::default();
        add_file(&mut entries, &image.bytes);
        if !image.has_all_symbols
            && let Some(mini) = mini_debug_info(&image.bytes)
        {
            add_file(&mut entries, &mini);
        }
        SymbolTable::new(entries, b'@')
    }

    fn debug_info(
        &self,
        image: &Image,
        companions: Arc<dyn Companions>,
    ) -> Option<Box<dyn DebugInfo>> {
        let file = File::parse(&*image.bytes).ok()?;
        if is_cubin(&file) && file.section_by_name(".debug_info").is_none() {
            return Some(Box::new(BareLines::new(&image.bytes)?));
        }
        image.dwarf(may_overlay_discarded_code(image).then(|| image.symbols()), companions)
    }

    fn stubs(&self, image: &Image) -> SymbolTable {
        plt::stubs(&image.bytes, image.arch).unwrap_or_default()
    }

    fn platform(&self) -> Platform {
        Platform::Unix
    }

    /// Breakpad's stack walker prints only the first 16 bytes of an id.
    fn is_same_id(&self, own: &BuildId, id: &BuildId) -> bool {
        id.stands_for(own) || (id.0.len() == 16 && own.0.starts_with(&id.0))
    }

    fn often_lacks_id(&self) -> bool {
        true
    }

    fn is_served_by_debuginfod(&self) -> bool {
        true
    }

    fn sizes_cover_functions(&self) -> bool {
        true
    }
}

fn image<Elf: FileHeader<Endian = Endianness>>(
    path: &Path,
    bytes: &Bytes,
    file: &ElfFile<'_, Elf>,
    addresses: &[u64],
) -> Result<Image, Damage> {
    let arch = arch_of(file.architecture());
    let code = code(bytes, file, addresses)?;
    let has_section = |name| file.section_by_name(name).is_some();
    let comment = file.section_by_name(".comment").and_then(|s| s.data().ok());
    let comment = comment.unwrap_or_default();
    let debug_link = file.gnu_debuglink().ok().flatten();
    let dynamic = file.elf_dynamic_table().ok();
    let soname = dynamic.and_then(|table| {
        let entry = table.iter().find(|entry| entry.tag == elf::DT_SONAME)?;
        table.string(entry).ok()
    });
    let id = file.build_id().ok().flatten().filter(|id| !id.is_empty());
    Ok(Image {
        arch,
        id: id.map(|id| BuildId(id.to_vec())),
        layout: layout(file, arch, &code),
        code,
        soname: soname.map(Into::into),
        debug_link: debug_link.map(|(name, crc)| DebugLink { path: name.into(), crc: Some(crc) }),
        has_debug_info: has_section(".debug_info") || has_section(".zdebug_info"),
        has_all_symbols: file.symbol_table().is_some(),
        may_fold: has_section(".note.gnu.gold-version")
            || ["Linker: ", "mold "].iter().any(|l| comment.contains_str(l)),
        ..Image::new(ElfSource, path, bytes)
    })
}

/// A core dump is an ELF file too. Its type is 4, in the byte order that its header names.
fn is_core(head: &[u8]) -> bool {
    matches!(head.get(5).zip(head.get(16..18)), Some((1, [4, 0]) | (2, [0, 4])))
}

/// Linkers put the note right after the program headers.
fn id_in_notes<Elf: FileHeader>(head: &[u8]) -> Option<BuildId> {
    let header = Elf::parse(head).ok()?;
    let endian = header.endian().ok()?;
    let segments = header.program_headers(endian, head).ok()?.iter();
    let mut notes =
        segments.filter_map(|it| it.notes(endian, head).ok()?).flatten().map_while(Result::ok);
    let note = notes
        .find(|it| it.name() == elf::ELF_NOTE_GNU && it.n_type(endian) == elf::NT_GNU_BUILD_ID)?;
    Some(BuildId(note.desc().to_vec())).filter(|id| !id.0.is_empty())
}

fn code<Elf: FileHeader>(
    bytes: &Bytes,
    file: &ElfFile<'_, Elf>,
    addresses: &[u64],
) -> Result<Code, Damage> {
    let endian = file.endian();
    let mut sections = Vec::new();
    for (header, &address) in file.elf_section_table().iter().zip(addresses) {
        if header.sh_flags(endian).contains(elf::SHF_EXECINSTR) {
            let (offset, size) = header.file_range(endian).unwrap_or_default();
            let data = part(bytes, offset, size).ok_or(Damage::CodePastEnd)?;
            let end = address.saturating_add(header.sh_size(endian).into());
            sections.push((address..end, data));
        }
    }
    // A file stripped of its section headers still has its segments, and so has Dart's file of
    // symbols, whose sections have no sizes.
    let has_sections = sections.iter().any(|(range, _)| !range.is_empty());
    let segments = file.elf_program_headers().iter().filter(|_| !has_sections);
    for header in segments.filter(|header| is_code_segment::<Elf>(header, endian)) {
        let (address, (offset, size)): (u64, _) =
            (header.p_vaddr(endian).into(), header.file_range(endian));
        let data = part(bytes, offset, size).ok_or(Damage::CodePastEnd)?;
        let size = if size == 0 { header.p_memsz(endian).into() } else { size };
        sections.push((address..address.saturating_add(size), data));
    }
    Ok(Code::new(sections))
}

fn is_code_segment<Elf: FileHeader>(header: &Elf::ProgramHeader, endian: Elf::Endian) -> bool {
    header.p_type(endian) == elf::PT_LOAD && header.p_flags(endian).contains(elf::PF_X)
}

fn layout<Elf: FileHeader>(file: &ElfFile<'_, Elf>, arch: Arch, code: &Code) -> Layout {
    let endian = file.endian();
    let headers = file.elf_program_headers().iter();
    let loads = headers.filter(|header| header.p_type(endian) == elf::PT_LOAD);
    let address = |header: &Elf::ProgramHeader| -> u64 { header.p_vaddr(endian).into() };
    let page = |header| address(header) & !(PAGE_SIZE - 1);
    let end_of =
        |header| address(header).saturating_add(Elf::ProgramHeader::p_memsz(header, endian).into());
    let ends = loads.clone().map(end_of);
    let end = ends.chain(code.ranges().map(|range| range.end)).max();
    let code_segments = loads.clone().filter(|header| is_code_segment::<Elf>(header, endian));
    let segment = |header: &Elf::ProgramHeader| {
        let (offset, size) = header.file_range(endian);
        Segment { address: address(header), in_file: offset..offset.saturating_add(size) }
    };
    Layout {
        extent: loads.clone().map(page).min().unwrap_or(0)..end.unwrap_or(0),
        is_fixed: file.kind() == ObjectKind::Executable,
        page_size: PAGE_SIZE,
        address_bits: if arch == Arch::Arm64 { 48 } else { 64 },
        segments: loads.filter(|_| code.has_bytes()).map(segment).collect(),
        code_pages: code_segments
            .map(|header| {
                page(header)..end_of(header).saturating_add(PAGE_SIZE - 1) & !(PAGE_SIZE - 1)
            })
            .collect(),
        text_start: file.section_by_name(".text").map_or(0, |s| s.address()),
        ..Layout::default()
    }
}

/// Whether the addresses that the linker left discarded code at can be those of live code.
fn may_overlay_discarded_code(image: &Image) -> bool {
    let Ok(file @ (File::Elf32(_) | File::Elf64(_))) = File::parse(&*image.bytes) else {
        return false;
    };
    let is_by_gold = file.section_by_name(".note.gnu.gold-version").is_some();
    image.has_all_symbols && !needs_relocation(&file) && (is_by_gold || image.code.contains(0))
}

/// The small ELF file of symbols that some distributions keep inside a stripped one.
fn mini_debug_info(bytes: &[u8]) -> Option<Bytes> {
    let file = File::parse(bytes).ok()?;
    let packed = file.section_by_name(".gnu_debugdata")?.data().ok()?;
    let mut unpacked = Vec::new();
    let reader = Compression::Xz.decoder(packed).ok()?;
    let mut reader = reader.take(limits::ALWAYS_INFLATED_BYTES);
    reader.read_to_end(&mut unpacked).ok()?;
    Some(unpacked.into())
}

fn add_file(entries: &mut Entries, bytes: &Bytes) {
    match File::parse(&**bytes) {
        Ok(ref file @ File::Elf32(ref elf)) => add(entries, bytes, elf, &section_addresses(file)),
        Ok(ref file @ File::Elf64(ref elf)) => add(entries, bytes, elf, &section_addresses(file)),
        _ => {}
    }
}

fn add<Elf: FileHeader<Endian = Endianness>>(
    entries: &mut Entries,
    bytes: &Bytes,
    file: &ElfFile<'_, Elf>,
    addresses: &[u64],
) {
    let (endian, sections) = (file.endian(), file.elf_section_table());
    let is_arm = file.architecture() == Architecture::Arm;
    let descriptors = file.section_by_name(".opd");
    let stubs = [".plt", ".plt.got"].map(|name| Some(file.section_by_name(name)?.index()));
    for table in [file.elf_symbol_table(), file.elf_dynamic_symbol_table()] {
        let names = sections.section(table.string_section()).ok();
        let Some(names) = names.and_then(|header| header.data(endian, &**bytes).ok()) else {
            continue;
        };
        let strings = entries.strings.len() as u8;
        entries.strings.push(bytes.slice_ref(names));
        for (index, symbol) in table.enumerate() {
            let Ok(Some(section)) = table.symbol_section(endian, symbol, index) else {
                continue;
            };
            let Ok(header) = sections.section(section) else { continue };
            let flags = header.sh_flags(endian);
            let (mut address, name_at): (u64, _) =
                (symbol.st_value(endian).into(), symbol.st_name(endian));
            // In a relocatable file, the section has been given another address than it claims.
            address = addresses[section.0]
                .wrapping_sub(header.sh_addr(endian).into())
                .wrapping_add(address);
            let is_code = flags.contains(elf::SHF_EXECINSTR);
            let list = match symbol.st_type() {
                _ if !flags.contains(elf::SHF_ALLOC) => continue,
                // mold alone gives stubs symbols, and `plt` names them as it does any other linker's.
                elf::STT_FUNC if Some(section) == stubs[0] || Some(section) == stubs[1] => continue,
                elf::STT_FUNC | elf::STT_GNU_IFUNC => {
                    // On Arm the low bit marks Thumb code; PowerPC's first ABI names descriptors.
                    address &= !u64::from(is_arm);
                    if !is_code
                        && let Some(descriptors) = &descriptors
                        && let Ok(Some(entry)) = descriptors.data_range(address, 8)
                        && let Ok(entry) = entry.try_into()
                    {
                        let descriptor =
                            SymbolEntry { kind: SymbolBinding::Local, strings, name_at };
                        entries.data.push((address..address.saturating_add(8), descriptor));
                        address = object::U64::from_bytes(entry).get(endian);
                    }
                    &mut entries.functions
                }
                elf::STT_NOTYPE if is_code && !is_label(names, name_at) => &mut entries.functions,
                elf::STT_OBJECT => &mut entries.data,
                _ => continue,
            };
            let kind = match (symbol.st_bind(), symbol.st_type()) {
                (elf::STB_LOCAL, _) => SymbolBinding::Local,
                (_, elf::STT_GNU_IFUNC) => SymbolBinding::Resolver,
                _ => SymbolBinding::Global,
            };
            let entry = SymbolEntry { kind, strings, name_at };
            let end = address.saturating_add(symbol.st_size(endian).into());
            list.push((address..end, entry));
        }
    }
}

/// Mapping symbols and the assembler's local labels name no function.
fn is_label(names: &[u8], name_at: u32) -> bool {
    let name = names.get(name_at as usize..).unwrap_or_default();
    name.starts_with(b"$") || name.starts_with(b".")
}
