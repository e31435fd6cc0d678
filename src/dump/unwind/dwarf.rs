//! Unwinds with DWARF's call frame information, from `.eh_frame` or `.debug_frame`.

use std::ops::Range;

use bytes::Bytes;
use foldhash::HashMap;
use gimli::{
    BaseAddresses, CfaRule, CieOrFde, DebugFrame, EhFrame, Encoding, EndianSlice, EvaluationResult,
    LittleEndian, Location, Register, RegisterRule, UnwindContext, UnwindExpression, UnwindSection,
    Value, Vendor,
};
use object::{Object, ObjectSection};

use super::step::{FoundBy, FrameRegisters, StackEnd, Stepped, stack_word};
use crate::dump::memory::{DumpMemory, holding};
use crate::dump::registers::{LR, RegisterSet};
use crate::symbols::image::{Image, Section};
use crate::util::limits;

type CfiSlice<'a> = EndianSlice<'a, LittleEndian>;

/// No compiler's expression takes so many steps.
const EXPRESSION_STEPS: u32 = 64;

pub struct CfiTable {
    bytes: Bytes,
    is_eh_frame: bool,
    bases: BaseAddresses,
    /// The addresses that each entry describes, and its offset. Sorted.
    entries: Vec<(Range<u64>, usize)>,
    rows: HashMap<u64, Option<CfiRow>>,
}

/// How to find the caller's registers at one address.
struct CfiRow {
    cfa: CfaRule<usize>,
    rules: Vec<(Register, RegisterRule<usize>)>,
    return_register: Register,
    is_of_signal: bool,
    encoding: Encoding,
}

impl CfiTable {
    pub fn new(image: &Image, name: &str) -> Option<Self> {
        let file = object::File::parse(&*image.bytes).ok()?;
        let bytes = Section::find(&file, &image.bytes, name).whole().ok()?.clone();
        let address = |name| file.section_by_name(name).map_or(0, |section| section.address());
        let bases = BaseAddresses::default().set_eh_frame(address(name)).set_text(address(".text"));
        let is_eh_frame = name == ".eh_frame";
        let mut table =
            Self { bytes, is_eh_frame, bases, entries: Vec::new(), rows: HashMap::default() };
        table.entries = if is_eh_frame {
            table.index(&table.eh_frame())
        } else {
            table.index(&table.debug_frame())
        };
        // The linker leaves the entries of discarded functions at address 0.
        table.entries.retain(|(range, _)| range.start != 0 && image.code.contains(range.start));
        table.entries.sort_unstable_by_key(|(range, _)| (range.start, range.end));
        Some(table)
    }

    /// The vendor only adds the instruction that marks a signed return address.
    fn eh_frame(&self) -> EhFrame<CfiSlice<'_>> {
        let mut section = EhFrame::new(&self.bytes, LittleEndian);
        section.set_address_size(8);
        section.set_vendor(Vendor::AArch64);
        section
    }

    fn debug_frame(&self) -> DebugFrame<CfiSlice<'_>> {
        let mut section = DebugFrame::new(&self.bytes, LittleEndian);
        section.set_address_size(8);
        section.set_vendor(Vendor::AArch64);
        section
    }

    fn index<'a, S: UnwindSection<CfiSlice<'a>>>(&self, section: &S) -> Vec<(Range<u64>, usize)> {
        let mut entries = section.entries(&self.bases);
        let mut index = Vec::new();
        while let Ok(Some(entry)) = entries.next() {
            if let CieOrFde::Fde(partial) = entry
                && let Ok(entry) = partial.parse(S::cie_from_offset)
            {
                index.push((entry.initial_address()..entry.end_address(), entry.offset()));
            }
        }
        index
    }

    fn row<'a, S: UnwindSection<CfiSlice<'a>>>(
        &self,
        section: &S,
        offset: usize,
        address: u64,
    ) -> Option<CfiRow> {
        let entry = section.fde_from_offset(&self.bases, offset.into(), S::cie_from_offset).ok()?;
        let mut context = UnwindContext::new();
        let row =
            entry.unwind_info_for_address(section, &self.bases, &mut context, address).ok()?;
        Some(CfiRow {
            cfa: row.cfa().clone(),
            rules: row.registers().cloned().collect(),
            return_register: entry.cie().return_address_register(),
            is_of_signal: entry.is_signal_trampoline(),
            encoding: entry.cie().encoding(),
        })
    }

    /// `None` if it does not describe `address`, which is the file's own.
    pub fn step(
        &mut self,
        address: u64,
        callee: &RegisterSet,
        memory: &DumpMemory,
    ) -> Option<Stepped> {
        if !self.rows.contains_key(&address) {
            let &(_, offset) = holding(&self.entries, address, |(range, _)| range)?;
            let row = if self.is_eh_frame {
                self.row(&self.eh_frame(), offset, address)
            } else {
                self.row(&self.debug_frame(), offset, address)
            };
            if self.rows.len() >= limits::DUMP_RULES {
                self.rows.clear();
            }
            self.rows.insert(address, row);
        }
        let row = self.rows[&address].as_ref().ok_or(StackEnd::BadRules);
        Some(row.and_then(|row| row.caller(&self.bytes, callee, memory)))
    }
}

