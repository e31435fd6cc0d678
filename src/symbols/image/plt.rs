//! The stubs through which an ELF file calls other files' functions. They have no symbols.
//!
//! A stub jumps through a slot that the loader fills in, and the slot's relocation names the function.

use std::ops::Range;

use foldhash::HashMap;
use object::{File, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget};

use super::symbols::{Entries, SymbolTable};
use crate::model::frame::Arch;

const SECTIONS: [&str; 3] = [".plt", ".plt.sec", ".plt.got"];
const X86_BRANCH_TARGET: &[u8] = b"\xf3\x0f\x1e";
const ARM64_BRANCH_TARGET: u32 = 0xd503_245f;

/// Each stub, under the name of the function that it leads to.
pub fn stubs(bytes: &[u8], arch: Arch) -> Option<SymbolTable> {
    let file = File::parse(bytes).ok()?;
    let symbols = file.dynamic_symbol_table()?;
    let named = |(slot, relocation): (u64, object::Relocation)| match relocation.target() {
        RelocationTarget::Symbol(index) => Some((slot, index)),
        _ => None,
    };
    let slots: HashMap<_, _> = file.dynamic_relocations()?.filter_map(named).collect();
    let table = file.section_by_name(".got.plt").or_else(|| file.section_by_name(".got"));
    let table = table.map_or(0, |section| section.address());
    let mut entries = Entries::default();
    for name in SECTIONS {
        let Some(section) = file.section_by_name(name) else { continue };
        let (start, code) = (section.address(), section.data().ok()?);
        let found = match arch {
            Arch::X86 | Arch::X86_64 => {
                x86(code, start, name, (arch == Arch::X86).then_some(table))
            }
            _ => by_words(code, start, arch),
        };
        for (range, slot) in found {
            let symbol = slots.get(&slot).and_then(|&index| symbols.symbol_by_index(index).ok());
            if let Some(name) = symbol.and_then(|symbol| symbol.name_bytes().ok()) {
                entries.add_function(
                    name,
                    start.wrapping_add(range.start as u64),
                    range.len() as u64,
                    false,
                );
            }
        }
    }
    Some(SymbolTable::new(entries, 0))
}

/// A stub's place in its section, and its slot's address.
type Stub = (Range<usize>, u64);

/// 32-bit code counts from the global offset `table` or from 0, and 64-bit code from itself.
fn x86(code: &[u8], start: u64, section: &str, table: Option<u64>) -> Vec<Stub> {
    let size = if section == ".plt.got" && !code.starts_with(X86_BRANCH_TARGET) { 8 } else { 16 };
    let stub = |(index, stub): (usize, &[u8])| {
        stub.array_windows().zip(index * size..).find_map(
            |(&[opcode, mode, operand @ ..], at): (&[u8; 6], _)| {
                let origin = match (opcode, mode, table) {
                    (0xff, 0x25, None) => start.wrapping_add(at as u64 + 6),
                    (0xff, 0x25, Some(_)) => 0,
                    (0xff, 0xa3, Some(table)) => table,
                    _ => return None,
                };
                Some((
                    index * size..(index + 1) * size,
                    origin.wrapping_add_signed(i32::from_le_bytes(operand).into()),
                ))
            },
        )
    };
    code.chunks_exact(size).enumerate().filter_map(stub).collect()
}

/// Where instructions are words, a stub starts with those that compute its slot's address, and
/// ends where the next one starts.
fn by_words(code: &[u8], start: u64, arch: Arch) -> Vec<Stub> {
    let words: Vec<u32> = code.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let mut stubs: Vec<Stub> = Vec::new();
    for index in 0..words.len() {
        let Some(slot) = slot(&words[index..], start.wrapping_add(4 * index as u64), arch) else {
            continue;
        };
        let first = 4 * (index - usize::from(words[..index].ends_with(&[ARM64_BRANCH_TARGET])));
        if let Some((range, _)) = stubs.last_mut() {
            range.end = first;
        }
        stubs.push((first..code.len(), slot));
    }
    stubs
}

fn slot(words: &[u32], pc: u64, arch: Arch) -> Option<u64> {
    let (origin, distance) = match (arch, words) {
        // adrp x16, PAGE; ldr x17, [x16, OFFSET]
        (Arch::Arm64, &[page, load, ..])
            if page & 0x9f00_001f == 0x9000_0010 && load & 0xffc0_03ff == 0xf940_0211 =>
        {
            let pages = ((page << 8).cast_signed() >> 11 & !3) | (page >> 29 & 3).cast_signed();
            (pc & !0xfff, (i64::from(pages) << 12) + i64::from(load >> 10 & 0xfff) * 8)
        }
        // auipc t3, HIGH; ld t3, LOW(t3)
        (Arch::RiscV32 | Arch::RiscV64, &[high, load, ..]) if high & 0xfff == 0xe17 => {
            (pc, i64::from((high & !0xfff).cast_signed()) + i64::from(load.cast_signed() >> 20))
        }
        // add ip, pc, HIGH; add ip, ip, MIDDLE; ldr pc, [ip, LOW]!
        (Arch::Arm, &[high, middle, load, ..])
            if [high >> 8, middle >> 8, load >> 12] == [0x00e2_8fc6, 0x00e2_8cca, 0x000e_5bcf] =>
        {
            (pc, 8 + i64::from((high & 0xff) << 20 | (middle & 0xff) << 12 | load & 0xfff))
        }
        _ => return None,
    };
    Some(origin.wrapping_add_signed(distance))
}
