//! The functions that one object file describes.

use std::ops::Range;
use std::sync::OnceLock;

use pdb::{PdbInternalSectionOffset, SymbolIndex};

use super::msf::Stream;
use super::streams::Streams;
use crate::symbols::image::SymbolTable;
use crate::util::fields::{c_string, u16_at, u32_at};

const S_THUNK32: u16 = 0x1102;
const S_SEPCODE: u16 = 0x1132;
const LOCAL_PROCEDURES: [u16; 2] = [0x110f, 0x1146];
const GLOBAL_PROCEDURES: [u16; 2] = [0x1110, 0x1147];

/// A module's records follow a signature.
const FIRST_RECORD_AT: usize = 4;
/// Where the record of a procedure has its name, and that of a thunk. All other fields come before it.
const PROCEDURE_NAME_AT: usize = 35;
const THUNK_NAME_AT: usize = 21;

/// A function's code, or a part that was moved away from the rest.
pub struct Procedure {
    /// Where the whole function is entered.
    pub entry: u64,
    pub module: u32,
    /// Its records, and its start as they write it.
    pub records: Range<SymbolIndex>,
    pub offset: PdbInternalSectionOffset,
    /// The whole function's record, which has the name.
    named_by: u32,
    pub is_global: bool,
    /// The names of its code, for as long as no table of all symbols is needed.
    pub symbols: OnceLock<Box<SymbolTable>>,
}

impl Procedure {
    /// `records` are its module's.
    pub fn name(&self, records: Stream<'_>) -> Vec<u8> {
        let Some(record) = records.record(self.named_by as usize, usize::MAX) else {
            return Vec::new();
        };
        let name_at = if record.kind == S_THUNK32 { THUNK_NAME_AT } else { PROCEDURE_NAME_AT };
        c_string(record.body.get(name_at..).unwrap_or_default()).into()
    }
}

/// Adds those in `records`, which are of the module with that number. `None` if they are damaged.
pub fn read(
    records: Stream<'_>,
    module: u32,
    streams: &Streams,
    out: &mut Vec<(Range<u64>, Procedure)>,
) -> Option<()> {
    let (mut at, first) = (FIRST_RECORD_AT, out.len());
    while at < records.size {
        let record = records.record(at, PROCEDURE_NAME_AT)?;
        let (own, body) = (at as u32, &*record.body);
        let offset_at = |offset, section| {
            PdbInternalSectionOffset::new(u16_at(body, section), u32_at(body, offset))
        };
        at = record.end;
        let mut is_global = !LOCAL_PROCEDURES.contains(&record.kind);
        let (offset, size) = match record.kind {
            kind if !is_global || GLOBAL_PROCEDURES.contains(&kind) => {
                (offset_at(28, 32), u32_at(body, 12))
            }
            S_THUNK32 => (offset_at(12, 16), u16_at(body, 18).into()),
            S_SEPCODE => (offset_at(16, 24), u32_at(body, 8)),
            _ => continue,
        };
        // Its variables and inlined calls are nearly all of a module, and are jumped over.
        let end = u32_at(body, 4);
        at = at.max(end as usize);
        let Some(start) = streams.address(offset) else { continue };
        let (mut entry, mut named_by) = (start, own);
        if record.kind == S_SEPCODE {
            let parent = streams.address(offset_at(20, 26));
            let Some((_, whole)) = out[first..].last().filter(|(_, it)| Some(it.entry) == parent)
            else {
                continue;
            };
            (entry, named_by, is_global) = (whole.entry, whole.named_by, whole.is_global);
        }
        let (records, symbols) = (SymbolIndex(own)..SymbolIndex(end), OnceLock::new());
        let procedure = Procedure { entry, module, records, offset, named_by, is_global, symbols };
        out.push((start..start.saturating_add(size.into()), procedure));
    }
    Some(())
}
