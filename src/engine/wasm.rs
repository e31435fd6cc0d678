//! What a frame of WebAssembly says of its module, which seldom has a build id.
//!
//! In the module that ran, an instruction of the function with the frame's index begins at its
//! offset. That instruction can trap if the frame is the innermost. Otherwise it is a call, and a
//! direct one goes to the function of the frame above.

use super::objection::Objection;
use super::pending::PendingTrace;
use super::position::Spot;
use crate::model::frame::{Offset, PcKind};
use crate::symbols::image::WasmEffect;
use crate::symbols::resolve::Module;

/// `Ok(true)` if the frame is a caller that fits. A trap alone could fit by luck.
pub fn check(trace: &PendingTrace<'_>, module: &Module, spot: &Spot) -> Result<bool, Objection> {
    let (frame, image) = (&trace.frames[spot.index], &module.image);
    let (logged, source) = match (frame.wasm, image.source.as_wasm()) {
        (Some(logged), Some(source)) => (logged, source),
        (Some(_), None) => return Err(Objection::OtherProcessor),
        (None, Some(_))
            if !trace.raw.is_query() && !trace.raw.is_guess() && frame.address.is_some() =>
        {
            return Err(Objection::OtherProcessor);
        }
        (None, _) => return Ok(false),
    };
    if !image.code.has_bytes() {
        return Err(Objection::NoCode);
    }
    let misfit = Objection::OtherInstruction(spot.offset);
    let found = source.instruction_at(image, spot.offset);
    let Some((_, effect)) = found.filter(|(own, _)| logged.function.is_none_or(|it| it == *own))
    else {
        return Err(misfit);
    };
    // After a gap, it may be the first frame of another stack.
    let is_caller = frame.pc != PcKind::Exact && !frame.link.is_broken();
    let target = match effect {
        WasmEffect::Call(target) => target,
        WasmEffect::MayTrap | WasmEffect::TailCall if !is_caller => return Ok(false),
        _ => return Err(misfit),
    };
    let above = spot.index.checked_sub(1).map(|above| &trace.frames[above]);
    let callee =
        above.filter(|above| is_caller && above.module == frame.module).and_then(|above| {
            let Offset::Address(offset) = above.offset? else { return None };
            Some(source.instruction_at(image, offset)?.0)
        });
    match target.zip(callee) {
        Some((target, callee)) if target != callee && !source.may_pass_on(image, target) => {
            Err(misfit)
        }
        _ => Ok(frame.pc != PcKind::Exact),
    }
}
