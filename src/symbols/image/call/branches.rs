//! Where a function can go: the targets of its calls, and of its jumps out of itself.
//!
//! It may list too much, never too little. x86 code is not decoded, so any bytes that look like a
//! branch count as one.

use super::decode::signed;
use crate::model::frame::Arch;

#[derive(Default)]
pub struct Branches {
    pub calls: Vec<u64>,
    /// With the address after its end, if it may run on into the next function.
    pub jumps: Vec<u64>,
    /// It may also go where a register or memory says.
    pub has_indirect: bool,
}

/// `code` is a whole function, at `start`. `None` for a processor whose branches are not known.
pub fn branches(
    arch: Arch,
    code: &[u8],
    start: u64,
    is_code: impl Fn(u64) -> bool,
    is_entry: impl Fn(u64) -> bool,
) -> Option<Branches> {
    let mut found = match arch {
        Arch::X86 | Arch::X86_64 => x86(code, start, is_code, is_entry),
        Arch::Arm64 => a64(code, start),
        _ => return None,
    };
    found.jumps.retain(|target| target.wrapping_sub(start) >= code.len() as u64);
    Some(found)
}

fn x86(
    code: &[u8],
    start: u64,
    is_code: impl Fn(u64) -> bool,
    is_entry: impl Fn(u64) -> bool,
) -> Branches {
    let mut found = Branches::default();
    let mut at = 0;
    let mut ends_in_branch = false;
    while at < code.len() {
        let to = |length: usize, distance: i32| {
            start.wrapping_add((at + length) as u64).wrapping_add_signed(distance.into())
        };
        let far = |opcode: usize| {
            let distance = i32::from_le_bytes(*code.get(at + opcode..)?.first_chunk()?);
            let length = opcode + 4;
            let target = to(length, distance);
            is_code(target).then_some((target, length))
        };
        let (list, branch) = match code[at..] {
            [0xe8, ..] => (&mut found.calls, far(1)),
            [0xe9, ..] => (&mut found.jumps, far(1)),
            [0x0f, 0x80..=0x8f, ..] => (&mut found.jumps, far(2)),
            // Such bytes are common, so one counts only if it leads to the start of a function.
            [0xeb | 0x70..=0x7f, distance, ..] => {
                let target = to(2, distance.cast_signed().into());
                (&mut found.jumps, is_entry(target).then_some((target, 1)))
            }
            [0xff, operands, ..] => {
                found.has_indirect |= matches!(operands >> 3 & 7, 2 | 4);
                (&mut found.jumps, None)
            }
            _ => (&mut found.jumps, None),
        };
        list.extend(branch.map(|(target, _)| target));
        ends_in_branch = branch.is_some() && code[at] != 0x0f;
        at += branch.map_or(1, |(_, length)| length);
    }
    if !ends_in_branch && !code.ends_with(&[0xc3]) {
        found.jumps.push(start.wrapping_add(code.len() as u64));
    }
    found
}

fn a64(code: &[u8], start: u64) -> Branches {
    let mut found = Branches::default();
    let mut runs_on = true;
    for (word, index) in code.as_chunks().0.iter().copied().map(u32::from_le_bytes).zip(0..) {
        let to = |field, bits| {
            start.wrapping_add(4 * index).wrapping_add_signed(4 * signed(field, bits))
        };
        let is_return = word & 0xfeff_f000 == 0xd65f_0000;
        match word >> 24 {
            0x94..=0x97 => found.calls.push(to(word, 26)),
            0x14..=0x17 => found.jumps.push(to(word, 26)),
            0x54 | 0x34 | 0x35 | 0xb4 | 0xb5 => found.jumps.push(to(word >> 5, 19)),
            0x36 | 0x37 | 0xb6 | 0xb7 => found.jumps.push(to(word >> 5, 14)),
            0xd6 | 0xd7 => found.has_indirect |= !is_return,
            _ => {}
        }
        runs_on = !is_return && word >> 26 & 0x1f != 0b00101;
    }
    if runs_on {
        found.jumps.push(start.wrapping_add(code.len() as u64));
    }
    found
}
