//! How common each run of four bytes is at the start of a log.
//!
//! A key is searched for by its rarest part. In a build log that is not the `uild` of `BuildId`.

const SAMPLED_RUNS: usize = 16 << 10;
const SLOT_BITS: u32 = 15;

/// Counts by a hash.
pub struct RunCounts(Vec<u8>);

impl RunCounts {
    pub fn new(text: &[u8]) -> Self {
        let mut counts = vec![0_u8; 1 << SLOT_BITS];
        for run in text.as_chunks().0.iter().take(SAMPLED_RUNS) {
            let count = &mut counts[slot(run, SLOT_BITS)];
            *count = count.saturating_add(1);
        }
        Self(counts)
    }

    /// The `N` bytes of `key` that the log is least likely to have, and where in it they start.
    pub fn rarest<'a, const N: usize>(&self, key: &'a [u8]) -> Option<(usize, &'a [u8; N])> {
        key.array_windows().enumerate().min_by_key(|(_, window)| {
            let counts = window.array_windows().map(|run| u32::from(self.0[slot(run, SLOT_BITS)]));
            let common_letters = window.iter().filter(|byte| matches!(byte, b' ' | b'a' | b'c'..=b'e' | b'i' | b'l' | b'n' | b'o' | b'r'..=b't'));
            (counts.sum::<u32>(), common_letters.count())
        })
    }
}

/// A hash of so many `bits`.
pub fn slot(run: &[u8; 4], bits: u32) -> usize {
    (u32::from_le_bytes(*run).wrapping_mul(0x9e37_79b1) >> (u32::BITS - bits)) as usize
}
