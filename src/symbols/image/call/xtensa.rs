//! Xtensa's calls, with or without register windows.

use super::decode::{Call, signed};

/// Every call has this length.
pub const CALL_BYTES: u64 = 3;

/// Reads the end of `code`, which lies at the address `end`.
pub fn call(code: &[u8], end: u64) -> Option<Call> {
    let &[low, middle, high] = code.last_chunk()?;
    let word = u32::from_le_bytes([low, middle, high, 0]);
    if word & 0xff_f0cf == 0xc0 {
        // `callx0` to `callx12`
        return Some(Call::INDIRECT);
    }
    // `call0` to `call12` count words, from the one after that in which they start.
    let origin = (end.wrapping_sub(CALL_BYTES) & !3).wrapping_add(4);
    (word & 0xf == 5).then(|| Call::to(origin, 4 * signed(word >> 6, 18)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_with_register_windows_are_read_as_llvm_assembles_them() {
        // `call8 20` at 0x101, `callx8 a8`, and `jx a8`
        assert_eq!(call(b"\x65\x01\0", 0x104), Some(Call::to(0x104, 20)));
        assert_eq!(call(b"\xe0\x08\0", 0x104), Some(Call::INDIRECT));
        assert_eq!(call(b"\xa0\x08\0", 0x104), None);
    }
}
