//! Answers for addresses in the code that `--jit-map` describes.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use bstr::ByteSlice;
use bytes::Bytes;
use self_cell::self_cell;

use super::jitdump::{Dump, JitCode, JitLine};
use super::{perf_map, v8};
use crate::model::answer::{Answer, BaseSource, EnclosingSymbol, Reason, Unresolved};
use crate::model::error::Error;
use crate::model::frame::{Arch, Frame, PcKind};
use crate::model::source::{Location, SourceFrame};
use crate::symbols::image::map_file;
use crate::symbols::resolve::context::ModuleContext;
use crate::util::limits;
use crate::util::range_map::RangeMap;
use crate::util::text::printable;

type Ranges<'a> = RangeMap<JitCode<'a>>;

self_cell!(
    struct Table {
        owner: Bytes,
        #[covariant]
        dependent: Ranges,
    }
);

/// The code in a jitdump or a perf map.
pub fn read(bytes: &[u8]) -> Ranges<'_> {
    let is_code =
        |(range, code): &(Range<u64>, JitCode<'_>)| !range.is_empty() && !code.name.is_empty();
    match Dump::new(bytes) {
        Some(dump) => dump.code().into_iter().filter(is_code).collect(),
        None => perf_map::read(bytes).filter(is_code).collect(),
    }
}

struct JitMap {
    path: Arc<str>,
    arch: Arch,
    bytes: Bytes,
    table: OnceLock<Table>,
}

/// Code that lay at an address at some time.
struct Tenant<'a> {
    map: &'a JitMap,
    range: &'a Range<u64>,
    name: &'a [u8],
    line: Option<JitLine<'a>>,
}

impl JitMap {
    fn open(path: &Path) -> Result<Self, Error> {
        // A process that compiled nothing leaves an empty map.
        let is_empty = path.metadata().is_ok_and(|file| file.is_file() && file.len() == 0);
        let bytes = if is_empty {
            Bytes::new()
        } else {
            let mapped = map_file(path).map_err(|error| Error::file(path, error))?;
            if mapped.len() as u64 > limits::JIT_MAP_BYTES {
                return Err(Error::unfit_file(path, "it is past the limit of 4 GiB"));
            }
            // A runtime empties its map to write it again, which would kill a reader of the mapping.
            Bytes::copy_from_slice(&mapped)
        };
        let arch = match Dump::new(&bytes) {
            Some(dump) => dump.arch,
            None if perf_map::is_perf_map(&bytes) => Arch::Other,
            None => return Err(Error::unfit_file(path, "it is neither a perf map nor a jitdump")),
        };
        let path = printable(path.as_os_str().as_encoded_bytes()).into();
        Ok(Self { path, arch, bytes, table: OnceLock::new() })
    }

    fn tenants(&self, printed: u64, pc: PcKind) -> impl Iterator<Item = Tenant<'_>> {
        let address = pc.lookup_address(printed, self.arch);
        let table = self.table.get_or_init(|| Table::new(self.bytes.clone(), |bytes| read(bytes)));
        table.borrow_dependent().covering(address).map(move |(range, code)| {
            let line = code.lines.and_then(|lines| lines.at(address - range.start));
            Tenant { map: self, range, name: code.name, line }
        })
    }
}

pub struct JitMaps {
    maps: Vec<JitMap>,
    context: Arc<ModuleContext>,
}

impl JitMaps {
    pub fn open(paths: &[PathBuf], context: Arc<ModuleContext>) -> Result<Self, Error> {
        Ok(Self {
            maps: paths.iter().map(|path| JitMap::open(path)).collect::<Result<_, _>>()?,
            context,
        })
    }