impl CfiRow {
    fn rule(&self, register: u16) -> Option<&RegisterRule<usize>> {
        self.rules.iter().find(|(own, _)| own.0 == register).map(|(_, rule)| rule)
    }

    fn caller(&self, section: &[u8], callee: &RegisterSet, memory: &DumpMemory) -> Stepped {
        let evaluate = |expression: &UnwindExpression<usize>, cfa| {
            self.evaluate(section, expression, cfa, callee, memory)
        };
        if self.rule(self.return_register.0) == Some(&RegisterRule::Undefined) {
            return Err(StackEnd::Outermost);
        }
        let cfa = match &self.cfa {
            CfaRule::RegisterAndOffset { register, offset } => match callee.get(register.0) {
                Some(base) => base.wrapping_add_signed(*offset),
                None => self.cfa_by_frame_record(callee).ok_or(StackEnd::BadRules)?,
            },
            CfaRule::Expression(expression) => evaluate(expression, None)?,
        };
        let value = |register: Register, rule: &RegisterRule<usize>| match rule {
            RegisterRule::SameValue => callee.get(register.0).ok_or(StackEnd::BadRules),
            RegisterRule::Offset(offset) => stack_word(memory, cfa.wrapping_add_signed(*offset)),
            RegisterRule::ValOffset(offset) => Ok(cfa.wrapping_add_signed(*offset)),
            RegisterRule::Register(other) => callee.get(other.0).ok_or(StackEnd::BadRules),
            RegisterRule::Expression(rule) => stack_word(memory, evaluate(rule, Some(cfa))?),
            RegisterRule::ValExpression(rule) => evaluate(rule, Some(cfa)),
            _ => Err(StackEnd::BadRules),
        };
        let mut registers = callee.clone();
        registers.set_sp(cfa);
        for (register, rule) in &self.rules {
            registers.set(register.0, value(*register, rule).ok());
        }
        let return_rule = self.rule(self.return_register.0).unwrap_or(&RegisterRule::SameValue);
        registers.pc = value(self.return_register, return_rule)?;
        let method = if self.is_of_signal { FoundBy::Signal } else { FoundBy::Cfi };
        Ok(FrameRegisters { registers, method })
    }

    /// On AArch64 a step by frame pointer loses the stack pointer. A function that has saved a
    /// frame record has the frame pointer at that record, so the record's place gives it back.
    fn cfa_by_frame_record(&self, callee: &RegisterSet) -> Option<u64> {
        match (self.rule(callee.fp_number())?, self.rule(LR)?) {
            (&RegisterRule::Offset(fp), &RegisterRule::Offset(lr))
                if callee.is_arm() && fp.checked_add(8) == Some(lr) =>
            {
                Some(callee.fp()?.wrapping_sub(fp.cast_unsigned()))
            }
            _ => None,
        }
    }

    fn evaluate(
        &self,
        section: &[u8],
        expression: &UnwindExpression<usize>,
        cfa: Option<u64>,
        callee: &RegisterSet,
        memory: &DumpMemory,
    ) -> Result<u64, StackEnd> {
        let code = section.get(expression.offset..).and_then(|rest| rest.get(..expression.length));
        let code = EndianSlice::new(code.ok_or(StackEnd::BadRules)?, LittleEndian);
        let mut evaluation = gimli::Expression(code).evaluation(self.encoding);
        evaluation.set_max_iterations(EXPRESSION_STEPS);
        if let Some(cfa) = cfa {
            evaluation.set_initial_value(cfa);
        }
        let mut state = evaluation.evaluate();
        loop {
            state = match state.map_err(|_| StackEnd::BadRules)? {
                EvaluationResult::Complete => break,
                EvaluationResult::RequiresMemory { address, size: 8, .. } => {
                    evaluation.resume_with_memory(Value::Generic(stack_word(memory, address)?))
                }
                EvaluationResult::RequiresRegister { register, .. } => {
                    // The rules of x86-64's PLT ask for the program counter.
                    let is_pc = !callee.is_arm() && register == self.return_register;
                    let value = if is_pc { Some(callee.pc) } else { callee.get(register.0) };
                    evaluation
                        .resume_with_register(Value::Generic(value.ok_or(StackEnd::BadRules)?))
                }
                _ => return Err(StackEnd::BadRules),
            };
        }
        match evaluation.as_result().first().map(|piece| &piece.location) {
            Some(Location::Address { address }) => Ok(*address),
            _ => Err(StackEnd::BadRules),
        }
    }
}
