//! A PDB's functions: the procedures that each module describes, and the linker's public names.
//!
//! Every module's procedures are listed before the first lookup. The PDB does say which module's code
//! lies at an address, but only the others show whether the linker has folded their functions into it.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use bstr::ByteSlice;
use pdb::{FallibleIterator, ModuleInfo};

use super::msf::Stream;
use super::pages::damaged;
use super::procedures::{self, Procedure};
use super::publics::{Public, Publics};
use super::streams::Streams;
use crate::model::frame::Arch;
use crate::model::source::Function;
use crate::symbols::image::symbols::{Entries, Starts};
use crate::symbols::image::{Image, SymbolTable, pe};
use crate::symbols::names::demangle::demangle;
use crate::util::guard::guarded;
use crate::util::parallel::{self, lock};
use crate::util::range_map::RangeMap;
use crate::util::text::printable;

/// Fewer modules are not worth a thread of their own.
const MODULES_PER_TASK: usize = 64;

pub type PlacedProcedure<'a> = (&'a Range<u64>, &'a Procedure);

pub struct Index {
    pub streams: Streams,
    /// Each module's stream, and how much of it its records take up.
    modules: Vec<(u16, usize)>,
    /// A map for each thread's share of the modules. Joining them would take longer than making them.
    procedures: Vec<RangeMap<Procedure>>,
    /// Some module could not be read.
    pub is_damaged: bool,
}

impl Index {
    pub fn read(streams: Streams, image: &Image) -> pdb::Result<Self> {
        let modules = streams.directory.modules()?;
        let modules: Vec<_> = modules
            .map(|it| Ok((it.info().stream.0, it.info().symbols_size as usize)))
            .collect()?;
        // Each module has a stream of its own, so together they are no longer than the file.
        let sizes =
            modules.iter().map(|&(stream, size)| streams.msf.stream(stream).size.min(size) as u64);
        if sizes.sum::<u64>() > image.bytes.len() as u64 {
            return Err(damaged("modules share their records"));
        }
        let mut index = Self { streams, modules, procedures: Vec::new(), is_damaged: false };
        let numbers: Vec<u32> = (0..index.modules.len() as u32).collect();
        let share = numbers.len().div_ceil(parallel::threads()).max(MODULES_PER_TASK);
        let shares: Vec<&[u32]> = numbers.chunks(share).collect();
        for (procedures, is_damaged) in
            parallel::map(&shares, 1, |share| index.read_share(share, image))
        {
            index.procedures.push(procedures);
            index.is_damaged |= is_damaged;
        }
        Ok(index)
    }

    /// Also says whether one of `modules` is damaged.
    fn read_share(&self, modules: &[u32], image: &Image) -> (RangeMap<Procedure>, bool) {
        let (mut all, mut is_damaged) = (Vec::new(), false);
        for &module in modules {
            let first = all.len();
            if procedures::read(self.records_of(module), module, &self.streams, &mut all).is_none()
            {
                all.truncate(first);
                is_damaged = true;
            }
        }
        all.retain(|(range, _)| !range.is_empty() && image.code.contains(range.start));
        (all.into_iter().collect(), is_damaged)
    }