    /// `None` if no map has code at the frame's address.
    pub fn answer(&self, frame: &Frame, pc: PcKind) -> Option<Answer> {
        let address = frame.address?;
        let tenants: Vec<_> = self.maps.iter().flat_map(|map| map.tenants(address, pc)).collect();
        let module = Some(Arc::clone(&tenants.first()?.map.path));
        let mut answer = Answer { module, pc, ..Answer::default() };
        match settle(&tenants, frame) {
            Ok((tenant, line)) => {
                let Range { start, end } = *tenant.range;
                let symbol = self.source_frame(tenant.name, line);
                let name = symbol.mangled.clone().or(symbol.function.clone())?;
                answer.enclosing = Some(EnclosingSymbol {
                    name,
                    address: start,
                    size: end - start,
                    is_global: true,
                });
                answer.adjustment =
                    address.wrapping_sub(pc.lookup_address(address, tenant.map.arch));
                answer.symbols = Arc::new([symbol]);
                answer.module = Some(Arc::clone(&tenant.map.path));
                answer.offset = Some(address);
                answer.base_source = Some(BaseSource::Option);
            }
            Err(unresolved) => answer.unresolved = Some(unresolved),
        }
        Some(answer)
    }

    fn source_frame(&self, name: &[u8], line: Option<JitLine<'_>>) -> SourceFrame {
        // The line in a name of V8's is not the frame's, and must not be taken for it.
        let scripted = v8::Name::read(name);
        let function: Arc<str> = match &scripted {
            Some(name) if name.is_anonymous() => {
                format!("{}<anonymous@{}>", printable(name.function), name.line.as_bstr()).into()
            }
            Some(name) => printable(name.function).into(),
            None => printable(name).into(),
        };
        let line =
            line.or(scripted.map(|name| JitLine { file: name.script, number: 0, column: 0 }));
        let location =
            line.map(|line| Location::new(printable(line.file), line.number, line.column));
        let location = location.map(|location| self.context.path_map.apply(location));
        let demangled = self.context.demangler.function(&function);
        let named =
            if demangled.mangled.is_some() { demangled } else { SourceFrame::named(function) };
        SourceFrame { location, ..named }
    }
}

/// A log does not say when its trace was taken, so all that the frame can mean must agree.
fn settle<'a>(
    tenants: &'a [Tenant<'a>],
    frame: &Frame,
) -> Result<(&'a Tenant<'a>, Option<JitLine<'a>>), Unresolved> {
    let named = frame.symbol.as_ref().map(|symbol| &symbol.name[..]);
    let is_meant = |tenant: &&Tenant<'_>| named.is_none_or(|named| may_name(tenant.name, named));
    let meant: Vec<&Tenant<'_>> = tenants.iter().filter(is_meant).collect();
    let Some(&first) = meant.first() else {
        let named = printable(named.unwrap_or_default());
        let advice = format!("it has other code where the log has {named}; pass that run's map");
        return Err(Unresolved::new(Reason::WrongBuild, advice));
    };
    if let Some(other) = meant.iter().find(|other| other.name != first.name) {
        let (one, other) = (printable(first.name), printable(other.name));
        let advice = format!(
            "the address held both {one} and {other}; pass a map that was written at the time of the trace"
        );
        return Err(Unresolved::new(Reason::Ambiguous, advice));
    }
    // A perf map has no lines, so it cannot contradict the jitdump of the same run.
    let lined = meant.iter().find(|tenant| tenant.line.is_some()).unwrap_or(&first);
    let agrees = |other: &&Tenant<'_>| {
        other.line == lined.line || (other.line.is_none() && other.map.path != lined.map.path)
    };
    let line = if meant.iter().all(agrees) { lined.line } else { None };
    Ok((lined, line))
}

/// Each tool spells a Java method in its own way, but all show its name and its class's.
fn may_name(in_map: &[u8], in_log: &[u8]) -> bool {
    let words = |name| ByteSlice::fields_with(name, |c| !c.is_alphanumeric() && c != '_');
    let qualified = in_log.split_str("(").next().unwrap_or_default();
    let (class, method) = qualified.rsplit_once_str(".").unwrap_or((b"", qualified));
    let class = class.rsplit_str(".").next().unwrap_or_default();
    let mut wanted = words(class).take(1).chain(words(method));
    wanted.all(|wanted| {
        words(in_map).any(|word| word.strip_prefix(b"L") == Some(wanted) || word == wanted)
    })
}
