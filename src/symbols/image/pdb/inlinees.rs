//! The names of inlined functions, which a PDB keeps among its types.

use bstr::ByteSlice;
use pdb::{IdIndex, ItemIndex};

use super::msf::{CodeViewRecord, Msf};
use super::pages::damaged;
use crate::model::source::Function;
use crate::util::fields::{c_string, u16_at, u32_at};
use crate::util::search::partition_point;
use crate::util::text::printable;

const TYPES: u16 = 2;
const IDS: u16 = 4;

const LF_FUNC_ID: u16 = 0x1601;
const LF_MFUNC_ID: u16 = 0x1602;
const LF_STRING_ID: u16 = 0x1605;

/// Where both streams' headers have their own size, their first index, and the stream, the place and the size of their hints.
const HEADER_SIZE_AT: usize = 4;
const FIRST_INDEX_AT: usize = 8;
const HINT_STREAM_AT: usize = 20;
const HINTS_AT: usize = 40;
const HINTS_SIZE_AT: usize = 44;
/// Linkers write a hint for every 8 KiB of records, so a longer way from the nearest is damage.
const STEPS_FROM_HINT: u32 = 1 << 16;

pub fn function(msf: &Msf, id: IdIndex) -> pdb::Result<Function> {
    let record = find(msf, IDS, id.0);
    let (scope, body) = match &record {
        Some(CodeViewRecord { kind: LF_FUNC_ID, body, .. }) => (string(msf, u32_at(body, 0)), body),
        Some(CodeViewRecord { kind: LF_MFUNC_ID, body, .. }) => {
            (class_name(msf, u32_at(body, 0)), body)
        }
        // Link-time code generation can refer to the list of another module.
        _ if id.is_cross_module() => return Ok(Function::default()),
        _ => return Err(damaged("an inlined function is missing")),
    };
    let mut parts: Vec<&[u8]> = Vec::new();
    for part in scope.iter().flat_map(|scope| scope.split_str("::")) {
        parts.push(if part.starts_with(b"?A0x") { b"`anonymous namespace'" } else { part });
    }
    // The name follows the scope and the type.
    parts.push(c_string(body.get(8..).unwrap_or_default()));
    Ok(Function { name: Some(printable(&bstr::join("::", parts)).into()), ..Function::default() })
}

fn string(msf: &Msf, index: u32) -> Option<Vec<u8>> {
    let record = find(msf, IDS, index).filter(|it| it.kind == LF_STRING_ID)?;
    Some(c_string(record.body.get(4..)?).into())
}

fn class_name(msf: &Msf, index: u32) -> Option<Vec<u8>> {
    let record = find(msf, TYPES, index)?;
    // The name follows the size: of a class, a structure or an interface, of a union, and of their newer forms.
    let size_at = match record.kind {
        0x1504 | 0x1505 | 0x1519 => 16,
        0x1506 => 8,
        0x1608 | 0x1609 => 18,
        0x160a => 10,
        _ => return None,
    };
    // A small number stands for itself, and a larger one follows a mark for its width.
    let width = match u16_at(&record.body, size_at) {
        ..0x8000 => 0,
        0x8000 => 1,
        0x8001 | 0x8002 => 2,
        0x8003 | 0x8004 => 4,
        0x8009 | 0x800a => 8,
        _ => return None,
    };
    Some(c_string(record.body.get(size_at + 2 + width..)?).into())
}

/// Records are numbered in their order. *Hints* say where some of them are.
fn find(msf: &Msf, stream: u16, index: u32) -> Option<CodeViewRecord<'_>> {
    let records = msf.stream(stream);
    let header = records.read(0, HINTS_SIZE_AT + 4)?;
    let hints = msf.stream(u16_at(&header, HINT_STREAM_AT));
    let hint = |place: usize| {
        let hint = hints.read(u32_at(&header, HINTS_AT) as usize + 8 * place, 8)?;
        Some((u32_at(&hint, 0), u32_at(&hint, 4)))
    };
    let count = u32_at(&header, HINTS_SIZE_AT) as usize / 8;
    let after = partition_point(count, |place| hint(place).is_some_and(|(own, _)| own <= index));
    let (first, offset) =
        after.checked_sub(1).and_then(hint).unwrap_or((u32_at(&header, FIRST_INDEX_AT), 0));
    let mut at = (u32_at(&header, HEADER_SIZE_AT) as usize).checked_add(offset as usize)?;
    for _ in 0..index.checked_sub(first).filter(|&steps| steps <= STEPS_FROM_HINT)? {
        at = records.record(at, 0)?.end;
    }
    records.record(at, usize::MAX)
}
