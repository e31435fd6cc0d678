//! Mach-O symbols, which state no sizes.

use object::read::macho::{MachHeader, MachOFile, Nlist};
use object::{File, Object, ObjectSection, SectionIndex, macho};

use super::is_code;
use crate::symbols::image::symbols::{Entries, Starts};
use crate::symbols::image::{Image, SymbolTable};

/// `binary` is the program that `image` is the dSYM of.
pub fn symbols(image: &Image, binary: Option<&[u8]>) -> SymbolTable {
    let mut entries = Entries::default();
    let base = image.layout.extent.start;
    let listed = match File::parse(binary.unwrap_or(&image.bytes)) {
        Ok(File::MachO32(file)) => function_starts(&file, base),
        Ok(File::MachO64(file)) => function_starts(&file, base),
        _ => None,
    };
    let listed = listed.unwrap_or_default();
    match File::parse(&*image.bytes) {
        Ok(File::MachO32(file)) => add(&mut entries, &file, listed, image.has_all_symbols),
        Ok(File::MachO64(file)) => add(&mut entries, &file, listed, image.has_all_symbols),
        _ => {}
    }
    SymbolTable::new(entries, 0)
}

/// The linker lists every function, also those whose symbols were stripped.
fn function_starts<Mach: MachHeader>(file: &MachOFile<'_, Mach>, base: u64) -> Option<Vec<u64>> {
    let mut commands = file.macho_load_commands().ok()?.map_while(Result::ok);
    let command = commands.find(|command| command.cmd() == macho::LC_FUNCTION_STARTS)?;
    let table: &macho::LinkeditDataCommand<Mach::Endian> = command.data().ok()?;
    let starts = table.function_starts(file.endian(), file.data(), base).ok()?;
    let thumb_bit = u64::from(file.architecture() == object::Architecture::Arm);
    starts.map(|start| start.ok().map(|start| start & !thumb_bit)).collect()
}

/// A symbol ends where the next starts, if no start can be missing.
fn add<Mach: MachHeader>(
    entries: &mut Entries,
    file: &MachOFile<'_, Mach>,
    listed: Vec<u64>,
    has_all_symbols: bool,
) {
    let (endian, table) = (file.endian(), file.macho_symbol_table());
    let defined = || table.iter().filter(|symbol| symbol.is_definition());
    let has_all_functions = has_all_symbols || !listed.is_empty();
    let starts: Starts = defined().map(|s| s.n_value(endian).into()).chain(listed).collect();
    for symbol in defined() {
        let section = file.section_by_index(SectionIndex(symbol.n_sect().into()));
        let (Ok(section), Ok(name)) = (section, symbol.name(endian, table.strings())) else {
            continue;
        };
        let address: u64 = symbol.n_value(endian).into();
        let end = section.address().saturating_add(section.size());
        let is_label = name.starts_with(b"ltmp") || name.starts_with(b"L") || name == b"<redacted>";
        if is_label || !(section.address()..end).contains(&address) {
            continue;
        }
        let name = name.strip_prefix(b"_").unwrap_or(name);
        let size = |is_known: bool| if is_known { starts.size_at(address, end) } else { 0 };
        if is_code(&section) {
            entries.add_function(name, address, size(has_all_functions), symbol.n_type().is_ext());
        } else {
            entries.add_data(name, address, size(has_all_symbols), symbol.n_type().is_ext());
        }
    }
}
