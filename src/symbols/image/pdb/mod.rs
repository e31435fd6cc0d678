//! Microsoft's program databases.

mod body;
mod header;
mod index;
mod inlinees;
mod msf;
mod pages;
mod procedures;
mod publics;
mod streams;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use pdb::{IdIndex, PDB, StringTable};

use self::body::{ModuleLines, ProcedureBody};
use self::index::{Index, PlacedProcedure};
use self::msf::Msf;
use self::pages::{MsfPages, PdbError, damaged};
use self::streams::Streams;
use super::{Companions, Damage, DebugInfo, Image, Platform, Scope, SymbolSource, SymbolTable};
use crate::model::source::Function;
use crate::util::guard::guarded;
use crate::util::parallel::{Memo, lock};

pub struct PdbSource {
    /// The program that this is the PDB of, which knows where functions end.
    binary: Option<Bytes>,
    index: OnceLock<Result<Arc<Index>, PdbError>>,
}

impl PdbSource {
    fn index(&self, image: &Image) -> &Result<Arc<Index>, PdbError> {
        self.index.get_or_init(|| read_index(image))
    }
}

impl SymbolSource for PdbSource {
    fn has_magic(head: &[u8]) -> bool {
        head.starts_with(b"Microsoft C/C++ MSF 7.00\r\n\x1aDS")
    }

    fn parse(path: &Path, bytes: &Bytes) -> Result<Vec<Image>, Damage> {
        Ok(vec![header::parse(path, bytes, None)?])
    }

    fn symbols(&self, image: &Image) -> SymbolTable {
        match self.index(image) {
            Ok(index) => index.symbols(image, self.binary.as_deref()),
            Err(_) => SymbolTable::default(),
        }
    }

    fn symbols_around(&self, image: &Image, address: u64) -> Option<&SymbolTable> {
        self.index(image).as_ref().ok()?.symbols_around(address, image.arch)
    }

    fn debug_info(
        &self,
        image: &Image,
        companions: Arc<dyn Companions>,
    ) -> Option<Box<dyn DebugInfo>> {
        match self.index(image) {
            Ok(index) => Some(Box::new(Pdb::new(&image.path, Arc::clone(index), companions))),
            Err(problem) => {
                companions.warn(damage_report(&image.path, problem));
                None
            }
        }
    }

    fn completed_by(&self, image: &Image, binary: &Image) -> Option<Image> {
        if binary.source.platform() != Platform::Windows {
            return None;
        }
        header::parse(&image.path, &image.bytes, Some(binary)).ok()
    }

    fn platform(&self) -> Platform {
        Platform::Windows
    }

    /// A PDB's symbols are its procedures' short names.
    fn has_linker_names(&self) -> bool {
        false
    }
}

fn read_index(image: &Image) -> Result<Arc<Index>, PdbError> {
    guarded::<_, pdb::Error>(|| {
        let mut file = PDB::open(MsfPages(image.bytes.clone()))?;
        let streams = Streams {
            msf: Msf::new(image.bytes.clone()).ok_or(damaged("its streams cannot be found"))?,
            directory: file.debug_information()?,
            addresses: file.address_map()?,
            file: file.into(),
            base: image.layout.extent.start,
        };
        Ok(Arc::new(Index::read(streams, image)?))
    })
}

struct Pdb {
    path: PathBuf,
    index: Arc<Index>,
    companions: Arc<dyn Companions>,
    strings: OnceLock<Option<StringTable<'static>>>,
    inlinees: Memo<IdIndex, Option<Arc<Function>>>,
    modules: Memo<u32, Option<Arc<ModuleLines>>>,
    bodies: Memo<u64, Option<Arc<ProcedureBody>>>,
    reported: OnceLock<()>,
}

impl Pdb {
    fn new(path: &Path, index: Arc<Index>, companions: Arc<dyn Companions>) -> Self {
        Self {
            path: path.to_owned(),
            index,
            companions,
            strings: OnceLock::new(),
            inlinees: Memo::default(),
            modules: Memo::default(),
            bodies: Memo::default(),
            reported: OnceLock::new(),
        }
    }

    fn report(&self, problem: &PdbError) {
        self.reported.get_or_init(|| self.companions.warn(damage_report(&self.path, problem)));
    }

    fn or_report<T>(&self, read: impl FnOnce() -> pdb::Result<T>) -> Option<T> {
        guarded(read).map_err(|problem| self.report(&problem)).ok()
    }

    fn body(&self, placed: PlacedProcedure<'_>) -> Option<Arc<ProcedureBody>> {
        let (streams, number) = (&self.index.streams, placed.1.module);
        let module = self.modules.get_or_compute(&number, || {
            self.or_report(|| ModuleLines::read(self.index.module(number)?)).map(Arc::new)
        })?;
        let strings =
            self.strings.get_or_init(|| guarded(|| lock(&streams.file).string_table()).ok());
        self.or_report(|| ProcedureBody::read(placed, &module, streams, strings.as_ref()))
            .map(Arc::new)
    }
}

fn damage_report(path: &Path, problem: &PdbError) -> String {
    let loss = "some frames lack their lines; use an intact copy";
    let problem = problem.to_string();
    let problem = problem.trim_start_matches("IO error while reading PDB: ");
    format!("{}: it is damaged ({problem}); {loss}", path.display())
}

impl DebugInfo for Pdb {
    fn scopes(&self, address: u64) -> Vec<Scope> {
        let index = &self.index;
        let Some((range, procedure)) = index.procedure_at(address) else {
            if index.is_damaged {
                self.or_report::<()>(|| Err(damaged("the records of a module are cut off")));
            }
            return Vec::new();
        };
        let body = self.bodies.get_or_compute(&range.start, || self.body((range, procedure)));
        let mut scopes = Vec::new();
        for (inlinee, location) in body.iter().flat_map(|body| body.inlined_at(address)) {
            let function = self.inlinees.get_or_compute(&inlinee, || {
                self.or_report(|| inlinees::function(&index.streams.msf, inlinee)).map(Arc::new)
            });
            scopes.push(Scope { function, entry: None, location: Some(location) });
        }
        scopes.push(Scope {
            function: Some(Arc::new(index.function(procedure))),
            entry: Some(procedure.entry),
            location: body.and_then(|body| body.location(address)),
        });
        scopes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_symbols_around_an_address_are_those_of_the_whole_table() {
        let testdata = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/windows");
        let paths = walkdir::WalkDir::new(testdata).into_iter().map(|it| it.unwrap().into_path());
        let mut compared = 0;
        for path in paths.filter(|it| it.extension().is_some_and(|it| it == "pdb")) {
            let image =
                PdbSource::parse(&path, &std::fs::read(&path).unwrap().into()).unwrap().remove(0);
            let whole = image.symbols();
            for address in image.code.ranges().flatten() {
                let Some(part) = image.source.symbols_around(&image, address) else { continue };
                let at = |table: &SymbolTable| {
                    format!(
                        "{:?}",
                        [table.functions_at(address), table.functions_starting_at(address)]
                    )
                };
                assert_eq!(at(part), at(&whole), "{}: {address:#x}", path.display());
                compared += 1;
            }
        }
        assert!(compared > 1000);
    }
}