    fn records_of(&self, module: u32) -> Stream<'_> {
        let (stream, size) = self.modules[module as usize];
        let mut records = self.streams.msf.stream(stream);
        records.size = records.size.min(size);
        records
    }

    /// All that `module` has, with its lines.
    pub fn module(&self, module: u32) -> pdb::Result<Arc<ModuleInfo<'static>>> {
        let missing = || damaged("a module is missing");
        let entry = self.streams.directory.modules()?.nth(module as usize)?.ok_or_else(missing)?;
        Ok(Arc::new(lock(&self.streams.file).module_info(&entry)?.ok_or_else(missing)?))
    }

    /// Those that hold `address`. A linker may have folded thousands into one.
    fn procedures_at(&self, address: u64) -> impl Iterator<Item = PlacedProcedure<'_>> {
        self.procedures.iter().flat_map(move |share| share.covering(address))
    }

    /// The first of those with the nearest start.
    pub fn procedure_at(&self, address: u64) -> Option<PlacedProcedure<'_>> {
        let nearest = self.procedures.iter().filter_map(|share| share.covering(address).next());
        nearest.min_by_key(|(range, _)| Reverse(range.start))
    }

    fn name(&self, procedure: &Procedure) -> Vec<u8> {
        procedure.name(self.records_of(procedure.module))
    }

    pub fn function(&self, procedure: &Procedure) -> Function {
        let whole = self.procedure_at(procedure.entry);
        let publics = whole.map(|(_, it)| Publics::new(&self.streams).within(it.offset, 1));
        let publics = publics.unwrap_or_default();
        let public = self.public_of(procedure, &publics).map(|public| printable(&public.name));
        // A name that cannot be demangled says less than the procedure's own.
        let mangled = public.filter(|name| name.starts_with('?') && demangle(name).is_some());
        Function {
            linkage_name: mangled.map(Arc::from),
            name: Some(printable(&self.name(procedure)).into()),
            declared_at: None,
        }
    }

    /// The linker's name for `procedure` among `publics`, unless folding leaves that in doubt.
    fn public_of<'a>(&self, procedure: &Procedure, publics: &'a [Public]) -> Option<&'a Public> {
        let rest = &publics[publics.partition_point(|it| it.address < procedure.entry)..];
        let [only] = &rest[..rest.partition_point(|it| it.address == procedure.entry)] else {
            return None;
        };
        let is_sure = procedure.is_global && self.procedures_at(procedure.entry).nth(1).is_none();
        (is_sure || only.name.contains_str(identifier(&self.name(procedure)))).then_some(only)
    }

    /// Procedures go by the names that Windows prints. Public names fill in where there is
    /// none, and show that a procedure shares its code.
    pub fn symbols(&self, image: &Image, binary: Option<&[u8]>) -> SymbolTable {
        let mut entries = Entries::default();
        self.add_procedures(self.procedures.iter().flat_map(RangeMap::iter), &mut entries);
        let (publics, comdats) = (Publics::new(&self.streams).all(), self.comdats());
        let unwound = LazyCell::new(|| binary.map(pe::function_sizes).unwrap_or_default());
        let starts: Starts = publics.iter().map(|public| public.address).collect();
        for public in &publics {
            let (address, name) = (public.address, pe::undecorated(&public.name, image.arch));
            let comdat = comdats.get(&address).map(|size| address.saturating_add(*size));
            let alone = comdat.map(|end| starts.size_at(address, end));
            if !image.code.contains(address) {
                entries.add_data(name, address, alone.unwrap_or(0), true);
            } else if let Some(holder) = self.procedure_at(address) {
                self.add_public_in(holder, public, &publics, image.arch, &mut entries);
            } else {
                let size = unwound.get(&address).copied().or(alone);
                entries.add_function(name, address, size.unwrap_or(0), true);
            }
        }
        SymbolTable::new(entries, 0)
    }

    /// The part of `symbols` that is about the procedure at `address`, if one lies there.
    pub fn symbols_around(&self, address: u64, arch: Arch) -> Option<&SymbolTable> {
        let holder @ (range, procedure) = self.procedure_at(address)?;
        if range.start != procedure.entry {
            return None;
        }
        let table = || {
            let mut entries = Entries::default();
            self.add_procedures(self.procedures_at(range.start), &mut entries);
            let publics = Publics::new(&self.streams)
                .within(procedure.offset, (range.end - range.start) as u32);
            for public in &publics {
                self.add_public_in(holder, public, &publics, arch, &mut entries);
            }
            Box::new(SymbolTable::new(entries, 0))
        };
        Some(procedure.symbols.get_or_init(table))
    }

    fn add_procedures<'a>(
        &self,
        procedures: impl Iterator<Item = PlacedProcedure<'a>>,
        entries: &mut Entries,
    ) {
        for (range, procedure) in procedures.filter(|(range, it)| range.start == it.entry) {
            entries.add_function(
                &self.name(procedure),
                range.start,
                range.end - range.start,
                procedure.is_global,
            );
        }
    }

    /// Adds `public`, which is one of `publics` and lies in the procedure, unless it is that one's own name.
    fn add_public_in(
        &self,
        (range, procedure): PlacedProcedure<'_>,
        public: &Public,
        publics: &[Public],
        arch: Arch,
        entries: &mut Entries,
    ) {
        let name = pe::undecorated(&public.name, arch);
        if public.address != range.start {
            entries.add_function(name, public.address, 0, true);
        } else if self.public_of(procedure, publics).is_none() {
            entries.add_function(name, range.start, range.end - range.start, true);
        }
    }

    /// The sizes of the pieces that hold one function or variable each.
    fn comdats(&self) -> pe::Sizes {
        let sizes = guarded::<_, pdb::Error>(|| {
            let pieces = self.streams.directory.section_contributions()?;
            let comdats = pieces.filter(|piece| Ok(piece.characteristics.comdat()));
            comdats
                .filter_map(|piece| {
                    Ok(self.streams.address(piece.offset).zip(Some(piece.size.into())))
                })
                .collect()
        });
        sizes.unwrap_or_default()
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
