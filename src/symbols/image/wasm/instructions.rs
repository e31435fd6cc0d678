//! The instructions of a WebAssembly function, as far as a stack can show them.

use wasmparser::{BinaryReader, FunctionBody, Operator};

/// The opcodes of the instructions that never trap: blocks and branches, variables, constants, and
/// arithmetic other than the divisions and truncations of integers. A loop's head may be interrupted.
const HARMLESS: [std::ops::RangeInclusive<u8>; 11] = [
    0x01..=0x02,
    0x04..=0x05,
    0x0b..=0x0f,
    0x1a..=0x1c,
    0x20..=0x24,
    0x41..=0x6c,
    0x71..=0x7e,
    0x83..=0xa7,
    0xac..=0xad,
    0xb2..=0xc4,
    0xd0..=0xd2,
];

/// What an instruction can be to a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WasmEffect {
    /// No frame can stand there.
    Harmless,
    /// The innermost frame can.
    MayTrap,
    /// With the index of the function, if the call is direct.
    Call(Option<u32>),
    /// Its function leaves the stack, and another takes its place.
    TailCall,
}

/// The instructions of the function whose `body` lies at `start`, by their addresses. They end
/// where the body cannot be read.
pub fn decode(body: &[u8], start: u64) -> Vec<(u64, WasmEffect)> {
    // A stack overflows on entry, which runtimes put at the declarations of the locals.
    let mut found = vec![(start, WasmEffect::MayTrap)];
    let operators = FunctionBody::new(BinaryReader::new(body, 0)).get_operators_reader();
    let operators = operators.into_iter().flat_map(|it| it.into_iter_with_offsets());
    for (operator, offset) in operators.map_while(Result::ok) {
        let effect = match operator {
            Operator::Call { function_index } => WasmEffect::Call(Some(function_index)),
            Operator::CallIndirect { .. } | Operator::CallRef { .. } => WasmEffect::Call(None),
            Operator::ReturnCall { .. }
            | Operator::ReturnCallIndirect { .. }
            | Operator::ReturnCallRef { .. } => WasmEffect::TailCall,
            _ if HARMLESS.iter().any(|it| it.contains(&body[offset as usize])) => {
                WasmEffect::Harmless
            }
            _ => WasmEffect::MayTrap,
        };
        found.push((start + offset, effect));
    }
    found
}
