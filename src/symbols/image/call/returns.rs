//! An index of the addresses that code can return to, for a module that is searched again and again.
//!
//! A search for a load address asks about the same place in every page. In the code itself each
//! answer costs a page fault or a cache miss. Here the answers for sixteen pages share a word.

use std::ops::Range;

use memchr::memmem;

use super::{ending, instruction_alignment, signal_trampolines, x86};
use crate::model::frame::Arch;
use crate::symbols::image::Code;
use crate::util::parallel;

const PAGE_BYTES: usize = 4096;
/// For each place in a page, a bit for each of some pages.
type Block = [u16; PAGE_BYTES];
const BLOCK_BYTES: u64 = PAGE_BYTES as u64 * u16::BITS as u64;
const BLOCKS_PER_TASK: usize = 8;

pub struct ReturnIndex {
    start: u64,
    blocks: Vec<Block>,
    /// Some of the addresses are not the ends of calls, but the starts of signal trampolines.
    pub has_trampoline: bool,
}

impl ReturnIndex {
    /// `None` if the code is spread over more than `most_bytes`. `done_with` is told of code that has been read.
    pub fn new(
        arch: Arch,
        code: &Code,
        most_bytes: u64,
        done_with: impl Fn(&[u8]) + Sync,
    ) -> Option<Self> {
        let ranges: Vec<Range<u64>> = code.readable_ranges().collect();
        let (start, end) = (ranges.first()?.start, ranges.last()?.end);
        let is_apart = ranges.is_sorted_by(|one, next| one.end <= next.start);
        if !is_apart || end - start > most_bytes || end > u64::MAX - 2 * BLOCK_BYTES {
            return None;
        }
        let firsts: Vec<u64> = (start..=end).step_by(BLOCK_BYTES as usize).collect();
        let tasks: Vec<&[u64]> = firsts.chunks(BLOCKS_PER_TASK).collect();
        let results = parallel::map(&tasks, 1, |firsts| {
            let part = Self::of_part(arch, code, &ranges, firsts[0], firsts.len());
            let bytes = code.from(firsts[0]).unwrap_or_default();
            done_with(&bytes[..bytes.len().min(BLOCKS_PER_TASK * BLOCK_BYTES as usize)]);
            part
        });
        let has_trampoline = results.iter().any(|part| part.has_trampoline);
        let mut blocks = Vec::with_capacity(firsts.len());
        for part in results {
            blocks.extend(part.blocks);
        }
        Some(Self { start, blocks, has_trampoline })
    }

    fn of_part(arch: Arch, code: &Code, ranges: &[Range<u64>], start: u64, blocks: usize) -> Self {
        /// No call or trampoline is longer.
        const OVERLAP: u64 = 16;
        let mut part = Self { start, blocks: vec![[0; PAGE_BYTES]; blocks], has_trampoline: false };
        let end = start + blocks as u64 * BLOCK_BYTES;
        let later = &ranges[ranges.partition_point(|range| range.end < start)..];
        for range in later.iter().take_while(|range| range.start < end) {
            let first = range.start.max(start.saturating_sub(OVERLAP));
            let bytes = code.from(first).unwrap_or_default();
            let bytes = &bytes[..bytes.len().min((end + OVERLAP - first) as usize)];
            let mut try_end = |length: usize| {
                let (before, at) = (&bytes[..length], first + length as u64);
                if ending(arch, before, at, |target| code.contains(target)).is_some() {
                    part.add(at);
                }
            };
            if matches!(arch, Arch::X86 | Arch::X86_64) {
                x86::possible_ends(bytes, try_end);
            } else {
                let step = instruction_alignment(arch);
                let skipped = first.next_multiple_of(step) - first;
                (skipped as usize..=bytes.len()).step_by(step as usize).for_each(&mut try_end);
            }
            for sequence in signal_trampolines(arch) {
                for at in memmem::find_iter(bytes, sequence).map(|at| first + at as u64) {
                    part.has_trampoline = true;
                    part.add(at);
                    // The address of Thumb code has its low bit set.
                    part.add(at | u64::from(arch == Arch::Arm));
                }
            }
        }
        part
    }

    /// The block, the word in it and the bit in that.
    fn place(&self, address: u64) -> (usize, usize, u16) {
        let distance = address.wrapping_sub(self.start);
        let block = usize::try_from(distance / BLOCK_BYTES).unwrap_or(usize::MAX);
        let within = (distance % BLOCK_BYTES) as usize;
        (block, within % PAGE_BYTES, 1 << (within / PAGE_BYTES))
    }

    fn add(&mut self, address: u64) {
        let (block, word, bit) = self.place(address);
        if let Some(block) = self.blocks.get_mut(block) {
            block[word] |= bit;
        }
    }

    /// Whether a call ends at `address`, or a signal trampoline starts there.
    pub fn contains(&self, address: u64) -> bool {
        let (block, word, bit) = self.place(address);
        self.blocks.get(block).is_some_and(|block| block[word] & bit != 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::symbols::image::call::is_signal_trampoline;

    #[test]
    fn it_holds_what_reading_the_code_at_each_address_finds() {
        let mut random = fastrand::Rng::with_seed(19);
        for arch in [Arch::X86_64, Arch::Arm64, Arch::Arm, Arch::RiscV64] {
            let mut section = |range: Range<u64>| {
                let common = [0xe8, 0xff, 0, 0, 0, 0x94, 0xf0, 0xd0, random.u8(..), random.u8(..)];
                let mut bytes: Vec<u8> =
                    range.clone().map(|_| common[random.usize(..10)]).collect();
                let trampoline = signal_trampolines(arch)[0];
                bytes[64..64 + trampoline.len()].copy_from_slice(trampoline);
                (range, bytes.into())
            };
            let code = Code::new(
                [0x1004..0x1400, 0x1400..0x1802, 0x7_0000..0x9_1004].map(&mut section).into(),
            );
            let index = ReturnIndex::new(arch, &code, u64::MAX, |_| ()).unwrap();
            for at in
                (0..0x2000).chain(0x6_f000..0x9_2000).filter(|at| arch != Arch::Arm || at % 2 == 0)
            {
                let call =
                    code.before(at).and_then(|it| ending(arch, it, at, |to| code.contains(to)));
                let is_trampoline = code.from(at).is_some_and(|it| is_signal_trampoline(arch, it));
                assert_eq!(index.contains(at), call.is_some() || is_trampoline, "{arch:?} {at:#x}");
            }
        }
    }
}
