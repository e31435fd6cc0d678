//! Searches text 64 bytes at a time, with one bit for each byte.

use wide::u8x16;

type TextBlock = [u8; 64];

/// Blocks overlap, so that each place is judged with the eight bytes after it.
const STEP: usize = 56;

/// The places in `text` whose bits `choose` sets. It has to set none for a zero byte.
#[inline]
pub fn places(text: &[u8], choose: impl Fn(&TextBlock) -> u64) -> impl Iterator<Item = usize> {
    let (mut next, mut chosen) = (0, 0_u64);
    std::iter::from_fn(move || {
        while chosen == 0 {
            let rest = text.get(next..).filter(|rest| !rest.is_empty())?;
            let mut padded;
            let (block, before) = match (rest.first_chunk(), text.last_chunk()) {
                (Some(block), _) => (block, 0),
                (None, Some(last)) => (last, last.len() - rest.len()),
                (None, None) => {
                    padded = [0; 64];
                    padded[..rest.len()].copy_from_slice(rest);
                    (&padded, 0)
                }
            };
            (chosen, next) = (choose(block) >> before & ((1 << STEP) - 1), next + STEP);
        }
        let at = next - STEP + chosen.trailing_zeros() as usize;
        chosen &= chosen - 1;
        Some(at)
    })
}

/// A bit for each byte of `block` that passes `test`. The first byte gives the lowest bit.
#[inline]
pub fn bits_of(block: &TextBlock, test: impl Fn(u8x16) -> u8x16) -> u64 {
    let parts = block.as_chunks().0.iter().rev();
    parts.fold(0, |bits, &part| bits << 16 | u64::from(test(u8x16::from_array(part)).to_bitmask()))
}

/// Which of `bytes` are from `low` to `high`.
pub fn within(bytes: u8x16, low: u8, high: u8) -> u8x16 {
    let above = bytes - u8x16::splat(low);
    above.min(u8x16::splat(high - low)).simd_eq(above)
}
