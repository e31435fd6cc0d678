//! What each way of unwinding is given, and what it gives back.

use std::fmt;

use crate::dump::memory::DumpMemory;
use crate::dump::registers::{LR, RegisterSet};
use crate::model::frame::{Arch, PcKind};

/// How a frame was found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FoundBy {
    Registers,
    /// In the registers that the system saved when it called a signal's handler.
    Signal,
    Cfi,
    UnwindData,
    FramePointer,
    /// Where the call itself has left the return address: on top of the stack or in the link register.
    Call,
}

impl FoundBy {
    pub fn name(self) -> &'static str {
        match self {
            Self::Registers => "registers",
            Self::Signal => "signal",
            Self::Cfi => "cfi",
            Self::UnwindData => "unwind_data",
            Self::FramePointer => "frame_pointer",
            Self::Call => "call",
        }
    }

    /// Whether the frame was stopped at its address, and did not call from just before it.
    pub fn is_exact(self) -> bool {
        matches!(self, Self::Registers | Self::Signal)
    }

    /// An address within the instruction that a frame at `address` was running.
    pub fn lookup_address(self, address: u64) -> u64 {
        let kind = if self.is_exact() { PcKind::Exact } else { PcKind::Return };
        kind.lookup_address(address, Arch::Other)
    }
}

#[derive(Clone)]
pub struct FrameRegisters {
    pub registers: RegisterSet,
    pub method: FoundBy,
}

/// Why a frame has no caller.
#[derive(Clone, PartialEq, Eq)]
pub enum StackEnd {
    /// It is the first of its thread.
    Outermost,
    NoMemory,
    NoFile(String),
    NoRules,
    BadRules,
    NoCall,
    NoProgress,
    Limit,
}

pub type Stepped = Result<FrameRegisters, StackEnd>;

impl fmt::Display for StackEnd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoFile(name) => {
                return write!(f, "it takes the build of {name} that ran to go on");
            }
            Self::Outermost => "it is whole",
            Self::NoMemory => "the dump lacks the memory that holds the next frame",
            Self::NoRules => {
                "this code has no unwind information, and no frame pointer that is sure"
            }
            Self::BadRules => "the unwind information of this code cannot be followed",
            Self::NoCall => {
                "the next return address follows no call, so the stack may be overwritten"
            }
            Self::NoProgress => "the next frame would not lie further up the stack",
            Self::Limit => "the limit on frames is reached",
        })
    }
}

/// A word of the stack.
pub fn stack_word(memory: &DumpMemory, address: u64) -> Result<u64, StackEnd> {
    memory.word(address).ok_or(StackEnd::NoMemory)
}

/// The caller of a function that has not touched the stack or the link register.
pub fn just_called(callee: &RegisterSet, memory: &DumpMemory) -> Stepped {
    let mut registers = callee.clone();
    if callee.is_arm() {
        registers.pc = callee.get(LR).ok_or(StackEnd::NoRules)?;
    } else {
        let sp = callee.sp().ok_or(StackEnd::NoRules)?;
        registers.pc = stack_word(memory, sp)?;
        registers.set_sp(sp.wrapping_add(8));
    }
    Ok(FrameRegisters { registers, method: FoundBy::Call })
}
