//! Unwinds code that has no unwind information, by the chain of frame records.
//!
//! The frame pointer of a function that keeps none is some caller's, and following it would skip a
//! frame. So a function of a file has to show its prologue first.

use bstr::ByteSlice;

use super::step::{FoundBy, FrameRegisters, StackEnd, Stepped, just_called, stack_word};
use crate::dump::binaries::VerifiedFile;
use crate::dump::memory::DumpMemory;
use crate::dump::registers::{LR, RegisterSet};

/// `push rbp` and the two encodings of `mov rbp, rsp`.
const X86_PROLOGUES: [&[u8]; 2] = [b"\x55\x48\x89\xe5", b"\x55\x48\x8b\xec"];
const ENDBR64: &[u8] = b"\xf3\x0f\x1e\xfa";
const X86_RETURN: &[u8] = b"\xc3";
const ARM_RETURN: &[u8] = b"\xc0\x03\x5f\xd6";
/// A prologue is looked for in so much of a function.
const SEARCHED_BYTES: usize = 4096;

/// Follows the frame pointer.
pub fn follow(callee: &RegisterSet, memory: &DumpMemory) -> Stepped {
    let is_on_stack = |fp: &u64| fp.is_multiple_of(8) && callee.sp().is_none_or(|sp| sp <= *fp);
    let fp = callee.fp().filter(is_on_stack).ok_or(StackEnd::NoRules)?;
    let word = |at: u64| stack_word(memory, fp.wrapping_add(at)).map_err(|_| StackEnd::NoRules);
    let mut registers = RegisterSet::unknown(callee.arch, word(8)?);
    registers.set(callee.fp_number(), Some(word(0)?));
    // On AArch64 the record can lie anywhere in its frame.
    if !callee.is_arm() {
        registers.set_sp(fp.wrapping_add(16));
    } else if word(0)? == fp {
        return Err(StackEnd::NoProgress);
    }
    Ok(FrameRegisters { registers, method: FoundBy::FramePointer })
}

/// For a function of `file`, going by what it has run up to its own `address`.
pub fn step(
    file: &VerifiedFile,
    address: u64,
    callee: &FrameRegisters,
    memory: &DumpMemory,
) -> Stepped {
    let function = file.module.as_ref().and_then(|module| module.function_at(address));
    let start = function.ok_or(StackEnd::NoRules)?.address;
    let length = callee.registers.pc.wrapping_sub(file.bias).wrapping_sub(start);
    let code =
        file.image.code.from(start).and_then(|it| it.split_at_checked(length.try_into().ok()?));
    let (run, next) = code.ok_or(StackEnd::NoRules)?;
    if callee.registers.is_arm() {
        step_arm(run, next, callee, memory)
    } else {
        step_x86(run, next, callee, memory)
    }
}

/// `run` is the function's code before the frame's address, and `next` is the code from there on.
fn step_x86(run: &[u8], next: &[u8], callee: &FrameRegisters, memory: &DumpMemory) -> Stepped {
    let searched = &run[..run.len().min(SEARCHED_BYTES)];
    let is_at_start_or_end = run.is_empty() || run == ENDBR64 || next.starts_with(X86_RETURN);
    if callee.method.is_exact() && is_at_start_or_end {
        just_called(&callee.registers, memory)
    } else if X86_PROLOGUES.iter().any(|prologue| searched.contains_str(prologue)) {
        follow(&callee.registers, memory)
    } else {
        Err(StackEnd::NoRules)
    }
}

fn step_arm(run: &[u8], next: &[u8], callee: &FrameRegisters, memory: &DumpMemory) -> Stepped {
    let registers = &callee.registers;
    let is_exact = callee.method.is_exact();
    let searched = &run[..run.len().min(SEARCHED_BYTES)];
    let mut words = searched.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
    // `add x29, sp, #N`
    let sets_frame_pointer = words.clone().any(|word| word & 0xffc0_03ff == 0x9100_03fd);
    // `bl`, and `blr` with or without authentication.
    let is_call = |word: u32| word >> 26 == 0b10_0101 || word & 0xfeff_f000 == 0xd63f_0000;
    if is_exact && next.starts_with(ARM_RETURN) {
        just_called(registers, memory)
    } else if sets_frame_pointer {
        follow(registers, memory)
    } else if is_exact && run.len() <= SEARCHED_BYTES && !words.any(is_call) {
        // It still has its return address, and may have moved the stack pointer by any amount.
        let mut caller = RegisterSet::unknown(registers.arch, registers.get(LR).unwrap_or(0));
        caller.set(registers.fp_number(), registers.fp());
        Ok(FrameRegisters { registers: caller, method: FoundBy::Call })
    } else {
        Err(StackEnd::NoRules)
    }
}
