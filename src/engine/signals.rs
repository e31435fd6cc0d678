//! Tells a return address from the address at which a signal struck.
//!
//! A handler returns into a *trampoline*, a few instructions of the system's. The frame after the
//! trampoline was interrupted, so its address is exact, and taking one off it would give the
//! instruction before the faulting one, or even another function.

use super::pending::PendingTrace;
use super::placement::{Placing, Site};
use crate::model::answer::{Reason, Remedy, Unresolved};
use crate::model::frame::{Arch, Frame, Link, Offset, PcKind};
use crate::symbols::names::demangle::without_clone_marks;
use crate::symbols::names::runtime::{is_trampoline_name, is_vdso};
use crate::symbols::resolve::Module;

/// Whether a frame that is not in the module being tried is a trampoline. `None` if it may be one.
pub fn is_trampoline(trace: &PendingTrace<'_>, index: usize, arch: Arch) -> Option<bool> {
    let (frame, placement) = (&trace.frames[index], &trace.placements[index]);
    match placement.position() {
        Some(place) if place.module.shows_calls() => return Some(place.is_trampoline),
        Some(place) if !place.module.in_system => return Some(false),
        _ => {}
    }
    let module = |index: usize| trace.placements[index].named.as_ref();
    let logged = frame.logged_name().map(str::as_bytes);
    let name = frame.symbol.as_ref().map(|symbol| &symbol.name[..]).or(logged);
    let is_in_vdso = |index| module(index).is_some_and(|it| is_vdso(it.wanted.name()));
    // The vdso's other functions call nothing outside it, so they are innermost frames.
    let is_returned_to = index
        .checked_sub(1)
        .is_some_and(|above| !is_in_vdso(above) && !follows_trampoline(trace, index));
    if name.is_some_and(is_trampoline_name)
        || (is_in_vdso(index) && is_returned_to && name.is_none())
    {
        return Some(true);
    }
    // On other processors than these, glibc leaves the trampoline to the kernel.
    let has_own = matches!(arch, Arch::X86 | Arch::X86_64 | Arch::Arm);
    let is_without = module(index)
        .is_some_and(|it| !it.in_system || (!has_own && it.wanted.name() == b"libc.so.6"));
    let is_inside_function = frame.symbol.as_ref().is_some_and(|symbol| symbol.offset > 1);
    // x86-64's trampoline is aligned as functions are; a producer may have taken one off.
    let is_misaligned = |address: u64| arch == Arch::X86_64 && address.wrapping_add(1) % 16 > 1;
    (is_without || is_inside_function || number(frame).is_some_and(is_misaligned)).then_some(false)
}

fn follows_trampoline(trace: &PendingTrace<'_>, index: usize) -> bool {
    trace.placements[index - 1].position().is_some_and(|above| above.is_trampoline)
}

/// A number with the low bits of the frame's address.
fn number(frame: &Frame) -> Option<u64> {
    frame.address.or_else(|| match frame.offset? {
        Offset::Address(offset) | Offset::FromBase(offset) | Offset::InFile(offset) => Some(offset),
        _ => None,
    })
}

/// Decides for each frame that follows what may be a trampoline, or takes its answer away.
pub fn settle(trace: &mut PendingTrace<'_>) {
    withhold_doubtful_first(trace);
    for index in 0..trace.frames.len() {
        let is_open = |place: &&Site| {
            place.pc == PcKind::Return
                && place.module.image.source.platform().has_signals()
                && trace.frames[index].is_raw()
                && trace.forced_pc(index).is_none()
                && may_follow_trampoline(trace, index, place.module.image.arch)
        };
        let Some(place) = trace.placements[index].position().filter(is_open) else { continue };
        let caller = trace.placements.get(index + 1).and_then(|it| it.position());
        let is_plausible =
            || index > 0 && (may_hide_signal(trace, index - 1) || follows_trampoline(trace, index));
        let outcome = match was_interrupted(place, caller, is_plausible) {
            Some(false) => continue,
            Some(true) => {
                Placing::Placed(Site { pc: PcKind::Exact, call: None, shift: 0, ..place.clone() })
            }
            None => {
                let message = "it is either a return address or where a signal struck";
                Placing::Unresolved(
                    Unresolved::new(Reason::Ambiguous, message)
                        .remedied_by(Remedy::GiveCalleeOrPcType),
                )
            }
        };
        trace.placements[index].outcome = outcome;
    }
}

