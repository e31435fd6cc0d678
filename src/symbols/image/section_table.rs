//! What other tools' protocols expose of a file's headers, and no log ever needs.

use std::ops::Range;
use std::sync::Arc;

use bstr::BString;
use foldhash::HashMap;
use object::{File, Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};

use super::Image;
use super::relocate::{needs_relocation, section_addresses};
use crate::util::text::printable;

#[derive(Default)]
pub struct SectionTable {
    pub is_32_bit: bool,
    /// The file counts addresses from the start of each section.
    pub is_relocatable: bool,
    /// A PE file's preferred load address; 0 in other formats.
    pub image_base: u64,
    pub sections: Vec<NamedSection>,
}

pub struct NamedSection {
    pub name: BString,
    pub addresses: Range<u64>,
    pub is_code: bool,
}

impl Image {
    pub fn section_table(&self) -> SectionTable {
        let Ok(file) = File::parse(&*self.bytes) else { return SectionTable::default() };
        let sections = file.sections().zip(section_addresses(&file).into_iter().skip(1));
        let sections = sections.map(|(section, start)| NamedSection {
            name: section.name_bytes().unwrap_or_default().into(),
            addresses: start..start.saturating_add(section.size()),
            is_code: section.kind() == SectionKind::Text,
        });
        SectionTable {
            is_32_bit: !file.is_64(),
            is_relocatable: needs_relocation(&file),
            image_base: file.relative_address_base(),
            sections: sections.collect(),
        }
    }

    /// The source file that an ELF symbol table names for each local symbol, by its address.
    pub fn files_of_local_symbols(&self) -> HashMap<u64, Arc<str>> {
        let mut files = HashMap::default();
        let Ok(file @ (File::Elf32(_) | File::Elf64(_))) = File::parse(&*self.bytes) else {
            return files;
        };
        let starts = if needs_relocation(&file) { section_addresses(&file) } else { Vec::new() };
        let mut current: Option<Arc<str>> = None;
        for symbol in file.symbols().filter(ObjectSymbol::is_local) {
            if symbol.kind() == SymbolKind::File {
                let name = symbol.name_bytes().ok().filter(|name| !name.is_empty());
                current = name.map(|name| printable(name).into());
            } else if let (Some(name), Some(section)) = (&current, symbol.section_index()) {
                let address = symbol.address().wrapping_add(*starts.get(section.0).unwrap_or(&0));
                files.insert(address, Arc::clone(name));
            }
        }
        files
    }
}
