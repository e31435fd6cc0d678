//! What reading code forwards, from the start of a function, can tell.

use bstr::ByteSlice;
use iced_x86::{Decoder, DecoderOptions, Instruction};

use super::instruction_alignment;
use crate::model::frame::Arch;

const X86_LOCK: u8 = 0xf0;
const X86_PUSH_BYTE: u8 = 0x6a;

/// Whether an instruction begins `distance` bytes into the function that `code` starts with.
/// `None` if that cannot be told.
pub fn begins_at(arch: Arch, code: &[u8], distance: usize) -> Option<bool> {
    let bits = match arch {
        Arch::X86 => 32,
        Arch::X86_64 => 64,
        Arch::Other => return None,
        _ if !(distance as u64).is_multiple_of(instruction_alignment(arch)) => return Some(false),
        Arch::Arm64 => return Some(true),
        // Their instructions have two lengths, and data may lie among them.
        Arch::Arm | Arch::RiscV32 | Arch::RiscV64 => return None,
    };
    let mut decoder = Decoder::new(bits, code, DecoderOptions::NONE);
    let (mut instruction, mut start) = (Instruction::default(), 0);
    while decoder.position() < distance {
        start = decoder.position();
        decoder.decode_out(&mut instruction);
        if instruction.is_invalid() {
            return None;
        }
    }
    // Code for a single thread jumps over the prefix that makes an instruction atomic.
    let skips_lock = start + 1 == distance && code[start] == X86_LOCK;
    Some(decoder.position() == distance || skips_lock)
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
        let begins = |&at: &usize| begins_at(Arch::X86_64, code, at) == Some(true);
        assert_eq!((0..code.len()).filter(begins).collect::<Vec<_>>(), [0, 1, 4, 10, 11, 13, 16]);
        assert_eq!(begins_at(Arch::X86_64, b"\x06\x90\x90", 2), None);
    }
}
