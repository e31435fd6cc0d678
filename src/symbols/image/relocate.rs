//! Gives a relocatable ELF file, such as a kernel module, addresses of its own.

use bytes::Bytes;
use object::{
    Architecture, File, Object, ObjectKind, ObjectSection, ObjectSymbol, Relocation,
    RelocationFlags, RelocationKind, RelocationTarget, Section, SectionFlags, SectionKind, elf,
};

use super::error::SectionError;

/// An address of 64 bits, in a cubin.
const R_CUDA_64: u32 = 2;

/// Each section's address, by its index. In a relocatable file all claim address 0, so they
/// are laid out in a row, code first: `.text` keeps its addresses.
pub fn section_addresses(file: &File<'_>) -> Vec<u64> {
    let mut addresses = vec![0];
    addresses.extend(file.sections().map(|section| section.address()));
    if !needs_relocation(file) {
        return addresses;
    }
    let mut loaded: Vec<_> = file.sections().filter(is_loaded).collect();
    loaded.sort_by_key(|s| (s.name() != Ok(".text"), s.kind() != SectionKind::Text));
    let mut next: u64 = 0;
    for section in loaded {
        let start = next.checked_next_multiple_of(section.align().clamp(1, 4096));
        addresses[section.index().0] = start.unwrap_or(next);
        next = start.unwrap_or(next).saturating_add(section.size());
    }
    addresses
}

pub fn needs_relocation(file: &File<'_>) -> bool {
    let is_elf = matches!(file, File::Elf32(_) | File::Elf64(_));
    (is_elf && file.kind() == ObjectKind::Relocatable) || is_cubin(file)
}

/// Whether it holds CUDA kernels. It claims to be an executable, but each has a section at address 0.
pub fn is_cubin(file: &File<'_>) -> bool {
    matches!(file, File::Elf64(elf) if elf.elf_header().e_machine.get(elf.endian()) == elf::EM_CUDA)
}

fn is_loaded(section: &Section<'_, '_>) -> bool {
    matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(elf::SHF_ALLOC))
}

/// `data`, the contents of `section`, with its relocations applied.
pub fn apply(
    file: &File<'_>,
    section: &Section<'_, '_>,
    data: &[u8],
) -> Result<Bytes, SectionError> {
    let addresses = section_addresses(file);
    let mut data = data.to_vec();
    for (offset, relocation) in section.relocations() {
        apply_one(file, &addresses, &mut data, offset, &relocation)
            .ok_or(SectionError::Relocation { offset })?;
    }
    Ok(data.into())
}

enum Operation {
    Set,
    Add,
    Subtract,
    Nothing,
}

enum Width {
    Bytes(usize),
    SixBits,
    Leb128,
}

fn apply_one(
    file: &File<'_>,
    addresses: &[u64],
    data: &mut [u8],
    offset: u64,
    relocation: &Relocation,
) -> Option<()> {
    let (operation, width) = operation(file, relocation)?;
    let target = match relocation.target() {
        RelocationTarget::Symbol(index) => {
            let symbol = file.symbol_by_index(index).ok()?;
            let section = symbol.section_index().and_then(|s| addresses.get(s.0));
            symbol.address().wrapping_add(*section.unwrap_or(&0))
        }
        _ => 0,
    };
    let target = target.wrapping_add_signed(relocation.addend());
    let rest = data.get_mut(usize::try_from(offset).ok()?..)?;
    // Each byte of a field holds this many bits of its number, and the bits above them stay.
    let (size, bits) = match width {
        Width::Bytes(size) => (size, 8),
        Width::SixBits => (1, 6),
        Width::Leb128 => (rest.iter().take(9).position(|byte| byte & 0x80 == 0)? + 1, 7),
    };
    let (field, mask) = (rest.get_mut(..size).filter(|_| size <= 9)?, u8::MAX >> (8 - bits));
    if !file.is_little_endian() {
        field.reverse();
    }
    let old = field.iter().rfold(0, |value, &byte| value << bits | u64::from(byte & mask));
    let mut new = match operation {
        Operation::Set => target,
        Operation::Add => old.wrapping_add(target),
        Operation::Subtract => old.wrapping_sub(target),
        Operation::Nothing => old,
    };
    for byte in field.iter_mut() {
        (*byte, new) = (*byte & !mask | new as u8 & mask, new >> bits);
    }
    if !file.is_little_endian() {
        field.reverse();
    }
    Some(())
}

