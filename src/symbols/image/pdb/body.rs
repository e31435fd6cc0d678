//! The lines of a function, and of what was inlined into it.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use pdb::{
    FallibleIterator, FileChecksum, FileIndex, IdIndex, Inlinee, LineInfo, LineProgram, ModuleInfo,
    StringTable, SymbolData, SymbolIndex,
};

use super::index::PlacedProcedure;
use super::pages::damaged;
use super::streams::Streams;
use crate::model::source::{Location, SourceFile};
use crate::util::limits;
use crate::util::range_map::RangeMap;
use crate::util::text::printable;

const INLINE_SITES: [u16; 2] = [0x114d, 0x115d];
/// Not lines, but hints to a stepping debugger. In a function's own table the reader passes over
/// them, so that an indirect call, which Microsoft's compiler marks, keeps its statement's line.
const STEPPING_MARKS: [u32; 2] = [0xfe_efee, 0xf0_0f00];

struct Tables<'a> {
    lines: LineProgram<'a>,
    inlinees: HashMap<IdIndex, Inlinee<'a>>,
}

self_cell::self_cell!(
    /// The line tables of one object file.
    pub struct ModuleLines {
        owner: Arc<ModuleInfo<'static>>,
        #[covariant]
        dependent: Tables,
    }
);

impl ModuleLines {
    pub fn read(records: Arc<ModuleInfo<'static>>) -> pdb::Result<Self> {
        Self::try_new(records, |records| {
            let inlinees = records.inlinees()?.map(|inlinee| Ok((inlinee.index(), inlinee)));
            Ok(Tables { lines: records.line_program()?, inlinees: inlinees.collect()? })
        })
    }
}

/// A piece of inlined code that has one line.
struct InlineeLine {
    /// 0 for what the function itself calls.
    depth: usize,
    function: IdIndex,
    location: Location,
}

pub struct ProcedureBody {
    /// By the address at which each starts.
    lines: Vec<(u64, Location)>,
    inlined: RangeMap<InlineeLine>,
}

impl ProcedureBody {
    pub fn read(
        (range, procedure): PlacedProcedure<'_>,
        module: &ModuleLines,
        streams: &Streams,
        strings: Option<&StringTable<'static>>,
    ) -> pdb::Result<Self> {
        let tables = module.borrow_dependent();
        let mut files = ModuleFiles { lines: &tables.lines, strings, known: HashMap::default() };
        let mut lines = Vec::new();
        let mut rows = tables.lines.lines_for_symbol(procedure.offset);
        while let Some(row) = rows.next()? {
            if let Some(start) = streams.address(row.offset).filter(|&at| at >= range.start) {
                lines.push((start, files.location(&row)?));
            }
        }
        lines.sort_by_key(|(start, _)| *start);

        let mut inlined = Vec::new();
        let mut open_sites: Vec<SymbolIndex> = Vec::new();
        let Range { start: first, end } = procedure.records;
        let mut symbols = module.borrow_owner().symbols_at(first)?;
        while let Some(symbol) = symbols.next()?.filter(|symbol| symbol.index() < end) {
            if !INLINE_SITES.contains(&symbol.raw_kind()) {
                continue;
            }
            let SymbolData::InlineSite(site) = symbol.parse()? else { continue };
            while open_sites.pop_if(|end| *end < symbol.index()).is_some() {}
            let (depth, function) = (open_sites.len(), site.inlinee);
            if depth >= limits::INLINE_DEPTH {
                return Err(damaged("code is inlined past the limit on inline depth"));
            }
            open_sites.push(site.end);
            let Some(inlinee) = tables.inlinees.get(&function) else { continue };
            let mut rows = inlinee.lines(procedure.offset, &site);
            while let Some(row) = rows.next()? {
                if let Some((start, size)) = streams.address(row.offset).zip(row.length) {
                    let piece = InlineeLine { depth, function, location: files.location(&row)? };
                    inlined.push((start..start.saturating_add(size.into()), piece));
                }
            }
        }
        Ok(Self { lines, inlined: inlined.into_iter().collect() })
    }

    /// In the function itself: of the outermost call, if `address` is in inlined code.
    pub fn location(&self, address: u64) -> Option<Location> {
        let after = self.lines.partition_point(|(start, _)| *start <= address);
        self.lines[..after].last().map(|(_, location)| location.clone())
    }

    /// Innermost first.
    pub fn inlined_at(&self, address: u64) -> Vec<(IdIndex, Location)> {
        let mut pieces: Vec<&InlineeLine> =
            self.inlined.covering(address).map(|(_, it)| it).collect();
        pieces.sort_by_key(|piece| piece.depth);
        pieces.dedup_by_key(|piece| piece.depth);
        pieces.iter().rev().map(|piece| (piece.function, piece.location.clone())).collect()
    }
}

struct ModuleFiles<'a> {
    lines: &'a LineProgram<'a>,
    strings: Option<&'a StringTable<'static>>,
    known: HashMap<FileIndex, Arc<SourceFile>>,
}

impl ModuleFiles<'_> {
    fn location(&mut self, row: &LineInfo) -> pdb::Result<Location> {
        let file = match self.known.get(&row.file_index) {
            Some(file) => Arc::clone(file),
            None => self.read(row.file_index)?,
        };
        let line = if STEPPING_MARKS.contains(&row.line_start) { 0 } else { row.line_start };
        Ok(Location { file, line, column: row.column_start.unwrap_or(0), discriminator: 0 })
    }

    fn read(&mut self, index: FileIndex) -> pdb::Result<Arc<SourceFile>> {
        let file = self.lines.get_file_info(index)?;
        let path = self.strings.ok_or(damaged("it has no file names"))?.get(file.name)?;
        let md5 = match file.checksum {
            FileChecksum::Md5(sum) => sum.try_into().ok(),
            _ => None,
        };
        let file = SourceFile { path: printable(path.as_bytes()).into(), relative_from: 0, md5 };
        Ok(Arc::clone(self.known.entry(index).or_insert(Arc::new(file))))
    }
}
