//! Numbers in logs, flags and requests. Every such number is read here.

/// A digit's value, or more than any radix.
pub fn digit(byte: u8) -> u32 {
    const VALUES: [u8; 256] = {
        let (mut values, mut byte) = ([u8::MAX; 256], 0);
        while byte < values.len() {
            if let Some(value) = (byte as u8 as char).to_digit(16) {
                values[byte] = value as u8;
            }
            byte += 1;
        }
        values
    };
    VALUES[usize::from(byte)].into()
}

/// `None` unless `digits` is all digits, and fits.
#[inline]
pub fn parse(digits: &[u8], radix: u32) -> Option<u64> {
    let (length, value) = leading(digits, radix);
    value.filter(|_| length == digits.len())
}

/// How many digits `text` starts with, and their value if there are any and it fits.
#[inline]
pub fn leading(text: &[u8], radix: u32) -> (usize, Option<u64>) {
    let digits = || text.iter().map(|&byte| digit(byte)).take_while(|&digit| digit < radix);
    let (length, wrapped) = digits().fold((0, 0_u64), |(length, value), digit| {
        (length + 1, value.wrapping_mul(radix.into()).wrapping_add(digit.into()))
    });
    let add = |value: u64, digit: u32| value.checked_mul(radix.into())?.checked_add(digit.into());
    match length {
        0 => (0, None),
        // No radix is above 16, so this many digits always fit.
        1..=16 => (length, Some(wrapped)),
        _ => (length, digits().try_fold(0, add)),
    }
}

/// Hex digits, with or without `0x`.
pub fn hex(text: &[u8]) -> Option<u64> {
    parse(without_0x(text).unwrap_or(text), 16)
}

/// Hex after `0x`, and otherwise decimal.
pub fn integer(text: &[u8]) -> Option<u64> {
    without_0x(text).map_or_else(|| parse(text, 10), |digits| parse(digits, 16))
}

pub fn without_0x(text: &[u8]) -> Option<&[u8]> {
    text.strip_prefix(b"0x").or(text.strip_prefix(b"0X"))
}

/// A bit for each byte of `flags`, all of which are 0 or 1. The lowest byte gives the lowest bit.
pub fn packed_flags(flags: u64) -> u64 {
    flags.wrapping_mul(0x0102_0408_1020_4080) >> 56
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_all_digits_and_fits() {
        assert_eq!(hex(b"0X1f"), Some(31));
        assert_eq!(hex(b"00000000000000000000ff"), Some(255));
        assert_eq!(hex(b"ffffffffffffffff"), Some(u64::MAX));
        assert_eq!((integer(b"0x10"), integer(b"10")), (Some(16), Some(10)));
        for text in ["", "0x", "+1", "1g", "10000000000000000"] {
            assert_eq!(hex(text.as_bytes()), None, "{text}");
        }
    }
}
