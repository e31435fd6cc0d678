//! A PDB's functions: the procedures that each module describes, and the linker's public names.

use std::ops::Range;
use std::sync::Arc;

use bstr::{BString, ByteSlice};
use pdb::{FallibleIterator, ModuleInfo, PdbInternalSectionOffset, SymbolData, SymbolIndex};

use super::pages::{PdbError, damaged};
use super::streams::Streams;
use crate::model::frame::Arch;
use crate::model::source::Function;
use crate::symbols::image::symbols::{Entries, Starts};
use crate::symbols::image::{Image, SymbolTable, pe};
use crate::util::guard::guarded;
use crate::util::parallel::lock;
use crate::util::range_map::RangeMap;
use crate::util::text::printable;

const S_THUNK32: u16 = 0x1102;
const S_PUB32: u16 = 0x110e;
const S_SEPCODE: u16 = 0x1132;
const PROCEDURES: [u16; 4] = [0x110f, 0x1110, 0x1146, 0x1147];

/// A function's code, or a part that was moved away from the rest.
pub struct Procedure {
    pub start: u64,
    /// Where the whole function is entered.
    pub entry: u64,
    pub module: usize,
    /// Its records, and its start as they write it.
    pub records: Range<SymbolIndex>,
    pub offset: PdbInternalSectionOffset,
    name: Arc<[u8]>,
    is_global: bool,
}

struct Public {
    address: u64,
    name: BString,
    is_code: bool,
}

#[derive(Default)]
pub struct Index {
    modules: Vec<Option<Arc<ModuleInfo<'static>>>>,
    procedures: RangeMap<Procedure>,
    /// By address.
    publics: Vec<Public>,
    /// The sizes of the pieces that hold one function or variable each.
    comdats: pe::Sizes,
    /// Why some module could not be read.
    pub damage: Option<PdbError>,
}

impl Index {
    pub fn read(streams: &Streams, image: &Image) -> pdb::Result<Self> {
        let (mut index, mut procedures) = (Self::default(), Vec::new());
        let directory = lock(&streams.file).debug_information()?;
        let mut modules = directory.modules()?;
        // Each module has a stream of its own, so together they are no longer than the file.
        let mut budget = image.bytes.len();
        while let Some(module) = modules.next()? {
            let read = guarded::<_, pdb::Error>(|| {
                let Some(records) = lock(&streams.file).module_info(&module)? else {
                    return Ok(None);
                };
                let info = module.info();
                let size = info.symbols_size as usize + info.c13_lines_size as usize;
                budget = budget.checked_sub(size).ok_or(damaged("modules share their records"))?;
                procedures.append(&mut read_procedures(&records, index.modules.len(), streams)?);
                Ok(Some(Arc::new(records)))
            });
            index
                .modules
                .push(read.map_err(|problem| index.damage = Some(problem)).unwrap_or(None));
        }
        procedures.retain(|(range, _)| !range.is_empty() && image.code.contains(range.start));
        index.procedures = procedures.into_iter().collect();
        let read_rest = guarded::<_, pdb::Error>(|| {
            index.publics = read_publics(streams, image)?;
            let comdats = directory.section_contributions()?;
            let comdats = comdats.filter(|piece| Ok(piece.characteristics.comdat()));
            index.comdats = comdats
                .filter_map(|piece| Ok(streams.address(piece.offset).zip(Some(piece.size.into()))))
                .collect()?;
            Ok(())
        });
        index.damage = index.damage.or(read_rest.err());
        Ok(index)
    }

