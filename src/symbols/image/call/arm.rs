//! Calls in A64, A32 and Thumb code.

use super::decode::{Call, last_half_word, signed, word_before};

pub fn a64_call(code: &[u8], end: u64) -> Option<Call> {
    let word = word_before(code, 0)?;
    let is_bl = word >> 26 == 0b10_0101;
    let is_blr = word & 0xffff_fc1f == 0xd63f_0000;
    let is_authenticated_blr = word & 0xfeff_f800 == 0xd63f_0800;
    if is_bl {
        Some(Call::to(end, signed(word, 26) * 4 - 4))
    } else {
        (is_blr || is_authenticated_blr).then_some(Call::INDIRECT)
    }
}

pub fn a32_call(code: &[u8], end: u64) -> Option<Call> {
    const MOV_LR_PC: u32 = 0x01a0_e00f;
    if !end.is_multiple_of(4) {
        return None;
    }
    let word = word_before(code, 0)?;
    let displacement = signed(word, 24) * 4 + 4;
    let is_blx_to_thumb = word >> 25 == 0b111_1101;
    let is_bl = (word >> 24) & 0xf == 0b1011;
    let is_blx_register = word & 0x0fff_fff0 == 0x012f_ff30;
    if is_blx_to_thumb {
        Some(Call::to(end, displacement + i64::from((word >> 23) & 2)))
    } else if is_bl {
        Some(Call::to(end, displacement))
    } else {
        let links_by_hand = word_before(code, 4).is_some_and(|w| w & 0x0fff_ffff == MOV_LR_PC);
        (is_blx_register || links_by_hand).then_some(Call::INDIRECT)
    }
}

pub fn thumb_call(code: &[u8], end: u64) -> Option<Call> {
    if last_half_word(code)? & 0xff87 == 0x4780 {
        return Some(Call::INDIRECT);
    }
    let word = word_before(code, 0)?;
    let (first, second) = (word & 0xffff, word >> 16);
    if first & 0xf800 != 0xf000 || second & 0xc000 != 0xc000 {
        return None;
    }
    let sign = (first >> 10) & 1;
    let high_bit = |position: u32| !((second >> position) ^ sign) & 1;
    let immediate = sign << 24
        | high_bit(13) << 23
        | high_bit(11) << 22
        | (first & 0x3ff) << 12
        | (second & 0x7ff) << 1;
    let switches_to_arm = second & 0x1000 == 0;
    let origin = if switches_to_arm { end & !3 } else { end };
    Some(Call::to(origin, signed(immediate, 25)))
}
