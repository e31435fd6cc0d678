//! RISC-V calls: jumps that link in `ra`.

use super::decode::{Call, last_half_word, signed, word_before};

const JAL_RA: u32 = 0x0ef;
const JALR_RA: u32 = 0x0e7;
const AUIPC_RA: u32 = 0x097;

pub fn call(code: &[u8], end: u64, is_32_bit: bool) -> Option<Call> {
    let half = last_half_word(code)?;
    let is_c_jalr = half & 0xf07f == 0x9002 && half != 0x9002;
    let is_c_jal = is_32_bit && half & 0xe003 == 0x2001;
    // A compressed call's target is left unread: it reaches too few bytes to be evidence.
    let indirect = is_c_jalr || is_c_jal;
    match word_before(code, 0).and_then(|word| full_size_call(word, code, end)) {
        Some(call) => Some(Call { indirect: indirect || call.indirect, ..call }),
        None => indirect.then_some(Call::INDIRECT),
    }
}

fn full_size_call(word: u32, code: &[u8], end: u64) -> Option<Call> {
    if word & 0xfff == JAL_RA {
        let immediate = (word >> 31) << 20
            | (word & 0x000f_f000)
            | ((word >> 20) & 1) << 11
            | ((word >> 21) & 0x3ff) << 1;
        return Some(Call::to(end, signed(immediate, 21) - 4));
    }
    if word & 0x7fff != JALR_RA {
        return None;
    }
    let through_ra = (word >> 15) & 0x1f == 1;
    Some(match word_before(code, 4) {
        Some(upper) if through_ra && upper & 0xfff == AUIPC_RA => {
            Call::to(end, signed(upper & !0xfff, 32) + signed(word >> 20, 12) - 8)
        }
        _ => Call::INDIRECT,
    })
}
