//! What a frame's address stands for, in each way of taking it.

use super::pending::PendingTrace;
use super::way::Way;
use crate::model::frame::{Arch, PcKind};
use crate::symbols::image::call;
use crate::symbols::resolve::Module;

/// The ways in which the frames `members` are worth trying.
pub fn ways(
    trace: &PendingTrace<'_>,
    mut members: impl Iterator<Item = usize> + Clone,
) -> impl Iterator<Item = Way> {
    let is_open = members.clone().any(|index| trace.frames[index].pc == PcKind::ReturnOrAdjusted);
    let is_forced = members.any(|index| trace.forced_pc(index).is_some());
    let ways = match trace.way {
        Some(only) => [Some(only), None, None],
        None => {
            [Some(Way::Stated), is_open.then_some(Way::Less(1)), is_forced.then_some(Way::Forced)]
        }
    };
    ways.into_iter().flatten()
}

pub fn pc_kind(trace: &PendingTrace<'_>, index: usize, way: Way) -> PcKind {
    let frame = &trace.frames[index];
    match (way, frame.pc) {
        _ if trace.interrupted.is_some() && trace.interrupted == frame.address => PcKind::Exact,
        (Way::Forced, _) => trace.pc(index),
        (_, PcKind::Exact) => PcKind::Exact,
        (Way::Less(0), _) | (Way::Stated, PcKind::ReturnOrAdjusted) => PcKind::Return,
        (Way::Less(_) | Way::CallStart, _) => PcKind::Adjusted,
        (Way::Stated, pc) => pc,
    }
}

/// The return addresses that the frame `index` can stand for, if it lies at `offset`.
pub fn returns_of(
    trace: &PendingTrace<'_>,
    module: &Module,
    index: usize,
    offset: u64,
    way: Way,
) -> impl Iterator<Item = u64> + Clone + use<> {
    let (image, pc) = (&module.image, pc_kind(trace, index, way));
    let addresses = match (pc, way) {
        (PcKind::Adjusted, Way::Less(taken)) => [Some(offset.wrapping_add(taken)), None],
        (PcKind::Adjusted, Way::CallStart) => {
            let lengths = call::lengths(image.arch, image.code.from(offset).unwrap_or_default());
            lengths.map(|length| Some(offset.wrapping_add(length?)))
        }
        _ => return_addresses(offset, pc, image.arch),
    };
    addresses.into_iter().flatten()
}

/// The return addresses that a printed one can stand for, by its kind alone.
pub fn return_addresses(printed: u64, pc: PcKind, arch: Arch) -> [Option<u64>; 2] {
    let alignment = call::instruction_alignment(arch);
    let next = (printed | (alignment - 1)).wrapping_add(1);
    match pc {
        PcKind::Exact => [None, None],
        PcKind::Return | PcKind::ReturnOrAdjusted => {
            [Some(PcKind::Exact.lookup_address(printed, arch)), None]
        }
        // Its producers step back to the start of the call, which is three bytes long.
        PcKind::Adjusted if arch == Arch::Xtensa => [Some(printed.wrapping_add(3)), Some(next)],
        // Where instructions have two lengths, a producer steps back by either.
        PcKind::Adjusted => [Some(next), (alignment == 2).then(|| next.wrapping_add(2))],
    }
}

/// Whether the producer may have adjusted the frame `index` too, although it is no return address.
/// A format that calls a frame exact knows better, unless it has proved wrong about the others.
pub fn may_be_adjusted_in_error(trace: &PendingTrace<'_>, index: usize) -> bool {
    let is_known =
        trace.frames[index].pc == PcKind::Exact && !trace.raw.is_guess() && trace.way.is_none();
    !is_known && trace.forced_pc(index).is_none()
}

/// Whether the frame `index` at `offset` can be where its program was interrupted.
pub fn may_be_instruction(
    trace: &PendingTrace<'_>,
    module: &Module,
    index: usize,
    offset: u64,
    way: Way,
) -> bool {
    let taken = match (way, trace.frames[index].pc) {
        _ if !may_be_adjusted_in_error(trace, index) => 0,
        (Way::Less(taken), _) => taken,
        (Way::Stated, PcKind::Adjusted) => 1,
        _ => 0,
    };
    // A kernel rewrites many of its instructions when it starts.
    trace.frames[index].is_in_kernel
        || trace.frames[index].is_approximate
        || [offset, offset.wrapping_add(taken)]
            .iter()
            .any(|&at| module.begins_instruction(at) != Some(false))
}
