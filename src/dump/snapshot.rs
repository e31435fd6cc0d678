//! What any kind of dump says of its process.

use std::ops::Range;

use super::memory::DumpMemory;
use super::registers::RegisterSet;
use crate::model::frame::{Arch, ModuleRef};

pub struct Snapshot {
    pub arch: Arch,
    pub program: Vec<u8>,
    pub pid: Option<u32>,
    /// `None` for a dump of a process that was still well.
    pub cause: Option<DumpCause>,
    /// The one that crashed comes first.
    pub threads: Vec<DumpedThread>,
    /// Sorted by address.
    pub modules: Vec<DumpedModule>,
    pub memory: DumpMemory,
}

pub struct DumpedThread {
    pub id: u32,
    pub registers: RegisterSet,
}

#[derive(Clone, Default)]
pub struct DumpedModule {
    /// It starts at the module's first byte.
    pub addresses: Range<u64>,
    pub name: ModuleRef,
    /// The time stamp and the checksum of a Windows image. Some linkers leave the checksum at 0.
    pub link_time: Option<u32>,
    pub checksum: u32,
}

pub struct DumpCause {
    /// Such as `SIGSEGV` or `exception-0xc0000005`.
    pub kind: String,
    /// The address that could not be accessed.
    pub address: Option<u64>,
    /// The system itself says that the stack has run out.
    pub is_overflow: bool,
}

impl DumpCause {
    /// For a signal of Linux's that ends a process with a core. `code` says who has sent it.
    pub fn signal(number: u32, code: i32, address: u64) -> Option<Self> {
        let kind = match number {
            3 => "SIGQUIT",
            4 => "SIGILL",
            5 => "SIGTRAP",
            6 => "SIGABRT",
            7 => "SIGBUS",
            8 => "SIGFPE",
            11 => "SIGSEGV",
            24 => "SIGXCPU",
            25 => "SIGXFSZ",
            31 => "SIGSYS",
            _ => return None,
        };
        let has_address = matches!(kind, "SIGSEGV" | "SIGBUS") && (1..0x80).contains(&code);
        Some(Self {
            kind: kind.into(),
            address: has_address.then_some(address),
            is_overflow: false,
        })
    }
}
