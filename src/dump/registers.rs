//! A thread's registers, by the numbers that DWARF has for them.

use crate::model::frame::Arch;
use crate::util::fields::u64_at;

/// AArch64's link register.
pub const LR: u16 = 30;
pub const COUNT: u16 = 32;
/// x86-64's registers in the order of its instructions' encoding, which Windows keeps them in.
pub const X86_BY_ENCODING: [u16; 16] = [0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15];
/// In a list of registers: the program counter, and one that unwinding has no use for.
pub const PC: u16 = 100;
pub const OTHER: u16 = 101;

#[derive(Clone)]
pub struct RegisterSet {
    /// x86-64 or AArch64.
    pub arch: Arch,
    pub pc: u64,
    values: [Option<u64>; COUNT as usize],
}

impl RegisterSet {
    pub fn unknown(arch: Arch, pc: u64) -> Self {
        Self { arch, pc, values: [None; COUNT as usize] }
    }

    /// Reads the registers that `order` lists from the start of `saved`.
    pub fn read(arch: Arch, saved: &[u8], order: impl IntoIterator<Item = u16>) -> Option<Self> {
        let mut set = Self::unknown(arch, 0);
        for (place, number) in order.into_iter().enumerate() {
            let value = u64_at(saved.get(8 * place..8 * place + 8)?, 0);
            if number == PC {
                set.pc = value;
            }
            set.set(number, Some(value));
        }
        Some(set)
    }

    /// Every system saves AArch64's in the same order.
    pub fn read_arm64(saved: &[u8]) -> Option<Self> {
        Self::read(Arch::Arm64, saved, (0..COUNT).chain([PC]))
    }

    pub fn get(&self, number: u16) -> Option<u64> {
        *self.values.get(usize::from(number))?
    }

    pub fn set(&mut self, number: u16, value: Option<u64>) {
        if let Some(place) = self.values.get_mut(usize::from(number)) {
            *place = value;
        }
    }

    pub fn is_arm(&self) -> bool {
        self.arch == Arch::Arm64
    }

    pub fn sp_number(&self) -> u16 {
        if self.is_arm() { 31 } else { 7 }
    }

    pub fn fp_number(&self) -> u16 {
        if self.is_arm() { 29 } else { 6 }
    }

    pub fn sp(&self) -> Option<u64> {
        self.get(self.sp_number())
    }

    pub fn fp(&self) -> Option<u64> {
        self.get(self.fp_number())
    }

    pub fn set_sp(&mut self, value: u64) {
        self.set(self.sp_number(), Some(value));
    }
}
