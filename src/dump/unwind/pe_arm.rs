//! Unwinds with the unwind data of Windows on AArch64, which has one code for each instruction of a
//! prologue or an epilogue. Only the stack pointer, the frame pointer and the link register matter.

use super::pe::{FunctionTable, data_at};
use super::step::{FoundBy, FrameRegisters, StackEnd, Stepped, stack_word};
use crate::dump::memory::DumpMemory;
use crate::dump::registers::{LR, RegisterSet};
use crate::symbols::image::Image;
use crate::util::fields::u32_at;

const FP: u16 = 29;
/// The bits of a word that count instructions: a function's length, or where an epilogue starts.
const LENGTH: u32 = 0x3_ffff;

/// How to undo one instruction.
#[derive(Clone, Copy)]
enum Undoing {
    /// Loads the registers from two words at `at` above the stack pointer, and then adds `pop` to that.
    Load { registers: [u16; 2], at: u32, pop: u32 },
    /// The stack pointer lies so far below the frame pointer.
    FromFrame(u32),
}

const fn popping(pop: u32) -> Undoing {
    Undoing::Load { registers: [0; 2], at: 0, pop }
}

/// `None` if no function of the table holds `offset`.
pub fn step(
    image: &Image,
    table: &FunctionTable,
    offset: u32,
    callee: &FrameRegisters,
    memory: &DumpMemory,
) -> Option<Stepped> {
    let entry = table.entry_before::<8>(offset)?;
    let progress = (offset - u32_at(entry, 0)) / 4;
    let word = u32_at(entry, 4);
    // A caller is past its call, which may be one that its prologue makes.
    let done = progress + u32::from(!callee.method.is_exact());
    // The entry's second word is either the offset of the function's codes, or a short form of them.
    let data = if word & 3 == 0 { Some(data_at(image, word)?) } else { None };
    let undoings = match data {
        Some(data) if progress < u32_at(data, 0) & LENGTH => listed(data, done),
        None if progress < word >> 2 & 0x7ff => packed(word, done),
        _ => return None,
    };
    Some(undoings.ok_or(StackEnd::BadRules).and_then(|it| undo(&it, &callee.registers, memory)))
}

fn undo(undoings: &[Undoing], callee: &RegisterSet, memory: &DumpMemory) -> Stepped {
    let (mut set, mut sp) = (callee.clone(), callee.sp());
    for undoing in undoings {
        match *undoing {
            Undoing::FromFrame(distance) => {
                sp = set.fp().map(|fp| fp.wrapping_sub(distance.into()))
            }
            Undoing::Load { registers, at, pop } => {
                for (register, at) in registers.into_iter().zip([at, at + 8]) {
                    if register == FP || register == LR {
                        let address = sp.ok_or(StackEnd::BadRules)?.wrapping_add(at.into());
                        set.set(register, Some(stack_word(memory, address)?));
                    }
                }
                sp = sp.map(|sp| sp.wrapping_add(pop.into()));
            }
        }
    }
    set.set_sp(sp.ok_or(StackEnd::BadRules)?);
    set.pc = set.get(LR).ok_or(StackEnd::BadRules)?;
    Ok(FrameRegisters { registers: set, method: FoundBy::UnwindData })
}

/// What is left to undo after `done` instructions, given the epilogue that starts last before that.
fn remaining(
    prologue: &[Undoing],
    epilogue: Option<(u32, Vec<Undoing>)>,
    done: u32,
) -> Vec<Undoing> {
    let within =
        epilogue.as_ref().and_then(|(start, all)| all.get(done.checked_sub(*start)? as usize..));
    within.unwrap_or(&prologue[prologue.len().saturating_sub(done as usize)..]).to_vec()
}

/// For a function whose codes are listed in `data`.
fn listed(data: &[u8], done: u32) -> Option<Vec<Undoing>> {
    let header = u32_at(data, 0);
    let (length, has_one_epilogue) = (header & LENGTH, header >> 21 & 1 == 1);
    let (count, words, rest) = match header >> 22 {
        0 => (u32_at(data, 4) & 0xffff, u32_at(data, 4) >> 16 & 0xff, data.get(8..)?),
        both => (both & 31, both >> 5, data.get(4..)?),
    };
    let (scopes, codes) =
        rest.split_at_checked(if has_one_epilogue { 0 } else { 4 * count as usize })?;
    let codes = codes.get(..4 * words as usize)?;
    let from = |index: u32| decode(codes.get(index as usize..)?);
    let scopes = scopes.as_chunks::<4>().0;
    let earlier = &scopes[..scopes.partition_point(|it| u32_at(it, 0) & LENGTH <= done)];
    let epilogue = match earlier.last().map(|scope| u32_at(scope, 0)) {
        Some(scope) => Some((scope & LENGTH, from(scope >> 22)?)),
        None if has_one_epilogue => Some(at_end(length, from(count)?)),
        None => None,
    };
    Some(remaining(&from(0)?, epilogue, done))
}

