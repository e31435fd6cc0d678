//! x86 cannot be decoded backwards, so each length that a call can have is tried.

use super::decode::{Call, word_before};
use crate::util::number::packed_flags;

pub fn call(code: &[u8], end: u64) -> Option<Call> {
    let last = |length: usize| code.len().checked_sub(length).map(|start| &code[start..]);
    let indirect = [2, 3, 4, 6, 7]
        .into_iter()
        .any(|length| last(length).and_then(indirect_call_length) == Some(length));
    match (last(5), word_before(code, 0)) {
        (Some([0xe8, ..]), Some(displacement)) => {
            Some(Call { indirect, ..Call::to(end, displacement.cast_signed().into()) })
        }
        _ => indirect.then_some(Call::INDIRECT),
    }
}

/// Visits the end of each instruction in `code` that would be a call, if one started where it does.
pub fn possible_ends(code: &[u8], mut visit: impl FnMut(usize)) {
    const GROUP: usize = 64;
    for (group, start) in code.chunks(GROUP).zip((0..).step_by(GROUP)) {
        // A loop without branches, which the compiler turns into vector instructions.
        let mut is_start = [0; GROUP];
        let following = &code[start + 1..];
        for ((flag, &byte), &next) in is_start.iter_mut().zip(group).zip(following) {
            *flag = u8::from((byte == 0xe8) | ((byte == 0xff) & (next & 0x38 == 0x10)));
        }
        let words = is_start.as_chunks().0.iter().rev();
        let mut starts =
            words.fold(0, |bits: u64, word| bits << 8 | packed_flags(u64::from_le_bytes(*word)));
        while starts != 0 {
            let at = start + starts.trailing_zeros() as usize;
            let end = at + indirect_call_length(&code[at..]).unwrap_or(5);
            if end <= code.len() {
                visit(end);
            }
            starts &= starts - 1;
        }
    }
}

/// The length of the call at the start of `code`.
pub fn call_length(code: &[u8]) -> Option<usize> {
    // A call may have `notrack`, `bnd`, `addr32` or a REX byte before it.
    let is_prefix = |byte: &&u8| matches!(byte, 0x3e | 0xf2 | 0x67 | 0x40..=0x4f);
    let prefixes = code.iter().take(2).take_while(is_prefix).count();
    let length = match code[prefixes..] {
        [0xe8, ..] => 5,
        _ => indirect_call_length(&code[prefixes..])?,
    };
    Some(prefixes + length)
}

/// The length of the `FF /2` instruction at the start of `code`.
fn indirect_call_length(code: &[u8]) -> Option<usize> {
    let [0xff, mod_rm, rest @ ..] = code else {
        return None;
    };
    let (mode, operation, operand) = (mod_rm >> 6, (mod_rm >> 3) & 7, mod_rm & 7);
    if operation != 2 {
        return None;
    }
    let has_index = mode != 3 && operand == 4;
    let base = if has_index { rest.first()? & 7 } else { operand };
    let displacement = match mode {
        0 if base == 5 => 4,
        1 => 1,
        2 => 4,
        _ => 0,
    };
    Some(2 + usize::from(has_index) + displacement)
}
