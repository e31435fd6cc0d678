//! From a thread's registers to its frames.
//!
//! Each step takes the best that the frame's code offers: its file's unwind information, or else
//! a frame pointer. Its result is then checked: a return address must lie in code, follow a call,
//! and come from further up the stack. The stack is never searched for likely addresses.

mod breakpad;
mod dwarf;
mod frame_pointer;
mod pe;
mod pe_arm;
mod pe_x86;
mod rules;
mod signal;
mod step;

use foldhash::HashMap;

use self::rules::ModuleRules;
use self::step::{FoundBy, FrameRegisters, StackEnd, Stepped, just_called};
use super::binaries::{CodePlace, DumpBinaries};
use super::memory::DumpMemory;
use super::registers::{LR, RegisterSet};
use crate::model::frame::Arch;
use crate::symbols::image::call::{self, Call};
use crate::util::limits;
use crate::util::text::printable;

/// The sizes that AArch64's address space can have. The bits above may hold a signature.
const ADDRESS_BITS: [u32; 5] = [52, 48, 47, 42, 39];
/// No call or signal trampoline is longer.
const CODE_BYTES: usize = 16;

pub struct FoundFrame {
    pub address: u64,
    pub method: FoundBy,
    /// A signal's handler returns to it.
    pub is_trampoline: bool,
}

impl FoundFrame {
    pub fn lookup_address(&self) -> u64 {
        self.method.lookup_address(self.address)
    }
}

/// What lies just before a return address.
enum CodeBefore {
    Call(Call),
    NoCall,
    /// It is in no file, or its file's code is not at hand.
    Unseen,
}

pub struct Unwinder<'a> {
    memory: &'a DumpMemory,
    binaries: &'a DumpBinaries<'a>,
    /// By the module's start.
    rules: HashMap<u64, ModuleRules>,
    /// How many more frames all threads may have.
    room: usize,
}

impl<'a> Unwinder<'a> {
    pub fn new(memory: &'a DumpMemory, binaries: &'a DumpBinaries<'a>) -> Self {
        Self { memory, binaries, rules: HashMap::default(), room: limits::DUMP_FRAMES }
    }

    /// The frames from the innermost on, and why they end if that is before the outermost.
    pub fn unwind(&mut self, registers: &RegisterSet) -> (Vec<FoundFrame>, Option<StackEnd>) {
        let mut current =
            FrameRegisters { registers: registers.clone(), method: FoundBy::Registers };
        let mut frames = Vec::new();
        loop {
            let (address, method) = (current.registers.pc, current.method);
            let is_trampoline = self.is_trampoline(address, registers.arch);
            frames.push(FoundFrame { address, method, is_trampoline });
            self.room = self.room.saturating_sub(1);
            let stepped = if self.room == 0 {
                Err(StackEnd::Limit)
            } else if is_trampoline {
                signal::interrupted(&current.registers, self.memory)
            } else {
                self.step(&current)
            };
            match stepped {
                Ok(caller) => current = caller,
                Err(StackEnd::Outermost) => return (frames, None),
                Err(ending) => return (frames, Some(ending)),
            }
        }
    }

    fn step(&mut self, callee: &FrameRegisters) -> Stepped {
        let address = callee.method.lookup_address(callee.registers.pc);
        let caller = match self.binaries.place(address) {
            CodePlace::Module(loaded) => {
                let no_file = || StackEnd::NoFile(printable(loaded.dumped.name.name()).into());
                let file = loaded.file.as_ref().ok_or_else(no_file)?;
                let rules = self.rules.entry(loaded.dumped.addresses.start).or_default();
                match rules.step(file, callee, self.memory) {
                    // A debug file alone has no `.eh_frame`.
                    Err(StackEnd::NoRules) if !file.image.code.has_bytes() => return Err(no_file()),
                    stepped => stepped?,
                }
            }
            CodePlace::Generated | CodePlace::Unknown => return self.leave_generated_code(callee),
            // A call has gone through a bad pointer, and nothing has run since.
            CodePlace::NoCode => just_called(&callee.registers, self.memory)?,
        };
        self.checked(caller, callee)
    }