/// Whether it is open if a trampoline lies just above the frame `index`.
fn may_follow_trampoline(trace: &PendingTrace<'_>, index: usize, arch: Arch) -> bool {
    let link = trace.frames[index].link;
    match index.checked_sub(1).map(|above| is_trampoline(trace, above, arch)) {
        _ if link == Link::Caller => false,
        Some(None) => true,
        // Across a gap, it may be the frame after a trampoline or any caller of that.
        Some(Some(true)) | None => link.is_broken(),
        Some(Some(false)) => false,
    }
}

/// A first frame that is exact only by its position may be a caller, if the lines above it were its
/// trace's, or if its format is only a guess.
fn withhold_doubtful_first(trace: &mut PendingTrace<'_>) {
    let Some(place) = trace.placements.first().and_then(|it| it.position()) else { return };
    let is_in_doubt = trace.frames[0].link == Link::Gap || trace.raw.is_guess();
    if !is_in_doubt || place.pc != PcKind::Exact || trace.forced_pc(0).is_some() {
        return;
    }
    let as_caller = Site { pc: PcKind::Return, ..place.clone() };
    if place.module.call_ending_at(place.offset).is_some() && lines_differ(&as_caller) {
        trace.refuse(&[0], &ambiguous_first());
    }
}

pub fn ambiguous_first() -> Unresolved {
    let message = "a first frame is either a return address or where a signal struck";
    Unresolved::new(Reason::Ambiguous, message).remedied_by(Remedy::GivePcType)
}

/// Whether the trace around the frame `index` looks as it would if that were a trampoline.
fn may_hide_signal(trace: &PendingTrace<'_>, index: usize) -> bool {
    let (frame, placement) = (&trace.frames[index], &trace.placements[index]);
    // A producer that has marked one interrupted frame would have marked this one too.
    let is_exact = |index: usize| {
        trace.placements[index].position().map_or(trace.frames[index].pc, |it| it.pc)
            == PcKind::Exact
            && number(&trace.frames[index]).is_some()
    };
    let is_called_by_own_module = index
        .checked_sub(1)
        .and_then(|above| trace.placements[above].named.as_ref())
        .zip(placement.named.as_ref())
        .is_some_and(|(above, own)| above.id == own.id);
    number(frame).is_some_and(|number| {
        number % 16 != 15 || !matches!(frame.pc, PcKind::Return | PcKind::ReturnOrAdjusted)
    }) && !frame.is_named()
        && !matches!(placement.outcome, Placing::Answered(_))
        && !is_called_by_own_module
        && !(0..index).any(is_exact)
}

/// `None` if that cannot be told, and it makes a difference.
fn was_interrupted(
    place: &Site,
    caller: Option<&Site>,
    is_plausible: impl FnOnce() -> bool,
) -> Option<bool> {
    let exact = Site { pc: PcKind::Exact, shift: 0, ..place.clone() };
    let [before, at] = [place, &exact].map(|it| owner(&it.module, it.lookup_address()));
    // A function often starts right after its neighbour's call that never returns.
    if at != before && at.is_some() {
        return is_in_second(caller, place, &exact);
    }
    (!is_plausible() || !lines_differ(place)).then_some(false)
}

/// Which of two readings of a frame is right, if they lie in two functions and `caller` calls one.
pub fn is_in_second(caller: Option<&Site>, first: &Site, second: &Site) -> Option<bool> {
    let module = &first.module;
    let (call, _) = caller.filter(|caller| caller.module.id() == module.id())?.call?;
    let called = owner(module, call.target?)?;
    let [is_first, is_second] =
        [first, second].map(|it| owner(module, it.lookup_address()).as_ref() == Some(&called));
    (is_first != is_second).then_some(is_second)
}

/// Whether the address itself would give another answer than the call before it does.
pub fn lines_differ(place: &Site) -> bool {
    answers_differ(place, &Site { pc: PcKind::Exact, shift: 0, ..place.clone() })
}

/// Whether two readings of a frame lead to different functions or lines.
pub fn answers_differ(one: &Site, other: &Site) -> bool {
    let lines = |site: &Site| {
        let frames = &site.module.lookup(site.lookup_address()).frames;
        frames.iter().map(|it| (it.function.clone(), it.line())).collect::<Vec<_>>()
    };
    lines(one) != lines(other)
}

/// The name of the function that `address` belongs to, also in a part that was split off it.
pub fn owner(module: &Module, address: u64) -> Option<String> {
    module.function_at(address).map(|it| without_clone_marks(&it.printable_name()).to_owned())
}
