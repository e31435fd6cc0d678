//! The little-endian fields of a binary record. One that lies past the record's end reads as zero.

fn field<const N: usize>(record: &[u8], at: usize) -> [u8; N] {
    record.get(at..).and_then(<[u8]>::first_chunk).copied().unwrap_or([0; N])
}

pub fn u16_at(record: &[u8], at: usize) -> u16 {
    u16::from_le_bytes(field(record, at))
}

pub fn u32_at(record: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(field(record, at))
}

pub fn u64_at(record: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(field(record, at))
}

/// The bytes before the first NUL.
pub fn c_string(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

/// A GUID starts with three numbers, which are stored in little-endian order and printed in big-endian.
/// This turns either order into the other.
pub fn swap_guid_fields(guid: &mut [u8; 16]) {
    for field in [0..4, 4..6, 6..8] {
        guid[field].reverse();
    }
}
