//! What each processor's decoder reads code with, and what it returns.

/// How the instructions that end at an address can be read as a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Call {
    /// As a direct call, to this address.
    pub target: Option<u64>,
    /// As a call through a register or memory. Bytes read backwards can be both.
    pub indirect: bool,
}

impl Call {
    pub const INDIRECT: Self = Self { target: None, indirect: true };

    pub fn to(origin: u64, displacement: i64) -> Self {
        Self { target: Some(origin.wrapping_add_signed(displacement)), indirect: false }
    }
}

/// The little-endian word that ends `skip` bytes before the end of `code`.
pub fn word_before(code: &[u8], skip: usize) -> Option<u32> {
    let code = &code[..code.len().checked_sub(skip)?];
    code.last_chunk().copied().map(u32::from_le_bytes)
}

pub fn last_half_word(code: &[u8]) -> Option<u16> {
    code.last_chunk().copied().map(u16::from_le_bytes)
}

/// The low `bits` of `value` as a signed number.
pub fn signed(value: u32, bits: u32) -> i64 {
    i64::from((value << (32 - bits)).cast_signed() >> (32 - bits))
}
