//! Works out what a producer has taken off its addresses, where its format does not say it rightly.
//!
//! Most producers take off one or nothing, and those ways are tried as a matter of course. GNAT takes
//! off two, and others three or four, or print where the call starts. Such a way is tried for the
//! whole trace once the usual ones have failed, and is believed only if the calls prove it.

use super::base::NEGLIGIBLE;
use super::pending::PendingTrace;
use super::placement::{Placement, Placing, Site};
use super::returns::may_be_adjusted_in_error;
use super::signals;
use super::testimony::CONVINCING;
use super::way::Way;
use crate::model::answer::{Reason, Unresolved};
use crate::model::frame::{PcKind, Subject};

const UNUSUAL: [Way; 6] =
    [Way::Less(0), Way::Less(1), Way::Less(2), Way::Less(3), Way::Less(4), Way::CallStart];

/// How many times more often luck makes one of those fit than one of the two usual ways.
pub const MORE_LUCK: f64 = UNUSUAL.len() as f64 / 2.0;

/// The other ways that are worth trying after `usual`. There are none unless enough frames have
/// failed to follow calls.
pub fn other_ways(usual: &PendingTrace<'_>) -> Vec<Way> {
    let has_failed = |&index: &usize| {
        let frame = &usual.frames[index];
        let is_astray = match &usual.placements[index].outcome {
            Placing::Placed(site) => {
                site.call.is_none() && site.pc != PcKind::Exact && site.module.shows_calls()
            }
            Placing::Unresolved(why) => {
                matches!(why.reason, Reason::WrongBuild | Reason::UnknownBase)
            }
            _ => false,
        };
        is_astray
            && frame.is_raw()
            && frame.pc != PcKind::Exact
            && frame.subject == Subject::Code
            && !frame.is_in_kernel
            && usual.forced_pc(index).is_none()
    };
    let mut failed = (0..usual.frames.len()).filter(has_failed);
    // One adjustment holds for the whole trace, so frames that fit as they are rule out any other.
    let fitting = usual.placements.iter().filter(|it| follows_call(it)).count();
    let Some(index) = failed.nth(CONVINCING - 1).filter(|_| fitting < CONVINCING) else {
        return Vec::new();
    };
    let was_tried = |way: &Way| {
        matches!(
            (way, usual.frames[index].pc),
            (Way::Less(0), PcKind::Return | PcKind::ReturnOrAdjusted)
                | (Way::Less(1), PcKind::Adjusted | PcKind::ReturnOrAdjusted)
        )
    };
    UNUSUAL.into_iter().filter(|way| !was_tried(way)).collect()
}

fn follows_call(placement: &Placement) -> bool {
    placement.position().is_some_and(|site| site.call.is_some())
}

/// Whether `other`, which takes the frames of `usual` in another way, is right beyond luck.
///
/// An edit can move all of a program's frames by a few bytes too, but not those of its libraries.
pub fn is_proved(other: &PendingTrace<'_>, usual: &PendingTrace<'_>) -> bool {
    let is_worse = |(new, old): (&Placement, &Placement)| {
        let is_refused =
            matches!(&new.outcome, Placing::Unresolved(why) if why.reason == Reason::WrongBuild);
        let is_own = new.named.as_ref().is_some_and(|named| !named.in_system);
        let was_in_library = follows_call(old) && old.named.as_ref().is_some_and(|it| it.in_system);
        (is_refused && is_own) || (was_in_library && !follows_call(new))
    };
    other.luck.iter().any(|(_, luck)| luck * MORE_LUCK <= NEGLIGIBLE)
        && other.placements.iter().filter(|it| follows_call(it)).count() >= CONVINCING
        && !other.placements.iter().zip(&usual.placements).any(is_worse)
}

/// Some producers adjust the address at which a signal struck as if it were a return address. Of
/// the address as printed and the one with the adjustment undone, only one is likely to begin an instruction.
pub fn undo_for_interrupted(trace: &mut PendingTrace<'_>) {
    let sites = trace.placements.iter().filter_map(Placement::position);
    let mut amounts = sites
        .filter(|site| site.pc == PcKind::Adjusted)
        .filter_map(|site| Some(site.call?.1.wrapping_sub(site.offset)));
    let Some(taken) = amounts.next().filter(|_| trace.way != Some(Way::CallStart)) else { return };
    for index in 0..trace.frames.len() {
        let is_interrupted =
            |site: &&Site| site.call.is_none() && !site.is_trampoline && site.pc != PcKind::Return;
        let Some(site) = trace.placements[index].position().filter(is_interrupted) else {
            continue;
        };
        // A producer that leaves the trampoline's address as it is has understood the signal.
        let above = index.checked_sub(1).and_then(|above| trace.placements[above].position());
        if above.is_some_and(|above| above.is_trampoline && above.pc == PcKind::Exact)
            || !may_be_adjusted_in_error(trace, index)
            || !trace.frames[index].is_raw()
        {
            continue;
        }
        let undone = Site { pc: PcKind::Exact, shift: taken, ..site.clone() };
        let [as_printed, as_undone] =
            [site, &undone].map(|it| it.module.begins_instruction(it.lookup_address()));
        let is_undone = match (as_printed, as_undone) {
            (Some(true), Some(true)) if signals::answers_differ(site, &undone) => {
                let caller = trace.placements.get(index + 1).and_then(Placement::position);
                signals::is_in_second(caller, site, &undone)
            }
            (Some(false), Some(true)) => Some(true),
            _ => Some(false),
        };
        match is_undone {
            Some(true) => trace.placements[index].outcome = Placing::Placed(undone),
            Some(false) => {}
            None => {
                let message =
                    "a signal struck there, and its producer may or may not have adjusted it";
                trace.refuse(&[index], &Unresolved::new(Reason::Ambiguous, message));
            }
        }
    }
}
