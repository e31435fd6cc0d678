//! Unwinds with the `STACK CFI` records of a Breakpad symbol file.
//!
//! ```text
//! STACK CFI INIT 1250 45 .cfa: $rsp 8 + .ra: .cfa -8 + ^
//! STACK CFI 1251 .cfa: $rsp 16 + $rbx: .cfa -16 + ^
//! ```

use std::ops::Range;

use bstr::ByteSlice;
use bytes::Bytes;
use memchr::memmem;

use super::step::{FoundBy, FrameRegisters, StackEnd, Stepped, stack_word};
use crate::dump::memory::{DumpMemory, holding};
use crate::dump::registers::{LR, RegisterSet};
use crate::symbols::image::Image;
use crate::util::number::parse;

const FIRST: &str = "\nSTACK CFI INIT ";
const X86_NAMES: [&str; 8] = ["rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp"];
/// No function's records are longer.
const RECORDS_BYTES: usize = 64 << 10;

pub struct BreakpadRules {
    text: Bytes,
    /// Each function's addresses from the module's first byte, and where its first rules start. Sorted.
    functions: Vec<(Range<u64>, usize)>,
}

impl BreakpadRules {
    pub fn new(image: &Image) -> Option<Self> {
        if !image.bytes.starts_with(b"MODULE ") {
            return None;
        }
        let text = image.bytes.clone();
        let function = |at: usize| {
            let at = at + FIRST.len();
            let mut words = text[at..text.len().min(at + 40)].split_str(" ");
            let (start, size) = (words.next()?, words.next()?);
            let address = parse(start, 16)?;
            let addresses = address..address.checked_add(parse(size, 16)?)?;
            Some((addresses, at + start.len() + 1 + size.len()))
        };
        let mut functions: Vec<_> = memmem::find_iter(&text, FIRST).filter_map(function).collect();
        functions.sort_unstable_by_key(|(addresses, _)| addresses.start);
        Some(Self { text, functions })
    }

    /// `None` if there are no rules for the address `offset` bytes into the module.
    pub fn step(&self, offset: u64, callee: &RegisterSet, memory: &DumpMemory) -> Option<Stepped> {
        let &(_, at) = holding(&self.functions, offset, |(addresses, _)| addresses)?;
        let mut lines = self.text[at..self.text.len().min(at + RECORDS_BYTES)].lines();
        let first = lines.next()?;
        let changes = lines.map_while(|line| {
            let (address, rules) = line.strip_prefix(b"STACK CFI ")?.split_once_str(" ")?;
            (parse(address, 16)? <= offset).then_some(rules)
        });
        let mut rules: Vec<(&[u8], Vec<&[u8]>)> = Vec::new();
        for word in [first].into_iter().chain(changes).flat_map(|it| it.split_str(" ")) {
            match (word.strip_suffix(b":"), rules.last_mut()) {
                (Some(name), _) => rules.push((name, Vec::new())),
                (None, Some((_, expression))) if !word.is_empty() => expression.push(word),
                _ => {}
            }
        }
        Some(caller(&rules, callee, memory))
    }
}

/// A later rule for a register replaces an earlier one.
fn caller(rules: &[(&[u8], Vec<&[u8]>)], callee: &RegisterSet, memory: &DumpMemory) -> Stepped {
    let rule = |name: &[u8]| rules.iter().rfind(|rule| rule.0 == name).map(|rule| &rule.1[..]);
    let cfa = evaluate(rule(b".cfa").ok_or(StackEnd::BadRules)?, None, callee, memory)?;
    let mut registers = callee.clone();
    registers.set_sp(cfa);
    registers.pc = match rule(b".ra") {
        Some([b".undef"]) => return Err(StackEnd::Outermost),
        Some(expression) => evaluate(expression, Some(cfa), callee, memory)?,
        None => callee.get(LR).ok_or(StackEnd::Outermost)?,
    };
    for (name, expression) in rules {
        if let Some(number) = number(name, callee) {
            registers.set(number, evaluate(expression, Some(cfa), callee, memory).ok());
        }
    }
    Ok(FrameRegisters { registers, method: FoundBy::Cfi })
}

fn number(name: &[u8], set: &RegisterSet) -> Option<u16> {
    match name.strip_prefix(b"$").unwrap_or(name) {
        b"sp" => Some(set.sp_number()),
        b"fp" => Some(set.fp_number()),
        b"lr" => Some(LR),
        [b'x' | b'r', digits @ ..] if digits.first().is_some_and(u8::is_ascii_digit) => {
            parse(digits, 10)?.try_into().ok()
        }
        name => X86_NAMES.iter().position(|it| it.as_bytes() == name).map(|it| it as u16),
    }
}

/// The expressions are postfix, and `^` reads memory.
fn evaluate(
    words: &[&[u8]],
    cfa: Option<u64>,
    callee: &RegisterSet,
    memory: &DumpMemory,
) -> Result<u64, StackEnd> {
    let mut stack: Vec<u64> = Vec::new();
    for &word in words {
        let value = match word {
            b"^" => Some(stack_word(memory, stack.pop().ok_or(StackEnd::BadRules)?)?),
            b"+" => stack.pop().zip(stack.pop()).map(|(right, left)| left.wrapping_add(right)),
            b"-" => stack.pop().zip(stack.pop()).map(|(right, left)| left.wrapping_sub(right)),
            b".cfa" => cfa,
            [b'-', digits @ ..] => parse(digits, 10).map(u64::wrapping_neg),
            _ => parse(word, 10).or_else(|| callee.get(number(word, callee)?)),
        };
        stack.push(value.ok_or(StackEnd::BadRules)?);
    }
    let [value] = stack[..] else { return Err(StackEnd::BadRules) };
    Ok(value)
}