    /// Nothing shows whether such code keeps a frame pointer, but no direct call in a file leads to it.
    fn leave_generated_code(&self, callee: &FrameRegisters) -> Stepped {
        let follows_indirect_call = |caller: &FrameRegisters| match self
            .code_before(caller.registers.pc, caller.registers.arch)
        {
            CodeBefore::Call(call) => Some(call.indirect),
            CodeBefore::NoCall | CodeBefore::Unseen => None,
        };
        let checked = |stepped: Stepped| self.checked(stepped.ok()?, callee).ok();
        let by_chain = checked(frame_pointer::follow(&callee.registers, self.memory))
            .filter(|caller| follows_indirect_call(caller) != Some(false));
        let by_call = checked(just_called(&callee.registers, self.memory)).filter(|caller| {
            callee.method.is_exact() && follows_indirect_call(caller) == Some(true)
        });
        match (by_chain, by_call) {
            (Some(one), Some(other)) if one.registers.pc != other.registers.pc => {
                Err(StackEnd::NoRules)
            }
            (Some(caller), _) => Ok(caller),
            (None, Some(mut caller)) => {
                if caller.registers.is_arm() {
                    caller.registers.set(caller.registers.sp_number(), None);
                }
                Ok(caller)
            }
            (None, None) => Err(StackEnd::NoRules),
        }
    }

    fn checked(&self, mut caller: FrameRegisters, callee: &FrameRegisters) -> Stepped {
        if caller.method.is_exact() {
            return Ok(caller);
        }
        let arch = caller.registers.arch;
        if arch == Arch::Arm64 {
            caller.registers.pc = self.without_signature(caller.registers.pc);
            // The call has overwritten what the caller had there.
            caller.registers.set(LR, None);
        }
        let pc = caller.registers.pc;
        if pc == 0 && matches!(caller.method, FoundBy::Cfi | FoundBy::UnwindData) {
            return Err(StackEnd::Outermost);
        }
        if let (Some(upper), Some(lower)) = (caller.registers.sp(), callee.registers.sp())
            && (upper < lower || (upper == lower && !callee.method.is_exact()))
        {
            return Err(StackEnd::NoProgress);
        }
        let is_sound = match self.binaries.place(pc.wrapping_sub(1)) {
            CodePlace::Module(_) => !matches!(self.code_before(pc, arch), CodeBefore::NoCall),
            // An interpreter pushes return addresses of its own making.
            CodePlace::Generated => true,
            CodePlace::Unknown | CodePlace::NoCode => false,
        };
        if is_sound || self.is_trampoline(pc, arch) { Ok(caller) } else { Err(StackEnd::NoCall) }
    }

    fn without_signature(&self, address: u64) -> u64 {
        let mut readings = ADDRESS_BITS.iter().map(|bits| address & ((1 << bits) - 1));
        let is_code = |&at: &u64| {
            matches!(self.binaries.place(at), CodePlace::Module(_) | CodePlace::Generated)
        };
        readings.find(is_code).unwrap_or(address & ((1 << 48) - 1))
    }

    fn code_before(&self, address: u64, arch: Arch) -> CodeBefore {
        if let CodePlace::Module(loaded) = self.binaries.place(address.wrapping_sub(1))
            && let Some(file) = loaded.file_with_code()
        {
            let code = &file.image.code;
            let own = address.wrapping_sub(file.bias);
            let call =
                code.before(own).and_then(|it| call::ending(arch, it, own, |at| code.contains(at)));
            return call.map_or(CodeBefore::NoCall, CodeBefore::Call);
        }
        CodeBefore::Unseen
    }

    fn is_trampoline(&self, address: u64, arch: Arch) -> bool {
        if let CodePlace::Module(loaded) = self.binaries.place(address)
            && let Some(file) = loaded.file_with_code()
        {
            let code = file.image.code.from(address.wrapping_sub(file.bias));
            return code.is_some_and(|code| call::is_signal_trampoline(arch, code));
        }
        let code = self.memory.up_to(address, CODE_BYTES);
        code.is_some_and(|code| call::is_signal_trampoline(arch, &code))
    }
}
