//! Unwinds with the unwind data of Windows on x86-64, which lists what each prologue does.

use std::ops::Range;

use super::pe::{FunctionTable, data_at};
use super::step::{FoundBy, FrameRegisters, StackEnd, Stepped, just_called, stack_word};
use crate::dump::memory::DumpMemory;
use crate::dump::registers::{RegisterSet, X86_BY_ENCODING};
use crate::symbols::image::Image;
use crate::util::fields::{u16_at, u32_at};

/// The flag of an entry that goes on with another, and how many are followed.
const CHAINED: u8 = 4 << 3;
const CHAIN_LENGTH: usize = 32;

/// The operations of a prologue, by Microsoft's names for them.
const PUSH_NONVOL: u8 = 0;
const ALLOC_LARGE: u8 = 1;
const ALLOC_SMALL: u8 = 2;
const SET_FPREG: u8 = 3;
const SAVE_NONVOL: u8 = 4;
const SAVE_NONVOL_FAR: u8 = 5;
const EPILOG: u8 = 6;
const SAVE_XMM128: u8 = 8;
const SAVE_XMM128_FAR: u8 = 9;
const PUSH_MACHFRAME: u8 = 10;

/// `None` if no function of the table holds `offset`.
pub fn step(
    image: &Image,
    table: &FunctionTable,
    offset: u32,
    callee: &FrameRegisters,
    memory: &DumpMemory,
) -> Option<Stepped> {
    let entry = table.entry_before::<12>(offset).filter(|entry| offset < u32_at(entry, 4))?;
    let function = u32_at(entry, 0)..u32_at(entry, 4);
    let registers = callee.registers.clone();
    if callee.method.is_exact()
        && let Some(code) = data_at(image, offset)
        && let Some(popped) = epilogue(code, offset, &function)
    {
        return Some(finish(&popped, registers, memory));
    }
    Some(undo(image, entry, offset - function.start, registers, memory))
}

/// The registers that are still to be popped, if `code` is the rest of an epilogue.
fn epilogue(mut code: &[u8], offset: u32, function: &Range<u32>) -> Option<Vec<u8>> {
    let length = code.len();
    let mut popped = Vec::new();
    while popped.len() <= X86_BY_ENCODING.len() {
        let leaves = |size: usize, distance: i32| {
            let next = offset.wrapping_add((length - code.len() + size) as u32);
            !function.contains(&next.wrapping_add_signed(distance))
        };
        let (register, rest) = match code {
            [pop @ 0x58..=0x5f, rest @ ..] => (pop - 0x58, rest),
            [0x41, pop @ 0x58..=0x5f, rest @ ..] => (pop - 0x50, rest),
            // A `ret`, or a tail call: an indirect jump, or one that leaves the function.
            [0xc3, ..] | [0xf3, 0xc3, ..] | [0xff, 0x25, ..] => return Some(popped),
            [0x48 | 0x49, 0xff, jump, ..] if jump >> 3 & 7 == 4 => return Some(popped),
            [0xe9, ..] => return leaves(5, u32_at(code, 1).cast_signed()).then_some(popped),
            [0xeb, distance, ..] => {
                return leaves(2, distance.cast_signed().into()).then_some(popped);
            }
            _ => return None,
        };
        popped.push(register);
        code = rest;
    }
    None
}

fn finish(popped: &[u8], mut registers: RegisterSet, memory: &DumpMemory) -> Stepped {
    for &register in popped {
        let sp = registers.sp().ok_or(StackEnd::BadRules)?;
        registers.set(X86_BY_ENCODING[usize::from(register)], Some(stack_word(memory, sp)?));
        registers.set_sp(sp.wrapping_add(8));
    }
    Ok(FrameRegisters { method: FoundBy::UnwindData, ..just_called(&registers, memory)? })
}

/// Undoes what the prologue has done within `progress` bytes of the function's start.
fn undo<'a>(
    image: &'a Image,
    mut entry: &'a [u8],
    mut progress: u32,
    mut registers: RegisterSet,
    memory: &DumpMemory,
) -> Stepped {
    let mut sp = registers.sp().ok_or(StackEnd::BadRules)?;
    for _ in 0..CHAIN_LENGTH {
        let info = data_at(image, u32_at(entry, 8)).ok_or(StackEnd::BadRules)?;
        let &[flags, prologue, count, frame, ..] = info else { break };
        let mut codes = info.get(4..4 + 2 * usize::from(count)).ok_or(StackEnd::BadRules)?;
        let by_frame = registers.get(X86_BY_ENCODING[usize::from(frame & 15)]);
        let by_frame = by_frame.map(|it| it.wrapping_sub(u64::from(frame & 0xf0)));
        let has_frame = frame & 15 != 0 && progress >= prologue.into();
        let base = if has_frame { by_frame.ok_or(StackEnd::BadRules)? } else { sp };
        while let &[end, operation, ..] = codes {
            let (kind, detail) = (operation & 15, operation >> 4);
            let (short, long) = (u64::from(u16_at(codes, 2)), u64::from(u32_at(codes, 2)));
            let slots = match (kind, detail) {
                (ALLOC_LARGE, 0) | (SAVE_NONVOL | SAVE_XMM128, _) => 2,
                (ALLOC_LARGE | SAVE_NONVOL_FAR | SAVE_XMM128_FAR, _) => 3,
                _ => 1,
            };
            codes = codes.get(2 * slots..).ok_or(StackEnd::BadRules)?;
            let register = X86_BY_ENCODING[usize::from(detail)];
            if u32::from(end) > progress {
                continue;
            }
            match kind {
                PUSH_NONVOL => {
                    registers.set(register, Some(stack_word(memory, sp)?));
                    sp = sp.wrapping_add(8);
                }
                ALLOC_LARGE => sp = sp.wrapping_add(if detail == 0 { 8 * short } else { long }),
                ALLOC_SMALL => sp = sp.wrapping_add(8 * u64::from(detail) + 8),
                SET_FPREG => sp = by_frame.ok_or(StackEnd::BadRules)?,
                SAVE_NONVOL => registers.set(register, memory.word(base.wrapping_add(8 * short))),
                SAVE_NONVOL_FAR => registers.set(register, memory.word(base.wrapping_add(long))),
                EPILOG | SAVE_XMM128 | SAVE_XMM128_FAR => {}
                // The system has pushed an interrupted frame, after an error code or none.
                PUSH_MACHFRAME => {
                    let pushed = sp.wrapping_add(8 * u64::from(detail));
                    registers.pc = stack_word(memory, pushed)?;
                    registers.set_sp(stack_word(memory, pushed.wrapping_add(24))?);
                    return Ok(FrameRegisters { registers, method: FoundBy::Signal });
                }
                _ => return Err(StackEnd::BadRules),
            }
        }
        if flags & CHAINED == 0 {
            registers.set_sp(sp);
            return finish(&[], registers, memory);
        }
        let next = 4 + 2 * usize::from(count).next_multiple_of(2);
        entry = info.get(next..next + 12).ok_or(StackEnd::BadRules)?;
        // The prologue of the entry that this one goes on from has run to its end.
        progress = u32::MAX;
    }
    Err(StackEnd::BadRules)
}
