//! Whether a call instruction ends at an address, and where it goes.

mod arm;
mod branches;
mod decode;
mod instructions;
mod returns;
mod riscv;
mod x86;
mod xtensa;

pub use self::branches::branches;
pub use self::decode::Call;
pub use self::instructions::{Boundary, boundary_at, may_load};
pub use self::returns::ReturnIndex;
use crate::model::frame::Arch;

pub fn is_supported(arch: Arch) -> bool {
    arch != Arch::Other
}

/// The distance between two addresses at which an instruction can start.
pub fn instruction_alignment(arch: Arch) -> u64 {
    match arch {
        Arch::X86 | Arch::X86_64 | Arch::Xtensa | Arch::Wasm | Arch::Other => 1,
        Arch::Arm | Arch::RiscV32 | Arch::RiscV64 => 2,
        Arch::Arm64 => 4,
    }
}

/// Reads the end of `code`, which lies at the address `end`, as a call. `is_code` tells where
/// a direct one can land.
pub fn ending(arch: Arch, code: &[u8], end: u64, is_code: impl Fn(u64) -> bool) -> Option<Call> {
    if !end.is_multiple_of(instruction_alignment(arch)) {
        return None;
    }
    // Where bytes can be misread, a call that leads nowhere is none.
    let plausible = |reading: Option<Call>| {
        let Call { target, indirect } = reading?;
        let target = target.filter(|&target| is_code(target));
        (indirect || target.is_some()).then_some(Call { target, indirect })
    };
    // Elsewhere it goes to a ROM or the like.
    let certain = |reading: Option<Call>| plausible(reading).or(reading.and(Some(Call::INDIRECT)));
    match arch {
        Arch::X86 | Arch::X86_64 => plausible(x86::call(code, end)),
        Arch::Arm => {
            plausible(arm::thumb_call(code, end)).or_else(|| plausible(arm::a32_call(code, end)))
        }
        Arch::Arm64 => certain(arm::a64_call(code, end)),
        Arch::RiscV32 | Arch::RiscV64 => certain(riscv::call(code, end, arch == Arch::RiscV32)),
        Arch::Xtensa => plausible(xtensa::call(code, end)),
        // WebAssembly can only be read forwards, which its `WasmSource` does.
        Arch::Wasm | Arch::Other => None,
    }
}

/// The lengths that a call may have if `code` starts with one.
pub fn lengths(arch: Arch, code: &[u8]) -> [Option<u64>; 2] {
    match arch {
        Arch::Xtensa => [Some(xtensa::CALL_BYTES), None],
        Arch::Arm64 => [Some(4), None],
        Arch::Arm | Arch::RiscV32 | Arch::RiscV64 => [Some(4), Some(2)],
        Arch::X86 | Arch::X86_64 | Arch::Wasm | Arch::Other => {
            [x86::call_length(code).map(|length| length as u64), None]
        }
    }
}

/// Whether `code` starts with the system call that returns from a signal handler.
pub fn is_signal_trampoline(arch: Arch, code: &[u8]) -> bool {
    signal_trampolines(arch).iter().any(|sequence| code.starts_with(sequence))
}

fn signal_trampolines(arch: Arch) -> &'static [&'static [u8]] {
    match arch {
        Arch::X86_64 => &[b"\x48\xc7\xc0\x0f\0\0\0\x0f\x05", b"\xb8\x0f\0\0\0\x0f\x05"],
        Arch::X86 => &[b"\xb8\xad\0\0\0\xcd\x80", b"\x58\xb8\x77\0\0\0\xcd\x80"],
        Arch::Arm64 => &[b"\x68\x11\x80\xd2\x01\0\0\xd4"],
        Arch::Arm => &[
            b"\x77\x70\xa0\xe3\0\0\0\xef",
            b"\xad\x70\xa0\xe3\0\0\0\xef",
            b"\x4f\xf0\x77\x07\0\xdf",
            b"\x4f\xf0\xad\x07\0\xdf",
            b"\x77\x27\0\xdf",
            b"\xad\x27\0\xdf",
        ],
        Arch::RiscV32 | Arch::RiscV64 => &[b"\x93\x08\xb0\x08\x73\0\0\0"],
        // The others have theirs in the vdso, which is no file.
        Arch::Xtensa | Arch::Wasm | Arch::Other => &[],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_arm_call_that_also_reads_as_a_thumb_one_is_found() {
        // `30ec4: fafff172  blx 2d494`, as GNU's disassembler has it.
        let call = ending(Arch::Arm, &0xfaff_f172_u32.to_le_bytes(), 0x30ec8, |at| at < 0x10_0000);
        assert_eq!(call.and_then(|call| call.target), Some(0x2d494));
    }
}