/// An epilogue with its start, if only a `ret` follows it in a function of `length` instructions.
fn at_end(length: u32, epilogue: Vec<Undoing>) -> (u32, Vec<Undoing>) {
    (length.saturating_sub(epilogue.len() as u32 + 1), epilogue)
}

/// The codes up to the first `end`. Microsoft's page on ARM64 exception handling has their table.
fn decode(mut codes: &[u8]) -> Option<Vec<Undoing>> {
    let mut all = Vec::new();
    loop {
        let first = u32::from(*codes.first()?);
        let both = first << 8 | u32::from(codes.get(1).copied().unwrap_or(0));
        let (number, place) = (19 + (both >> 6 & 15) as u16, 8 * (both & 63));
        let load = |registers, at, pop| Undoing::Load { registers, at, pop };
        let (undoing, size) = match first {
            0x00..=0x1f => (popping(16 * first), 1),
            0x20..=0x3f => (popping(8 * (first & 31)), 1),
            0x40..=0x7f => (load([FP, LR], 8 * (first & 63), 0), 1),
            0x80..=0xbf => (load([FP, LR], 0, 8 * (first & 63) + 8), 1),
            0xc0..=0xc7 => (popping(16 * (both & 0x7ff)), 2),
            0xc8..=0xcb => (load([number, number + 1], place, 0), 2),
            0xcc..=0xcf => (load([number, number + 1], 0, place + 8), 2),
            0xd0..=0xd3 => (load([number, 0], place, 0), 2),
            0xd4..=0xd5 => (load([19 + (both >> 5 & 15) as u16, 0], 0, 8 * (both & 31) + 8), 2),
            0xd6..=0xd7 => (load([19 + 2 * (both >> 6 & 7) as u16, LR], place, 0), 2),
            0xd8..=0xd9 | 0xdc..=0xdd => (popping(0), 2),
            0xda..=0xdb => (popping(place + 8), 2),
            0xde => (popping(8 * (both & 31) + 8), 2),
            0xe0 => (popping(16 * (u32_at(codes, 0).swap_bytes() & 0xff_ffff)), 4),
            0xe1 => (Undoing::FromFrame(0), 1),
            0xe2 => (Undoing::FromFrame(8 * (both & 0xff)), 2),
            0xe3 | 0xe6 | 0xfc => (popping(0), 1),
            0xe4 => return Some(all),
            _ => return None,
        };
        all.push(undoing);
        codes = codes.get(size..)?;
    }
}

/// For a function with the usual prologue, of which `word` gives only the measures.
fn packed(word: u32, done: u32) -> Option<Vec<Undoing>> {
    let length = word >> 2 & 0x7ff;
    // How many registers of each kind it saves, and how many stores put its arguments in their homes.
    let floats = word >> 13 & 7;
    let integers = word >> 16 & 15;
    let homes = 4 * (word >> 20 & 1);
    // 1 saves the link register alone, 3 saves a frame record, and 2 signs the return address first.
    let chain = word >> 21 & 3;
    let size = 16 * (word >> 23);
    let integer_words = integers + u32::from(chain == 1);
    let float_words = if floats == 0 { 0 } else { floats + 1 };
    let saved = (8 * (integer_words + float_words) + 16 * homes).next_multiple_of(16);
    let locals = size.checked_sub(saved)?;
    // In the order in which they run. The first store makes room for all of them.
    let mut steps =
        vec![popping(0); (integer_words.div_ceil(2) + float_words.div_ceil(2)) as usize];
    if chain == 1 {
        steps[integers as usize / 2] =
            Undoing::Load { registers: [LR, 0], at: 8 * integers, pop: 0 };
    }
    match steps.first_mut() {
        Some(Undoing::Load { pop, .. }) => *pop = saved,
        _ if saved > 0 => return None,
        _ => {}
    }
    if chain == 2 {
        steps.insert(0, popping(0));
    }
    let stores = steps.len();
    let record = |pop| Undoing::Load { registers: [FP, LR], at: 0, pop };
    if chain >= 2 && locals <= 512 {
        steps.push(record(locals));
    } else {
        let parts = [locals.min(4080), locals.saturating_sub(4080)];
        steps.extend(parts.into_iter().filter(|&part| part > 0).map(popping));
        if chain >= 2 {
            steps.push(record(0));
        }
    }
    let epilogue = at_end(length, steps.iter().rev().copied().collect());
    steps.splice(stores..stores, vec![popping(0); homes as usize]);
    if chain >= 2 {
        steps.push(Undoing::FromFrame(0));
    }
    steps.reverse();
    // A fragment of a function has neither a prologue nor an epilogue.
    Some(if word & 3 == 2 { steps } else { remaining(&steps, Some(epilogue), done) })
}
