//! What reading code forwards, from the start of a function, can tell.
//!
//! iced-x86 is used only here. Calls are read backwards from a return address, which no decoder
//! does.

use bstr::ByteSlice;
use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind};

use super::instruction_alignment;
use crate::model::frame::Arch;

const X86_LOCK: u8 = 0xf0;
const X86_PUSH_BYTE: u8 = 0x6a;

/// What lies at an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Boundary {
    InsideInstruction,
    /// An instruction begins there that cannot fault, so only a signal from outside stops there.
    Harmless,
    Instruction,
}

/// What lies `distance` bytes into the function that `code` starts with. `None` if that cannot be told.
pub fn boundary_at(arch: Arch, code: &[u8], distance: usize) -> Option<Boundary> {
    let bits = match arch {
        Arch::X86 => 32,
        Arch::X86_64 => 64,
        Arch::Wasm | Arch::Other => return None,
        _ if !(distance as u64).is_multiple_of(instruction_alignment(arch)) => {
            return Some(Boundary::InsideInstruction);
        }
        Arch::Arm64 => return Some(Boundary::Instruction),
        // Their instructions have two lengths, and data may lie among them.
        Arch::Arm | Arch::RiscV32 | Arch::RiscV64 | Arch::Xtensa => return None,
    };
    let mut decoder = Decoder::new(bits, code, DecoderOptions::NONE);
    let (mut previous, mut start) = (Instruction::default(), 0);
    while decoder.position() < distance {
        start = decoder.position();
        decoder.decode_out(&mut previous);
        if previous.is_invalid() {
            return None;
        }
    }
    if decoder.position() > distance {
        // Code for a single thread jumps over the prefix that makes an instruction atomic.
        let skips_lock = start + 1 == distance && code[start] == X86_LOCK;
        return Some(if skips_lock { Boundary::Instruction } else { Boundary::InsideInstruction });
    }
    // A signal that a program raises itself is reported at the next instruction.
    let follows_trap =
        matches!(previous.mnemonic(), Mnemonic::Syscall | Mnemonic::Int | Mnemonic::Int3);
    Some(if is_harmless(&decoder.decode()) && !follows_trap {
        Boundary::Harmless
    } else {
        Boundary::Instruction
    })
}

/// Whether it is plain arithmetic, on registers or on the module's own variables.
fn is_harmless(instruction: &Instruction) -> bool {
    use Mnemonic::{
        Add, And, Cmp, Dec, Imul, Inc, Lea, Mov, Movsx, Movsxd, Movzx, Nop, Or, Sar, Shl, Shr, Sub,
        Test, Xor,
    };
    let uses_pointer = instruction.op_kinds().any(|kind| kind == OpKind::Memory)
        && !instruction.is_ip_rel_memory_operand();
    match instruction.mnemonic() {
        Lea | Nop => true,
        Mov | Movsx | Movsxd | Movzx | Add | Sub | Inc | Dec | Imul | And | Or | Xor | Shl
        | Shr | Sar | Cmp | Test => !uses_pointer,
        _ => false,
    }
}

/// Whether `code` may put `value` into a register. It errs towards yes.
pub fn may_load(arch: Arch, code: &[u8], value: u32) -> bool {
    match arch {
        Arch::X86 | Arch::X86_64 => {
            let is_pushed = |byte| code.contains_str([X86_PUSH_BYTE, byte]);
            code.contains_str(value.to_le_bytes()) || u8::try_from(value).is_ok_and(is_pushed)
        }
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn x86_instructions_begin_where_gnus_disassembler_has_them() {
        // push %rbp; mov %rsp,%rbp; movl $1,(%rax); lock incl (%rdi); vzeroupper; ret
        let code = b"\x55\x48\x89\xe5\xc7\x00\x01\0\0\0\xf0\xff\x07\xc5\xf8\x77\xc3";
        let places = |wanted| -> Vec<usize> {
            (0..code.len())
                .filter(|&at| boundary_at(Arch::X86_64, code, at) == Some(wanted))
                .collect()
        };
        assert_eq!(places(Boundary::Instruction), [0, 4, 10, 11, 13, 16]);
        assert_eq!(places(Boundary::Harmless), [1]);
        assert_eq!(boundary_at(Arch::X86_64, b"\x06\x90\x90", 2), None);
    }
}
