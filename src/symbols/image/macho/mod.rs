//! Mach-O programs, libraries and dSYM files, thin or fat.

mod debug_map;
mod object_file;
mod symbols;

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use object::read::macho::{FatArch, MachHeader, MachOFatFile, MachOFile, Nlist};
use object::{
    Endianness, File, FileKind, Object, ObjectSection, ObjectSegment, SectionFlags, macho,
};

pub use self::debug_map::DebugMapSource;
use super::file::part;
use super::layout::Segment;
use super::{
    Code, Companions, Damage, DebugFileSearch, DebugInfo, Image, Layout, Platform, SymbolSource,
    SymbolTable, arch_of,
};
use crate::model::frame::{Arch, BuildId};
use crate::util::text::base_name;

/// Where a fat file has its number of slices, a Java class file has a version from this on.
const FIRST_CLASS_VERSION: u32 = 45;

#[derive(Default)]
pub struct MachOSource {
    /// The program that this is the dSYM of, which knows where functions end.
    binary: Option<Bytes>,
}

impl SymbolSource for MachOSource {
    fn has_magic(head: &[u8]) -> bool {
        match *head {
            [0xce | 0xcf, 0xfa, 0xed, 0xfe, ..] | [0xfe, 0xed, 0xfa, 0xce | 0xcf, ..] => true,
            [0xca, 0xfe, 0xba, 0xbe | 0xbf, a, b, c, d, ..] => {
                u32::from_be_bytes([a, b, c, d]) < FIRST_CLASS_VERSION
            }
            _ => false,
        }
    }

    fn parse(path: &Path, bytes: &Bytes) -> Result<Vec<Image>, Damage> {
        let slice = |bytes: &Bytes| match File::parse(&**bytes)? {
            File::MachO32(file) => image(path, bytes, &file),
            File::MachO64(file) => image(path, bytes, &file),
            _ => Err(Damage::NoHeader { format: "Mach-O" }),
        };
        let slices = slices(bytes);
        let images: Vec<Image> = slices.iter().filter_map(|bytes| slice(bytes).ok()).collect();
        if !images.is_empty() {
            return Ok(images);
        }
        // What is wrong with the first slice stands for all.
        Ok(vec![slice(slices.first().ok_or(Damage::SlicesPastEnd)?)?])
    }

    fn symbols(&self, image: &Image) -> SymbolTable {
        symbols::symbols(image, self.binary.as_deref())
    }

    fn debug_info(
        &self,
        image: &Image,
        companions: Arc<dyn Companions>,
    ) -> Option<Box<dyn DebugInfo>> {
        image.dwarf(None, companions)
    }

    fn completed_by(&self, image: &Image, binary: &Image) -> Option<Image> {
        let alone = Self::parse(&image.path, &image.bytes).ok()?.pop()?;
        Some(Image { source: Box::new(Self { binary: Some(binary.bytes.clone()) }), ..alone })
    }

    fn platform(&self) -> Platform {
        Platform::Apple
    }

    fn debug_file_search<'a>(&self, _: &'a Image) -> DebugFileSearch<'a> {
        DebugFileSearch::Dsym
    }
}

/// The slices of a fat file, or the whole of any other.
fn slices(bytes: &Bytes) -> Vec<Bytes> {
    fn of_fat<Fat: FatArch>(bytes: &Bytes) -> Vec<Bytes> {
        let listed = MachOFatFile::<Fat>::parse(&**bytes).map(|fat| fat.arches());
        let listed = listed.unwrap_or_default().iter().take(FIRST_CLASS_VERSION as usize);
        listed.map(Fat::file_range).filter_map(|(offset, size)| part(bytes, offset, size)).collect()
    }
    match FileKind::parse(&**bytes) {
        Ok(FileKind::MachOFat32) => of_fat::<macho::FatArch32>(bytes),
        Ok(FileKind::MachOFat64) => of_fat::<macho::FatArch64>(bytes),
        _ => vec![bytes.clone()],
    }
}

fn is_code<'a>(section: &impl ObjectSection<'a>) -> bool {
    let marks = [macho::S_ATTR_PURE_INSTRUCTIONS, macho::S_ATTR_SOME_INSTRUCTIONS];
    matches!(section.flags(), SectionFlags::MachO { flags, .. } if marks.iter().any(|&mark| flags.contains(mark)))
}

fn image<Mach: MachHeader<Endian = Endianness>>(
    path: &Path,
    bytes: &Bytes,
    file: &MachOFile<'_, Mach>,
) -> Result<Image, Damage> {
    let arch = arch_of(file.architecture());
    let is_debug_file = file.macho_header().filetype(file.endian()) == macho::MH_DSYM;
    let mut code = Vec::new();
    for section in file.sections().filter(is_code) {
        let (offset, size) =
            if is_debug_file { (0, 0) } else { section.file_range().unwrap_or_default() };
        let data = part(bytes, offset, size).ok_or(Damage::CodePastEnd)?;
        code.push((section.address()..section.address().saturating_add(section.size()), data));
    }
    let code = Code::new(code);
    // `strip` leaves one local symbol, in no section, as its mark.
    let is_local = |symbol: &Mach::Nlist| symbol.is_definition() && !symbol.n_type().is_ext();
    Ok(Image {
        arch,
        id: file.mach_uuid().ok().flatten().map(|uuid| BuildId(uuid.to_vec())),
        layout: layout(file, arch, &code),
        code,
        soname: install_name(file).map(|name| base_name(name).into()),
        has_debug_info: file.section_by_name("__debug_info").is_some(),
        has_all_symbols: is_debug_file || file.macho_symbol_table().iter().any(is_local),
        may_fold: true,
        ..Image::new(MachOSource::default(), path, bytes)
    })
}

fn install_name<'a, Mach: MachHeader>(file: &MachOFile<'a, Mach>) -> Option<&'a [u8]> {
    let mut commands = file.macho_load_commands().ok()?.map_while(Result::ok);
    let command = commands.find(|command| command.cmd() == macho::LC_ID_DYLIB)?;
    let library: &macho::DylibCommand<Mach::Endian> = command.data().ok()?;
    command.string(file.endian(), library.dylib.name).ok()
}

fn layout<Mach: MachHeader>(file: &MachOFile<'_, Mach>, arch: Arch, code: &Code) -> Layout {
    let is_loaded = |name: Option<&str>| !matches!(name, Some("__PAGEZERO" | "__DWARF"));
    let loaded: Vec<_> =
        file.segments().filter(|segment| is_loaded(segment.name().ok().flatten())).collect();
    let start = loaded.iter().map(|segment| segment.address()).min().unwrap_or(0);
    let ends = loaded.iter().map(|segment| segment.address().saturating_add(segment.size()));
    let segments = loaded.iter().map(|segment| {
        let (offset, size) = segment.file_range();
        Segment { address: segment.address(), in_file: offset..offset.saturating_add(size) }
    });
    let (header, endian) = (file.macho_header(), file.endian());
    Layout {
        extent: start..ends.max().unwrap_or(0),
        is_fixed: header.filetype(endian) == macho::MH_EXECUTE
            && !header.flags(endian).contains(macho::MH_PIE),
        page_size: if arch == Arch::Arm64 { 0x4000 } else { 0x1000 },
        address_bits: if arch == Arch::Arm64 { 47 } else { 64 },
        segments: if code.has_bytes() { segments.collect() } else { Vec::new() },
        code_pages: std::iter::once(start..start).collect(),
        text_start: code.ranges().next().map_or(start, |range| range.start),
        ..Layout::default()
    }
}