    pub fn records(&self, module: usize) -> Option<Arc<ModuleInfo<'static>>> {
        self.modules.get(module)?.clone()
    }

    pub fn procedure_at(&self, address: u64) -> Option<&Procedure> {
        self.procedures.covering(address).next().map(|(_, procedure)| procedure)
    }

    pub fn function(&self, procedure: &Procedure) -> Function {
        let public = self.public_of(procedure).filter(|public| public.name.starts_with(b"?"));
        Function {
            // A name that cannot be demangled says less than the procedure's own.
            linkage_name: public
                .map(|public| printable(&public.name))
                .filter(|name| crate::symbols::names::demangle::demangle(name).is_some())
                .map(Arc::from),
            name: Some(printable(&procedure.name).into()),
            declared_at: None,
        }
    }

    fn publics_at(&self, address: u64) -> &[Public] {
        let rest = &self.publics[self.publics.partition_point(|public| public.address < address)..];
        &rest[..rest.partition_point(|public| public.address == address)]
    }

    /// The linker's name for `procedure`, unless folding leaves that in doubt.
    fn public_of(&self, procedure: &Procedure) -> Option<&Public> {
        let is_shared = self.procedures.covering(procedure.entry).nth(1).is_some();
        match self.publics_at(procedure.entry) {
            [only] if procedure.is_global && !is_shared => Some(only),
            [only] => Some(only).filter(|only| only.name.contains_str(identifier(&procedure.name))),
            _ => None,
        }
    }

    /// Procedures go by the names that Windows prints. Public names fill in where there is
    /// none, and show that a procedure shares its code.
    pub fn symbols(&self, arch: Arch, binary: Option<&[u8]>) -> SymbolTable {
        let mut entries = Entries::default();
        for (range, procedure) in self.procedures.iter().filter(|(_, p)| p.start == p.entry) {
            let size = range.end - range.start;
            entries.add_function(&procedure.name, range.start, size, procedure.is_global);
        }
        let unwound =
            std::cell::LazyCell::new(|| binary.map(pe::function_sizes).unwrap_or_default());
        let starts: Starts = self.publics.iter().map(|public| public.address).collect();
        for Public { address, name, is_code } in &self.publics {
            let (address, name) = (*address, pe::undecorated(name, arch));
            let comdat = self.comdats.get(&address).map(|size| address.saturating_add(*size));
            let alone = comdat.map(|end| starts.size_at(address, end));
            match self.procedures.covering(address).next() {
                _ if !is_code => entries.add_data(name, address, alone.unwrap_or(0), true),
                Some((range, procedure)) if range.start == address => {
                    if self.public_of(procedure).is_none() {
                        entries.add_function(name, address, range.end - address, true);
                    }
                }
                Some(_) => entries.add_function(name, address, 0, true),
                None => {
                    let size = unwound.get(&address).copied().or(alone);
                    entries.add_function(name, address, size.unwrap_or(0), true);
                }
            }
        }
        SymbolTable::new(entries, 0)
    }
}

/// `read` in `store::Reader<int>::read<char>`. Empty for an operator, which is spelled in code.
fn identifier(name: &[u8]) -> &[u8] {
    let mut depth = 0_i32;
    let end = name.iter().rposition(|&byte| {
        depth += i32::from(byte == b'>') - i32::from(byte == b'<');
        depth == 0 && byte != b'<'
    });
    let name = &name[..end.map_or(0, |end| end + 1)];
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    &name[name.iter().rposition(|byte| !is_word(byte)).map_or(0, |before| before + 1)..]
}

fn read_procedures(
    records: &ModuleInfo<'_>,
    module: usize,
    streams: &Streams,
) -> pdb::Result<Vec<(Range<u64>, Procedure)>> {
    let mut procedures: Vec<(Range<u64>, Procedure)> = Vec::new();
    let mut symbols = records.symbols()?;
    while let Some(symbol) = symbols.next()? {
        let kind = symbol.raw_kind();
        if !PROCEDURES.contains(&kind) && kind != S_THUNK32 && kind != S_SEPCODE {
            continue;
        }
        let (offset, size, end, name, is_global) = match symbol.parse()? {
            SymbolData::Procedure(it) => (it.offset, it.len, it.end, it.name, it.global),
            SymbolData::Thunk(it) => (it.offset, it.len.into(), it.end, it.name, true),
            SymbolData::SeparatedCode(part) => {
                let whole = procedures
                    .last()
                    .filter(|(_, p)| Some(p.entry) == streams.address(part.parent_offset));
                if let Some(((_, whole), start)) = whole.zip(streams.address(part.offset)) {
                    let (name, records) = (Arc::clone(&whole.name), symbol.index()..part.end);
                    let range = start..start.saturating_add(part.len.into());
                    procedures.push((
                        range,
                        Procedure { start, name, records, offset: part.offset, ..*whole },
                    ));
                }
                continue;
            }
            _ => continue,
        };
        let Some(start) = streams.address(offset) else { continue };
        let (records, name) = (symbol.index()..end, name.as_bytes().into());
        let procedure = Procedure { start, entry: start, module, records, offset, name, is_global };
        procedures.push((start..start.saturating_add(size.into()), procedure));
    }
    Ok(procedures)
}

fn read_publics(streams: &Streams, image: &Image) -> pdb::Result<Vec<Public>> {
    let table = lock(&streams.file).global_symbols()?;
    let (mut publics, mut symbols) = (Vec::new(), table.iter());
    while let Some(symbol) = symbols.next()? {
        if symbol.raw_kind() == S_PUB32
            && let SymbolData::Public(public) = symbol.parse()?
            && let Some(address) = streams.address(public.offset)
        {
            let (name, is_code) = (public.name.as_bytes().into(), image.code.contains(address));
            publics.push(Public { address, name, is_code });
        }
    }
    publics.sort_by_key(|public| public.address);
    Ok(publics)
}
