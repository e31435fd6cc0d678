//! The unwind information of one module, each kind read when it is first needed.

use std::cell::OnceCell;

use super::breakpad::BreakpadRules;
use super::dwarf::CfiTable;
use super::pe::FunctionTable;
use super::step::{FrameRegisters, StackEnd, Stepped, just_called};
use super::{frame_pointer, pe_arm, pe_x86};
use crate::dump::binaries::VerifiedFile;
use crate::dump::memory::DumpMemory;

#[derive(Default)]
pub struct ModuleRules {
    functions: OnceCell<Option<FunctionTable>>,
    /// `.eh_frame`, and the `.debug_frame` of the binary and of its debug file. The outer `None` is
    /// for a table that has not been looked for yet.
    tables: [Option<Option<CfiTable>>; 3],
    breakpad: OnceCell<Option<BreakpadRules>>,
}

impl ModuleRules {
    pub fn step(
        &mut self,
        file: &VerifiedFile,
        callee: &FrameRegisters,
        memory: &DumpMemory,
    ) -> Stepped {
        let (image, registers) = (&*file.image, &callee.registers);
        let address = callee.method.lookup_address(registers.pc).wrapping_sub(file.bias);
        let offset = address.wrapping_sub(image.layout.extent.start);
        if let Some(table) = self.functions.get_or_init(|| FunctionTable::new(image)) {
            let step = if registers.is_arm() { pe_arm::step } else { pe_x86::step };
            return match step(image, table, offset as u32, callee, memory) {
                Some(stepped) => stepped,
                // Windows lets only a function that leaves the stack alone go without unwind data.
                None if callee.method.is_exact() => just_called(registers, memory),
                None => Err(StackEnd::NoRules),
            };
        }
        for (place, table) in self.tables.iter_mut().enumerate() {
            let table = table.get_or_insert_with(|| match place {
                0 => CfiTable::new(image, ".eh_frame"),
                1 => CfiTable::new(image, ".debug_frame"),
                _ => CfiTable::new(file.debug_image(), ".debug_frame"),
            });
            if let Some(stepped) = table.as_mut().and_then(|it| it.step(address, registers, memory))
            {
                return stepped;
            }
        }
        let breakpad = self.breakpad.get_or_init(|| BreakpadRules::new(file.debug_image()));
        let stepped = breakpad.as_ref().and_then(|rules| rules.step(offset, registers, memory));
        stepped.unwrap_or_else(|| frame_pointer::step(file, address, callee, memory))
    }
}