/// What a relocation does, and to which bits.
fn operation(file: &File<'_>, relocation: &Relocation) -> Option<(Operation, Width)> {
    let size = Width::Bytes(usize::from(relocation.size() / 8));
    let is_risc_v = matches!(file.architecture(), Architecture::Riscv32 | Architecture::Riscv64);
    Some(match (relocation.kind(), relocation.flags()) {
        (RelocationKind::Absolute, _) if relocation.has_implicit_addend() => (Operation::Add, size),
        (RelocationKind::Absolute, _) => (Operation::Set, size),
        (_, RelocationFlags::Elf { r_type }) if r_type.0 == R_CUDA_64 && is_cubin(file) => {
            let is_added = relocation.has_implicit_addend();
            (if is_added { Operation::Add } else { Operation::Set }, Width::Bytes(8))
        }
        // RISC-V's linker may shorten code, so every length is a difference of two symbols.
        (_, RelocationFlags::Elf { r_type }) if is_risc_v => match r_type {
            elf::R_RISCV_ADD8 => (Operation::Add, Width::Bytes(1)),
            elf::R_RISCV_ADD16 => (Operation::Add, Width::Bytes(2)),
            elf::R_RISCV_ADD32 => (Operation::Add, Width::Bytes(4)),
            elf::R_RISCV_ADD64 => (Operation::Add, Width::Bytes(8)),
            elf::R_RISCV_SUB8 => (Operation::Subtract, Width::Bytes(1)),
            elf::R_RISCV_SUB16 => (Operation::Subtract, Width::Bytes(2)),
            elf::R_RISCV_SUB32 => (Operation::Subtract, Width::Bytes(4)),
            elf::R_RISCV_SUB64 => (Operation::Subtract, Width::Bytes(8)),
            // The assembler has already written these lengths for the code as it stands.
            elf::R_RISCV_SET_ULEB128 | elf::R_RISCV_SUB_ULEB128 => {
                (Operation::Nothing, Width::Bytes(0))
            }
            _ => return None,
        },
        // So may LoongArch's.
        (_, RelocationFlags::Elf { r_type })
            if file.architecture() == Architecture::LoongArch64 =>
        {
            match r_type {
                elf::R_LARCH_ADD6 => (Operation::Add, Width::SixBits),
                elf::R_LARCH_ADD8 => (Operation::Add, Width::Bytes(1)),
                elf::R_LARCH_ADD16 => (Operation::Add, Width::Bytes(2)),
                elf::R_LARCH_ADD32 => (Operation::Add, Width::Bytes(4)),
                elf::R_LARCH_ADD64 => (Operation::Add, Width::Bytes(8)),
                elf::R_LARCH_ADD_ULEB128 => (Operation::Add, Width::Leb128),
                elf::R_LARCH_SUB6 => (Operation::Subtract, Width::SixBits),
                elf::R_LARCH_SUB8 => (Operation::Subtract, Width::Bytes(1)),
                elf::R_LARCH_SUB16 => (Operation::Subtract, Width::Bytes(2)),
                elf::R_LARCH_SUB32 => (Operation::Subtract, Width::Bytes(4)),
                elf::R_LARCH_SUB64 => (Operation::Subtract, Width::Bytes(8)),
                elf::R_LARCH_SUB_ULEB128 => (Operation::Subtract, Width::Leb128),
                elf::R_LARCH_TLS_DTPREL32 | elf::R_LARCH_TLS_DTPREL64 => {
                    (Operation::Nothing, Width::Bytes(0))
                }
                _ => return None,
            }
        }
        // Elsewhere the rest are offsets of thread-local variables, which are never read.
        _ => (Operation::Nothing, Width::Bytes(0)),
    })
}
