//! Microsoft's program databases.

mod body;
mod header;
mod index;
mod inlinees;
mod pages;
mod streams;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use pdb::{PDB, StringTable};

use self::body::{ModuleLines, ProcedureBody};
use self::index::{Index, Procedure};
use self::inlinees::Inlinees;
use self::pages::{MsfPages, PdbError};
use self::streams::Streams;
use super::{Companions, Damage, DebugInfo, Image, Platform, Scope, SymbolSource, SymbolTable};
use crate::util::guard::guarded;
use crate::util::parallel::{Memo, lock};

pub struct PdbSource {
    /// The program that this is the PDB of, which knows where functions end.
    binary: Option<Bytes>,
    contents: OnceLock<Result<Arc<Contents>, PdbError>>,
}

impl PdbSource {
    fn contents(&self, image: &Image) -> &Result<Arc<Contents>, PdbError> {
        self.contents.get_or_init(|| Contents::read(image))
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
        match self.contents(image) {
            Ok(contents) => contents.index.symbols(image.arch, self.binary.as_deref()),
            Err(_) => SymbolTable::default(),
        }
    }

    fn debug_info(
        &self,
        image: &Image,
        companions: Arc<dyn Companions>,
    ) -> Option<Box<dyn DebugInfo>> {
        match self.contents(image) {
            Ok(contents) => Some(Box::new(Pdb::new(&image.path, Arc::clone(contents), companions))),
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

/// What a PDB's symbol table and its debug information share.
struct Contents {
    streams: Streams,
    index: Index,
}

impl Contents {
    fn read(image: &Image) -> Result<Arc<Self>, PdbError> {
        guarded::<_, pdb::Error>(|| {
            let mut file = PDB::open(MsfPages(image.bytes.clone()))?;
            let addresses = file.address_map()?;
            let streams = Streams { file: file.into(), addresses, base: image.layout.extent.start };
            Ok(Arc::new(Self { index: Index::read(&streams, image)?, streams }))
        })
    }
}

struct Pdb {
    path: PathBuf,
    contents: Arc<Contents>,
    companions: Arc<dyn Companions>,
    strings: OnceLock<Option<StringTable<'static>>>,
    inlinees: OnceLock<Option<Inlinees>>,
    modules: Memo<usize, Option<Arc<ModuleLines>>>,
    bodies: Memo<u64, Option<Arc<ProcedureBody>>>,
    reported: OnceLock<()>,
}

impl Pdb {
    fn new(path: &Path, contents: Arc<Contents>, companions: Arc<dyn Companions>) -> Self {
        Self {
            path: path.to_owned(),
            contents,
            companions,
            strings: OnceLock::new(),
            inlinees: OnceLock::new(),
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

    fn body(&self, procedure: &Procedure) -> Option<Arc<ProcedureBody>> {
        let Contents { streams, index } = &*self.contents;
        let module = self.modules.get_or_compute(&procedure.module, || {
            let records = index.records(procedure.module)?;
            self.or_report(|| ModuleLines::read(records)).map(Arc::new)
        })?;
        let strings =
            self.strings.get_or_init(|| guarded(|| lock(&streams.file).string_table()).ok());
        self.or_report(|| ProcedureBody::read(procedure, &module, streams, strings.as_ref()))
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
        let Contents { streams, index } = &*self.contents;
        let Some(procedure) = index.procedure_at(address) else {
            index.damage.iter().for_each(|problem| self.report(problem));
            return Vec::new();
        };
        let body = self.bodies.get_or_compute(&procedure.start, || self.body(procedure));
        let mut scopes = Vec::new();
        for (inlinee, location) in body.iter().flat_map(|body| body.inlined_at(address)) {
            let inlinees = self.inlinees.get_or_init(|| self.or_report(|| Inlinees::read(streams)));
            let function =
                inlinees.as_ref().and_then(|all| self.or_report(|| all.function(inlinee)));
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
