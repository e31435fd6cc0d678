//! The debug map: without a dSYM, a program's DWARF stays in the objects that it was linked from.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use object::read::macho::{MachHeader, MachOFile, Nlist};
use object::{File, macho};

use super::MachOSource;
use super::object_file::{ObjectFile, ObjectRecord, Program};
use crate::symbols::image::{
    CallSite, Callee, Companions, DebugInfo, Image, Platform, Scope, SymbolSource, SymbolTable,
};
use crate::util::range_map::RangeMap;
use crate::util::text::printable;

/// A Mach-O binary as the index of its objects' debug information.
pub struct DebugMapSource;

impl SymbolSource for DebugMapSource {
    fn inside(binary: &Image) -> Option<Image> {
        if !MachOSource::has_magic(&binary.bytes) || records(binary).is_empty() {
            return None;
        }
        let copy = MachOSource::parse(&binary.path, &binary.bytes).ok()?.pop()?;
        Some(Image { source: Box::new(Self), has_debug_info: true, ..copy })
    }

    fn symbols(&self, image: &Image) -> SymbolTable {
        super::symbols::symbols(image, None)
    }

    fn debug_info(
        &self,
        image: &Image,
        companions: Arc<dyn Companions>,
    ) -> Option<Box<dyn DebugInfo>> {
        Some(Box::new(DebugMap::new(image, companions)))
    }

    fn platform(&self) -> Platform {
        Platform::Apple
    }
}

struct DebugMap {
    program: Program,
    objects: Vec<(ObjectRecord, OnceLock<Option<ObjectFile>>)>,
    /// Which object, and which of its functions.
    functions: RangeMap<(usize, usize)>,
    reported: OnceLock<()>,
}

fn records(image: &Image) -> Vec<ObjectRecord> {
    match File::parse(&*image.bytes) {
        Ok(File::MachO32(file)) => read_records(&file, &image.bytes),
        Ok(File::MachO64(file)) => read_records(&file, &image.bytes),
        _ => Vec::new(),
    }
}

/// The names stay in the file's `bytes`, since any number of symbols can point at one long name.
fn read_records<Mach: MachHeader>(file: &MachOFile<'_, Mach>, bytes: &Bytes) -> Vec<ObjectRecord> {
    let (endian, table) = (file.endian(), file.macho_symbol_table());
    let mut records: Vec<ObjectRecord> = Vec::new();
    let mut begun = None;
    for symbol in table.iter() {
        let name = || symbol.name(endian, table.strings()).unwrap_or_default();
        let value: u64 = symbol.n_value(endian).into();
        match symbol.stab() {
            Some(macho::N_OSO) => records.push(ObjectRecord {
                name: bytes.slice_ref(name()),
                modified: value,
                functions: Vec::new(),
            }),
            Some(macho::N_FUN) if !name().is_empty() => begun = Some((name(), value)),
            // A function's second entry has its size.
            Some(macho::N_FUN) => {
                if let Some(((name, start), record)) = begun.take().zip(records.last_mut()) {
                    let addresses = start..start.saturating_add(value);
                    record.functions.push((bytes.slice_ref(name), addresses));
                }
            }
            _ => {}
        }
    }
    records
}

impl DebugMap {
    fn new(image: &Image, companions: Arc<dyn Companions>) -> Self {
        let records = records(image);
        let functions = records.iter().enumerate().flat_map(|(object, record)| {
            let ranges = record.functions.iter().map(|(_, range)| range.clone());
            ranges.enumerate().map(move |(function, range)| (range, (object, function)))
        });
        let (path, code) = (image.path.clone(), image.code.clone());
        Self {
            program: Program { path, arch: image.arch, code, companions },
            functions: functions.collect(),
            objects: records.into_iter().map(|record| (record, OnceLock::new())).collect(),
            reported: OnceLock::new(),
        }
    }

    /// The object that has the code at `address`, and the address there.
    fn object_at(&self, address: u64) -> Option<(&ObjectFile, u64)> {
        let (range, &(object, function)) = self.functions.covering(address).next()?;
        let (record, file) = &self.objects[object];
        let report = |problem| {
            let (path, name) = (self.program.path.display(), printable(&record.name));
            let advice = "pass its dSYM, or the folder with the objects as they were linked";
            let message = format!("{path}: no lines from {name}: {problem}; {advice}");
            self.reported.get_or_init(|| self.program.companions.warn(message));
        };
        let file =
            file.get_or_init(|| ObjectFile::find(record, &self.program).map_err(report).ok());
        let file = file.as_ref()?;
        Some((file, file.start_of(function)?.checked_add(address - range.start)?))
    }
}

fn linked_callee(object: &ObjectFile, callee: Callee) -> Callee {
    Callee { entry: callee.entry.and_then(|entry| object.linked(entry)), ..callee }
}

impl DebugInfo for DebugMap {
    fn scopes(&self, address: u64) -> Vec<Scope> {
        let Some((object, own)) = self.object_at(address) else { return Vec::new() };
        let mut scopes = object.dwarf.scopes(own);
        for scope in &mut scopes {
            scope.entry = scope.entry.and_then(|entry| object.linked(entry));
        }
        scopes
    }

    fn qualified_name(&self, address: u64, depth: usize) -> Option<Arc<str>> {
        let (object, own) = self.object_at(address)?;
        object.dwarf.qualified_name(own, depth)
    }

    fn callee(&self, return_address: u64) -> Option<Callee> {
        let (object, in_call) = self.object_at(return_address.checked_sub(1)?)?;
        Some(linked_callee(object, object.dwarf.callee(in_call.checked_add(1)?)?))
    }

    fn tail_calls(&self, entry: u64) -> Option<Vec<CallSite>> {
        let (object, own) = self.object_at(entry)?;
        let linked = |site: CallSite| {
            let callee = site.callee.map(|callee| linked_callee(object, callee));
            Some(CallSite { pc: object.linked(site.pc)?, callee })
        };
        object.dwarf.tail_calls(own)?.into_iter().map(linked).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_that_share_a_long_name_get_no_copies_of_it() {
        const PAIRS: u32 = 1000;
        const NAME_BYTES: u32 = 100_000;
        let words =
            |words: &[u32]| words.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>();
        let (count, symbols_at) = (1 + 2 * PAIRS, 56);
        // The header of an x86-64 program, and its one command, which is `LC_SYMTAB`.
        let mut file = words(&[0xfeed_facf, 0x0100_0007, 3, 2, 1, 24, 0, 0]);
        file.extend(words(&[2, 24, symbols_at, count, symbols_at + 16 * count, NAME_BYTES + 2]));
        // `N_OSO`, and then `N_FUN` with a name and an address, and again with a size.
        file.extend(words(&[1, 0x66, 0, 0]));
        file.extend(words(&[1, 0x24, 0x1000, 0, 0, 0x24, 16, 0]).repeat(PAIRS as usize));
        file.extend([vec![0], vec![b'a'; NAME_BYTES as usize], vec![0]].concat());

        let bytes = Bytes::from(file);
        let File::MachO64(file) = File::parse(&*bytes).unwrap() else { panic!("it has 64 bits") };
        let records = read_records(&file, &bytes);
        assert_eq!(records[0].functions.len(), PAIRS as usize);
        for (name, addresses) in &records[0].functions {
            assert_eq!((name.len(), addresses), (NAME_BYTES as usize, &(0x1000..0x1010)));
            assert!(bytes.as_ptr_range().contains(&name.as_ptr()));
        }
    }
}
