//! The small types that all parts of the DWARF reader share.

pub type Slice<'a> = gimli::EndianSlice<'a, gimli::RunTimeEndian>;
pub type UnitRef<'a> = gimli::UnitRef<'a, Slice<'a>>;

/// A location whose file is still a number in its unit's table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct RawLocation {
    pub file: u32,
    pub line: u32,
    pub column: u32,
    pub discriminator: u32,
}

impl RawLocation {
    pub const UNKNOWN: Self = Self { file: u32::MAX, line: 0, column: 0, discriminator: 0 };

    /// A number too large for its field counts as no number.
    pub fn number(value: Option<u64>) -> u32 {
        value.and_then(|value| value.try_into().ok()).unwrap_or(0)
    }
}
