//! The registers that Linux saves on the stack before it calls a signal's handler.

use super::step::{FoundBy, FrameRegisters, StackEnd, Stepped};
use crate::dump::memory::DumpMemory;
use crate::dump::registers::{PC, RegisterSet};

/// The order of x86-64's `sigcontext`, and where that lies above the trampoline's stack pointer.
const X86_REGISTERS: [u16; 17] = [8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, PC];
const X86_OFFSET: u64 = 40;
/// On AArch64 a `siginfo_t`, the start of a `ucontext_t` and the fault's address come first.
const ARM_OFFSET: u64 = 128 + 176 + 8;

/// The frame that was interrupted, given that of the trampoline.
pub fn interrupted(trampoline: &RegisterSet, memory: &DumpMemory) -> Stepped {
    let sp = trampoline.sp().ok_or(StackEnd::NoRules)?;
    let saved = |offset, count: usize| memory.bytes(sp.wrapping_add(offset), 8 * count);
    let registers = if trampoline.is_arm() {
        saved(ARM_OFFSET, 33).and_then(|saved| RegisterSet::read_arm64(&saved))
    } else {
        saved(X86_OFFSET, X86_REGISTERS.len())
            .and_then(|saved| RegisterSet::read(trampoline.arch, &saved, X86_REGISTERS))
    };
    Ok(FrameRegisters { registers: registers.ok_or(StackEnd::NoMemory)?, method: FoundBy::Signal })
}
